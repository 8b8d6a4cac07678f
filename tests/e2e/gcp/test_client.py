"""The simulator as Google's own client, credential library and discovery documents see it."""

import base64
import os
from datetime import UTC, datetime, timedelta
from unittest import mock

import pytest
import requests
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding
from google.api_core import exceptions
from google.auth import identity_pool
from google.auth.transport.requests import Request
from google.cloud import kms
from google.cloud.kms_v1.services.key_management_service.transports import (
    KeyManagementServiceRestTransport,
)
from google.iam.v1 import iam_policy_pb2
from google.oauth2 import credentials, service_account

from support.discovery import check_replies, check_requests, document, find_method

LOCATION = "projects/p/locations/europe-west1"
RING = f"{LOCATION}/keyRings/r"
KEY = f"{RING}/cryptoKeys/k"
FIRST = f"{KEY}/cryptoKeyVersions/1"
ROBOT = "robot@p.iam.gserviceaccount.com"
SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
DAY = 86400
# The check value of CRC32C.
DIGITS, DIGITS_CRC = b"123456789", 3808858755

State = kms.CryptoKeyVersion.CryptoKeyVersionState
Algorithm = kms.CryptoKeyVersion.CryptoKeyVersionAlgorithm


@pytest.fixture(autouse=True)
def loopback_only(sim, fence):
    with mock.patch.dict(os.environ, fence.env, clear=True):
        yield


@pytest.fixture
def client(sim):
    """Google's client, with a ring made. Every reply that it gets must fit the documents."""
    transport = KeyManagementServiceRestTransport(
        host=sim.url, credentials=credentials.Credentials(sim.env["GOOGLE_OAUTH_ACCESS_TOKEN"])
    )
    with kms.KeyManagementServiceClient(transport=transport) as client:
        client.create_key_ring(parent=LOCATION, key_ring_id="r", key_ring={})
        yield client
    check_replies(sim.requests())


def create_key(client, name="k", purpose="ENCRYPT_DECRYPT", **fields):
    key = kms.CryptoKey(purpose=purpose, **fields)
    return client.create_crypto_key(parent=RING, crypto_key_id=name, crypto_key=key)


def test_a_key_rotates_and_is_destroyed_restored_and_deleted(client, sim):
    key = create_key(
        client,
        labels={"my_team": "a"},
        rotation_period=timedelta(days=1),
        next_rotation_time=datetime.now(UTC) + timedelta(hours=1),
    )
    assert (key.name, key.primary.state, key.labels) == (KEY, State.ENABLED, {"my_team": "a"})
    assert key.destroy_scheduled_duration == timedelta(days=30)
    with pytest.raises(exceptions.Conflict, match="already exists"):
        create_key(client)

    assert client.destroy_crypto_key_version(name=FIRST).state == State.DESTROY_SCHEDULED
    with pytest.raises(exceptions.BadRequest, match="has value DESTROY_SCHEDULED"):
        client.destroy_crypto_key_version(name=FIRST)
    sim.advance(DAY)
    second = client.get_crypto_key(name=KEY).primary
    assert (second.name, second.state) == (f"{KEY}/cryptoKeyVersions/2", State.ENABLED)
    stopped = client.update_crypto_key(
        crypto_key={"name": KEY}, update_mask={"paths": ["rotation_period", "next_rotation_time"]}
    )
    assert stopped.next_rotation_time is None

    restored = client.restore_crypto_key_version(name=FIRST)
    assert restored.state == State.DISABLED
    restored.state = State.ENABLED
    client.update_crypto_key_version(crypto_key_version=restored, update_mask={"paths": ["state"]})
    primary = client.update_crypto_key_primary_version(name=KEY, crypto_key_version_id="1").primary
    assert (primary.name, primary.state) == (FIRST, State.ENABLED)

    for name in (FIRST, second.name):
        client.destroy_crypto_key_version(name=name)
    sim.advance(30 * DAY)
    for name in (FIRST, second.name):
        client.delete_crypto_key_version(name=name)
    deletion = client.delete_crypto_key(name=KEY)
    sim.advance(1)
    deletion.result(timeout=10)
    assert client.get_retired_resource(name=deletion.metadata.retired_resource).original_resource
    with pytest.raises(exceptions.NotFound):
        client.get_crypto_key(name=KEY)
    with pytest.raises(exceptions.BadRequest, match="already been deleted"):
        create_key(client)


