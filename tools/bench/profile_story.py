"""A running instance gets a new role and instance profile, and nothing lags."""

from collections.abc import Iterator

from bench.declarations import PROFILE, instance
from bench.faults_aws import WITH_PROFILE, instance_profile
from bench.peers import Peer
from bench.report import Measure, Rule
from bench.rig import Rig, expect, simulator
from bench.side import Side
from bench.steady import Steady


def story(side: Side) -> float:
    side.up([instance()]).checked()
    side.up(WITH_PROFILE).checked()
    expect("the instance's profile", instance_profile(side), PROFILE.arguments["name"])
    return side.working_seconds()


def measure(rig: Rig) -> Iterator[Measure]:
    with simulator() as sim:
        seconds = story(Steady(rig, sim))
    with simulator() as sim:
        peer_seconds = story(Peer(rig, sim, "aws"))
    yield Measure("Profile story, no lag", "s", seconds, (Rule.UNDER, 1), ("aws", peer_seconds))
