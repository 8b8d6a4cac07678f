"""Credentials: who is calling, and whether the signature holds."""

import datetime
import json
import re
from typing import Any

from moto.backends import get_backend
from moto.iam.access_control import IAMRequest
from moto.iam.models import get_account_id_from
from werkzeug.datastructures import Headers

from .wire import PROTOCOLS, Json, RefusedError, Reply
from .world import ACCOUNT, REGION, Call, World, rule

ACCESS_KEY = "AKIASTEADYSIMULATOR0"
SECRET_KEY = "steady-sim-secret"
MACHINE_ROLE = "machine"
ALLOWED_SKEW_SECONDS = 15 * 60


def create_developer() -> None:
    iam: Any = get_backend("iam")[ACCOUNT]["aws"]
    iam.create_user(REGION, "developer")
    key = iam.create_access_key("developer")
    iam.access_keys[ACCESS_KEY] = iam.access_keys.pop(key.access_key_id)
    key.access_key_id, key.secret_access_key = ACCESS_KEY, SECRET_KEY


def identify(call: Call, question: Json) -> None:
    """Fills in the caller, or refuses as AWS would."""
    headers, protocol = Headers(question["headers"]), PROTOCOLS[call.operation.service]
    scope = re.search(r"Credential=(\w+)/\d+/([\w-]+)/", headers.get("authorization", ""))
    if not scope:
        if call.operation.action == "AssumeRoleWithWebIdentity":
            return
        raise RefusedError("MissingAuthenticationToken", "Request is missing a token", 403)
    call.access_key, call.region = scope.groups()
    call.account = get_account_id_from(call.access_key)
    if question.get("trusted"):
        return

    expiry = call.world.expiries.get(call.access_key, float("inf"))
    if question["revoked"] or expiry <= call.world.now:
        code = {"ec2": "RequestExpired", "json": "ExpiredTokenException"}.get(
            protocol, "ExpiredToken"
        )
        raise RefusedError(code, "The security token included in the request is expired")
    code = {"ec2": "AuthFailure", "json": "InvalidSignatureException"}.get(protocol, "")
    code = code or "SignatureDoesNotMatch"
    signed = datetime.datetime.strptime(headers["x-amz-date"], "%Y%m%dT%H%M%S%z")
    if abs(signed.timestamp() - call.world.now) > ALLOWED_SKEW_SECONDS:
        raise RefusedError(code, "Signature expired", 403)
    try:
        body, action = question["body"].encode(), call.operation.action
        IAMRequest(call.account, "POST", "/", {}, body, _title(headers), action).check_signature()
    except Exception as error:
        raise RefusedError(code, f"The request signature does not match: {error}", 403) from error


def _title(headers: Headers) -> dict[str, str]:
    return {name.title(): value for name, value in headers}


def _expiry(world: World, access_key: str) -> datetime.datetime:
    world.expiries[access_key] = world.now + world.settings["sessionSeconds"]
    return datetime.datetime.fromtimestamp(int(world.expiries[access_key]), datetime.UTC)


@rule("sts", "AssumeRole", "AssumeRoleWithWebIdentity")
def assume_role(call: Call) -> Reply:
    result = call.result()
    credentials = result["Credentials"]
    credentials["Expiration"] = _expiry(call.world, credentials["AccessKeyId"])
    return call.reply(**result)


def metadata(world: World, path: str) -> Reply:
    """The credential routes of a container's agent and of an instance's metadata service."""
    if path.endswith("/api/token"):
        return Reply(200, "metadata-token", {"x-aws-ec2-metadata-token-ttl-seconds": "21600"})
    if path.endswith("/security-credentials/"):
        return Reply(200, MACHINE_ROLE)
    sts: Any = get_backend("sts")[ACCOUNT]["aws"]
    arn = f"arn:aws:iam::{ACCOUNT}:role/{MACHINE_ROLE}"
    session = sts.assume_role(REGION, MACHINE_ROLE, arn, None, 3600, None)
    credentials = {
        "Code": "Success",
        "AccessKeyId": session.access_key_id,
        "SecretAccessKey": session.secret_access_key,
        "Token": session.session_token,
        "Expiration": f"{_expiry(world, session.access_key_id):%Y-%m-%dT%H:%M:%SZ}",
    }
    return Reply(200, json.dumps(credentials), {"content-type": "application/json"})
