"""Takes the simulator's questions to the rules, and the rest to moto."""

import json
from contextlib import nullcontext
from dataclasses import asdict
from email.utils import formatdate
from functools import cache
from unittest.mock import patch
from uuid import uuid4

import moto.core.responses
import moto.core.utils
import moto.kms.models
import moto.kms.utils
from moto.backends import get_backend

from . import (
    access,
    associations,
    bridge,
    catalogue,
    iam,
    instance_changes,
    inventory,
    kms,
    launch,
    secrets,
    tags,
    wire,
)
from .wire import PROTOCOLS, Json, Operation, RefusedError, Reply
from .world import ACCOUNT, REGION, RULES, Call, World

# Importing a module registers its rules.
SERVICES = (associations, iam, instance_changes, kms, launch, secrets)

# For these actions an administrator may choose the new object's ID, so that tests can name it.
ID_MAKERS = {
    "CreateKey": "moto.kms.models.generate_key_id",
    "CreateSubnet": "moto.ec2.models.subnets.random_subnet_id",
    "CreateSecurityGroup": "moto.ec2.models.security_groups.random_security_group_id",
    "CreateNetworkInterface": "moto.ec2.models.elastic_network_interfaces.random_eni_id",
    "CreateSecret": "moto.secretsmanager.utils.SecretsManagerSecretIdentifier.generate",
}


def answer(world: World, question: Json) -> Json:
    world.advance(question["now"], question["settings"])
    match question["ask"]:
        case "request":
            reply = _request(world, question)
        case "refusal":
            reply = _refusal(question["service"], question["refusal"]).reply(question["service"])
        case "metadata":
            reply = access.metadata(world, question["path"])
        case "call":
            reply = _outside(world, **question["call"])
        case "bridge":
            reply = bridge.answer(question)
        case "recorded":
            reply = _recorded(world, question["action"], question["params"], question["region"])
        case "endpoint":
            reply = Reply(200, json.dumps(wire.endpoint(*question["arguments"])))
        case _:
            reply = Reply(200, json.dumps(inventory.objects(), default=str))
    reply.headers["date"] = formatdate(world.now, usegmt=True)
    if question["ask"] == "request":
        reply.headers.setdefault("x-amzn-requestid", str(uuid4()))
    return asdict(reply)


def _request(world: World, question: Json) -> Reply:
    service, action = question["service"], question["action"]
    try:
        call = Call(world, Operation(service, action), {})
        access.identify(call, question)
        call.params = call.operation.decode(question["body"])
        for needed in (f"{service}:{action}", tags.permission_needed(call)):
            if needed in world.settings["deniedActions"]:
                denial = _refusal(service, "forbidden")
                message = f"The caller is not authorized to perform: {needed}"
                raise RefusedError(denial.code, message, denial.status)
        _check_support(call)
        return _carry_out(call)
    except RefusedError as refusal:
        return refusal.reply(service)


def _check_support(call: Call) -> None:
    lacking, action = call.world.settings["unsupported"], call.operation.action
    if call.params.get("Attribute") in lacking:
        message = f"Value ({call.params['Attribute']}) for parameter attribute is invalid."
        raise RefusedError("InvalidParameterValue", message)
    for name in {action, *call.params}.intersection(lacking):
        raise RefusedError("UnsupportedOperation", f"{name} is not available.")


def _outside(world: World, service: str, action: str, params: Json, region: str) -> Reply:
    chosen = params.pop("ChosenId", None)
    try:
        call = Call(world, Operation(service, action), params, region=region, outside=True)
        with patch(ID_MAKERS[action], lambda *_, **__: chosen) if chosen else nullcontext():
            return Reply(200, json.dumps(call.operation.parse(_carry_out(call)), default=str))
    except RefusedError as refusal:
        return Reply(refusal.status, json.dumps({"Code": refusal.code, "Message": refusal.message}))


def _recorded(world: World, name: str, params: Json, region: str) -> Reply:
    """An administrator's call, with both bodies in the form of a recording."""
    service, action = name.split(":", 1)
    try:
        operation = Operation(service, action)
        params = bridge.typed(operation.input_shape, params, "")
        reply = _carry_out(Call(world, operation, params, region=region, outside=True))
        return bridge.recorded(operation.parse(reply))
    except RefusedError as refusal:
        error = {"Code": refusal.code, "Message": refusal.message}
        return Reply(refusal.status, json.dumps({"Error": error}))


def _carry_out(call: Call) -> Reply:
    if call.operation.service in ("ec2", "autoscaling"):
        catalogue.provide_images(call)
    action, asked = call.operation.action, dict(call.params)
    token = (action, asked.get("ClientToken", ""))
    if first := call.world.tokens.get(token):
        if first[0] != asked:
            raise RefusedError("IdempotentParameterMismatch", "The token was used for other values")
        return first[1]
    tags.check_limit(call)
    try:
        reply = RULES.get((call.operation.service, action), Call.forward)(call)
    finally:
        if not call.operation.is_read:
            call.world.reads.clear()
    if "ClientToken" in asked:
        call.world.tokens[token] = (asked, reply)
    return reply


def _refusal(service: str, kind: str) -> RefusedError:
    code, status = {
        ("throttled", "ec2"): ("RequestLimitExceeded", 503),
        ("throttled", "json"): ("ThrottlingException", 400),
        ("throttled", "query"): ("Throttling", 400),
        ("forbidden", "ec2"): ("UnauthorizedOperation", 403),
        ("forbidden", "json"): ("AccessDeniedException", 400),
        ("forbidden", "query"): ("AccessDenied", 403),
        ("internal", "ec2"): ("InternalError", 500),
        ("internal", "json"): ("KMSInternalException", 500),
        ("internal", "query"): ("ServiceFailure", 500),
    }[kind, PROTOCOLS[service]]
    if (kind, service) == ("internal", "secretsmanager"):
        code = "InternalServiceError"
    message = {
        "throttled": "Rate exceeded",
        "forbidden": "You are not authorized to perform this operation.",
        "internal": "An internal error has occurred",
    }[kind]
    return RefusedError(code, message, status)


def warm_up(world: World) -> None:
    """Does once what every fork would otherwise do on its first calls."""
    # moto makes an RSA key for every KMS key, which takes longer than ten other calls.
    vars(moto.kms.models)["generate_private_key"] = cache(moto.kms.utils.generate_private_key)
    moto.kms.models.generate_private_key("SYMMETRIC_DEFAULT")
    # It lists a service's actions by reflection, for every request.
    vars(moto.core.responses)["method_names_from_class"] = cache(
        moto.core.utils.method_names_from_class
    )
    access.create_developer()
    for service, action in [
        ("autoscaling", "DescribeLaunchConfigurations"),
        ("ec2", "DescribeImages"),
        ("iam", "ListRoles"),
        ("kms", "ListKeys"),
        ("secretsmanager", "ListSecrets"),
        ("sts", "GetCallerIdentity"),
    ]:
        _outside(world, service, action, {}, REGION)
    for service in ("elbv2", "events"):
        get_backend(service)[ACCOUNT][REGION]
