"""The Python SDK from its wheel, for steady's schema and for an awkward one."""

import importlib
import inspect
import json
import os
import re
import signal
import sys
from functools import partial

import pulumi
import pytest
from google.protobuf.struct_pb2 import Struct
from pulumi.runtime import rpc

from harness.paths import VERSION
from harness.process import PATIENCE_SECONDS, run
from harness.sdk import install_python_sdk
from support.generated import (
    AWKWARD,
    PROGRAMS,
    pulumi_codegen,
    schemas_for_pulumi,
    write_reference_examples,
)
from support.kms import key_id, make_key
from support.sdk_programs.recorder import Recorder, settle


@pytest.fixture(scope="module")
def sites(python_sdk, tmp_path_factory):
    return [python_sdk, install_python_sdk(tmp_path_factory.mktemp("odd"), AWKWARD)]


@pytest.fixture
def engine(sites, monkeypatch):
    for site in sites:
        monkeypatch.syspath_prepend(site)
    # Programs run in this process, where nothing else would end a hang.
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail("the program hangs"))
    signal.alarm(PATIENCE_SECONDS)
    yield Recorder()
    signal.alarm(0)


@pytest.fixture
def odd(engine):
    return importlib.import_module("pulumi_odd")


@pytest.fixture
def steady(engine):
    return importlib.import_module("pulumi_steady")


def python(*arguments, path, cwd=None):
    env = {"PYTHONPATH": os.pathsep.join(map(str, path)), "PYTHONUTF8": "1"}
    return run(sys.executable, *arguments, env=env, cwd=cwd)


def component(*providers):
    opts = pulumi.ResourceOptions(providers=providers)
    return pulumi.ComponentResource("test:index:Part", "part", None, opts)


def test_the_sdks_and_programs_pass_strict_checks_and_wrong_programs_fail(sites, tmp_path):
    examples = write_reference_examples(tmp_path, "python", ".py")
    packages = [package for site in sites for package in site.glob("pulumi_*/py.typed")]
    assert len(packages) == 2
    sources = [PROGRAMS / "typed.py", *examples, *(package.parent for package in packages)]
    python("-m", "mypy", "--strict", *sources, path=[], cwd=tmp_path)


def test_the_reference_examples_run(engine, tmp_path):
    examples = write_reference_examples(tmp_path, "python", ".py")
    for example in examples:
        before = len(engine.calls)
        engine.requests.clear()
        exec(example.read_text("utf-8"), {})
        settle()
        assert "example" in engine.requests or len(engine.calls) > before, example.name


def test_only_the_modules_that_are_used_are_loaded(sites):
    code = """if True:
        import sys, recorder, pulumi_steady as steady

        def print_packages():
            ours = (it for name, it in sys.modules.items() if name.startswith("pulumi_steady."))
            print(*sorted(it.__name__ for it in ours if hasattr(it, "__path__")))

        print(*dir(steady))
        print_packages()
        recorder.Recorder()
        recorder.settle(steady.gcp.kms.CryptoKey("key", key_ring="ring").urn)
        print_packages()
    """
    lines = python("-c", code, path=[*sites, PROGRAMS]).splitlines()
    offered, on_import, after_a_key = (line.split() for line in lines)
    assert "gcp" in offered
    assert (on_import, after_a_key) == ([], ["pulumi_steady.gcp", "pulumi_steady.gcp.kms"])


def test_the_plugin_is_named_with_its_version(sites):
    plugin = json.loads((sites[0] / "pulumi_steady" / "pulumi-plugin.json").read_text())
    assert plugin == {"resource": True, "name": "steady", "version": VERSION}


def test_descriptions_stay_text(odd):
    schema = json.loads(AWKWARD.read_text("utf-8"))
    assert inspect.getdoc(odd.Widget).split() == schema["description"].split()


def test_wrong_arguments_are_named(steady):
    with pytest.raises(TypeError, match="Missing required property 'location'"):
        steady.gcp.kms.KeyRing("ring")
    with pytest.raises(TypeError, match=r"KeyRing\(\) got an unexpected keyword argument 'zone'"):
        steady.gcp.kms.KeyRing("ring", location="global", zone="a")
    with pytest.raises(TypeError, match="takes its inputs by keyword"):
        steady.gcp.kms.KeyRing("ring", None, "global")


