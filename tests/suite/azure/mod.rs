//! What is particular to Azure. What every resource must do is in `conformance`.

mod assignments;
mod certificates;
mod credentials;
mod extensions;
mod functions;
mod gallery;
mod identities;
mod imports;
mod lag;
mod material;
mod ownership;
mod policies;
mod restore;
mod restrictions;
mod revival;
mod rotation;
mod scale;
mod sharing;
mod soft_delete;
mod spelling;
mod unmodelled;
mod updates;
mod vaults;

use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value as Json, json};
use steady_core::context::Severity;
use steady_sim::azure::{OBJECT_ID, Settings, TENANT, USER_ID};
use steady_sim::{Fault, Selector, Simulator};
use steady_tests::cases::azure::*;
use steady_tests::kit::engine::{Declaration, Session, Setup, Stack, Step, Stored};
use steady_tests::kit::values::with;
use tokio::time::Instant;

use crate::support::{assert_has, writes};

const SECRET: &str = "steady:azure/keyvault:Secret";
const POLICY: &str = "steady:azure/keyvault:AccessPolicy";
const GALLERY: &str = "/subscriptions/22222222-2222-4222-8222-222222222222/resourceGroups/app/providers/Microsoft.Compute/galleries/images";
const SECRET_URL: &str = "https://orders.vault.azure.net/secrets/password";
const KEY_URL: &str = "https://orders.vault.azure.net/keys/signer";

fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

fn tune(sim: &Simulator, change: impl FnOnce(&mut Settings)) {
    sim.configure(|settings| change(&mut settings.azure));
}

fn deny(sim: &Simulator, permission: &str) {
    tune(sim, |azure| azure.denied.extend([permission.into()]));
}

/// A world with groups, and a stack in it.
fn world() -> (Simulator, Stack) {
    let sim = Simulator::new();
    make_groups(&sim);
    (sim.clone(), Stack::new(&sim))
}

/// The same with the vault `orders`.
fn world_with_vault() -> (Simulator, Stack) {
    let (sim, stack) = world();
    make_vault(&sim, "orders", json!({}));
    (sim, stack)
}

fn declare(token: &str, name: &str, usual: Json, inputs: Json) -> Declaration {
    Declaration::new(&format!("steady:azure/{token}"), name, with(&usual, &inputs))
}

fn vault(inputs: Json) -> Declaration {
    let usual =
        json!({"name": "orders", "resourceGroupName": "app", "skuName": "standard", "tenantId": TENANT});
    declare("keyvault:KeyVault", "vault", usual, inputs)
}

fn secret(inputs: Json) -> Declaration {
    let usual = json!({"keyVaultId": vault_id("orders"), "name": "password", "value": "hunter2"});
    declare("keyvault:Secret", "secret", usual, inputs)
}

fn key(inputs: Json) -> Declaration {
    let usual =
        json!({"keyVaultId": vault_id("orders"), "name": "signer", "keyType": "EC", "keyOpts": ["sign"]});
    declare("keyvault:Key", "key", usual, inputs)
}

fn policy(inputs: Json) -> Declaration {
    let usual = json!({
        "keyVaultId": vault_id("orders"), "tenantId": TENANT, "objectId": OBJECT_ID,
        "secretPermissions": ["Get", "Set", "Delete", "Recover"], "keyPermissions": ["Get", "Create", "Update", "Delete", "Recover"],
    });
    declare("keyvault:AccessPolicy", "policy", usual, inputs)
}

fn gallery(inputs: Json) -> Declaration {
    let usual = json!({"name": "images", "resourceGroupName": "app"});
    declare("compute:SharedImageGallery", "gallery", usual, inputs)
}

fn image(inputs: Json) -> Declaration {
    let usual = json!({
        "name": "base", "resourceGroupName": "app", "galleryName": "images", "osType": "Linux",
        "identifier": {"publisher": "p", "offer": "o", "sku": "s"},
    });
    declare("compute:SharedImage", "image", usual, inputs)
}

fn version(inputs: Json) -> Declaration {
    let regions =
        ["westeurope", "eastus", "japaneast"].map(|name| json!({"name": name, "regionalReplicaCount": 1}));
    let usual = json!({
        "name": "1.0.0", "resourceGroupName": "app", "galleryName": "images", "imageName": "base",
        "managedImageId": SOURCE, "targetRegions": regions,
    });
    declare("compute:SharedImageVersion", "version", usual, inputs)
}

