//! A vault's properties, as Azure and as the schema have them.

use serde_json::{Value as Json, json};
use steady_core::resource::Problems;
use steady_core::value::Properties;

use super::{Inputs, Outputs};
use crate::document::Document;
use crate::formats::ForeignId;
use crate::keyvault::policies::{self, Policy};
use crate::types::azure_keyvault::{KeyVaultNetworkAcls, NetworkAction, NetworkBypass};
use crate::{ResourceId, tags};

const PUBLIC_ACCESS: &str = "/properties/publicNetworkAccess";

/// The inputs that each of a PATCH's properties comes from.
const SOURCES: [(&str, &[&str]); 9] = [
    ("tenantId", &[Inputs::TENANT_ID.name]),
    ("sku", &[Inputs::SKU_NAME.name]),
    (
        "enableRbacAuthorization",
        &[Inputs::RBAC_AUTHORIZATION_ENABLED.name, Inputs::ENABLE_RBAC_AUTHORIZATION.name],
    ),
    ("enabledForDeployment", &[Inputs::ENABLED_FOR_DEPLOYMENT.name]),
    ("enabledForDiskEncryption", &[Inputs::ENABLED_FOR_DISK_ENCRYPTION.name]),
    ("enabledForTemplateDeployment", &[Inputs::ENABLED_FOR_TEMPLATE_DEPLOYMENT.name]),
    ("networkAcls", &[Inputs::NETWORK_ACLS.name]),
    ("publicNetworkAccess", &[Inputs::PUBLIC_NETWORK_ACCESS_ENABLED.name]),
    ("enablePurgeProtection", &[Inputs::PURGE_PROTECTION_ENABLED.name]),
];

pub fn outputs(id: &ResourceId, live: &Document) -> Outputs {
    let it = live.part("/properties").unwrap_or_default();
    let uri = it.text("/vaultUri").to_lowercase();
    Outputs {
        name: id.name(),
        resource_group_name: id.name_at(0),
        location: live.word("/location"),
        sku_name: it.word("/sku/name"),
        tenant_id: it.word("/tenantId"),
        access_policies: policies::all(live),
        rbac_authorization_enabled: it.flag("/enableRbacAuthorization"),
        enable_rbac_authorization: it.flag("/enableRbacAuthorization"),
        enabled_for_deployment: Some(it.flag("/enabledForDeployment")),
        enabled_for_disk_encryption: Some(it.flag("/enabledForDiskEncryption")),
        enabled_for_template_deployment: Some(it.flag("/enabledForTemplateDeployment")),
        network_acls: KeyVaultNetworkAcls {
            bypass: it.optional("/networkAcls/bypass").unwrap_or(NetworkBypass::AzureServices),
            default_action: it.optional("/networkAcls/defaultAction").unwrap_or(NetworkAction::Allow),
            ip_rules: it.items("/networkAcls/ipRules").map(|rule| rule.word("/value")).collect(),
            virtual_network_subnet_ids: it
                .items("/networkAcls/virtualNetworkRules")
                .map(|rule| rule.word("/id"))
                .collect(),
        },
        public_network_access_enabled: is_public(live),
        purge_protection_enabled: it.flag("/enablePurgeProtection"),
        soft_delete_retention_days: it.get("/softDeleteRetentionInDays").unwrap_or(90),
        tags: tags::shown(live),
        // The slash is missing until the vault's DNS is registered.
        vault_uri: if uri.is_empty() || uri.ends_with('/') { uri } else { uri + "/" },
    }
}

fn is_public(live: &Document) -> bool {
    !live.has(PUBLIC_ACCESS) || live.is(PUBLIC_ACCESS, "Enabled")
}