def test_pagers_get_through_short_and_empty_pages(client, sim):
    create_key(client)
    sim.control("POST", "google/seedVersions", {"key": KEY, "count": 24, "state": "DISABLED"})
    paging = {"maxPageSize": 10, "shortPages": True, "emptyPages": True}
    sim.control("PATCH", "settings", {"google": {"paging": paging}})

    versions = client.list_crypto_key_versions(
        {"parent": KEY, "filter": "state=DISABLED", "order_by": "name desc", "view": "FULL"}
    )
    assert [int(version.name.split("/")[-1]) for version in versions] == list(range(25, 1, -1))
    assert [key.name for key in client.list_crypto_keys(parent=RING)] == [KEY]
    assert [ring.name for ring in client.list_key_rings(parent=LOCATION)] == [RING]


def test_a_policy_is_read_modified_and_written(client):
    create_key(client)
    read = iam_policy_pb2.GetIamPolicyRequest(resource=KEY, options={"requested_policy_version": 3})
    policy = client.get_iam_policy(read)
    policy.version = 3
    policy.bindings.add(
        role="roles/cloudkms.viewer",
        members=[f"serviceAccount:{ROBOT}"],
        condition={"title": "always", "expression": "true"},
    )
    write = iam_policy_pb2.SetIamPolicyRequest(resource=KEY, policy=policy)
    written = client.set_iam_policy(write)
    assert written.bindings == policy.bindings
    assert client.get_iam_policy(read) == written
    with pytest.raises(exceptions.Conflict, match="concurrent policy changes"):
        client.set_iam_policy(write)


def test_symmetric_encryption_round_trips(client):
    key = create_key(client, version_template={"protection_level": "HSM"})
    assert key.primary.attestation.cert_chains.cavium_certs
    bound = {"name": KEY, "additional_authenticated_data": b"\xff\xfe"}
    sealed = client.encrypt(bound | {"plaintext": DIGITS, "plaintext_crc32c": DIGITS_CRC})
    assert sealed.verified_plaintext_crc32c
    opened = client.decrypt(
        bound | {"ciphertext": sealed.ciphertext, "ciphertext_crc32c": sealed.ciphertext_crc32c}
    )
    assert (opened.plaintext, opened.plaintext_crc32c) == (DIGITS, DIGITS_CRC)
    with pytest.raises(exceptions.BadRequest, match="ciphertext is invalid"):
        client.decrypt(name=KEY, ciphertext=sealed.ciphertext)


@pytest.mark.parametrize("digest", [hashes.SHA1(), hashes.SHA256()], ids=lambda digest: digest.name)
def test_another_library_encrypts_to_the_public_key(client, sim, digest):
    template = {"algorithm": f"RSA_DECRYPT_OAEP_2048_{digest.name.upper()}"}
    create_key(client, purpose="ASYMMETRIC_DECRYPT", version_template=template)
    sim.advance(1)
    public = serialization.load_pem_public_key(client.get_public_key(name=FIRST).pem.encode())
    ciphertext = public.encrypt(DIGITS, padding.OAEP(padding.MGF1(digest), digest, None))
    assert client.asymmetric_decrypt(name=FIRST, ciphertext=ciphertext).plaintext == DIGITS


def test_every_documented_algorithm_belongs_to_one_purpose_and_has_its_number(client, sim):
    schemas = document("cloudkms")["schemas"]
    purposes = schemas["CryptoKey"]["properties"]["purpose"]["enum"][1:]
    for algorithm in schemas["CryptoKeyVersionTemplate"]["properties"]["algorithm"]["enum"][1:]:
        level = "EXTERNAL" if algorithm.startswith("EXTERNAL") else "SOFTWARE"
        template = {"algorithm": algorithm, "protectionLevel": level}
        calls = [
            {
                "method": "POST",
                "path": f"/v1/{RING}/cryptoKeys?cryptoKeyId={algorithm}",
                "body": {"purpose": purpose, "versionTemplate": template},
            }
            for purpose in purposes
        ]
        statuses = sorted(sim.control("POST", "call", call)["status"] for call in calls)
        assert statuses == [200] + [400] * (len(purposes) - 1), algorithm

    seen = {
        key.name: key.version_template.algorithm for key in client.list_crypto_keys(parent=RING)
    }
    for algorithm in filter(None, Algorithm):
        assert seen[f"{RING}/cryptoKeys/{algorithm.name}"] == algorithm


