"""10,000 keys against 1,000, with this process in the engine's place."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from statistics import median

from pulumi.runtime.proto.provider_pb2 import CheckRequest, ConfigureRequest, CreateRequest

from bench.procfs import cpu_seconds, peak_mib
from bench.report import Measure, Rule
from bench.rig import Rig, expect, simulator, steady_plugin
from harness.plugin import Plugin, struct

FEW, MANY = 1000, 10_000
ROUNDS = 3
IN_FLIGHT = 32
# Ten times the keys, with a fifth to spare for noise.
LINEAR = 1.2 * MANY / FEW


def create(plugin: Plugin, kind: str, name: str, **inputs: str) -> str:
    urn = f"urn:pulumi:bench::bench::steady:gcp/kms:{kind}::{name}"
    checked = plugin.stub.Check(CheckRequest(urn=urn, news=struct({"name": name, **inputs})))
    return str(plugin.stub.Create(CreateRequest(urn=urn, properties=checked.inputs)).id)


def create_keys(rig: Rig, count: int) -> tuple[float, float, float]:
    """Seconds, the provider's processor seconds, and its peak MiB."""
    with simulator() as sim, ThreadPoolExecutor(IN_FLIGHT) as callers:
        env, log = rig.fence.env | sim.env, rig.folder() / "log"
        with closing(Plugin(["serve"], env, log, steady_plugin())) as plugin:
            plugin.stub.Configure(ConfigureRequest())
            ring = create(plugin, "KeyRing", "ring", location="global")
            began, spent = time.monotonic(), cpu_seconds(plugin.pid)
            names = (f"key{number}" for number in range(count))
            ids = set(callers.map(lambda it: create(plugin, "CryptoKey", it, keyRing=ring), names))
            seconds = time.monotonic() - began
            expect("keys made", len(ids), count)
            return seconds, cpu_seconds(plugin.pid) - spent, peak_mib(plugin.pid)


def measure(rig: Rig) -> Iterator[Measure]:
    few, many = zip(
        *[(create_keys(rig, FEW), create_keys(rig, MANY)) for _ in range(ROUNDS)], strict=True
    )
    name, base = f"{MANY:,} keys through gRPC", f"{FEW:,} keys"
    for column, what in enumerate(["time", "the provider's processor time"]):
        small, large = (median(run[column] for run in runs) for runs in (few, many))
        yield Measure(f"{name}: {what}", "s", large, (Rule.WITHIN, LINEAR), (base, small))
    small, large = (max(run[2] for run in runs) for runs in (few, many))
    yield Measure(f"{name}: peak memory", "MiB", large, (Rule.UNDER, 40), (base, small))
