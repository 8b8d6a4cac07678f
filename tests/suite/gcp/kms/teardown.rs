use std::time::Duration;

use serde_json::json;
use steady_core::context::Severity;
use steady_sim::google::VersionState::{self, *};
use steady_sim::{Fault, Selector};

use super::*;

const DAY: Duration = Duration::from_hours(24);

async fn assert_destroys(sim: &Simulator, stack: &mut Stack) {
    stack.destroy().await.unwrap();
    assert!(stack.entries.is_empty());
    // Whatever is still pending or scheduled comes to light in time.
    sim.advance(DAY * 400);
    assert_eq!(key(sim).live_versions(), [0; 0]);
    assert!(!key(sim).rotates());
}

#[tokio::test(start_paused = true)]
async fn a_ring_is_deleted_without_a_call_or_credentials() {
    let (sim, mut stack) = deployed(&[ring()]).await;
    stack.setup.environment.clear();
    stack.destroy().await.unwrap();
    assert_eq!(sim.request_count(), 0);
    assert_has(&stack.said(Severity::Info), &format!("{RING} remains"));
}

#[tokio::test(start_paused = true)]
async fn one_message_says_until_when_the_versions_can_be_restored() {
    let (sim, mut stack) = deployed(&rotating()).await;
    stack.destroy().await.unwrap();
    let until = key(&sim).versions[&1].destroy_time.unwrap().strftime("%Y-%m-%d %H:%M UTC");
    let said = stack.said(Severity::Warning);
    let about_the_key: Vec<_> = said.lines().filter(|line| line.contains(KEY)).collect();
    assert_eq!(about_the_key.len(), 1);
    assert_has(about_the_key[0], &format!("1 version can be restored until {until}"));
    assert_eq!((sim.request_count(), writes(&sim)), (8, 2));
}

#[tokio::test(start_paused = true)]
async fn versions_in_any_final_state_count_as_done() {
    let (sim, mut stack) = deployed(&rotating()).await;
    destroy_outside(&sim, 1);
    let states = [
        Destroyed,
        GenerationFailed,
        ImportFailed,
        PendingExternalDestruction,
        ExternalDestructionFailed,
        Disabled,
    ];
    states.into_iter().for_each(|state| sim.google().seed_versions(KEY, 1, state).unwrap());
    assert_destroys(&sim, &mut stack).await;
    assert_eq!(sim.requests().iter().filter(|request| request.path.ends_with(":destroy")).count(), 1);
    assert_has(&stack.said(Severity::Warning), "The external key manager failed to destroy 1");
}

#[tokio::test(start_paused = true)]
async fn a_dead_version_counts_as_done_when_only_the_refusal_reveals_it() {
    for state in [DestroyScheduled, Destroyed] {
        let (sim, mut stack) = deployed(&with_version(rotating(), json!({}))).await;
        sim.configure(|settings| settings.google.variations.opaque_errors = true);
        sim.before(Selector::path(":destroy").forever(), move |sim, request| {
            let name = request.path.trim_start_matches("/v1/").trim_end_matches(":destroy");
            sim.google().force_state(name, state).unwrap();
        });
        assert_destroys(&sim, &mut stack).await;
        assert_eq!(sim.requests().iter().filter(|request| request.status == Some(400)).count(), 2);
    }
}

#[tokio::test(start_paused = true)]
async fn pending_versions_are_waited_for() {
    let (sim, mut stack) = deployed(&signing()).await;
    for (number, pending, then) in [(2, PendingGeneration, Enabled), (3, PendingImport, ImportFailed)] {
        sim.google().seed_versions(KEY, 1, pending).unwrap();
        sim.google().force_state_after(&version(number), then, Duration::from_secs(60 * number)).unwrap();
    }
    assert_destroys(&sim, &mut stack).await;
    assert_eq!(key(&sim).states(), [Destroyed, Destroyed, ImportFailed]);
    assert_has(&stack.said(Severity::Status), "waiting for version 3 to leave PENDING_IMPORT");
}

#[tokio::test(start_paused = true)]
async fn a_version_that_stays_pending_fails_the_delete_at_its_deadline() {
    let (sim, mut stack) = deployed(&signing()).await;
    sim.google().seed_versions(KEY, 1, PendingImport).unwrap();
    stack.timeout = Some(Duration::from_secs(90));
    let started = tokio::time::Instant::now();
    stack
        .destroy()
        .await
        .unwrap_err()
        .assert_says("timed out after 1m 30s (waiting for version 2 to leave PENDING_IMPORT)");
    assert_eq!(started.elapsed().as_secs(), 90);
    assert_eq!(key(&sim).states(), [Enabled, PendingImport]);
}

