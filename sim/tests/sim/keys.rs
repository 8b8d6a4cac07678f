use serde_json::{Value, json};
use steady_sim::google::VersionState::{DestroyScheduled, Enabled};

use crate::support::*;

fn symmetric(extra: Value) -> Value {
    let mut body = json!({ "purpose": "ENCRYPT_DECRYPT" });
    body.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
    body
}

fn daily() -> Value {
    symmetric(json!({ "rotationPeriod": "86400s", "nextRotationTime": "2030-01-02T00:00:00Z" }))
}

#[tokio::test(start_paused = true)]
async fn a_new_key_has_the_defaults_and_leaves_out_what_is_empty() {
    let template = json!({ "protectionLevel": "SOFTWARE", "algorithm": "GOOGLE_SYMMETRIC_ENCRYPTION" });
    let primary = json!({
        "name": version(1), "state": "ENABLED", "createTime": START, "generateTime": START,
        "protectionLevel": "SOFTWARE", "algorithm": "GOOGLE_SYMMETRIC_ENCRYPTION",
    });
    let expected = json!({
        "name": KEY, "primary": primary, "purpose": "ENCRYPT_DECRYPT", "createTime": START,
        "versionTemplate": template, "destroyScheduledDuration": "2592000s",
    });
    assert_eq!(with_key().get(KEY).ok(), expected);
}

#[test]
fn names_are_unique_and_parents_must_exist() {
    let sim = with_key();
    let taken = sim.post(&format!("{LOCATION}/keyRings?keyRingId=r"), Value::Null);
    taken.fails(409, "ALREADY_EXISTS", &format!("KeyRing {RING} already exists."));
    sim.create_key(daily()).fails(409, "ALREADY_EXISTS", &format!("CryptoKey {KEY} already exists."));
    sim.post(&format!("{RING}x/cryptoKeys?cryptoKeyId=k"), daily()).missing("KeyRing");
    sim.get(&format!("{KEY}x")).missing(&format!("CryptoKey {KEY}x not found."));
    sim.get(&version(2)).missing("CryptoKeyVersion");
}

#[test]
fn ids_and_locations_are_checked() {
    let sim = with_key();
    for id in ["", "a.b", "a%2Fb", "a%0Ab", &"a".repeat(64)] {
        sim.post(&format!("{LOCATION}/keyRings?keyRingId={id}"), Value::Null).invalid("does not match");
    }
    sim.get(&format!("{RING}%2FcryptoKeys%2Fk")).invalid("does not match");
    sim.get(&format!("{KEY}/cryptoKeyVersions/01")).invalid("not the name");
    sim.get("projects/P/locations/global/keyRings").invalid("Invalid project");
    sim.get("projects/p/locations/europe-west1-b/keyRings").missing("not available");
    let ring = sim.post("projects/example.com:p/locations/us/keyRings?keyRingId=R_1", Value::Null).ok();
    assert_eq!(sim.get("projects/example.com%3Ap/locations/us/keyRings/R_1").ok(), ring);
}

#[test]
fn an_unknown_route_gets_an_html_page() {
    let sim = with_key();
    for (method, name) in
        [("GET", "x"), ("PATCH", RING), ("POST", &format!("{KEY}:destroy")), ("GET", &format!("{KEY}/"))]
    {
        let reply = sim.outside(method, name, Value::Null);
        assert_eq!(reply.status, 404);
        assert!(reply.body.as_str().unwrap().starts_with("<!DOCTYPE html>"), "{method} {name}");
    }
}

#[test]
fn a_bad_key_is_refused_and_leaves_nothing() {
    let sim = with_ring();
    let before = sim.snapshot();
    let next = "2031-01-01T00:00:00Z";
    let many: Value = (0..65).map(|number| (format!("l{number}"), "")).collect();
    let mac = json!({ "algorithm": "HMAC_SHA256" });
    for (fields, words) in [
        (json!({ "purpose": null }), "purpose is required"),
        (json!({ "purpose": "encrypt_decrypt" }), "Invalid value at 'purpose'"),
        (json!({ "purpose": 2 }), "Invalid value at 'purpose'"),
        (json!({ "purpose": "MAC" }), "needs one of its algorithms"),
        (json!({ "versionTemplate": mac }), "needs one of its algorithms"),
        (json!({ "colour": "red" }), "unknown field `colour`"),
        (json!({ "versionTemplate": { "size": 1 } }), "unknown field `size`"),
        (json!({ "versionTemplate": [] }), "not repeated"),
        (json!({ "versionTemplate": { "protectionLevel": "EXTERNAL" } }), "does not go with"),
        (json!({ "cryptoKeyBackend": "x" }), "only for them"),
        (json!({ "importOnly": "yes" }), "importOnly"),
        (json!({ "importOnly": true }), "skip_initial_version_creation"),
        (json!({ "labels": { "Team": "a" } }), "label key"),
        (json!({ "labels": { "1st": "a" } }), "label key"),
        (json!({ "labels": { "team": "a b" } }), "of the label"),
        (json!({ "labels": many }), "at most 64"),
        (json!({ "rotationPeriod": "86400s" }), "requires a next_rotation_time"),
        (json!({ "rotationPeriod": "86399.9s", "nextRotationTime": next }), "Invalid rotation period."),
        (json!({ "rotationPeriod": "24h", "nextRotationTime": next }), "expected a duration"),
        (json!({ "nextRotationTime": "2031-01-01 00:00Z" }), "RFC 3339"),
        (json!({ "purpose": "MAC", "versionTemplate": mac, "nextRotationTime": next }), "can rotate"),
        (json!({ "destroyScheduledDuration": "3600s" }), "24 hours to 120 days"),
        (json!({ "destroyScheduledDuration": "10368001s" }), "24 hours to 120 days"),
    ] {
        sim.create_key(symmetric(fields)).invalid(words);
    }
    sim.post(&format!("{RING}/cryptoKeys?cryptoKeyId=k&force=true"), daily())
        .invalid("Cannot bind query parameter");
    sim.outside("GET", RING, json!({})).invalid("takes no body");
    assert_eq!(sim.snapshot(), before);
}

