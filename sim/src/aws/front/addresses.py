"""The further addresses of an interface. moto ignores them in a launch, and misreports IPv6."""

from itertools import count, islice
from typing import Any

from moto.ec2.models.elastic_network_interfaces import NetworkInterface

from .wire import Json, RefusedError, Reply
from .world import Call, rule


def _primary(interface: Any) -> str | None:
    address: str | None = vars(interface).get("primary_ipv6")
    return address


def _described(interface: Any) -> list[Json]:
    primary = _primary(interface)
    return [{"Ipv6Address": it, "IsPrimaryIpv6": it == primary} for it in interface.ipv6_addresses]


type.__setattr__(NetworkInterface, "instance_ipv6_address_list", property(_described))


def check(call: Call, asked: Json) -> None:
    for it in asked.get("NetworkInterfaces", []):
        if it.get("Ipv6Addresses") and it.get("Ipv6AddressCount"):
            raise RefusedError("InvalidParameterCombination", "Give IPv6 addresses or their count")
        if name := it.get("NetworkInterfaceId"):
            holder = call.backend("ec2").get_network_interface(name).instance
            if holder and holder.state != "terminated":
                raise RefusedError("InvalidNetworkInterface.InUse", f"Interface: [{name}] in use.")


def keep(instance: Any, asked: Json) -> None:
    for it in asked.get("NetworkInterfaces", []):
        interface = instance.nics[it["DeviceIndex"]]
        further = [one for one in it.get("PrivateIpAddresses", []) if not one.get("Primary")]
        interface.private_ip_addresses += [one | {"Primary": False} for one in further]
        named = [one["Ipv6Address"] for one in it.get("Ipv6Addresses", [])]
        _add_ipv6(interface, named, it.get("Ipv6AddressCount", 0))
    if asked.get("EnablePrimaryIpv6"):
        make_primary(instance.nics[0])


def _add_ipv6(interface: Any, named: list[str], more: int) -> None:
    held = interface.ipv6_addresses
    if set(named) & set(held):
        raise RefusedError("InvalidParameterValue", "The address is already assigned.")
    free = (it for last in count(0x100) if (it := f"2001:db8::{last:x}") not in held)
    held += [*named, *islice(free, more)]


def make_primary(interface: Any) -> None:
    if not interface.ipv6_addresses:
        raise RefusedError("InvalidParameterValue", "The interface has no IPv6 address.")
    interface.primary_ipv6 = _primary(interface) or interface.ipv6_addresses[0]


def _interface(call: Call) -> Any:
    return call.backend("ec2").get_network_interface(call.params["NetworkInterfaceId"])


@rule("ec2", "AssignIpv6Addresses")
def assign(call: Call) -> Reply:
    interface, params = _interface(call), call.params
    _add_ipv6(interface, params.get("Ipv6Addresses", []), params.get("Ipv6AddressCount", 0))
    return call.reply(NetworkInterfaceId=interface.id)


@rule("ec2", "UnassignIpv6Addresses")
def unassign(call: Call) -> Reply:
    interface, named = _interface(call), set(call.params["Ipv6Addresses"])
    if _primary(interface) in named or named.difference(interface.ipv6_addresses):
        raise RefusedError("InvalidParameterValue", "The address is primary or not assigned.")
    interface.ipv6_addresses = [it for it in interface.ipv6_addresses if it not in named]
    return call.reply(NetworkInterfaceId=interface.id)


def shown(instance: Any) -> Json:
    primary = instance.nics[0]
    further = sorted(
        it["PrivateIpAddress"] for it in primary.private_ip_addresses if not it["Primary"]
    )
    return {"further": further, "ipv6": sorted(primary.ipv6_addresses)}
