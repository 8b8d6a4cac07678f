"""`pulumi up` of 1,000 keys, against the same with a provider that does nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from bench.declarations import ring_of_keys
from bench.procfs import cpu_seconds, watch
from bench.report import Measure, Rule
from bench.rig import Rig, expect, idle_plugin, simulator, steady_plugin
from bench.steady import Steady
from harness.cli import find_cli
from harness.paths import program_python

KEYS = 1000
ROUNDS = 5
RESOURCES = ring_of_keys(KEYS)


@contextmanager
def new_stack(rig: Rig, plugin: Path) -> Iterator[Steady]:
    """Checks afterwards that it was brought up."""
    with simulator() as sim:
        side = Steady(rig, sim, plugin, checkpoints=False)
        yield side
        expect("resources in state", side.tracked(), len(RESOURCES))
        expect("requests", len(sim.requests()), 0 if plugin == idle_plugin() else len(RESOURCES))


def wall_seconds(rig: Rig, plugin: Path) -> float:
    with new_stack(rig, plugin) as side:
        return side.up(RESOURCES).checked().seconds


def profile(rig: Rig, plugin: Path) -> dict[str, float]:
    """Who spends the processor's time. A run of its own, because watching takes some too."""
    with new_stack(rig, plugin) as side, watch(cpu_seconds) as spent:
        side.up(RESOURCES).checked()
    parts = {"program": program_python(), "CLI": find_cli(rig.engine), "provider": plugin}
    return {
        part: sum(seconds for (program, _), seconds in spent.items() if program.samefile(file))
        for part, file in parts.items()
    }


def measure(rig: Rig) -> Iterator[Measure]:
    plugins = steady_plugin(), idle_plugin()
    ours, floors = (profile(rig, plugin) for plugin in plugins)
    rounds = [[wall_seconds(rig, plugin) for plugin in plugins] for _ in range(ROUNDS)]
    seconds, floor = map(median, zip(*rounds, strict=True))
    name = f"`pulumi up` of {KEYS:,} keys"
    yield Measure(name, "s", seconds, (Rule.WITHIN, 1.15), ("floor", floor))
    for part, spent in ours.items():
        target = (Rule.WITHIN, 3) if part == "provider" else None
        title = f"{name}: the {part}'s processor time"
        yield Measure(title, "s", spent, target, ("floor", floors[part]))
