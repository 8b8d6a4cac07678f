"""EC2 instances: lag, time in each state, and the calls that a state forbids."""

import base64
from collections.abc import Callable
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from moto.ec2.models.elastic_network_interfaces import NetworkInterface
from moto.ec2.models.instance_types import INSTANCE_TYPES
from moto.ec2.models.instances import StateReason

from . import addresses, iam, instance_options, references, volumes
from .wire import Json, Operation, RefusedError, Reply
from .world import Call, rule

_STATE_CODES = {
    "pending": 0,
    "running": 16,
    "shutting-down": 32,
    "terminated": 48,
    "stopping": 64,
    "stopped": 80,
}
_MOTOS_ASSOCIATION = vars(NetworkInterface)["association"].fget


def _association(interface: Any) -> Json:
    """Only an Elastic IP belongs to the account."""
    found = dict(_MOTOS_ASSOCIATION(interface))
    return found | {"ipOwnerId": "amazon"} if found and "allocationId" not in found else found


type.__setattr__(NetworkInterface, "association", property(_association))


def find(call: Call, name: str | None = None) -> Any:
    name = name or call.params.get("InstanceId") or call.params["InstanceIds"][0]
    found = call.backend("ec2").get_instance_by_id(name)
    if not found or call.unseen(name):
        raise RefusedError("InvalidInstanceID.NotFound", f"The instance ID '{name}' does not exist")
    return found


def require(instance: Any, *states: str) -> None:
    if instance.state not in states:
        message = f"The instance '{instance.id}' is not in the '{states[0]}' state."
        raise RefusedError("IncorrectInstanceState", message)


def _pass_through(call: Call, instance: Any, first: str, then: str) -> None:
    def enter(state: str) -> None:
        instance.instance_state.name, instance.instance_state.code = state, _STATE_CODES[state]

    enter(first)
    call.world.later("transitionSeconds", lambda: enter(then) if instance.state == first else None)


def usable_profile(call: Call, given: Json) -> Any:
    """The instance profile that a call names, if EC2 can see it."""
    form, word = ("Arn", "ARN") if "Arn" in given else ("Name", "name")
    profile = iam.usable(call, "instance profile", given[form])
    if not profile or (form == "Name" and given[form].startswith("arn:")):
        value = f"Value ({given[form]}) for parameter iamInstanceProfile.{form.lower()} is invalid"
        raise RefusedError("InvalidParameterValue", f"{value}. Invalid IAM Instance Profile {word}")
    return profile


def _check_type(kind: str) -> None:
    if kind not in INSTANCE_TYPES:
        message = f"The following supplied instance types do not exist: [{kind}]"
        raise RefusedError("InvalidInstanceType", message)


def _usual_cpu(kind: str) -> Json:
    offer = INSTANCE_TYPES[kind]["VCpuInfo"]
    return {"CoreCount": offer["DefaultCores"], "ThreadsPerCore": offer["DefaultThreadsPerCore"]}


def _check_capacity(call: Call, kind: str) -> None:
    _check_type(kind)
    if kind in call.world.settings["noCapacity"]:
        message = f"We currently do not have sufficient {kind} capacity in the Availability Zone."
        raise RefusedError("InsufficientInstanceCapacity", message, 500)


def _template(call: Call) -> Json:
    if "LaunchTemplate" not in call.params:
        return {}
    try:
        version = call.backend("ec2")._get_template_from_args(call.params["LaunchTemplate"])
    except Exception as error:
        raise RefusedError("InvalidLaunchTemplateId.NotFound", "No such launch template") from error
    return dict(version.data)


