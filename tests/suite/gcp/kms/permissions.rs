//! Roles that lack a call which the program does not need.

use steady_core::context::Severity;
use steady_sim::{Fault, Selector};
use steady_tests::kit::engine::Step::*;

use super::*;

#[tokio::test(start_paused = true)]
async fn a_key_is_made_and_refreshed_by_a_role_that_sees_no_versions() {
    let sim = Simulator::new();
    deny(&sim, &["cryptoKeyVersions.get", "cryptoKeyVersions.list"]);
    let mut stack = Stack::new(&sim);
    stack.up(&signing()).await.unwrap();
    assert_has(&stack.said(Severity::Warning), "may not be ready");
    assert_eq!(stack.refresh().await.unwrap(), [Same; 2]);
    assert_eq!(stack.up(&signing()).await.unwrap(), [Same; 2]);
}

#[tokio::test(start_paused = true)]
async fn a_key_is_waited_for_and_deleted_by_a_role_that_may_only_list_versions() {
    let sim = Simulator::new();
    deny(&sim, &["cryptoKeyVersions.get"]);
    let mut stack = Stack::new(&sim);
    stack.up(&signing()).await.unwrap();
    assert_eq!(key(&sim).states(), [steady_sim::google::VersionState::Enabled]);
    stack.destroy().await.unwrap();
    assert_eq!(key(&sim).live_versions(), [0; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_version_is_added_once_by_a_role_that_may_not_list_them() {
    for is_lost in [false, true] {
        let (sim, mut stack) = deployed(&rotating()).await;
        deny(&sim, &["cryptoKeyVersions.list"]);
        if is_lost {
            sim.inject(Selector::matching("POST", "/cryptoKeyVersions"), Fault::AppliedThenDropped);
        }
        let result = stack.up(&with_version(rotating(), json!({}))).await;
        assert_eq!(result.err().map(|it| it.message.contains("may exist")), is_lost.then_some(true));
        assert_eq!(key(&sim).live_versions(), [1, 2]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_ciphertext_is_refreshed_by_a_role_that_may_only_encrypt() {
    let (sim, mut stack) = deployed(&crypto::sealing(json!({}))).await;
    stack.entries.retain(|entry| entry.name == "sealed");
    deny(&sim, &["cryptoKeys.get", "cryptoKeyVersions.get"]);
    assert_eq!(stack.refresh().await.unwrap(), [Same]);
}
