//! Random sequences of commands and outside changes, under several faults at once.

use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{TestError, TestRunner};
use serde_json::Value as Json;
use steady_sim::Fault;
use steady_tests::kit::conformance::{Effect, Footprint, NAME, troubles};
use steady_tests::kit::engine::{Rejection, Step};

use super::*;
use crate::support::seeded;

#[derive(Debug, Clone)]
enum Action {
    Up(Index),
    Refresh,
    Drift(Index),
    Removal(Index),
    Destroy,
}

/// An action, and the faults at some of its first requests.
type Turn = (Action, Vec<(usize, Index)>);

fn turns() -> impl Strategy<Value = Vec<Turn>> {
    let action = prop_oneof![
        4 => any::<Index>().prop_map(Action::Up),
        2 => Just(Action::Refresh),
        1 => any::<Index>().prop_map(Action::Drift),
        1 => any::<Index>().prop_map(Action::Removal),
        2 => Just(Action::Destroy),
    ];
    prop::collection::vec((action, prop::collection::vec((0..9usize, any::<Index>()), 0..4)), 1..10)
}

fn programs(case: &Case) -> Vec<Json> {
    let changes = case.updates.iter().chain(case.replacements.first()).map(|change| case.changed(change));
    [case.inputs.clone(), case.fully_updated()].into_iter().chain(changes).collect()
}

/// Faults can hide an outcome for good. That is within the promises if the error says so.
fn admits_doubt(result: &Result<(), Rejection>) -> bool {
    result
        .as_ref()
        .is_err_and(|error| error.message.contains("may exist") || error.message.contains("may still appear"))
}

async fn play(case: &Case, turns: &[Turn], story: &mut Vec<String>) -> Result<(), String> {
    let (mut trial, programs, mut troubles) = (Trial::new(case), programs(case), troubles());
    // A kill needs `recover`, which the sweep and the histories run.
    troubles.retain(|trouble| trouble.effect != Effect::Kill);
    // Outside changes are written for an object that has just been made.
    let mut just_made = None;
    for (action, faults) in turns {
        // The provider outlasts a lagging read; it cannot outlast a cloud that never catches up.
        let mut stale = 0;
        for (offset, trouble) in faults.iter().map(|(offset, index)| (offset, index.get(&troubles))) {
            stale += usize::from(trouble.fault == Some(Fault::StaleRead));
            if stale <= 1 || trouble.fault != Some(Fault::StaleRead) {
                story.push(format!("{} at request {offset} of:", trouble.name));
                trouble.arm(&trial.stack, trial.sim.request_count() + offset);
            }
            if trouble.effect == Effect::Deadline {
                trial.stack.timeout = Some(Duration::from_secs(30));
            }
        }
        let id = just_made.as_ref().map(|_| trial.stack.get(NAME).id.clone());
        let result = match (action, id, just_made.take()) {
            (Action::Up(index), ..) => {
                let result = trial.up(index.get(&programs)).await;
                just_made = matches!(result, Ok(Step::Create)).then(|| index.get(&programs).clone());
                result.map(drop)
            }
            (Action::Refresh, ..) => trial.stack.refresh().await.map(drop),
            (Action::Destroy, ..) => trial.stack.destroy().await.map(drop),
            (Action::Drift(index), Some(id), inputs)
                if !case.drifts.is_empty() && inputs == Some(case.fully_updated()) =>
            {
                index.get(&case.drifts)(&trial.sim, &id);
                Ok(())
            }
            (Action::Removal(index), Some(id), _) if !case.removals.is_empty() => {
                index.get(&case.removals)(&trial.sim, &id);
                Ok(())
            }
            _ => Ok(()),
        };
        let outcome = result.as_ref().map_or_else(Rejection::to_string, |()| "ok".into());
        story.push(format!("  {action:?}: {outcome}; the cloud has {:?}", trial.made()));
        trial.sim.clear_faults();
        trial.stack.timeout = None;
        if admits_doubt(&result) && trial.verify().is_err() {
            return Ok(());
        }
    }

    // Whatever happened, a refresh and an up reach the program, and a destroy leaves nothing.
    trial.stack.refresh().await.map_err(|error| format!("refresh: {error}"))?;
    // The engine deletes a replaced object last, so its name is taken until a run gets that far.
    if trial.stack.entries.iter().any(|entry| entry.condemned) {
        let current = trial.stack.entries.iter().find(|entry| !entry.condemned);
        let finished = match current.map(|entry| entry.stored.inputs.clone()) {
            Some(inputs) => trial.up(&inputs).await.map(drop),
            None => trial.stack.destroy().await.map(drop),
        };
        finished.map_err(|error| format!("finishing a replacement: {error}"))?;
    }
    trial.up(&case.inputs).await.map_err(|error| format!("up: {error}"))?;
    trial.verify()?;
    let again = trial.up(&case.inputs).await.map_err(|error| format!("second up: {error}"))?;
    if again != Step::Same || (case.footprint == Footprint::Object && trial.made().len() != 1) {
        return Err(format!("the second up is {again:?}, and the cloud has {:?}", trial.made()));
    }
    trial.stack.destroy().await.map_err(|error| format!("destroy: {error}"))?;
    trial.verify()
}

#[test]
fn any_sequence_converges() {
    const SEQUENCES: usize = 300;
    let all = chosen_cases();
    for case in &all {
        let outcome =
            TestRunner::new(seeded(SEQUENCES.div_ceil(cases::all().len()) as u32)).run(&turns(), |turns| {
                let mut story = Vec::new();
                let played = on_paused_clock(0, play(case, &turns, &mut story));
                played.map_err(|why| TestCaseError::fail(format!("{}\n{why}", story.join("\n"))))
            });
        if let Err(TestError::Fail(why, _) | TestError::Abort(why)) = outcome {
            panic!("{}:\n{why}", case.name);
        }
    }
}
