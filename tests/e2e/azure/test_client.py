"""Microsoft's own clients against the simulator, over TLS."""

import socket
from datetime import UTC, datetime

import pytest
from azure.core.exceptions import ClientAuthenticationError, HttpResponseError
from azure.identity import CertificateCredential, ClientAssertionCredential, ClientSecretCredential
from azure.keyvault.keys import KeyClient, KeyRotationLifetimeAction, KeyRotationPolicy
from azure.keyvault.secrets import SecretClient
from azure.mgmt.compute import ComputeManagementClient
from azure.mgmt.keyvault import KeyVaultManagementClient
from azure.mgmt.resource.resources import ResourceManagementClient

from support.azure import OBJECT_ID, Certificate


class Clients:
    def __init__(self, sim):
        self.env = sim.env
        self.origin = f"https://{sim.env['ARM_METADATA_HOSTNAME']}"
        self.tls = {"connection_verify": sim.env["STEADY_CA_BUNDLE"], "use_env_settings": False}

    def credential(self, kind=ClientSecretCredential, *proof, **options):
        if kind is ClientSecretCredential and not proof:
            proof = [self.env["ARM_CLIENT_SECRET"]]
        identity = (self.env["ARM_TENANT_ID"], self.env["ARM_CLIENT_ID"])
        options |= {"authority": self.origin, "disable_instance_discovery": True}
        return kind(*identity, *proof, **options, **self.tls)

    def arm(self, kind):
        return kind(
            self.credential(),
            self.env["ARM_SUBSCRIPTION_ID"],
            base_url=self.origin,
            credential_scopes=[f"{self.origin}/.default"],
            polling_interval=0.02,
            **self.tls,
        )

    def data(self, kind, vault):
        return kind(vault.properties.vault_uri, self.credential(), **self.tls)

    def vault(self, **properties):
        properties = {
            "tenantId": self.env["ARM_TENANT_ID"],
            "sku": {"family": "A", "name": "standard"},
            **properties,
        }
        body = {"location": "westeurope", "properties": properties}
        vaults = self.arm(KeyVaultManagementClient).vaults
        return vaults.begin_create_or_update("app", "orders", body).result()


@pytest.fixture
def clients(sim, monkeypatch):
    # Vaults are under .localhost, which not every resolver knows. Nothing here needs another host.
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *rest: resolve("127.0.0.1", *rest))
    sim.control("PATCH", "settings", {"azure": {"dnsSeconds": 0, "transitionSeconds": 0}})
    clients = Clients(sim)
    groups = clients.arm(ResourceManagementClient).resource_groups
    groups.create_or_update("app", {"location": "West Europe"})
    return clients


def test_each_kind_of_proof_earns_a_token(sim, clients):
    scope = f"{clients.origin}/.default"
    certificate = Certificate(sim)
    assertion = sim.control("POST", "azure/assertion")["assertion"]

    assert clients.credential(CertificateCredential, certificate_data=certificate.pem()).get_token(
        scope
    )
    assert clients.credential(ClientAssertionCredential, lambda: assertion).get_token(scope)
    with pytest.raises(ClientAuthenticationError, match="AADSTS7000215"):
        clients.credential(ClientSecretCredential, "wrong").get_token(scope)
    sim.advance(601)
    with pytest.raises(ClientAuthenticationError, match="AADSTS700024"):
        clients.credential(ClientAssertionCredential, lambda: assertion).get_token(scope)


def test_secrets_are_versioned_paged_deleted_recovered_and_purged(clients):
    secrets = clients.data(SecretClient, clients.vault())
    expiry = datetime(2040, 1, 1, tzinfo=UTC)
    for number in range(30):
        secrets.set_secret(f"s{number}", "one")
    first = secrets.get_secret("s0").properties.version
    secrets.set_secret("s0", "two", expires_on=expiry)
    secrets.update_secret_properties("s0", tags={"a": "b"})

    assert len(list(secrets.list_properties_of_secrets())) == 30
    assert secrets.get_secret("s0", first).value == "one"
    secrets.begin_delete_secret("s0", _polling_interval=0.02).wait()
    with pytest.raises(HttpResponseError, match="ObjectIsDeletedButRecoverable"):
        secrets.set_secret("s0", "three")
    secrets.begin_recover_deleted_secret("s0", _polling_interval=0.02).wait()
    newest = secrets.get_secret("S0")
    assert (newest.value, newest.properties.tags) == ("two", {"a": "b"})
    assert newest.properties.expires_on == expiry
    secrets.begin_delete_secret("s0", _polling_interval=0.02).wait()
    secrets.purge_deleted_secret("s0")
    assert list(secrets.list_deleted_secrets()) == []


