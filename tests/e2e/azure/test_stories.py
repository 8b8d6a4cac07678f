"""Azure's two stories, and a large refresh, with the real CLI."""

from collections import Counter

import pytest
from cryptography.hazmat.primitives.serialization import load_pem_public_key, load_ssh_public_key

from stories import gallery, vault
from support.azure import OBJECT_ID

SECRETS = """
    import pulumi
    from pulumi_steady import azure

    config = pulumi.Config()
    for number in range(config.require_int("secrets")):
        vault = config.require("prefix") + str(number % config.require_int("vaults"))
        azure.keyvault.Secret(f"s{number}", name=f"s{number}", key_vault_id=vault, value="hunter2")
"""

GRANTS = """
    import pulumi
    from pulumi_steady import azure

    me = azure.core.get_client_config()
    group = azure.core.ResourceGroup("group", location="westeurope")
    vault = azure.keyvault.KeyVault(
        "vault", resource_group_name=group.name, sku_name="standard", tenant_id=me.tenant_id
    )
    policy = azure.keyvault.AccessPolicy(
        "policy", key_vault_id=vault.id, tenant_id=me.tenant_id, object_id=me.object_id,
        secret_permissions=["All"],
    )
    azure.keyvault.Secret(
        "secret", key_vault_id=policy.key_vault_id, value=pulumi.Config().require("value")
    )
"""


def test_a_refresh_moves_a_secrets_id_and_names_only_the_policy_of_a_stranger(project, sim):
    stack = project(GRANTS, config={"value": "first"})
    stack.up()
    stack.set_config({"value": "second"})
    stack.up()
    made = stack.resources()
    current = made["secret"]["outputs"]["versionedId"]
    assert made["secret"]["id"] != current

    stranger = "99999999-9999-4999-8999-999999999999"
    tenant = made["vault"]["outputs"]["tenantId"]
    entry = {"tenantId": tenant, "objectId": stranger, "permissions": {"keys": ["all"]}}
    url = made["vault"]["id"] + "/accessPolicies/add?api-version=2026-02-01"
    assert sim.azure("PUT", url, {"properties": {"accessPolicies": [entry]}})[0] == 200

    [warning] = stack.refresh().messages("warning")
    assert stranger in warning
    assert OBJECT_ID not in warning
    assert stack.resources()["secret"]["id"] == current
    assert stack.preview().counts == {"same": 4}


def test_the_key_vault_example_comes_back_after_a_destroy(stage):
    stack = vault.tell(stage)
    key = stack.resources()["signer"]["outputs"]
    assert load_pem_public_key(key["publicKeyPem"].encode()) == load_ssh_public_key(
        key["publicKeyOpenssh"].encode()
    )
    assert stack.preview().counts == {"same": vault.RESOURCES}


def test_the_gallery_example_outlasts_its_token_and_does_not_wait_for_a_distant_region(stage):
    assert gallery.tell(stage).resources() == {}


@pytest.mark.parametrize(
    ("secrets", "vaults", "among"),
    [(24, 4, 50), pytest.param(1200, 80, 2500, marks=pytest.mark.scale)],
)
def test_a_refresh_costs_one_request_for_each_secret(project, sim, secrets, vaults, among):
    seeded = {"group": "app", "prefix": "vault", "count": among}
    prefix = sim.control("POST", "azure/seedVaults", seeded)["ids"][0].removesuffix("0")
    config = {"secrets": str(secrets), "vaults": str(vaults), "prefix": prefix}
    # Writing the whole state after each step would take the CLI minutes.
    env = {"PULUMI_EXPERIMENTAL": "true", "PULUMI_SKIP_CHECKPOINTS": "true"}
    stack = project(SECRETS, config=config, env=env)

    def calls():
        requests = sim.requests()
        sim.clear_requests()
        assert not [request for request in requests if request["status"] == 429]
        return Counter(request["service"] for request in requests)

    assert stack.up("--parallel=64").counts == {"create": secrets}
    assert calls() == {"entra": 3, "arm": vaults, "keyvault": 2 * secrets}
    assert sum(stack.refresh("--parallel=64", "--expect-no-changes").counts.values()) == secrets
    # The two others are the token, and the description of the simulated cloud.
    assert calls() == {"entra": 2, "keyvault": secrets}