def test_an_unknown_input_is_refused_by_name_wherever_it_is_given(steady, odd):
    kms, iam = steady.gcp.kms, odd.cloud.iam
    amended = kms.KeyRingArgs(location="global")
    amended.zone = "hunter2"
    for use in (
        lambda **given: kms.KeyRing("ring", amended),
        partial(kms.KeyRing, "ring", kms.KeyRingArgs(location="global")),
        partial(kms.KeyRing.get, "ring", "id"),
        partial(kms.KeyRing.exists, "id"),
        partial(steady.Provider, "provider"),
        partial(kms.CryptoKeyVersionTemplateArgs, algorithm="a"),
        partial(iam.get_urls_of_role, role="r"),
        lambda **given: iam.get_urls_of_role_output(role="r", filters=[{"fieldName": "a"} | given]),
        odd.cloud.get_identity,
    ):
        with pytest.raises(TypeError, match=r"\(\) got an unexpected keyword argument 'zone'$"):
            use(zone="hunter2")


def test_a_near_miss_gets_a_suggestion(steady):
    with pytest.raises(TypeError, match=r"'keyRing'; did you mean 'key_ring'\?"):
        steady.gcp.kms.CryptoKey("key", keyRing="r")
    with pytest.raises(TypeError, match=r"did you mean 'gcp_default_labels'\?"):
        steady.Provider("provider", default_labels={})


def test_an_input_of_the_established_provider_is_refused_with_the_reason(odd):
    widget, tree = partial(odd.Widget, "widget", class_="a"), odd.deep.down.TreeArgs
    for use in (widget, partial(odd.WidgetArgs, class_="a")):
        with pytest.raises(TypeError, match="support the input 'old_style': It ends a \"string"):
            use(old_style=False)
    with pytest.raises(TypeError, match="'vein_count': Nobody counts"):
        odd.lambda_.LeafArgs(leaf_name="a", vein_count=0)
    for key in ("vein_count", "veinCount"):
        children = [{"node_name": "b"}, tree(node_name="c", leaf={"leaf_name": "d", key: 0})]
        with pytest.raises(TypeError, match=f"'tree.children.leaf.{key}': Nobody counts"):
            widget(tree={"node_name": "a", "children": children})


def test_none_is_unset_whatever_its_name(engine, odd):
    leaf = odd.lambda_.LeafArgs(leaf_name="c", vein_count=None)
    tree = odd.deep.down.TreeArgs(node_name="a", children=[{"node_name": "b", "leaf": leaf}])
    settle(odd.Widget("unset", class_="a", zone=None, old_style=None, tree=tree).urn)
    sent = engine.requests["unset"]["object"]
    assert sorted(sent) == ["class", "count", "ratio", "size", "tree"]
    assert sent["tree"]["children"] == [{"nodeName": "b", "leaf": {"leafName": "c"}}]
    odd.cloud.iam.get_urls_of_role(role="r", zone=None, filters=[{"fieldName": "a", "zone": None}])
    assert engine.calls[-1]["args"] == {"role": "r", "filters": [{"fieldName": "a"}]}


def test_an_input_inside_an_output_is_refused_before_the_engine_sees_it(sites):
    code = """if True:
        import pulumi, pulumi_odd, recorder

        engine = recorder.Recorder()
        tree = {"children": [pulumi.Output.from_input({"leaf": {"vein_count": 1}})]}
        try:
            recorder.settle(pulumi_odd.Widget("late", class_="a", tree=tree).urn)
        except TypeError as error:
            print("late" in engine.requests, error)
    """
    refusal = "Widget() does not support the input 'tree.children.leaf.vein_count': Nobody counts."
    assert python("-c", code, path=[*sites, PROGRAMS]) == f"False {refusal}\n"


def test_an_unknown_key_of_a_block_stops_the_real_engine(project, sim):
    stack = project("""
        from pulumi_steady import gcp

        template = {"algorithm": "HMAC_SHA256", "key_size": 1, "keyKind": 2, "unset": None}
        gcp.kms.CryptoKey("key", key_ring="global/ring", purpose="MAC", version_template=template)
    """)
    output = stack.up(fails=True).output
    stack.write('from pulumi_steady import Provider\nProvider("it", aws_default_tags={"a_b": []})')
    output += stack.up(fails=True).output
    refused = set(re.findall("`([^`]+)` is not a property that steady supports", output))
    setting = "steady:awsDefaultTags.a_b"
    assert refused == {"versionTemplate.key_size", "versionTemplate.keyKind", setting}
    assert sim.requests() == []


def test_inputs_may_have_the_names_of_pythons_own(engine, odd):
    names = {"self": "a", "args": "b", "str": "c", "property": "d", "outputs": "e"}
    widget = odd.Widget("widget", class_="f", opts_="g", resource_name_="h", **names)
    assert settle(widget.self, widget.opts, widget.resource_name, widget.class_) == list("aghf")
    assert engine.requests["widget"]["object"].items() >= names.items()


