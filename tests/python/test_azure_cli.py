"""Azure's two stories, and a large refresh, with the real CLI."""

from collections import Counter

import pytest
from cryptography.hazmat.primitives.serialization import load_pem_public_key, load_ssh_public_key

from harness.paths import ROOT

SECRETS = """
    import pulumi
    from pulumi_steady import azure

    config = pulumi.Config()
    for number in range(config.require_int("secrets")):
        vault = config.require("prefix") + str(number % config.require_int("vaults"))
        azure.keyvault.Secret(f"s{number}", name=f"s{number}", key_vault_id=vault, value="hunter2")
"""


def test_the_key_vault_example_comes_back_after_a_destroy(project, sim):
    stack = project(ROOT / "examples" / "azure-keyvault")
    assert stack.up().counts == {"create": 7}
    key = stack.resources()["signer"]["outputs"]
    assert load_pem_public_key(key["publicKeyPem"].encode()) == load_ssh_public_key(
        key["publicKeyOpenssh"].encode()
    )

    destroy = stack.destroy()
    assert destroy.counts == {"delete": 7}
    assert sum("can be recovered until" in text for text in destroy.messages("info")) == 5
    assert sim.control("GET", "state")["azure"]["resources"] == {}

    assert stack.up().counts == {"create": 7}
    assert stack.outputs()["publicKey"] == key["publicKeyPem"]
    assert stack.preview().counts == {"same": 7}


def test_the_gallery_example_does_not_wait_for_a_distant_region(project, sim):
    sim.control("PATCH", "settings", {"azure": {"regionSeconds": {"japaneast": 5400}}})
    config = {"sourceImageId": "/subscriptions/s/images/built"}
    stack = project(ROOT / "examples" / "azure-gallery", config=config)

    def states():
        statuses = stack.resources()["version"]["outputs"]["replicationStatuses"]
        return [status["state"] for status in statuses]

    assert stack.up().counts == {"create": 4}
    assert states() == ["Completed", "Replicating"]
    sim.advance(5400)
    stack.refresh()
    assert states() == ["Completed", "Completed"]
    assert stack.destroy().counts == {"delete": 4}
    assert sim.control("GET", "state")["azure"]["resources"] == {}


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
