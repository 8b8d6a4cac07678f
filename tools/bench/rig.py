"""What the sections share: the release builds, scratch folders, simulators and the fence."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from harness.cli import Json
from harness.fence import Fence
from harness.paths import ROOT, require
from harness.sim import Sim

RELEASE = ROOT / "target" / "release"


class BenchError(Exception):
    """A section did not do the work that it is meant to measure."""


@dataclass(frozen=True)
class Rig:
    scratch: Path
    fence: Fence
    # Which Pulumi CLI to run, as `find_cli` takes it.
    engine: str | None
    ova_mib: int

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(prefix="", dir=self.scratch))


def steady_plugin() -> Path:
    return require(RELEASE / "pulumi-resource-steady", "build")


def idle_plugin() -> Path:
    return require(RELEASE / "examples" / "idle-provider", "bench-programs")


@contextmanager
def simulator() -> Iterator[Sim]:
    with closing(Sim(require(RELEASE / "steady-sim", "bench-programs"))) as sim:
        yield sim


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise BenchError(f"{what}: {found}, where {wanted} was expected")


def span_seconds(requests: Sequence[Json]) -> float:
    """From the arrival of the first request to that of the last."""
    first, last = (datetime.fromisoformat(requests[end]["time"]) for end in (0, -1))
    return (last - first).total_seconds()
