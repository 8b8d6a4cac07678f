//! Look-ups of vaults and of what they hold.

use steady_core::context::Context;
use steady_core::error::{Error, Result};
use steady_core::resource::Function;

use super::item::{self, Collection, Item};
use super::reach::Grant;
use super::{KeyVault, key, secret};
use crate::arm::Managed;
use crate::call::AzureCall;
use crate::document::Document;
use crate::formats::VaultItemName;
use crate::ids::VaultId;
use crate::types::Settings;
use crate::types::azure_keyvault::*;
use crate::{Azure, ids, tags};

pub struct GetKeyVault;

impl Function for GetKeyVault {
    type Args = GetKeyVaultArgs;
    type Api = Azure;

    async fn call(cx: &Context, azure: &Azure, _: &Settings, args: Self::Args) -> Result<GetKeyVaultResult> {
        let id = azure.group(cx, &args.resource_group_name).await?.child(&ids::VAULT, &args.name);
        let vault = KeyVault::outputs(&id, &azure.look_up(cx, &id).await?);
        Ok(GetKeyVaultResult {
            id: id.to_string(),
            name: args.name.to_string(),
            resource_group_name: args.resource_group_name.to_string(),
            location: vault.location.to_string(),
            sku_name: vault.sku_name.to_string(),
            tenant_id: vault.tenant_id.to_string(),
            vault_uri: vault.vault_uri,
            access_policies: vault.access_policies,
            network_acls: vec![vault.network_acls],
            rbac_authorization_enabled: vault.rbac_authorization_enabled,
            enable_rbac_authorization: vault.rbac_authorization_enabled,
            enabled_for_deployment: vault.enabled_for_deployment.unwrap_or_default(),
            enabled_for_disk_encryption: vault.enabled_for_disk_encryption.unwrap_or_default(),
            enabled_for_template_deployment: vault.enabled_for_template_deployment.unwrap_or_default(),
            public_network_access_enabled: vault.public_network_access_enabled,
            purge_protection_enabled: vault.purge_protection_enabled,
            tags: vault.tags,
        })
    }
}

pub(super) async fn fetch<'a>(
    cx: &Context,
    azure: &'a Azure,
    collection: &'static Collection,
    (vault, name, version): (&VaultId, &VaultItemName, Option<&VaultItemName>),
) -> Result<(Item<'a>, Document)> {
    let item = Item::new(azure, cx, collection, &vault.0, name).await?;
    let call = version.into_iter().fold(item.about("read"), AzureCall::below).requiring(collection.id_at);
    let bundle = item.call(cx, call, Grant::Awaited).await?;
    Ok((item, bundle))
}

pub struct GetSecret;

impl Function for GetSecret {
    type Args = GetSecretArgs;
    type Api = Azure;

    async fn call(cx: &Context, azure: &Azure, _: &Settings, args: Self::Args) -> Result<GetSecretResult> {
        let (item, bundle) =
            fetch(cx, azure, &secret::SECRETS, (&args.key_vault_id, &args.name, args.version.as_ref()))
                .await?;
        let secret = secret::outputs(&item, &bundle, 0);
        let [not_before_date, expiration_date] =
            item::dates(&bundle).map(|date| date.map(|date| date.to_string()).unwrap_or_default());
        Ok(GetSecretResult {
            id: item.id(Some(&bundle)).to_string(),
            key_vault_id: args.key_vault_id.to_string(),
            name: args.name.to_string(),
            value: secret.value.unwrap_or_default(),
            content_type: secret.content_type.unwrap_or_default(),
            not_before_date,
            expiration_date,
            tags: secret.tags,
            version: secret.version,
            versionless_id: secret.versionless_id,
            resource_id: secret.resource_id,
            resource_versionless_id: secret.resource_versionless_id,
        })
    }
}

pub struct GetSecrets;

impl Function for GetSecrets {
    type Args = GetSecretsArgs;
    type Api = Azure;

