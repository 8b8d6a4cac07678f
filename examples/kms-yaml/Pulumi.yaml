name: kms-yaml
description: A Cloud KMS key that can be destroyed and made again under the same name
runtime: yaml

resources:
  ring:
    type: steady:gcp/kms:KeyRing
    properties:
      name: app
      location: europe-west1
  key:
    type: steady:gcp/kms:CryptoKey
    properties:
      name: orders
      keyRing: ${ring.id}
      rotationPeriod: 7776000s
      labels:
        team: payments
  extra:
    type: steady:gcp/kms:CryptoKeyVersion
    properties:
      cryptoKey: ${key.id}

outputs:
  keyId: ${key.id}
  primary: ${key.primaries[0].name}
  extraVersion: ${extra.name}