def _check_combinations(asked: Json) -> None:
    beside = asked.keys() & {"SecurityGroupIds", "SecurityGroups", "SubnetId", "PrivateIpAddress"}
    if "NetworkInterfaces" in asked and beside:
        message = f"Network interfaces and an instance-level {min(beside)} may not be combined"
        raise RefusedError("InvalidParameterCombination", message)
    if "CreditSpecification" in asked and not asked.get("InstanceType", "").startswith("t"):
        raise RefusedError("InvalidParameterCombination", "The type has no credit option")
    for interface in asked.get("NetworkInterfaces", []):
        has_primary = any(it.get("Primary") for it in interface.get("PrivateIpAddresses", []))
        if has_primary and "PrivateIpAddress" in interface:
            raise RefusedError("InvalidParameterCombination", "Only one address can be primary")
    if 0 in [*asked.get("CpuOptions", {}).values(), *asked.get("MetadataOptions", {}).values()]:
        raise RefusedError(
            "InvalidParameterValue", "0 is not a valid number of cores, threads or hops"
        )


@rule("ec2", "RunInstances")
def run(call: Call) -> Reply:
    ec2, asked = call.backend("ec2"), _template(call) | call.params
    profile = asked.get("IamInstanceProfile") and usable_profile(call, asked["IamInstanceProfile"])
    if profile and not profile.roles:
        message = f'IAM Instance Profile "{profile.arn}" has no associated IAM Roles'
        raise RefusedError("InvalidParameterValue", message)
    _check_capacity(call, asked.get("InstanceType", "m1.small"))
    _check_combinations(asked)
    references.check(call, asked)
    instance_options.check(asked)
    addresses.check(call, asked)
    call.params["ImageId"] = references.resolved(asked.get("ImageId", ""))
    disks = volumes.prepare(call, references.find_image(call, call.params["ImageId"]))
    if profile:
        call.params["IamInstanceProfile"] = {"Name": profile.name}

    launched = call.result()
    instance = ec2.get_instance(launched["Instances"][0]["InstanceId"])
    volumes.finish(call, instance, disks)
    instance_options.keep(instance, asked)
    addresses.keep(instance, call.params)
    if "InstanceMetadataTags" in call.world.settings["unsupported"]:
        instance.metadata_options.instance_metadata_tags = None
    instance.disable_api_stop = asked.get("DisableApiStop", False)
    instance.disable_api_termination = asked.get("DisableApiTermination", False)
    instance.cpu_options = _usual_cpu(instance.instance_type) | asked.get("CpuOptions", {})
    instance.credits = asked.get("CreditSpecification", {}).get("CpuCredits", "standard")
    if "InstanceMarketOptions" in asked:
        instance.spot = asked["InstanceMarketOptions"].get("SpotOptions", {})
        instance.lifecycle, instance.spot_instance_request_id = "spot", f"sir-{instance.id[2:10]}"
    instance.iam_instance_profile = shown(profile)
    call.world.touch(instance.id)
    if reason := call.world.settings["launchFailure"]:
        instance.terminate()
        instance.state_reason = StateReason(f"{reason}: the launch failed", reason)
        _pass_through(call, instance, "pending", "terminated")
    else:
        _pass_through(call, instance, "pending", "running")
    launched["Instances"][0]["State"] = {"Code": 0, "Name": "pending"}
    return call.reply(**launched)


@rule("ec2", "DescribeSpotInstanceRequests")
def describe_spot_requests(call: Call) -> Reply:
    requests = [
        {
            "SpotInstanceRequestId": it.spot_instance_request_id,
            "SpotPrice": it.spot.get("MaxPrice"),
            "Type": it.spot.get("SpotInstanceType", "one-time"),
            "ValidUntil": it.spot.get("ValidUntil"),
            "InstanceInterruptionBehavior": it.spot.get(
                "InstanceInterruptionBehavior", "terminate"
            ),
        }
        for it in call.backend("ec2").all_instances()
        if vars(it).get("spot_instance_request_id") in call.params["SpotInstanceRequestIds"]
    ]
    return call.reply(SpotInstanceRequests=requests)


@rule("ec2", "CancelSpotInstanceRequests")
def cancel_spot_requests(call: Call) -> Reply:
    names = call.params["SpotInstanceRequestIds"]
    cancelled = [{"SpotInstanceRequestId": name, "State": "cancelled"} for name in names]
    return call.reply(CancelledSpotInstanceRequests=cancelled)


