"""Prints what the SDKs on the path offer, and what one program sends and gets through them."""

import enum
import inspect
import json
import typing

import pulumi
import pulumi_odd as odd
import pulumi_steady as steady
from recorder import Recorder, settle
from typing_extensions import is_typeddict


def parameters(function):
    forms = typing.get_overloads(function) or [function]
    found = (it for form in forms for it in inspect.signature(form).parameters.values())
    return {f"({it.name})" for it in found if not str(it).startswith(("_", "*"))}


def members(kind):
    if issubclass(kind, enum.Enum):
        return {f"{member.name}={member.value}" for member in kind}
    if is_typeddict(kind):
        return set(kind.__annotations__)
    found = parameters(kind.__init__) if inspect.isfunction(kind.__init__) else set()
    for name, member in vars(kind).items():
        if isinstance(member, property):
            found.add(f"{name} as {member.fget._pulumi_name}{' =' if member.fset else ''}")
        elif isinstance(member, staticmethod) and not name.startswith("_"):
            found |= {name + parameter for parameter in parameters(member.__func__)}
    return found


def surface(module, package):
    """Every public name that the package defines, with its members and parameters."""
    # An `outputs` module also holds the enums that it imports.
    for name in module.__all__ if module.__name__.endswith(".outputs") else dir(module):
        value = getattr(module, name)
        path = f"{module.__name__}.{name}"
        if name.startswith("_"):
            continue
        if inspect.ismodule(value):
            if value.__name__ == path and (hasattr(value, "__path__") or name == "outputs"):
                yield from surface(value, package) if name != "config" else ()
        elif getattr(value, "__module__", "").startswith(package):
            inner = members(value) if inspect.isclass(value) else parameters(value)
            yield from (f"{path} {item}" for item in ["", *inner])


recorder = Recorder()
pulumi.runtime.set_all_config({"odd:retries": "5", "steady:gcpProject": "demo"})

provider = steady.Provider(
    "provider", gcp_access_token="token", gcp_default_labels={"a_b": "c"}, owner_mark=False
)
kms = steady.gcp.kms
ring = kms.KeyRing("ring", location="global", opts=pulumi.ResourceOptions(provider=provider))
key = kms.CryptoKey(
    "dicts",
    key_ring=ring.id,
    labels={"keep_this": ring.name},
    version_template={"algorithm": kms.Algorithm.HMAC_SHA256, "protection_level": "HSM"},
    opts=pulumi.ResourceOptions(
        aliases=[pulumi.Alias(name="old")],
        additional_secret_outputs=["rotation_period"],
        ignore_changes=["key_ring"],
    ),
)
template = kms.CryptoKeyVersionTemplateArgs(algorithm="HMAC_SHA256")
kms.CryptoKey("classes", kms.CryptoKeyArgs(key_ring=ring.id, version_template=template))
found = kms.KeyRing.get("found", "some-id", location="us")

odd.Provider("odd", size=odd.Size.X_LARGE, tags={"a": "b"}, token="token")
widget = odd.Widget(
    "widget",
    class_="a",
    from_="b",
    resource_name_="c",
    level=odd.Level.HIGH,
    pod_ips=["d"],
    http_proxy="e",
    password="f",
    grid=[[1, 2]],
    leaves={"key_one": {"leaf_name": "g", "in_": "h"}},
    tree=odd.deep.down.TreeArgs(node_name="i", children=[{"node_name": "j"}]),
    anything={"left_alone": [1]},
)
plain = odd.cloud.iam.get_urls_of_role(role="r", filters=[odd.cloud.iam.Filter(field_name="f")])
lifted = odd.cloud.iam.get_urls_of_role_output(role=widget.class_, from_="x")

results = settle(
    key.version_template.protection_level,
    key.labels,
    key.rotation_period,
    found.location,
    widget.serial_number.apply(repr),
    widget.level.apply(repr),
    widget.grid.apply(repr),
    widget.leaves["key_one"].in_,
    widget.tree.children[0].node_name,
    widget.password.is_secret(),
    plain.filters[0].field_name,
    lifted.url_count.apply(repr),
    odd.config.retries,
    steady.config.gcp_project,
    steady.config.owner_mark,
)
names = [name for package in (odd, steady) for name in surface(package, package.__name__)]
wire = {"requests": recorder.requests, "calls": recorder.calls, "results": results}
print(json.dumps({"surface": names, "wire": wire}))
