//! What is particular to Cloud KMS. What every resource must do is in `conformance`.

mod absence;
mod aliases;
mod create;
mod crypto;
mod grants;
mod labels;
mod lag;
mod links;
mod lists;
mod lookups;
mod merging;
mod operations;
mod permissions;
mod refresh;
mod required_rotation;
mod restore;
mod reuse;
mod spellings;
mod teardown;

use serde_json::{Value as Json, json};
use steady_sim::Simulator;
use steady_sim::google::KeySnapshot;
use steady_tests::kit::engine::{Declaration, Stack};
use steady_tests::kit::values::with;

use crate::support::{assert_has, writes};

pub const RING: &str = "projects/steady-sim/locations/global/keyRings/ring";
pub const KEY: &str = "projects/steady-sim/locations/global/keyRings/ring/cryptoKeys/key";

pub fn ring() -> Declaration {
    Declaration::new("steady:gcp/kms:KeyRing", "ring", json!({"name": "ring", "location": "global"}))
}

/// The ring, and in it [`KEY`] with these further inputs.
pub fn program(inputs: Json) -> Vec<Declaration> {
    let inputs = with(&json!({"name": "key", "keyRing": "${ring.id}"}), &inputs);
    vec![ring(), Declaration::new("steady:gcp/kms:CryptoKey", "key", inputs)]
}

pub fn with_version(mut program: Vec<Declaration>, inputs: Json) -> Vec<Declaration> {
    let inputs = with(&json!({"cryptoKey": "${key.id}"}), &inputs);
    program.push(Declaration::new("steady:gcp/kms:CryptoKeyVersion", "version", inputs));
    program
}

pub fn rotating() -> Vec<Declaration> {
    program(json!({"rotationPeriod": "86400s"}))
}

pub fn signing() -> Vec<Declaration> {
    program(json!({"purpose": "ASYMMETRIC_SIGN", "versionTemplate": {"algorithm": "EC_SIGN_P256_SHA256"}}))
}

/// A stack that has been brought up, with the request log cleared.
pub async fn deployed(program: &[Declaration]) -> (Simulator, Stack) {
    let sim = Simulator::new();
    let mut stack = Stack::new(&sim);
    stack.up(program).await.unwrap();
    sim.clear_requests();
    (sim, stack)
}

pub fn version(number: u64) -> String {
    format!("{KEY}/cryptoKeyVersions/{number}")
}

pub fn key(sim: &Simulator) -> KeySnapshot {
    sim.google().key(KEY).unwrap()
}

/// A change behind Pulumi's back.
#[track_caller]
pub fn outside(sim: &Simulator, method: &str, path: &str, body: Json) -> Json {
    let (status, reply) = sim.call(method, &format!("/v1/{path}"), body);
    assert_eq!(status, 200, "{reply}");
    reply
}

pub fn destroy_outside(sim: &Simulator, number: u64) {
    outside(sim, "POST", &format!("{}:destroy", version(number)), json!({}));
}

pub fn deny(sim: &Simulator, permissions: &[&str]) {
    let denied = permissions.iter().map(|permission| format!("cloudkms.{permission}")).collect();
    sim.configure(|settings| settings.google.denied_permissions = denied);
}