    async fn call(cx: &Context, azure: &Azure, _: &Settings, args: Self::Args) -> Result<GetSecretsResult> {
        let vault = &args.key_vault_id.0;
        let listed = item::list(
            azure,
            cx,
            vault,
            AzureCall::vault(vault, "/secrets", format!("list the secrets of {vault}")),
        )
        .await?;
        let summary = |entry: &Document| GetSecretsSecret {
            id: entry.word("/id"),
            name: entry.text("/id").rsplit('/').next().unwrap_or_default().into(),
            enabled: entry.flag("/attributes/enabled"),
            tags: tags::shown(entry),
        };
        let secrets: Vec<_> = listed.iter().map(summary).collect();
        let names = secrets.iter().map(|secret| secret.name.clone()).collect();
        Ok(GetSecretsResult { id: vault.to_string(), key_vault_id: vault.to_string(), names, secrets })
    }
}

pub struct GetKey;

impl Function for GetKey {
    type Args = GetKeyArgs;
    type Api = Azure;

    async fn call(cx: &Context, azure: &Azure, _: &Settings, args: Self::Args) -> Result<GetKeyResult> {
        let (item, bundle) = fetch(cx, azure, &key::KEYS, (&args.key_vault_id, &args.name, None)).await?;
        let key = key::outputs(&item, &bundle);
        Ok(GetKeyResult {
            id: item.id(Some(&bundle)).to_string(),
            key_vault_id: args.key_vault_id.to_string(),
            name: args.name.to_string(),
            key_type: key.key_type.to_string(),
            key_opts: key.key_opts.iter().map(ToString::to_string).collect(),
            key_size: key.key_size.unwrap_or(0),
            curve: key.curve.to_string(),
            n: key.n,
            e: key.e,
            x: key.x,
            y: key.y,
            public_key_pem: key.public_key_pem,
            public_key_openssh: key.public_key_openssh,
            tags: key.tags,
            version: key.version,
            versionless_id: key.versionless_id,
            resource_id: key.resource_id,
            resource_versionless_id: key.resource_versionless_id,
        })
    }
}

pub struct GetAccessPolicy;

const TEMPLATES: [&str; 7] = [
    "Key Management",
    "Secret Management",
    "Certificate Management",
    "Key & Secret Management",
    "Key & Certificate Management",
    "Secret & Certificate Management",
    "Key, Secret, & Certificate Management",
];
const KEY_MANAGEMENT: &str =
    "Get List Update Create Import Delete Recover Backup Restore Rotate GetRotationPolicy SetRotationPolicy";
const SECRET_MANAGEMENT: &str = "Get List Set Delete Recover Backup Restore";
const CERTIFICATE_MANAGEMENT: &str = "Get List Update Create Import Delete Recover Backup Restore ManageContacts ManageIssuers GetIssuers ListIssuers SetIssuers DeleteIssuers";

impl Function for GetAccessPolicy {
    type Args = GetAccessPolicyArgs;
    type Api = Azure;

    async fn call(_: &Context, _: &Azure, _: &Settings, args: Self::Args) -> Result<GetAccessPolicyResult> {
        let template = TEMPLATES.into_iter().find(|template| template.eq_ignore_ascii_case(args.name.trim()));
        let template = template
            .ok_or_else(|| Error::permanent(format!("`name` must be one of: {}", TEMPLATES.join("; "))))?;
        let on = |kind, words: &str| {
            words.split(' ').filter(|_| template.contains(kind)).map(String::from).collect()
        };
        Ok(GetAccessPolicyResult {
            id: template.into(),
            name: args.name,
            key_permissions: on("Key", KEY_MANAGEMENT),
            secret_permissions: on("Secret", SECRET_MANAGEMENT),
            certificate_permissions: on("Certificate", CERTIFICATE_MANAGEMENT),
        })
    }
}
