"""Between the wire and the form of a recording, where bodies are JSON as botocore parses them."""

import base64
import json
from datetime import datetime
from typing import Any
from urllib.parse import quote

from .wire import Json, Operation, RefusedError, Reply


def recorded(parsed: Json) -> Reply:
    """The simulator's answer that carries `parsed`, with times in RFC 3339 and bytes in base64."""

    def plain(value: datetime | bytes) -> str:
        return (
            value.isoformat() if isinstance(value, datetime) else base64.b64encode(value).decode()
        )

    return Reply(200, json.dumps(parsed, default=plain))


def typed(shape: Any, value: Any, at: str) -> Any:
    """A recorded value as botocore holds it. What does not fit the model is refused."""
    match shape.type_name if shape else "structure", value:
        case "structure", dict():
            members = shape.members if shape else {}
            required = shape.required_members if shape else []
            if odd := [*(value.keys() - members.keys()), *(required - value.keys())]:
                raise RefusedError("Misfit", f"botocore's model differs on {at}{min(odd)}")
            return {name: typed(members[name], it, f"{at}{name}.") for name, it in value.items()}
        case "list", list():
            return [typed(shape.member, item, at) for item in value]
        case "timestamp", str():
            return datetime.fromisoformat(value)
        case "blob", str():
            return base64.b64decode(value)
        # boto3 goes on to decode IAM's policies.
        case "string", dict():
            return quote(json.dumps(value), safe="")
        case ("structure" | "list", _) | (_, dict() | list()):
            raise RefusedError("Misfit", f"botocore's model differs on {at.rstrip('.')}")
    return value


def answer(question: Json) -> Reply:
    service, action = question["action"].split(":", 1)
    try:
        return _translate(Operation(service, action), question)
    except (RefusedError, ValueError) as problem:
        return Reply(400, json.dumps(getattr(problem, "message", str(problem))))


def _translate(operation: Operation, question: Json) -> Reply:
    body = question["body"]
    match question["what"]:
        case "parse request":
            return recorded(operation.decode(body))
        case "parse reply":
            return recorded(operation.parse(Reply(question["status"], body)))
    if error := body.get("Error"):
        refusal = RefusedError(error.get("Code", ""), error.get("Message", ""), question["status"])
        reply = refusal.reply(operation.service)
    else:
        reply = operation.reply(typed(operation.output_shape, body, ""))
    return recorded({"body": reply.body})
