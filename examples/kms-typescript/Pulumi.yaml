name: kms-typescript
description: A Cloud KMS key that can be destroyed and made again under the same name
runtime: nodejs
