"""Both routes of docs/guides/migration.md, from stacks that pulumi-gcp's SDK made."""

import json
import re
from textwrap import dedent

import pytest

from harness.cli import name_of
from harness.paths import VERSION
from support.incumbent import copy_settings, install_incumbent, rewrite_state, takeover

# A program moves by what `kms` names, and by nothing else.
IMPORTS = (
    "import pulumi, pulumi_gcp, pulumi_steady\nfrom pulumi import ResourceOptions as Options\n"
)
INCUMBENT = IMPORTS + "kms = pulumi_gcp.kms\n"
STEADY = IMPORTS + "kms = pulumi_steady.gcp.kms\n"

ROTATING_KEY = dedent("""
    ring = kms.KeyRing("ring", name="app", location="global")
    key = kms.CryptoKey("key", name="orders", key_ring=ring.id, rotation_period="86400s")
    kms.CryptoKeyVersion("version", crypto_key=key.id)
""")

# A sample for the routes. The conformance cases take over every type.
PROGRAM = dedent("""
    ring = kms.KeyRing("ring", location="global", opts=Options(protect=True))
    key = kms.CryptoKey(
        "key", key_ring=ring.id, labels={"team": "a"}, opts=Options(parent=ring, protect=True)
    )
    below = Options(parent=key)
    kms.CryptoKeyVersion("version", crypto_key=key.id, opts=below)
    pulumi_gcp.storage.Bucket("bucket", location="EU", opts=below)
    signing = {"algorithm": "EC_SIGN_P256_SHA256"}
    kms.CryptoKey("signer", key_ring=ring.id, purpose="ASYMMETRIC_SIGN", version_template=signing)
    kms.SecretCiphertext("sealed", crypto_key=key.id, plaintext="hunter2", opts=below)
    user, admin = dict(role="roles/cloudkms.viewer"), dict(role="roles/cloudkms.admin")
    ana, until = "user:ana@example.com", {"title": "t", "expression": "a/b"}
    kms.KeyRingIAMMember("ring-user", key_ring_id=ring.id, member=ana, **user)
    kms.KeyRingIAMBinding("admins", key_ring_id=ring.id, members=[ana], condition=until, **admin)
    kms.CryptoKeyIAMMember("key-user", crypto_key_id=key.id, member=ana, condition=until, **user)
    kms.CryptoKeyIAMBinding("key-admins", crypto_key_id=key.id, members=[ana], **admin)
""")

# The provider's arguments are the only way to the simulator.
WITH_PROVIDER = dedent("""
    import os
    endpoint, token = os.environ["ENDPOINT"], os.environ["TOKEN"]
    old = dict(project="chosen", kms_custom_endpoint=endpoint, access_token=token)
    new = dict(gcp_kms_custom_endpoint=endpoint, gcp_access_token=token)
    provider = {provider}
    ring = kms.KeyRing("ring", location="global", opts=Options(provider=provider))
    key = kms.CryptoKey(
        "key",
        key_ring=ring.id,
        deletion_policy=pulumi.Output.secret("DELETE"),
        opts=Options(parent=ring, provider=provider),
    )
    note = pulumi.ComponentResource("test:index:Note", "note", opts=Options(parent=key))
    note.register_outputs({{"key": key}})
""")
OLD_PROVIDER = INCUMBENT + WITH_PROVIDER.format(provider='pulumi_gcp.Provider("eu", **old)')


def with_steady_provider(arguments=""):
    return STEADY + WITH_PROVIDER.format(provider=f'pulumi_steady.Provider("eu", **new{arguments})')


@pytest.fixture
def made_by_incumbent(project, sim):
    def make(program, **options):
        stack = project(program, **options)
        stack.plugin = install_incumbent(stack)
        if "ENDPOINT" in program:
            stack.env["ENDPOINT"] = stack.env.pop("GOOGLE_KMS_CUSTOM_ENDPOINT")
            stack.env["TOKEN"] = stack.env.pop("GOOGLE_OAUTH_ACCESS_TOKEN")
        stack.up()
        sim.clear_requests()
        return stack

    return make


def the_key(sim):
    """Its rotation period, and the state of each version."""
    name = f"projects/{sim.project}/locations/global/keyRings/app/cryptoKeys/orders"
    versions = sim.kms("GET", f"{name}/cryptoKeyVersions")["cryptoKeyVersions"]
    return sim.kms("GET", name).get("rotationPeriod"), [version["state"] for version in versions]


