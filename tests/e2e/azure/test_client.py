"""Microsoft's own clients against the simulator, over TLS."""

import socket
from datetime import UTC, datetime
from uuid import uuid4

import pytest
from azure.core.exceptions import ClientAuthenticationError, HttpResponseError
from azure.identity import CertificateCredential, ClientAssertionCredential, ClientSecretCredential
from azure.keyvault.certificates import CertificateClient, CertificatePolicy
from azure.keyvault.keys import KeyClient, KeyRotationLifetimeAction, KeyRotationPolicy
from azure.keyvault.secrets import SecretClient
from azure.mgmt.authorization import AuthorizationManagementClient
from azure.mgmt.compute import ComputeManagementClient
from azure.mgmt.keyvault import KeyVaultManagementClient
from azure.mgmt.msi import ManagedServiceIdentityClient
from azure.mgmt.resource.resources import ResourceManagementClient
from cryptography import x509
from cryptography.hazmat.primitives.serialization import BestAvailableEncryption, Encoding, pkcs12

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


def test_an_identity_takes_one_write_to_its_credentials_at_a_time(sim, clients):
    sim.control("PATCH", "settings", {"azure": {"credentialWriteSeconds": 600}})
    msi, here = clients.arm(ManagedServiceIdentityClient), {"location": "westeurope"}
    made = msi.user_assigned_identities.create_or_update("app", "worker", here)
    tagged = msi.user_assigned_identities.update("app", "worker", {"tags": {"a": "b"}})
    assert (tagged.principal_id, tagged.tags) == (made.principal_id, {"a": "b"})

    def put(name, subject):
        claims = {"issuer": "https://example.com", "subject": subject, "audiences": ["api"]}
        msi.federated_identity_credentials.create_or_update("app", "worker", name, claims)

    put("one", "first")
    with pytest.raises(HttpResponseError, match="ConcurrentFederatedIdentityCredentialsWrites"):
        put("two", "second")
    sim.advance(600)
    with pytest.raises(HttpResponseError, match="combination already exists"):
        put("two", "first")
    assert [it.name for it in msi.federated_identity_credentials.list("app", "worker")] == ["one"]
    msi.user_assigned_identities.delete("app", "worker")


def test_a_custom_role_opens_a_vault_once_its_assignment_has_arrived(sim, clients):
    sim.control(
        "PATCH", "settings", {"azure": {"inheritedDataRoles": False, "grantLagSeconds": 600}}
    )
    vault, client = clients.vault(), clients.arm(AuthorizationManagementClient)
    secrets, roles = clients.data(SecretClient, vault), client.role_definitions
    may = [{"data_actions": ["Microsoft.KeyVault/vaults/secrets/setSecret/action"]}]
    definition = {"role_name": "Writer", "permissions": may, "assignable_scopes": [vault.id]}
    role = roles.create_or_update(vault.id, str(uuid4()), definition)
    assert [it.id for it in roles.list(vault.id, filter="roleName eq 'writer'")] == [role.id]

    grant = {"role_definition_id": role.id, "principal_id": OBJECT_ID}
    made = client.role_assignments.create(vault.id, str(uuid4()), grant)
    with pytest.raises(HttpResponseError, match=made.name.replace("-", "")):
        client.role_assignments.create(vault.id, str(uuid4()), grant)
    with pytest.raises(HttpResponseError, match="not authorized"):
        secrets.set_secret("login", "one")
    sim.advance(600)
    secrets.set_secret("login", "one")
    with pytest.raises(HttpResponseError, match="getSecret"):
        secrets.get_secret("login")

    with pytest.raises(HttpResponseError, match="RoleDefinitionHasAssignments"):
        roles.delete(vault.id, role.name)
    client.role_assignments.delete(vault.id, made.name)
    sim.advance(1)
    assert roles.delete(vault.id, role.name).role_name == "Writer"


def test_certificates_are_issued_imported_deleted_and_recovered(sim, clients):
    vault, quickly = clients.vault(), {"_polling_interval": 0.02}
    certificates = clients.data(CertificateClient, vault)
    policy = CertificatePolicy(
        "Self", subject="CN=example.com", content_type="application/x-pem-file"
    )
    issued = certificates.begin_create_certificate("web", policy, **quickly).result()
    subject = x509.load_der_x509_certificate(bytes(issued.cer)).subject
    assert subject.rfc4514_string() == "CN=example.com"
    assert issued.policy.lifetime_actions[0].lifetime_percentage == 80
    assert len(issued.policy.enhanced_key_usage) == 2
    assert "PRIVATE KEY" in clients.data(SecretClient, vault).get_secret("web").value

    own = Certificate(sim)
    sealed = BestAvailableEncryption(b"sesame")
    pfx = pkcs12.serialize_key_and_certificates(b"web", own.key, own.certificate, None, sealed)
    with pytest.raises(HttpResponseError, match="BadParameter"):
        certificates.import_certificate("web", pfx, password="wrong")
    certificates.import_certificate("web", pfx, password="sesame")
    certificates.begin_delete_certificate("web", **quickly).wait()
    certificates.begin_recover_deleted_certificate("web", **quickly).wait()
    assert certificates.get_certificate("web").cer == own.certificate.public_bytes(Encoding.DER)
    assert len(list(certificates.list_properties_of_certificate_versions("web"))) == 2


def test_an_extension_hides_its_protected_settings_and_keeps_the_next_one_waiting(sim, clients):
    compute, path = clients.arm(ComputeManagementClient), ("app", "web")
    sets = compute.virtual_machine_scale_sets
    sets.begin_create_or_update(*path, {"location": "westeurope"}).wait()
    extensions = compute.virtual_machine_scale_set_extensions

    def begin(name, **options):
        properties = {"publisher": "Acme", "type": name, "typeHandlerVersion": "1.0"}
        properties |= {"settings": {"port": 1}, "protectedSettings": {"token": "s3cr3t"}}
        return extensions.begin_create_or_update(*path, name, {"properties": properties}, **options)

    made = begin("one").result().properties
    assert (made.settings, made.protected_settings) == ({"port": 1}, None)
    extensions.begin_delete(*path, "one").wait()
    sim.control("PATCH", "settings", {"azure": {"operationSeconds": 600}})
    begin("two", polling=False)
    with pytest.raises(HttpResponseError, match="OperationNotAllowed"):
        begin("three")
