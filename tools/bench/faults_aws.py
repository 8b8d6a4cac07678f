"""Fault scenarios of AWS."""

from functools import partial

from bench.declarations import PROFILE, ROLE, Resource, instance
from bench.faults import LOST_REPLY, Outcomes, Scenario, compare, count, meet
from bench.rig import Rig
from bench.side import Ending, Side
from harness.cli import Json

KEY = Resource("aws_kms_key", "key", {"description": "bench"})
WITH_PROFILE = [ROLE, PROFILE, instance(iam_instance_profile=PROFILE["name"])]
SHORT_LAG, LONG_LAG = 20, 150


def live(side: Side, kind: str) -> dict[str, Json]:
    """By ID."""
    objects = side.sim.control("GET", "state")["aws"].items()
    return {name.split("/", 1)[1]: it for name, it in objects if name.startswith(f"{kind}/")}


def instance_profile(side: Side) -> str | None:
    (server,) = live(side, "instance").values()
    return str(server["iamInstanceProfile"] or "") or None


def profile_state(side: Side) -> str:
    return f"the instance has {'its' if instance_profile(side) else 'no'} profile"


def census(side: Side, kind: str) -> str:
    return count(len(live(side, kind)), f"live {kind}")


def lagging_profile(side: Side, seconds: int) -> Ending:
    side.up([ROLE, instance()]).checked()
    # Only the profile is to be new.
    side.sim.advance(seconds)
    side.sim.control("PATCH", "settings", {"aws": {"propagationSeconds": seconds}})
    return side.up(WITH_PROFILE)


def mistyped_profile(side: Side) -> Ending:
    side.up([instance()]).checked()
    return side.up([instance(iam_instance_profile="mistyped")])


def lost_association(side: Side) -> Ending:
    side.up([instance()]).checked()
    return meet(
        side, LOST_REPLY, lambda: side.up(WITH_PROFILE), action="AssociateIamInstanceProfile"
    )


def lost_create(side: Side, resource: Resource, action: str) -> Ending:
    return meet(side, LOST_REPLY, lambda: side.up([resource]), action=action)


def destroy_over_pending(side: Side) -> Ending:
    side.up([KEY]).checked()
    (key,) = live(side, "key")
    side.sim.aws("kms", "ScheduleKeyDeletion", KeyId=key)
    return side.destroy()


roles, keys = partial(census, kind="role"), partial(census, kind="key")

# The slowest first.
SCENARIOS = [
    Scenario(
        f"A new profile takes {LONG_LAG} s to reach EC2",
        partial(lagging_profile, seconds=LONG_LAG),
        profile_state,
    ),
    Scenario("A profile's name is mistyped", mistyped_profile, profile_state),
    Scenario(
        f"A new profile takes {SHORT_LAG} s to reach EC2",
        partial(lagging_profile, seconds=SHORT_LAG),
        profile_state,
    ),
    Scenario("The reply to AssociateIamInstanceProfile is lost", lost_association, profile_state),
    Scenario(
        "The reply to CreateRole is lost",
        partial(lost_create, resource=ROLE, action="CreateRole"),
        roles,
    ),
    Scenario(
        "The reply to CreateKey is lost",
        partial(lost_create, resource=KEY, action="CreateKey"),
        keys,
    ),
    Scenario("Destroy, when a key is already pending deletion", destroy_over_pending, keys),
]


def measure(rig: Rig) -> list[Outcomes]:
    return compare(rig, "aws", SCENARIOS)
