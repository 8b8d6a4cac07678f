//! Stacks that want the same emptied key, and `up` after a destroy that failed.

use std::time::Duration;

use serde_json::json;
use steady_core::context::Severity;
use steady_sim::google::VersionState::*;
use steady_sim::{Fault, Selector};
use steady_tests::kit::engine::Step::*;

use super::*;

async fn emptied() -> Simulator {
    let (sim, mut stack) = deployed(&program(json!({}))).await;
    stack.destroy().await.unwrap();
    sim
}

fn mark(stack: &Stack) -> &str {
    stack.get("key").outputs["__steady"]["owner"].as_str().unwrap()
}

#[tokio::test(start_paused = true)]
async fn of_two_stacks_that_reuse_a_key_at_once_one_gets_it() {
    for (skips, live) in [(false, 1), (true, 0)] {
        for head_start in (0..12).map(|steps| Duration::from_millis(steps * 7)) {
            let sim = emptied().await;
            sim.configure(|settings| settings.latency = Duration::from_millis(10));
            let run = async |delay, team: &str| {
                let mut stack = Stack::new(&sim);
                tokio::time::sleep(delay).await;
                let inputs = json!({"skipInitialVersionCreation": skips, "labels": {"team": team}});
                (stack.up(&program(inputs)).await, stack)
            };
            let runs = tokio::join!(run(Duration::ZERO, "one"), run(head_start, "other"));
            let (((Ok(_), winner), (Err(refusal), loser)) | ((Err(refusal), loser), (Ok(_), winner))) = runs
            else {
                panic!("not exactly one run got the key, {head_start:?} apart");
            };
            refusal.assert_says("already exists and is live");
            let key = key(&sim);
            assert_eq!((loser.entries.len(), key.labels["steady-owner"].as_str()), (1, mark(&winner)));
            assert_eq!(key.labels["team"], winner.get("key").outputs["labels"]["team"]);
            assert_eq!((key.live_versions().len(), key.primary), (live, Some(1 + live as u64)));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_key_that_was_reused_without_a_version_is_held_until_its_destroy() {
    let (sim, empty) = (emptied().await, program(json!({"skipInitialVersionCreation": true})));
    let (mut holder, mut other) = (Stack::new(&sim), Stack::new(&sim));
    holder.up(&empty).await.unwrap();
    other.up(&rotating()).await.unwrap_err().assert_says("already exists and is live");
    assert!(Stack::new(&sim).import("steady:gcp/kms:CryptoKey", "key", KEY).await.unwrap());
    holder.destroy().await.unwrap();
    assert_eq!(other.up(&rotating()).await.unwrap(), [Same, Create]);
}

#[tokio::test(start_paused = true)]
async fn a_reuse_that_fails_before_the_new_mark_is_finished_by_the_next_up() {
    let (sim, mut stack) = deployed(&program(json!({"labels": {"old": "x"}}))).await;
    stack.destroy().await.unwrap();
    sim.inject(Selector::matching("PATCH", "/cryptoKeys/key"), Fault::Forbidden);
    stack.up(&rotating()).await.unwrap_err().assert_says("the next `pulumi up` finishes it");
    stack.refresh().await.unwrap();
    assert_eq!(stack.up(&rotating()).await.unwrap(), [Same, Update]);
    let key = key(&sim);
    assert_eq!((key.states(), key.primary, key.rotates()), (vec![DestroyScheduled, Enabled], Some(2), true));
    assert_eq!((key.labels.get("old"), key.labels["steady-owner"].as_str()), (None, mark(&stack)));
}

#[tokio::test(start_paused = true)]
async fn wherever_a_destroy_fails_a_plain_up_gives_a_working_key() {
    let troubles = [
        (Some(Fault::Forbidden), false),
        (None, true),
        (Some(Fault::NoAnswer), true),
        (Some(Fault::AppliedThenNoAnswer), true),
    ];
    for program in [rotating(), signing()] {
        let with_old_versions = async || {
            let (sim, stack) = deployed(&program).await;
            sim.google().seed_versions(KEY, 2, Enabled).unwrap();
            (sim, stack)
        };
        let (sim, mut stack) = with_old_versions().await;
        let rotates = key(&sim).rotates();
        stack.destroy().await.unwrap();
        for (request, (fault, ctrl_c)) in
            (0..sim.request_count()).flat_map(|n| troubles.iter().map(move |t| (n, t)))
        {
            let (sim, mut stack) = with_old_versions().await;
            fault.iter().for_each(|fault| sim.inject(Selector::index(request), fault.clone()));
            if *ctrl_c {
                let interrupt = stack.interrupter();
                sim.before(Selector::index(request), move |_, _| interrupt());
            }
            let destroyed = stack.destroy().await;
            let story = format!("{fault:?} at {request}, Ctrl-C {ctrl_c}: {destroyed:?}");
            let is_held = stack.entries.iter().any(|entry| entry.name == "key");
            assert_eq!(key(&sim).live_versions().is_empty(), !is_held, "{story}");

            stack.up(&program).await.unwrap();
            let key = key(&sim);
            let usable =
                key.primary.map_or(!key.live_versions().is_empty(), |it| key.live_versions().contains(&it));
            assert_eq!((usable, key.rotates()), (true, rotates), "{story}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_destroy_that_may_not_end_versions_leaves_the_schedule_as_it_was() {
    let (sim, mut stack) = deployed(&rotating()).await;
    let before = key(&sim);
    sim.configure(|settings| {
        settings.google.denied_permissions = ["cloudkms.cryptoKeyVersions.destroy".into()].into()
    });
    stack.destroy().await.unwrap_err().assert_says("`pulumi up --refresh`");
    assert_eq!(key(&sim), before);
}

#[tokio::test(start_paused = true)]
async fn an_outage_after_the_last_version_has_gone_does_not_keep_a_dead_key_in_the_state() {
    let (sim, mut stack) = deployed(&rotating()).await;
    sim.after(Selector::path(":destroy"), |sim, _| sim.inject(Selector::any().forever(), Fault::Forbidden));
    stack.destroy().await.unwrap();
    assert_has(&stack.said(Severity::Warning), "1 version can be restored until");
    sim.clear_faults();
    assert_eq!(stack.up(&rotating()).await.unwrap(), [Create, Create]);
    assert_eq!(key(&sim).live_versions(), [2]);
}

#[tokio::test(start_paused = true)]
async fn a_half_reused_key_that_is_imported_under_a_new_name_is_left_as_it_is_with_a_warning() {
    let sim = emptied().await;
    outside(&sim, "POST", &format!("{KEY}/cryptoKeyVersions"), json!({}));
    let (mut stack, mut renamed) = (Stack::new(&sim), program(json!({})));
    renamed[1].name = "renamed".into();
    assert!(stack.import("steady:gcp/kms:CryptoKey", "renamed", KEY).await.unwrap());
    assert_has(&stack.said(Severity::Warning), "set-primary-version");
    assert_eq!(stack.up(&renamed).await.unwrap(), [Create, Same]);
    assert_eq!(key(&sim).primary, Some(1));
}
