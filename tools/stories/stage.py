"""What a story is told on, and the ways of telling it."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from textwrap import indent
from typing import Protocol

from harness.cli import Run
from harness.paths import ROOT
from harness.sim import Sim
from harness.stack import Stack

# Without a terminal, the CLI prints each state of a step, with its messages again and again.
PROGRESS = re.compile(
    r"^(@ .*|.* (creating|updating|refreshing|deleting) \(\d+s\).*)\n|(?<=\ds\)) .*", re.MULTILINE
)
QUIET = "--suppress-outputs"


class Server(Protocol):
    def close(self) -> None: ...


class Projects(Protocol):
    def __call__(
        self, program: Path, *, config: Mapping[str, str], env: Mapping[str, str]
    ) -> Stack: ...


@dataclass(frozen=True)
class Stage:
    sim: Sim
    project: Projects
    close_later: Callable[[Server], object]
    scratch: Path

    def example(
        self,
        name: str,
        config: Mapping[str, str] | None = None,
        env: Mapping[str, str] | None = None,
    ) -> Stack:
        print(f"The program is examples/{name}.", flush=True)
        return self.project(ROOT / "examples" / name, config=config or {}, env=env or {})


def narrate(title: str, text: str) -> None:
    print(f"\n== {title} ==\n{text}", flush=True)


def show(run: Run) -> Run:
    quote(PROGRESS.sub("", run.output))
    return run


def quote(output: str) -> None:
    print("\n" + indent(output.strip(), "  | ", lambda _: True), flush=True)


def report(heading: str, lines: Iterable[str]) -> None:
    print(f"\n{heading}", *(f"    {line}" for line in lines), sep="\n", flush=True)


def expect(found: object, wanted: object, what: str) -> None:
    """Ends the story where it would say something untrue."""
    if found != wanted:
        raise AssertionError(f"{what}: expected {wanted}, but found {found}")