#[tokio::test(start_paused = true)]
async fn thousands_of_versions_go_page_by_page_a_few_at_a_time() {
    let (sim, mut stack) = deployed(&rotating()).await;
    sim.google().seed_versions(KEY, 2500, Enabled).unwrap();
    sim.configure(|settings| {
        settings.latency = Duration::from_millis(20);
        let paging = &mut settings.google.paging;
        (paging.short_pages, paging.empty_pages, paging.offset_tokens, paging.versions_as_text) =
            (true, true, true, true);
    });
    assert_destroys(&sim, &mut stack).await;
    assert_eq!(writes(&sim), 1 + 2501);
    assert!((4..=9).contains(&sim.peak_in_flight()), "{}", sim.peak_in_flight());
    assert_has(&stack.said(Severity::Status), "2500 versions scheduled for destruction");
}

#[tokio::test(start_paused = true)]
async fn a_delete_outlasts_the_write_quota() {
    let (sim, mut stack) = deployed(&rotating()).await;
    sim.google().seed_versions(KEY, 350, Enabled).unwrap();
    sim.configure(|settings| settings.google.writes_per_minute = Some(100));
    assert_destroys(&sim, &mut stack).await;
    assert!(sim.requests().iter().any(|request| request.status == Some(429)));
}

#[tokio::test(start_paused = true)]
async fn a_version_minted_in_mid_destroy_goes_too() {
    let (sim, mut stack) = deployed(&rotating()).await;
    sim.after(Selector::path(":destroy").times(3), |sim, _| {
        outside(sim, "POST", &format!("{KEY}/cryptoKeyVersions"), json!({}));
    });
    assert_destroys(&sim, &mut stack).await;
    assert_eq!(key(&sim).versions.len(), 4);
}

