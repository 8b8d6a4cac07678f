"""A vault with secrets and a key, and an identity that may read the secrets."""

import pulumi
from pulumi_steady import azure

config = pulumi.Config()
me = azure.core.get_client_config()
group = azure.core.ResourceGroup("group", name="app", location="westeurope")

# A destroy leaves the vault and its contents soft-deleted. The next `up` recovers them.
vault = azure.keyvault.KeyVault(
    "vault",
    name=config.get("vaultName", "orders"),
    resource_group_name=group.name,
    tenant_id=me.tenant_id,
    sku_name="standard",
    rbac_authorization_enabled=True,
)

deployer = azure.authorization.Assignment(
    "deployer",
    scope=vault.id,
    principal_id=me.object_id,
    role_definition_name="Key Vault Administrator",
)

# These are made after the role and deleted before it. steady waits until the role takes effect.
allowed = pulumi.ResourceOptions(depends_on=[deployer])
for name in ("database", "queue", "mail"):
    azure.keyvault.Secret(
        name, name=name, key_vault_id=vault.id, value=f"{name} login", opts=allowed
    )

key = azure.keyvault.Key(
    "signer",
    name="signer",
    key_vault_id=vault.id,
    key_type="EC",
    key_opts=["sign", "verify"],
    opts=allowed,
)

worker = azure.authorization.UserAssignedIdentity("worker", resource_group_name=group.name)
azure.authorization.Assignment(
    "reader",
    scope=vault.id,
    principal_id=worker.principal_id,
    role_definition_name="Key Vault Secrets User",
)

# If you name a scale set, its machines are told how to reach the vault.
if scale_set := config.get("scaleSetId"):
    command = pulumi.Output.concat("configure ", vault.vault_uri, " ", worker.client_id)
    azure.compute.VirtualMachineScaleSetExtension(
        "configure",
        virtual_machine_scale_set_id=scale_set,
        publisher="Microsoft.Azure.Extensions",
        type="CustomScript",
        type_handler_version="2.1",
        protected_settings=pulumi.Output.json_dumps({"commandToExecute": command}),
    )
    azure.compute.VirtualMachineScaleSetExtension(
        "health",
        virtual_machine_scale_set_id=scale_set,
        publisher="Microsoft.ManagedServices",
        type="ApplicationHealthLinux",
        type_handler_version="1.0",
        settings='{"protocol": "tcp", "port": 443}',
    )

pulumi.export("vaultUri", vault.vault_uri)
pulumi.export("publicKey", key.public_key_pem)