def stuck_in_destroy(made_by_incumbent, sim):
    """Deleting the version is what makes deleting its key fail."""
    stack = made_by_incumbent(INCUMBENT + ROTATING_KEY)
    failure = stack.destroy(fails=True).output
    assert "Error 400" in failure
    assert "DESTROY_SCHEDULED" in failure
    sim.advance(86_400 + 600)
    assert the_key(sim) == ("86400s", ["DESTROY_SCHEDULED", "DESTROY_SCHEDULED", "ENABLED"])
    return stack


def test_a_stuck_destroy_ends_after_a_takeover_by_alias(made_by_incumbent, sim):
    stack = stuck_in_destroy(made_by_incumbent, sim)

    stack.write(STEADY + ROTATING_KEY)
    assert stack.up().counts == {"same": 2, "create": 1}
    assert stack.destroy().counts == {"delete": 3}
    assert the_key(sim) == (None, ["DESTROY_SCHEDULED"] * 4)


def test_a_stuck_destroy_ends_after_rewriting_the_state(made_by_incumbent, sim):
    stack = stuck_in_destroy(made_by_incumbent, sim)
    stack.plugin.unlink()

    rewrite_state(stack)
    assert stack.destroy().counts == {"delete": 2}
    assert the_key(sim) == (None, ["DESTROY_SCHEDULED"] * 3)


def test_a_takeover_by_alias_and_the_way_back_touch_nothing(made_by_incumbent, sim):
    config = {"gcp:project": "chosen", "gcp:defaultLabels": '{"env": "prod"}'}
    stack = made_by_incumbent(INCUMBENT + PROGRAM, config=config)
    before = {name: resource["id"] for name, resource in stack.resources().items()}
    assert sim.project != "chosen"

    stack.write(STEADY + PROGRAM)
    refusal = stack.up(fails=True).output
    assert "chosen" not in refusal
    assert copy_settings(stack, refusal) == {"steady:gcpProject"}
    moved = stack.up()
    assert moved.counts == {"same": len(before)}
    (warning,) = moved.messages("warning")

    copy_settings(stack, warning)
    stored = json.loads(stack.run("config", "--json").stdout)
    copied = {key: stored[key]["value"] for key in stored.keys() - config.keys()}
    assert copied == {
        "steady:gcpProject": config["gcp:project"],
        "steady:gcpDefaultLabels": config["gcp:defaultLabels"],
    }
    assert not sim.requests()

    # The way back starts from state in steady's shape.
    assert not stack.up("--refresh").messages("warning")

    go_back = dedent("""
        def from_steady(args):
            if args.type_.startswith("gcp:kms/"):
                alias = pulumi.Alias(type_="steady:gcp/kms:" + args.type_.split(":")[2])
                options = Options.merge(args.opts, Options(aliases=[alias]))
                return pulumi.ResourceTransformationResult(args.props, options)

        pulumi.runtime.register_stack_transformation(from_steady)
    """)
    stack.write(INCUMBENT + go_back + PROGRAM)
    assert stack.up().counts == {"same": len(before)}
    after = stack.resources()
    assert {name: resource["id"] for name, resource in after.items()} == before
    assert all(resource["type"].startswith("gcp:") for resource in after.values())
    assert not sim.writes()


def ids(stack):
    resources = stack.export_state()["deployment"]["resources"]
    return {name_of(it["urn"]): it.get("id") for it in resources if "providers:" not in it["type"]}


def assert_untouched(run):
    steps = [step for step in run.steps if not step["type"].startswith("pulumi:providers:")]
    assert {step["op"] for step in steps} <= {"same", "refresh"}, run.output


def providers_of(stack):
    """The packages of the plugins that serve the stack's resources."""
    resources = stack.export_state()["deployment"]["resources"]
    plugins = {
        f"{it['urn']}::{it['id']}": it["inputs"].get("name", it["type"].split(":")[2])
        for it in resources
        if it["type"].startswith("pulumi:providers:")
    }
    return {plugins[it["provider"]] for it in resources if "kms" in it["type"]}


