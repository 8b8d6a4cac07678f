"""AWS with the real CLI: the example's story, against moto on loopback."""

from harness.paths import ROOT
from harness.process import wait_until


def test_an_instance_gets_a_new_profile_on_a_second_up(project, sim):
    stack = project(ROOT / "examples" / "aws-python")
    assert stack.up().counts == {"create": 1}

    sim.control("PATCH", "settings", {"aws": {"propagationSeconds": 300}})
    stack.set_config({"withProfile": "true"})
    run = stack.start_up("--skip-preview=false")
    for action in ("AddRoleToInstanceProfile", "AssociateIamInstanceProfile"):
        wait_until(lambda a=action: len(calls(sim, a)) > 1 or not run.running, f"{action} to lag")
        sim.advance(300)
    assert run.wait().counts == {"create": 3, "update": 1}
    statuses = [request["status"] for request in calls(sim, "AssociateIamInstanceProfile")]
    assert (statuses[0], statuses[-1], statuses.count(200)) == (400, 200, 1)

    outputs, live = stack.outputs(), sim.control("GET", "state")["aws"]
    assert live[f"instance/{outputs['instanceId']}"]["iamInstanceProfile"] == outputs["profile"]
    [policy] = (it["_policy"] for name, it in live.items() if name.startswith("role-policy/"))
    assert '"Resource": "arn:aws:iam::123456789012:role/app-' in policy

    assert stack.refresh().counts == {"same": 4}
    assert stack.destroy().counts == {"delete": 4}
    assert sim.control("GET", "state")["aws"] == {}


def calls(sim, action):
    return [it for it in sim.requests() if it.get("action") == action]
