"""Cloud KMS: a destroy meets a version that is already scheduled for destruction."""

from harness.sim import Sim
from harness.stack import Stack
from stories.stage import QUIET, Stage, expect, narrate, report, show

LIVE, SCHEDULED = "ENABLED", "DESTROY_SCHEDULED"


def tell(stage: Stage) -> Stack:
    sim, stack = stage.sim, stage.example("kms-python")

    narrate("1. pulumi up", "It makes a key ring, a key that rotates, and a second version.")
    show(stack.up(QUIET))
    show_key(sim, [LIVE, LIVE], primary=1, rotates=True)

    narrate(
        "2. Behind Pulumi's back",
        "Someone schedules version 2 for destruction. Cloud KMS refuses to do that twice.",
    )
    sim.kms("POST", f"{key_name(sim)}/cryptoKeyVersions/2:destroy", {})
    show_key(sim, [LIVE, SCHEDULED], primary=1, rotates=True)

    narrate(
        "3. pulumi destroy",
        "steady goes by the state that it finds: it stops rotation and ends what is live.",
    )
    show(stack.destroy(QUIET))
    show_key(sim, [SCHEDULED] * 2, primary=1, rotates=False)

    narrate(
        "4. pulumi up, again",
        "The ring and the key still hold their names. steady reuses both, with fresh material.",
    )
    show(stack.up(QUIET))
    show_key(sim, [SCHEDULED] * 2 + [LIVE] * 2, primary=3, rotates=True)

    narrate("5. pulumi destroy", "Again nothing is left live.")
    show(stack.destroy(QUIET))
    show_key(sim, [SCHEDULED] * 4, primary=3, rotates=False)
    expect(list(stack.resources()), [], "what the stack holds")

    narrate("Done", "The stack is empty, no version is live, and the key does not rotate.")
    return stack


def show_key(sim: Sim, states: list[str], primary: int, rotates: bool) -> None:
    """Shows the simulator's own state, which must be this one."""
    key = sim.kms("GET", key_name(sim))
    versions = sim.kms("GET", f"{key['name']}/cryptoKeyVersions")["cryptoKeyVersions"]
    found_primary = number(key["primary"]["name"])
    rotation = f"every {key.get('rotationPeriod')}" if "nextRotationTime" in key else "off"
    lines = [f"rotation   {rotation}"]
    for version in versions:
        role = " (primary)" if number(version["name"]) == found_primary else ""
        lines.append(f"version {number(version['name'])}  {version['state']}{role}")
    report(f"The simulator now has {key['name']}", lines)

    expect([version["state"] for version in versions], states, "the versions")
    expect(found_primary, primary, "the primary version")
    expect(rotation != "off", rotates, "whether the key rotates")


def key_name(sim: Sim) -> str:
    return f"projects/{sim.project}/locations/europe-west1/keyRings/app/cryptoKeys/orders"


def number(version: str) -> int:
    return int(version.rpartition("/")[2])
