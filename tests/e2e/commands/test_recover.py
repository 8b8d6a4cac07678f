"""`recover` after the real CLI has been killed."""

import json
import os
import pty
import subprocess

import pytest

from harness.paths import built
from support.killing import files_with, kill_at, recover
from support.kms import key_id, program, version_states

MAIN_CASES = {
    "gcp": """
        ring = gcp.kms.KeyRing("ring", location="global")
        key = gcp.kms.CryptoKey("key", key_ring=ring.id, rotation_period="86400s")
        gcp.kms.CryptoKeyVersion("version", crypto_key=key.id)
    """,
    "azure": """
        me = azure.core.get_client_config()
        group = azure.core.ResourceGroup("group", location="westeurope")
        vault = azure.keyvault.KeyVault(
            "vault", resource_group_name=group.name, sku_name="standard", tenant_id=me.tenant_id,
            access_policies=[
                {"tenant_id": me.tenant_id, "object_id": me.object_id,
                  "secret_permissions": ["All"]}
            ],
        )
        azure.keyvault.Secret("secret", key_vault_id=vault.id, value="2retnuh"[::-1])
    """,
    "aws": """
        key = aws.kms.Key("key", enable_key_rotation=True)
        aws.kms.Alias("alias", target_key_id=key.id)
    """,
    "vsphere": """
        open("disc.iso", "w").write("content")
        library = vsphere.ContentLibrary("library", storage_backings=["datastore-11"])
        vsphere.ContentLibraryItem("item", library_id=library.id, type="iso", file_url="disc.iso")
    """,
}


def main_case(project, cloud):
    return project(f"\n        from pulumi_steady import {cloud}{MAIN_CASES[cloud]}")


def count_live(sim):
    world = sim.control("GET", "state")
    versions = (it for key in world["google"]["keys"].values() for it in key["versions"].values())
    return (
        sum(version["state"] == "ENABLED" for version in versions)
        + len(world["azure"]["resources"])
        + sum(item["deleted"] is None for item in world["azure"]["items"].values())
        + len(world["aws"])
        + len(world["vsphere"]["libraries"])
        + len(world["vsphere"]["items"])
    )


@pytest.mark.parametrize("cloud", MAIN_CASES)
@pytest.mark.parametrize("every", [False, pytest.param(True, marks=pytest.mark.scale)])
def test_after_a_kill_nothing_is_made_twice(project, sim, cloud, every):
    stack = main_case(project, cloud)
    stack.up()
    requests, expected = sim.requests(), count_live(sim)
    stack.destroy()
    writes = [it for it in requests if it["write"] and "session" not in it["path"]]
    for request in requests if every else writes[1:2]:
        sim.clear_requests()
        if kill_at(stack, sim, index=request["index"]):
            recover(stack)
        assert files_with("hunter2", stack) == []
        assert "pending" not in "".join(stack.up().messages("warning"))
        assert count_live(sim) == expected > 0, request
        stack.destroy()
        assert count_live(sim) == 0, request


NESTED = """
    own = Provider("own", gcp_request_timeout="5m")
    parent = pulumi.ComponentResource("my:index:Parent", "parent")
    options = ResourceOptions(parent=parent, provider=own)
    name = pulumi.Config().get("name", "key")
    key = Key("it's my key", name=name, key_ring=ring.id, opts=options)
    Version("version", crypto_key=key.id, opts=options)
"""


def test_it_refuses_a_locked_stack_asks_first_and_keeps_a_backup(project, sim):
    stack = project(program(NESTED))
    assert kill_at(stack, sim, method="POST", path="/cryptoKeyVersions")
    assert "`pulumi cancel`" in stack.steady("recover", "--yes", fails=True).stderr
    stack.run("cancel", "--yes")
    before = stack.export_state()

    unasked = stack.steady("recover", "--json", "--stack=dev", fails=True)
    assert json.loads(unasked.stdout)["applied"] is False
    assert "add --yes" in unasked.stderr
    assert answer(stack, "n") != 0
    assert stack.export_state() == before

    [finding] = recover(stack)
    assert (finding["outcome"], finding["id"]) == (
        "unproven",
        key_id("key") + "/cryptoKeyVersions/2",
    )
    [backup] = stack.folder.glob("steady-backup-dev-*.json")
    assert json.loads(backup.read_text()) == before
    assert "no pending operations" in stack.steady("recover").stdout
    stack.up()
    assert version_states(sim, "key") == ["ENABLED"] * 2


def answer(stack, text):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, f"{text}\n".encode())
    command = [built("pulumi-resource-steady"), "recover"]
    ended = subprocess.run(command, stdin=terminal, env=stack.env, cwd=stack.folder, check=False)
    os.close(keyboard)
    os.close(terminal)
    return ended.returncode


def test_a_killed_replacement_and_a_killed_destroy(project, sim):
    stack = project(program(NESTED))
    stack.up()
    stack.set_config({"name": "next"})
    sim.clear_requests()
    assert kill_at(stack, sim, method="POST", path="/cryptoKeys")
    stack.run("cancel", "--yes")
    assert answer(stack, "y") == 0
    stack.up()
    assert version_states(sim, "key") == ["DESTROY_SCHEDULED"] * 2
    assert version_states(sim, "next") == ["ENABLED"] * 2

    sim.clear_requests()
    assert kill_at(stack, sim, "destroy", path="/1:destroy")
    assert [finding["outcome"] for finding in recover(stack)] == ["drop"]
    assert stack.resources().keys() == {"own", "parent", "ring"}


def test_the_spare_of_a_run_that_was_repeated_first_is_deleted_by_the_next(project, sim):
    stack = project(program('Key("key", key_ring=ring.id)'))
    assert kill_at(stack, sim, method="POST", path="/cryptoKeys")
    stack.run("cancel", "--yes")
    stack.up()
    kept = stack.resources()["key"]["outputs"]["name"]
    [spare] = recover(stack)
    stack.up()
    assert version_states(sim, kept) == ["ENABLED"]
    assert version_states(sim, spare["id"].rpartition("/")[2]) == ["DESTROY_SCHEDULED"]


def test_a_killed_run_that_renamed_and_replaced(project, sim):
    stack = project(program('Key("old", name="old", key_ring=ring.id)'))
    stack.up()
    options = 'ResourceOptions(aliases=[pulumi.Alias(name="old")])'
    stack.write(program(f'Key("new", name="new", key_ring=ring.id, opts={options})'))
    sim.clear_requests()
    assert kill_at(stack, sim, method="POST", path="/cryptoKeys")
    assert [finding["outcome"] for finding in recover(stack)] == ["record"]
    stack.up()
    assert stack.resources().keys() == {"ring", "new"}
    assert version_states(sim, "old") + version_states(sim, "new") == [
        "DESTROY_SCHEDULED",
        "ENABLED",
    ]
