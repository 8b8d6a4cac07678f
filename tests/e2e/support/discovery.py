"""Checks a simulator's request log against Google's discovery documents.

The documents come from the installed google-api-python-client, so this check shares nothing with
the provider or the simulator. Entries for services that have no document there are passed over.
"""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

Json = dict[str, Any]

SERVICES = (
    "cloudkms",
    "iamcredentials",
    "sts",
    "iam",
    "secretmanager",
    "cloudresourcemanager",
    "cloudbilling",
)
JSON_TYPES = {"string": str, "boolean": bool, "integer": int, "array": list, "object": dict}
STRING_FORMATS = {
    "byte": r"[A-Za-z0-9+/_-]*={0,2}",
    "int64": r"-?\d+",
    "google-duration": r"-?\d+(\.\d{1,9})?s",
    "google-datetime": r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,9})?(Z|[+-]\d\d:\d\d)",
}
QUERY_TYPES = {"boolean": r"true|false", "integer": r"-?\d+"}
# What Google's generated clients add to every request. No document lists it.
NUMERIC_ENUMS = ["$alt", "json;enum-encoding=int"]


def check_requests(log: Iterable[Json]) -> None:
    """Fails with every way in which the logged requests differ from the documents."""
    _fail_on(
        f"{_describe(entry)}: {problem}"
        for entry in log
        if entry["service"] in (*SERVICES, "")
        for problem in _request_problems(entry)
    )


def check_replies(log: Iterable[Json]) -> None:
    """The same for the simulator's successful replies."""
    _fail_on(
        f"the reply to {_describe(entry)}: {problem}"
        for entry in log
        if entry["service"] in SERVICES and entry["status"] == 200 and not entry["fault"]
        for problem in _reply_problems(entry)
    )


@cache
def document(service: str) -> Json:
    path = files("googleapiclient") / "discovery_cache" / "documents" / f"{service}.v1.json"
    return json.loads(path.read_text(encoding="utf-8"))


def find_method(entry: Json) -> Json | None:
    """The document's description of the method that a request calls."""
    for route, method in _routes(entry["service"]) if entry["service"] else []:
        if method["httpMethod"] == entry["method"] and route.fullmatch(entry["path"]):
            return method
    return None


def _fail_on(problems: Iterable[str]) -> None:
    if found := list(problems):
        raise AssertionError("\n".join(found))


def _describe(entry: Json) -> str:
    return f"request {entry['index']}, {entry['method']} {entry['path']}"


@cache
def _routes(service: str) -> list[tuple[re.Pattern[str], Json]]:
    def methods(resource: Json) -> Iterator[Json]:
        yield from resource.get("methods", {}).values()
        for child in resource.get("resources", {}).values():
            yield from methods(child)

    def route(template: str) -> re.Pattern[str]:
        # Of all ids only a project's may hold a colon; elsewhere it starts a verb.
        template = template.replace("{projectsId}", "[^/]+")
        return re.compile("/" + re.sub(r"\{\w+\}", "[^/:]+", template))

    return [(route(method["flatPath"]), method) for method in methods(document(service))]


def _request_problems(entry: Json) -> Iterator[str]:
    method = find_method(entry)
    if method is None:
        yield "no such method"
        return
    checker = _Checker(entry, is_request=True)
    yield from checker.query(method)

    body = entry["body"]
    if "request" not in method:
        if body is not None:
            yield "the method takes no body"
        return
    if "x-www-form-urlencoded" in entry["headers"].get("content-type", ""):
        body = {re.sub(r"_(\w)", lambda m: m[1].upper(), name): v for name, v in body.items()}
    yield from checker.value({} if body is None else body, method["request"], "body")

    if mask := dict(entry["query"]).get("updateMask"):
        yield from checker.mask(mask, method["request"])
    elif isinstance(body, dict) and isinstance(body.get("updateMask"), str):
        masked = "ServiceAccount" if "serviceAccount" in body else "Policy"
        yield from checker.mask(body["updateMask"], {"$ref": masked})


def _reply_problems(entry: Json) -> Iterator[str]:
    method = find_method(entry)
    if method is None:
        yield "no such method"
    else:
        yield from _Checker(entry, is_request=False).value(
            entry["reply"], method["response"], "body"
        )


@dataclass
class _Checker:
    entry: Json
    is_request: bool

    @property
    def document(self) -> Json:
        return document(self.entry["service"])

    def resolve(self, schema: Json) -> Json:
        return self.document["schemas"][schema["$ref"]] if "$ref" in schema else schema

    def is_enum_number(self, value: Any, schema: Json) -> bool:
        return "enum" in schema and NUMERIC_ENUMS in self.entry["query"] and str(value).isdigit()

    def query(self, method: Json) -> Iterator[str]:
        known = self.document["parameters"] | {
            name: schema
            for name, schema in method.get("parameters", {}).items()
            if schema["location"] == "query"
        }
        given = [pair for pair in self.entry["query"] if pair != NUMERIC_ENUMS]
        names = [name for name, _ in given]
        for name, schema in known.items():
            if schema["description"].startswith("Required.") and not dict(given).get(name):
                yield f"the parameter {name} is required"
            if names.count(name) > 1 and not schema.get("repeated"):
                yield f"the parameter {name} is given more than once"
        for name, text in given:
            schema = known.get(name)
            if schema is None:
                yield f"no such parameter: {name}"
            elif not re.fullmatch(QUERY_TYPES.get(schema["type"], r"(?s).*"), text):
                yield f"the parameter {name} is not of type {schema['type']}: {text!r}"
            elif text not in schema.get("enum", [text]) and not self.is_enum_number(text, schema):
                yield f"the parameter {name} has no value {text!r}"

    def value(self, value: Any, schema: Json, path: str) -> Iterator[str]:
        schema = self.resolve(schema)
        kind = schema["type"]
        if kind == "any" or self.is_enum_number(value, schema):
            return
        if type(value) is not JSON_TYPES[kind]:
            yield f"{path} is not of type {kind}: {value!r}"
        elif kind == "object":
            yield from self.fields(value, schema, path)
        elif kind == "array":
            for index, item in enumerate(value):
                yield from self.value(item, schema["items"], f"{path}[{index}]")
        elif value not in schema.get("enum", [value]):
            yield f"{path} has no value {value!r}"
        elif (form := STRING_FORMATS.get(schema.get("format", ""))) and not re.fullmatch(
            form, value
        ):
            yield f"{path} is not in the format {schema['format']}: {value!r}"

    def fields(self, message: Json, schema: Json, path: str) -> Iterator[str]:
        is_map = "additionalProperties" in schema
        for name, value in message.items():
            field = schema["additionalProperties"] if is_map else schema["properties"].get(name)
            if field is None:
                yield f"no such field: {path}.{name}"
            elif self.is_request and field.get("readOnly"):
                yield f"{path}.{name} is output only"
            elif not self.is_request and not is_map and value in (None, False, "", []):
                yield f"{path}.{name} has its default value, and should be left out"
            else:
                yield from self.value(value, field, f"{path}.{name}")

    def mask(self, mask: str, root: Json) -> Iterator[str]:
        for path in mask.split(","):
            field = root
            for name in path.split("."):
                field = self.resolve(field).get("properties", {}).get(name)
                if field is None:
                    yield f"the mask names no field: {path}"
                    break
                # A secret's locations are fixed, but their keys are changed through `replication`.
                is_fixed = "Immutable." in field.get("description", "") and path != "replication"
                if field.get("readOnly") or is_fixed:
                    yield f"the mask names a field that cannot change: {path}"
                    break