def test_googles_library_gets_tokens_from_each_source(sim, tmp_path):
    key_file = sim.control("POST", "google/serviceAccountKey", {"email": ROBOT})
    user_file = sim.control("POST", "google/userCredentials", {"email": "ann@example.com"})
    del user_file["type"]
    subject = tmp_path / "subject-token"
    subject.write_text(sim.control("POST", "google/subjectToken", {"principal": "ci"})["token"])
    sources = {
        ROBOT: service_account.Credentials.from_service_account_info(key_file, scopes=SCOPES),
        "ann@example.com": credentials.Credentials(None, token_uri=f"{sim.url}/token", **user_file),
        "ci": identity_pool.Credentials(
            audience="//iam.googleapis.com/projects/1/locations/global"
            "/workloadIdentityPools/ci/providers/ci",
            subject_token_type="urn:ietf:params:oauth:token-type:jwt",
            token_url=f"{sim.url}/v1/token",
            credential_source={"file": str(subject)},
            scopes=SCOPES,
        ),
    }
    for principal, source in sources.items():
        source.refresh(Request())
        assert send(sim, "GET", f"{LOCATION}/keyRings", token=source.token) == {}
        assert sim.requests()[-1]["principal"] == principal
    check_requests(sim.requests())
    check_replies(sim.requests())


def send(sim, method, name, body=None, token=None):
    headers = {"Authorization": f"Bearer {token or sim.env['GOOGLE_OAUTH_ACCESS_TOKEN']}"}
    reply = requests.request(method, f"{sim.url}/v1/{name}", json=body, headers=headers, timeout=30)
    return reply.json() if reply.ok else reply.status_code


def test_plain_json_calls_and_their_replies_fit_the_documents(sim):
    rotation = {"rotationPeriod": "86400.5s", "nextRotationTime": "2100-01-01T00:00:00Z"}
    justifications = {"allowedAccessReasons": ["CUSTOMER_INITIATED_ACCESS"]}
    signer, empty = f"{RING}/cryptoKeys/signer", f"{RING}/cryptoKeys/empty"
    binding = {"role": "roles/cloudkms.viewer", "members": ["allUsers"]}
    sim.control("PATCH", "settings", {"google": {"generationSeconds": 0, "operationSeconds": 0}})

    send(sim, "POST", f"{LOCATION}/keyRings?keyRingId=r")
    hsm = {"purpose": "ENCRYPT_DECRYPT", "versionTemplate": {"protectionLevel": "HSM"}}
    send(sim, "POST", f"{RING}/cryptoKeys?cryptoKeyId=k", hsm | {"labels": {"a": ""}})
    send(sim, "PATCH", f"{KEY}?updateMask=rotationPeriod,nextRotationTime", rotation)
    mask = "keyAccessJustificationsPolicy"
    send(sim, "PATCH", f"{KEY}?updateMask={mask}", {mask: justifications})
    sealed = send(sim, "POST", f"{KEY}:encrypt", {"plaintext": base64.b64encode(DIGITS).decode()})
    send(sim, "POST", f"{KEY}:decrypt", {"ciphertext": sealed["ciphertext"]})
    send(sim, "POST", f"{KEY}:setIamPolicy", {"policy": {"bindings": [binding]}})
    send(sim, "GET", f"{RING}:getIamPolicy?options.requestedPolicyVersion=3")

    states = document("cloudkms")["schemas"]["CryptoKeyVersion"]["properties"]["state"]["enum"]
    for state in states[1:]:
        sim.control("POST", "google/seedVersions", {"key": KEY, "count": 1, "state": state})
    listed = send(sim, "GET", f"{KEY}/cryptoKeyVersions?view=FULL")["cryptoKeyVersions"]
    assert [version["state"] for version in listed[1:]] == states[1:]

    curve = {"purpose": "ASYMMETRIC_SIGN", "versionTemplate": {"algorithm": "EC_SIGN_P256_SHA256"}}
    send(sim, "POST", f"{RING}/cryptoKeys?cryptoKeyId=signer", curve)
    send(sim, "GET", f"{signer}/cryptoKeyVersions/1/publicKey")
    send(sim, "GET", f"{signer}/cryptoKeyVersions/1/publicKey?publicKeyFormat=DER")
    send(sim, "POST", f"{RING}/cryptoKeys?cryptoKeyId=empty&skipInitialVersionCreation=true", hsm)
    assert send(sim, "GET", send(sim, "DELETE", empty)["name"])["done"]
    send(sim, "GET", f"{LOCATION}/retiredResources")
    send(sim, "GET", f"{RING}/cryptoKeys?pageSize=1&versionView=FULL")

    # Google's library impersonates only through Google's own hosts, so this call is made here.
    account = f"projects/-/serviceAccounts/{ROBOT}"
    send(sim, "POST", f"{account}:generateAccessToken", {"scope": SCOPES, "delegates": [account]})

    log = sim.requests()
    assert [entry for entry in log if entry["status"] != 200] == []
    assert find_method(log[0])["id"] == "cloudkms.projects.locations.keyRings.create"
    check_requests(log)
    check_replies(log)