def test_keys_follow_access_policies(sim, clients):
    vault = clients.vault(enableRbacAuthorization=False, accessPolicies=[])
    keys = clients.data(KeyClient, vault)
    with pytest.raises(HttpResponseError, match="does not have keys create permission"):
        keys.create_ec_key("signer")

    policy = {
        "tenantId": sim.env["ARM_TENANT_ID"],
        "objectId": OBJECT_ID,
        "permissions": {"keys": ["all"]},
    }
    vaults = clients.arm(KeyVaultManagementClient).vaults
    vaults.update_access_policy(
        "app", "orders", "add", {"properties": {"accessPolicies": [policy]}}
    )
    assert len(keys.create_ec_key("signer", curve="P-384").key.x) == 48
    assert len(keys.create_rsa_key("wrapper", size=2048).key.n) == 256
    rotate = KeyRotationLifetimeAction("Rotate", time_after_create="P60D")
    keys.update_key_rotation_policy("wrapper", KeyRotationPolicy(lifetime_actions=[rotate]))
    actions = keys.get_key_rotation_policy("wrapper").lifetime_actions
    assert [action.action for action in actions] == ["Rotate", "Notify"]
    assert [key.name for key in keys.list_properties_of_keys()] == ["signer", "wrapper"]


def test_a_vault_is_deleted_recovered_and_purged(sim, clients):
    sim.control("PATCH", "settings", {"azure": {"operationSeconds": 0}})
    vaults = clients.arm(KeyVaultManagementClient).vaults
    clients.data(SecretClient, clients.vault()).set_secret("kept", "yes")
    vaults.delete("app", "orders")
    with pytest.raises(HttpResponseError, match="deleted state"):
        clients.vault()
    recovered = clients.vault(createMode="recover")
    assert clients.data(SecretClient, recovered).get_secret("kept").value == "yes"

    vaults.delete("app", "orders")
    assert vaults.get_deleted("orders", "westeurope").properties.vault_id == recovered.id
    vaults.begin_purge_deleted("orders", "westeurope").wait()
    assert list(vaults.list_deleted()) == []


@pytest.mark.parametrize("form", ["asyncOperation", "location"])
def test_an_image_version_replicates_and_its_group_is_deleted(sim, clients, form):
    settings = {"operationForm": form, "replicationSeconds": 0.1, "operationSeconds": 0.05}
    sim.control("PATCH", "settings", {"azure": settings})
    compute, here = clients.arm(ComputeManagementClient), {"location": "westeurope"}
    compute.galleries.begin_create_or_update("app", "images", here).wait()
    identifier = {"publisher": "p", "offer": "o", "sku": "s"}
    image = {"osType": "Linux", "osState": "Generalized", "identifier": identifier}
    path = ("app", "images", "base")
    compute.gallery_images.begin_create_or_update(*path, here | {"properties": image}).wait()
    version = {
        "storageProfile": {"source": {"id": "/subscriptions/s/images/source"}},
        "publishingProfile": {"targetRegions": [{"name": "westeurope"}, {"name": "eastus"}]},
    }
    versions = compute.gallery_image_versions
    versions.begin_create_or_update(*path, "1.0.0", here | {"properties": version}).wait()

    status = versions.get(*path, "1.0.0", expand="ReplicationStatus").properties.replication_status
    assert {(region.region, region.state) for region in status.summary} == {
        ("East US", "Completed"),
        ("West Europe", "Completed"),
    }
    with pytest.raises(HttpResponseError, match="CannotDeleteResource"):
        compute.gallery_images.begin_delete(*path)
    versions.begin_delete(*path, "1.0.0").wait()
    clients.arm(ResourceManagementClient).resource_groups.begin_delete("app").wait()
    assert sim.control("GET", "state")["azure"]["resources"] == {}
