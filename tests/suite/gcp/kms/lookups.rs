use std::time::Duration;

use serde_json::json;
use steady_core::context::Severity;
use steady_sim::google::VersionState::*;
use steady_sim::{Fault, Selector};
use steady_tests::kit::engine::Rejection;

use super::grants::{ROLE, member};
use super::*;

pub async fn call(stack: &Stack, function: &str, args: Json) -> Result<Json, Rejection> {
    stack.session().invoke(&format!("steady:gcp/kms:{function}"), &args).await
}

pub fn key_for(purpose: &str, algorithm: &str) -> Vec<Declaration> {
    program(json!({"purpose": purpose, "versionTemplate": {"algorithm": algorithm}}))
}

fn add_version(sim: &Simulator) {
    outside(sim, "POST", &format!("{KEY}/cryptoKeyVersions"), json!({}));
}

#[tokio::test(start_paused = true)]
async fn rings_and_keys_are_found_by_name_and_by_filter() {
    let (sim, stack) =
        deployed(&program(json!({"labels": {"team": "a-b"}, "rotationPeriod": "86400s"}))).await;
    sim.inject(Selector::any(), Fault::StaleRead);
    let key = call(&stack, "getKMSCryptoKey", json!({"name": "key", "keyRing": RING})).await.unwrap();
    let labels = json!({"goog-pulumi-provisioned": "true", "team": "a-b"});
    assert_eq!(
        (&key["id"], &key["labels"], &key["rotationPeriod"]),
        (&json!(KEY), &labels, &json!("86400s"))
    );
    assert_eq!(key["primaries"], json!([{"name": version(1), "state": "ENABLED"}]));

    outside(
        &sim,
        "POST",
        &format!("{RING}/cryptoKeys?cryptoKeyId=other"),
        json!({"purpose": "ENCRYPT_DECRYPT"}),
    );
    sim.configure(|settings| settings.google.paging.empty_pages = true);
    let args = json!({"keyRing": "global/ring", "filter": "labels.team=a-b AND name:key"});
    assert_eq!(call(&stack, "getCryptoKeys", args).await.unwrap()["keys"], json!([key]));

    let ring = call(&stack, "getKMSKeyRing", json!({"name": "ring", "location": "global"})).await.unwrap();
    assert_eq!(ring, json!({"id": RING, "name": "ring", "location": "global", "project": "steady-sim"}));
    let rings = call(&stack, "getKeyRings", json!({"location": "global"})).await.unwrap();
    assert_eq!(rings["keyRings"], json!([{"id": RING, "name": "ring"}]));
    let missing = json!({"name": "typo", "location": "global"});
    call(&stack, "getKMSKeyRing", missing).await.unwrap_err().assert_says("not found");
}

#[tokio::test(start_paused = true)]
async fn a_public_key_is_waited_for_while_it_is_generated() {
    for function in ["getKMSCryptoKeyVersion", "getCryptoKeyLatestVersion", "getCryptoKeyVersions"] {
        let mut program = signing();
        program[1].inputs["skipInitialVersionCreation"] = true.into();
        let (sim, stack) = deployed(&program).await;
        sim.configure(|settings| settings.google.generation_time = Duration::from_secs(40));
        add_version(&sim);
        let found = call(&stack, function, json!({"cryptoKey": KEY})).await.unwrap();
        assert_has(found["publicKeys"][0]["pem"].as_str().unwrap(), "BEGIN PUBLIC KEY");
        assert_has(&stack.said(Severity::Status), "PENDING_GENERATION");
    }
}

