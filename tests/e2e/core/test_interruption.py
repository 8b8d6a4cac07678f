"""Nothing is made twice or lost when the real CLI is stopped in mid-create."""

import pytest

from harness.process import run, wait_until
from support.kms import configure, key_id, program, version_states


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


PLAIN = """Key("it's my key", name="key", key_ring=ring.id, rotation_period="86400s")"""
NESTED = """
    own = Provider("own", gcp_request_timeout="5m")
    parent = pulumi.ComponentResource("my:index:Parent", "parent")
    options = ResourceOptions(parent=parent, provider=own)
    Key("key", name="key", key_ring=ring.id, labels={"team": "a"}, opts=options)
"""


@pytest.mark.parametrize("key", [PLAIN, NESTED], ids=["plain", "with a parent and a provider"])
def test_after_kill_9_the_printed_command_recovers_the_key(project, sim, key):
    stack = project(program(key))
    sim.inject("appliedThenNoAnswer", method="POST", path="/cryptoKeys")
    up = stack.start_up()
    wait_for_the_lost_reply(up, sim)

    def plugins():
        return [command for command in up.children().values() if "resource-steady" in command]

    assert plugins()
    up.kill()
    wait_until(lambda: not plugins(), "the plugin to end")

    stack.run("cancel", "--yes")
    advice = stack.up(fails=True).output
    assert "an interrupted run probably left it" in advice
    (command,) = {line.strip() for line in advice.splitlines() if "  pulumi import " in line}
    if key == NESTED:
        state = stack.resources()
        more = f"--parent '{state['parent']['urn']}'"
        if "add `--provider" in advice:
            more += f" --provider 'own={state['own']['urn']}'"
        command = command.replace(" -- ", f" {more} -- ")
    # The variable stands for the user's "yes".
    run("sh", "-c", command, env=stack.env | {"PULUMI_SKIP_CONFIRMATIONS": "1"}, cwd=stack.folder)

    sim.clear_requests()
    assert "`pulumi refresh --clear-pending-creates`" in advice
    stack.refresh("--clear-pending-creates")
    again = stack.up()
    assert again.counts.keys() == {"same"}
    assert again.messages("warning") == []
    assert sim.writes() == []
    stack.destroy()
    assert version_states(sim, "key") == ["DESTROY_SCHEDULED"]
    assert "nextRotationTime" not in sim.kms("GET", key_id("key"))
