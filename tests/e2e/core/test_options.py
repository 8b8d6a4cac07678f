"""What every resource gets from the lifecycle layer, as the real CLI shows it."""

import json
import re

import pytest

from support.kms import RING, configure, key_id, make_key, program, version_states


def test_drift_is_repaired_except_where_changes_are_ignored(project, sim):
    keys = """
        key = Key(
            "key", name="key", key_ring=ring.id, rotation_period="86400s",
            labels={{"team": "{}", "cost-centre": "a"}},
            opts=ResourceOptions(ignore_changes=['labels["cost-centre"]']),
        )
        Version("extra", crypto_key=key.id)
    """
    stack = project(program(keys.format("a")))
    stack.up()
    labels = sim.kms("GET", key_id("key"))["labels"] | {"cost-centre": "theirs", "added": "x"}
    drift = {"labels": labels, "rotationPeriod": "172800s"}
    sim.kms("PATCH", f"{key_id('key')}?updateMask=labels,rotationPeriod", drift)
    sim.kms("POST", f"{key_id('key')}/cryptoKeyVersions/2:destroy", {})
    sim.clear_requests()

    (warning,) = stack.refresh().messages("warning")
    assert re.search(r"Versions/2 is scheduled for destruction .* until 20\d\d-", warning)
    stack.write(program(keys.format("b")))
    preview = stack.preview("--diff")
    assert preview.operations == {"ring": "same", "key": "update", "extra": "create"}
    assert re.search(r'~ rotationPeriod *: "172800s" => "86400s"', preview.output)
    assert re.search(r'~ team *: "a" => "b"', preview.output)
    assert sim.writes() == []

    stack.up()
    key = sim.kms("GET", key_id("key"))
    assert (key["rotationPeriod"], key["labels"]) == ("86400s", labels | {"team": "b"})


def test_existing_objects_are_imported_and_read_without_a_write(project, sim):
    make_key(sim, "by-command", labels={"team": "a"})
    make_key(sim, "by-option", rotationPeriod="86400s", nextRotationTime="2100-01-01T00:00:00Z")
    make_key(sim, "looked-up", destroyScheduledDuration="172800s")
    stack = project()
    token = "steady:gcp/kms:CryptoKey"
    assert (
        "does not exist" in stack.import_resource(token, "no", "global/ring/no", fails=True).output
    )
    stack.import_resource(token, "command", "global/ring/by-command", "--out=generated.py")

    # The program is the code that the CLI wrote, and then the other two ways.
    stack.write(
        (stack.folder / "generated.py").read_text()
        + f"""
from pulumi_steady import gcp

gcp.kms.KeyRing(
    "ring", name="ring", location="global", opts=pulumi.ResourceOptions(import_="{RING}")
)
gcp.kms.CryptoKey(
    "option", name="by-option", key_ring="global/ring", rotation_period="86400.0s",
    opts=pulumi.ResourceOptions(import_="{key_id("by-option")}"),
)
found = gcp.kms.CryptoKey.get("found", "steady-sim/global/ring/looked-up")
pulumi.export("found", [found.key_ring, found.destroy_scheduled_duration, found.primaries[0].state])
"""
    )
    operations = stack.up().operations
    assert operations == {"command": "same", "ring": "import", "option": "import", "found": "read"}
    assert stack.outputs()["found"] == [RING, "172800s", "ENABLED"]
    stack.up("--refresh", "--expect-no-changes")
    assert sim.writes() == []

    stack.destroy()
    assert version_states(sim, "by-command") == ["DESTROY_SCHEDULED"]
    assert version_states(sim, "by-option") == ["DESTROY_SCHEDULED"]
    assert version_states(sim, "looked-up") == ["ENABLED"]


def test_a_timeout_keeps_the_key_and_the_next_up_finishes_it(project, sim):
    configure(sim, generationSeconds=3600)
    sim.inject("throttled", method="POST", path="keyRings")
    stack = project(
        program("""
            timeouts = ResourceOptions(custom_timeouts=pulumi.CustomTimeouts(create="3s"))
            Key("key", name="key", key_ring=ring.id, **SIGNING, opts=timeouts)
        """)
    )
    up = stack.up(fails=True)
    waiting = "waiting for version 1 to leave PENDING_GENERATION"
    assert up.status_lines[0].startswith(f"retrying: cannot create {RING}")
    assert waiting in up.status_lines
    assert f"timed out after 3s ({waiting})" in up.output

    # A refresh makes the engine forget that the create failed.
    stack.refresh()
    sim.advance(3600)
    assert stack.up().operations == {"ring": "same", "key": "update"}
    assert version_states(sim, "key") == ["ENABLED"]
    assert "unfinished" not in stack.resources()["key"]["outputs"]["__steady"]


