"""The SDKs' refusal to go without an established provider's setting. Both use one table."""

import json
import re
from functools import reduce
from importlib import import_module

import pulumi
import pytest

from support.generated import PROGRAMS
from support.incumbent import copy_settings
from support.sdk_programs.recorder import Recorder, settle

ROWS = json.loads((PROGRAMS / "uncopied.json").read_text())


def snake(name):
    return re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), name)


def use(steady, row):
    path = [name if name[0].isupper() else snake(name) for name in row["member"].split(".")]
    found = reduce(getattr, path, steady)
    args = {snake(name): value for name, value in row.get("args", {}).items()}
    if "id" in row:
        return found.get("it", row["id"]).urn
    if not isinstance(found, type):
        return found(**args) and None
    providers = [steady.Provider("explicit")] if row.get("explicit") else []
    part = pulumi.ComponentResource("a:b:C", "c", None, pulumi.ResourceOptions(providers=providers))
    return found("it", pulumi.ResourceOptions(parent=part), **args).urn


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row['member']}-{'-'.join(row['config'])}")
def test_an_uncopied_setting_stops_only_what_relies_on_it(row, python_sdk, monkeypatch, request):
    monkeypatch.syspath_prepend(python_sdk)
    monkeypatch.setattr("os.environ", row.get("env", {}))
    engine, steady = Recorder(), import_module("pulumi_steady")
    pulumi.runtime.set_all_config(row["config"], row.get("secrets", []))
    request.addfinalizer(lambda: pulumi.runtime.set_all_config({}, []))
    if "remedies" in row:
        with pytest.raises(pulumi.RunError) as refusal:
            use(steady, row)
        settle()
        assert [line.strip() for line in str(refusal.value).splitlines()[1:-1]] == row["remedies"]
        assert "hunter2" not in str(refusal.value)
    else:
        settle(use(steady, row))
    assert ("it" in engine.requests or bool(engine.calls)) != ("remedies" in row)


def test_a_key_goes_to_the_stacks_region_or_nowhere(project, sim):
    stack = project('from pulumi_steady import aws\naws.kms.Key("key")')
    stack.set_config({"aws:region": "eu-west-1"}, secret=True)
    refusal = stack.up(fails=True).output
    assert "eu-west-1" not in refusal
    assert "steady:awsRegion --secret" in refusal
    assert not sim.requests()

    copy_settings(stack, refusal)
    stack.up()
    assert stack.resources("--show-secrets")["key"]["outputs"]["arn"].count(":eu-west-1:") == 1


def test_a_short_name_is_refused_once_it_is_known(project, sim):
    program = """
        import pulumi
        from pulumi_steady import gcp

        gcp.kms.CryptoKey("key", key_ring=pulumi.Output.concat("global/", "ring"))
    """
    stack = project(program, config={"gcp:project": "chosen"})
    assert "steady:gcpProject" in stack.up(fails=True).output
    assert not sim.requests()