def test_unions_take_each_of_their_members(odd):
    one = odd.Widget("one", class_="a", one_or_many="b", text_or_leaf="c")
    many = odd.Widget("many", class_="a", one_or_many=["b"], text_or_leaf={"leaf_name": "c"})
    values = [one.one_or_many, one.text_or_leaf, many.one_or_many, many.text_or_leaf.leaf_name]
    assert settle(*values) == ["b", "c", ["b"], "c"]


def test_an_empty_secret_stays_a_secret_and_zero_is_not_unset(engine, odd, monkeypatch):
    monkeypatch.setenv("ODD_COUNT", "0")
    settle(odd.Widget("falsy", class_="", password="", ratio=0).urn)
    sent = engine.requests["falsy"]["object"]
    assert (sent["password"]["value"], sent["ratio"], sent["count"]) == ("", 0, 0)
    monkeypatch.setenv("ODD_COUNT", "many")
    with pytest.raises(ValueError, match="ODD_COUNT must hold a value of type int"):
        odd.Widget("bad", class_="")


def test_get_keeps_secrets(engine, odd):
    settle(odd.Widget.get("found", "id", password="a").urn)
    assert engine.requests["found"]["properties"]["password"]["value"] == "a"


def test_no_default_hides_a_variable_from_the_plugin(engine, odd):
    settle(odd.Provider("provider").urn)
    assert engine.requests["provider"]["object"] == {"retries": "2"}


def test_settings_are_read_when_asked_for(odd):
    assert (odd.config.retries, odd.config.tags) == (2, None)
    pulumi.runtime.set_all_config({"odd:retries": "0", "odd:tags": '{"a": "b"}'})
    assert (odd.config.retries, odd.config.tags) == (0, {"a": "b"})
    pulumi.runtime.set_all_config({})


def test_a_subclass_keeps_its_outputs(steady):
    class Key(steady.gcp.kms.CryptoKey):
        pass

    assert settle(Key("key", key_ring="ring").key_ring) == ["ring"]


def test_functions_translate_dicts_and_can_be_awaited(engine, odd):
    filters = [{"field_name": "a", "values": ["b"]}, pulumi.Output.from_input({"fieldName": "c"})]
    settle(odd.cloud.iam.get_urls_of_role_output(role="r", filters=filters))
    sent = engine.calls[-1]["args"]["filters"]
    assert sent == [{"fieldName": "a", "values": ["b"]}, {"fieldName": "c"}]

    (awaited,) = settle(odd.cloud.get_identity())
    assert (type(awaited), awaited.account_id) == (odd.cloud.GetIdentityResult, "123")


def test_a_reference_to_a_resource_becomes_an_object_of_its_class(odd):
    # Mocks that are sent a reference rebuild it on another thread's event loop, and can hang.
    (urn,) = settle(odd.cloud.iam.Role("held").urn)
    reference = Struct()
    reference.update({rpc._special_sig_key: rpc._special_resource_sig, "urn": urn, "id": "held-id"})
    role = rpc.deserialize_resource(reference)
    assert isinstance(role, odd.cloud.iam.Role)
    assert settle(role.name) == ["held"]


def test_a_resource_of_either_package_stands_for_its_name(engine, odd):
    iam = odd.cloud.iam
    ours = iam.Role("ours")
    theirs = pulumi.CustomResource("legacy:iam/role:Role", "theirs", {"name": None})
    policy = pulumi.CustomResource("legacy:iam/policy:Policy", "policy", {"policy_arn": "arn"})
    others = pulumi.Output.from_input([ours, "text", pulumi.Output.from_input(theirs)])
    settle(iam.Attachment("attachment", role=theirs, others=others, policy_arn=policy).urn)
    request = engine.requests["attachment"]
    expected = {"role": "theirs", "others": ["ours", "text", "theirs"], "policyArn": "arn"}
    assert request["object"] == expected
    assert len(request["dependencies"]) == 3

    iam.get_urls_of_role(role=ours)
    assert engine.calls[-1]["args"] == {"role": "ours"}
    with pytest.raises(TypeError, match=r"'role' takes .* not legacy:iam/policy"):
        iam.Attachment("wrong", role=policy)


