"""Finds a secret, and keeps beside moto's record what moto gets wrong: versions and replicas."""

import json
import uuid
from dataclasses import dataclass, field
from typing import Any

from .wire import JSON_TYPE, Json, RefusedError, Reply
from .world import Call

SERVICE = "secretsmanager"
DAY = 24 * 60 * 60


@dataclass
class Version:
    value: Json
    created: float
    key: str | None
    labels: list[str] = field(default_factory=list)


@dataclass
class Kept:
    versions: dict[str, Version] = field(default_factory=dict)
    collected: set[str] = field(default_factory=set)
    replicas: dict[str, Json] = field(default_factory=dict)
    type: str | None = None
    deleted_at: float = 0
    is_being_erased: bool = False


def kept(secret: Any) -> Kept:
    held: Kept = vars(secret).setdefault("kept", Kept())
    return held


def answer(secret: Any, **result: object) -> Reply:
    """In plain JSON, where bytes stay in base64 as they came."""
    members = {"ARN": secret.arn, "Name": secret.name} | result
    body = json.dumps({name: value for name, value in members.items() if value is not None})
    return Reply(200, body, {"content-type": JSON_TYPE})


def every(call: Call) -> list[Any]:
    """The region's secrets, after those whose time is up have been erased."""
    store = call.backend(SERVICE).secrets
    for name, secret in list(store.items()):
        if secret.deleted_date and secret.deleted_date <= call.world.now:
            del store[name]
            call.world.reads.clear()
    return list(store.values())


def missing() -> RefusedError:
    message = "Secrets Manager can't find the specified secret."
    return RefusedError("ResourceNotFoundException", message)


def find(call: Call) -> Any:
    """By its ARN, its name, or its ARN without the random ending."""
    given = call.params["SecretId"]
    for secret in every(call):
        if given in (secret.arn, secret.name, secret.arn[:-7]) and not call.unseen(secret.arn):
            call.params["SecretId"] = secret.arn
            return secret
    raise missing()


def seems_scheduled(call: Call, secret: Any) -> bool:
    return bool(secret.deleted_date) or call.unseen(("restored", secret.arn))


def find_live(call: Call) -> Any:
    secret = find(call)
    if seems_scheduled(call, secret):
        message = (
            "You can't perform this operation on the secret because it was marked for deletion."
        )
        raise RefusedError("InvalidRequestException", message)
    return secret


def is_usable(call: Call, key: str | None) -> bool:
    if not key or key.endswith("alias/aws/secretsmanager"):
        return True
    keys = call.backend("kms").keys.values()
    named = (it for it in keys if key in (it.id, it.arn) or key.split(":")[-1] in it.aliases)
    return any(it.key_state == "Enabled" for it in named)


def require_token(call: Call) -> str:
    """The SDKs make one up, so botocore's model does not demand it."""
    if "ClientRequestToken" not in call.params and not call.outside:
        message = "You must provide a ClientRequestToken value. We recommend a UUID-type value."
        raise RefusedError("InvalidRequestException", message)
    return str(call.params.get("ClientRequestToken") or uuid.uuid4())
