use std::time::Duration;

use serde_json::json;
use steady_core::context::Severity;
use steady_sim::google::ApiState;
use steady_sim::google::VersionState::*;
use steady_sim::{Fault, Selector};
use steady_tests::kit::engine::Session;
use steady_tests::kit::engine::Step::*;

use super::*;

#[tokio::test(start_paused = true)]
async fn a_ring_and_50_keys_take_51_requests() {
    let key =
        |i| Declaration::new("steady:gcp/kms:CryptoKey", &format!("key{i}"), rotating()[1].inputs.clone());
    let unnamed = |key: Declaration| Declaration { inputs: with(&key.inputs, &json!({"name": null})), ..key };
    let program: Vec<_> = [ring()].into_iter().chain((0..50).map(key).map(unnamed)).collect();
    let sim = Simulator::new();
    Stack::new(&sim).up(&program).await.unwrap();
    assert_eq!((sim.request_count(), sim.snapshot().google.keys.len()), (51, 50));
}

#[tokio::test(start_paused = true)]
async fn a_ring_that_exists_is_reused() {
    let (sim, _first) = deployed(&[ring()]).await;
    let mut second = Stack::new(&sim);
    second.up(&[ring()]).await.unwrap();
    assert_eq!(second.get("ring").id, RING);
    assert_has(&second.said(Severity::Info), "is reused");
}

#[tokio::test(start_paused = true)]
async fn up_after_destroy_gives_a_fresh_primary_a_new_mark_and_the_schedule() {
    let (sim, mut stack) = deployed(&program(json!({"labels": {"old": "x"}}))).await;
    let policy = json!({"bindings": [{"role": "roles/cloudkms.viewer", "members": ["user:a@example.com"]}]});
    outside(&sim, "POST", &format!("{KEY}:setIamPolicy"), json!({"policy": policy}));
    let old_mark = key(&sim).labels["steady-owner"].clone();
    stack.destroy().await.unwrap();

    stack.up(&program(json!({"rotationPeriod": "172800s", "labels": {"new": "y"}}))).await.unwrap();
    let key = key(&sim);
    assert_eq!((key.states(), key.primary), (vec![DestroyScheduled, Enabled], Some(2)));
    assert_eq!(key.rotation_period, Some(Duration::from_hours(48)));
    assert_eq!(key.next_rotation_time, Some(sim.now() + Duration::from_hours(48)));
    assert_eq!(key.labels.keys().collect::<Vec<_>>(), ["goog-pulumi-provisioned", "new", "steady-owner"]);
    assert_ne!(key.labels["steady-owner"], old_mark);
    assert_has(&stack.said(Severity::Warning), "roles/cloudkms.viewer to user:a@example.com");
}

#[tokio::test(start_paused = true)]
async fn a_live_key_is_never_adopted() {
    let dead_but_rotating: fn(&Simulator) = |sim| destroy_outside(sim, 1);
    let only_an_old_version_live: fn(&Simulator) = |sim| {
        sim.google().seed_versions(KEY, 1, Disabled).unwrap();
        destroy_outside(sim, 1);
    };
    for (program, prepare) in [
        (program(json!({})), (|_| ()) as fn(&Simulator)),
        (program(json!({"skipInitialVersionCreation": true})), |_| ()),
        (signing(), |_| ()),
        (rotating(), dead_but_rotating),
        (program(json!({})), only_an_old_version_live),
    ] {
        let (sim, _first) = deployed(&program).await;
        prepare(&sim);
        let (before, mut second) = (key(&sim), Stack::new(&sim));
        let failure = second.up(&program).await.unwrap_err();
        let at = |text| failure.assert_says(text).message.find(text);
        assert!(at("`aliases`") < at("another name") && at("another name") < at("pulumi import"));
        failure.assert_says("an interrupted run probably left it");
        assert_eq!((key(&sim), second.entries.len()), (before, 1));
    }
}

#[tokio::test(start_paused = true)]
async fn an_emptied_key_with_other_immutable_fields_is_not_reused() {
    let hsm =
        json!({"versionTemplate": {"algorithm": "GOOGLE_SYMMETRIC_ENCRYPTION", "protectionLevel": "HSM"}});
    for (first, second, said) in [
        (program(json!({})), signing(), "`purpose` is `ENCRYPT_DECRYPT`"),
        (program(hsm), program(json!({})), "`versionTemplate.protectionLevel` is `HSM`"),
        (program(json!({})), program(json!({"destroyScheduledDuration": "86400s"})), "is `2592000s`"),
    ] {
        let (sim, mut stack) = deployed(&first).await;
        stack.destroy().await.unwrap();
        let before = key(&sim);
        stack.up(&second).await.unwrap_err().assert_says(said).assert_says("another name");
        assert_eq!(key(&sim), before);
    }
}

