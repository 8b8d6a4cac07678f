name: kms-python
description: A Cloud KMS key that can be destroyed and made again under the same name
runtime: python
