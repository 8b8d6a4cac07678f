//! `recover` and `restore`, for every resource. The sweep kills a run at every request.

use serde_json::json;
use steady_provider::repair::Outcome;
use steady_sim::{Fault, Selector};
use steady_tests::kit::conformance::{Case, Footprint, NAME, Trial};
use steady_tests::kit::engine::{Stack, Step};
use steady_tests::kit::values::with;

use super::{deployed, for_each_case};

/// The number of the last request that writes, in a first `up`.
async fn last_write(case: &Case, inputs: &serde_json::Value) -> Option<usize> {
    let mut trial = Trial::new(case);
    trial.up(inputs).await.unwrap();
    trial.sim.requests().iter().rposition(|request| request.write)
}

async fn kill_at(trial: &mut Trial, inputs: &serde_json::Value, request: usize, fault: Fault) {
    let kill = trial.stack.killer();
    trial.sim.inject(Selector::index(request), fault);
    trial.sim.before(Selector::index(request), move |_, _| kill());
    trial.up(inputs).await.unwrap_err();
}

#[test]
fn a_generated_name_is_proof_also_after_a_prefix() {
    for_each_case(async |case| {
        let declared = &case.declared().input_properties;
        if declared.get(case.name_input).is_none_or(|name| name.rules().auto_name.is_none()) {
            return;
        }
        let prefix = if case.token.ends_with("Alias") { "alias/p-" } else { "p-" };
        let prefixed =
            declared.contains_key("namePrefix").then(|| json!({"name": null, "namePrefix": prefix}));
        for naming in prefixed.into_iter().chain([json!({case.name_input: null, "namePrefix": null})]) {
            let (inputs, mut trial) = (with(&case.inputs, &naming), Trial::new(case));
            let request = last_write(case, &inputs).await.unwrap();
            kill_at(&mut trial, &inputs, request, Fault::AppliedThenNoAnswer).await;
            let findings = trial.stack.recover().await.unwrap();
            assert_eq!(findings[0].outcome, Outcome::Record, "{}", findings[0]);
            assert_eq!(trial.up(&inputs).await.unwrap(), Step::Update);
            assert_eq!(trial.up(&inputs).await.unwrap(), Step::Same);
            trial.verify().unwrap();
            assert_eq!(trial.made().len(), 1);
        }
    });
}

#[test]
fn what_a_stack_of_the_same_name_has_made_is_never_taken() {
    for_each_case(async |case| {
        let mut trial = Trial::new(case);
        kill_at(&mut trial, &case.inputs, 0, Fault::NoAnswer).await;
        let mut namesake = Stack::with(trial.stack.setup.clone());
        namesake.up(&trial.program(&case.inputs)).await.unwrap();
        let findings = trial.stack.recover().await.unwrap();
        assert!(trial.stack.entries.is_empty() && trial.stack.pending.is_empty(), "{}", findings[0]);
    });
}

#[test]
fn a_cloud_that_refuses_to_answer_leaves_the_operation_pending() {
    for_each_case(async |case| {
        let Some(request) =
            last_write(case, &case.inputs).await.filter(|_| case.footprint != Footprint::None)
        else {
            return;
        };
        let mut trial = Trial::new(case);
        kill_at(&mut trial, &case.inputs, request, Fault::AppliedThenNoAnswer).await;
        trial.sim.inject(Selector::any().forever(), Fault::Forbidden);
        trial.stack.recover().await.unwrap_err();
        assert_eq!(trial.stack.pending.len(), 1);
    });
}

#[test]
fn a_destroy_is_undone_or_said_to_be_past_saving() {
    for_each_case(async |case| {
        let mut trial = deployed(case, &case.fully_updated()).await;
        let (export, made, id) = (trial.stack.export(), trial.made(), trial.stored().id.clone());
        assert!(trial.stack.restore(&export).await.unwrap().is_empty());
        assert_eq!(trial.writes(), 0);
        trial.stack.destroy().await.unwrap();
        // A value that was disabled already only has to return to the state.
        let due = if trial.made() == made { Outcome::Record } else { Outcome::Restore };

        let outcomes: Vec<_> =
            trial.stack.restore(&export).await.unwrap().iter().map(|it| it.outcome).collect();
        if !case.is_restorable() {
            assert_eq!(
                outcomes,
                Vec::from_iter(case.declared().language.steady.irreplaceable.then_some(Outcome::Lost))
            );
            return assert!(trial.stack.entries.is_empty());
        }
        assert_eq!((outcomes, &trial.stack.get(NAME).id, trial.made()), (vec![due], &id, made));
        assert_eq!(trial.up(&case.fully_updated()).await.unwrap(), Step::Same);
        trial.verify().unwrap();
        trial.stack.destroy().await.unwrap();
        assert!(trial.made().is_empty() || case.footprint == Footprint::Permanent);
    });
}

#[test]
fn a_restore_that_is_cut_off_at_any_request_can_be_repeated() {
    for_each_case(async |case| {
        for request in (0..).take_while(|_| case.is_restorable()) {
            let mut trial = deployed(case, &case.fully_updated()).await;
            let (export, made) = (trial.stack.export(), trial.made());
            trial.stack.destroy().await.unwrap();
            trial.sim.clear_requests();

            let stop = tokio_util::sync::CancellationToken::new();
            let stopper = stop.clone();
            trial.sim.inject(Selector::index(request), Fault::AppliedThenNoAnswer);
            trial.sim.before(Selector::index(request), move |_, _| stopper.cancel());
            let finished =
                stop.run_until_cancelled(trial.stack.restore_without_storing(&export)).await.is_some();
            trial.sim.clear_faults();
            trial.stack.restore(&export).await.unwrap();
            assert_eq!(trial.made(), made, "at request {request}");
            assert_eq!(trial.up(&case.fully_updated()).await.unwrap(), Step::Same, "at request {request}");
            if finished {
                break;
            }
        }
    });
}

#[test]
fn a_deadline_is_a_warning_that_names_the_command() {
    for_each_case(async |case| {
        let mut trial = deployed(case, &case.inputs).await;
        trial.stack.destroy().await.unwrap();
        let warned = trial.stack.said(steady_core::context::Severity::Warning);
        let has_both = warned.contains("until 20") && warned.contains("`pulumi-resource-steady restore`");
        assert!(
            has_both
                || !case.is_restorable()
                || case.footprint == Footprint::Permanent && warned.is_empty()
                || warned.is_empty() && case.inputs["skipInitialVersionCreation"] == true,
            "{warned}"
        );
    });
}
