"""Requests and replies on the wire. botocore's models and serializers say what is well formed."""

import base64
import json
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any
from urllib.parse import parse_qsl
from xml.sax.saxutils import escape

import botocore.session
from botocore.exceptions import ParamValidationError
from botocore.parsers import create_parser
from botocore.serialize import create_serializer
from moto.core.serialize import get_serializer_class
from moto.core.utils import get_service_model

Json = dict[str, Any]

PROTOCOLS = {
    "autoscaling": "query",
    "ec2": "ec2",
    "iam": "query",
    "kms": "json",
    "secretsmanager": "json",
    "sts": "query",
}
JSON_TYPE = "application/x-amz-json-1.1"
BOTOCORE = botocore.session.get_session()


@dataclass
class Reply:
    status: int
    body: str
    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class RefusedError(Exception):
    code: str
    message: str
    status: int = 400

    def reply(self, service: str) -> Reply:
        request_id = str(uuid.uuid4())
        if PROTOCOLS[service] == "json":
            body = json.dumps({"__type": self.code, "message": self.message})
            headers = {"content-type": JSON_TYPE, "x-amzn-requestid": request_id}
            return Reply(self.status, body, headers)
        error = f"<Code>{self.code}</Code><Message>{escape(self.message)}</Message>"
        if PROTOCOLS[service] == "ec2":
            body = f"<Errors><Error>{error}</Error></Errors><RequestID>{request_id}</RequestID>"
            body = f"<Response>{body}</Response>"
        else:
            body = f"<Error><Type>Sender</Type>{error}</Error><RequestId>{request_id}</RequestId>"
            body = f"<ErrorResponse>{body}</ErrorResponse>"
        return Reply(self.status, body, {"content-type": "text/xml"})


@cache
def model(service: str) -> Any:
    return BOTOCORE.get_service_model(service)


class Operation:
    def __init__(self, service: str, action: str) -> None:
        if action not in model(service).operation_names:
            raise RefusedError("InvalidAction", f"The action {action} is not valid.")
        self.service = service
        self.action = action
        self.is_read = action.startswith(("Describe", "Get", "List"))
        self._protocol = PROTOCOLS[service]
        self._model = model(service).operation_model(action)
        self.input_shape, self.output_shape = self._model.input_shape, self._model.output_shape

    def encode(self, params: Json) -> Json:
        """The request as botocore would send it."""
        try:
            return dict(create_serializer(self._protocol).serialize_to_request(params, self._model))
        except ParamValidationError as error:
            raise RefusedError("ValidationError", str(error)) from error

    def decode(self, body: str) -> Json:
        """The parameters of a request, which must be just what botocore would send for them."""
        if self._protocol == "json":
            params = dict(json.loads(body))
            self.encode(params)
            return params
        sent = dict(parse_qsl(body, keep_blank_values=True))
        shape = self.input_shape
        params = (shape and self._read(shape, "", sent)) or {}
        expected = {name: str(value) for name, value in self.encode(params)["body"].items()}
        if differing := sorted(
            name for name in sent | expected if sent.get(name) != expected.get(name)
        ):
            raise RefusedError("UnknownParameter", f"botocore would not send {differing} like this")
        return params

    def parse(self, reply: Reply) -> Json:
        raw = {"status_code": reply.status, "headers": reply.headers, "body": reply.body.encode()}
        parsed = dict(create_parser(self._protocol).parse(raw, self.output_shape))
        parsed.pop("ResponseMetadata", None)
        return parsed

    def reply(self, result: Json) -> Reply:
        """A success, in moto's serialisation."""
        operation = get_service_model(self.service).operation_model(self.action)
        serializer = get_serializer_class(self.service, self._protocol)(operation_model=operation)
        response = serializer.serialize(result)
        return Reply(200, response["body"], dict(response["headers"]))

    def _read(self, shape: Any, name: str, form: dict[str, str]) -> Any:
        if name and not any(key == name or key.startswith(f"{name}.") for key in form):
            return None
        if shape.type_name == "structure":
            members = {
                member: self._read(inner, f"{name}.{self._name(member, inner)}".lstrip("."), form)
                for member, inner in shape.members.items()
            }
            return {member: value for member, value in members.items() if value is not None}
        if shape.type_name == "list":
            stem, items = name if self._protocol == "ec2" else f"{name}.member", list[Any]()
            while (item := self._read(shape.member, f"{stem}.{len(items) + 1}", form)) is not None:
                items.append(item)
            return items
        # What cannot be read is left out, and is then reported as not botocore's.
        with suppress(KeyError, ValueError):
            return _SCALARS.get(shape.type_name, str)(form[name])
        return None

    def _name(self, member: str, shape: Any) -> str:
        name = str(shape.serialization.get("name", member))
        if self._protocol == "ec2":
            return str(shape.serialization.get("queryName", name[0].upper() + name[1:]))
        return name


_SCALARS: Json = {
    "blob": base64.b64decode,
    "boolean": {"true": True, "false": False}.__getitem__,
    "double": float,
    "integer": int,
    "long": int,
}


def endpoint(service: str, region: str, fips: bool, dual_stack: bool) -> Json:
    """Where botocore would send a service's requests, and the region it would sign them for."""
    from botocore.endpoint_provider import EndpointProvider

    loader = BOTOCORE.get_component("data_loader")
    rules = loader.load_service_model(service, "endpoint-rule-set-1")
    provider = EndpointProvider(rules, loader.load_data("partitions"))
    found = provider.resolve_endpoint(Region=region, UseFIPS=fips, UseDualStack=dual_stack)
    scheme = found.properties.get("authSchemes", [{}])[0]
    return {"url": found.url, "signingRegion": scheme.get("signingRegion", region)}
