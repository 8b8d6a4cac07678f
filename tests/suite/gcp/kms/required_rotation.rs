//! An organisation that requires every symmetric key to rotate.

use std::time::Duration;

use steady_core::context::Severity;
use steady_sim::google::Code;
use steady_sim::google::VersionState::*;
use steady_sim::{Fault, Selector};
use steady_tests::kit::engine::Step::*;

use super::*;

const CRYPTO_KEY: &str = "steady:gcp/kms:CryptoKey";
const DAY: Duration = Duration::from_hours(24);

async fn under_the_policy(config: Json) -> (Simulator, Stack) {
    let sim = Simulator::new();
    sim.configure(|settings| settings.google.require_rotation = true);
    let mut stack = Stack::new(&sim);
    stack.setup.config = config;
    stack.up(&rotating()).await.unwrap();
    (sim, stack)
}

#[tokio::test(start_paused = true)]
async fn the_versions_are_scheduled_and_the_next_rotation_is_announced() {
    for (status, opaque) in [
        (Code::FailedPrecondition, false),
        (Code::FailedPrecondition, true),
        (Code::InvalidArgument, true),
        (Code::PermissionDenied, false),
    ] {
        let (sim, mut stack) = under_the_policy(json!({})).await;
        sim.configure(|settings| {
            let variations = &mut settings.google.variations;
            (variations.org_policy_status, variations.opaque_errors) = (status, opaque);
        });
        sim.google().seed_versions(KEY, 1, Enabled).unwrap();
        stack.destroy().await.unwrap();
        assert_eq!(key(&sim).states(), [DestroyScheduled; 2]);
        let next = key(&sim).next_rotation_time.unwrap().strftime("%Y-%m-%d %H:%M UTC");
        let said = stack.said(Severity::Warning);
        assert_has(&said, "goes on rotating");
        assert_has(&said, &format!("a live version at {next}"));
        assert_has(&said, "2 versions can be restored");
    }
}

#[tokio::test(start_paused = true)]
async fn up_after_such_a_destroy_works_also_once_the_key_has_rotated() {
    for (days, config) in [(0, json!({})), (3, json!({})), (0, json!({"ownerMark": false}))] {
        let (sim, mut stack) = under_the_policy(config).await;
        stack.destroy().await.unwrap();
        sim.advance(DAY * days);
        let monthly = program(json!({"rotationPeriod": "2592000s"}));
        assert_eq!(stack.up(&monthly).await.unwrap(), [Create; 2]);
        let reused = key(&sim);
        assert_eq!((reused.primary, reused.rotation_period), (Some(u64::from(days) + 2), Some(DAY * 30)));
        assert_eq!(reused.versions[&1].state, DestroyScheduled);
        assert_eq!(stack.refresh().await.unwrap(), [Same; 2]);
        Stack::new(&sim).up(&monthly).await.unwrap_err().assert_says("already exists and is live");
        stack.destroy().await.unwrap();
        assert_eq!(key(&sim).live_versions(), [0; 0]);
    }
}

#[tokio::test(start_paused = true)]
async fn such_a_key_counts_as_deleted_until_one_of_its_versions_is_restored() {
    let (sim, mut stack) = under_the_policy(json!({})).await;
    let old_copy = stack.entries.clone();
    stack.destroy().await.unwrap();
    sim.advance(DAY);
    assert!(!stack.import(CRYPTO_KEY, "key", KEY).await.unwrap());
    stack.entries = old_copy;
    assert_eq!(stack.refresh().await.unwrap(), [Same, Delete]);

    outside(&sim, "POST", &format!("{}:restore", version(1)), json!({}));
    stack.up(&rotating()).await.unwrap_err().assert_says("already exists and is live");
    assert!(stack.import(CRYPTO_KEY, "key", KEY).await.unwrap());
}

#[tokio::test(start_paused = true)]
async fn a_key_that_cannot_be_labelled_as_free_can_be_imported() {
    let (sim, mut stack) = under_the_policy(json!({})).await;
    sim.after(Selector::path(":destroy"), |sim, _| sim.inject(Selector::any().forever(), Fault::Forbidden));
    stack.destroy().await.unwrap();
    assert_has(&stack.said(Severity::Warning), "goes on rotating");
    assert_has(&stack.said(Severity::Warning), "import it");
    sim.clear_faults();
    assert!(stack.import(CRYPTO_KEY, "key", KEY).await.unwrap());
    stack.up(&rotating()).await.unwrap();
    assert_eq!((key(&sim).live_versions(), key(&sim).primary), (vec![2], Some(2)));
}

#[tokio::test(start_paused = true)]
async fn a_key_that_was_emptied_before_the_policy_came_is_reused() {
    let (sim, mut stack) = deployed(&rotating()).await;
    stack.destroy().await.unwrap();
    sim.configure(|settings| settings.google.require_rotation = true);
    stack.up(&rotating()).await.unwrap();
    assert_eq!((key(&sim).primary, key(&sim).rotates()), (Some(2), true));
}

#[tokio::test(start_paused = true)]
async fn a_missing_permission_is_not_taken_for_that_policy() {
    let (sim, mut stack) = deployed(&rotating()).await;
    deny(&sim, &["cryptoKeys.update"]);
    stack.destroy().await.unwrap_err().assert_says("cryptoKeys.update");
    assert_eq!(key(&sim).states(), [Enabled]);
}
