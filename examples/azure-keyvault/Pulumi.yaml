name: azure-keyvault
description: A vault, secrets and a key that can be destroyed and made again under the same names
runtime: python
