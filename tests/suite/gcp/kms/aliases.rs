//! Members that IAM stores under another address.

use futures_util::future::join_all;
use steady_core::context::Severity;
use steady_sim::{Fault, Selector};
use steady_tests::kit::engine::Step::*;
use steady_tests::kit::engine::{Entry, Session};
use steady_tests::kit::values::{in_clear, secret};

use super::grants::*;
use super::*;

const ANNIE: &str = "user:annie@example.com";
const BOB: &str = "user:bob@example.com";
const NOBODY: [&str; 0] = [];

fn set_aliases(sim: &Simulator) {
    let aliases = [(ANNIE, ANA), (BOB, BO)].map(|(alias, primary)| (alias.into(), primary.into()));
    sim.configure(|settings| settings.google.aliases = aliases.into());
}

async fn world() -> (Simulator, Stack) {
    let (sim, stack) = key_and_stack().await;
    set_aliases(&sim);
    (sim, stack)
}

/// Also that the policy has nothing else.
#[track_caller]
fn assert_holders(sim: &Simulator, members: &[&str]) {
    let expected = json!((!members.is_empty()).then(|| [json!({"role": ROLE, "members": members})]));
    assert_eq!(policy(sim)["bindings"], expected);
}

#[tokio::test(start_paused = true)]
async fn an_alias_is_granted_refreshed_and_revoked() {
    for (grant, granted, cost) in [
        (member("a", ANNIE), &[ANA][..], 1),
        (binding("a", json!([ANNIE, CY])), &[ANA, CY], 1),
        (binding("a", json!([ANNIE, BOB])), &[ANA, BO], 3),
        (binding("a", json!([ANNIE, ANA])), &[ANA], 3),
    ] {
        let ((sim, mut stack), program) = (world().await, [grant]);
        stack.up(&program).await.unwrap();
        assert_holders(&sim, granted);
        assert_eq!(stack.said(Severity::Warning), "");
        assert_eq!(stack.refresh().await.unwrap(), [Same]);
        assert_eq!((stack.up(&program).await.unwrap(), writes(&sim)), (vec![Same], cost));
        stack.destroy().await.unwrap();
        assert_eq!(stack.said(Severity::Warning), "");
        assert_holders(&sim, &NOBODY);
    }
}

