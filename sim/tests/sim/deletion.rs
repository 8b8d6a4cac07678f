use std::time::Duration;

use serde_json::{Value, json};
use steady_sim::Snapshot;
use steady_sim::google::VersionState::{Destroyed, PendingImport};

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn deletion_goes_from_the_inside_out_and_retires_the_key_name() {
    let sim = with_key();
    sim.destroy(1).ok();
    sim.advance(DAY * 30);
    sim.delete(RING).premature("still has keys");
    sim.delete(KEY).premature("still has versions");
    sim.delete(&version(1)).ok();
    sim.delete(&version(1)).missing("CryptoKeyVersion");
    sim.patch(KEY, "nextRotationTime", json!({ "nextRotationTime": "2040-01-01T00:00:00Z" })).ok();
    sim.delete(KEY).premature("rotation");
    sim.patch(KEY, "nextRotationTime", json!({})).ok();

    let operation = sim.delete(KEY).ok();
    let poll = || sim.get(operation["name"].as_str().unwrap()).ok();
    assert_eq!(poll().get("done"), None);
    sim.advance(Duration::from_secs(1));
    assert_eq!(poll()["done"], true);

    let record = &operation["metadata"]["retiredResource"];
    assert_eq!(sim.get(record.as_str().unwrap()).ok()["originalResource"], KEY);
    assert_eq!(sim.get(&format!("{LOCATION}/retiredResources")).ok()["totalSize"], "1");
    let error = sim.create_key(json!({ "purpose": 1 })).invalid("has already been deleted");
    assert_eq!(error["details"][0]["reason"], "RESOURCE_DELETED");
    assert_eq!(&error["details"][0]["metadata"]["retired_resource_name"], record);
}

#[test]
fn the_name_of_a_deleted_ring_comes_free_after_a_while() {
    let sim = with_ring();
    sim.delete(RING).ok();
    let create = || sim.post(&format!("{LOCATION}/keyRings?keyRingId=r"), Value::Null);
    create().fails(409, "ALREADY_EXISTS", "deleted recently");
    sim.advance(Duration::from_mins(10));
    create().ok();
}

#[test]
fn version_numbers_are_not_reused_and_imported_versions_stay() {
    let sim = with_key();
    sim.google().force_state(&version(1), Destroyed).unwrap();
    sim.delete(&version(1)).ok();
    assert_eq!(sim.add_version(json!({})).ok()["name"], version(2));
    sim.google().force_state(&version(2), PendingImport).unwrap();
    sim.google().force_state(&version(2), Destroyed).unwrap();
    sim.delete(&version(2)).premature("imported");
}

#[test]
fn erasing_leaves_no_trace_and_spares_a_ring_with_a_longer_name() {
    let sim = with_key();
    let bindings = json!([{ "role": "roles/cloudkms.viewer", "members": ["allUsers"] }]);
    sim.verb(KEY, "setIamPolicy", json!({ "policy": { "bindings": bindings } })).ok();
    sim.post(&format!("{LOCATION}/keyRings?keyRingId=r-2"), Value::Null).ok();
    sim.post(&format!("{RING}-2/cryptoKeys?cryptoKeyId=k"), json!({ "purpose": 1 })).ok();

    sim.google().erase(RING).unwrap();
    assert_eq!(sim.snapshot().google.keys.len(), 1);
    sim.google().erase(&format!("{RING}-2")).unwrap();
    assert_eq!(sim.snapshot(), Snapshot::default());
    assert!(sim.google().erase(RING).is_err());
}

#[test]
fn a_key_can_be_retired_outright() {
    let sim = with_key();
    sim.google().retire(KEY).unwrap();
    sim.get(KEY).missing("CryptoKey");
    sim.create_key(json!({ "purpose": 1 })).invalid("has already been deleted");
}