#[tokio::test(start_paused = true)]
async fn rotation_that_was_set_outside_is_stopped_first() {
    for period in [json!("86400s"), Json::Null] {
        let (sim, mut stack) = deployed(&program(json!({}))).await;
        let schedule =
            with(&json!({"nextRotationTime": sim.now() + DAY}), &json!({"rotationPeriod": period}));
        outside(&sim, "PATCH", &format!("{KEY}?updateMask=rotationPeriod,nextRotationTime"), schedule);
        assert_destroys(&sim, &mut stack).await;
        assert_eq!(sim.requests().iter().find(|request| request.write).unwrap().method, "PATCH");
        assert_eq!(key(&sim).versions.len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn versions_are_disabled_first_where_a_policy_demands_it() {
    for opaque in [false, true] {
        let (sim, mut stack) = deployed(&with_version(rotating(), json!({}))).await;
        sim.configure(|settings| {
            settings.google.disable_before_destroy = true;
            settings.google.variations.opaque_errors = opaque;
            settings.google.variations.refuse_same_state = true;
        });
        sim.inject(Selector::matching("PATCH", "/cryptoKeyVersions/"), Fault::AppliedThenDropped);
        assert_destroys(&sim, &mut stack).await;
    }
}

#[tokio::test(start_paused = true)]
async fn only_that_policy_needs_the_permission_to_disable() {
    let (sim, mut stack) = deployed(&program(json!({}))).await;
    sim.configure(|settings| {
        settings.google.disable_before_destroy = true;
        settings.google.denied_permissions =
            ["cloudkms.cryptoKeyVersions.update".into(), "cloudkms.cryptoKeys.update".into()].into();
    });
    let failure = stack.destroy().await.unwrap_err();
    failure.assert_says("disableBeforeDestroy").assert_says("cloudkms.cryptoKeyVersions.update");
    assert_eq!(key(&sim).states(), [Enabled]);

    sim.configure(|settings| settings.google.disable_before_destroy = false);
    assert_destroys(&sim, &mut stack).await;
}

#[tokio::test(start_paused = true)]
async fn a_refusal_that_persists_leaves_the_versions_working() {
    let (sim, mut stack) = deployed(&program(json!({}))).await;
    sim.google().seed_versions(KEY, 20, Enabled).unwrap();
    let body = json!({"error": {"code": 400, "status": "FAILED_PRECONDITION", "message": "custom.keepKeys"}});
    sim.inject(Selector::path(":destroy").forever(), Fault::Reply { status: 400, body: body.to_string() });
    stack.destroy().await.unwrap_err().assert_says("custom.keepKeys");
    assert_eq!((stack.entries.len(), key(&sim).states()), (2, vec![Enabled; 21]));
}

#[tokio::test(start_paused = true)]
async fn a_version_that_the_list_lacks_is_found_by_its_number() {
    let (sim, mut stack) = deployed(&signing()).await;
    destroy_outside(&sim, 1);
    outside(&sim, "POST", &format!("{KEY}/cryptoKeyVersions"), json!({}));
    let listed = json!({"cryptoKeyVersions": [outside(&sim, "GET", &version(1), Json::Null)]});
    // Makes the request with this offset, which is the list, lack version 2.
    let lag = |list| {
        sim.inject(
            Selector::index(sim.request_count() + list),
            Fault::Reply { status: 200, body: listed.to_string() },
        )
    };

    lag(2);
    stack.refresh().await.unwrap();
    assert_eq!(stack.entries.len(), 2);
    lag(3);
    Stack::new(&sim).up(&signing()).await.unwrap_err().assert_says("already exists and is live");
    lag(1);
    assert_destroys(&sim, &mut stack).await;
    let lagging: Vec<_> = sim.requests().into_iter().filter(|request| request.fault.is_some()).collect();
    assert!(lagging.len() == 3 && lagging.iter().all(|request| request.path.ends_with("/cryptoKeyVersions")));
}

#[tokio::test(start_paused = true)]
async fn a_replacement_that_the_policy_would_stop_half_way_is_refused() {
    let (sim, mut stack) = deployed(&program(json!({"deletionPolicy": "PREVENT"}))).await;
    let failure = stack.up(&program(json!({"name": "other"}))).await.unwrap_err();
    failure.assert_says("changing `name` needs a replacement").assert_says("PREVENT");
    assert_eq!(sim.request_count(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_repeated_page_token_ends_in_an_error() {
    let (sim, mut stack) = deployed(&program(json!({}))).await;
    sim.configure(|settings| settings.google.paging.endless = true);
    stack.destroy().await.unwrap_err().assert_says("repeated a page token");
    assert!(sim.request_count() < 10);
}

#[tokio::test(start_paused = true)]
async fn the_deletion_policy_prevents_or_abandons() {
    let (sim, mut stack) = deployed(&program(json!({"deletionPolicy": "PREVENT"}))).await;
    stack.destroy().await.unwrap_err().assert_says("PREVENT");

    stack.setup.config = json!({"gcpDeletionPolicy": "abandon"});
    stack.up(&program(json!({}))).await.unwrap();
    stack.destroy().await.unwrap();
    assert_eq!(sim.request_count(), 0);
    assert_eq!(key(&sim).states(), [VersionState::Enabled]);
}

#[tokio::test(start_paused = true)]
async fn a_key_that_another_stack_has_reused_is_left_alone() {
    let (sim, mut first) = deployed(&program(json!({}))).await;
    destroy_outside(&sim, 1);
    Stack::new(&sim).up(&rotating()).await.unwrap();
    let (theirs, before) = (key(&sim), first.entries.clone());

    first.refresh().await.unwrap();
    assert_eq!(first.entries, before);
    first.up(&program(json!({"labels": {"a": "b"}}))).await.unwrap_err().assert_says("no longer the object");
    first.destroy().await.unwrap();
    assert_has(&first.said(Severity::Warning), "left in place");
    assert_eq!(key(&sim), theirs);
}

#[tokio::test(start_paused = true)]
async fn an_unmarked_namesake_is_known_by_its_creation_time() {
    let (sim, mut stack) = deployed(&with_version(program(json!({})), json!({}))).await;
    sim.google().erase(KEY).unwrap();
    sim.advance(DAY);
    outside(
        &sim,
        "POST",
        &format!("{RING}/cryptoKeys?cryptoKeyId=key"),
        json!({"purpose": "ENCRYPT_DECRYPT"}),
    );
    outside(&sim, "POST", &format!("{KEY}/cryptoKeyVersions"), json!({}));
    stack.destroy().await.unwrap();
    assert_eq!(key(&sim).live_versions(), [1, 2]);
}

#[tokio::test(start_paused = true)]
async fn a_key_that_lost_its_mark_is_deleted_as_usual() {
    let (sim, mut stack) = deployed(&rotating()).await;
    outside(&sim, "PATCH", &format!("{KEY}?updateMask=labels"), json!({}));
    assert_destroys(&sim, &mut stack).await;
}
