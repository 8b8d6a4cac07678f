//! A vault's access policies.

use serde_json::{Value, json};

use super::super::error::{Result, require};
use super::super::shape::{self, list, same_text};
use super::super::store::Store;
use super::super::{AzureCall, spelling};
use super::{found, no_route, vaults};
use crate::message::{Response, json_response};

const KINDS: [&str; 4] = ["keys", "secrets", "certificates", "storage"];

pub fn template() -> Value {
    json!([{
        "tenantId!": "", "objectId!": "", "applicationId": "",
        "permissions!": {
            "secrets": ["all|get|list|set|delete|recover|backup|restore|purge"],
            "keys": ["all|get|list|update|create|import|delete|recover|backup|restore|decrypt|encrypt|unwrapKey|\
                wrapKey|verify|sign|purge|release|rotate|getRotationPolicy|setRotationPolicy"],
            "certificates": ["all|get|list|update|create|import|delete|recover|backup|restore|purge|\
                manageContacts|manageIssuers|getIssuers|listIssuers|setIssuers|deleteIssuers"],
            "storage": ["all|backup|delete|deleteSas|get|getSas|list|listSas|purge|recover|regenerateKey|\
                restore|set|setSas|update"],
        },
    }])
}

pub fn check(policies: &[Value], tenant: &Value) -> Result<()> {
    let sound =
        policies.len() <= 1024 && policies.iter().all(|policy| same_text(&policy["tenantId"], tenant));
    require(sound, "BadRequest", "An invalid value was provided for 'accessPolicies'.")
}

pub fn change(store: &mut Store, call: &AzureCall, how: &str) -> Result<Response> {
    let mut body =
        shape::body(call, &json!({ "properties!": { "accessPolicies!": template() } }), "BadRequest")?;
    if call.settings.variations.respells && how != "remove" {
        spelling::permissions(&mut body["properties"]["accessPolicies"]);
    }
    let key = call.key(8);
    let mut vault = found(store, call, &key)?.clone();
    vaults::refuse_if_busy(&vault, call)?;
    let mut policies = list(&vault.body["properties"]["accessPolicies"]).to_vec();
    for sent in list(&body["properties"]["accessPolicies"]) {
        let same =
            |policy: &Value| ["objectId", "applicationId"].iter().all(|id| same_text(&policy[id], &sent[id]));
        match (how, policies.iter().position(same)) {
            ("add" | "replace", None) => policies.push(sent.clone()),
            ("replace", Some(index)) => policies[index] = sent.clone(),
            ("add" | "remove", Some(index)) => {
                let held = &mut policies[index]["permissions"];
                for kind in KINDS {
                    let listed = list(&sent["permissions"][kind]);
                    if listed.is_empty() {
                        continue;
                    }
                    let others = list(&held[kind]).iter().filter(|word| !listed.contains(word));
                    held[kind] = others.chain(listed.iter().filter(|_| how == "add")).cloned().collect();
                }
                if how == "remove" && KINDS.iter().all(|kind| list(&held[kind]).is_empty()) {
                    policies.remove(index);
                }
            }
            ("remove", None) => {}
            _ => return Err(no_route()),
        }
    }
    check(&policies, &vault.body["properties"]["tenantId"])?;
    let reply = json!({
        "id": format!("{}/accessPolicies/", call.id(8)), "type": "Microsoft.KeyVault/vaults/accessPolicies",
        "properties": body["properties"],
    });
    vault.body["properties"]["accessPolicies"] = policies.into();
    vaults::note_grants(&mut vault, call);
    store.resources.put(key, vault);
    Ok(json_response(200, &reply))
}
