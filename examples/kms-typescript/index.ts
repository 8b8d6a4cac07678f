// A key ring, a key that rotates every 90 days, and one more version of that key.

import { gcp } from "pulumi-steady";

const ring = new gcp.kms.KeyRing("ring", { name: "app", location: "europe-west1" });

// Cloud KMS keeps a key's name for good. After a destroy, the next `up` reuses the key.
const key = new gcp.kms.CryptoKey("key", {
    name: "orders",
    keyRing: ring.id,
    rotationPeriod: "7776000s",
    labels: { team: "payments" },
});

const version = new gcp.kms.CryptoKeyVersion("extra", { cryptoKey: key.id });

export const keyId = key.id;
export const primary = key.primaries[0].name;
export const extraVersion = version.name;
