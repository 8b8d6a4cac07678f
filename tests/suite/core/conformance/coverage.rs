//! The cases leave nothing of the schema out.

use serde_json::Value as Json;
use steady_schema::{Change, Unset};
use steady_tests::cases;
use steady_tests::kit::conformance::{Case, Footprint, Trial, on_paused_clock};

#[test]
fn every_resource_has_a_case_that_changes_each_input() {
    let (cases, mut missing) = (cases::all(), Vec::new());
    for (token, resource) in &steady_provider::catalog().package().unwrap().resources {
        let own: Vec<&Case> = cases.iter().filter(|case| case.token == token).collect();
        assert!(!own.is_empty(), "{token} has no conformance case");
        let changed_by = |name: &str, changes: fn(&Case) -> Vec<&Json>| {
            own.iter().any(|case| {
                changes(case)
                    .iter()
                    .any(|change| change.get(name).is_some_and(|new| *new != case.inputs[name]))
            })
        };
        for (name, property) in &resource.input_properties {
            let covered = match property.rules().change {
                // Inputs that only steady reads are changed by a test of their own.
                Change::Update if property.rules().local => true,
                // It needs a version, which only another resource can add. Its cloud's own tests have it.
                Change::Update if name == "versionAliases" => true,
                Change::Update if property.rules().unset == Unset::ReplaceIfDeclared => {
                    changed_by(name, |case| case.updates.iter().chain(&case.replacements).collect())
                }
                Change::Update => {
                    changed_by(name, |case| case.updates.iter().chain(&case.refusals).collect())
                }
                Change::Replace | Change::Rename => {
                    changed_by(name, |case| case.replacements.iter().chain(&case.refusals).collect())
                }
                Change::Ignore => own.iter().any(|case| {
                    case.replacements.iter().chain([&case.inputs]).any(|it| it.get(name).is_some())
                }),
            };
            missing.extend((!covered).then(|| format!("{token}: no case changes `{name}`")));
        }
        let lacks_incumbent = !resource.aliases.is_empty() && own.iter().all(|case| case.incumbent.is_none());
        missing.extend(lacks_incumbent.then(|| format!("{token}: no case has the incumbent's state")));
        let updated = own.iter().any(|case| !case.updates.is_empty());
        missing.extend(
            (updated && own.iter().all(|case| case.drifts.is_empty())).then(|| format!("{token}: no drift")),
        );
    }
    for case in cases.iter().filter(|case| case.footprint != Footprint::None) {
        missing.extend(case.removals.is_empty().then(|| format!("{}: no removal", case.name)));
        let trial = on_paused_clock(0, async { Trial::new(case) });
        missing.extend(trial.bystanders.is_empty().then(|| format!("{}: no bystander", case.name)));
    }
    assert!(missing.is_empty(), "{}", missing.join("\n"));
}
