//! Key Vault's control plane.

use http::StatusCode;
use serde_json::{Value, json};

use super::super::error::{Error, Result, require};
use super::super::shape::{self, list as items, text};
use super::super::store::{DeletedVault, Event, Resource, Store};
use super::super::{AzureCall, CLIENT_ID, empty, spelling, vault_suffix};
use super::{VAULT_TYPE, found, no_route, of_type, operations, policies, retagged, upserted};
use crate::clock::after;
use crate::message::{Response, json_response};

fn template() -> Value {
    json!({
        "location!": "", "tags": { "*": "" },
        "properties!": {
            "tenantId!": "", "sku!": { "family!": "A", "name!": "standard|premium" },
            "accessPolicies": policies::template(), "enableRbacAuthorization": true,
            "enabledForDeployment": true, "enabledForDiskEncryption": true, "enabledForTemplateDeployment": true,
            "enableSoftDelete": true, "softDeleteRetentionInDays": 0, "enablePurgeProtection": true,
            "publicNetworkAccess": "Enabled|Disabled|SecuredByPerimeter", "createMode": "default|recover",
            "networkAcls": {
                "bypass": "AzureServices|None", "defaultAction": "Allow|Deny",
                "ipRules": [{ "value!": "" }],
                "virtualNetworkRules": [{ "id!": "", "ignoreMissingVnetServiceEndpoint": true }],
            },
        },
    })
}

fn is_valid_name(name: &str) -> bool {
    shape::is_word(name, 24, "-")
        && name.len() >= 3
        && name.starts_with(char::is_alphabetic)
        && !name.ends_with('-')
        && !name.contains("--")
}

fn render(vault: &Resource, call: &AzureCall) -> Value {
    let mut body = vault.body.clone();
    let uri = format!("https://{}.{}", text(&body["name"]), vault_suffix(&call.request.host));
    let settled = vault.state() == "Succeeded";
    body["properties"]["vaultUri"] = if settled { uri.to_lowercase() + "/" } else { uri }.into();
    if call.settings.variations.respells {
        spelling::vault(&mut body["properties"]);
    }
    body
}

pub fn list(store: &Store, call: &AzureCall, parent: &str) -> Response {
    let vaults = of_type(store, parent, VAULT_TYPE).filter(|_| !call.settings.variations.stale_vault_lists);
    let size = call.parameter("$top").and_then(|top| top.parse().ok()).unwrap_or(100);
    call.page(&call.origin(), vaults.map(|vault| render(vault, call)).collect(), size)
}

pub fn answer(store: &mut Store, call: &AzureCall) -> Result<Response> {
    let key = call.own_key();
    match call.method() {
        "GET" => {}
        "PUT" => put(store, call, &key)?,
        "PATCH" => {
            let body = shape::body(call, &shape::partial(&template()), "BadRequest")?;
            let mut vault = retagged(found(store, call, &key)?, call, &body)?;
            let mut properties = vault.body["properties"].clone();
            shape::overlay(&mut properties, &body["properties"]);
            configure(&mut vault, properties, call)?;
            store.resources.put(key.clone(), vault);
        }
        "DELETE" if store.resources.contains_key(&key) => {
            store.remove(&key, call.now, call.settings);
            return Ok(empty(StatusCode::OK));
        }
        "DELETE" => return Ok(empty(StatusCode::NO_CONTENT)),
        _ => return Err(no_route()),
    }
    let written = store.resources.get(&key).filter(|_| call.method() == "PUT");
    Ok(json_response(200, &render(written.map_or_else(|| found(store, call, &key), Ok)?, call)))
}

