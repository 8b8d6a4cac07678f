"""Nothing of anyone else's is touched, whatever the real CLI is asked to do."""

import json
from contextlib import closing
from http.client import HTTPConnection
from textwrap import dedent

import pytest

from harness.paths import built
from harness.sim import Sim
from support.kms import PREAMBLE, RING, key_id, make_key, program, version_states

KEY = 'Key("key", name="key", key_ring=ring.id)'
TAKEN = f"{key_id('key')} already exists and is live"


def test_two_stacks_cannot_hold_one_key(project, sim):
    # They have the same name in different backends, and so the same URNs.
    first, second = project(program(KEY)), project(program(KEY))
    first.up()
    assert TAKEN in second.up(fails=True).output
    assert second.resources().keys() == {"ring"}

    # Once the first has let go of it, a stale copy of its state cannot reach the key any more.
    stale = first.export_state()
    first.destroy()
    second.up()
    first.import_state(stale)
    (warning,) = first.destroy().messages("warning")
    assert "no longer the object that this stack made" in warning
    assert version_states(sim, "key") == ["DESTROY_SCHEDULED", "ENABLED"]


def test_someone_elses_namesake_is_neither_adopted_nor_deleted(project, sim):
    theirs = make_key(sim, "key")
    stack = project(program(KEY))
    output = stack.up(fails=True).output
    assert TAKEN in output
    assert "interrupted" not in output
    assert sim.kms("GET", key_id("key")) == theirs

    sim.control("POST", "google/erase", {"name": key_id("key")})
    stack.up()
    sim.control("POST", "google/erase", {"name": key_id("key")})
    theirs = make_key(sim, "key")
    (warning,) = stack.destroy().messages("warning")
    assert "left in place" in warning
    assert sim.kms("GET", key_id("key")) == theirs


def test_a_rename_needs_an_alias_and_a_replacement_needs_another_name(project, sim):
    def declare(name, options="", ring="ring"):
        key = f'Key("{name}", name="key", key_ring=ring.id, opts=ResourceOptions({options}))'
        stack.write(program(key, ring))

    stack = project(program(KEY))
    stack.up()

    declare("renamed")
    assert "give it the `aliases` option" in stack.up(fails=True).output
    # A ring needs none: the new resource reuses it, and the old one's delete leaves it alone.
    declare("renamed", 'aliases=[pulumi.Alias(name="key")]', ring="other")
    renamed = stack.up()
    assert renamed.operations == {"other": "create", "renamed": "same", "ring": "delete"}
    (warning,) = renamed.messages("warning")
    assert f"{RING} was left in place" in warning

    replace = ("--replace", stack.resources()["renamed"]["urn"])
    assert "give this one another name" in stack.up(*replace, fails=True).output
    assert version_states(sim, "key") == ["ENABLED"]

    declare("renamed", "delete_before_replace=True", ring="other")
    assert "Remove `deleteBeforeReplace`" in stack.up(*replace, fails=True).output
    assert version_states(sim, "key") == ["ENABLED"]


def test_a_renamed_key_outlives_a_run_that_goes_on_and_a_move_to_another_provider(project, sim):
    stack = project(program(KEY))
    stack.up()
    renamed = 'Key("renamed", name="key", key_ring=ring.id, opts=ResourceOptions({}))'
    own = 'provider=Provider("own")'

    stack.write(program(renamed.format(own)))
    output = stack.up("--continue-on-error", fails=True).output
    assert "the resource `renamed` has not come up" in output

    stack.write(program(renamed.format(f'{own}, import_="{key_id("key")}"')))
    assert "because the resource `renamed` holds it" in stack.up("--skip-preview=false").output
    assert stack.resources().keys() == {"ring", "own", "renamed"}
    assert version_states(sim, "key") == ["ENABLED"]


def test_a_reverted_replacement_takes_the_original_key_back(project, sim):
    stack = project(program(KEY))
    stack.up()
    second = KEY.replace('name="key"', 'name="second"')
    stack.write(program(f"{second}.id.apply(lambda _: 1 / 0)"))
    stack.up(fails=True)

    stack.write(program(KEY))
    assert "so it is taken back" in stack.up().output
    assert stack.resources()["key"]["id"] == key_id("key")
    assert version_states(sim, "key") == ["ENABLED"]
    assert version_states(sim, "second") == ["DESTROY_SCHEDULED"]


@pytest.mark.newest
def test_a_destroy_that_runs_the_program_is_not_taken_for_a_declaration(project, sim):
    stack = project(program(f'{KEY}.id.apply(lambda id: Key.get("seen", id))'))
    stack.up()
    stack.destroy("--run-program")
    assert version_states(sim, "key") == ["DESTROY_SCHEDULED"]


def test_a_new_provider_version_or_new_credentials_replace_nothing(project, sim):
    keys = dedent("""
        options = ResourceOptions(version={version!r})
        own = Provider("own", gcp_access_token={token!r}, gcp_project={project!r}, opts=options)
        for name, opts in [("default", options), ("own", ResourceOptions(provider=own))]:
            ring = gcp.kms.KeyRing(name + "-ring", location="global", opts=opts)
            Key(name + "-key", key_ring=ring.id, opts=opts)
    """)
    old_token = sim.env["GOOGLE_OAUTH_ACCESS_TOKEN"]
    stack = project(PREAMBLE + keys.format(version="0.0.1", token=old_token, project=sim.project))
    stack.install_plugin(built("pulumi-resource-steady"), "0.0.1")
    stack.up()
    sim.clear_requests()

    token = another_token(sim)
    stack.write(PREAMBLE + keys.format(version=None, token=token, project="another"))
    stack.set_config({"steady:gcpAccessToken": token, "steady:gcpProject": "another"})
    steps = stack.up().steps
    assert [step["op"] for step in steps if step["type"].startswith("steady:")] == ["same"] * 4

    stack.refresh("--expect-no-changes")
    assert sim.writes() == []
    assert {request["principal"].partition("@")[0] for request in sim.requests()} == {"machine"}


def another_token(sim):
    with closing(HTTPConnection(sim.url.removeprefix("http://"))) as connection:
        route = "/computeMetadata/v1/instance/service-accounts/default/token"
        connection.request("GET", route, headers={"Metadata-Flavor": "Google"})
        token = json.load(connection.getresponse())["access_token"]
    sim.clear_requests()
    return token


def test_another_server_cannot_say_that_a_key_is_gone(project, sim):
    stack = project(program(KEY))
    stack.up()

    with closing(Sim()) as other:
        stack.env |= other.env
        for run in (stack.refresh(fails=True), stack.destroy(fails=True)):
            assert f"{key_id('key')} was made in {sim.url.removeprefix('http://')}" in run.output
        assert other.writes() == []
    assert stack.resources().keys() == {"ring", "key"}
