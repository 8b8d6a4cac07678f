"""What the tests of Cloud KMS with the real CLI share."""

from textwrap import dedent

RING = "projects/steady-sim/locations/global/keyRings/ring"
PREAMBLE = """
import pulumi
from pulumi import ResourceOptions
from pulumi_steady import Provider, gcp

Key, Version = gcp.kms.CryptoKey, gcp.kms.CryptoKeyVersion
SIGNING = {"purpose": "ASYMMETRIC_SIGN", "version_template": {"algorithm": "EC_SIGN_P256_SHA256"}}
"""


def program(text, ring="ring"):
    """A program that goes on from the ring RING, whose resource has the given name."""
    declaration = f'ring = gcp.kms.KeyRing("{ring}", name="ring", location="global")\n'
    return PREAMBLE + declaration + dedent(text)


def key_id(name):
    return f"{RING}/cryptoKeys/{name}"


def make_key(sim, name, **fields):
    """Makes a key behind Pulumi's back, and the ring if it is not there yet."""
    path = f"/v1/{RING.removesuffix('/ring')}?keyRingId=ring"
    sim.control("POST", "call", {"method": "POST", "path": path, "body": {}})
    body = {"purpose": "ENCRYPT_DECRYPT", **fields}
    return sim.kms("POST", f"{RING}/cryptoKeys?cryptoKeyId={name}", body)


def version_states(sim, name):
    versions = sim.kms("GET", f"{key_id(name)}/cryptoKeyVersions").get("cryptoKeyVersions", [])
    return [version["state"] for version in versions]


def configure(sim, **google):
    sim.control("PATCH", "settings", {"google": google})
