//! What is particular to Azure. What every resource must do is in `conformance`.

mod credentials;
mod functions;
mod gallery;
mod material;
mod ownership;
mod policies;
mod revival;
mod scale;
mod soft_delete;
mod takeover;
mod updates;
mod vaults;

use std::time::Duration;

use serde_json::{Value as Json, json};
use steady_provider::context::Severity;
use steady_sim::Simulator;
use steady_sim::azure::{OBJECT_ID, Settings, TENANT};
use steady_tests::cases::azure::*;
use steady_tests::engine::{Declaration, Session, Setup, Stack, Step};
use steady_tests::values::with;
use tokio::time::Instant;

use crate::kms::{assert_has, writes};

const SECRET: &str = "steady:azure/keyvault:Secret";
const POLICY: &str = "steady:azure/keyvault:AccessPolicy";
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

fn version(inputs: Json) -> Declaration {
    let regions =
        ["westeurope", "eastus", "japaneast"].map(|name| json!({"name": name, "regionalReplicaCount": 1}));
    let usual = json!({
        "name": "1.0.0", "resourceGroupName": "app", "galleryName": "images", "imageName": "base",
        "managedImageId": SOURCE, "targetRegions": regions,
    });
    declare("compute:SharedImageVersion", "version", usual, inputs)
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
