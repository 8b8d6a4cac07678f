"""KMS: lag, key policies, and the calls that a key's state forbids."""

import re
from typing import Any

from . import iam
from .wire import RefusedError, Reply
from .world import RULES, Call, Rule, rule

_MALFORMED = "MalformedPolicyDocumentException"


def _key(call: Call) -> Any:
    name = call.params.get("KeyId") or call.params["TargetKeyId"]
    for key in call.backend("kms").keys.values():
        if name in (key.id, key.arn, *key.aliases) and not call.unseen(key.id):
            return key
    raise RefusedError("NotFoundException", f"Key '{name}' does not exist")


def _check_policy(call: Call) -> None:
    if "Policy" not in call.params:
        return
    refusal = RefusedError(_MALFORMED, call.world.settings["keyPrincipalRefusal"])
    policy = call.params["Policy"] = iam.with_principals_checked(
        call, call.params["Policy"], refusal
    )
    lets_in = re.search(r'"Action": (\[[^]]*)?"(\*|kms:\*|kms:Put\*|kms:PutKeyPolicy)"', policy)
    if not lets_in and not call.params.get("BypassPolicyLockoutSafetyCheck"):
        message = "The new key policy will not allow you to update the key policy in the future."
        raise RefusedError(_MALFORMED, message)


@rule("kms", "CreateKey")
def create(call: Call) -> Reply:
    _check_policy(call)
    call.params.setdefault("KeyUsage", "ENCRYPT_DECRYPT")
    reply = call.forward()
    call.world.touch(call.operation.parse(reply)["KeyMetadata"]["KeyId"])
    return reply


@rule("kms", "DescribeKey", "GetKeyPolicy", "ListResourceTags", "PutKeyPolicy")
def on_any_key(call: Call) -> Reply:
    _key(call)
    _check_policy(call)
    return call.forward()


@rule("kms", "ListKeys")
def list_keys(call: Call) -> Reply:
    page = call.result()
    return call.reply(
        **page | {"Keys": [key for key in page["Keys"] if not call.unseen(key["KeyId"])]}
    )


@rule("kms", "DisableKey", "UpdateKeyDescription", "TagResource", "UntagResource")
def on_live_key(call: Call) -> Reply:
    key = _key(call)
    if key.key_state == "PendingDeletion":
        raise RefusedError("KMSInvalidStateException", f"{key.arn} is pending deletion.")
    return call.forward()


@rule("kms", "EnableKey")
def enable(call: Call) -> Reply:
    key = _key(call)
    if key.key_state == "Disabled":
        call.world.touch(("enabled", key.id))
    return on_live_key(call)


@rule("kms", "ScheduleKeyDeletion")
def schedule_deletion(call: Call) -> Reply:
    if not 7 <= call.params.get("PendingWindowInDays", 30) <= 30:
        raise RefusedError("ValidationException", "PendingWindowInDays must be between 7 and 30")
    scheduled = call.operation.parse(on_live_key(call))
    days = call.params.get("PendingWindowInDays", 30)
    return call.reply(**scheduled, KeyState="PendingDeletion", PendingWindowInDays=days)


@rule("kms", "EnableKeyRotation", "DisableKeyRotation")
def switch_rotation(call: Call) -> Reply:
    key = _key(call)
    if key.key_state == "Disabled" or call.unseen(("enabled", key.id)):
        raise RefusedError("DisabledException", f"{key.arn} is disabled.")
    reply = on_live_key(call)
    key.rotation_days = call.params.get("RotationPeriodInDays", getattr(key, "rotation_days", 365))
    return reply


@rule("kms", "GetKeyRotationStatus")
def rotation(call: Call) -> Reply:
    key, status = _key(call), call.result()
    if key.origin == "EXTERNAL":
        message = f"{key.arn} origin is EXTERNAL which is not valid for this operation."
        raise RefusedError("UnsupportedOperationException", message)
    if status["KeyRotationEnabled"]:
        status["RotationPeriodInDays"] = key.rotation_days
    return call.reply(**status)


@rule("kms", "CreateAlias")
def create_alias(call: Call) -> Reply:
    reply = on_live_key(call)
    name, dates = (call.region, call.params["AliasName"]), call.world.alias_dates
    call.world.touch(name)
    # On a paused clock, a namesake is still made later.
    dates[name] = max(call.world.now, dates.get(name, 0) + 1)
    return reply


@rule("kms", "UpdateAlias")
def update_alias(call: Call) -> Reply:
    name, new = call.params["AliasName"], _key(call)
    for old in call.backend("kms").keys.values():
        if name in old.aliases and old.key_usage != new.key_usage:
            message = f"Alias {name} cannot be changed to a key with the usage {new.key_usage}."
            raise RefusedError("ValidationException", message)
    return on_live_key(call)


@rule("kms", "ListAliases")
def list_aliases(call: Call) -> Reply:
    if "KeyId" in call.params:
        _key(call)
    page = call.result()
    seen = [
        alias for alias in page["Aliases"] if not call.unseen((call.region, alias["AliasName"]))
    ]
    for alias in seen:
        if created := call.world.alias_dates.get((call.region, alias["AliasName"])):
            alias["CreationDate"] = created
    return call.reply(**page | {"Aliases": seen})


def _flipping_back(answer: Rule) -> Rule:
    """For a while after a change, only every fourth repeat of an earlier read shows it."""

    def read(call: Call) -> Reply:
        reply, world = answer(call), call.world
        if call.outside or not world.settings["flipBackSeconds"]:
            return reply
        question = (call.region, call.operation.action, repr(call.params))
        old, repeats = world.kms_past.get(question, (reply, 0))
        if old.body != reply.body and not repeats:
            world.touch(question)
        if old.body == reply.body or not world.is_recent(question, "flipBackSeconds"):
            world.kms_past[question] = (reply, 0)
            return reply
        world.kms_past[question] = (old, repeats + 1)
        return reply if repeats % 4 == 3 else old

    return read


for _action in (
    "DescribeKey",
    "GetKeyPolicy",
    "GetKeyRotationStatus",
    "ListAliases",
    "ListResourceTags",
):
    RULES["kms", _action] = _flipping_back(RULES["kms", _action])
