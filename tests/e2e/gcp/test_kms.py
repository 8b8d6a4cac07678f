"""Rings, keys and versions under the real CLI, with every request checked against Google's API."""

from support.discovery import check_requests, find_method
from support.kms import RING, configure, key_id, program, version_states

STORY = """
    changed = {changed}
    key = Key(
        "key", name="key", key_ring=ring.id, destroy_scheduled_duration="86400s",
        rotation_period="172800s" if changed else "86400.0s",
        labels={{"team": "b"}} if changed else {{"team": "a", "old": "x"}},
        key_access_justifications_policy={{
            "allowed_access_reasons": ["CUSTOMER_INITIATED_ACCESS"] if changed else [],
        }},
    )
    Version("extra", crypto_key=key.id, state="ENABLED" if changed else "DISABLED")
    Key(
        "signing", name="signing", key_ring=ring.id, purpose="ASYMMETRIC_SIGN",
        version_template={{
            "algorithm": "EC_SIGN_P384_SHA384" if changed else "EC_SIGN_P256_SHA256",
            "protection_level": "HSM",
        }},
    )
    external = Key(
        "external", name="external", key_ring=ring.id, skip_initial_version_creation=True,
        version_template={{
            "algorithm": "EXTERNAL_SYMMETRIC_ENCRYPTION", "protection_level": "EXTERNAL",
        }},
    )
    Version("held", crypto_key=external.id, external_protection_level_options={{
        "external_key_uri": f"https://ekm.example/{{changed}}",
    }})
    Key(
        "empty", name="empty", key_ring=ring.id, import_only=True,
        skip_initial_version_creation=True,
    )
"""


def test_the_kms_story_makes_only_requests_that_google_documents(project, sim):
    stack = project(program(STORY.format(changed=False)))
    assert stack.preview().counts == {"create": 7}
    assert sim.requests() == []
    assert stack.up().counts == {"create": 7}

    stack.write(program(STORY.format(changed=True)))
    updated = stack.up("--refresh").operations
    assert {name for name in updated if updated[name] == "update"} == {
        "key",
        "extra",
        "signing",
        "held",
    }
    assert sim.kms("GET", key_id("key"))["rotationPeriod"] == "172800s"

    sim.kms("POST", f"{key_id('key')}/cryptoKeyVersions/2:destroy", {})
    sim.control(
        "POST", "google/seedVersions", {"key": key_id("key"), "count": 3, "state": "ENABLED"}
    )
    configure(sim, disableBeforeDestroy=True, paging={"maxPageSize": 2})
    destroy = stack.destroy()
    configure(sim, paging=None)
    assert destroy.counts == {"delete": 7}
    assert "5 versions can be restored until" in destroy.output
    assert f"{RING} remains in the project" in destroy.output
    assert version_states(sim, "key") == ["DESTROY_SCHEDULED"] * 5
    assert "nextRotationTime" not in sim.kms("GET", key_id("key"))

    grant = {"role": "roles/cloudkms.admin", "members": ["user:ops@example.com"]}
    sim.kms("POST", f"{key_id('key')}:setIamPolicy", {"policy": {"bindings": [grant]}})
    again = stack.up()
    assert again.counts == {"create": 7}
    (warning,) = (it for it in again.messages("warning") if "steady restore`" not in it)
    assert "roles/cloudkms.admin to user:ops@example.com" in warning
    assert sim.kms("GET", key_id("key"))["primary"]["name"].endswith("/6")
    assert stack.preview("--refresh", "--expect-no-changes").messages("warning") == []

    requests = sim.requests()
    check_requests(requests)
    prefix = "cloudkms.projects.locations.keyRings."
    assert {find_method(request)["id"].removeprefix(prefix) for request in requests} == {
        "create",
        "get",
        *(
            f"cryptoKeys.{method}"
            for method in ("create", "get", "patch", "getIamPolicy", "updatePrimaryVersion")
        ),
        *(
            f"cryptoKeys.cryptoKeyVersions.{method}"
            for method in ("create", "get", "list", "patch", "destroy")
        ),
    }


def test_a_ring_and_fifty_keys_take_fifty_one_requests(project, sim):
    keys = 'for n in range(50): Key(f"key-{n}", key_ring=ring.id, rotation_period="86400s")'
    stack = project(program(keys), env={"PULUMI_SKIP_CHECKPOINTS": "true"})
    assert stack.up("--skip-preview=false").counts == {"create": 51}
    assert len(sim.requests()) == 51


def test_an_immutable_change_under_a_fixed_name_is_refused(project, sim):
    keys = """
        Key("fixed", name="fixed", key_ring=ring.id, destroy_scheduled_duration="{}")
        Key("auto", key_ring=ring.id, destroy_scheduled_duration="{}")
    """
    stack = project(program(keys.format("86400s", "86400s")))
    stack.up()
    old = stack.resources()["auto"]["outputs"]["name"]
    sim.clear_requests()

    stack.write(program(keys.format("172800s", "86400s")))
    refused = stack.up(fails=True).output
    assert f"`destroyScheduledDuration` cannot change on {key_id('fixed')}" in refused
    assert sim.requests() == []

    # A generated name is generated again, so that key can be replaced.
    stack.write(program(keys.format("86400s", "172800s")))
    warning, deadline = stack.up().messages("warning")
    assert "can be restored until" in deadline
    assert f"destroys every version of {key_id(old)}" in warning
    new = stack.resources()["auto"]["outputs"]["name"]
    assert version_states(sim, old) == ["DESTROY_SCHEDULED"]
    assert version_states(sim, new) == version_states(sim, "fixed") == ["ENABLED"]