#[tokio::test(start_paused = true)]
async fn a_public_key_that_cannot_be_had_is_an_error_and_not_an_empty_list() {
    let (sim, stack) = deployed(&signing()).await;
    let latest =
        async || call(&stack, "getCryptoKeyLatestVersion", json!({"cryptoKey": KEY})).await.unwrap_err();
    sim.configure(|settings| settings.google.generation_fails = true);
    add_version(&sim);
    latest().await.assert_says("is GENERATION_FAILED: ");
    sim.configure(|settings| settings.google.generation_time = Duration::from_hours(1));
    add_version(&sim);
    latest().await.assert_says("timed out").assert_says("PENDING_GENERATION");

    sim.google().force_state(&version(1), Disabled).unwrap();
    call(&stack, "getKMSCryptoKeyVersion", json!({"cryptoKey": KEY}))
        .await
        .unwrap_err()
        .assert_says("is DISABLED");
    let args = json!({"cryptoKey": KEY, "filter": "state=DISABLED"});
    assert_eq!(call(&stack, "getCryptoKeyVersions", args).await.unwrap()["versions"][0]["version"], 1);
    assert_has(&stack.said(Severity::Warning), "no public key can be read");
}

#[tokio::test(start_paused = true)]
async fn post_quantum_keys_come_in_pem_where_there_is_one() {
    for (purpose, algorithm, refuses_pem, field) in [
        ("ASYMMETRIC_SIGN", "PQ_SIGN_ML_DSA_65", false, "pem"),
        ("ASYMMETRIC_SIGN", "PQ_SIGN_ML_DSA_65", true, "raw"),
        ("KEY_ENCAPSULATION", "ML_KEM_768", false, "pem"),
        ("KEY_ENCAPSULATION", "KEM_XWING", false, "raw"),
    ] {
        let (sim, stack) = deployed(&key_for(purpose, algorithm)).await;
        if refuses_pem {
            let body = json!({"error": {"status": "INVALID_ARGUMENT"}}).to_string();
            sim.inject(Selector::path("publicKey"), Fault::Reply { status: 400, body });
        }
        let found = call(&stack, "getKMSCryptoKeyVersion", json!({"cryptoKey": KEY})).await.unwrap();
        let key = found["publicKeys"][0].as_object().unwrap();
        assert!(key.len() == 2 && key["algorithm"] == algorithm && key[field].as_str().unwrap().len() > 1000);
    }
}

#[tokio::test(start_paused = true)]
async fn the_latest_version_is_the_highest_however_the_list_is_sorted() {
    let (sim, stack) = deployed(&program(json!({}))).await;
    sim.google().seed_versions(KEY, 10, Enabled).unwrap();
    destroy_outside(&sim, 11);
    sim.configure(|settings| {
        settings.google.paging.versions_as_text = true;
        settings.google.paging.max_page_size = 4;
    });
    let matching = async |filter| {
        call(&stack, "getCryptoKeyLatestVersion", json!({"cryptoKey": KEY, "filter": filter})).await
    };
    let latest = matching("state=ENABLED").await.unwrap();
    assert_eq!((&latest["name"], &latest["publicKeys"]), (&json!(version(10)), &json!([])));
    assert_eq!(matching("").await.unwrap()["state"], "DESTROY_SCHEDULED");
    matching("state=DISABLED").await.unwrap_err().assert_says("no version that matches");
}

#[tokio::test(start_paused = true)]
async fn a_policy_reads_the_same_in_any_order() {
    let grants = vec![member("b", "user:b@example.com"), member("a", "user:a@example.com")];
    let (sim, stack) = deployed(&[program(json!({})), grants].concat()).await;
    sim.configure(|settings| settings.google.variations.reverse_policy_order = true);
    let policy = call(&stack, "getCryptoKeyIamPolicy", json!({"cryptoKeyId": KEY})).await.unwrap();
    let expected =
        json!({"bindings": [{"members": ["user:a@example.com", "user:b@example.com"], "role": ROLE}]});
    assert_eq!(
        (&policy["policyData"], &policy["etag"]),
        (&json!(expected.to_string()), &stack.get("a").outputs["etag"])
    );
    assert_eq!(
        call(&stack, "getKeyRingIamPolicy", json!({"keyRingId": RING})).await.unwrap()["policyData"],
        "{}"
    );
}