/// Nulls stand for what is left as it is.
fn declared(want: &Inputs, live: &Document) -> Json {
    // A rule has a flag that steady has no input for.
    let subnet = |id: &ForeignId| {
        let held =
            live.items("/properties/networkAcls/virtualNetworkRules").find(|rule| *id == rule.word("/id"));
        held.unwrap_or_default().merged(json!({ "id": id }))
    };
    let firewall = |acls: &KeyVaultNetworkAcls| {
        json!({
            "bypass": acls.bypass,
            "defaultAction": acls.default_action,
            "ipRules": acls.ip_rules.iter().map(|rule| json!({ "value": rule })).collect::<Json>(),
            "virtualNetworkRules": acls.virtual_network_subnet_ids.iter().map(subnet).collect::<Json>(),
        })
    };
    json!({
        "tenantId": want.tenant_id,
        "sku": { "family": "A", "name": want.sku_name },
        "enableRbacAuthorization": want.rbac_authorization_enabled.or(want.enable_rbac_authorization),
        "enabledForDeployment": want.enabled_for_deployment == Some(true),
        "enabledForDiskEncryption": want.enabled_for_disk_encryption == Some(true),
        "enabledForTemplateDeployment": want.enabled_for_template_deployment == Some(true),
        "networkAcls": want.network_acls.as_ref().map(firewall),
        "publicNetworkAccess": if want.public_network_access_enabled { "Enabled" } else { "Disabled" },
        // Azure refuses false, even for a new vault.
        "enablePurgeProtection": want.purge_protection_enabled.filter(|enabled| *enabled),
    })
}

fn declared_policies(want: &Inputs) -> Json {
    want.access_policies.iter().flatten().map(Policy::wire).collect()
}

/// For the PUT that makes a vault.
pub fn initial(want: &Inputs) -> Json {
    let mut properties = declared(want, &Document::default());
    // It is the default, but Azure's built-in policy for it looks at the request.
    properties["enableSoftDelete"] = true.into();
    // Azure's own default is on.
    properties["enableRbacAuthorization"] = (properties["enableRbacAuthorization"] == true).into();
    properties["softDeleteRetentionInDays"] = want.soft_delete_retention_days.into();
    properties["accessPolicies"] = declared_policies(want);
    properties
}

/// Whether the input of this name is to be written.
pub type IsDue<'a> = dyn Fn(&str) -> bool + Sync + 'a;

/// For a PATCH. It leaves out what is not due, so that no stale read is written back.
pub fn changed(want: &Inputs, live: &Document, is_due: &IsDue<'_>) -> Json {
    let mut properties = declared(want, live);
    // A vault inside a network security perimeter stays there.
    if !want.public_network_access_enabled && !is_public(live) {
        properties["publicNetworkAccess"] = live.at(PUBLIC_ACCESS).clone();
    }
    for (property, inputs) in SOURCES {
        if !inputs.iter().any(|input| is_due(input)) {
            properties[property] = Json::Null;
        }
    }
    // Purge protection needs it, and an old vault may be without.
    if properties["enablePurgeProtection"] == true {
        properties["enableSoftDelete"] = true.into();
    }
    // Policies must be in the vault's tenant, so they move with it.
    if want.access_policies.is_some() && !live.is("/properties/tenantId", want.tenant_id.as_str()) {
        properties["accessPolicies"] = declared_policies(want);
    }
    properties
}

pub fn check(inputs: &Properties, problems: &mut Problems) {
    if inputs.get(Inputs::SOFT_DELETE_RETENTION_DAYS).is_some_and(|days| !(7..=90).contains(&days)) {
        problems.with(Inputs::SOFT_DELETE_RETENTION_DAYS, "must be from 7 to 90");
    }
    let twins =
        inputs.get(Inputs::RBAC_AUTHORIZATION_ENABLED).zip(inputs.get(Inputs::ENABLE_RBAC_AUTHORIZATION));
    if twins.is_some_and(|(newer, older)| newer != older) {
        problems.with(
            Inputs::ENABLE_RBAC_AUTHORIZATION,
            "contradicts `rbacAuthorizationEnabled`, which is its newer name",
        );
    }
    let mut principals = super::principals(&inputs.get(Inputs::ACCESS_POLICIES).unwrap_or_default());
    principals.sort();
    if principals.windows(2).any(|pair| pair[0] == pair[1]) {
        problems.with(Inputs::ACCESS_POLICIES, "must have at most one entry for each principal");
    }
}

/// The days of retention, and whether purge protection is on.
type OneWay = (Option<i64>, Option<bool>);

pub fn one_way_conflict(had: OneWay, wanted: OneWay) -> Option<String> {
    if let Some((days, _)) = had.0.zip(wanted.0).filter(|(had, wanted)| had != wanted) {
        return Some(format!(
            "`softDeleteRetentionDays` is {days} on this vault, and Azure never lets it change"
        ));
    }
    let unprotects = (had.1, wanted.1) == (Some(true), Some(false));
    unprotects.then(|| {
        "`purgeProtectionEnabled` is on for this vault, and Azure never lets it be turned off".into()
    })
}
