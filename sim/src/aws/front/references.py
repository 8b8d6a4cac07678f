"""What a launch names, such as images, security groups and snapshots. EC2 misses new ones."""

from typing import Any

from moto.ec2.models.amis import Ami

from .wire import Json, RefusedError, Reply
from .world import Call, rule

_LATEST = "resolve:ssm:/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default"
_PARAMETERS = {
    "resolve:ssm:/images/latest": "ami-0000000000000a002",
    f"{_LATEST}-x86_64": "ami-0000000000000c001",
    f"{_LATEST}-arm64": "ami-0000000000000c002",
}
# The image whose root volume is mapped at another device than it says.
_MAPPED_AT = {"ami-0000000000000b002": "/dev/sda"}
_MISSING = {
    "ami": ("InvalidAMIID.NotFound", "The image id '[{}]' does not exist"),
    "sg": ("InvalidGroup.NotFound", "The security group '{}' does not exist"),
    "subnet": ("InvalidSubnetID.NotFound", "The subnet ID '{}' does not exist"),
    "key": ("InvalidKeyPair.NotFound", "The key pair '{}' does not exist"),
    "snap": ("InvalidSnapshot.NotFound", "The snapshot '{}' does not exist."),
    "eni": ("InvalidNetworkInterfaceID.NotFound", "The networkInterface ID '{}' does not exist"),
}
_KINDS = {
    "ImageId": "ami",
    "ImageIds": "ami",
    "GroupId": "sg",
    "GroupIds": "sg",
    "GroupName": "sg",
    "GroupNames": "sg",
    "Groups": "sg",
    "SecurityGroupIds": "sg",
    "SecurityGroups": "sg",
    "SubnetId": "subnet",
    "KeyName": "key",
    "SnapshotId": "snap",
    "NetworkInterfaceId": "eni",
}
_MOTOS_MAPPINGS = vars(Ami)["block_device_mappings"].fget


def _mappings(image: Any) -> list[Json]:
    if image.root_device_type == "instance-store":
        return []
    [root] = _MOTOS_MAPPINGS(image)
    return [root | {"DeviceName": _MAPPED_AT.get(image.id, image.root_device_name)}]


type.__setattr__(Ami, "block_device_mappings", property(_mappings))


def resolved(image: str) -> str:
    return _PARAMETERS.get(image, image)


def find_image(call: Call, name: str) -> Any:
    if image := call.backend("ec2").amis.get(name):
        return image
    raise _missing("ami", name)


def _missing(kind: str, name: str) -> RefusedError:
    code, message = _MISSING[kind]
    return RefusedError(code, message.format(name))


def _is_new(call: Call, kind: str, name: str) -> bool:
    return not call.outside and call.world.is_recent((kind, name), "referenceLagSeconds")


def check(call: Call, params: Json) -> None:
    for member in params.keys() & _KINDS.keys():
        names = params[member] if isinstance(params[member], list) else [params[member]]
        for name in names:
            if _is_new(call, _KINDS[member], name):
                raise _missing(_KINDS[member], name)
    for interface in params.get("NetworkInterfaces", []):
        check(call, interface)
    for mapping in params.get("BlockDeviceMappings", []):
        check(call, mapping.get("Ebs", {}))


@rule("ec2", "CreateSecurityGroup", "CreateSubnet", "CreateKeyPair", "RegisterImage")
def create(call: Call) -> Reply:
    reply = call.forward()
    made = call.operation.parse(reply)
    named = call.params | made.get("Subnet", made)
    for member in named.keys() & _KINDS.keys():
        call.world.touch((_KINDS[member], named[member]))
    return reply


@rule("ec2", "CreateSnapshot", "CreateNetworkInterface")
def create_part(call: Call) -> Reply:
    reply = call.forward()
    made = call.operation.parse(reply)
    if interface := made.get("NetworkInterface"):
        call.world.touch(("eni", interface["NetworkInterfaceId"]))
    elif "SnapshotId" in made:
        call.world.touch(("snap", made["SnapshotId"]))
    return reply


@rule("ec2", "DescribeSecurityGroups")
def describe_groups(call: Call) -> Reply:
    check(call, call.params)
    return call.forward()


@rule("ec2", "DescribeImages")
def describe_images(call: Call) -> Reply:
    check(call, call.params)
    if new := [name for name in call.backend("ec2").amis if _is_new(call, "ami", name)]:
        return call.reply(Images=[it for it in call.result()["Images"] if it["ImageId"] not in new])
    return call.forward()
