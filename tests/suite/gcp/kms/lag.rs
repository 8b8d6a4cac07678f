//! What Cloud KMS and IAM have not caught up with.

use std::time::Duration;

use steady_sim::{Fault, Selector};
use steady_tests::kit::engine::Step::*;
use tokio::time::Instant;

use super::grants::{ANA, changed, member};
use super::lookups::{call, key_for};
use super::*;

const ENCRYPTER: &str = "roles/cloudkms.cryptoKeyEncrypterDecrypter";

fn granting(role: &str, mut program: Vec<Declaration>) -> Vec<Declaration> {
    program.insert(2, changed(member("grant", ANA), json!({"cryptoKeyId": "${key.id}", "role": role})));
    program
}

/// The next reads of `path` get what it is now.
fn flip_back(sim: &Simulator, path: &str, when: Selector) {
    let (status, body) = sim.call("GET", &format!("/v1/{path}"), Json::Null);
    sim.inject(when, Fault::Reply { status, body: body.to_string() });
}

#[tokio::test(start_paused = true)]
async fn a_refusal_after_this_runs_grant_is_waited_out() {
    let on_ring = json!({"keyRingId": "${ring.id}", "role": "organizations/1/roles/own", "member": ANA});
    let on_ring = Declaration::new("steady:gcp/kms:KeyRingIAMMember", "grant", on_ring);
    let mut by_another_provider = granting(ENCRYPTER, crypto::sealing(json!({})));
    by_another_provider[2] = Declaration { provider: 1, ..on_ring };
    for program in [granting(ENCRYPTER, crypto::sealing(json!({}))), by_another_provider] {
        let sim = Simulator::new();
        sim.inject(Selector::path(":encrypt").times(12), Fault::Forbidden);
        let mut stack = Stack::new(&sim);
        stack.up(&program).await.unwrap();

        sim.inject(Selector::path(":decrypt").times(12), Fault::Forbidden);
        let args = json!({"cryptoKey": KEY, "ciphertext": stack.get("sealed").outputs["ciphertext"]});
        call(&stack, "getKMSSecret", args).await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn a_refusal_is_waited_for_only_after_a_grant_that_can_cure_it() {
    for (role, is_new, minutes) in [(ENCRYPTER, true, 7), (ENCRYPTER, false, 0), (grants::ROLE, true, 0)] {
        let earlier = if is_new { program(json!({})) } else { granting(role, program(json!({}))) };
        let (sim, mut stack) = deployed(&earlier).await;
        deny(&sim, &["cryptoKeyVersions.useToEncrypt"]);
        let started = Instant::now();
        stack.up(&granting(role, crypto::sealing(json!({})))).await.unwrap_err().assert_says("useToEncrypt");
        assert_eq!(started.elapsed().as_secs() / 60, minutes);
    }
}

#[tokio::test(start_paused = true)]
async fn what_this_run_has_made_is_not_believed_to_be_missing() {
    let sim = Simulator::new();
    flip_back(&sim, RING, Selector::matching("POST", "/cryptoKeys").times(5));
    flip_back(&sim, KEY, Selector::path(":getIamPolicy").times(5));
    flip_back(&sim, KEY, Selector::path(":encrypt").times(5));
    Stack::new(&sim).up(&granting(ENCRYPTER, crypto::sealing(json!({})))).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn look_ups_wait_for_lists_and_reads_to_show_what_this_run_has_written() {
    let (sim, mut stack) = deployed(&program(json!({}))).await;
    let (versions, keys) = (format!("{KEY}/cryptoKeyVersions"), format!("{RING}/cryptoKeys"));
    let [old_versions, old_keys, old_key] =
        [&versions, &keys, KEY].map(|it| outside(&sim, "GET", it, Json::Null));
    stack.up(&with_version(program(json!({"labels": {"a": "b"}})), json!({}))).await.unwrap();

    let no_keys = json!({});
    for (function, args, old, pointer, expected) in [
        ("getCryptoKeyLatestVersion", json!({"cryptoKey": KEY}), &old_versions, "/version", json!(2)),
        ("getKMSCryptoKey", json!({"keyRing": RING, "name": "key"}), &old_key, "/labels/a", json!("b")),
        ("getCryptoKeys", json!({"keyRing": RING}), &old_keys, "/keys/0/labels/a", json!("b")),
        ("getCryptoKeys", json!({"keyRing": RING}), &no_keys, "/keys/0/id", json!(KEY)),
    ] {
        sim.inject(Selector::any().times(4), Fault::Reply { status: 200, body: old.to_string() });
        assert_eq!(
            call(&stack, function, args).await.unwrap().pointer(pointer),
            Some(&expected),
            "{function}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_version_that_has_just_become_ready_may_still_refuse_to_decrypt() {
    let (sim, stack) = deployed(&key_for("ASYMMETRIC_DECRYPT", "RSA_DECRYPT_OAEP_2048_SHA256")).await;
    let pending = json!({"error": {"status": "FAILED_PRECONDITION", "message": "PENDING_GENERATION"}});
    sim.inject(Selector::any().times(4), Fault::Reply { status: 400, body: pending.to_string() });
    let args = json!({"cryptoKeyVersion": version(1), "ciphertext": "AAAA"});
    call(&stack, "getKMSSecretAsymmetric", args).await.unwrap_err().assert_says("INVALID_ARGUMENT");
}

#[tokio::test(start_paused = true)]
async fn a_delete_outlasts_reads_that_show_its_version_enabled_again() {
    let (sim, mut stack) = deployed(&signing()).await;
    let enabled = outside(&sim, "GET", &version(1), Json::Null);
    let listed = json!({"cryptoKeyVersions": [&enabled]});
    sim.after(Selector::path(":destroy"), move |sim, _| {
        let stale = |body: &Json| Fault::Reply { status: 200, body: body.to_string() };
        sim.inject(Selector::index(sim.request_count() + 1), stale(&listed));
        sim.inject(Selector::matching("GET", "/cryptoKeyVersions/1").times(7), stale(&enabled));
    });
    let started = Instant::now();
    assert_eq!(stack.destroy().await.unwrap(), [Delete; 2]);
    assert_eq!((key(&sim).live_versions(), writes(&sim)), (vec![], 1));
    assert!((Duration::from_secs(5)..Duration::from_secs(90)).contains(&started.elapsed()));
}
