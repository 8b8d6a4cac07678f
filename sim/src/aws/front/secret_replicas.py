"""A secret's replicas, as its own region shows them. They take time, and fail without an error."""

from dataclasses import replace
from functools import partial
from typing import Any

from .secret_store import SERVICE, answer, every, find_live, is_usable, kept
from .wire import Json, RefusedError, Reply
from .world import Call, rule


def _settle(there: Call, secret: Any, replica: Json) -> None:
    clashes = any(it.name == secret.name for it in every(there))
    if clashes and not there.params.get("ForceOverwriteReplicaSecret"):
        problem = f"Secret name {secret.name} already exists in region {there.region}."
    elif not is_usable(there, replica["KmsKeyId"]):
        problem = f"Secrets Manager can't encrypt the value with the key {replica['KmsKeyId']}."
    else:
        there.backend(SERVICE).secrets.pop(secret.name)
        replica.update(Status="InSync", StatusMessage="Replication succeeded")
        return
    replica.update(Status="Failed", StatusMessage=f"Replication failed: {problem}")


def add(call: Call, secret: Any) -> None:
    replicas, asked = kept(secret).replicas, call.params.get("AddReplicaRegions", [])
    if any(it["Region"] in (call.region, *replicas) for it in asked):
        raise RefusedError("InvalidParameterException", "Invalid replica region.")
    for it in asked:
        replica = {"KmsKeyId": "alias/aws/secretsmanager", **it, "Status": "InProgress"}
        replicas[it["Region"]] = replica
        there = replace(call, region=it["Region"])
        call.world.later("transitionSeconds", partial(_settle, there, secret, replica))


@rule(SERVICE, "ReplicateSecretToRegions")
def replicate(call: Call) -> Reply:
    secret = find_live(call)
    add(call, secret)
    return answer(secret, Name=None, ReplicationStatus=list(kept(secret).replicas.values()))


@rule(SERVICE, "RemoveRegionsFromReplication")
def remove(call: Call) -> Reply:
    secret = find_live(call)
    replicas, regions = kept(secret).replicas, call.params["RemoveReplicaRegions"]
    if unknown := set(regions) - replicas.keys():
        raise RefusedError("InvalidParameterException", f"Invalid replica region {min(unknown)}.")

    def finish() -> None:
        for region in regions:
            replicas.pop(region, None)

    call.world.later("transitionSeconds", finish)
    return answer(secret, Name=None, ReplicationStatus=list(replicas.values()))