#[test]
fn every_proto3_spelling_is_read_and_one_is_written() {
    let sim = with_ring();
    let body = json!({
        "purpose": 1, "version_template": { "protection_level": 2, "algorithm": 0 }, "name": "ignored",
        "rotation_period": "86400.5s", "nextRotationTime": "2031-01-01T01:00:00.25+01:00",
        "labels": { "my_state": "", "state": "x" }, "cryptoKeyBackend": null,
    });
    let key =
        sim.post(&format!("{RING}/cryptoKeys?crypto_key_id=k&%24alt=json%3Benum-encoding%3Dint"), body).ok();
    assert_eq!(key["versionTemplate"], json!({ "protectionLevel": 2, "algorithm": 1 }));
    assert_eq!(key["primary"]["attestation"]["format"], 4);
    assert_eq!(key["rotationPeriod"], "86400.500s");
    assert_eq!(key["nextRotationTime"], "2031-01-01T00:00:00.250Z");
    assert_eq!(key["labels"], json!({ "my_state": "", "state": "x" }));
}

#[test]
fn a_mask_decides_what_changes() {
    let sim = with_ring();
    sim.create_key(daily()).ok();
    sim.patch(KEY, "labels", json!({ "labels": { "a": "1" } })).ok();
    let key = sim.patch(KEY, "labels", json!({ "labels": { "b": "2" }, "rotationPeriod": "90000s" })).ok();
    assert_eq!((&key["labels"], &key["rotationPeriod"]), (&json!({ "b": "2" }), &json!("86400s")));

    sim.patch(KEY, "", json!({})).invalid("update_mask is required");
    for path in ["purpose", "versionTemplate", "destroyScheduledDuration", "primary", "labels,nonsense"] {
        sim.patch(KEY, path, json!({})).invalid("can be updated");
    }
    sim.patch(KEY, "nextRotationTime", json!({})).invalid("requires a next_rotation_time");
    assert_eq!(sim.get(KEY).ok(), key);

    sim.patch(KEY, "rotation_period,next_rotation_time", json!({})).ok();
    assert!(!sim.google().key(KEY).unwrap().rotates());
    sim.set(|google| google.variations.refuse_snake_case_masks = true);
    sim.patch(KEY, "rotation_period", json!({})).invalid("can be updated");
}

#[tokio::test(start_paused = true)]
async fn rotation_goes_on_after_every_version_died_until_it_is_stopped() {
    let sim = with_ring();
    sim.create_key(daily()).ok();
    sim.destroy(1).ok();
    tokio::time::sleep(DAY).await;
    sim.advance(DAY);
    let key = sim.get(KEY).ok();
    assert_eq!(sim.states(), [DestroyScheduled, Enabled, Enabled]);
    assert_eq!(key["primary"]["name"], version(3));
    assert_eq!(key["nextRotationTime"], "2030-01-04T00:00:00Z");
    assert_eq!(sim.get(&version(2)).ok()["createTime"], "2030-01-02T00:00:00Z");

    sim.patch(KEY, "rotationPeriod,nextRotationTime", json!({})).ok();
    sim.advance(DAY * 5);
    assert_eq!(sim.states().len(), 3);
}

#[test]
fn a_time_without_a_period_or_in_the_past_gives_one_rotation_unless_refused() {
    let past = json!({ "nextRotationTime": "2020-01-01T00:00:00Z" });
    let sim = with_key();
    sim.patch(KEY, "nextRotationTime", past.clone()).ok();
    sim.advance(DAY * 9);
    assert_eq!(sim.states().len(), 2);
    sim.set(|google| google.variations.refuse_single_rotation = true);
    sim.patch(KEY, "nextRotationTime", past.clone()).invalid("requires a rotation_period");
    sim.set(|google| google.variations.refuse_past_rotation = true);
    sim.patch(KEY, "nextRotationTime", past).invalid("in the past");
}

#[test]
fn a_version_made_by_hand_is_primary_only_on_request() {
    let sim = with_ring();
    let create = format!("{RING}/cryptoKeys?cryptoKeyId=k&skipInitialVersionCreation=true");
    sim.post(&create, symmetric(json!({}))).ok();
    sim.add_version(json!({ "state": "DISABLED" })).ok();
    assert_eq!(sim.get(KEY).ok().get("primary"), None);

    let promote = |id: &str| sim.verb(KEY, "updatePrimaryVersion", json!({ "cryptoKeyVersionId": id }));
    promote("2").missing("CryptoKeyVersion");
    assert_eq!(promote("1").ok()["primary"]["state"], "DISABLED");
    sim.set(|google| google.variations.primary_must_be_enabled = true);
    promote("1").premature("DISABLED");
}

#[test]
fn an_import_only_key_gets_no_generated_version() {
    let sim = with_ring();
    sim.set(|google| google.variations.import_only_implies_skip = true);
    sim.create_key(symmetric(json!({ "importOnly": true, "destroyScheduledDuration": "0s" }))).ok();
    sim.add_version(json!({})).premature("only imported");
    assert_eq!(sim.states(), []);
}
