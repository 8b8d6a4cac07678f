"""Both routes of docs/guides/migration.md, from a stack that pulumi-azure's SDK made."""

import json
import re
from textwrap import dedent

import pulumi_azure
import pytest
from pulumi import _types

from harness.paths import SCHEMA
from support.azure import OBJECT_ID
from support.incumbent import copy_settings, install_incumbent, rewrite_state

# A sample for the routes. The conformance cases take over every type.
PROGRAM = dedent(f"""
    import os
    me = dict(tenant_id=os.environ["ARM_TENANT_ID"])
    group = azure.core.ResourceGroup("group", name="app", location="West Europe")
    inside = dict(resource_group_name=group.name)
    vault = azure.keyvault.KeyVault("vault", name="orders", sku_name="standard", **inside, **me)
    may = ["Get", "Delete", "Purge"]
    policy = azure.keyvault.AccessPolicy(
        "policy", key_vault_id=vault.id, object_id="{OBJECT_ID}", secret_permissions=may,
        key_permissions=may, **me,
    )
    granted = dict(key_vault_id=policy.key_vault_id)
    azure.keyvault.Secret("secret", name="password", value="hunter2", **granted)
    azure.keyvault.Key("key", name="signer", key_type="EC", key_opts=["sign"], **granted)
    gallery = azure.compute.SharedImageGallery("gallery", name="images", **inside)
    inside["gallery_name"] = gallery.name
    image = azure.compute.SharedImage(
        "image", name="base", os_type="Linux", identifier=dict(publisher="p", offer="o", sku="s"),
        **inside,
    )
    azure.compute.SharedImageVersion(
        "version", name="1.0.0", image_name=image.name, managed_image_id="/subscriptions/s/built",
        target_regions=[dict(name="West Europe", regional_replica_count=1)], **inside,
    )
""")
SWITCHED = "from pulumi_steady import azure\n" + PROGRAM
COPIED = {
    "steady:azureSubscriptionId",
    "steady:azurePurgeOnDestroy",
    "steady:azureDeleteGroupContents",
}
FEATURES = {
    "keyVault": {"purgeSoftDeleteOnDestroy": True},
    "resourceGroup": {"preventDeletionIfContainsResources": False},
    "virtualMachine": {"deleteOsDiskOnDeletion": True},
}


@pytest.fixture
def stack(project, sim):
    """Only its settings name the subscription."""
    config = {
        "azure:subscriptionId": sim.env["ARM_SUBSCRIPTION_ID"],
        "azure:features": json.dumps(FEATURES),
    }
    stack = project("import pulumi_azure as azure\n" + PROGRAM, config=config)
    del stack.env["ARM_SUBSCRIPTION_ID"]
    plugin = install_incumbent(stack, "azure")
    assert stack.up().counts == {"create": 8}
    plugin.unlink()
    sim.advance(5)
    sim.clear_requests()
    return stack


def test_a_rewritten_stack_is_destroyed_without_a_purge(stack, sim):
    _, report = rewrite_state(stack)
    assert "Not moved" not in report
    assert report.count("cannot be recovered") == 2
    assert "no counterpart of the rest of azure:features" in report

    assert stack.destroy().counts == {"delete": 8}
    left = sim.control("GET", "state")["azure"]
    assert (left["resources"], len(left["deletedVaults"]), len(left["items"])) == ({}, 1, 2)


def test_a_rewritten_stack_suits_the_switched_program_and_purges_once_asked(stack, sim):
    assert copy_settings(stack, rewrite_state(stack)[1]) == COPIED
    stack.refresh()
    sim.clear_requests()
    stack.write(SWITCHED)
    assert stack.up().counts == {"same": 8}
    assert not sim.requests()
    stack.refresh()
    assert (stack.preview().counts, sim.writes()) == ({"same": 8}, [])

    assert stack.destroy().counts == {"delete": 8}
    assert not sim.control("GET", "state")["azure"]["deletedVaults"]


def test_a_takeover_by_alias_touches_nothing_and_lists_the_settings(stack, sim):
    stack.write(SWITCHED)
    assert copy_settings(stack, stack.preview(fails=True).output) == {"steady:azureSubscriptionId"}
    moved = stack.up()
    assert (moved.counts, sim.requests()) == ({"same": 8}, [])
    (warning,) = moved.messages("warning")
    assert copy_settings(stack, warning) == COPIED


@pytest.mark.filterwarnings("ignore:azure.*deprecated")
def test_steady_has_each_property_of_the_real_sdk_but_contacts():
    lacking = set()
    for token, ours in json.loads(SCHEMA.read_text())["resources"].items():
        if named := re.fullmatch(r"steady:azure/(\w+):(\w+)", token):
            module = getattr(pulumi_azure, named[1])
            inputs = _types.input_type_types(getattr(module, f"{named[2]}Args"))
            lacking |= inputs.keys() - ours["inputProperties"].keys()
            lacking |= (
                _types.resource_types(getattr(module, named[2])).keys() - ours["properties"].keys()
            )
    assert lacking == {"contacts"}