def test_an_incumbents_provider_is_an_error_that_names_the_fix(steady, odd):
    def refused(verb, package):
        fix = rf"{verb} a provider of the package '{package}'.*Create a pulumi_\w+\.Provider"
        return pytest.raises(TypeError, match=fix)

    def ring(**opts):
        steady.gcp.kms.KeyRing("ring", location="global", opts=pulumi.ResourceOptions(**opts))

    gcp = importlib.import_module("pulumi_gcp").Provider("gcp")
    with refused("was given", "gcp"):
        ring(provider=gcp)
    with refused("was given", "gcp"):
        steady.gcp.kms.KeyRing.get("ring", "id", pulumi.ResourceOptions(provider=gcp))
    for opts in ({"parent": component(gcp)}, {"providers": [gcp]}, {"providers": {"gcp": gcp}}):
        with refused("inherits", "gcp"):
            ring(**opts)

    legacy = pulumi.ProviderResource("legacy", "legacy")
    with refused("was given", "legacy"):
        odd.cloud.get_identity(pulumi.InvokeOptions(provider=legacy))
    with refused("inherits", "legacy"):
        odd.cloud.get_identity_output(pulumi.InvokeOutputOptions(parent=component(legacy)))
    settle()


def test_an_incumbents_provider_is_harmless_beside_ours_or_for_another_cloud(engine, steady, odd):
    options = pulumi.ResourceOptions
    gcp = pulumi.ProviderResource("gcp", "gcp")
    ours = steady.Provider("ours", options(parent=component(gcp)))
    steady.gcp.kms.KeyRing("inherited", options(parent=component(gcp, ours)), location="us")
    steady.gcp.kms.KeyRing("given", options(parent=component(gcp), provider=ours), location="us")
    legacy = pulumi.ProviderResource("legacy", "legacy")
    odd.Widget("elsewhere", options(parent=component(legacy)), class_="a")
    settle()
    assert "providers:steady::ours" in engine.requests["inherited"]["provider"]
    assert "providers:steady::ours" in engine.requests["given"]["provider"]
    assert "provider" not in engine.requests["elsewhere"]


@pytest.mark.newest
def test_exists_asks_the_cloud_through_the_parents_provider(project, sim):
    make_key(sim, "there")
    stack = project(f"""
        import pulumi
        from pulumi_steady import Provider, gcp

        Key, Options = gcp.kms.CryptoKey, pulumi.ResourceOptions
        ours = Provider("ours", gcp_project="{sim.project}")
        part = pulumi.ComponentResource("test:index:Part", "part", None, Options(providers=[ours]))
        template = {{"algorithm": "GOOGLE_SYMMETRIC_ENCRYPTION", "protection_level": "SOFTWARE"}}
        pulumi.export("there", Key.exists("{key_id("there")}", version_template=template))
        pulumi.export("missing", Key.exists("{key_id("missing")}"))
        pulumi.export("inherited", Key.exists("global/ring/there", Options(parent=part)))
    """)
    stack.env["GOOGLE_PROJECT"] = "another-project"
    stack.up()
    assert stack.outputs() == {"there": True, "missing": False, "inherited": True}
    assert sim.writes() == []


def test_exists_names_a_runtime_that_is_too_old(steady, monkeypatch):
    monkeypatch.delattr(pulumi.runtime, "exists_resource")
    with pytest.raises(RuntimeError, match="needs a newer `pulumi`"):
        steady.gcp.kms.KeyRing.exists("id")


def assert_parity(sites, generate, scratch):
    """`generate` puts Pulumi's own SDK for a schema into a folder, and returns its root."""
    official = [generate(schema, scratch / schema.stem) for schema in schemas_for_pulumi(scratch)]
    # Pulumi's SDKs read their version from the installed metadata, which is the same as ours.
    theirs, ours = (
        json.loads(python(PROGRAMS / "parity.py", path=path)) for path in (official + sites, sites)
    )
    # Older ones also send a setting of an enum's type in JSON's quotes.
    sent = theirs["wire"]["requests"]["odd"]["object"]
    sent["size"] = sent["size"].strip('"')
    assert ours["wire"] == theirs["wire"]
    assert len(theirs["surface"]) > 500
    assert sorted(set(theirs["surface"]) - set(ours["surface"])) == []


def test_a_program_runs_alike_on_the_sdk_of_pulumis_cli(sites, bare_project, tmp_path):
    stack = bare_project()

    def generate(schema, folder):
        stack.run("package", "gen-sdk", str(schema), "--language=python", f"--out={folder}")
        return folder / "python"

    assert_parity(sites, generate, tmp_path)


@pytest.mark.newest
def test_a_program_runs_alike_on_the_sdk_of_the_newest_generator(sites, tmp_path):
    def generate(schema, folder):
        pulumi_codegen("python", schema, folder)
        return folder

    assert_parity(sites, generate, tmp_path)