def test_the_check_names_what_is_wrong_with_a_request(sim):
    create = f"{RING}/cryptoKeys?cryptoKeyId=k"
    for method, name, body, complaint in [
        ("POST", f"{KEY}:destroy", {}, "no such method"),
        ("PUT", KEY, {}, "no such method"),
        ("GET", KEY, {"name": KEY}, "takes no body"),
        ("GET", f"{KEY}?force=true", None, "no such parameter: force"),
        ("GET", f"{RING}/cryptoKeys?pageSize=many", None, "not of type integer"),
        ("GET", f"{RING}/cryptoKeys?pageSize=1&pageSize=2", None, "more than once"),
        ("GET", f"{RING}/cryptoKeys?versionView=ALL", None, "no value 'ALL'"),
        ("POST", f"{RING}/cryptoKeys", {}, "cryptoKeyId is required"),
        ("POST", create, {"versionTemplate": {"size": 1}}, "no such field: body.versionTemplate"),
        ("POST", create, {"import_only": True}, "no such field"),
        ("POST", create, {"purpose": "SIGN"}, "no value 'SIGN'"),
        ("POST", create, {"purpose": 1}, "not of type string"),
        ("POST", create, {"labels": {"a": 1}}, "body.labels.a is not of type string"),
        ("POST", create, {"rotationPeriod": "24h"}, "google-duration"),
        ("POST", create, {"name": KEY}, "body.name is output only"),
        ("PATCH", KEY, {}, "updateMask is required"),
        ("PATCH", f"{KEY}?updateMask=labels,rotation", {}, "names no field: rotation"),
        ("PATCH", f"{KEY}?updateMask=purpose", {}, "cannot change"),
        ("PATCH", f"{KEY}?updateMask=versionTemplate.protectionLevel", {}, "cannot change"),
        ("PATCH", f"{KEY}?updateMask=primary.state", {}, "cannot change"),
        ("POST", f"{KEY}:setIamPolicy", {"updateMask": "members"}, "names no field"),
        ("POST", f"{KEY}:setIamPolicy", {"policy": {"bindings": [{"x": 1}]}}, r"bindings\[0\].x"),
    ]:
        sim.clear_requests()
        send(sim, method, name, body)
        with pytest.raises(AssertionError, match=complaint):
            check_requests(sim.requests())


def test_the_check_names_what_is_wrong_with_a_reply(sim):
    send(sim, "GET", f"{LOCATION}/keyRings")
    [entry] = sim.requests()
    for reply, complaint in [({"rings": [{}]}, "no such field"), ({"keyRings": []}, "left out")]:
        with pytest.raises(AssertionError, match=complaint):
            check_replies([entry | {"reply": reply}])
