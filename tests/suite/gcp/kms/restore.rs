//! Which versions `restore` brings back, and what a later `up` does to that.

use std::time::Duration;

use serde_json::json;
use steady_core::context::Severity;
use steady_provider::repair::{Finding, Outcome};
use steady_sim::{Fault, Selector, Simulator};
use steady_tests::kit::engine::{Declaration, Step};

use super::{KEY, assert_has, deployed, destroy_outside, outside, program, rotating, signing, with_version};

const MINUTE: Duration = Duration::from_mins(1);
const DAY: Duration = Duration::from_hours(24);
const LIVE: &str = "ENABLED";
const SCHEDULED: &str = "DESTROY_SCHEDULED";

fn states(sim: &Simulator, key: &str) -> Vec<String> {
    let listed = outside(sim, "GET", &format!("{key}/cryptoKeyVersions"), json!(null));
    listed["cryptoKeyVersions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["state"].as_str().unwrap().into())
        .collect()
}

fn primary(sim: &Simulator) -> String {
    outside(sim, "GET", KEY, json!(null))["primary"]["name"]
        .as_str()
        .unwrap()
        .rsplit('/')
        .next()
        .unwrap()
        .into()
}

fn told(findings: &[Finding]) -> String {
    findings.iter().map(Finding::to_string).collect()
}

#[tokio::test(start_paused = true)]
async fn a_retired_version_stays_so_and_those_of_later_rotations_come_back() {
    let (sim, mut stack) = deployed(&rotating()).await;
    sim.advance(DAY + MINUTE);
    destroy_outside(&sim, 1);
    sim.advance(MINUTE);
    let export = stack.export();
    for _ in 0..2 {
        sim.advance(DAY);
        states(&sim, KEY);
    }
    stack.destroy().await.unwrap();

    let findings = stack.restore(&export).await.unwrap();
    // The state, which no refresh has seen to, still names version 1 as the primary.
    assert_eq!(states(&sim, KEY), [SCHEDULED, LIVE, LIVE, LIVE]);
    assert_has(&told(&findings), "retired before the export: version 1");
    assert_eq!(
        (primary(&sim), &outside(&sim, "GET", KEY, json!(null))["rotationPeriod"]),
        ("4".into(), &json!("86400s"))
    );
    assert_eq!(stack.up(&rotating()).await.unwrap(), [Step::Same; 2]);
}

#[tokio::test(start_paused = true)]
async fn the_versions_of_an_up_meanwhile_stay_usable() {
    let program = with_version(rotating(), json!({}));
    let (sim, mut stack) = deployed(&program).await;
    let export = stack.export();
    stack.destroy().await.unwrap();
    stack.up(&program).await.unwrap();
    assert_has(&stack.said(Severity::Warning), "2 versions can be restored until");
    assert_has(&stack.said(Severity::Warning), "`pulumi-resource-steady restore`");

    let findings = stack.restore(&export).await.unwrap();
    assert_has(
        &told(&findings),
        "two sets of material: versions 1 and 2 of the export, and versions 3 and 4",
    );
    assert_has(&told(&findings), "You now have two");
    assert_eq!(stack.up(&program).await.unwrap(), [Step::Same; 3]);
    assert_eq!((states(&sim, KEY), primary(&sim)), (vec![LIVE.to_owned(); 4], "3".into()));
    assert!(stack.restore(&export).await.unwrap().is_empty());
}

#[tokio::test(start_paused = true)]
async fn only_the_life_that_the_export_shows_comes_back() {
    for program in [rotating(), signing()] {
        for life in 0..3 {
            let (sim, mut stack) = deployed(&program).await;
            let mut exports = Vec::new();
            for _ in 0..3 {
                stack.up(&program).await.unwrap();
                sim.advance(MINUTE);
                exports.push(stack.export());
                sim.advance(MINUTE);
                stack.destroy().await.unwrap();
                sim.advance(MINUTE);
            }
            stack.restore(&exports[life]).await.unwrap();
            assert_eq!(states(&sim, KEY), [0, 1, 2].map(|it| if it == life { LIVE } else { SCHEDULED }));
            assert_eq!(stack.up(&program).await.unwrap(), [Step::Same; 2]);
            stack.destroy().await.unwrap();
            assert_eq!(states(&sim, KEY), [SCHEDULED; 3]);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn generated_names_come_back_and_the_newer_key_is_left_live() {
    let program = [
        Declaration::new("steady:gcp/kms:KeyRing", "ring", json!({"location": "global"})),
        Declaration::new("steady:gcp/kms:CryptoKey", "key", json!({"keyRing": "${ring.id}"})),
    ];
    let (sim, mut stack) = deployed(&program).await;
    let (export, old) = (stack.export(), stack.get("key").id.clone());
    stack.destroy().await.unwrap();
    stack.up(&program).await.unwrap();
    let newer = stack.get("key").id.clone();

    let findings = stack.restore(&export).await.unwrap();
    let released = findings.iter().find(|it| it.id.as_ref() == Some(&newer)).unwrap();
    assert_eq!(released.outcome, Outcome::Release);
    assert_has(released.command.as_ref().unwrap(), &format!("key-newer {newer}"));
    assert_eq!(stack.up(&program).await.unwrap(), [Step::Same; 2]);
    assert_eq!(
        (&stack.get("key").id, states(&sim, &old), states(&sim, &newer)),
        (&old, vec![LIVE.into()], vec![LIVE.into()])
    );
}

#[tokio::test(start_paused = true)]
async fn after_the_deadline_the_key_is_past_saving_and_nothing_is_written() {
    let (sim, mut stack) = deployed(&rotating()).await;
    let export = stack.export();
    stack.destroy().await.unwrap();
    sim.advance(DAY * 31);
    sim.clear_requests();
    let findings = stack.restore(&export).await.unwrap();
    assert_has(&told(&findings), "Google has destroyed version 1");
    assert_eq!((findings.len(), findings[0].outcome), (1, Outcome::Lost));
    assert!(stack.entries.is_empty() && sim.requests().iter().all(|request| !request.write));
}

#[tokio::test(start_paused = true)]
async fn a_key_that_another_stack_has_reused_is_not_touched() {
    let (sim, mut stack) = deployed(&rotating()).await;
    let export = stack.export();
    stack.destroy().await.unwrap();
    steady_tests::kit::engine::Stack::new(&sim).up(&rotating()).await.unwrap();
    assert_eq!(stack.restore(&export).await.unwrap()[0].outcome, Outcome::Unproven);
    assert_eq!(states(&sim, KEY), [SCHEDULED, LIVE]);
    assert!(stack.entries.is_empty());
}

#[tokio::test(start_paused = true)]
async fn going_back_after_a_killed_replacement_keeps_the_old_key() {
    let named = |name| program(json!({ "name": name }));
    let (sim, mut stack) = deployed(&named("key")).await;
    let (kill, create) = (stack.killer(), Selector { method: Some("POST".into()), ..Selector::any() });
    sim.inject(create.clone(), Fault::AppliedThenNoAnswer);
    sim.before(create, move |_, _| kill());
    stack.up(&named("typo")).await.unwrap_err();
    assert_eq!(stack.recover().await.unwrap()[0].outcome, Outcome::Record);

    stack.up(&named("key")).await.unwrap();
    assert_eq!(
        (states(&sim, KEY), states(&sim, &KEY.replace("Keys/key", "Keys/typo"))),
        (vec![LIVE.into()], vec![SCHEDULED.into()])
    );
}
