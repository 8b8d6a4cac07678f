"""Resources, declared once and written out for either engine."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

# By Terraform's type. The arguments have the same names in both.
CONSTRUCTORS = {
    "google_kms_key_ring": "gcp.kms.KeyRing",
    "google_kms_crypto_key": "gcp.kms.CryptoKey",
    "google_kms_crypto_key_version": "gcp.kms.CryptoKeyVersion",
    "aws_iam_role": "aws.iam.Role",
    "aws_iam_instance_profile": "aws.iam.InstanceProfile",
    "aws_instance": "aws.ec2.Instance",
    "aws_kms_key": "aws.kms.Key",
    "azurerm_key_vault_secret": "azure.keyvault.Secret",
}


@dataclass(frozen=True)
class Resource:
    type: str
    label: str
    arguments: Mapping[str, "str | Output"]

    def __getitem__(self, attribute: str) -> "Output":
        return Output(self, attribute)


@dataclass(frozen=True)
class Output:
    resource: Resource
    attribute: str


def as_python(resources: Sequence[Resource]) -> str:
    def value(it: str | Output) -> str:
        return repr(it) if isinstance(it, str) else f"{it.resource.label}.{it.attribute}"

    lines = ["import pulumi_steady"]
    for resource in resources:
        arguments = "".join(f", {name}={value(it)}" for name, it in resource.arguments.items())
        constructor = f"pulumi_steady.{CONSTRUCTORS[resource.type]}"
        lines.append(f"{resource.label} = {constructor}({resource.label!r}{arguments})")
    return "\n".join(lines) + "\n"


def as_terraform(resources: Sequence[Resource]) -> str:
    def value(it: str | Output) -> str:
        if isinstance(it, str):
            return it.replace("${", "$${").replace("%{", "%%{")
        return f"${{{it.resource.type}.{it.resource.label}.{it.attribute}}}"

    blocks: dict[str, Any] = {}
    for resource in resources:
        arguments = {name: value(it) for name, it in resource.arguments.items()}
        blocks.setdefault(resource.type, {})[resource.label] = arguments
    return json.dumps({"resource": blocks})


RING = Resource("google_kms_key_ring", "ring", {"name": "ring", "location": "global"})


def crypto_key(name: str, **more: str) -> Resource:
    return Resource("google_kms_crypto_key", name, {"name": name, "key_ring": RING["id"], **more})


def ring_of_keys(count: int) -> list[Resource]:
    return [RING, *(crypto_key(f"key{number}") for number in range(count))]


TRUST = {
    "Effect": "Allow",
    "Principal": {"Service": "ec2.amazonaws.com"},
    "Action": "sts:AssumeRole",
}
TRUST_POLICY = json.dumps({"Version": "2012-10-17", "Statement": [TRUST]})
ROLE = Resource("aws_iam_role", "role", {"name": "app", "assume_role_policy": TRUST_POLICY})
PROFILE = Resource("aws_iam_instance_profile", "profile", {"name": "app", "role": ROLE["name"]})


def instance(**more: str | Output) -> Resource:
    arguments = {"ami": "ami-0000000000000a001", "instance_type": "t3.micro", **more}
    return Resource("aws_instance", "server", arguments)
