use std::time::Duration;

use serde_json::json;
use steady_sim::google::Code;
use steady_sim::google::VersionState::*;

use crate::support::*;

#[test]
fn each_state_allows_exactly_its_calls() {
    for (state, allowed) in [
        (PendingGeneration, ""),
        (PendingImport, ""),
        (Enabled, "patch destroy encrypt"),
        (Disabled, "patch destroy"),
        (DestroyScheduled, "restore"),
        (Destroyed, "delete"),
        (GenerationFailed, "delete"),
        (ImportFailed, "delete"),
        (PendingExternalDestruction, ""),
        (ExternalDestructionFailed, ""),
    ] {
        for call in ["patch", "destroy", "restore", "encrypt", "delete"] {
            let sim = with_key();
            sim.google().force_state(&version(1), state).unwrap();
            let reply = match call {
                "patch" => sim.patch(&version(1), "state", json!({ "state": "DISABLED" })),
                "encrypt" => sim.verb(KEY, call, json!({ "plaintext": "eA==" })),
                "delete" => sim.delete(&version(1)),
                _ => sim.verb(&version(1), call, json!({})),
            };
            if allowed.contains(call) {
                assert_eq!(reply.status, 200, "{call} on {state}");
            } else {
                reply.premature(&state.to_string());
                assert_eq!(sim.states(), [state]);
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn destruction_happens_at_its_time_unless_restored() {
    let sim = with_key();
    sim.add_version(json!({})).ok();
    assert_eq!(sim.destroy(1).ok()["destroyTime"], "2030-01-31T00:00:00Z");
    sim.destroy(2).ok();
    sim.advance(DAY * 29);
    let restored = sim.verb(&version(2), "restore", json!({})).ok();
    assert_eq!((&restored["state"], restored.get("destroyTime")), (&json!("DISABLED"), None));
    sim.destroy(2).ok();

    sim.advance(DAY * 2);
    assert_eq!(sim.states(), [Destroyed, DestroyScheduled]);
    let primary = &sim.get(KEY).ok()["primary"];
    assert_eq!(
        (&primary["destroyEventTime"], primary.get("destroyTime")),
        (&json!("2030-01-31T00:00:00Z"), None)
    );
}

#[test]
fn a_second_destroy_is_refused_with_or_without_an_explanation() {
    let sim = with_key();
    sim.destroy(1).ok();
    let error = sim.destroy(1).premature("has value DESTROY_SCHEDULED in field crypto_key_version.state.");
    assert_eq!(error["details"][0]["violations"][0]["subject"], version(1));
    sim.set(|google| google.variations.opaque_errors = true);
    assert_eq!(sim.destroy(1).premature("The request was refused.").get("details"), None);
}

#[tokio::test(start_paused = true)]
async fn an_asymmetric_version_takes_time_and_can_fail() {
    let sim = with_key_for("ASYMMETRIC_SIGN", "EC_SIGN_P256_SHA256");
    sim.add_version(json!({ "state": "DISABLED" })).ok();
    sim.set(|google| (google.generation_fails, google.generation_time) = (true, Duration::from_secs(30)));
    sim.add_version(json!({})).ok();
    assert_eq!(sim.states(), [PendingGeneration; 3]);
    assert_eq!(sim.get(KEY).ok().get("primary"), None);

    sim.advance(Duration::from_secs(29));
    assert_eq!(sim.states(), [Enabled, Disabled, PendingGeneration]);
    sim.advance(Duration::from_secs(1));
    assert!(sim.get(&version(3)).ok()["generationFailureReason"].is_string());
}

#[tokio::test(start_paused = true)]
async fn a_forced_pending_state_lasts_until_its_planned_end() {
    let sim = with_key_for("ASYMMETRIC_SIGN", "EC_SIGN_P256_SHA256");
    sim.google().force_state(&version(1), PendingImport).unwrap();
    sim.google().force_state_after(&version(1), Enabled, DAY * 2).unwrap();
    sim.advance(DAY);
    assert_eq!(sim.states(), [PendingImport]);
    sim.advance(DAY);
    assert_eq!(sim.get(&version(1)).ok()["importTime"], "2030-01-03T00:00:00Z");
    assert!(sim.google().force_state(&version(2), Enabled).is_err());
}

#[test]
fn a_new_algorithm_is_for_later_versions() {
    let sim = with_key_for("MAC", "HMAC_SHA256");
    sim.patch(KEY, "versionTemplate.algorithm", json!({ "versionTemplate": { "algorithm": "HMAC_SHA512" } }))
        .ok();
    assert_eq!(sim.add_version(json!({})).ok()["algorithm"], "HMAC_SHA512");
    assert_eq!(sim.get(&version(1)).ok()["algorithm"], "HMAC_SHA256");
}

#[test]
fn bad_changes_to_a_version_are_refused() {
    let sim = with_key();
    let uri = json!({ "externalProtectionLevelOptions": { "externalKeyUri": "https://ekm.example/1" } });
    sim.add_version(json!({ "state": "DESTROYED" })).invalid("ENABLED or DISABLED");
    sim.add_version(json!({ "labels": {} })).invalid("unknown field `labels`");
    sim.add_version(uri).invalid("do not fit");
    sim.patch(&version(1), "state", json!({})).invalid("ENABLED or DISABLED");
    sim.patch(&version(1), "algorithm", json!({})).invalid("can be updated");
    sim.verb(&version(1), "destroy", json!({ "force": true })).invalid("unknown field");
    sim.set(|google| google.variations.refuse_same_state = true);
    sim.patch(&version(1), "state", json!({ "state": "ENABLED" })).premature("ENABLED");
    assert_eq!(sim.states(), [Enabled]);
}

#[tokio::test(start_paused = true)]
async fn a_coordinated_external_version_is_destroyed_in_two_steps() {
    let sim = with_ring();
    let template = json!({ "protectionLevel": "EXTERNAL_VPC", "algorithm": "EXTERNAL_SYMMETRIC_ENCRYPTION" });
    let backend = format!("{LOCATION}/ekmConnections/c");
    sim.create_key(json!({ "purpose": 1, "versionTemplate": template, "cryptoKeyBackend": backend })).ok();
    let options = json!({ "ekmConnectionKeyPath": "v0/key" });
    let mask = "externalProtectionLevelOptions.ekmConnectionKeyPath";
    let patched = sim.patch(&version(1), mask, json!({ "externalProtectionLevelOptions": options })).ok();
    assert_eq!(patched["externalProtectionLevelOptions"], options);

    sim.google().force_state(&version(1), ExternalDestructionFailed).unwrap();
    sim.set(|google| google.variations.retry_external_destruction = true);
    sim.destroy(1).ok();
    sim.advance(DAY * 30);
    assert_eq!(sim.states(), [PendingExternalDestruction]);
    sim.advance(DAY);
    assert_eq!(sim.states(), [Destroyed]);
}

#[test]
fn organisation_policies_are_enforced() {
    let sim = with_ring();
    sim.set(|google| {
        (google.disable_before_destroy, google.minimum_destroy_scheduled_duration) = (true, Some(DAY * 7))
    });
    let key = |duration| json!({ "purpose": "ENCRYPT_DECRYPT", "destroyScheduledDuration": duration });
    sim.create_key(key("86400s")).premature("constraints/cloudkms.minimumDestroyScheduledDuration");
    sim.create_key(key("604800s")).ok();

    sim.destroy(1).premature("constraints/cloudkms.disableBeforeDestroy");
    sim.set(|google| google.variations.org_policy_status = Code::PermissionDenied);
    sim.destroy(1).fails(403, "PERMISSION_DENIED", "disableBeforeDestroy");
    sim.patch(&version(1), "state", json!({ "state": "DISABLED" })).ok();
    sim.destroy(1).ok();
}
