use serde_json::{Value as Json, json};
use steady_sim::Simulator;
use steady_sim::azure::{Item, ItemState, OBJECT_ID, TENANT};

use super::{delete, delete_group, make_groups, make_vault, outside, resources, retag, tags, vault_id};
use crate::kit::conformance::{Case, Incumbent, Objects, Parent};
use crate::kit::values::with;

const OTHER: &str = "55555555-5555-4555-8555-555555555555";
const SOMEONE: &str = "66666666-6666-4666-8666-666666666666";

pub fn cases() -> Vec<Case> {
    let moving =
        json!({"name": "shelf", "resourceGroupName": "app", "skuName": "standard", "tenantId": TENANT});
    let released = json!({"releasePolicy": {"json": r#"{"version": "1.0.0", "anyOf": []}"#}});
    vec![
        vault(),
        Case {
            name: "azure/KeyVault+tenant",
            inputs: moving,
            updates: vec![json!({"tenantId": OTHER})],
            replacements: vec![],
            drifts: vec![retag],
            ..vault()
        },
        access_policy(),
        secret(),
        Case {
            name: "azure/Secret+valueWo",
            inputs: secret().changed(&json!({"value": null, "valueWo": "first phrase", "valueWoVersion": 1})),
            updates: vec![json!({"valueWo": "second phrase", "valueWoVersion": 2})],
            replacements: vec![],
            refusals: vec![],
            drifts: vec![],
            ..secret()
        },
        key(),
        Case {
            name: "azure/Key+releasePolicy",
            inputs: key().changed(&released),
            updates: vec![json!({"releasePolicy": {"json": r#"{"version": "1.0.0", "anyOf": [{}]}"#}})],
            replacements: vec![json!({"name": "second"})],
            refusals: vec![],
            drifts: vec![],
            ..key()
        },
        Case {
            name: "azure/Key+material",
            inputs: key().changed(&json!({"curve": "P-256"})),
            updates: vec![
                json!({"keyType": "RSA", "keySize": 2048, "curve": null}),
                json!({"keyType": "EC", "keySize": null, "curve": "P-384"}),
                json!({"expirationDate": null}),
                released,
            ],
            replacements: vec![],
            refusals: vec![],
            drifts: vec![],
            // Undoing these updates takes no version away.
            objects: |sim| {
                items(sim, "keys", |item, newest| with(&key_of(item, newest), &json!({"_versions": null})))
            },
            ..key()
        },
    ]
}

fn grant(tenant: &str, object: &str) -> Json {
    json!({"tenantId": tenant, "objectId": object, "permissions": {"secrets": ["list"]}})
}

pub(super) fn prepare(sim: &Simulator) {
    make_groups(sim);
    make_vault(sim, "spare", json!({}));
    make_vault(sim, "abroad", json!({"tenantId": OTHER}));
    make_vault(sim, "orders", json!({"accessPolicies": [grant(TENANT, SOMEONE)]}));
    outside(sim, "PUT", "https://spare.vault.azure.net/secrets/bystander", json!({"value": "theirs"}));
    outside(sim, "POST", "https://spare.vault.azure.net/keys/bystander/create", json!({"kty": "EC"}));
}

fn change_policy(sim: &Simulator, vault: &str, how: &str, policy: Json) {
    outside(
        sim,
        "PUT",
        &format!("{vault}/accessPolicies/{how}"),
        json!({"properties": {"accessPolicies": [policy]}}),
    );
}

fn vault() -> Case {
    let policy =
        |object: &str, may: Json| json!({"tenantId": TENANT, "objectId": object, "secretPermissions": may});
    let inputs = json!({
        "name": "Shelf", "resourceGroupName": "app", "skuName": "standard", "tenantId": TENANT,
        "accessPolicies": [policy(OBJECT_ID, json!(["Get"]))],
    });
    let firewall = json!({
        "bypass": "None", "defaultAction": "Deny", "ipRules": ["203.0.113.7"],
        "virtualNetworkSubnetIds": ["/subscriptions/s/virtualNetworks/Net/subnets/a"],
    });
    Case {
        prepare,
        updates: vec![
            json!({"skuName": "premium", "tags": {"team": "payments"}, "publicNetworkAccessEnabled": false}),
            json!({"enabledForDeployment": true, "enabledForDiskEncryption": true, "enabledForTemplateDeployment": true}),
            json!({"accessPolicies": [policy(OTHER, json!(["List"])), policy(OBJECT_ID, json!(["Get", "Delete"]))]}),
            json!({"rbacAuthorizationEnabled": true, "enableRbacAuthorization": true}),
            json!({"networkAcls": firewall, "purgeProtectionEnabled": true}),
        ],
        replacements: vec![json!({"name": "second", "resourceGroupName": "other"})],
        refusals: vec![
            json!({"location": "eastus"}),
            json!({"resourceGroupName": "other"}),
            json!({"softDeleteRetentionDays": 7}),
            json!({"contacts": []}),
        ],
        drifts: vec![retag, |sim, id| change_policy(sim, id, "replace", grant(TENANT, OBJECT_ID))],
        removals: vec![delete],
        remove_parent: Some(delete_group),
        parent: Parent::of("azure/ResourceGroup", json!({"resourceGroupName": "${parent.name}"})),
        incumbent: Some(Incumbent {
            outputs: |_| {
                let firewall = json!({"bypass": "AzureServices", "defaultAction": "Allow", "ipRules": [], "virtualNetworkSubnetIds": []});
                json!({"networkAcls": firewall})
            },
            inputs: json!({"networkAcls": null}),
            ..Incumbent::with_blanks(json!({
                "contacts": [], "enableRbacAuthorization": false, "rbacAuthorizationEnabled": false, "tags": null,
                "enabledForDeployment": false, "purgeProtectionEnabled": false, "accessPolicies": [],
            }))
        }),
        ..Case::new("azure/KeyVault", "steady:azure/keyvault:KeyVault", inputs, |sim| {
            let mut vaults = resources(sim, "Microsoft.KeyVault/vaults");
            for policies in
                vaults.values_mut().filter_map(|vault| vault["_properties"]["accessPolicies"].as_array_mut())
            {
                policies.sort_by_key(|policy| policy["objectId"].to_string());
            }
            vaults
        })
    }
}

/// A vault that can be reached, and leaves the right to use it to roles or to other resources.
fn open_vault(by_roles: bool) -> Option<Parent> {
    let changes = json!({
        "accessPolicies": null, "networkAcls": null, "publicNetworkAccessEnabled": null,
        "rbacAuthorizationEnabled": by_roles, "enableRbacAuthorization": by_roles,
    });
    Parent::changed("azure/KeyVault", json!({"keyVaultId": "${parent.id}"}), changes)
}

fn policies(sim: &Simulator) -> Objects {
    let mut objects = Objects::new();
    for (vault, body) in resources(sim, "Microsoft.KeyVault/vaults") {
        for policy in body["_properties"]["accessPolicies"].as_array().into_iter().flatten() {
            let part = |name| policy[name].as_str().map(|id| format!("/{name}/{id}")).unwrap_or_default();
            let object = json!({"tenantId": policy["tenantId"], "_permissions": policy["permissions"]});
            objects.insert(format!("{vault}{}{}", part("objectId"), part("applicationId")), object);
        }
    }
    objects
}

fn access_policy() -> Case {
    let inputs = json!({"keyVaultId": vault_id("orders"), "tenantId": TENANT, "objectId": OBJECT_ID, "secretPermissions": ["Get", "List"]});
    Case {
        prepare,
        updates: vec![
            json!({"secretPermissions": ["Delete"]}),
            json!({"keyPermissions": ["Sign"], "certificatePermissions": ["Import"], "storagePermissions": ["GetSAS"]}),
        ],
        replacements: vec![
            json!({"objectId": OTHER}),
            json!({"applicationId": OTHER}),
            json!({"keyVaultId": vault_id("abroad"), "tenantId": OTHER}),
        ],
        refusals: vec![json!({"secretPermissions": ["Sing"]})],
        drifts: vec![|sim, _| change_policy(sim, &vault_id("orders"), "add", grant(TENANT, OBJECT_ID))],
        removals: vec![|sim, _| {
            outside(
                sim,
                "PATCH",
                &vault_id("orders"),
                json!({"properties": {"accessPolicies": [grant(TENANT, SOMEONE)]}}),
            );
        }],
        remove_parent: Some(|sim, _| delete(sim, &vault_id("orders"))),
        parent: open_vault(false),
        incumbent: Some(Incumbent::with_blanks(
            json!({"applicationId": "", "certificatePermissions": [], "storagePermissions": []}),
        )),
        ..Case::new("azure/AccessPolicy", "steady:azure/keyvault:AccessPolicy", inputs, policies)
    }
}

pub(super) fn versionless(id: &str) -> &str {
    id.match_indices('/').nth(4).map_or(id, |(end, _)| &id[..end])
}

pub(super) fn items(sim: &Simulator, collection: &str, describe: fn(&Item, &Json) -> Json) -> Objects {
    let live = sim.snapshot().azure.items.into_iter().filter(|(_, item)| item.state == ItemState::Live);
    let vaults = resources(sim, "Microsoft.KeyVault/vaults");
    let object = |(path, item): (String, Item)| {
        let (vault, rest) = path.split_once('/').filter(|(_, rest)| rest.starts_with(collection))?;
        vaults
            .keys()
            .find(|id| id.rsplit('/').next().is_some_and(|name| name.eq_ignore_ascii_case(vault)))?;
        let newest = item.versions.last()?;
        let shared = json!({"tags": tags(newest), "_dates": [newest["attributes"]["nbf"], newest["attributes"]["exp"]]});
        let mut object = with(&describe(&item, newest), &shared);
        object["tags"] = tags(newest);
        Some((format!("https://{vault}.vault.azure.net/{rest}"), object))
    };
    live.filter_map(object).collect()
}

/// What secrets, keys and certificates have in common.
pub(super) fn in_a_vault(case: Case) -> Case {
    Case {
        prepare,
        parent: open_vault(true),
        object_id: versionless,
        removals: vec![|sim, id| delete(sim, versionless(id))],
        remove_parent: Some(|sim, _| delete(sim, &vault_id("orders"))),
        import_ids: |id| {
            let (item, version) = id
                .trim_start_matches("https://orders.vault.azure.net")
                .rsplit_once('/')
                .expect("it has a version");
            vec![vault_id("orders") + item, format!("{}{item}/versions/{version}", vault_id("orders"))]
        },
        is_begun: |sim, _| {
            sim.snapshot().azure.items.values().any(|item| item.state == ItemState::Recovering)
        },
        ..case
    }
}

fn secret() -> Case {
    let inputs = json!({"keyVaultId": vault_id("orders"), "name": "password", "value": "first phrase"});
    in_a_vault(Case {
        updates: vec![
            json!({"value": "second phrase"}),
            json!({"contentType": "text/plain", "tags": {"team": "payments"}}),
            json!({"notBeforeDate": "2020-01-01T00:00:00Z", "expirationDate": "2090-01-01T00:00:00Z"}),
        ],
        replacements: vec![json!({"name": "second"}), json!({"keyVaultId": vault_id("spare")})],
        refusals: vec![json!({"value": null}), json!({"valueWoVersion": 1}), json!({"name": "a_b"})],
        drifts: vec![retag, |sim, id| {
            drop(outside(sim, "PUT", versionless(id), json!({"value": "by hand"})))
        }],
        incumbent: Some(Incumbent {
            outputs: |_| json!({"versionedId": null}),
            ..Incumbent::with_blanks(json!({"contentType": "", "expirationDate": "", "tags": null}))
        }),
        ..Case::new("azure/Secret", "steady:azure/keyvault:Secret", inputs, |sim| {
            items(
                sim,
                "secrets",
                |_, newest| json!({"_value": newest["value"], "contentType": newest["contentType"].as_str().filter(|text| !text.is_empty())}),
            )
        })
    })
}

fn key() -> Case {
    let inputs = json!({
        "keyVaultId": vault_id("orders"), "name": "notary", "keyType": "EC", "keyOpts": ["sign"],
        "notBeforeDate": "2020-01-01T00:00:00Z", "expirationDate": "2090-01-01T00:00:00Z",
    });
    in_a_vault(Case {
        updates: vec![
            json!({"keyOpts": ["sign", "verify"], "tags": {"team": "payments"}}),
            json!({"notBeforeDate": "2021-01-01T00:00:00Z", "expirationDate": "2091-01-01T00:00:00Z"}),
            json!({"rotationPolicy": {"expireAfter": "P90D", "automatic": {"timeBeforeExpiry": "P10D"}}}),
        ],
        replacements: vec![
            json!({"name": "second"}),
            json!({"name": "second", "keyVaultId": vault_id("spare")}),
        ],
        refusals: vec![json!({"keySize": 2048})],
        drifts: vec![retag, |sim, id| {
            drop(outside(sim, "PUT", &format!("{}/rotationpolicy", versionless(id)), json!({})))
        }],
        incumbent: Some(Incumbent {
            outputs: |_| json!({"versionedId": null}),
            ..Incumbent::with_blanks(json!({"keySize": 0, "tags": null}))
        }),
        ..Case::new("azure/Key", "steady:azure/keyvault:Key", inputs, |sim| items(sim, "keys", key_of))
    })
}

fn key_of(item: &Item, newest: &Json) -> Json {
    let expiry = item.rotation_policy.as_ref().map(|policy| &policy["attributes"]["expiryTime"]);
    json!({
        "keyType": newest["key"]["kty"], "keyOpts": newest["key"]["key_ops"], "_versions": item.versions.len(),
        "_curve": newest["key"]["crv"], "_release": newest["release_policy"], "_rotation": expiry,
    })
}
