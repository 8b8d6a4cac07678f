"""`restore` with the real CLI."""

import json
import time
from pathlib import Path

import pytest

from harness.process import wait_until
from stories import restore as story
from support.killing import files_with, kill_at
from support.kms import key_id, program, version_states

KEY = 'Key("key", name="key", key_ring=ring.id)'
VAULT = """
    import pulumi
    from pulumi_steady import Provider, azure

    config = pulumi.Config()
    own = Provider("own", azure_client_secret=config.require_secret("login"))
    options = pulumi.ResourceOptions(providers=[own])
    team = pulumi.ComponentResource("my:index:Team", "team", opts=options)
    inside = pulumi.ResourceOptions(parent=team)
    me = azure.core.get_client_config(opts=pulumi.InvokeOptions(provider=own))
    group = azure.core.ResourceGroup("group", location="westeurope", opts=inside)
    vault = azure.keyvault.KeyVault(
        "vault", resource_group_name=group.name, sku_name="standard", tenant_id=me.tenant_id,
        opts=inside
    )
    policy = azure.keyvault.AccessPolicy(
        "policy", key_vault_id=vault.id, tenant_id=me.tenant_id, object_id=me.object_id,
        secret_permissions=["All"], key_permissions=["All", "GetRotationPolicy"], opts=inside,
    )
    azure.keyvault.Secret(
        "secret", key_vault_id=policy.key_vault_id, value=config.require_secret("value"),
        opts=inside
    )
    azure.keyvault.Key(
        "key", key_vault_id=policy.key_vault_id, key_type="EC", key_opts=["sign"], opts=inside
    )
"""


def restore(stack, file="before.json", *arguments):
    done = json.loads(stack.steady("restore", file, "--yes", "--json", *arguments).stdout)
    return [(it["outcome"], it["urn"].rpartition("::")[2]) for it in done["resources"]]


def ids(stack):
    return {name: entry.get("id") for name, entry in stack.resources().items() if name != "own"}


def test_the_story(stage):
    story.tell(stage).destroy()


def test_a_vault_comes_back_with_its_group_its_policy_and_its_contents(project, sim):
    stack = project(VAULT)
    login = stack.env.pop("ARM_CLIENT_SECRET")
    stack.set_config({"login": login, "value": "hunter2"}, secret=True)
    stack.up()
    before, public_key = ids(stack), stack.resources()["key"]["outputs"]["publicKeyPem"]
    stack.run("stack", "export", "--file=before.json")
    stack.destroy()
    credentials = Path(stack.env["PULUMI_HOME"], "credentials.json")
    logged_in = credentials.exists() and credentials.read_text()

    sim.inject("appliedThenNoAnswer", method="POST", path="/recover")
    cut_off = stack.start_steady("restore", "before.json", "--yes")
    wait_until(lambda: any(request["fault"] for request in sim.requests()), "a recovery")
    cut_off.kill()
    assert {name for _, name in restore(stack)} == {"group", "vault", "policy", "secret", "key"}

    assert files_with("hunter2", stack) + files_with(login, stack) == []
    assert logged_in == (credentials.exists() and credentials.read_text())
    assert stack.up().counts.keys() == {"same"}
    assert (ids(stack), stack.resources()["key"]["outputs"]["publicKeyPem"]) == (before, public_key)
    assert restore(stack) == []


def test_an_aws_key_comes_back_from_the_backends_history_beside_a_newer_one(project, sim):
    stack = project("""
        from pulumi_steady import aws

        aws.kms.Alias("alias", name="alias/app", target_key_id=aws.kms.Key("key").id)
    """)
    stack.up()
    old = ids(stack)["key"]
    stack.destroy()
    stack.up()
    newer = ids(stack)["key"]

    first = min(stack.folder.with_name("backend").glob(".pulumi/history/*/dev/*.checkpoint.json"))
    assert restore(stack, str(first)) == [("restore", "key"), ("release", "key")]
    assert stack.up().operations == {"key": "same", "alias": "update"}
    for key in (old, newer):
        assert sim.aws("kms", "DescribeKey", KeyId=key)["KeyMetadata"]["KeyState"] == "Enabled"
    assert stack.resources()["alias"]["outputs"]["targetKeyId"] == old


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_version_that_was_retired_before_the_export_stays_so(project, sim, encoding):
    stack = project(program(KEY))
    stack.up()
    for _ in range(2):
        sim.kms("POST", f"{key_id('key')}/cryptoKeyVersions", {})
    sim.kms("POST", f"{key_id('key')}/cryptoKeyVersions/2:destroy", {})
    export = stack.run("stack", "export").stdout
    (stack.folder / "before.json").write_text(export, encoding, newline="\r\n")
    stack.destroy()
    restore(stack)
    assert version_states(sim, "key") == ["ENABLED", "DESTROY_SCHEDULED", "ENABLED"]


def test_it_refuses_what_is_not_this_stacks(project, sim):
    theirs = project(program(KEY))
    theirs.up()
    file, ended = theirs.folder / "before.json", int(time.time())
    theirs.run("stack", "export", f"--file={file}")
    wait_until(lambda: time.time() > ended + 1, "a later second")

    stack = project(program(KEY.replace('name="key"', 'name="own"')))
    stack.up()
    before = stack.export_state()
    assert "another backend" in stack.steady("restore", str(file), "--yes", fails=True).stderr
    file.write_text(file.read_text().replace("urn:pulumi:dev::", "urn:pulumi:prod::"))
    assert "the stack `prod`" in stack.steady("restore", str(file), "--yes", fails=True).stderr
    assert "not JSON" in stack.steady("restore", "Pulumi.yaml", fails=True).stderr
    assert stack.export_state() == before

    stack.run("stack", "export", "--file=before.json")
    sim.clear_requests()
    assert kill_at(stack, sim, "destroy", path=":destroy")
    stack.env["PULUMI_SKIP_CONFIRMATIONS"] = "true"
    assert "in progress" in stack.steady("restore", "before.json", "--yes", fails=True).stderr
    stack.run("cancel", "--yes")
    assert "recover` first" in stack.steady("restore", "before.json", "--yes", fails=True).stderr


def test_a_vault_under_roles_comes_back_with_the_role_that_opens_it(stage, sim):
    sim.control("PATCH", "settings", {"azure": {"inheritedDataRoles": False, "grantLagSeconds": 1}})
    stack = stage.example("azure-keyvault")
    stack.up()
    public_key = stack.outputs()["publicKey"]
    stack.run("stack", "export", "--file=before.json")
    stack.destroy()

    done = json.loads(stack.steady("restore", "before.json", "--yes", "--json").stdout)
    lost = [it["urn"].rpartition("::")[2] for it in done["resources"] if it["outcome"] == "lost"]
    assert lost == ["worker"]
    assert stack.up().counts == {"same": 7, "create": 2}
    assert stack.outputs()["publicKey"] == public_key
