"""Tags: the limit of 50, and the permission that tagging at creation needs."""

from . import secret_store
from .wire import Json, RefusedError
from .world import Call

_MOST = 50
_TOO_MANY = {
    "ec2": ("TagLimitExceeded", "The maximum number of Tags for a resource has been reached.", 400),
    "iam": ("LimitExceeded", "The number of tags has reached the maximum limit.", 409),
    "kms": ("TagException", "Too many tags", 400),
    "secretsmanager": ("InvalidParameterException", "Too many tags", 400),
}
_TAGGING_AT_CREATION = {
    "CreateRole": "iam:TagRole",
    "CreatePolicy": "iam:TagPolicy",
    "CreateInstanceProfile": "iam:TagInstanceProfile",
    "CreateKey": "kms:TagResource",
    "CreateSecret": "secretsmanager:TagResource",
    "CreateLaunchTemplate": "ec2:CreateTags",
    "RunInstances": "ec2:CreateTags",
}


def _names(tags: list[Json]) -> set[str]:
    names = (tag.get("Key") or tag["TagKey"] for tag in tags)
    return {name for name in names if not name.startswith("aws:")}


def _sent(call: Call) -> list[set[str]]:
    holders = call.params.get("TagSpecifications", [call.params])
    return [_names(holder["Tags"]) for holder in holders if holder.get("Tags")]


def _held(call: Call) -> set[str]:
    action, params = call.operation.action, call.params
    if action == "CreateTags":
        return set(call.backend("ec2").tags.get(params["Resources"][0], ()))
    if action == "TagResource" and "SecretId" in params:
        return _names(secret_store.find(call).tags or [])
    if action == "TagResource":
        return set(call.backend("kms").tagger.tags.get(params["KeyId"], ()))
    if action.startswith("Tag"):
        kind = action.removeprefix("Tag")
        subject = {name: value for name, value in params.items() if name != "Tags"}
        return _names(call.aside(f"Get{kind}", subject)[kind].get("Tags", []))
    return set()


def permission_needed(call: Call) -> str | None:
    return _TAGGING_AT_CREATION.get(call.operation.action) if _sent(call) else None


def check_limit(call: Call) -> None:
    if call.operation.action != "DeleteTags":
        for names in _sent(call):
            if len(names | _held(call)) > _MOST:
                raise RefusedError(*_TOO_MANY[call.operation.service])
