"""Launch templates and launch configurations."""

import copy
from typing import Any

from . import iam, references
from .wire import Json, RefusedError, Reply
from .world import Call, rule


def _template(call: Call) -> Any:
    every, params = call.backend("ec2").launch_templates, call.params
    if name := params.get("LaunchTemplateName") or params.get("LaunchTemplateNames", [None])[0]:
        found = next((template for template in every.values() if template.name == name), None)
        code = "InvalidLaunchTemplateName.NotFoundException"
    else:
        name = params.get("LaunchTemplateId") or params["LaunchTemplateIds"][0]
        found, code = every.get(name), "InvalidLaunchTemplateId.NotFound"
    if not found or call.unseen(found.id):
        raise RefusedError(code, f"The specified launch template, {name}, does not exist.")
    return found


def _as_stored(data: Json) -> Json:
    if "InstanceType" in data and "InstanceRequirements" in data:
        message = (
            "Either the instance type or the instance requirements can be specified, not both."
        )
        raise RefusedError("InvalidParameterCombination", message)
    if any(it.keys() != {"ResourceType", "Tags"} for it in data.get("TagSpecifications", [])):
        raise RefusedError("InvalidParameterValue", "A tag specification needs a type and tags.")
    stored = copy.deepcopy(data)
    if "MetadataOptions" in stored:
        stored["MetadataOptions"]["State"] = "applied"
    return stored


@rule("ec2", "CreateLaunchTemplate")
def create_template(call: Call) -> Reply:
    data, reply = _as_stored(call.params["LaunchTemplateData"]), call.forward()
    created = call.operation.parse(reply)["LaunchTemplate"]["LaunchTemplateId"]
    # moto adds the template's own tags to those for what is launched from it.
    [version] = call.backend("ec2").launch_templates[created].versions
    version.data = data
    call.world.touch(created)
    return reply


@rule("ec2", "DescribeLaunchTemplates")
def describe_templates(call: Call) -> Reply:
    if call.params.keys() & {"LaunchTemplateIds", "LaunchTemplateNames"}:
        _template(call)
    # moto would show the tags that a template was created with.
    for template in call.backend("ec2").launch_templates.values():
        template.tags = template.get_tags()
    return call.forward()


@rule("ec2", "CreateLaunchTemplateVersion")
def create_version(call: Call) -> Reply:
    template, inherited = _template(call), {}
    if source := call.params.get("SourceVersion"):
        _check_versions(template, [source])
        inherited = copy.deepcopy(template.get_version(source).data)
        for mapping in inherited.get("BlockDeviceMappings", []):
            mapping.get("Ebs", {}).pop("SnapshotId", None)
    data, reply = _as_stored(inherited | call.params["LaunchTemplateData"]), call.forward()
    template.latest_version().data = data
    return reply


@rule("ec2", "DeleteLaunchTemplate", "ModifyLaunchTemplate")
def on_template(call: Call) -> Reply:
    template = _template(call)
    _check_versions(template, [call.params.get("DefaultVersion", "1")])
    return call.forward()


@rule("ec2", "DescribeLaunchTemplateVersions")
def describe_versions(call: Call) -> Reply:
    _check_versions(_template(call), call.params.get("Versions", []))
    if not call.params.get("ResolveAlias"):
        return call.forward()
    found = call.result()
    for data in (version["LaunchTemplateData"] for version in found["LaunchTemplateVersions"]):
        data["ImageId"] = references.resolved(data.get("ImageId"))
    return call.reply(**found)


def _check_versions(template: Any, versions: list[str]) -> None:
    known = {"$Latest", "$Default", *(str(version.number) for version in template.versions)}
    for version in set(versions) - known:
        message = f"Could not find the specified version {version} for the launch template."
        raise RefusedError("InvalidLaunchTemplateId.VersionNotFound", message)


def _configuration(call: Call, name: str) -> tuple[str, ...]:
    return ("launch configuration", call.region, name)


@rule("autoscaling", "CreateLaunchConfiguration")
def create_configuration(call: Call) -> Reply:
    name = call.params["LaunchConfigurationName"]
    if name in call.backend("autoscaling").launch_configurations:
        message = f"Launch Configuration by this name already exists - {name}"
        raise RefusedError("AlreadyExists", message)
    if given := call.params.get("IamInstanceProfile"):
        profile = iam.usable(call, "instance profile", given)
        if not profile:
            raise RefusedError("ValidationError", f"Invalid IamInstanceProfile: {given}")
        if not profile.roles:
            raise RefusedError(
                "ValidationError", "You are not authorized to perform this operation."
            )
    try:
        references.check(call, call.params)
    except RefusedError as refusal:
        raise RefusedError("ValidationError", refusal.message) from refusal
    reply = call.forward()
    call.world.touch(_configuration(call, name))
    return reply


@rule("autoscaling", "DescribeLaunchConfigurations")
def describe_configurations(call: Call) -> Reply:
    names = call.params.get("LaunchConfigurationNames", [])
    if any(call.unseen(_configuration(call, name)) for name in names):
        return call.reply(LaunchConfigurations=[])
    return call.forward()


@rule("autoscaling", "DeleteLaunchConfiguration")
def delete_configuration(call: Call) -> Reply:
    name, autoscaling = call.params["LaunchConfigurationName"], call.backend("autoscaling")
    if name not in autoscaling.launch_configurations:
        raise RefusedError("ValidationError", f"Launch configuration name not found - {name}")
    for group in autoscaling.autoscaling_groups.values():
        if group.launch_configuration_name == name:
            message = f"Cannot delete launch configuration {name} because it is attached to"
            raise RefusedError("ResourceInUse", f"{message} AutoScalingGroup {group.name}")
    return call.forward()