def test_a_rewritten_state_suits_the_program_changed_or_not(made_by_incumbent, sim):
    stack = made_by_incumbent(INCUMBENT + PROGRAM, config={"gcp:project": "chosen"})
    before = ids(stack)

    _, report = rewrite_state(stack)
    assert providers_of(stack) == {"steady"}
    assert_untouched(stack.up())
    assert providers_of(stack) == {"gcp"}

    rewrite_state(stack)
    assert_untouched(stack.up("--refresh"))
    assert sim.requests()

    rewrite_state(stack)
    stack.refresh()
    assert "__meta" in stack.resources()["key"]["outputs"]
    copy_settings(stack, report)
    stack.write(STEADY + PROGRAM)
    assert_untouched(stack.up())
    assert (providers_of(stack), ids(stack), sim.writes()) == ({"steady"}, before, [])


ALIAS = ', opts=Options(aliases=[pulumi.Alias(type_="pulumi:providers:gcp")])'


def test_so_does_one_with_an_explicit_provider(made_by_incumbent, sim):
    stack = made_by_incumbent(OLD_PROVIDER)
    before = ids(stack)
    export, report = rewrite_state(stack)
    assert stack.env["TOKEN"] not in export + report
    assert providers_of(stack) == {"steady"}
    assert_untouched(stack.up("--skip-preview=false"))
    assert providers_of(stack) == {"gcp"}

    rewrite_state(stack)
    assert_untouched(stack.up("--refresh"))
    assert providers_of(stack) == {"gcp"}

    # The token is in the state alone, encrypted.
    rewrite_state(stack)
    token = stack.env.pop("TOKEN")
    sim.clear_requests()
    stack.refresh("--expect-no-changes")
    assert sim.requests()

    stack.env["TOKEN"] = token
    stack.write(with_steady_provider(', gcp_project="chosen"' + ALIAS))
    assert_untouched(stack.up())
    assert (providers_of(stack), ids(stack), sim.writes()) == ({"steady"}, before, [])


def test_an_explicit_providers_resources_are_destroyed_by_steady(made_by_incumbent, sim):
    stack = made_by_incumbent(OLD_PROVIDER)
    key = ids(stack)["key"]
    stack.plugin.unlink()
    rewrite_state(stack)
    assert stack.destroy().counts == {"delete": 4}
    assert sim.kms("GET", f"{key}/cryptoKeyVersions/1")["state"] == "DESTROY_SCHEDULED"


def asks_before_replacing(stack):
    version = stack.run("version").stdout.strip().removeprefix("v")
    return tuple(map(int, version.split(".")[:2])) >= (3, 151)


@pytest.mark.parametrize("rewritten", [False, True])
def test_a_new_explicit_provider_replaces_nothing_on_any_cli(made_by_incumbent, sim, rewritten):
    stack = made_by_incumbent(OLD_PROVIDER)
    before = ids(stack)
    if rewritten:
        rewrite_state(stack)
    stack.write(with_steady_provider())
    if not asks_before_replacing(stack):
        assert "alias of the type `pulumi:providers:gcp`" in stack.preview(fails=True).output
        stack.write(with_steady_provider(ALIAS))
    assert_untouched(stack.up())
    assert (ids(stack), sim.writes()) == (before, [])


def test_an_explicit_provider_is_split_only_where_that_is_safe(made_by_incumbent, sim):
    def bucket(provider):
        return f'pulumi_gcp.storage.Bucket("b", location="EU", opts=Options(provider={provider}))'

    stack = made_by_incumbent(OLD_PROVIDER + bucket("provider"))
    before, safe = ids(stack), asks_before_replacing(stack)
    _, report = rewrite_state(stack)
    assert ("--split" in report) != safe
    assert providers_of(stack) == {"steady" if safe else "gcp"}
    assert_untouched(stack.up())

    rewrite_state(stack, "--split")
    stack.write(with_steady_provider() + bucket('pulumi_gcp.Provider("eu", **old)'))
    assert_untouched(stack.up())
    assert (providers_of(stack), ids(stack), sim.writes()) == ({"steady"}, before, [])


