"""Memory and requests for a key ring and 50 keys."""

from collections.abc import Iterator

from bench.declarations import ring_of_keys
from bench.peers import Peer
from bench.procfs import private_mib, watch
from bench.report import Measure, Rule
from bench.rig import Rig, expect, simulator
from bench.side import Side
from bench.steady import Steady

KEYS = 50


def create(side: Side) -> tuple[float, int]:
    """The peak MiB of the provider's largest process, and the requests to KMS."""
    with watch(private_mib) as peaks:
        side.up(ring_of_keys(KEYS)).checked()
    expect("resources in state", side.tracked(), 1 + KEYS)
    peak = max(mib for (program, _), mib in peaks.items() if program.samefile(side.plugin))
    return peak, sum(it["service"] == "cloudkms" for it in side.sim.requests())


def measure(rig: Rig) -> Iterator[Measure]:
    with simulator() as sim:
        peak, requests = create(Steady(rig, sim))
    with simulator() as sim:
        peer_peak, peer_requests = create(Peer(rig, sim, "google"))
    name = f"Peak private memory, {KEYS} keys"
    yield Measure(name, "MiB", peak, (Rule.TIMES_LESS, 10), ("google", peer_peak))
    name = f"Requests to create a ring and {KEYS} keys"
    yield Measure(name, "", requests, (Rule.AT_MOST, 1 + KEYS), ("google", peer_requests))
