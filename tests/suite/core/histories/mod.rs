//! What the program declares is never destroyed, whatever led there.

mod deleting_first;
mod entries;
mod namesakes;
mod parents;
mod replacements;
mod spellings;

use serde_json::Value as Json;
use steady_tests::cases;
use steady_tests::kit::conformance::{Case, NAME, Trial, on_paused_clock};
use steady_tests::kit::engine::{Declaration, Flags, Outcome};
use steady_tests::kit::histories::{History, search};

#[test]
fn a_few_histories_of_every_case_have_no_violation() {
    let all = cases::all();
    // About a hundred in all. Those of AWS take longest.
    let seeds = |case: &Case| 0..if case.is_among("aws") { 1 } else { 130_u64.div_ceil(all.len() as u64) };
    let draws: Vec<_> = all.iter().flat_map(|case| seeds(case).map(move |seed| (case, seed))).collect();
    let report = search(&draws, |(case, seed)| History::draw(case, &all, *seed));
    assert!(report.violations.is_empty(), "{}", report.violations.join("\n\n"));
    assert!(report.commands > 4 * draws.len());
}

fn case(name: &str) -> Case {
    cases::all().into_iter().find(|case| case.name == name).unwrap()
}

/// Brings up one resource of each named case, with these changes to its inputs.
fn for_each(subjects: &[(&str, Json)], check: impl AsyncFn(Trial, Declaration)) {
    for (name, change) in subjects {
        println!("case {name}");
        on_paused_clock(0, async {
            let mut trial = Trial::new(&case(name));
            let inputs = trial.case.changed(change);
            trial.up(&inputs).await.unwrap();
            trial.sim.clear_requests();
            let [declaration] = trial.program(&inputs);
            check(trial, declaration).await;
        });
    }
}

fn going_on() -> Flags {
    Flags { continue_on_error: true, ..Flags::default() }
}

fn replacing() -> Flags {
    Flags { replace: vec![NAME.into()], ..Flags::default() }
}

/// The run fails after its one resource, so nothing is deleted.
fn crashing(flags: Flags) -> Flags {
    Flags { crash_after: Some(1), ..flags }
}

fn failed(outcome: &Outcome) -> Vec<&str> {
    outcome.errors.iter().map(|(name, _)| name.as_str()).collect()
}

fn is_live(trial: &Trial, id: &str) -> bool {
    (trial.case.objects)(&trial.sim).contains_key((trial.case.object_id)(id))
}
