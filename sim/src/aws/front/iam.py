"""IAM: lag, names that ignore case, and the principals of trust and key policies."""

import json
import re
from typing import Any

from .catalogue import is_of_aws, provide_policy
from .wire import Json, RefusedError, Reply, model
from .world import RULES, Call, rule

_KINDS = {"RoleName": "role", "InstanceProfileName": "instance profile"}
# Characters in a managed policy, and in all of a role's inline policies.
_MOST_MANAGED, _MOST_INLINE = 6144, 10240


def find(call: Call, kind: str, name: str) -> Any:
    """A role, user or instance profile, by its name in any case or by its ARN."""
    iam = call.backend("iam")
    table = {"role": iam.roles, "user": iam.users, "instance profile": iam.instance_profiles}[kind]
    return next(
        (it for it in table.values() if name.lower() in (it.name.lower(), it.arn.lower())), None
    )


def usable(call: Call, kind: str, name: str) -> Any:
    """The same, once its users can see it."""
    found = find(call, kind, name)
    spreading = found and any(map(call.unpropagated, [found.arn, ("role of", found.arn)]))
    return None if spreading else found


def with_principals_checked(call: Call, text: str, refusal: RefusedError) -> str:
    """A policy as AWS stores it. Principals of other accounts are taken on trust."""
    try:
        document: Json = json.loads(text)
        statements = document["Statement"]
    except (ValueError, KeyError, TypeError) as error:
        raise RefusedError(refusal.code, "Syntax errors in policy.") from error
    document.setdefault("Version", "2008-10-17")
    for statement in statements if isinstance(statements, list) else [statements]:
        principals = statement.get("Principal")
        service = principals.get("Service") if isinstance(principals, dict) else None
        if isinstance(service, str) and not service.endswith(
            (".amazonaws.com", ".amazonaws.com.cn")
        ):
            raise RefusedError(refusal.code, refusal.message.format("SERVICE", service))
        if isinstance(principals, dict) and (given := principals.get("AWS")):
            stored = [
                f"arn:{call.partition}:iam::{one}:root" if one.isdigit() else one
                for one in (given if isinstance(given, list) else [given])
            ]
            for index, one in enumerate(stored):
                if own := re.match(rf"arn:[\w-]+:iam::{call.account}:(role|user)/", one):
                    if not (found := usable(call, own[1], one)):
                        raise RefusedError(refusal.code, refusal.message.format("AWS", one))
                    stored[index] = found.arn
            principals["AWS"] = stored[0] if len(stored) == 1 else stored
    return json.dumps(document)


def _missing(kind: str, name: str) -> RefusedError:
    return RefusedError("NoSuchEntity", f"The {kind} with name {name} cannot be found.", 404)


def _size(document: str) -> int:
    return len("".join(document.split()))


def _check_permissions(document: str) -> None:
    """IAM's older parser reads a lone statement up to the end of the document."""
    members = json.loads(document)
    if isinstance(members.get("Statement"), dict) and list(members)[-1] == "Version":
        raise RefusedError("MalformedPolicyDocument", "The policy failed legacy parsing")


def _check_managed(document: str) -> None:
    _check_permissions(document)
    if _size(document) > _MOST_MANAGED:
        message = f"Cannot exceed quota for PolicySize: {_MOST_MANAGED}"
        raise RefusedError("LimitExceeded", message, 409)


def on_existing(call: Call) -> Reply:
    """Any call about objects that must exist."""
    for parameter, kind in _KINDS.items():
        if name := call.params.get(parameter):
            found = find(call, kind, name)
            if not found or call.unseen(found.arn):
                raise _missing(kind, name)
            call.params[parameter] = found.name
    if given := call.params.get("PolicyArn"):
        if not given.startswith("arn:"):
            raise RefusedError("ValidationError", "Invalid ARN: Could not be parsed!")
        provide_policy(call, given)
        known = call.backend("iam").managed_policies
        arn = next((arn for arn in known if arn.lower() == given.lower()), None)
        if not arn or call.unseen(arn):
            message = f"Policy {given} does not exist or is not attachable."
            raise RefusedError("NoSuchEntity", message, 404)
        call.params["PolicyArn"] = arn
    return call.forward()


RULES.update({("iam", action): on_existing for action in model("iam").operation_names})


def _check_trust(call: Call, parameter: str) -> None:
    refusal = RefusedError("MalformedPolicyDocument", 'Invalid principal in policy: "{}":"{}"')
    call.params[parameter] = with_principals_checked(call, call.params[parameter], refusal)


@rule("iam", "CreateRole", "CreateInstanceProfile")
def create(call: Call) -> Reply:
    parameter = f"{call.operation.action.removeprefix('Create')}Name"
    kind, name = _KINDS[parameter], call.params[parameter]
    if find(call, kind, name):
        message = f"{kind.capitalize()} with name {name} already exists."
        raise RefusedError("EntityAlreadyExists", message, 409)
    if kind == "role":
        _check_trust(call, "AssumeRolePolicyDocument")
    reply = call.forward()
    call.world.touch(find(call, kind, name).arn)
    return reply


