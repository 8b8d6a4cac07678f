"""What a provider costs until it has answered for its first resource: time, memory and disk."""

import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from statistics import median

import grpc  # type: ignore[import-untyped]
from pulumi.runtime.proto.provider_pb2 import CheckRequest, ConfigureRequest
from pulumi.runtime.proto.provider_pb2_grpc import ResourceProviderStub

from bench.peers import Peer, peer_env, peer_plugin
from bench.procfs import private_mib
from bench.report import Measure, Rule
from bench.rig import BenchError, Rig, expect, simulator, steady_plugin
from harness.cli import Json
from harness.plugin import CHANNEL, struct

ROUNDS = 21
RING = "projects/bench/locations/global/keyRings/ring"
KEY = "google_kms_crypto_key"
# The engine sends one with every Check.
SEED = bytes(32)
URN = "urn:pulumi:bench::bench::steady:gcp/kms:CryptoKey::key"
# What OpenTofu sets, without which a provider says that it is a plugin, and ends.
HANDSHAKE = {
    "TF_PLUGIN_MAGIC_COOKIE": "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
    "PLUGIN_PROTOCOL_VERSIONS": "5",
}


def check_a_key(line: str) -> None:
    with grpc.insecure_channel(f"127.0.0.1:{line}", CHANNEL) as channel:
        provider, inputs = ResourceProviderStub(channel), struct({"name": "key", "keyRing": RING})
        provider.Configure(ConfigureRequest(args=struct({"gcpProject": "bench"})))
        checked = provider.Check(CheckRequest(urn=URN, news=inputs, randomSeed=SEED))
        expect("failures", len(checked.failures), 0)


def field(number: int, contents: bytes) -> bytes:
    """A protobuf field of under 16 KiB."""
    return bytes([number << 3 | 2, len(contents) & 127 | 128, len(contents) >> 7]) + contents


def msgpack(value: Json | list[None] | str | None) -> bytes:
    """Enough of it for a flat configuration."""
    if isinstance(value, dict):
        members = (msgpack(name) + msgpack(member) for name, member in value.items())
        return bytes([0xDE, 0, len(value)]) + b"".join(members)
    if isinstance(value, str):
        return bytes([0xD9, len(value)]) + value.encode()
    return b"\xc0" if value is None else b"\x90"


def validate_a_key(request: bytes, with_schema: bool, line: str) -> None:
    """In Terraform's protocol 5. The peer is spared its configuration."""
    _, _, network, address, *_ = line.split("|")
    target = f"unix:{address}" if network == "unix" else address
    with grpc.insecure_channel(target, CHANNEL) as channel:
        if with_schema:
            channel.unary_unary("/tfplugin5.Provider/GetSchema")(b"")
        validate = channel.unary_unary("/tfplugin5.Provider/ValidateResourceTypeConfig")
        expect("diagnostics", validate(request), b"")


def first_answer(
    command: Sequence[str | Path], env: Mapping[str, str], ask: Callable[[str], None]
) -> tuple[float, float]:
    """Milliseconds from the spawn to the answer, and the private MiB after it."""
    began, pipe, null = time.perf_counter(), subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(command, env=env, stdin=pipe, stdout=pipe, stderr=null) as process:
        try:
            assert process.stdout
            if not (line := process.stdout.readline()):
                raise BenchError(f"{command[0]} did not start")
            ask(line.decode().strip())
            return 1000 * (time.perf_counter() - began), private_mib(process.pid)
        finally:
            process.kill()


def measure(rig: Rig) -> Iterator[Measure]:
    steady, google, env = steady_plugin(), peer_plugin("google"), peer_env(rig) | HANDSHAKE
    with simulator() as sim:
        key = Peer(rig, sim, "google").blank(KEY) | {"name": "key", "key_ring": RING}
    request = field(1, KEY.encode()) + field(2, field(1, msgpack(key)))
    # steady takes an engine's address, and calls it only when it has something to say.
    rounds = [
        (
            *first_answer([steady, rig.fence.address], env, check_a_key),
            *first_answer([google], env, partial(validate_a_key, request, False)),
            first_answer([google], env, partial(validate_a_key, request, True))[0],
        )
        for _ in range(ROUNDS)
    ]
    # The medians leave out the first start, which reads the disk.
    ms, mib, their_ms, their_mib, with_schema = map(median, zip(*rounds, strict=True))
    name = "Spawn to the first checked resource"
    yield Measure(name, "ms", ms, (Rule.TIMES_LESS, 25), ("google", with_schema))
    yield Measure(name, "ms", ms, None, ("google, not asked for its schema", their_ms))
    yield Measure("Private memory then", "MiB", mib, (Rule.TIMES_LESS, 15), ("google", their_mib))
    size, *theirs = (it.stat().st_size / 1e6 for it in (steady, google, peer_plugin("aws")))
    yield Measure("Binary", "MB", size, (Rule.TIMES_LESS, 10), ("google", theirs[0]))
    yield Measure("Binary", "MB", size, None, ("aws", theirs[1]))