# The filters that moto lacks, each with an instance's values.
FILTERS: dict[str, Callable[[Any], list[str]]] = {
    "client-token": lambda it: [it.client_token or ""],
    "network-interface.network-interface-id": lambda it: [
        nic.id for nic in it.nics.values() if it.state != "terminated"
    ],
}


@rule("ec2", "DescribeInstances")
def describe(call: Call) -> Reply:
    for name in call.params.get("InstanceIds", []):
        find(call, name)
    for wanted in call.params.get("Filters", []):
        if values_of := FILTERS.get(wanted["Name"]):
            names = [
                it.id
                for it in call.backend("ec2").all_instances()
                if any(fnmatchcase(value, p) for value in values_of(it) for p in wanted["Values"])
            ]
            call.params = {"InstanceIds": [name for name in names if not call.unseen(name)]}
            if not call.params["InstanceIds"]:
                return call.reply(Reservations=[])
    return call.forward()


@rule("ec2", "ModifyInstanceMetadataOptions")
def modify_metadata(call: Call) -> Reply:
    """moto clears the options that a call leaves out."""
    name = find(call).id
    described = replace(call, operation=Operation("ec2", "DescribeInstances"))
    described.params = {"InstanceIds": [name]}
    now = described.result()["Reservations"][0]["Instances"][0]["MetadataOptions"]
    is_off = (now | call.params)["HttpEndpoint"] == "disabled"
    others = call.params.keys() - {"InstanceId", "HttpEndpoint"}
    if is_off and others and call.world.settings["strictMetadataOptions"]:
        message = f"{min(others)} cannot be given while HttpEndpoint is disabled"
        raise RefusedError("InvalidParameterCombination", message)
    call.params = {key: value for key, value in now.items() if key != "State"} | call.params
    return call.forward()


@rule("ec2", "DescribeInstanceAttribute")
def on_instance(call: Call) -> Reply:
    find(call)
    return call.forward()


@rule("ec2", "CreateTags", "DeleteTags")
def tag(call: Call) -> Reply:
    for name in call.params["Resources"]:
        if name.startswith("i-"):
            find(call, name)
    return call.forward()


@rule("ec2", "StopInstances")
def stop(call: Call) -> Reply:
    instance = find(call)
    require(instance, "running", "stopping", "stopped")
    if "spot" in vars(instance) and instance.spot.get("SpotInstanceType") != "persistent":
        message = (
            "You can only stop Spot Instances associated with persistent Spot Instance requests."
        )
        raise RefusedError("UnsupportedOperation", message)
    was_running, reply = instance.state != "stopped", call.forward()
    if was_running:
        _pass_through(call, instance, "stopping", "stopped")
        call.world.touch(("stopped", instance.id))
    return reply


@rule("ec2", "StartInstances")
def start(call: Call) -> Reply:
    instance = find(call)
    require(instance, "stopped", "pending", "running")
    if "spot" in vars(instance) and call.unseen(("stopped", instance.id)):
        message = "The associated Spot Instance request is not in an appropriate state."
        raise RefusedError("IncorrectSpotRequestState", message)
    if call.unseen(("type", instance.id)):
        message = "LaunchPlan instance type does not match attribute value"
        raise RefusedError("InvalidParameterValue", message)
    _check_capacity(call, instance.instance_type)
    was_stopped, reply = instance.state != "running", call.forward()
    if was_stopped:
        _pass_through(call, instance, "pending", "running")
    return reply


@rule("ec2", "TerminateInstances")
def terminate(call: Call) -> Reply:
    instance = find(call)
    if instance.state in ("shutting-down", "terminated"):
        return call.reply(TerminatingInstances=[])
    if instance.disable_api_stop:
        message = (
            f"The instance '{instance.id}' may not be terminated. Modify its 'disableApiStop'."
        )
        raise RefusedError("OperationNotPermitted", message)
    reply = call.forward()
    _pass_through(call, instance, "shutting-down", "terminated")
    return reply