@rule("iam", "CreatePolicy")
def create_policy(call: Call) -> Reply:
    _check_managed(call.params["PolicyDocument"])
    name = call.params["PolicyName"]
    for arn, policy in call.backend("iam").managed_policies.items():
        if policy.name.lower() == name.lower() and not is_of_aws(arn):
            raise RefusedError(
                "EntityAlreadyExists", f"A policy called {name} already exists.", 409
            )
    reply = call.forward()
    call.world.touch(call.operation.parse(reply)["Policy"]["Arn"])
    return reply


@rule("iam", "CreatePolicyVersion")
def create_version(call: Call) -> Reply:
    _check_managed(call.params["PolicyDocument"])
    return on_existing(call)


@rule("iam", "PutRolePolicy")
def put_inline(call: Call) -> Reply:
    _check_permissions(call.params["PolicyDocument"])
    role = find(call, "role", call.params["RoleName"])
    new = {call.params["PolicyName"]: call.params["PolicyDocument"]}
    if role and sum(map(_size, (role.policies | new).values())) > _MOST_INLINE:
        message = f"Maximum policy size of {_MOST_INLINE} bytes exceeded for role {role.name}"
        raise RefusedError("LimitExceeded", message, 409)
    return on_existing(call)


@rule("iam", "GetRole")
def get_role(call: Call) -> Reply:
    reply = on_existing(call)
    role = find(call, "role", call.params["RoleName"])
    if call.unpropagated(role.arn):
        reply.body = reply.body.replace(f"<Arn>{role.arn}<", f"<Arn>{role.id}<")
    return reply


@rule("iam", "UpdateAssumeRolePolicy")
def update_trust(call: Call) -> Reply:
    _check_trust(call, "PolicyDocument")
    return on_existing(call)


@rule("iam", "AddRoleToInstanceProfile")
def add_role(call: Call) -> Reply:
    if not usable(call, "role", call.params["RoleName"]):
        raise _missing("role", call.params["RoleName"])
    reply = on_existing(call)
    call.world.touch(
        ("role of", find(call, "instance profile", call.params["InstanceProfileName"]).arn)
    )
    return reply


@rule("iam", "RemoveRoleFromInstanceProfile")
def remove_role(call: Call) -> Reply:
    profile = find(call, "instance profile", call.params["InstanceProfileName"])
    role = find(call, "role", call.params["RoleName"])
    if profile and role not in profile.roles:
        raise _missing("role", call.params["RoleName"])
    return on_existing(call)


@rule("iam", "DetachRolePolicy")
def detach(call: Call) -> Reply:
    reply = on_existing(call)
    for name in ("RoleName", "PolicyArn"):
        call.world.touch(("detached", call.params[name]))
    call.world.touch(("detached", call.params["RoleName"], call.params["PolicyArn"]))
    return reply


def _still_listed(call: Call) -> list[tuple[str, str]]:
    """Roles and policies whose detachment has not reached the lists."""
    return [
        (name[1], name[2])
        for name in call.world.since
        if isinstance(name, tuple)
        and name[0] == "detached"
        and name[2:]
        and call.unpropagated(name)
    ]


@rule("iam", "ListAttachedRolePolicies")
def list_attached(call: Call) -> Reply:
    reply = on_existing(call)
    stale = [arn for role, arn in _still_listed(call) if role == call.params["RoleName"]]
    if not stale:
        return reply
    page = call.operation.parse(reply)
    arns = dict.fromkeys([policy["PolicyArn"] for policy in page["AttachedPolicies"]] + stale)
    return call.reply(**page | {"AttachedPolicies": [{"PolicyArn": arn} for arn in arns]})


@rule("iam", "DeleteRole")
def delete_role(call: Call) -> Reply:
    role = find(call, _KINDS["RoleName"], call.params["RoleName"])
    if role and role.path.startswith("/aws-service-role/"):
        message = f"The protected role '{role.name}' is only modifiable by AWS"
        raise RefusedError("UnmodifiableEntity", message)
    if call.unseen(("detached", call.params["RoleName"])):
        message = "Cannot delete entity, must detach all policies first."
        raise RefusedError("DeleteConflict", message, 409)
    return on_existing(call)


def _bounded_by(call: Call) -> list[Any]:
    roles = call.backend("iam").roles.values()
    return [role for role in roles if role.permissions_boundary_arn == call.params["PolicyArn"]]


@rule("iam", "DeletePolicy")
def delete_policy(call: Call) -> Reply:
    if _bounded_by(call) or call.unseen(("detached", call.params["PolicyArn"])):
        raise RefusedError("DeleteConflict", "Cannot delete a policy attached to entities.", 409)
    return on_existing(call)


@rule("iam", "ListEntitiesForPolicy")
def list_entities(call: Call) -> Reply:
    reply = on_existing(call)
    if call.params.get("PolicyUsageFilter") != "PermissionsBoundary":
        arn, page = call.params["PolicyArn"], call.operation.parse(reply)
        stale = [{"RoleName": role} for role, policy in _still_listed(call) if policy == arn]
        return call.reply(**page | {"PolicyRoles": page["PolicyRoles"] + stale}) if stale else reply
    roles = [{"RoleName": role.name, "RoleId": role.id} for role in _bounded_by(call)]
    return call.reply(PolicyRoles=roles, PolicyUsers=[], PolicyGroups=[], IsTruncated=False)