fn live(sim: &Simulator, target: &str) -> Json {
    outside(sim, "GET", target, Json::Null)
}

/// An access policy as Azure has it.
fn entry(object: &str, permissions: Json) -> Json {
    json!({"tenantId": TENANT, "objectId": object, "permissions": permissions})
}

/// Neither an up nor a refresh finds anything to do.
async fn assert_settled(stack: &mut Stack, program: &[Declaration]) {
    let same = vec![Step::Same; program.len()];
    assert_eq!(stack.up(program).await.unwrap(), same, "{program:?}");
    assert_eq!(stack.refresh().await.unwrap(), same, "{program:?}");
    assert_eq!(stack.up(program).await.unwrap(), same, "{program:?}");
}

/// Imports an object as `it`, and gives the program that Pulumi would generate.
async fn imported(stack: &mut Stack, kind: &str, id: &str) -> Declaration {
    assert!(stack.import(&format!("steady:azure/{kind}"), "it", id).await.unwrap());
    declare(kind, "it", stack.get("it").inputs.clone(), json!({"__imported": null}))
}

fn changed(declaration: &Declaration, inputs: Json) -> Declaration {
    Declaration { inputs: with(&declaration.inputs, &inputs), ..declaration.clone() }
}

fn count(sim: &Simulator, wanted: impl Fn(&steady_sim::LogEntry) -> bool) -> usize {
    sim.requests().iter().filter(|request| wanted(request)).count()
}

/// The vault `orders`, once it is soft-deleted.
fn deleted_vault() -> String {
    GROUP.replace(
        "resourceGroups/app",
        "providers/Microsoft.KeyVault/locations/westeurope/deletedVaults/orders",
    )
}

fn guid(number: usize) -> String {
    format!("00000000-0000-4000-8000-{number:012}")
}

fn versions_of(sim: &Simulator, item: &str) -> usize {
    sim.snapshot().azure.items[&format!("orders/{item}")].versions.len()
}

/// Creates the resources all at once, as the engine does those that do not depend on each other.
async fn create_together(session: &Session, program: &[Declaration]) -> Vec<Stored> {
    let create = async |it: &Declaration| {
        session.check_and_create(&Session::urn(&it.token, &it.name), &it.inputs).await.unwrap()
    };
    join_all(program.iter().map(create)).await
}

fn answered(sim: &Simulator, status: u16) -> usize {
    count(sim, |request| request.status == Some(status))
}

fn identity(inputs: Json) -> Declaration {
    declare(
        "authorization:UserAssignedIdentity",
        "identity",
        json!({"name": "worker", "resourceGroupName": "app"}),
        inputs,
    )
}

fn assignment(inputs: Json) -> Declaration {
    let usual = json!({"scope": GROUP, "principalId": USER_ID, "roleDefinitionId": READER});
    declare("authorization:Assignment", "assignment", usual, inputs)
}

fn role(inputs: Json) -> Declaration {
    let usual = json!({"name": "Auditor", "scope": GROUP, "permissions": [{"actions": ["*/read"]}]});
    declare("authorization:RoleDefinition", "role", usual, inputs)
}

fn certificate(inputs: Json) -> Declaration {
    let usual = json!({"keyVaultId": vault_id("orders"), "name": "front", "certificatePolicy": certificate_policy(json!({}))});
    declare("keyvault:Certificate", "certificate", usual, inputs)
}

fn credential(name: &str, inputs: Json) -> Declaration {
    let usual = json!({
        "name": name, "userAssignedIdentityId": identity_id("worker"),
        "issuer": "https://issuer.example.com", "subject": name, "audience": "api://AzureADTokenExchange",
    });
    declare("armmsi:FederatedIdentityCredential", name, usual, inputs)
}

fn extension(name: &str, inputs: Json) -> Declaration {
    let usual = json!({
        "name": name, "virtualMachineScaleSetId": scale_set_id("web"), "publisher": "Acme", "type": name, "typeHandlerVersion": "1.0",
    });
    declare("compute:VirtualMachineScaleSetExtension", name, usual, inputs)
}

/// The bodies of the resources of the type that ends so.
fn all_of(sim: &Simulator, kind: &str) -> Vec<Json> {
    let bodies = sim.snapshot().azure.resources.into_values();
    bodies.filter(|body| body["type"].as_str().unwrap().ends_with(kind)).collect()
}