fn put(store: &mut Store, call: &AzureCall, key: &String) -> Result<()> {
    let (mut body, name) = (shape::body(call, &template(), "BadRequest")?, call.name().to_lowercase());
    require(is_valid_name(&name), "VaultNameNotValid", format!("The vault name '{name}' is invalid."))?;
    let mut vault = upserted(store, call, VAULT_TYPE, &body)?;
    shape::fill(&mut vault.body, &json!({ "tags": {} }));
    let mut properties = shape::take(&mut body, "properties");
    let recover = text(&shape::take(&mut properties, "createMode")).eq_ignore_ascii_case("recover");

    // A policy judges the request, before Key Vault has filled in any default.
    if call.settings.soft_delete_required && !recover && properties["enableSoftDelete"] != true {
        let message = format!("Resource '{name}' was disallowed by policy.");
        return Err(Error::new(403, "RequestDisallowedByPolicy", message));
    }

    let deleted = store.deleted_vaults.get(&name);
    let holder = deleted
        .map(|gone| text(&gone.vault.body["id"]).to_lowercase())
        .or(store.vault_ids.get(&name).cloned());
    let ours = |id: &String| if deleted.is_some() { id.starts_with(&call.key(2)) } else { id == key };
    if holder.as_ref().is_some_and(|id| !ours(id)) {
        return Err(Error::new(
            409,
            "VaultAlreadyExists",
            format!("The vault name '{name}' is already in use."),
        ));
    }
    if recover {
        let in_place = |gone: &&DeletedVault| {
            !gone.purging
                && holder.as_ref() == Some(key)
                && gone.vault.body["location"] == vault.body["location"]
        };
        let gone = deleted.filter(in_place).ok_or_else(|| {
            Error::new(
                400,
                "SoftDeletedVaultDoesNotExist",
                "A soft deleted vault with the given name does not exist.",
            )
        })?;
        vault = Resource { created: call.now, ..gone.vault.clone() };
        store.deleted_vaults.delete(&name);
    } else if deleted.is_some() {
        return Err(Error::new(
            409,
            "ConflictError",
            "A vault with the same name already exists in deleted state.",
        ));
    } else {
        let roles = vault.body["properties"]["enableRbacAuthorization"].as_bool().unwrap_or(true);
        shape::fill(&mut properties, &json!({ "enableRbacAuthorization": roles }));
        let listed = properties["enableRbacAuthorization"] == true || properties["accessPolicies"].is_array();
        require(listed, "BadRequest", "The parameter accessPolicies is not specified.")?;
        configure(&mut vault, properties, call)?;
    }
    if store.resources.contains_key(key) {
        store.resources.put(key.clone(), vault);
    } else {
        let history = json!({
            "createdBy": CLIENT_ID, "createdByType": "Application", "createdAt": call.now,
            "lastModifiedBy": CLIENT_ID, "lastModifiedByType": "Application", "lastModifiedAt": call.now,
        });
        shape::fill(&mut vault.body, &json!({ "systemData": history }));
        store.vault_ids.put(name, key.clone());
        store.begin(key, vault, "RegisteringDns", [call.now, after(call.now, call.settings.dns / 2)]);
    }
    Ok(())
}

/// Gives a vault new properties, within the rules of the one-way settings.
fn configure(vault: &mut Resource, mut new: Value, call: &AzureCall) -> Result<()> {
    refuse_if_busy(vault, call)?;
    let old = &vault.body["properties"];
    let rule = |holds, message: &str| require(holds, "BadRequest", message);
    rule(new["enableSoftDelete"] != false, "The property \"enableSoftDelete\" cannot be set to false.")?;
    rule(
        new["enablePurgeProtection"] == true
            || (new["enablePurgeProtection"].is_null() && !vault.is_purge_protected()),
        "The property \"enablePurgeProtection\" cannot be set to false.",
    )?;
    if !call.settings.variations.soft_delete_optional {
        new["enableSoftDelete"] = true.into();
    }
    rule(
        new["enablePurgeProtection"] != true || new["enableSoftDelete"] == true,
        "Purge protection needs soft delete.",
    )?;
    let days = old["softDeleteRetentionInDays"].as_i64();
    shape::fill(
        &mut new,
        &json!({
            "softDeleteRetentionInDays": days.unwrap_or(90), "accessPolicies": [],
            "publicNetworkAccess": "Enabled", "provisioningState": vault.state(),
        }),
    );
    let asked = new["softDeleteRetentionInDays"].as_i64().unwrap_or_default();
    rule((7..=90).contains(&asked), "Invalid value for softDeleteRetentionInDays.")?;
    rule(
        days.is_none_or(|days| days == asked),
        "The property \"softDeleteRetentionInDays\" has been set already and it can't be modified.",
    )?;
    policies::check(items(&new["accessPolicies"]), &new["tenantId"])?;
    if call.settings.variations.respells {
        spelling::permissions(&mut new["accessPolicies"]);
    }

    let mut acls = shape::take(&mut new, "networkAcls");
    let open = json!({ "bypass": "AzureServices", "defaultAction": "Allow", "ipRules": [], "virtualNetworkRules": [] });
    shape::fill(&mut acls, &open);
    let address = |rule: &Value| {
        let value = text(&rule["value"]);
        json!({ "value": if value.contains('/') { value.to_owned() } else { format!("{value}/32") } })
    };
    let subnet = |rule: &Value| {
        let mut rule = rule.clone();
        rule["id"] = text(&rule["id"]).to_lowercase().into();
        rule
    };
    acls["ipRules"] = items(&acls["ipRules"]).iter().map(address).collect();
    acls["virtualNetworkRules"] = items(&acls["virtualNetworkRules"]).iter().map(subnet).collect();
    if acls != open {
        new["networkAcls"] = acls;
    }
    let firewall =
        json!({ "publicNetworkAccess": new["publicNetworkAccess"], "networkAcls": new["networkAcls"] });
    vault.firewalls.push((call.now, firewall));
    vault.body["properties"] = new;
    note_grants(vault, call);
    Ok(())
}

