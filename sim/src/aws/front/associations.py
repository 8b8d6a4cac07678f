"""The association between an instance and its profile."""

from typing import Any

from moto.ec2.utils import random_iam_instance_profile_association_id

from .instances import find, require, shown, usable_profile
from .wire import RefusedError, Reply
from .world import Call, rule


def _change_profile(call: Call, instance: Any) -> Reply:
    """DescribeInstances learns of the change last."""
    profile = "IamInstanceProfile" in call.params and usable_profile(
        call, call.params["IamInstanceProfile"]
    )
    if profile:
        call.params["IamInstanceProfile"] = {"Name": profile.name}
    before, reply = instance.iam_instance_profile, call.forward()
    instance.iam_instance_profile = before
    call.world.later(
        "readLagSeconds", lambda: setattr(instance, "iam_instance_profile", shown(profile))
    )
    return reply


@rule("ec2", "AssociateIamInstanceProfile")
def associate(call: Call) -> Reply:
    instance = find(call)
    require(instance, "running", "stopped")
    return _change_profile(call, instance)


@rule("ec2", "ReplaceIamInstanceProfileAssociation", "DisassociateIamInstanceProfile")
def reassociate(call: Call) -> Reply:
    name, every = (
        call.params["AssociationId"],
        call.backend("ec2").iam_instance_profile_associations,
    )
    association = next((it for it in every.values() if it.association_id == name), None)
    if not association:
        raise RefusedError(
            "InvalidAssociationID.NotFound", f"An invalid association-id of '{name}'"
        )
    if "IamInstanceProfile" in call.params and association.instance.state != "running":
        raise RefusedError(
            "IncorrectState", f"The association {name} is not the active association"
        )
    reply, renamed = (
        _change_profile(call, association.instance),
        random_iam_instance_profile_association_id(),
    )
    if "IamInstanceProfile" in call.params:
        association.association_id, reply.body = renamed, reply.body.replace(name, renamed)
    return reply
