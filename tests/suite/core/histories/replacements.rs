//! What a replacement says beforehand, and what it takes from the entry that it replaces.

use serde_json::json;
use steady_core::context::Severity;
use steady_sim::{Fault, Selector};
use steady_tests::cases;
use steady_tests::kit::conformance::{Trial, on_paused_clock};
use steady_tests::kit::engine::{Declaration, Flags, Step};
use steady_tests::kit::values::{in_clear, secret, with};

use super::{crashing, for_each, is_live, replacing};

#[test]
fn a_reverted_replacement_takes_the_original_back() {
    let cases = ["gcp/CryptoKey", "gcp/CryptoKey/unnamed", "aws/Key", "azure/Secret", "azure/KeyVault"];
    for_each(&cases.map(|case| (case, json!({}))), async |mut trial, declared| {
        let original = trial.stored().id.clone();
        let changed = trial.program(&trial.case.changed(&trial.case.replacements[0]));
        trial.stack.up_with(&changed, &crashing(Flags::default())).await;
        trial.stack.refresh().await.unwrap();
        let second = trial.stored().id.clone();

        let reverted = [declared];
        assert_eq!(trial.stack.up(&reverted).await.unwrap(), [Step::Replace]);
        assert_eq!(trial.stored().id, original);
        assert!(is_live(&trial, &original) && !is_live(&trial, &second));
        assert_eq!((trial.stack.entries.len(), trial.made().len()), (1, 1));
        assert_eq!(trial.stack.up(&reverted).await.unwrap(), [Step::Same]);
        trial.verify().unwrap();
    });
}

#[test]
fn dropping_an_input_goes_back_only_while_the_original_waits_for_its_delete() {
    for (case, change) in [
        ("aws/Key", json!({"region": "eu-west-1"})),
        ("gcp/CryptoKey/unnamed", json!({"name": "fixed"})),
        (
            "gcp/CryptoKey/unnamed",
            json!({"versionTemplate": {"algorithm": "GOOGLE_SYMMETRIC_ENCRYPTION", "protectionLevel": "HSM"}}),
        ),
        ("aws/Instance", json!({"rootBlockDevice": {"encrypted": true}})),
    ] {
        for_each(&[(case, json!({}))], async |mut trial, declared| {
            let (original, changed) = (trial.stored().id.clone(), trial.case.changed(&change));
            trial.stack.up_with(&trial.program(&changed), &crashing(Flags::default())).await;
            assert_eq!(trial.up(&declared.inputs).await.unwrap(), Step::Replace);
            assert_eq!(trial.stored().id, original);

            trial.up(&changed).await.unwrap();
            assert_eq!(trial.up(&declared.inputs).await.unwrap(), Step::Same);
        });
    }
}

#[test]
fn going_back_is_finished_by_the_next_up_if_it_fails_half_way() {
    for_each(&[("gcp/KeyRing", json!({}))], async |mut trial, declared| {
        let (original, named) = (trial.stored().id.clone(), trial.case.changed(&json!({"name": "fixed"})));
        trial.stack.up_with(&trial.program(&named), &crashing(Flags::default())).await;
        trial.sim.inject(Selector::path("keyRings").skip(2), Fault::Forbidden);
        trial.up(&declared.inputs).await.unwrap_err();
        assert_eq!(trial.stored().id, original);
        assert_eq!(trial.up(&declared.inputs).await.unwrap(), Step::Update);
        assert_eq!(trial.stored().id, original);
    });
}

#[test]
fn a_predecessor_that_was_deleted_stays_deleted() {
    for_each(&[("aws/Key", json!({}))], async |mut trial, declared| {
        let original = trial.stored().id.clone();
        trial.up(&trial.case.changed(&trial.case.replacements[0])).await.unwrap();
        trial.stack.up(&[declared]).await.unwrap();
        assert!(trial.stored().id != original && !is_live(&trial, &original));
    });
}

#[test]
fn what_was_secret_in_a_predecessor_stays_secret() {
    let subject = ("aws/Policy", json!({"description": secret("between us")}));
    for_each(&[subject], async |mut trial, declared| {
        let inputs = with(&declared.inputs, &json!({"description": "for all"}));
        assert_eq!(trial.up(&inputs).await.unwrap(), Step::Replace);
        trial.stack.refresh().await.unwrap();
        trial.up(&with(&inputs, &json!({"tags": {"a": "b"}}))).await.unwrap();
        let outputs = &trial.stored().outputs;
        assert!(outputs.to_string().contains("between us"));
        assert!(!in_clear(outputs).to_string().contains("between us"));
    });
}

