//! Azure: what its replies show, and what its refusals mean.

mod scenes;

use serde_json::{Value as Json, json};
use steady_sim::Simulator;
use steady_sim::azure::{SUBSCRIPTION, TENANT};

use super::cloud::{Cloud, Object, Refusal};
use super::exchange::{items, text};
use super::stage::Stage;
use crate::kit::values::{rewrite, with};
use crate::replay::recording::Exchange;

pub struct Azure;

const NOT_FOUND: [&str; 7] = [
    "ResourceNotFound",
    "ResourceGroupNotFound",
    "ParentResourceNotFound",
    "DeletedVaultNotFound",
    "NotFound",
    "SecretNotFound",
    "KeyNotFound",
];

/// The first API version that sends each member, where recordings of earlier ones are about.
const ADDED: [(&str, &str); 11] = [
    ("recoverableDays", "7.1"),
    ("type", "2019-03-01"),
    ("hyperVGeneration", "2019-03-01"),
    ("systemData", "2021-04-01"),
    ("publicNetworkAccess", "2021-06-01"),
    ("architecture", "2021-10-01"),
    ("replicationMode", "2021-07-01"),
    ("safetyProfile", "2022-03-03"),
    // These came earlier, but only where they had been set.
    ("enableSoftDelete", "2021-04-01"),
    ("softDeleteRetentionInDays", "2021-04-01"),
    ("enableRbacAuthorization", "2026-02-01"),
];

fn parts(path: &str) -> Vec<&str> {
    path.trim_matches('/').split('/').collect()
}

/// The resource type that a Resource Manager ID names.
fn kind(id: &str) -> Option<&'static str> {
    let id = id.to_lowercase();
    Some(match parts(&id).get(2..)? {
        ["resourcegroups", _] => "azure/core:ResourceGroup",
        ["resourcegroups", _, _, "microsoft.keyvault", "vaults", _] => "azure/keyvault:KeyVault",
        ["resourcegroups", _, _, "microsoft.compute", "galleries", _] => "azure/compute:SharedImageGallery",
        [.., "galleries", _, "images", _] => "azure/compute:SharedImage",
        [.., "galleries", _, "images", _, "versions", _] => "azure/compute:SharedImageVersion",
        _ => return None,
    })
}

/// The innermost resource in a path.
fn enclosing(mut path: &str) -> Option<&str> {
    while kind(path).is_none() {
        path = path.rsplit_once('/')?.0;
    }
    Some(path)
}

/// For a call to a vault: the vault's name, `secrets` or `keys`, and what follows in the path.
fn in_vault(call: &Exchange) -> Option<(&str, &str, Vec<&str>)> {
    let mut path = parts(call.path());
    let collection = path.remove(0).trim_start_matches("deleted");
    matches!(collection, "secrets" | "keys").then_some((call.host().split('.').next()?, collection, path))
}

/// A vault's host does not tell its group.
fn vault_id(name: &str) -> String {
    format!(
        "/subscriptions/{SUBSCRIPTION}/resourceGroups/stand-in/providers/Microsoft.KeyVault/vaults/{name}"
    )
}

fn stand_in_vault() -> Json {
    let properties =
        json!({"tenantId": TENANT, "sku": {"family": "A", "name": "premium"}, "accessPolicies": []});
    json!({"location": "westeurope", "properties": properties})
}

/// The reply itself, or the items of a list.
fn shown(entry: &Exchange) -> impl Iterator<Item = &Json> {
    items(&entry.response["value"]).iter().chain([&entry.response])
}

fn config(entry: &Exchange) -> Json {
    let clouds = [(".cn", "china"), (".usgovcloudapi.net", "usgovernment")];
    let cloud = clouds.iter().find(|(suffix, _)| entry.host().ends_with(suffix));
    json!({"azureEnvironment": cloud.map_or("public", |(_, name)| name)})
}

fn resource(id: &str, reply: &Json) -> Option<Object> {
    Some(Object::new(kind(id)?, id, id.to_lowercase(), reply))
}

/// A secret or key whose read, or the read of what is `below` it, gets `reply`.
fn item(vault: &str, collection: &str, name: &str, below: &str, reply: &Json) -> Object {
    let kind = if collection == "keys" { "azure/keyvault:Key" } else { "azure/keyvault:Secret" };
    let route = format!("{vault}/{collection}/{name}{below}").to_lowercase();
    Object::new(kind, format!("{}/{collection}/{name}", vault_id(vault)), route, reply)
}

fn in_resource_manager(entry: &Exchange) -> Vec<Object> {
    let mut objects = Vec::new();
    let is_whole =
        |it: &&Json| it["properties"].is_object() && it["properties"]["provisioningState"] != "Deleting";
    for reply in shown(entry).filter(is_whole) {
        let Some(object) = resource(text(&reply["id"]), reply) else { continue };
        for policy in items(&reply["properties"]["accessPolicies"]) {
            let application = policy["applicationId"].as_str().map(|id| format!("/applicationId/{id}"));
            let id = format!(
                "{}/objectId/{}{}",
                object.id,
                text(&policy["objectId"]),
                application.unwrap_or_default()
            );
            objects.push(Object { token: "steady:azure/keyvault:AccessPolicy".into(), id, ..object.clone() });
        }
        objects.push(object);
    }
    objects
}

