name: gcp-keyless
description: Keyless sign-in for GitHub Actions, with a secret and a key that its jobs may use
runtime: python