def test_secrets_are_nowhere_in_clear(project, sim):
    keys = """
        secret = pulumi.Output.secret
        nested, whole = {{"pin": secret("{}"), "team": "open"}}, secret({{"xyzzy": "a"}})
        Key("nested", name="nested", key_ring=ring.id, labels=nested)
        Key("whole", key_ring=ring.id, rotation_period=secret("987654s"), labels=whole)
        own = Provider("own", gcp_access_token="{}", gcp_default_labels={{"code": secret("plugh")}})
        Key("own", name="own", key_ring=ring.id, opts=ResourceOptions(provider=own))
    """
    token = sim.env["GOOGLE_OAUTH_ACCESS_TOKEN"]
    stack = project(program(keys.format("hunter2", token)))
    del stack.env["GOOGLE_OAUTH_ACCESS_TOKEN"]
    # The schema says that the token is secret, whether or not the user does.
    stack.set_config({"steady:gcpAccessToken": token})
    stack.set_config({"steady:gcpDefaultLabels": '{"code": "swordfish"}'}, secret=True)

    def exposed(run):
        seen = run.output + json.dumps(stack.export_state())
        secrets = (token, "hunter", "987654", "xyzzy", "plugh", "swordfish")
        return [secret for secret in secrets if secret in seen]

    assert exposed(stack.up("--diff")) == []
    assert sim.kms("GET", key_id("own"))["labels"]["code"] == "plugh"
    stack.write(program(keys.format("hunter3", token)))
    assert exposed(stack.up("--diff", "--refresh")) == []
    labels = sim.kms("GET", key_id("nested"))["labels"]
    assert (labels["pin"], labels["code"]) == ("hunter3", "swordfish")


def test_every_problem_is_reported_at_once_and_quotes_no_secret(project, sim):
    stack = project(
        program("""
            secret = pulumi.Output.secret
            Key(
                "key", key_ring=ring.id, purpose="ENCRYPT_DECRIPT",
                rotation_period=secret("hunter2"), labels=secret({"xyzzy": "Plugh"}),
            )
        """)
    )
    output = stack.preview(fails=True).output
    assert "did you mean `ENCRYPT_DECRYPT`?" in output
    assert "`rotationPeriod` must be a number of seconds" in output
    assert "`labels` must be" in output
    assert not re.search("hunter2|xyzzy|Plugh", output)

    stack.write(program('Provider("own", gcp_kms_custom_endpoint=pulumi.Output.secret("hunter2"))'))
    output = stack.preview(fails=True).output
    assert "`steady:gcpKmsCustomEndpoint` must be" in output
    assert "hunter2" not in output
    assert sim.requests() == []


AUTO_NAMED = 'pulumi.export("name", Key("my key.v2", key_ring=ring.id).name)'


def test_a_generated_name_is_acceptable_and_stays(project):
    stack = project(program(AUTO_NAMED))
    stack.up()
    assert re.fullmatch("my-key-v2-[0-9a-f]{7}", stack.outputs()["name"])
    stack.preview("--expect-no-changes")


@pytest.mark.newest
def test_the_stacks_autonaming_setting_is_followed(project):
    stack = project(program(AUTO_NAMED))
    stack.run("config", "set", "--path", "pulumi:autonaming.mode", "disabled")
    assert "`name` is required" in stack.preview(fails=True).output

    stack.run("config", "rm", "pulumi:autonaming")
    stack.run("config", "set", "--path", "pulumi:autonaming.pattern", "${stack}-${name}")
    stack.up()
    assert stack.outputs()["name"] == "dev-my-key-v2"

    # A replacement would get this very name again.
    stack.write(program(AUTO_NAMED.replace("ring.id", "ring.id, **SIGNING")))
    assert "cannot change" in stack.preview(fails=True).output
