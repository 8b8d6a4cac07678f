"""What a provider costs before it has done anything: time, memory and disk."""

import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import median

from bench.peers import peer_env, peer_plugin
from bench.procfs import evict, resident_mib
from bench.report import Measure, Rule
from bench.rig import BenchError, Rig, steady_plugin

ROUNDS = 15
# Lets a provider finish what it does just after its first line.
SETTLE_SECONDS = 0.1
# What OpenTofu sets, without which a provider says that it is a plugin, and ends.
HANDSHAKE = {
    "TF_PLUGIN_MAGIC_COOKIE": "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
    "PLUGIN_PROTOCOL_VERSIONS": "5,6",
}


def start(command: Sequence[str | Path], env: Mapping[str, str]) -> tuple[float, float]:
    """Milliseconds until the line that says where it listens, and then its resident MiB."""
    began, pipe = time.perf_counter(), subprocess.PIPE
    with subprocess.Popen(command, env=env, stdin=pipe, stdout=pipe, stderr=pipe) as process:
        try:
            assert process.stdout
            if not process.stdout.readline():
                raise BenchError(f"{command[0]} did not start: {process.communicate()[1]!r}")
            elapsed = time.perf_counter() - began
            time.sleep(SETTLE_SECONDS)
            return 1000 * elapsed, resident_mib(process.pid)
        finally:
            process.kill()


def measure(rig: Rig) -> Iterator[Measure]:
    plugins = {"steady": steady_plugin()} | {name: peer_plugin(name) for name in ("google", "aws")}
    # steady takes an engine's address, and calls it only when it has something to say.
    arguments = {"steady": [rig.fence.address]}
    env = peer_env(rig) | HANDSHAKE
    for plugin in plugins.values():
        evict(plugin)
    # The medians leave out the first start, which reads the disk.
    rounds = [
        {name: start([plugin, *arguments.get(name, [])], env) for name, plugin in plugins.items()}
        for _ in range(ROUNDS)
    ]
    times = {name: median(each[name][0] for each in rounds) for name in plugins}
    memory = {name: median(each[name][1] for each in rounds) for name in plugins}
    sizes = {name: plugin.stat().st_size / 1e6 for name, plugin in plugins.items()}
    for name, unit, figures, factor in [
        ("Start to first output line", "ms", times, 25),
        ("Resident memory at start", "MiB", memory, 15),
        ("Binary", "MB", sizes, 10),
    ]:
        target = (Rule.TIMES_LESS, factor)
        yield Measure(name, unit, figures["steady"], target, ("google", figures["google"]))
        yield Measure(name, unit, figures["steady"], None, ("aws", figures["aws"]))