impl Cloud for Azure {
    fn owns(&self, call: &Exchange) -> bool {
        call.path().to_lowercase().starts_with("/subscriptions/") || in_vault(call).is_some()
    }

    fn admit(&self, _: &Simulator, entry: &mut Exchange) -> Result<(), String> {
        if entry.path().contains("/versions") && entry.parameter("api-version") == Some("2018-06-01") {
            return Err("image versions had another shape in the API's preview".into());
        }
        // Azure takes only a GUID for a tenant, so anything else is a scrubber's.
        fn mended(body: &Json) -> Json {
            rewrite(body, &|part| {
                let is_scrubbed = part["tenantId"].as_str()?.len() != TENANT.len();
                is_scrubbed.then(|| mended(&with(part, &json!({"tenantId": TENANT}))))
            })
        }
        entry.response = mended(&entry.response);
        if entry.succeeded() {
            entry.request = mended(&entry.request);
        }
        Ok(())
    }

    fn route(&self, call: &Exchange) -> String {
        format!("{}{}", in_vault(call).map_or("", |(vault, ..)| vault), call.path()).to_lowercase()
    }

    fn objects(&self, entry: &Exchange) -> Vec<Object> {
        let reply = &entry.response;
        let objects = match in_vault(entry)
            .as_ref()
            .map(|(vault, collection, rest)| (*vault, *collection, &rest[..]))
        {
            None => in_resource_manager(entry),
            Some((vault, "keys", [name, "rotationpolicy"])) => {
                let kid = format!("https://{}/keys/{name}/{}", entry.host(), "0".repeat(32));
                let key = json!({
                    "kid": kid, "kty": "RSA", "key_ops": ["sign"], "n": "_".repeat(341) + "w", "e": "AQAB",
                });
                let key = json!({"key": key, "attributes": {"enabled": true}});
                let route = format!("{vault}/keys/{name}").to_lowercase();
                vec![item(vault, "keys", name, "/rotationpolicy", reply).within(route, key)]
            }
            Some((vault, collection, [name, ..]))
                if reply["key"].is_object() || reply["value"].is_string() =>
            {
                vec![item(vault, collection, name, "", reply)]
            }
            Some(_) => Vec::new(),
        };
        objects.into_iter().map(|object| Object { config: config(entry), ..object }).collect()
    }

    fn refusal(&self, entry: &Exchange) -> Refusal {
        let error = &entry.response["error"];
        let (code, inner) = (text(&error["code"]), text(&error["innererror"]["code"]));
        Refusal {
            code: format!("{code} {inner}").trim().into(),
            message: text(&error["message"]).into(),
            is_not_found: entry.status == 404 && NOT_FOUND.contains(&code),
        }
    }

    fn subject(&self, entry: &Exchange) -> Option<Object> {
        let object = match in_vault(entry) {
            // steady answers this one by listing the versions.
            _ if self.refusal(entry).code.ends_with("Disabled") => return None,
            Some((vault, collection, rest)) => {
                item(vault, collection, rest.first().unwrap_or(&"any"), "", &entry.response)
            }
            // What was asked for may be missing because nothing can have its name.
            None => {
                let named = enclosing(entry.path()).filter(|id| id.contains("/galleries/"));
                resource(named.unwrap_or(&vault_id("stand-in")), &entry.response)?
            }
        };
        Some(Object { config: config(entry), ..object })
    }

    fn emptiest(&self, call: &Exchange, _: &Object) -> Option<(u16, Json)> {
        let path = call.path().to_lowercase();
        if path.ends_with("/rotationpolicy") {
            let notify = json!({"trigger": {"timeBeforeExpiry": "P30D"}, "action": {"type": "Notify"}});
            Some((200, json!({"lifetimeActions": [notify], "attributes": null})))
        } else if kind(&path) == Some("azure/keyvault:KeyVault") {
            Some((200, with(&stand_in_vault(), &json!({"id": call.path()}))))
        } else {
            let not_found = json!({"error": {"code": "NotFound", "message": "Not found."}});
            path.contains("/deleted").then_some((404, not_found))
        }
    }

    fn predates(&self, entry: &Exchange, member: &str) -> bool {
        let version = entry.parameter("api-version").unwrap_or_default();
        // Vaults numbered their versions before they dated them.
        let is_before = |first: &str| version.contains('.') == first.contains('.') && version < first;
        ADDED.iter().any(|(name, first)| *name == member && is_before(first))
    }

    fn prepare(&self, stage: &mut Stage, entry: &Exchange) -> Result<Exchange, String> {
        match in_vault(entry) {
            Some((vault, collection, rest)) => scenes::in_vault(stage, entry, vault, collection, &rest),
            None => scenes::in_resource_manager(stage, entry),
        }
    }

    fn is_not_simulated(&self, reply: &Exchange) -> bool {
        self.refusal(reply).message.ends_with("or the method is not known.")
    }
}
