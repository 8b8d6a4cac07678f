"""AWS: EC2 calls a new instance profile invalid until it has heard of it."""

import re

from harness.cli import Json, Run
from harness.sim import Sim
from harness.stack import Stack
from stories.stage import QUIET, Stage, expect, narrate, report, show

LAG_SECONDS = 300


def tell(stage: Stage) -> Stack:
    sim, stack = stage.sim, stage.example("aws-python")

    narrate("1. pulumi up", "It starts an instance that has no profile.")
    expect(show(stack.up(QUIET)).counts, {"create": 1}, "the steps")

    narrate(
        "2. pulumi up, with a new role and profile",
        "AWS refuses each for five minutes. The simulator's clock is moved on meanwhile.",
    )
    sim.control("PATCH", "settings", {"aws": {"propagationSeconds": LAG_SECONDS}})
    stack.set_config({"withProfile": "true"})
    up = stack.start_up(QUIET, "--skip-preview=false")
    for action in ("AddRoleToInstanceProfile", "AssociateIamInstanceProfile"):
        end_lag_after_a_retry(sim, up, action)
    expect(show(up.wait()).counts, {"create": 3, "update": 1}, "the steps")
    lines = (re.sub(r", request ID [^)]*", "", line) for line in up.status_lines if line)
    report("The status lines said", dict.fromkeys(lines))
    attempts = calls(sim, "AssociateIamInstanceProfile")
    report("EC2 answered", (f"{it['status']}  {it['action']}" for it in attempts))
    statuses = [it["status"] for it in attempts]
    expect(statuses, [400] * max(1, len(statuses) - 1) + [200], "EC2's answers")

    outputs, live = stack.outputs(), sim.control("GET", "state")["aws"]
    instance = live[f"instance/{outputs['instanceId']}"]
    expect(instance["iamInstanceProfile"], outputs["profile"], "the instance's profile")

    narrate("Done", f"{outputs['instanceId']} has the profile {outputs['profile']}, in one run.")
    return stack


def end_lag_after_a_retry(sim: Sim, up: Run, action: str) -> None:
    up.wait_for(lambda: len(calls(sim, action)) > 1, f"{action} was tried again")
    sim.advance(LAG_SECONDS)


def calls(sim: Sim, action: str) -> list[Json]:
    return [request for request in sim.requests() if request.get("action") == action]
