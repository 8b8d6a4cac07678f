"""A vault, the policy that lets this program use it, some secrets and a key."""

import pulumi
from pulumi_steady import azure

me = azure.core.get_client_config()
group = azure.core.ResourceGroup("group", name="app", location="westeurope")

# A destroy leaves all of these soft-deleted. The next `up` recovers them.
vault = azure.keyvault.KeyVault(
    "vault",
    name=pulumi.Config().get("vaultName", "orders"),
    resource_group_name=group.name,
    tenant_id=me.tenant_id,
    sku_name="standard",
)

policy = azure.keyvault.AccessPolicy(
    "deployer",
    key_vault_id=vault.id,
    tenant_id=me.tenant_id,
    object_id=me.object_id,
    secret_permissions=["Get", "List", "Set", "Delete", "Recover"],
    key_permissions=["Get", "Create", "Update", "Delete", "Recover", "GetRotationPolicy"],
)

# Taking the vault's ID from the policy makes these wait for it, and go before it.
for name in ("database", "queue", "mail"):
    azure.keyvault.Secret(name, name=name, key_vault_id=policy.key_vault_id, value=f"{name} login")

key = azure.keyvault.Key(
    "signer",
    name="signer",
    key_vault_id=policy.key_vault_id,
    key_type="EC",
    key_opts=["sign", "verify"],
)

pulumi.export("vaultUri", vault.vault_uri)
pulumi.export("publicKey", key.public_key_pem)
