"""Secrets Manager: lag, policies, and what a secret that is scheduled for deletion refuses."""

import json
import re
from dataclasses import replace

from . import iam, secret_replicas, secret_versions
from .secret_store import (
    SERVICE,
    answer,
    every,
    find,
    find_live,
    is_usable,
    kept,
    missing,
    require_token,
    seems_scheduled,
)
from .wire import RefusedError, Reply
from .world import Call, rule

_VALUES = {"SecretString", "SecretBinary"}
_REENCRYPTED = {"AWSCURRENT", "AWSPENDING", "AWSPREVIOUS"}


def _check_key(call: Call) -> None:
    if not is_usable(call, call.params.get("KmsKeyId")):
        message = "The operation failed because of an invalid KMS key."
        raise RefusedError("InvalidParameterException", message)


@rule(SERVICE, "CreateSecret")
def create(call: Call) -> Reply:
    name, token = call.params["Name"], require_token(call)
    if not re.fullmatch(r"[A-Za-z0-9/_+=.@-]+", name):
        raise RefusedError("ValidationException", "Invalid name.")
    if any(it.name == name and it.deleted_date for it in every(call)):
        message = "You can't create this secret because a secret with this name is already"
        raise RefusedError("InvalidRequestException", f"{message} scheduled for deletion.")
    _check_key(call)
    plain = {
        it: call.params[it]
        for it in call.params.keys() & {"Name", "Description", "KmsKeyId", "Tags"}
    }
    replace(call, params=plain).forward()
    secret = call.backend(SERVICE).secrets[name]
    secret.created_date = secret.last_changed_date = call.world.now
    kept(secret).type = call.params.get("Type")
    call.world.touch(secret.arn)
    secret_replicas.add(call, secret)
    if not _VALUES & call.params.keys():
        return answer(secret)
    secret_versions.add(call, secret, token)
    return answer(secret, VersionId=token)


@rule(SERVICE, "DescribeSecret")
def describe(call: Call) -> Reply:
    secret, settings = find(call), call.world.settings
    held, is_scheduled = kept(secret), seems_scheduled(call, secret)
    if held.is_being_erased and call.world.now > (held.deleted_at + secret.deleted_date) / 2:
        raise missing()
    deleted = held.deleted_at if settings["datesDeletionByRequest"] else secret.deleted_date
    labels = {
        name: it.labels for name, it in secret_versions.visible(call, secret).items() if it.labels
    }
    return answer(
        secret,
        Description=secret.description or None,
        KmsKeyId=secret.kms_key_id or None,
        Type=held.type,
        Tags=None if is_scheduled and settings["hidesScheduledTags"] else secret.tags,
        CreatedDate=secret.created_date,
        LastChangedDate=secret.last_changed_date,
        DeletedDate=(deleted or held.deleted_at) if is_scheduled else None,
        VersionIdsToStages=labels or None,
        ReplicationStatus=list(held.replicas.values()) or None,
    )


@rule(SERVICE, "ListSecrets")
def list_secrets(call: Call) -> Reply:
    shown = {it.arn for it in every(call) if not call.unseen(it.arn)}
    page = call.result()
    return call.reply(
        **page | {"SecretList": [it for it in page["SecretList"] if it["ARN"] in shown]}
    )


@rule(SERVICE, "UpdateSecret")
def update(call: Call) -> Reply:
    secret, token = find_live(call), require_token(call)
    if "KmsKeyId" in call.params:
        _check_key(call)
        labelled = [it for it in kept(secret).versions.values() if _REENCRYPTED & set(it.labels)]
        readable = [it for it in labelled if is_usable(call, it.key)]
        if readable != labelled and call.world.settings["refusesPartialReencryption"]:
            raise RefusedError("DecryptionFailure", "Secrets Manager can't decrypt the value.")
        secret.kms_key_id = call.params["KmsKeyId"]
        for version in readable:
            version.key = secret.kms_key_id
    secret.description = call.params.get("Description", secret.description)
    if _VALUES & call.params.keys():
        secret_versions.add(call, secret, token)
    return answer(secret)


@rule(SERVICE, "TagResource", "UntagResource", "GetResourcePolicy", "DeleteResourcePolicy")
def on_live_secret(call: Call) -> Reply:
    find_live(call)
    return call.forward()


@rule(SERVICE, "PutResourcePolicy")
def put_policy(call: Call) -> Reply:
    find_live(call)
    message = "This resource policy contains an unsupported principal."
    refusal = RefusedError("MalformedPolicyDocumentException", message)
    policy = iam.with_principals_checked(call, call.params["ResourcePolicy"], refusal)
    statements = json.loads(policy)["Statement"]
    if call.params.get("BlockPublicPolicy") and any(
        it["Effect"] == "Allow"
        and it.get("Principal") in ("*", {"AWS": "*"})
        and "Condition" not in it
        for it in (statements if isinstance(statements, list) else [statements])
    ):
        message = "The resource policy did not prevent broad access to the secret."
        raise RefusedError("PublicPolicyException", message)
    call.params["ResourcePolicy"] = policy
    return call.forward()


@rule(SERVICE, "DeleteSecret")
def delete(call: Call) -> Reply:
    is_forced = (
        call.params.get("ForceDeleteWithoutRecovery") and "RecoveryWindowInDays" not in call.params
    )
    if is_forced and call.params["SecretId"] not in call.backend(SERVICE).secrets:
        return call.forward()
    secret = find(call) if is_forced else find_live(call)
    held, now = kept(secret), call.world.now
    if held.replicas:
        message = f"You can't delete secret {secret.arn} that still has replica regions"
        raise RefusedError("InvalidParameterException", f"{message} [{','.join(held.replicas)}]")
    if is_forced:
        secret.deleted_date = now + call.world.settings["transitionSeconds"]
        held.is_being_erased, reply = True, answer(secret, DeletionDate=now)
    else:
        reply = call.forward()
    held.deleted_at = now
    return reply


@rule(SERVICE, "RestoreSecret")
def restore(call: Call) -> Reply:
    secret = find(call)
    if kept(secret).is_being_erased:
        raise missing()
    if secret.deleted_date:
        call.world.touch(("restored", secret.arn))
    return call.forward()
