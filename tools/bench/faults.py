"""Puts steady and a peer through the same fault, and says what was seen of each."""

import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import ClassVar

from bench.peers import Peer
from bench.rig import BenchError, Rig, simulator
from bench.side import Ending, Side
from bench.steady import Steady, python_sdk

# Scenarios mostly sleep, so several run at once.
AT_ONCE = 6
ERROR_CHARACTERS = 200
LOST_REPLY = "appliedThenDropped"


@dataclass(frozen=True)
class Scenario:
    title: str
    # Sets the scene, and returns how the command that meets the fault ended.
    play: Callable[[Side], Ending]
    # What the cloud holds afterwards, in a few words.
    inspect: Callable[[Side], str]


@dataclass(frozen=True)
class Outcomes:
    HEADER: ClassVar[Sequence[str]] = ("Scenario", "steady", "Peer")

    title: str
    steady: str
    peer: str

    def cells(self) -> Sequence[str]:
        return self.title, self.steady, self.peer


def count(number: int, noun: str) -> str:
    return f"{number or 'no'} {noun}{'s' * (number > 1)}"


def first_error(output: str) -> str:
    """Either engine's first error, shortened, without what differs from run to run."""
    # Pulumi may list the stack, whose error says nothing, before the resource.
    found = re.search(
        r"(?im)^\s*error: (?!\w+ failed$)(?:\d+ errors? occurred:\s+\* )?(.*)", output
    )
    text = found[1] if found else output.strip()
    text = re.sub(r"operation error .*?RequestID: [^,]*, (api error )?", "", text)
    text = re.sub(r"http://[\d.:]+", "…", re.sub(r'\?[\w=&]+(?=")', "", text))
    text = re.sub(r"\bi-[0-9a-f]{17}", "i-…", re.sub(r", request ID [\w-]+", "", text))
    text = re.sub(r"(…/v1/)?projects/[\w/-]+/", "…/", text).replace("`", "'")
    return text if len(text) <= ERROR_CHARACTERS else text[:ERROR_CHARACTERS] + "…"


def describe(ending: Ending, seconds: float, cloud: str, tracked: int) -> str:
    facts = f"in {seconds:.1f} s: {cloud}; {count(tracked, 'resource')} in state."
    return (
        f"Succeeds {facts}"
        if ending.succeeded
        else f"**Fails** {facts} `{first_error(ending.output)}`"
    )


def meet(side: Side, fault: str, command: Callable[[], Ending], **when: str) -> Ending:
    """Runs a command, whose first request of this kind must meet the fault."""
    side.sim.inject(fault, **when)
    ending = command()
    if not any(request["fault"] for request in side.sim.requests()):
        raise BenchError(f"no request matched {when}:\n{ending.output}")
    return ending


def compare(rig: Rig, peer: str, scenarios: Sequence[Scenario]) -> list[Outcomes]:
    def observe(scenario: Scenario, peer: str | None) -> str:
        with simulator() as sim:
            side = Peer(rig, sim, peer) if peer else Steady(rig, sim)
            ending = scenario.play(side)
            return describe(ending, side.working_seconds(), scenario.inspect(side), side.tracked())

    # Once, before the threads all want it.
    python_sdk(rig)
    with ThreadPoolExecutor(AT_ONCE) as pool:
        runs = {
            it.title: (pool.submit(observe, it, None), pool.submit(observe, it, peer))
            for it in scenarios
        }
    return [Outcomes(name, ours.result(), theirs.result()) for name, (ours, theirs) in runs.items()]
