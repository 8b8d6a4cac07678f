//! Grants and versions, and what becomes of their key.

use steady_core::context::Severity;
use steady_sim::{Fault, Selector};
use steady_tests::kit::engine::Flags;
use steady_tests::kit::engine::Step::*;

use super::grants::{WRITE, binding, holders, key_and_stack, member};
use super::*;

const ANA: &str = "user:ana@example.com";
const BO: &str = "user:bo@example.com";

/// The key and a grant on it, on another provider process.
fn granting(mut grant: Declaration) -> Vec<Declaration> {
    (grant.inputs["cryptoKeyId"], grant.provider) = (json!("${key.id}"), 1);
    [program(json!({})), vec![grant]].concat()
}

fn kinds() -> [Declaration; 2] {
    [member("grant", ANA), binding("grant", json!([ANA]))]
}

fn is_enabled(sim: &Simulator, number: u64) -> bool {
    outside(sim, "GET", &version(number), Json::Null)["state"] == "ENABLED"
}

#[tokio::test(start_paused = true)]
async fn an_old_copy_of_the_state_leaves_its_successors_grants_whatever_it_runs() {
    for program in kinds().map(granting) {
        let (sim, mut stack) = deployed(&program).await;
        let mut copy = Stack::new(&sim);
        copy.entries = stack.entries.clone();
        stack.destroy().await.unwrap();
        stack.up(&program).await.unwrap();
        sim.clear_requests();

        copy.destroy().await.unwrap_err().assert_says("old copy, run `pulumi refresh`");
        copy.refresh().await.unwrap();
        copy.up(&program).await.unwrap_err().assert_says("no longer the object that this stack made");
        copy.destroy().await.unwrap();
        assert_has(&copy.said(Severity::Warning), "no longer the one that it was made on");
        assert_eq!((writes(&sim), holders(&sim)), (0, vec![ANA.into()]));

        stack.destroy().await.unwrap();
        assert!(holders(&sim).is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_grant_that_outlived_another_stacks_key_is_revoked_after_a_refresh() {
    let (sim, mut theirs) = deployed(&program(json!({}))).await;
    let mut stack = Stack::new(&sim);
    stack.up(&[member("grant", ANA)]).await.unwrap();
    theirs.destroy().await.unwrap();
    theirs.up(&program(json!({}))).await.unwrap();

    stack.destroy().await.unwrap_err().assert_says("`pulumi refresh`, after which a delete revokes it");
    assert_eq!(stack.refresh().await.unwrap(), [Same]);
    stack.destroy().await.unwrap();
    assert!(holders(&sim).is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_grant_that_came_back_with_the_stacks_own_key_is_revoked_when_it_is_dropped() {
    let granted = granting(member("grant", ANA));
    for ups in [vec![], vec![None], vec![Some(2)], vec![Some(2), None]] {
        let (sim, mut stack) = deployed(&granted).await;
        destroy_outside(&sim, 1);
        assert_eq!(stack.refresh().await.unwrap(), [Same, Delete, Same]);
        for crash_after in ups {
            let outcome = stack.up_with(&granted, &Flags { crash_after, ..Flags::default() }).await;
            assert_eq!(outcome.steps.get(2), crash_after.is_none().then_some(&Update));
        }
        assert_eq!(holders(&sim), [ANA]);
        stack.up(&program(json!({}))).await.unwrap();
        assert!(holders(&sim).is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_grant_needs_no_right_to_read_its_key() {
    let (sim, mut stack) = key_and_stack().await;
    stack.up(&[member("linked", ANA)]).await.unwrap();
    sim.configure(|settings| settings.google.denied_permissions.extend(["cloudkms.cryptoKeys.get".into()]));
    stack.up(&[member("linked", ANA), member("unlinked", BO)]).await.unwrap();
    assert!(stack.get("unlinked").outputs["__steady"]["link"].is_null());
    assert_eq!(stack.refresh().await.unwrap(), [Same, Same]);
    stack.destroy().await.unwrap();
    assert!(holders(&sim).is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_grant_that_was_there_is_neither_taken_nor_revoked_in_silence() {
    for grant in kinds() {
        let (sim, mut stack) = key_and_stack().await;
        Stack::new(&sim).up(&[member("theirs", ANA)]).await.unwrap();
        stack.up(&[grant]).await.unwrap();
        assert_has(&stack.said(Severity::Warning), &format!("{ANA} had roles/cloudkms.viewer already"));
        assert_has(&stack.said(Severity::Warning), "`retainOnDelete`");
        assert_eq!(stack.refresh().await.unwrap(), [Same]);
        stack.destroy().await.unwrap();
        assert_has(&stack.said(Severity::Warning), &format!("revoked from {ANA}, who had it before"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_grant_whose_reply_was_lost_is_not_taken_for_anothers() {
    let (sim, mut stack) = key_and_stack().await;
    sim.inject(Selector::path(WRITE), Fault::AppliedThenDropped);
    stack.up(&[member("grant", ANA)]).await.unwrap();
    assert_eq!(stack.said(Severity::Warning), "");
    stack.destroy().await.unwrap();
    assert_eq!((stack.said(Severity::Warning), holders(&sim)), (String::new(), vec![]));
}

#[tokio::test(start_paused = true)]
async fn a_grant_moves_between_a_member_and_a_binding_on_different_providers() {
    let (sim, mut stack) = key_and_stack().await;
    let all = Declaration { provider: 1, ..binding("all", json!([ANA])) };
    for grant in [member("one", ANA), all, member("one", ANA)] {
        stack.up(&[grant]).await.unwrap();
    }
    assert_eq!((holders(&sim), writes(&sim)), (vec![ANA.into()], 1));
    stack.destroy().await.unwrap();
    assert!(holders(&sim).is_empty());
}

fn with_policy(policy: &str) -> Vec<Declaration> {
    let mut program = with_version(program(json!({"deletionPolicy": policy})), json!({}));
    program[2].provider = 1;
    program
}

#[tokio::test(start_paused = true)]
async fn a_protected_key_keeps_its_declared_versions() {
    for first in ["PREVENT", "DELETE"] {
        let (sim, mut stack) = deployed(&with_policy(first)).await;
        stack.up(&with_policy("PREVENT")).await.unwrap();
        assert_eq!(stack.refresh().await.unwrap(), [Same; 3]);
        assert_eq!(stack.up(&with_policy("PREVENT")).await.unwrap(), [Same; 3]);
        for rest in [vec![], vec![ring()]] {
            let flags = Flags { continue_on_error: true, ..Flags::default() };
            stack.up_with(&rest, &flags).await.into_result().unwrap_err().assert_says("`deletionPolicy`");
        }
        assert_eq!((writes(&sim), stack.entries.len()), (0, 3));

        assert_eq!(stack.up(&with_policy("DELETE")).await.unwrap(), [Same, Update, Update]);
        stack.destroy().await.unwrap();
        assert!(!is_enabled(&sim, 1) && !is_enabled(&sim, 2));
    }
}

#[tokio::test(start_paused = true)]
async fn a_protected_key_that_stays_lets_one_version_go() {
    let (sim, mut stack) = deployed(&with_policy("PREVENT")).await;
    stack.up(&with_policy("PREVENT")[..2]).await.unwrap();
    assert!(is_enabled(&sim, 1) && !is_enabled(&sim, 2));
}
