name: aws-secret
description: A KMS key, a secret under it, and a role that may read it
runtime: python