#[test]
fn a_replacement_stays_where_the_resource_is_whatever_the_default_is_today() {
    let subjects = [
        ("aws/Key", json!({}), json!({"awsRegion": "eu-west-1"}), json!({"multiRegion": true}), "region"),
        ("gcp/KeyRing", json!({}), json!({"gcpProject": "elsewhere"}), json!({"name": "second"}), "project"),
        (
            "gcp/CryptoKey",
            json!({"keyRing": "global/ring"}),
            json!({"gcpProject": "elsewhere"}),
            json!({"name": "second"}),
            "keyRing",
        ),
        (
            "azure/ResourceGroup",
            json!({}),
            json!({"azureLocation": "eastus"}),
            json!({"name": "second", "location": null}),
            "location",
        ),
    ];
    for (case, first, settings, change, place) in subjects {
        for_each(&[(case, first)], async |mut trial, declared| {
            let before = trial.stored().outputs[place].clone();
            trial.stack.setup.config = settings.clone();
            assert_eq!(trial.up(&with(&declared.inputs, &change)).await.unwrap(), Step::Replace);
            assert_eq!(trial.stored().outputs[place], before);
        });
    }
}

#[test]
fn every_replacement_of_the_irreplaceable_warns_in_the_preview() {
    for case in cases::all().iter().filter(|case| case.declared().language.steady.irreplaceable) {
        on_paused_clock(0, async {
            let mut trial = Trial::new(case);
            trial.up(&case.inputs).await.unwrap();
            let by_schema = case.replacements.iter().map(|change| (change, false));
            for (change, replace_on_changes) in by_schema.chain(case.updates.first().map(|it| (it, true))) {
                let [declared] = trial.program(&case.changed(change));
                let previewed = trial.stack.preview(&[Declaration { replace_on_changes, ..declared }]).await;
                assert_eq!(previewed.unwrap().0, [Step::Replace], "{} {change}", case.name);
                let warnings = trial.stack.said(Severity::Warning);
                assert_eq!(
                    warnings.matches("replacing this").count(),
                    1,
                    "{} {change}: {warnings}",
                    case.name
                );
            }
        });
    }
}

#[test]
fn replace_on_changes_makes_no_second_key_beside_a_protected_one() {
    let subject = ("gcp/CryptoKey/unnamed", json!({"deletionPolicy": "PREVENT"}));
    for_each(&[subject], async |mut trial, declared| {
        let inputs = with(&declared.inputs, &json!({"labels": {"a": "b"}}));
        let refusal = trial.stack.up(&[Declaration { inputs, replace_on_changes: true, ..declared }]).await;
        refusal.unwrap_err().assert_says("`replaceOnChanges`").assert_says("PREVENT");
        assert_eq!(trial.writes(), 0);
    });
}

#[test]
fn recover_finds_a_killed_replacement_that_went_to_todays_project() {
    for_each(&[("gcp/Secret", json!({"secretId": null}))], async |mut trial, declared| {
        trial.stack.setup.config = json!({"gcpProject": "elsewhere"});
        let (creation, kill) = (Selector::matching("POST", "secrets"), trial.stack.killer());
        trial.sim.inject(creation.clone(), Fault::AppliedThenNoAnswer);
        trial.sim.before(creation, move |_, _| kill());
        trial.stack.up_with(&[declared], &replacing()).await;
        trial.sim.clear_faults();
        let findings: String = trial.stack.recover().await.unwrap().iter().map(ToString::to_string).collect();
        assert!(trial.stored().id.starts_with("projects/elsewhere/"), "{findings}");
    });
}

#[test]
fn of_two_predecessors_that_would_do_the_one_that_is_declared_as_before_comes_back() {
    for_each(&[("gcp/CryptoKey/unnamed", json!({}))], async |mut trial, declared| {
        let original = trial.stored().id.clone();
        for change in [json!({"destroyScheduledDuration": "864000s"}), json!({"name": "fixed"})] {
            trial
                .stack
                .up_with(&trial.program(&trial.case.changed(&change)), &crashing(Flags::default()))
                .await;
        }
        trial.up(&declared.inputs).await.unwrap();
        assert_eq!(trial.stored().id, original);
    });
}
