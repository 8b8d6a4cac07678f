"""A secret's values: their labels, their quotas, and the collection of old ones."""

from typing import Any

from .secret_store import (
    DAY,
    SERVICE,
    Version,
    answer,
    find,
    find_live,
    is_usable,
    kept,
    require_token,
)
from .wire import Json, RefusedError, Reply
from .world import Call, rule

CURRENT, PREVIOUS = "AWSCURRENT", "AWSPREVIOUS"
_MOST_LABELS = 20
_MOST_VERSIONS = 100
_PAGE = 50


def visible(call: Call, secret: Any) -> dict[str, Version]:
    held = kept(secret)
    spare = [
        name
        for name, it in held.versions.items()
        if not it.labels and it.created + DAY <= call.world.now
    ]
    for name in spare[: max(0, len(held.versions) - _MOST_VERSIONS)]:
        del held.versions[name]
        held.collected.add(name)
    return {name: it for name, it in held.versions.items() if not call.unseen((secret.arn, name))}


def _holder(versions: dict[str, Version], label: str) -> str | None:
    return next((name for name, it in versions.items() if label in it.labels), None)


def _check_quota(secret: Any, labels: list[str]) -> None:
    held = {label for it in kept(secret).versions.values() for label in it.labels}
    if len(held | set(labels)) > _MOST_LABELS:
        message = "You exceeded the maximum number of staging labels allowed on a secret."
        raise RefusedError("LimitExceededException", message)


def _move(secret: Any, label: str, to: str) -> None:
    versions = kept(secret).versions
    if (holder := _holder(versions, label)) == to:
        return
    versions[to].labels.append(label)
    if holder:
        versions[holder].labels.remove(label)
        if label == CURRENT:
            _move(secret, PREVIOUS, holder)


def add(call: Call, secret: Any, name: str) -> None:
    value: Json = {
        form: call.params[form] for form in ("SecretString", "SecretBinary") if form in call.params
    }
    if len(value) != 1:
        message = "You must provide either SecretString or SecretBinary."
        raise RefusedError("InvalidRequestException", message)
    versions = kept(secret).versions
    if name in versions:
        if versions[name].value != value:
            message = f"You can't modify an existing version, {name}. Create a new one instead."
            raise RefusedError("ResourceExistsException", message)
        return
    if not is_usable(call, secret.kms_key_id):
        message = f"Secrets Manager can't encrypt the value with the key {secret.kms_key_id}."
        raise RefusedError("EncryptionFailure", message)
    labels = [*call.params.get("VersionStages", [CURRENT]), *([] if versions else [CURRENT])]
    _check_quota(secret, labels)
    versions[name] = Version(value, call.world.now, secret.kms_key_id)
    call.world.touch((secret.arn, name))
    for label in labels:
        _move(secret, label, name)


def _not_found(secret: Any, name: str) -> RefusedError:
    if name in kept(secret).collected:
        message = f"You can't use the secret version {name} because it was deleted."
        return RefusedError("InvalidRequestException", message)
    message = f"Secrets Manager can't find the specified secret value for {name}"
    return RefusedError("ResourceNotFoundException", message)


@rule(SERVICE, "PutSecretValue")
def put(call: Call) -> Reply:
    secret, name = find_live(call), require_token(call)
    add(call, secret, name)
    return answer(secret, VersionId=name, VersionStages=kept(secret).versions[name].labels)


@rule(SERVICE, "GetSecretValue")
def get(call: Call) -> Reply:
    secret = find_live(call)
    versions, label = visible(call, secret), call.params.get("VersionStage", CURRENT)
    name = call.params.get("VersionId") or _holder(versions, label) or f"staging label: {label}"
    if not (it := versions.get(name)):
        raise _not_found(secret, name)
    if not is_usable(call, it.key):
        message = f"Secrets Manager can't decrypt the value with the key {it.key}."
        raise RefusedError("DecryptionFailure", message)
    return answer(
        secret, VersionId=name, VersionStages=it.labels or None, CreatedDate=it.created, **it.value
    )


@rule(SERVICE, "ListSecretVersionIds")
def list_versions(call: Call) -> Reply:
    secret, start = find(call), int(call.params.get("NextToken", 0))
    listed = [
        {"VersionId": name, "CreatedDate": it.created}
        | ({"VersionStages": it.labels} if it.labels else {})
        for name, it in visible(call, secret).items()
        if it.labels or call.params.get("IncludeDeprecated")
    ]
    end = start + call.params.get("MaxResults", _PAGE)
    return answer(secret, Versions=listed[start:end], NextToken=str(end) if listed[end:] else None)


@rule(SERVICE, "UpdateSecretVersionStage")
def move_label(call: Call) -> Reply:
    secret, label = find_live(call), call.params["VersionStage"]
    source, target = call.params.get("RemoveFromVersionId"), call.params.get("MoveToVersionId")
    versions = kept(secret).versions
    holder = _holder(versions, label)
    if target and target not in visible(call, secret):
        raise _not_found(secret, target)
    if source != holder and (source or holder != target):
        message = f"The staging label {label} is currently attached to version {holder}."
        raise RefusedError("InvalidParameterException", message)
    if target:
        _check_quota(secret, [label])
        _move(secret, label, target)
    elif label == CURRENT:
        message = "You can only move staging label AWSCURRENT to a different secret version."
        raise RefusedError("InvalidParameterException", message)
    elif holder:
        versions[holder].labels.remove(label)
    return answer(secret)
