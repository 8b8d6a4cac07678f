"""Both routes of docs/guides/migration.md, from a stack that pulumi-azure's SDK made."""

import json
import re
from base64 import b64encode
from textwrap import dedent

import pulumi_azure
import pytest
from cryptography.hazmat.primitives.serialization import BestAvailableEncryption, pkcs12
from pulumi import _types

from harness.paths import SCHEMA
from stories.vault import make_scale_set
from support.azure import OBJECT_ID, Certificate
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
IDENTITIES = dedent("""
    import os
    group = azure.core.ResourceGroup("group", name="app", location="West Europe")
    identity = azure.authorization.UserAssignedIdentity(
        "identity", name="worker", resource_group_name=group.name
    )
    azure.armmsi.FederatedIdentityCredential(
        "credential", name="deploy", user_assigned_identity_id=identity.id,
        issuer="https://example.com", subject="main", audience="api://AzureADTokenExchange",
    )
    role = azure.authorization.RoleDefinition("role", name="Auditor", scope=group.id)
    azure.authorization.Assignment(
        "assignment", scope=group.id, principal_id=identity.principal_id,
        role_definition_id=role.role_definition_resource_id,
    )
    azure.keyvault.Certificate(
        "certificate", name="web", key_vault_id=os.environ["VAULT"],
        certificate=dict(contents=os.environ["PFX"], password="open sesame"),
    )
    azure.compute.VirtualMachineScaleSetExtension(
        "extension", name="setup", virtual_machine_scale_set_id=os.environ["SCALE_SET"],
        publisher="Acme", type="Script", type_handler_version="1.0",
        protected_settings='{"token": "s3cr3t"}',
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


@pytest.mark.parametrize("rewrites", [False, True])
def test_identities_roles_certificates_and_extensions_move_by_both_routes(project, sim, rewrites):
    own, sealed = Certificate(sim), BestAvailableEncryption(b"open sesame")
    pfx = pkcs12.serialize_key_and_certificates(b"web", own.key, own.certificate, None, sealed)
    seeds = {"group": "others", "prefix": "vault", "count": 1}
    (vault,) = sim.control("POST", "azure/seedVaults", seeds)["ids"]
    env = {"VAULT": vault, "PFX": b64encode(pfx).decode(), "SCALE_SET": make_scale_set(sim)}
    config = {"azure:subscriptionId": sim.env["ARM_SUBSCRIPTION_ID"]}
    stack = project("import pulumi_azure as azure\n" + IDENTITIES, config=config, env=env)
    plugin = install_incumbent(stack, "azure")
    stack.up()
    plugin.unlink()
    sim.advance(5)
    sim.clear_requests()

    if rewrites:
        rewrite_state(stack)
    stack.set_config({"steady:azureSubscriptionId": config["azure:subscriptionId"]})
    stack.write("from pulumi_steady import azure\n" + IDENTITIES)
    # The stand-in has stored the certificate's file in clear, and the one update encrypts it.
    assert (stack.up().counts, sim.requests()) == ({"same": 6, "update": 1}, [])
    stack.refresh()
    assert (stack.preview().counts, sim.writes()) == ({"same": 7}, [])
    assert stack.destroy().counts == {"delete": 7}
    assert all("/others" in it for it in sim.control("GET", "state")["azure"]["resources"])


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