pub fn note_grants(vault: &mut Resource, call: &AzureCall) {
    let policies = &vault.body["properties"]["accessPolicies"];
    if vault.grants.last().is_none_or(|(_, last)| last != policies) {
        vault.grants.push((call.now, policies.clone()));
    }
}

pub fn refuse_if_busy(vault: &Resource, call: &AzureCall) -> Result<()> {
    if !call.outside
        && vault.grants.last().is_some_and(|(at, _)| call.now < after(*at, call.settings.vault_busy))
    {
        let message = "A conflict occurred: the vault has changed from the point the operation began.";
        return Err(Error::new(409, "ConflictError", message));
    }
    Ok(())
}

/// The routes below `providers/Microsoft.KeyVault` of a subscription.
pub fn in_subscription(store: &mut Store, call: &AzureCall, path: &[&str]) -> Result<Response> {
    let here = |gone: &&DeletedVault| text(&gone.vault.body["id"]).to_lowercase().starts_with(&call.key(2));
    match (call.method(), path) {
        ("GET", ["vaults"]) => Ok(list(store, call, &call.key(2))),
        ("GET", ["deletedvaults"]) => {
            let all = store.deleted_vaults.values().filter(here).map(|gone| render_deleted(gone, call));
            Ok(call.page(&call.origin(), all.collect(), 100))
        }
        ("POST", ["checknameavailability"]) => {
            let body = shape::body(call, &json!({ "name!": "", "type!": VAULT_TYPE }), "BadRequest")?;
            let name = text(&body["name"]).to_lowercase();
            let taken = store.vault_ids.contains_key(&name) || store.deleted_vaults.contains_key(&name);
            let reason = if is_valid_name(&name) {
                taken.then_some("AlreadyExists")
            } else {
                Some("AccountNameInvalid")
            };
            Ok(json_response(200, &json!({ "nameAvailable": reason.is_none(), "reason": reason })))
        }
        (method, ["locations", location, "deletedvaults", name, action @ ..]) => {
            let shown = |gone: &&DeletedVault| {
                gone.vault.body["location"] == *location
                    && (call.outside || after(gone.deleted, call.settings.operation) <= call.now)
            };
            let gone = store.deleted_vaults.get(*name).filter(here).filter(shown).cloned();
            let code = if method == "GET" { "ResourceNotFound" } else { "DeletedVaultNotFound" };
            let gone = gone.ok_or_else(|| Error::new(404, code, "The deleted vault was not found."))?;
            match (method, action) {
                ("GET", []) => Ok(json_response(200, &render_deleted(&gone, call))),
                ("POST", ["purge"]) => purge(store, call, name, gone),
                _ => Err(no_route()),
            }
        }
        _ => Err(no_route()),
    }
}

fn in_location(vault: &Resource) -> String {
    format!("providers/Microsoft.KeyVault/locations/{}", text(&vault.body["location"]))
}

fn render_deleted(DeletedVault { vault, deleted, .. }: &DeletedVault, call: &AzureCall) -> Value {
    let body = &vault.body;
    let mut shown = json!({
        "id": format!("{}/{}/deletedVaults/{}", call.id(2), in_location(vault), text(&body["name"])),
        "name": body["name"], "type": "Microsoft.KeyVault/deletedVaults",
        "properties": {
            "vaultId": body["id"], "location": body["location"], "tags": body["tags"],
            "deletionDate": deleted, "scheduledPurgeDate": after(*deleted, vault.retention()),
        },
    });
    if vault.is_purge_protected() {
        shown["properties"]["purgeProtectionEnabled"] = true.into();
    }
    shown
}

fn purge(store: &mut Store, call: &AzureCall, name: &str, gone: DeletedVault) -> Result<Response> {
    if gone.vault.is_purge_protected() {
        return Err(Error::new(405, "MethodNotAllowed", "Operation 'DeletedVaultPurge' is not allowed."));
    }
    let ends = after(call.now, call.settings.operation.max(call.settings.purge));
    let number = store.open_operation(call.now, ends);
    let url = operations::url(call, &format!("{}/operationResults", in_location(&gone.vault)), number);
    store.schedule(ends, Event::PurgeVault(name.to_owned(), gone.deleted, Some(number)));
    store.deleted_vaults.put(name.to_owned(), DeletedVault { purging: true, ..gone });
    Ok(operations::accepted(store, call, number, &url))
}
