"""Every input of an established provider's resource is steady's too, or listed with a reason."""

import importlib
import json
import typing

from pulumi._types import input_type_types

from harness.paths import ROOT, SCHEMA

PACKAGE = json.loads(SCHEMA.read_text("utf-8"))


def input_classes(annotation):
    if isinstance(annotation, type) and hasattr(annotation, "_pulumi_input_type"):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from input_classes(argument)


def missing(theirs, ours, at=""):
    for name, annotation in input_type_types(theirs).items():
        if name not in ours:
            yield at + name
        elif inner := next(input_classes(annotation), None):
            reference = ours[name].get("items", ours[name]).get("$ref", "")
            members = PACKAGE["types"].get(reference.removeprefix("#/types/"), {}).get("properties")
            yield from missing(inner, members, f"{at}{name}.") if members else ()


def arguments_of(token):
    package, module, name = token.split(":")
    path = f"pulumi_{package}.{module.partition('/')[0]}".removesuffix(".index")
    return getattr(importlib.import_module(path), f"{name}Args")


def test_no_input_is_missing_without_a_reason():
    reference = "".join(it.read_text("utf-8") for it in (ROOT / "docs/reference").rglob("*.md"))
    for token, resource in PACKAGE["resources"].items():
        reasons = resource["language"]["steady"].get("unsupported", {})
        for alias in resource["aliases"][:1]:
            found = set(missing(arguments_of(alias["type"]), resource["inputProperties"]))
            assert found == reasons.keys(), token
        assert all(f"- `{name}`: {reason}" in reference for name, reason in reasons.items())
