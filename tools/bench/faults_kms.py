"""Fault scenarios of Google Cloud KMS."""

from bench.declarations import RING, Resource, crypto_key
from bench.faults import LOST_REPLY, Outcomes, Scenario, compare, count, meet
from bench.rig import Rig
from bench.side import Ending, Side

KEY = crypto_key("key", rotation_period="7776000s")
VERSION = Resource("google_kms_crypto_key_version", "version", {"crypto_key": KEY["id"]})


def key_name(side: Side) -> str:
    return f"projects/{side.sim.project}/locations/global/keyRings/ring/cryptoKeys/key"


def key_state(side: Side) -> str:
    key = side.sim.kms("GET", key_name(side))
    versions = side.sim.kms("GET", f"{key_name(side)}/cryptoKeyVersions")["cryptoKeyVersions"]
    live = sum(version["state"] in ("ENABLED", "DISABLED") for version in versions)
    return f"{count(live, 'live version')}, rotation {'on' if 'rotationPeriod' in key else 'off'}"


def destroy_over_dead(side: Side, resources: list[Resource], version: int, state: str) -> Ending:
    side.up(resources).checked()
    name = f"{key_name(side)}/cryptoKeyVersions/{version}"
    side.sim.control("POST", "google/forceState", {"version": name, "state": state})
    return side.destroy()


def destroy_over_stale_list(side: Side) -> Ending:
    side.up([RING, KEY]).checked()
    side.sim.kms("POST", f"{key_name(side)}/cryptoKeyVersions/1:destroy", {})
    return meet(side, "staleRead", side.destroy, method="GET", path="/cryptoKeyVersions")


def up_after_destroy(side: Side) -> Ending:
    side.up([RING, KEY]).checked()
    side.destroy().checked()
    return side.up([RING, KEY])


def lost_create(side: Side, resources: list[Resource], path: str) -> Ending:
    return meet(side, LOST_REPLY, lambda: side.up(resources), method="POST", path=path)


def lost_destroy(side: Side) -> Ending:
    side.up([RING, KEY]).checked()
    return meet(side, LOST_REPLY, side.destroy, path=":destroy")


SCENARIOS = [
    Scenario(title, play, key_state)
    for title, play in {
        "Destroy, when a declared version is already scheduled for destruction": (
            lambda side: destroy_over_dead(side, [RING, KEY, VERSION], 2, "DESTROY_SCHEDULED")
        ),
        "Destroy, when a declared version is already destroyed": (
            lambda side: destroy_over_dead(side, [RING, KEY, VERSION], 2, "DESTROYED")
        ),
        "Destroy, when a key's own version is already scheduled": (
            lambda side: destroy_over_dead(side, [RING, KEY], 1, "DESTROY_SCHEDULED")
        ),
        "The same, but the first list still shows it enabled": destroy_over_stale_list,
        "Up after destroy": up_after_destroy,
        "The reply to a key's create is lost": (
            lambda side: lost_create(side, [RING, KEY], "/cryptoKeys")
        ),
        "The reply to a second version's create is lost": (
            lambda side: lost_create(side, [RING, KEY, VERSION], "/cryptoKeyVersions")
        ),
        "The reply to a version's destroy is lost": lost_destroy,
    }.items()
]


def measure(rig: Rig) -> list[Outcomes]:
    return compare(rig, "google", SCENARIOS)
