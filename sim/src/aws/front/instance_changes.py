"""The calls that change an instance's options, which moto lacks."""

from . import instance_options
from .instances import find, require
from .wire import Reply
from .world import Call, rule


@rule("ec2", "ModifyInstancePlacement")
def modify_placement(call: Call) -> Reply:
    instance = find(call)
    require(instance, "stopped")
    instance_options.modify_placement(call, instance)
    return call.reply(Return=True)


@rule("ec2", "ModifyInstanceCapacityReservationAttributes")
def modify_reservation(call: Call) -> Reply:
    instance = find(call)
    require(instance, "stopped")
    instance_options.check(call.params)
    instance.capacity_reservation_specification = call.params["CapacityReservationSpecification"]
    return call.reply(Return=True)


@rule("ec2", "ModifyInstanceMaintenanceOptions")
def modify_maintenance(call: Call) -> Reply:
    find(call).maintenance_options = {"AutoRecovery": call.params["AutoRecovery"]}
    return call.reply(**call.params)


@rule("ec2", "ModifyPrivateDnsNameOptions")
def modify_host_name(call: Call) -> Reply:
    instance = find(call)
    options = {name: it for name, it in call.params.items() if name.startswith("Enable")}
    if kind := call.params.get("PrivateDnsHostnameType"):
        require(instance, "stopped")
        options["HostnameType"] = kind
    instance.private_dns_name_options |= options
    return call.reply(Return=True)


@rule("ec2", "GetPasswordData")
def get_password(call: Call) -> Reply:
    instance = find(call)
    is_made = instance.platform == "windows" and not call.world.is_recent(
        instance.id, "passwordSeconds"
    )
    return call.reply(InstanceId=instance.id, PasswordData="\r\nc2VhbGVk\r\n" if is_made else "")
