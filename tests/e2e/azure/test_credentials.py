"""Azure credentials that need real files, programs or sockets, seen through `doctor`."""

import json
import subprocess
from base64 import b64encode
from contextlib import closing

import pytest
from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.serialization import (
    BestAvailableEncryption,
    Encoding,
    NoEncryption,
    PrivateFormat,
    pkcs12,
)

from harness.paths import built
from harness.process import PATIENCE_SECONDS
from harness.tinyproxy import Tinyproxy
from support.azure import Certificate


@pytest.fixture
def doctor(sim, tmp_path):
    """Runs with the simulator's Azure variables, less the secret. No real `az` is on its PATH."""
    env = {name: value for name, value in sim.env.items() if name.startswith(("ARM_", "STEADY_"))}
    del env["ARM_CLIENT_SECRET"]

    def run(fails=False, **variables):
        done = subprocess.run(
            [built("pulumi-resource-steady"), "doctor"],
            env={**env, "PATH": str(tmp_path), **variables},
            capture_output=True,
            encoding="utf-8",
            timeout=PATIENCE_SECONDS,
            check=False,
        )
        said = done.stdout + done.stderr
        assert (done.returncode, "may list resources" in said) == (int(fails), not fails), said
        assert "eyJ" not in said
        return said

    return run


def test_a_certificate_works_as_pem_and_as_pfx(sim, doctor, tmp_path):
    own, file = Certificate(sim), tmp_path / "certificate"
    for form in (PrivateFormat.PKCS8, PrivateFormat.TraditionalOpenSSL):
        file.write_bytes(own.pem(form).replace(b"\n", b"\r\n"))
        assert "a certificate" in doctor(ARM_CLIENT_CERTIFICATE_PATH=str(file))

    legacy = PrivateFormat.PKCS12.encryption_builder().hmac_hash(SHA1())
    legacy = legacy.key_cert_algorithm(pkcs12.PBES.PBESv1SHA1And3KeyTripleDESCBC)
    password = {"ARM_CLIENT_CERTIFICATE_PASSWORD": "hunter2"}
    for cipher in (BestAvailableEncryption(b"hunter2"), legacy.build(b"hunter2")):
        pfx = pkcs12.serialize_key_and_certificates(None, own.key, own.certificate, None, cipher)
        file.write_bytes(pfx)
        doctor(ARM_CLIENT_CERTIFICATE_PATH=str(file), **password)
    doctor(ARM_CLIENT_CERTIFICATE=b64encode(pfx).decode(), **password)
    assert "its password" in doctor(fails=True, ARM_CLIENT_CERTIFICATE_PATH=str(file))
    file.write_bytes(b"")
    assert "is empty" in doctor(fails=True, ARM_CLIENT_CERTIFICATE_PATH=str(file))


def test_the_key_picks_its_certificate_from_a_chain(sim, doctor, tmp_path):
    own, other, file = Certificate(sim), Certificate(sim), tmp_path / "certificate"
    file.write_bytes(other.certificate.public_bytes(Encoding.PEM) + own.pem())
    doctor(ARM_CLIENT_CERTIFICATE_PATH=str(file))

    # Nothing in it links the two, it has no password, and it is in base64 as Key Vault gives it.
    chain = [other.certificate, own.certificate]
    pfx = pkcs12.serialize_key_and_certificates(None, own.key, None, chain, NoEncryption())
    file.write_bytes(b64encode(pfx))
    doctor(ARM_CLIENT_CERTIFICATE_PATH=str(file))


def test_az_gives_the_token_and_the_subscription(sim, doctor, tmp_path):
    cli = {"ARM_USE_CLI": "true", "ARM_SUBSCRIPTION_ID": ""}
    assert "az login" in doctor(fails=True, **cli)

    resource = f"https://{sim.env['ARM_METADATA_HOSTNAME']}"
    token = sim.control("POST", "azure/token", {"resource": resource})["token"]
    answer = {"accessToken": token, "id": sim.env["ARM_SUBSCRIPTION_ID"]}
    program, log = tmp_path / "az", tmp_path / "arguments"
    # As on Windows, where a name is not in UTF-8.
    printed = json.dumps(answer | {"name": "Développement"}, ensure_ascii=False).encode("cp1252")
    program.write_bytes(b"#!/bin/sh\necho \"$@\" >> '%b'\necho '%b'\n" % (bytes(log), printed))
    program.chmod(0o755)
    said = doctor(**cli)
    assert "the az CLI" in said
    assert "identity     object " in said
    assert f"in tenant {sim.env['ARM_TENANT_ID']}" in said
    assert {
        f"account get-access-token --scope {resource}/.default"
        f" --tenant {sim.env['ARM_TENANT_ID']} --output json",
        "account show --output json",
    } <= set(log.read_text().splitlines())


def test_token_calls_take_the_proxy_and_a_managed_identity_does_not(sim, doctor, fence, tmp_path):
    job = {
        "ARM_USE_OIDC": "true",
        "ARM_OIDC_REQUEST_URL": f"{sim.url}/github/idtoken",
        "ARM_OIDC_REQUEST_TOKEN": "steady-sim-request-token",
    }
    with closing(Tinyproxy(tmp_path)) as proxy:
        said = doctor(all_proxy=f"http://{proxy.address}", STEADY_LOG="debug", **job)
        relayed = "\n".join(proxy.requests())
    assert f"CONNECT {sim.env['ARM_METADATA_HOSTNAME']}" in relayed
    assert relayed.count("/github/idtoken") >= 2
    exchanges = [line for line in said.splitlines() if "/oauth2/v2.0/token" in line]
    assert exchanges
    assert all(proxy.address in line for line in exchanges)

    # The identity's endpoint is plain HTTP, and the fence would fail the test.
    assert "the managed identity" in doctor(
        ARM_USE_MSI="true", http_proxy=f"http://{fence.address}"
    )
