"""What AWS provides in every account: its own policies, and public images."""

import json
from functools import cache

from moto.ec2.models.amis import Ami
from moto.iam.aws_managed_policies import aws_managed_policies_data
from moto.iam.models import AWSManagedPolicy

from .wire import Json
from .world import Call

_MADE = "2025-01-01T00:00:00+00:00"
# Amazon Linux, Windows, Ubuntu, Debian and Red Hat.
_SHOWN_AS_AMAZON = {"137112412989", "801119661308", "099720109477", "136693071363", "309956199498"}


def is_of_aws(arn: str) -> bool:
    return ":iam::aws:policy/" in arn


@cache
def _policies() -> dict[str, tuple[str, Json]]:
    """By path and name, in lower case."""
    known = json.loads(aws_managed_policies_data).items()
    return {f"{data['Path']}{name}".lower(): (name, data) for name, data in known}


def provide_policy(call: Call, arn: str) -> None:
    """Makes a policy when it is first named, because making all of them takes seconds."""
    policies, path = call.backend("iam").managed_policies, arn.partition(":aws:policy")[2]
    if not is_of_aws(arn) or any(known.lower() == arn.lower() for known in policies):
        return
    found = _policies().get(path.lower())
    if not found and path[1:] in call.world.settings.get("managedPolicies", []):
        folder, _, name = path.rpartition("/")
        document = {"Version": "2012-10-17", "Statement": []}
        dates = {"CreateDate": _MADE, "UpdateDate": _MADE, "DefaultVersionId": "v1"}
        found = (
            name,
            {"Path": f"{folder}/", "Document": document, **dates},
        )
    if found:
        policy = AWSManagedPolicy.from_data(found[0], call.account, call.region, found[1])
        policies[policy.arn] = policy


def provide_images(call: Call) -> None:
    ec2 = call.backend("ec2")
    for image in call.world.settings.get("images", []):
        if image["id"] not in ec2.amis:
            ec2.amis[image["id"]] = Ami(
                ec2,
                ami_id=image["id"],
                name=image["name"],
                owner_id=image["owner"],
                architecture=image["architecture"] or "x86_64",
                public=True,
                virtualization_type="hvm",
                root_device_type="ebs",
            )
            call.world.reads.clear()
    # moto gives every image to Amazon.
    for image in ec2.amis.values():
        image.owner_alias = "amazon" if image.owner_id in _SHOWN_AS_AMAZON else None
