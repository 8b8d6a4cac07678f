"""AWS with the real CLI: the example's story, against moto on loopback."""

from stories import profile


def test_an_instance_gets_a_new_profile_on_a_second_up(stage, sim):
    stack = profile.tell(stage)
    live = sim.control("GET", "state")["aws"]
    [policy] = (it["_policy"] for name, it in live.items() if name.startswith("role-policy/"))
    assert '"Resource": "arn:aws:iam::123456789012:role/app-' in policy

    assert stack.refresh().counts == {"same": 4}
    assert stack.destroy().counts == {"delete": 4}
    assert sim.control("GET", "state")["aws"] == {}
