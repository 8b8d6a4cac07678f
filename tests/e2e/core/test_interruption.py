"""Nothing is made twice or lost when the real CLI is stopped in mid-create."""

from support.kms import configure, program, version_states


def wait_for_the_lost_reply(up, sim):
    up.wait_for(lambda: any(request["fault"] for request in sim.requests()), "the create was sent")


def test_ctrl_c_leaves_what_exists_in_the_state(project, sim):
    configure(sim, generationSeconds=3600)
    stack = project(
        program("""
            Key("pending", name="pending", key_ring=ring.id, **SIGNING)
            unanswered = Key("unanswered", name="unanswered", key_ring=ring.id)
            Version("extra", crypto_key=unanswered.id)
        """)
    )
    sim.inject("appliedThenNoAnswer", method="POST", path="/cryptoKeyVersions")
    up = stack.start_up()
    wait_for_the_lost_reply(up, sim)
    up.wait_for(lambda: up.status_lines, "the other key was waited for")

    up.interrupt()
    assert "the next `pulumi up` finishes it" in up.wait(fails=True).output
    assert stack.resources().keys() == {"ring", "pending", "unanswered", "extra"}

    sim.advance(3600)
    sim.clear_requests()
    assert stack.up().counts == {"same": 3, "update": 1}
    assert sim.writes() == []
    assert version_states(sim, "pending") == ["ENABLED"]
    assert version_states(sim, "unanswered") == ["ENABLED"] * 2