#[tokio::test(start_paused = true)]
async fn an_immutable_change_under_a_fixed_name_is_refused_before_anything_is_destroyed() {
    let (sim, mut stack) = deployed(&program(json!({}))).await;
    stack.preview(&signing()).await.unwrap_err().assert_says("`purpose` cannot change");
    stack.up(&signing()).await.unwrap_err().assert_says("give the resource a new name");
    assert_eq!(sim.request_count(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_preview_of_a_replacement_says_which_material_goes() {
    let (_sim, stack) = deployed(&program(json!({}))).await;
    assert_eq!(stack.preview(&program(json!({"name": "other"}))).await.unwrap().0, [Same, Replace]);
    assert_has(
        &stack.said(Severity::Warning),
        &format!("every version of {KEY}, its primary version 1 among them"),
    );
}

#[tokio::test(start_paused = true)]
async fn a_renamed_resource_keeps_the_key_that_it_reused_in_the_same_run() {
    let (sim, mut stack) = deployed(&program(json!({}))).await;
    stack.setup.config = json!({"ownerMark": "false"});
    destroy_outside(&sim, 1);
    let mut renamed = program(json!({}));
    renamed[1].name = "renamed".into();
    assert_eq!(stack.up(&renamed).await.unwrap(), [Same, Create, Delete]);
    assert_eq!(key(&sim).live_versions(), [2]);
    assert_has(&stack.said(Severity::Warning), "the resource `renamed` holds it");
}

#[tokio::test(start_paused = true)]
async fn without_marks_a_key_is_read_before_it_is_created() {
    let sim = Simulator::new();
    let unmarked = || {
        let mut stack = Stack::new(&sim);
        stack.setup.config = json!({"ownerMark": "false", "gcpAddPulumiAttributionLabel": false});
        sim.inject(Selector::matching("POST", "/cryptoKeys"), Fault::AppliedThenDropped);
        stack
    };
    unmarked().up(&rotating()).await.unwrap();
    assert!(key(&sim).labels.is_empty());
    unmarked().up(&rotating()).await.unwrap_err().assert_says("already exists and is live");
}

#[tokio::test(start_paused = true)]
async fn create_waits_for_the_material_of_an_asymmetric_key() {
    let sim = Simulator::new();
    sim.configure(|settings| settings.google.generation_time = Duration::from_secs(40));
    let mut stack = Stack::new(&sim);
    stack.up(&with_version(signing(), json!({"state": "DISABLED"}))).await.unwrap();
    assert_eq!(key(&sim).states(), [Enabled, Disabled]);
    assert_has(&stack.said(Severity::Status), "waiting for version 1 to leave PENDING_GENERATION");
}

#[tokio::test(start_paused = true)]
async fn failed_generation_gives_the_reason_and_the_next_up_finishes() {
    let (sim, mut stack) = deployed(&[ring()]).await;
    for program in [signing(), with_version(signing(), json!({}))] {
        sim.configure(|settings| settings.google.generation_fails = true);
        stack.up(&program).await.unwrap_err().assert_says("is GENERATION_FAILED: ");
        assert_eq!(stack.entries.len(), 2);
        sim.configure(|settings| settings.google.generation_fails = false);
        stack.refresh().await.unwrap();
        stack.up(&program).await.unwrap();
    }
    assert_eq!(key(&sim).states(), [GenerationFailed, Enabled, GenerationFailed, Enabled]);
}

#[tokio::test(start_paused = true)]
async fn versions_made_at_once_each_find_their_own_after_lost_replies() {
    let (sim, stack) = deployed(&program(json!({}))).await;
    sim.configure(|settings| settings.latency = Duration::from_millis(10));
    sim.inject(Selector::matching("POST", "/cryptoKeyVersions").forever(), Fault::AppliedThenError);
    let (session, inputs) = (stack.session(), json!({"cryptoKey": KEY}));
    let urns: Vec<_> =
        (0..5).map(|i| Session::urn("steady:gcp/kms:CryptoKeyVersion", &i.to_string())).collect();
    let created =
        futures_util::future::try_join_all(urns.iter().map(|urn| session.check_and_create(urn, &inputs)))
            .await;
    let ids: Vec<_> = created.unwrap().into_iter().map(|stored| stored.id).collect();
    assert_eq!(ids, (2..=6).map(version).collect::<Vec<_>>());
    assert_eq!(key(&sim).versions.len(), 6);
}

#[tokio::test(start_paused = true)]
async fn a_version_that_rotation_made_is_not_taken_for_a_lost_one() {
    let (sim, mut stack) = deployed(&rotating()).await;
    sim.inject(Selector::matching("POST", "/cryptoKeyVersions"), Fault::Dropped);
    sim.after(Selector::matching("POST", "/cryptoKeyVersions"), |sim, _| {
        sim.advance(Duration::from_hours(25))
    });
    stack.up(&with_version(rotating(), json!({}))).await.unwrap();
    assert_eq!((key(&sim).primary, &stack.get("version").id), (Some(2), &version(3)));
}

#[tokio::test(start_paused = true)]
async fn an_outcome_that_cannot_be_learnt_says_what_may_exist() {
    let (sim, mut stack) = deployed(&program(json!({}))).await;
    sim.inject(Selector::matching("POST", "/cryptoKeyVersions"), Fault::AppliedThenDropped);
    sim.after(Selector::matching("POST", "/cryptoKeyVersions"), |sim, _| {
        outside(sim, "POST", &format!("{KEY}/cryptoKeyVersions"), json!({}));
    });
    let failure = stack.up(&with_version(program(json!({})), json!({}))).await.unwrap_err();
    failure.assert_says(&format!("A new version of {KEY} may exist"));
    assert_eq!(writes(&sim), 1);
}

#[tokio::test(start_paused = true)]
async fn what_waiting_cannot_cure_fails_at_once() {
    let (sim, mut stack) = deployed(&rotating()).await;
    stack.destroy().await.unwrap();
    sim.google().retire(KEY).unwrap();
    sim.configure(|settings| {
        settings.google.minimum_destroy_scheduled_duration = Some(Duration::from_hours(7 * 24))
    });
    let started = tokio::time::Instant::now();
    for (inputs, said) in [
        (json!({}), "A deleted name is lost for good"),
        (json!({"name": "b", "destroyScheduledDuration": "86400s"}), "minimumDestroyScheduledDuration"),
        (json!({"keyRing": "global/missing"}), "Check `keyRing`"),
    ] {
        stack.up(&program(inputs)).await.unwrap_err().assert_says(said);
    }
    assert_eq!(started.elapsed(), Duration::ZERO);
}

#[tokio::test(start_paused = true)]
async fn an_api_that_was_just_enabled_gets_a_short_grace() {
    for state in [ApiState::DisabledForCaller, ApiState::DisabledForResource] {
        let sim = Simulator::new();
        sim.configure(|settings| settings.google.api = state);
        let (mut stack, started) = (Stack::new(&sim), tokio::time::Instant::now());
        stack.up(&[ring()]).await.unwrap_err().assert_says("has not been used in");
        assert_eq!(started.elapsed().as_secs(), 120);

        sim.after(Selector::any().skip(5), |sim, _| {
            sim.configure(|settings| settings.google.api = ApiState::Enabled)
        });
        stack.up(&[ring()]).await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn a_version_made_during_a_long_wait_is_not_taken_for_a_lost_one() {
    let (sim, mut stack) = deployed(&program(json!({}))).await;
    let create = || Selector::matching("POST", "/cryptoKeyVersions");
    sim.inject(create(), Fault::RetryAfter { seconds: 300 });
    sim.inject(create(), Fault::Dropped);
    sim.after(create(), |sim, _| sim.google().seed_versions(KEY, 1, Enabled).unwrap());
    stack.up(&with_version(program(json!({})), json!({}))).await.unwrap();
    assert_eq!(stack.get("version").id, version(3));
}

#[tokio::test(start_paused = true)]
async fn an_entry_that_a_failed_run_left_does_not_take_the_reused_key_with_it() {
    let mut stack = Stack::new(&Simulator::new());
    let sim = stack.setup.sim.clone();
    stack.setup.config = json!({"ownerMark": "false"});
    stack.up(&program(json!({}))).await.unwrap();
    destroy_outside(&sim, 1);
    let mut renamed = program(json!({}));
    renamed[1].name = "renamed".into();
    stack.up(&with_version(renamed.clone(), json!({"state": "WRONG"}))).await.unwrap_err();

    assert_eq!(stack.up(&renamed).await.unwrap(), [Same, Same, Delete]);
    assert_eq!(key(&sim).live_versions(), [2]);
}
