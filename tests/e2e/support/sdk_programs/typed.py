"""For `mypy --strict`, which also fails if a line with an `ignore` has no such error."""

from collections.abc import Mapping, Sequence
from typing import assert_type

import pulumi
import pulumi_odd as odd
import pulumi_steady as steady
from pulumi_steady import gcp

ring = gcp.kms.KeyRing("ring", location="global")
key = gcp.kms.CryptoKey(
    "dicts",
    key_ring=ring.id,
    purpose="MAC",
    rotation_period=ring.name.apply(lambda name: name or None),
    labels={"ring": ring.name},
    version_template={"algorithm": gcp.kms.Algorithm.HMAC_SHA256, "protection_level": "HSM"},
)
template = gcp.kms.CryptoKeyVersionTemplateArgs(algorithm="HMAC_SHA256")
gcp.kms.CryptoKey("classes", gcp.kms.CryptoKeyArgs(key_ring=ring.id, version_template=template))
role = odd.cloud.iam.Role("role")
odd.cloud.iam.Attachment("objects", role=role, others=[role, "name", role.name])

assert_type(key.primaries, pulumi.Output[Sequence[gcp.kms.outputs.CryptoKeyPrimary]])
assert_type(key.labels, pulumi.Output[Mapping[str, str] | None])
assert_type(gcp.kms.KeyRing.get("found", "id").location, pulumi.Output[str])
assert_type(steady.config.owner_mark, bool)
assert_type(odd.cloud.iam.get_urls_of_role(role="a").url_count, int)
assert_type(odd.cloud.get_identity_output(), pulumi.Output[odd.cloud.GetIdentityResult])

gcp.kms.KeyRing("missing")  # type: ignore[call-overload]
gcp.kms.KeyRing("wrong", location=1)  # type: ignore[call-overload]
gcp.kms.KeyRing("none", location=None)  # type: ignore[call-overload]
gcp.kms.KeyRing("unknown", location="global", colour="red")  # type: ignore[call-overload]
gcp.kms.KeyRing("output", location=key.import_only)  # type: ignore[arg-type]
gcp.kms.KeyRingArgs(name="missing")  # type: ignore[call-arg]
gcp.kms.CryptoKeyArgs(key_ring="r", labels={"a": 1})  # type: ignore[dict-item]
gcp.kms.CryptoKeyArgs(key_ring="r", version_template={})  # type: ignore[arg-type]
gcp.kms.CryptoKeyVersionTemplateArgs(algorithm=1)  # type: ignore[arg-type]
odd.WidgetArgs(class_="a", size="small")  # type: ignore[arg-type]
odd.WidgetArgs(class_="a", fixed=key.import_only)  # type: ignore[arg-type]
odd.cloud.iam.get_urls_of_role()  # type: ignore[call-arg]
odd.cloud.iam.get_urls_of_role(role=role.name)  # type: ignore[arg-type]
print(gcp.kmz)  # type: ignore[attr-defined]
print(steady.config.gcp_projects)  # type: ignore[attr-defined]
