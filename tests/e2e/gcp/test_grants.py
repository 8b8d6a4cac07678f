"""Grants, ciphertexts and look-ups, from the Python SDK through the real CLI."""

import json

from support.discovery import check_requests

RING = "projects/steady-sim/locations/global/keyRings/ring"
KEY = f"{RING}/cryptoKeys/key"

PROGRAM = """
    import pulumi
    from pulumi_steady.gcp import kms

    ring = kms.KeyRing("ring", name="ring", location="global")
    key = kms.CryptoKey("key", name="key", key_ring=ring.id)
    signer = kms.CryptoKey(
        "signer",
        key_ring=ring.id,
        purpose="ASYMMETRIC_SIGN",
        version_template={"algorithm": "EC_SIGN_P256_SHA256"},
    )
    for number in range(50):
        kms.CryptoKeyIAMMember(
            f"user{number}",
            crypto_key_id=key.id,
            role="roles/cloudkms.cryptoKeyDecrypter",
            member=f"user:User{number}@example.com",
        )
    until_2030 = kms.KeyRingIAMBindingConditionArgs(
        title="until 2030", expression="request.time < timestamp('2030-01-01T00:00:00Z')"
    )
    admins = kms.KeyRingIAMBinding(
        "admins",
        key_ring_id=ring.id,
        role="roles/cloudkms.admin",
        members=["group:security@example.com"],
        condition=until_2030,
    )
    kms.KeyRingIAMMember("viewer", key_ring_id=ring.id, role="roles/viewer", member="domain:a.com")
    kms.CryptoKeyIAMBinding(
        "verifiers", crypto_key_id=signer.id, role="roles/cloudkms.verifier", members=["allUsers"]
    )
    sealed = kms.SecretCiphertext("sealed", crypto_key=key.id, plaintext="correct horse")

    opened = kms.get_kms_secret_output(crypto_key=key.id, ciphertext=sealed.ciphertext)
    pulumi.export("opened", opened.plaintext)
    version = kms.get_kms_crypto_key_version_output(crypto_key=signer.id)
    pulumi.export("pem", version.public_keys[0].pem)
    found = kms.get_crypto_keys_output(key_ring=key.key_ring, filter="name:cryptoKeys/key")
    pulumi.export("found", found.apply(lambda found: [key.id for key in found.keys]))
    policy = kms.get_key_ring_iam_policy_output(key_ring_id=admins.key_ring_id)
    pulumi.export("policy", policy.policy_data)
"""


def test_grants_secrets_and_look_ups_work_together(project, sim):
    def policy_writes():
        return [write for write in sim.writes() if write["path"].endswith(f"{KEY}:setIamPolicy")]

    stack = project(PROGRAM)
    stack.up("--parallel=8")
    assert len(policy_writes()) <= 10
    assert len(sim.kms("GET", f"{KEY}:getIamPolicy")["bindings"][0]["members"]) == 50

    outputs = stack.outputs()
    assert (outputs["opened"], outputs["found"]) == ("correct horse", [KEY])
    assert outputs["pem"].startswith("-----BEGIN PUBLIC KEY-----")
    assert json.loads(outputs["policy"])["bindings"][0]["condition"]["title"] == "until 2030"
    assert "correct horse" not in json.dumps(stack.export_state())

    stack.preview("--refresh", "--expect-no-changes")
    stack.destroy("--parallel=8")
    assert len(policy_writes()) <= 20
    for holder in (RING, KEY):
        assert "bindings" not in sim.kms("GET", f"{holder}:getIamPolicy")
    check_requests(sim.requests())
