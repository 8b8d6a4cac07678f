"""Many secrets under Azure's published rate limits, which the simulator enforces."""

from collections.abc import Iterator

from bench.declarations import Resource
from bench.report import Measure, Rule
from bench.rig import Rig, expect, simulator, span_seconds
from bench.steady import Steady
from harness.cli import Json
from harness.sim import Sim

PARALLEL = "--parallel=64"
WRITES_PER_WINDOW, WINDOW_SECONDS = 300, 10


def create_secrets(rig: Rig, sim: Sim, count: int, vaults: int, among: int) -> Steady:
    seeds = {"group": "app", "prefix": "vault", "count": among}
    ids = sim.control("POST", "azure/seedVaults", seeds)["ids"]

    def secret(number: int) -> Resource:
        arguments = {"name": f"s{number}", "key_vault_id": ids[number % vaults], "value": "bench"}
        return Resource("azurerm_key_vault_secret", f"s{number}", arguments)

    side = Steady(rig, sim, checkpoints=False)
    side.up([secret(number) for number in range(count)], PARALLEL).checked()
    expect("resources in state", side.tracked(), count)
    return side


def throttled(requests: list[Json]) -> int:
    return sum(request["status"] == 429 for request in requests)


def refresh(rig: Rig, count: int, vaults: int, among: int) -> Iterator[Measure]:
    with simulator() as sim:
        side = create_secrets(rig, sim, count, vaults, among)
        side.change("refresh", "--expect-no-changes", PARALLEL).checked()
        requests = [request for request in sim.requests() if not request["tokenCall"]]
    name = f"Refresh of {count:,} secrets in {vaults} vaults among {among:,}"
    yield Measure(f"{name}: requests besides tokens", "", len(requests), (Rule.AT_MOST, count + 1))
    yield Measure("Of those, throttled", "", throttled(requests), (Rule.AT_MOST, 0))


def fill_one_vault(rig: Rig, count: int) -> Iterator[Measure]:
    with simulator() as sim:
        create_secrets(rig, sim, count, vaults=1, among=1)
        requests, seconds = sim.requests(), span_seconds(sim.writes())
    least = ("its limit allows", (count - 1) // WRITES_PER_WINDOW * WINDOW_SECONDS)
    name = f"{count:,} new secrets in one vault"
    yield Measure(f"{name}: first write to last", "s", seconds, (Rule.WITHIN, 1.2), least)
    share = 100 * throttled(requests) / len(requests)
    yield Measure("Of their requests, throttled", "%", share, (Rule.UNDER, 5))


def measure(rig: Rig) -> Iterator[Measure]:
    yield from refresh(rig, 1200, vaults=80, among=2500)
    yield from fill_one_vault(rig, 1000)
