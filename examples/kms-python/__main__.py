"""A key ring, a key that rotates every 90 days, and one more version of that key."""

import pulumi
from pulumi_steady import gcp

ring = gcp.kms.KeyRing("ring", name="app", location="europe-west1")

# Cloud KMS keeps a key's name for good. After a destroy, the next `up` reuses the key.
key = gcp.kms.CryptoKey(
    "key",
    name="orders",
    key_ring=ring.id,
    rotation_period="7776000s",
    labels={"team": "payments"},
)

version = gcp.kms.CryptoKeyVersion("extra", crypto_key=key.id)

pulumi.export("keyId", key.id)
pulumi.export("primary", key.primaries[0].name)
pulumi.export("extraVersion", version.name)