def test_a_state_that_has_steadys_types_and_the_incumbents_outputs_works(made_by_incumbent, sim):
    """Release 0.1.0's `takeover` wrote such states."""
    stack = made_by_incumbent(INCUMBENT + ROTATING_KEY)
    text = re.sub(r"gcp:kms/\w+:", "steady:gcp/kms:", json.dumps(stack.export_state()))
    own = f"providers:steady::default_{VERSION.replace('.', '_')}"
    text = re.sub(r"providers:gcp::default\w+", own, text)
    state = json.loads(text.replace("providers:gcp", "providers:steady"))
    for resource in state["deployment"]["resources"]:
        if resource["type"] == "pulumi:providers:steady":
            resource["inputs"] = resource["outputs"] = {"gcpProject": "p-1234", "version": VERSION}
    stack.import_state(state)
    assert rewrite_state(stack)[1] == "Nothing was moved.\n"

    stack.write(STEADY + ROTATING_KEY)
    assert stack.up().counts == {"same": 3}
    assert stack.destroy().counts == {"delete": 3}
    assert the_key(sim) == (None, ["DESTROY_SCHEDULED"] * 2)


@pytest.mark.parametrize("route", ["rewritten", "switched"])
def test_an_explicit_providers_deletion_policy_is_kept(made_by_incumbent, sim, route):
    def program(text):
        return text.replace('deletion_policy=pulumi.Output.secret("DELETE"),', "")

    old = program(OLD_PROVIDER).replace("**old", '**old, deletion_policy="PREVENT"')
    stack = made_by_incumbent(old)
    if route == "rewritten":
        rewrite_state(stack)
    else:
        stack.write(program(with_steady_provider(ALIAS)))
        assert stack.up().operations["key"] == "update"
        assert_untouched(stack.up())
    stack.refresh()
    assert "PREVENT" in stack.destroy(fails=True).output
    assert not sim.writes()


def check_explicit_takeover(stack, sim, program, counts):
    stack.write(program)
    moved = stack.up()
    assert moved.counts == counts
    (warning,) = moved.messages("warning")
    assert warning.endswith("`eu` these arguments:\n    gcpProject (was gcp:project)")
    assert not sim.requests()


def test_an_explicit_provider_with_an_alias_moves_on_any_cli(made_by_incumbent, sim):
    stack = made_by_incumbent(OLD_PROVIDER)
    check_explicit_takeover(stack, sim, with_steady_provider(ALIAS), {"same": 3, "update": 1})


@pytest.mark.newest
def test_an_explicit_provider_needs_no_alias_on_a_new_cli(made_by_incumbent, sim):
    stack = made_by_incumbent(OLD_PROVIDER)
    check_explicit_takeover(
        stack, sim, with_steady_provider(), {"same": 3, "create": 1, "delete": 1}
    )


@pytest.mark.newest
def test_a_version_4_export_with_its_secrets_shown_is_rewritten(made_by_incumbent, sim):
    follower = dedent("""
        options = Options(replace_with=[key], deleted_with=ring)
        pulumi_gcp.storage.Bucket("bucket", location="EU", opts=options)
        note = pulumi.ComponentResource("test:index:Note", "note")
        note.register_outputs({"hidden": pulumi.Output.secret({"key": key})})
    """)
    stack = made_by_incumbent(INCUMBENT + ROTATING_KEY + follower)
    export, _ = rewrite_state(stack, secrets=True)
    assert json.loads(export)["version"] == 4
    assert providers_of(stack) == {"steady"}

    stack.write(STEADY + ROTATING_KEY + follower)
    assert stack.up().counts == {"same": 5}
    assert not sim.requests()


def test_the_command_prints_an_export_only_when_it_has_one(tmp_path):
    empty = b'{"version": 3, "deployment": {}}'
    file = tmp_path / "old.json"
    file.write_bytes(empty)
    assert json.loads(takeover(b"", file)[0]) == json.loads(empty)
    assert takeover(empty, "--check") == (b"", "Nothing was moved.\n")

    for export, arguments, complaint in [
        (b"error: no stack selected", [], "not an exported stack"),
        (empty, ["--type=gcp:storage/bucket:Bucket"], "gcp:kms/keyRing:KeyRing"),
        (empty, ["--urn", "urn:pulumi:dev::app::gcp:kms/keyRing:KeyRing::8080"], "has no resource"),
        (empty, [tmp_path / "missing.json"], "missing.json"),
    ]:
        output, error = takeover(export, *arguments, fails=True)
        assert not output
        assert complaint in error
