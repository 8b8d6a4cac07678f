//! Azure, and what its cases and tests share.

mod authorization;
mod certificate;
mod compute;
mod extension;
mod keyvault;

use std::time::Duration;

use serde_json::{Value as Json, json};
use steady_sim::Simulator;
use steady_sim::azure::TENANT;

pub use self::authorization::{READER, SUBSCRIPTION, assignment_id, identity_id, make_identity};
pub use self::certificate::{PASSWORD, certificate_files, certificate_policy};
pub use self::compute::{IMAGE, SOURCE, make_image};
pub use self::extension::{make_scale_set, scale_set_id};
use crate::kit::conformance::{Case, Incumbent, Objects};

pub const GROUP: &str = "/subscriptions/22222222-2222-4222-8222-222222222222/resourceGroups/app";

pub fn cases() -> Vec<Case> {
    [
        vec![resource_group()],
        keyvault::cases(),
        certificate::cases(),
        authorization::cases(),
        compute::cases(),
        extension::cases(),
    ]
    .concat()
}

pub fn vault_id(name: &str) -> String {
    format!("{GROUP}/providers/Microsoft.KeyVault/vaults/{name}")
}

/// A change behind Pulumi's back, to an ID or a vault's URL, which is given time to settle.
#[track_caller]
pub fn outside(sim: &Simulator, method: &str, target: &str, body: Json) -> Json {
    let version = match target {
        _ if target.starts_with("https:") => "7.4",
        _ if target.contains("Microsoft.Authorization") => "2022-04-01",
        _ if target.contains("Microsoft.ManagedIdentity") => "2024-11-30",
        _ if target.contains("virtualMachineScaleSets") => "2024-03-01",
        _ if target.contains("Microsoft.KeyVault") => "2026-02-01",
        _ if target.contains("Microsoft.Compute") => "2024-03-03",
        _ => "2025-04-01",
    };
    let (status, reply) = sim.call(method, &format!("{target}?api-version={version}"), body);
    assert!(status < 300, "{method} {target}: {reply}");
    sim.advance(Duration::from_secs(1));
    reply
}

/// [`GROUP`], and the group `other`.
pub fn make_groups(sim: &Simulator) {
    for group in [GROUP.into(), GROUP.replace("app", "other")] {
        outside(sim, "PUT", &group, json!({"location": "westeurope"}));
    }
}

/// A vault that uses roles, unless `properties` say otherwise.
pub fn make_vault(sim: &Simulator, name: &str, properties: Json) {
    let usual = json!({"tenantId": TENANT, "sku": {"family": "A", "name": "standard"}});
    let body = json!({"location": "westeurope", "properties": crate::kit::values::with(&usual, &properties)});
    outside(sim, "PUT", &vault_id(name), body);
}

fn delete(sim: &Simulator, id: &str) {
    outside(sim, "DELETE", id, Json::Null);
}

fn delete_group(sim: &Simulator, _id: &str) {
    delete(sim, GROUP);
}

/// Keeps the owner mark.
fn retag(sim: &Simulator, target: &str) {
    let mut tags = outside(sim, "GET", target, Json::Null)["tags"].take();
    tags["by"] = "hand".into();
    outside(sim, "PATCH", target, json!({ "tags": tags }));
}

/// As the output has them.
fn tags(object: &Json) -> Json {
    let mut tags = object["tags"].as_object().cloned().unwrap_or_default();
    tags.retain(|name, _| name != "steady-owner" && name != "steady-recovered");
    if tags.is_empty() { Json::Null } else { tags.into() }
}

fn resources(sim: &Simulator, kind: &str) -> Objects {
    let bodies = sim.snapshot().azure.resources.into_values().filter(|body| body["type"] == kind);
    let object = |mut body: Json| {
        for passing in ["/properties/provisioningState", "/properties/publishingProfile/publishedDate"] {
            body.pointer_mut(passing).map(Json::take);
        }
        let object = json!({
            "location": body["location"], "managedBy": body["managedBy"], "tags": tags(&body),
            "_properties": body["properties"],
        });
        (body["id"].as_str().expect("a resource has an ID").to_owned(), object)
    };
    bodies.map(object).collect()
}

fn resource_group() -> Case {
    let inputs = json!({"name": "Équipe(1)", "location": "West Europe"});
    Case {
        prepare: make_groups,
        updates: vec![json!({"tags": {"team": "payments"}}), json!({"managedBy": "an-application"})],
        replacements: vec![json!({"location": "eastus"}), json!({"name": "second"})],
        refusals: vec![json!({"name": "a/b"})],
        drifts: vec![|sim, _| retag(sim, &GROUP.replace("app", "%C3%89quipe(1)"))],
        removals: vec![|sim, id| delete(sim, &id.replace('É', "%C3%89"))],
        import_ids: |id| vec![id.replace("resourceGroups", "resourcegroups")],
        incumbent: Some(Incumbent {
            inputs: json!({"location": "West Europe"}),
            ..Incumbent::with_blanks(json!({"managedBy": "", "tags": null}))
        }),
        ..Case::new("azure/ResourceGroup", "steady:azure/core:ResourceGroup", inputs, |sim| {
            resources(sim, "Microsoft.Resources/resourceGroups")
        })
    }
}