#[tokio::test(start_paused = true)]
async fn a_grant_that_someone_else_makes_meanwhile_is_never_taken_for_the_alias() {
    for fault in [None, Some(Fault::AppliedThenDropped)] {
        for request in 0..3 {
            let (sim, mut stack) = world().await;
            fault.iter().for_each(|fault| sim.inject(Selector::path(WRITE), fault.clone()));
            sim.after(Selector::index(request), |sim, _| {
                let members = [holders(sim), vec![CY.into()]].concat();
                set_bindings(sim, json!([{"role": ROLE, "members": members}]));
            });
            stack.up(&[member("a", ANNIE)]).await.unwrap();
            assert_holders(&sim, &[ANA, CY]);
            stack.destroy().await.unwrap();
            assert_holders(&sim, &[CY]);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_alias_of_someone_who_has_the_role_is_told_from_the_others_who_do() {
    let (sim, mut stack) = world().await;
    set_bindings(&sim, json!([{"role": ROLE, "members": [ANA, BO]}]));
    stack.up(&[member("a", ANNIE)]).await.unwrap();
    assert_has(&stack.said(Severity::Warning), &format!("{ANNIE} had {ROLE} already"));
    assert_holders(&sim, &[ANA, BO]);
    stack.destroy().await.unwrap();
    assert_has(&stack.said(Severity::Warning), "who had it before");
    assert_holders(&sim, &[BO]);
}

#[tokio::test(start_paused = true)]
async fn a_grant_survives_every_move_between_an_alias_and_its_primary_address() {
    let (sim, mut stack) = world().await;
    for program in [
        vec![member("a", ANA)],
        vec![member("a", ANNIE)],
        vec![member("a", ANA)],
        vec![member("a", ANA), member("b", ANNIE)],
        vec![member("b", ANNIE)],
        vec![member("b", ANNIE), binding("all", json!([]))],
        vec![member("b", ANNIE), binding("all", json!([ANA]))],
        vec![binding("all", json!([ANNIE]))],
        vec![member("a", ANA), binding("all", json!([]))],
        vec![binding("all", json!([ANNIE]))],
    ] {
        stack.up(&program).await.unwrap();
        assert_holders(&sim, &[ANA]);
    }
    stack.up(&[binding("all", json!([BOB]))]).await.unwrap();
    assert_holders(&sim, &[BO]);
}

#[tokio::test(start_paused = true)]
async fn an_address_that_has_become_an_alias_is_still_revoked() {
    for commands in 0..3 {
        let ((sim, mut stack), program) = (key_and_stack().await, [member("a", ANNIE)]);
        stack.up(&program).await.unwrap();
        set_aliases(&sim);
        set_bindings(&sim, json!([{"role": ROLE, "members": [ANA, CY]}]));
        if commands > 0 {
            assert_eq!(stack.refresh().await.unwrap(), [Update]);
        }
        if commands > 1 {
            stack.up(&program).await.unwrap();
            assert_eq!(stack.refresh().await.unwrap(), [Same]);
        }
        stack.destroy().await.unwrap();
        assert_holders(&sim, &[CY]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_member_that_was_revoked_outside_takes_no_one_else_along() {
    let (sim, mut stack) = world().await;
    stack.up(&[member("a", ANA), member("b", BOB)]).await.unwrap();
    set_bindings(&sim, json!([{"role": ROLE, "members": [CY]}]));
    stack.destroy().await.unwrap();
    assert_holders(&sim, &[CY]);
}

/// A binding as pulumi-gcp stores it: with the members that it sent, and those that it read back.
async fn inherited(sent: &[&str], stored: &[&str]) -> (Simulator, Stack, [Declaration; 1]) {
    let ((sim, mut stack), program) = (world().await, [binding("a", json!(sent))]);
    stack.up(&[binding("a", json!(stored))]).await.unwrap();
    let stored = &mut stack.entries[0].stored;
    (stored.inputs, stored.outputs) =
        (program[0].inputs.clone(), with(&stored.outputs, &json!({"__steady": null})));
    sim.clear_requests();
    (sim, stack, program)
}

#[tokio::test(start_paused = true)]
async fn an_inherited_binding_of_aliases_is_no_change_and_keeps_what_a_member_gives_up() {
    for (sent, stored) in [(&[ANNIE, CY][..], &[ANA, CY][..]), (&[ANNIE, BOB], &[ANA, BO])] {
        let (sim, mut stack, program) = inherited(sent, stored).await;
        assert_eq!((stack.up(&program).await.unwrap(), writes(&sim)), (vec![Same], 0));
        stack.up(&[program[0].clone(), member("b", ANA)]).await.unwrap();
        stack.up(&program).await.unwrap();
        assert_holders(&sim, stored);
    }
}

#[tokio::test(start_paused = true)]
async fn an_inherited_binding_of_aliases_settles_after_a_refresh_without_anyone_losing_the_role() {
    for (sent, stored, step) in [([ANNIE, BO], [ANA, BO], Same), ([ANNIE, BOB], [ANA, BO], Update)] {
        let (sim, mut stack, program) = inherited(&sent, &stored).await;
        sim.after(Selector::path(WRITE).forever(), |sim, _| assert_eq!(holders(sim), [ANA, BO]));
        stack.refresh().await.unwrap();
        assert_eq!(stack.up(&program).await.unwrap(), [step]);
        assert_eq!(stack.said(Severity::Warning), "");
        assert_eq!(stack.refresh().await.unwrap(), [Same]);
        assert_eq!(stack.up(&program).await.unwrap(), [Same]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_inherited_binding_with_a_member_more_is_a_change() {
    let (sim, mut stack, program) = inherited(&[ANNIE], &[ANA, CY]).await;
    assert_eq!(stack.up(&program).await.unwrap(), [Update]);
    assert_holders(&sim, &[ANA]);
}

#[tokio::test(start_paused = true)]
async fn the_import_of_an_alias_says_what_to_do_instead() {
    let (sim, mut stack) = world().await;
    set_bindings(&sim, json!([{"role": ROLE, "members": [ANA]}]));
    assert!(!stack.import(MEMBER, "a", &format!("{KEY} {ROLE} {ANNIE}")).await.unwrap());
    assert_has(&stack.said(Severity::Warning), "without importing it");
}

#[tokio::test(start_paused = true)]
async fn wherever_a_create_fails_the_next_command_leaves_nothing_behind() {
    for (request, up_again) in (0..8).flat_map(|request| [(request, false), (request, true)]) {
        let ((sim, mut stack), program) = (world().await, [binding("a", json!([ANNIE, BOB]))]);
        sim.inject(Selector::any().skip(request).forever(), Fault::Forbidden);
        let _ = stack.up(&program).await;
        sim.clear_faults();
        if up_again {
            stack.up(&program).await.unwrap();
            assert_holders(&sim, &[ANA, BO]);
        }
        stack.destroy().await.unwrap();
        assert_holders(&sim, &NOBODY);
    }
}

#[tokio::test(start_paused = true)]
async fn the_state_shows_neither_address_of_a_secret_member() {
    let (_, mut stack) = world().await;
    stack.up(&[binding("a", json!([secret(ANNIE)]))]).await.unwrap();
    stack.refresh().await.unwrap();
    assert!(!in_clear(&stack.get("a").outputs).to_string().contains("@example.com"));
}

#[tokio::test(start_paused = true)]
async fn a_probe_that_is_refused_does_not_stop_the_delete_of_a_grant_that_is_not_listed() {
    let (sim, mut stack) = world().await;
    stack.up(&[member("a", ANA)]).await.unwrap();
    set_bindings(&sim, json!([{"role": ROLE, "members": [CY]}]));
    let body =
        json!({"error": {"status": "INVALID_ARGUMENT", "message": "User ana@example.com does not exist."}});
    sim.inject(Selector::path(WRITE).forever(), Fault::Reply { status: 400, body: body.to_string() });
    stack.destroy().await.unwrap();
    assert_has(&stack.said(Severity::Warning), "If that is an alias");
    assert_holders(&sim, &[CY]);
}

#[tokio::test(start_paused = true)]
async fn a_member_that_iam_drops_is_an_error() {
    let (sim, mut stack) = world().await;
    sim.inject(
        Selector::path(WRITE).forever(),
        Fault::Reply { status: 200, body: r#"{"etag": "BwX+"}"#.into() },
    );
    stack.up(&[member("a", ANA)]).await.unwrap_err().assert_says(&format!("left out {ANA}"));
    assert_eq!(writes(&sim), 3);
}

#[tokio::test(start_paused = true)]
async fn aliases_that_share_a_write_each_learn_their_own_address() {
    let (sim, mut stack) = world().await;
    let (session, program) =
        (Session::start(&stack.setup).await.unwrap(), [member("a", ANNIE), member("b", BOB)]);
    let create = async |grant: &Declaration| {
        let urn = Session::urn(MEMBER, &grant.name);
        let stored = session.check_and_create(&urn, &grant.inputs).await.unwrap();
        Entry::new(&grant.name, urn, stored)
    };
    stack.entries = join_all(program.iter().map(create)).await;
    assert_eq!(writes(&sim), 3);
    stack.up(&program[1..]).await.unwrap();
    assert_holders(&sim, &[BO]);
}
