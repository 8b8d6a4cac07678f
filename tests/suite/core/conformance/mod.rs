//! What every resource must do.

mod blanks;
mod coverage;
mod faults;
mod lifecycle;
mod permissions;
mod previews;
mod repairs;
mod secrets;
mod sequences;
mod takeover;
mod updates;

use steady_tests::cases;
use steady_tests::kit::conformance::{Case, Trial, on_paused_clock};

/// All of them, unless `STEADY_CASES` has names such as `aws/Key gcp`.
fn chosen_cases() -> Vec<Case> {
    let (mut all, names) = (cases::all(), std::env::var("STEADY_CASES").ok());
    all.retain(|case| names.as_ref().is_none_or(|names| names.split(' ').any(|name| case.is_among(name))));
    assert!(!all.is_empty(), "STEADY_CASES names no case");
    all
}

/// Names each case as it begins, so that a failure's output ends with the case that failed.
fn for_each_case(check: impl AsyncFn(&Case)) {
    for case in chosen_cases() {
        println!("case {}", case.name);
        on_paused_clock(0, check(&case));
    }
}

async fn deployed(case: &Case, inputs: &serde_json::Value) -> Trial {
    let mut trial = Trial::new(case);
    trial.up(inputs).await.unwrap();
    trial.verify().unwrap();
    trial.sim.clear_requests();
    trial
}
