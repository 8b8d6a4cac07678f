"""One side of a comparison: an engine, a provider and a simulator of their own."""

import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from bench.declarations import Resource
from bench.rig import BenchError, Rig, span_seconds
from harness.process import Process
from harness.sim import Sim

# Longer than any wait of either provider in these scenarios.
PATIENCE_SECONDS = 600


@dataclass(frozen=True)
class Ending:
    succeeded: bool
    seconds: float
    output: str

    def checked(self) -> Self:
        if not self.succeeded:
            raise BenchError(f"a command failed:\n{self.output}")
        return self


class Side(ABC):
    # The provider's executable.
    plugin: Path
    # Commands run in this folder, and get these variables and no others.
    folder: Path
    env: Mapping[str, str]

    def __init__(self, rig: Rig, sim: Sim) -> None:
        self.rig, self.sim = rig, sim

    @abstractmethod
    def up(self, resources: Sequence[Resource]) -> Ending: ...

    @abstractmethod
    def destroy(self) -> Ending:
        """Without a refresh, as is Pulumi's default."""

    @abstractmethod
    def tracked(self) -> int:
        """How many resources the state holds."""

    def working_seconds(self) -> float:
        """From the latest command's first write to its last request: without the engine's start."""
        requests = self.sim.requests()
        first_write = next((number for number, it in enumerate(requests) if it["write"]), 0)
        return span_seconds(requests[first_write:])

    def execute(self, *command: str | Path) -> Ending:
        """Afterwards the simulator's log holds this command's requests."""
        self.sim.clear_requests()
        logs, began = self.rig.folder(), time.monotonic()
        with closing(Process(command, self.env, self.folder, logs)) as process:
            succeeded = process.exit_code(PATIENCE_SECONDS) == 0
            return Ending(succeeded, time.monotonic() - began, process.stdout + process.stderr)
