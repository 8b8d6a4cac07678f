use std::time::Duration;

use serde_json::json;
use steady_core::context::Severity;
use steady_sim::google::VersionState::*;
use steady_sim::{Fault, Selector};
use steady_tests::kit::engine::Step::*;
use steady_tests::kit::values::revealed;

use super::*;

const DAY: Duration = Duration::from_hours(24);

#[tokio::test(start_paused = true)]
async fn a_scheduled_or_destroyed_version_counts_as_deleted() {
    for (wait, said) in [(Duration::ZERO, "can be restored until"), (DAY * 31, "is DESTROYED")] {
        let (sim, mut stack) = deployed(&with_version(program(json!({})), json!({}))).await;
        destroy_outside(&sim, 2);
        sim.advance(wait);
        assert_eq!(stack.refresh().await.unwrap(), [Same, Same, Delete]);
        assert_has(&stack.said(Severity::Warning), said);
    }
}

#[tokio::test(start_paused = true)]
async fn a_key_counts_as_deleted_once_all_its_versions_are() {
    for program in [program(json!({})), signing()] {
        let (sim, mut stack) = deployed(&program).await;
        sim.google().seed_versions(KEY, 1, Disabled).unwrap();
        destroy_outside(&sim, 1);
        assert_eq!(stack.refresh().await.unwrap(), [Same, Same]);

        destroy_outside(&sim, 2);
        assert_eq!(stack.refresh().await.unwrap(), [Same, Delete]);
        assert_has(&stack.said(Severity::Warning), "2 versions can be restored");
        assert_eq!(stack.up(&program).await.unwrap(), [Same, Create]);
        assert_eq!(key(&sim).live_versions(), [3]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_dead_key_that_rotates_stays_so_that_destroy_can_stop_it() {
    let (sim, mut stack) = deployed(&rotating()).await;
    destroy_outside(&sim, 1);
    assert_eq!(stack.refresh().await.unwrap(), [Same, Update]);
    assert_has(&stack.said(Severity::Warning), "rotation is on");
    stack.destroy().await.unwrap();
    assert!(!key(&sim).rotates());
}

#[tokio::test(start_paused = true)]
async fn up_gives_a_dead_key_that_rotates_a_fresh_primary() {
    let (sim, mut stack) = deployed(&rotating()).await;
    destroy_outside(&sim, 1);
    stack.refresh().await.unwrap();
    assert_eq!(stack.up(&rotating()).await.unwrap(), [Same, Update]);
    assert_eq!((key(&sim).states(), key(&sim).primary), (vec![DestroyScheduled, Enabled], Some(2)));
    assert_eq!(stack.up(&rotating()).await.unwrap(), [Same, Same]);
}

#[tokio::test(start_paused = true)]
async fn a_key_without_an_initial_version_is_not_deleted_for_being_empty() {
    let empty = program(json!({"skipInitialVersionCreation": true}));
    let (sim, mut stack) = deployed(&empty).await;
    assert_eq!(stack.refresh().await.unwrap(), [Same, Same]);
    sim.google().seed_versions(KEY, 1, ImportFailed).unwrap();
    assert_eq!(stack.refresh().await.unwrap(), [Same, Same]);

    // Nor for the dead versions that it was reused with.
    stack.up(&with_version(empty.clone(), json!({}))).await.unwrap();
    stack.destroy().await.unwrap();
    stack.up(&empty).await.unwrap();
    assert_eq!(stack.refresh().await.unwrap(), [Same, Same]);
    assert_eq!(key(&sim).states(), [ImportFailed, DestroyScheduled]);
}

#[tokio::test(start_paused = true)]
async fn rotation_is_not_drift_and_other_updates_keep_its_schedule() {
    let (sim, mut stack) = deployed(&rotating()).await;
    sim.advance(DAY * 3 + Duration::from_hours(1));
    assert_eq!(stack.refresh().await.unwrap(), [Same, Same]);
    assert_eq!(sim.request_count(), 2);
    assert_eq!(stack.get("key").outputs["primaries"], json!([{"name": version(4), "state": "ENABLED"}]));

    let next = key(&sim).next_rotation_time;
    stack.up(&program(json!({"rotationPeriod": "86400.0s", "labels": {"a": "b"}}))).await.unwrap();
    assert_eq!(key(&sim).next_rotation_time, next);
}

#[tokio::test(start_paused = true)]
async fn nothing_but_the_apis_own_not_found_drops_a_resource() {
    let proxy_page = Fault::Reply { status: 404, body: "<html>Not here</html>".into() };
    let login_page = Fault::Reply { status: 200, body: "<html>Log in</html>".into() };
    for fault in [Fault::Forbidden, proxy_page, login_page, Fault::Dropped] {
        let (sim, mut stack) = deployed(&rotating()).await;
        sim.inject(Selector::path("/cryptoKeys/").forever(), fault);
        stack.refresh().await.unwrap_err().assert_says(&format!("cannot read {KEY}"));
        stack.destroy().await.unwrap_err();
        assert_eq!(stack.entries.len(), 2);
    }
}

#[tokio::test(start_paused = true)]
async fn another_server_cannot_say_that_a_key_is_gone() {
    let (sim, mut stack) = deployed(&rotating()).await;
    stack.setup.config =
        json!({"gcpKmsCustomEndpoint": "https://cloudkms.europe-west1.rep.googleapis.com/v1"});
    assert_eq!(stack.refresh().await.unwrap(), [Same, Same]);

    stack.setup.config = json!({"gcpKmsCustomEndpoint": "http://127.0.0.1:1/v1/"});
    stack.setup.sim = Simulator::new();
    stack.refresh().await.unwrap_err().assert_says("was made in googleapis.com");
    stack.destroy().await.unwrap_err().assert_says("now talks to 127.0.0.1:1");
    assert_eq!((stack.entries.len(), writes(&sim)), (2, 0));
}

#[tokio::test(start_paused = true)]
async fn only_the_labels_that_pulumi_names_are_managed() {
    let sim = Simulator::new();
    let mut stack = Stack::new(&sim);
    stack.setup.config = json!({"gcpDefaultLabels": r#"{"env": "dev", "team": "all"}"#});
    stack.up(&program(json!({"labels": {"team": "a", "old": "x"}}))).await.unwrap();
    let mut labels = key(&sim).labels.clone();
    labels.insert("theirs".into(), "y".into());
    outside(&sim, "PATCH", &format!("{KEY}?updateMask=labels"), json!({"labels": labels}));
    assert_eq!(stack.refresh().await.unwrap(), [Same, Same]);

    let declared = program(json!({"labels": {"team": "a"}}));
    stack.up(&declared).await.unwrap();
    stack.setup.config = json!({"gcpDefaultLabels": r#"{"tier": "1"}"#});
    assert_eq!(stack.up(&declared).await.unwrap(), [Same, Update]);

    let managed = json!({"goog-pulumi-provisioned": "true", "team": "a", "tier": "1"});
    let outputs = revealed(&stack.get("key").outputs);
    assert_eq!((&outputs["labels"], &outputs["pulumiLabels"]), (&json!({"team": "a"}), &managed));
    assert_eq!(outputs["effectiveLabels"], with(&managed, &json!({"theirs": "y"})));
    assert_eq!(
        json!(key(&sim).labels),
        with(&outputs["effectiveLabels"], &json!({"steady-owner": labels["steady-owner"]}))
    );
}

#[tokio::test(start_paused = true)]
async fn a_failed_update_does_not_keep_a_dead_key_alive() {
    let (sim, mut stack) = deployed(&program(json!({}))).await;
    sim.inject(Selector::matching("PATCH", ""), Fault::Forbidden);
    stack.up(&program(json!({"labels": {"a": "b"}}))).await.unwrap_err();
    destroy_outside(&sim, 1);
    assert_eq!(stack.refresh().await.unwrap(), [Same, Delete]);
}
