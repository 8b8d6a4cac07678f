"""The options of an instance that moto drops: placement, reservation, host name and the like."""

from typing import Any

from moto.core.utils import camelcase_to_underscores

from .wire import Json, RefusedError
from .world import Call

# By their names in a launch and in a description, with EC2's defaults.
_BLOCKS: Json = {
    "HibernationOptions": {"Configured": False},
    "EnclaveOptions": {"Enabled": False},
    "MaintenanceOptions": {"AutoRecovery": "default"},
    "CapacityReservationSpecification": {"CapacityReservationPreference": "open"},
    "PrivateDnsNameOptions": {
        "HostnameType": "ip-name",
        "EnableResourceNameDnsARecord": False,
        "EnableResourceNameDnsAAAARecord": False,
    },
}
_GROUP = ("GroupName", "GroupId", "PartitionNumber")
_HOST = ("Tenancy", "HostId", "HostResourceGroupArn")


def _refuse_together(one: object, other: object, what: str) -> None:
    if one and other:
        raise RefusedError("InvalidParameterCombination", f"{what} cannot be combined")


def check(asked: Json) -> None:
    hibernates = asked.get("HibernationOptions", {}).get("Configured")
    _refuse_together(
        hibernates, asked.get("EnclaveOptions", {}).get("Enabled"), "Hibernation and enclaves"
    )
    placement = asked.get("Placement", {})
    _refuse_together(placement.get("GroupName"), placement.get("GroupId"), "A group's name and ID")
    _refuse_together(
        placement.get("GroupName"),
        placement.get("HostResourceGroupArn"),
        "Placement groups and host groups",
    )
    reservation = asked.get("CapacityReservationSpecification", {})
    _refuse_together(
        reservation.get("CapacityReservationPreference") in ("open", "none"),
        reservation.get("CapacityReservationTarget"),
        "A preference and a target",
    )


def keep(instance: Any, asked: Json) -> None:
    for name, usual in _BLOCKS.items():
        setattr(instance, camelcase_to_underscores(name), usual | asked.get(name, {}))
    if reservation := asked.get("CapacityReservationSpecification"):
        instance.capacity_reservation_specification = reservation
    instance.instance_initiated_shutdown_behavior = asked.get(
        "InstanceInitiatedShutdownBehavior", "stop"
    )
    _place(instance, asked.get("Placement", {}))
    instance.secondary_interfaces = [
        {
            "SecondaryInterfaceId": f"si-{instance.id[2:]}{number}",
            "SecondarySubnetId": it["SecondarySubnetId"],
            "InterfaceType": it["InterfaceType"],
            "PrivateIpAddresses": it.get("PrivateIpAddresses")
            or [
                {"PrivateIpAddress": f"10.9.{number}.{last + 4}"}
                for last in range(it.get("PrivateIpAddressCount", 1))
            ],
            "Attachment": {
                name: it.get(name)
                for name in ("DeviceIndex", "NetworkCardIndex", "DeleteOnTermination")
            },
        }
        for number, it in enumerate(asked.get("SecondaryInterfaces", []))
    ] or None


def _place(instance: Any, asked: Json) -> None:
    """Any group exists, and its ID is `pg-` and its name."""
    placement = instance.placement
    for name in asked.keys() & _HOST:
        setattr(placement, camelcase_to_underscores(name), asked[name])
    if placement.tenancy != "host":
        placement.host_id = placement.host_resource_group_arn = None
    if asked.keys() & _GROUP:
        group = asked.get("GroupName") or asked.get("GroupId", "").removeprefix("pg-")
        placement.group_name, placement.group_id = group, f"pg-{group}" if group else None
        placement.partition_number = asked.get("PartitionNumber")


def modify_placement(call: Call, instance: Any) -> None:
    _refuse_together(call.params.keys() & _GROUP, call.params.keys() & _HOST, "A group and a host")
    _place(instance, call.params)


def shown(instance: Any) -> Json:
    blocks = {name: getattr(instance, camelcase_to_underscores(name), None) for name in _BLOCKS}
    placement = {
        name: value for name, value in vars(instance.placement).items() if value and name != "zone"
    }
    return blocks | placement | {"shutdown": instance.instance_initiated_shutdown_behavior}
