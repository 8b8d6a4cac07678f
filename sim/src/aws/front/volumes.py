"""An instance's volumes: what a launch makes of them, and the limits on changing them."""

from typing import Any

from .wire import Json, RefusedError, Reply
from .world import Call, rule

_WITH_IOPS = ("gp3", "gp3a", "io1", "io2", "io2a")
_MODIFICATIONS_A_DAY = 4
_DAY = 24 * 60 * 60


def prepare(call: Call, image: Any) -> dict[str, Json]:
    """The volumes of a launch, with what the image and EC2's defaults add."""
    disks: dict[str, Json] = {it["DeviceName"]: {} for it in image.block_device_mappings}
    root = next(iter(disks), None)
    for mapping in call.params.get("BlockDeviceMappings", []):
        # No description shows an instance store.
        if mapping.keys() & {"VirtualName", "NoDevice"}:
            continue
        name, ebs = mapping.get("DeviceName", ""), mapping["Ebs"]
        if not name or (name == image.root_device_name and name != root):
            raise RefusedError("InvalidBlockDeviceMapping", f"Invalid device name {name}")
        if ebs.get("Iops") == 0 or (
            "Iops" in ebs and ebs.get("VolumeType", "gp3") not in _WITH_IOPS
        ):
            raise RefusedError("InvalidParameterCombination", "The parameter iops is not supported")
        disks[name] = ebs
    if root in disks and call.world.settings["renamesRootMapping"]:
        disks[image.root_device_name] = disks.pop(root)
    defaults = {"VolumeSize": 8, "DeleteOnTermination": True}
    # moto cannot launch with the types that need their rates, so `finish` gives the type.
    call.params["BlockDeviceMappings"] = [
        {"DeviceName": name, "Ebs": defaults | ebs | {"VolumeType": "gp3"}}
        for name, ebs in disks.items()
    ]
    return disks


def finish(call: Call, instance: Any, disks: dict[str, Json]) -> None:
    ec2 = call.backend("ec2")
    for name, ebs in disks.items():
        volume = ec2.get_volume(instance.block_device_mapping[name].volume_id)
        volume.volume_type = ebs.get("VolumeType", "gp3")
        baseline = max(100, 3 * volume.size) if volume.volume_type == "gp2" else volume.iops
        volume.iops = ebs.get("Iops", baseline)
        volume.throughput = ebs.get("Throughput", 125 if volume.volume_type == "gp3" else None)
        volume.encrypted = volume.encrypted or ec2.ebs_encryption_by_default
        if "KmsKeyId" in ebs:
            volume.kms_key_id = call.backend("kms").describe_key(ebs["KmsKeyId"]).arn


def _is_optimizing(call: Call, volume: Any) -> bool:
    return call.world.is_recent(
        ("modified", volume.id, len(volume.modifications)), "optimizingSeconds"
    )


@rule("ec2", "ModifyVolume")
def modify(call: Call) -> Reply:
    volume, world = call.backend("ec2").get_volume(call.params["VolumeId"]), call.world
    if call.params.get("Size", volume.size) < volume.size:
        raise RefusedError("InvalidParameterValue", "New size cannot be smaller than existing size")
    if _is_optimizing(call, volume):
        message = f"Volume {volume.id} cannot be modified in modification state OPTIMIZING"
        raise RefusedError("IncorrectModificationState", message)
    number = len(volume.modifications) + 1
    if (
        world.now
        < world.since.get(("modified", volume.id, number - _MODIFICATIONS_A_DAY), 0) + _DAY
    ):
        message = "You've reached the maximum modification rate per volume limit."
        raise RefusedError("VolumeModificationRateExceeded", message)
    # moto reports only the targets that were asked for.
    now = {"Size": volume.size, "VolumeType": volume.volume_type, "Iops": volume.iops}
    if call.params.get("VolumeType", volume.volume_type) == "gp3":
        now["Throughput"] = volume.throughput or 125
    call.params = {name: value for name, value in now.items() if value} | call.params
    reply = call.forward()
    world.touch(("modified", volume.id, number))
    return reply


@rule("ec2", "DescribeVolumesModifications")
def describe_modifications(call: Call) -> Reply:
    latest = {it["VolumeId"]: it for it in call.result()["VolumesModifications"]}
    for name, modification in latest.items():
        if _is_optimizing(call, call.backend("ec2").get_volume(name)):
            modification |= {"ModificationState": "optimizing", "Progress": 0, "EndTime": None}
    return call.reply(VolumesModifications=list(latest.values()))


@rule("ec2", "DetachVolume")
def detach(call: Call) -> Reply:
    attachment = call.backend("ec2").get_volume(call.params["VolumeId"]).attachment
    is_root = attachment and attachment.device == attachment.instance.root_device_name
    if is_root and attachment.instance.state != "stopped":
        raise RefusedError(
            "IncorrectState", f"Unable to detach root volume '{call.params['VolumeId']}'"
        )
    return call.forward()