@rule("ec2", "ModifyInstanceAttribute")
def modify(call: Call) -> Reply:
    instance, params = find(call), call.params
    if len(params) != 2:
        raise RefusedError("InvalidParameterCombination", "One attribute at a time")
    if params.keys() & {"InstanceType", "UserData", "EbsOptimized"}:
        require(instance, "stopped")
    if "SourceDestCheck" in params and len(instance.nics) > 1:
        message = f"There are multiple interfaces attached to instance '{instance.id}'."
        raise RefusedError("InvalidInstanceID", message)
    if "InstanceType" in params:
        _check_type(params["InstanceType"]["Value"])
        call.world.touch(("type", instance.id))
        instance.cpu_options = instance.cpu_options | _usual_cpu(params["InstanceType"]["Value"])
    if behavior := params.get("InstanceInitiatedShutdownBehavior"):
        instance.instance_initiated_shutdown_behavior = behavior["Value"]
        return call.reply()
    if "UserData" in params:
        if not params["UserData"].get("Value"):
            instance.user_data = None
            return call.reply()
        params["UserData"] = {"Value": base64.b64encode(params["UserData"]["Value"])}
    return call.forward()


@rule("ec2", "ModifyInstanceCpuOptions")
def modify_cpu(call: Call) -> Reply:
    instance = find(call)
    require(instance, "stopped")
    offer = INSTANCE_TYPES[instance.instance_type]["VCpuInfo"]
    valid = {"CoreCount": "ValidCores", "ThreadsPerCore": "ValidThreadsPerCore"}
    asked = {name: call.params[name] for name in valid if name in call.params}
    for name, value in asked.items():
        if value not in offer.get(valid[name], []):
            message = f"{value} is not a valid {name} for the {instance.instance_type} type."
            raise RefusedError("InvalidParameterValue", message)
    if nested := call.params.get("NestedVirtualization"):
        asked["NestedVirtualization"] = nested
    instance.cpu_options = instance.cpu_options | asked
    return call.reply(InstanceId=instance.id, **asked)


@rule("ec2", "ModifyNetworkInterfaceAttribute")
def modify_interface(call: Call) -> Reply:
    references.check(call, call.params)
    ec2, reply = call.backend("ec2"), call.forward()
    interface = ec2.get_network_interface(call.params["NetworkInterfaceId"])
    instance = interface.instance
    if call.params.get("EnablePrimaryIpv6"):
        addresses.make_primary(interface)
    if instance and "Groups" in call.params:
        ec2.modify_instance_security_groups(instance.id, call.params["Groups"])
    if instance and "SourceDestCheck" in call.params:
        instance.source_dest_check = call.params["SourceDestCheck"]["Value"]
    return reply


@rule("ec2", "MonitorInstances", "UnmonitorInstances")
def monitor(call: Call) -> Reply:
    on = call.operation.action == "MonitorInstances"
    find(call).monitoring_state = "enabled" if on else "disabled"
    return call.reply(InstanceMonitorings=[])


@rule("ec2", "DescribeInstanceCreditSpecifications")
def describe_credits(call: Call) -> Reply:
    instance = find(call)
    found = [{"InstanceId": instance.id, "CpuCredits": instance.credits}]
    return call.reply(InstanceCreditSpecifications=found)


@rule("ec2", "ModifyInstanceCreditSpecification")
def modify_credits(call: Call) -> Reply:
    [wanted] = call.params["InstanceCreditSpecifications"]
    instance = find(call, wanted["InstanceId"])
    if not instance.instance_type.startswith("t"):
        error = {"Code": "InstanceCreditSpecification.NotSupported", "Message": "Not burstable"}
        return call.reply(UnsuccessfulInstanceCreditSpecifications=[wanted | {"Error": error}])
    instance.credits = wanted["CpuCredits"]
    return call.reply(SuccessfulInstanceCreditSpecifications=[wanted])


def shown(profile: Any) -> Json | None:
    return {"Arn": profile.arn, "Id": profile.id} if profile else None
