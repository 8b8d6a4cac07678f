"""The `takeover` command on a large exported stack."""

import json
import time
from collections.abc import Iterator
from statistics import median

from bench.report import Measure, Rule
from bench.rig import Rig, expect, steady_plugin
from harness.cli import Json
from harness.process import run

KEYS = 10_000
ROUNDS = 5
RING = "projects/bench/locations/global/keyRings/ring"


def entry(token: str, name: str, id: str, inputs: Json, **more: object) -> Json:
    urn = f"urn:pulumi:bench::bench::{token}::{name}"
    return {"urn": urn, "custom": True, "id": id, "type": token, "inputs": inputs, **more}


def export() -> Json:
    """A ring and its keys, much as pulumi-gcp stores them."""
    provider = entry("pulumi:providers:gcp", "default_10_2_0", "1", {"project": "bench"})
    owned = {"provider": f"{provider['urn']}::1"}
    ring = entry("gcp:kms/keyRing:KeyRing", "ring", RING, {"location": "global"}, **owned)

    def key(name: str) -> Json:
        id, labels = f"{RING}/cryptoKeys/{name}", {"team": "payments", "stage": "production"}
        inputs = {"name": name, "keyRing": RING, "rotationPeriod": "7776000s", "labels": labels}
        outputs = inputs | {
            "effectiveLabels": labels,
            "primaries": [{"name": f"{id}/cryptoKeyVersions/1", "state": "ENABLED"}],
            "versionTemplate": {"algorithm": "GOOGLE_SYMMETRIC_ENCRYPTION"},
        }
        needs = {"dependencies": [ring["urn"]], "propertyDependencies": {"keyRing": [ring["urn"]]}}
        token = "gcp:kms/cryptoKey:CryptoKey"
        return entry(token, name, id, inputs, outputs=outputs, **owned, **needs)

    resources = [provider, ring, *(key(f"key{number}") for number in range(KEYS))]
    return {"version": 3, "deployment": {"resources": resources}}


def measure(rig: Rig) -> Iterator[Measure]:
    file = rig.folder() / "export.json"
    file.write_text(json.dumps(export(), indent=4))

    def rewrite() -> float:
        began = time.monotonic()
        output = run(steady_plugin(), "takeover", file, env=rig.fence.env)
        seconds = time.monotonic() - began
        resources = json.loads(output)["deployment"]["resources"]
        moved = sum("providers:steady" in it.get("provider", "") for it in resources)
        expect("resources moved", moved, KEYS + 1)
        return seconds

    name = f"`takeover` of {KEYS:,} keys, {file.stat().st_size / 1e6:.0f} MB"
    yield Measure(name, "s", median(rewrite() for _ in range(ROUNDS)), (Rule.UNDER, 1))
