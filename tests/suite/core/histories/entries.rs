//! An entry that goes leaves its object to the resource that still declares it.

use serde_json::json;
use steady_core::context::Severity;
use steady_sim::{Fault, Selector};
use steady_tests::kit::conformance::NAME;
use steady_tests::kit::engine::{Declaration, Release};
use steady_tests::kit::values::with;

use super::{crashing, failed, for_each, going_on, is_live, replacing};

#[test]
fn a_rename_without_an_alias_deletes_nothing_when_the_run_goes_on() {
    let subjects = ["gcp/CryptoKey", "azure/Secret", "aws/Role"].map(|case| (case, json!({"name": "fixed"})));
    for_each(&subjects, async |mut trial, declared| {
        let (id, renamed) = (trial.stored().id.clone(), declared.renamed("renamed"));
        for provider in [0, 1] {
            let outcome =
                trial.stack.up_with(&[Declaration { provider, ..renamed.clone() }], &going_on()).await;
            assert_eq!(failed(&outcome), ["renamed", NAME]);
            outcome.errors[1].1.assert_says("`renamed` has not come up").assert_says("`aliases`");
            assert!(is_live(&trial, &id));
        }
        trial.stack.up(&[Declaration { aliases: vec![NAME.into()], ..renamed }]).await.unwrap();
        assert_eq!(trial.stack.get("renamed").id, id);
    });
}

#[test]
fn an_object_with_a_generated_name_stays_while_its_successor_fails() {
    let creations = [
        ("gcp/CryptoKey/unnamed", Selector::matching("POST", "cryptoKeys")),
        ("aws/Key", Selector::action("CreateKey")),
    ];
    for (case, creation) in creations {
        for_each(&[(case, json!({}))], async |mut trial, declared| {
            let id = trial.stored().id.clone();
            trial.sim.inject(creation.clone(), Fault::Forbidden);
            let outcome = trial.stack.up_with(&[declared.renamed("renamed")], &going_on()).await;
            assert_eq!(failed(&outcome), ["renamed", NAME]);
            assert!(is_live(&trial, &id));
        });
    }
}

#[test]
fn the_printed_import_keeps_a_secret_that_was_once_updated() {
    for_each(&[("azure/Secret", json!({"name": "fixed"}))], async |mut trial, declared| {
        let inputs = with(&declared.inputs, &json!({"value": "second phrase"}));
        trial.up(&inputs).await.unwrap();
        let program = [Declaration { inputs, ..declared.renamed("renamed") }];
        let refusal = trial.stack.up(&program).await.unwrap_err().message;
        let command = refusal.lines().find(|line| line.contains("pulumi import")).unwrap();
        let id = command.rsplit(' ').next().unwrap();
        assert!(trial.stack.import(trial.case.token, "renamed", id).await.unwrap());
        assert_ne!(trial.stack.get("renamed").id, trial.stored().id, "they name different versions");

        trial.stack.up(&program).await.unwrap();
        assert!(is_live(&trial, &trial.stack.get("renamed").id));
        assert_eq!(trial.stack.entries.len(), 1);
    });
}

#[test]
fn an_import_onto_another_provider_keeps_the_object_until_a_destroy() {
    let subjects = ["gcp/CryptoKey", "aws/Key", "azure/Key"].map(|case| (case, json!({})));
    for_each(&subjects, async |mut trial, declared| {
        let id = trial.stored().id.clone();
        let moved = Declaration { import: Some(id.clone()), provider: 1, ..declared.renamed("moved") };
        trial.stack.up(&[moved]).await.unwrap();
        assert!(trial.stack.said(Severity::Warning).contains("because the resource `moved` holds it"));
        assert!(is_live(&trial, &id));
        trial.stack.destroy().await.unwrap();
        assert!(!is_live(&trial, &id));
    });
}

#[test]
fn an_import_that_fails_leaves_the_old_entry_in_the_state() {
    for_each(&[("gcp/CryptoKey", json!({}))], async |mut trial, declared| {
        let (id, inputs) =
            (trial.stored().id.clone(), with(&declared.inputs, &json!({"labels": {"a": "b"}})));
        trial.stack.release = Release::Oldest;
        let moved = Declaration { import: Some(id.clone()), inputs, ..declared.renamed("moved") };
        assert_eq!(failed(&trial.stack.up_with(&[moved], &going_on()).await), ["moved", NAME]);
        assert!(is_live(&trial, &id));
    });
}

#[test]
fn a_grant_that_is_renamed_onto_another_provider_stays() {
    let grants = ["gcp/CryptoKeyIAMMember", "gcp/KeyRingIAMBinding", "aws/RolePolicyAttachment"];
    for_each(&grants.map(|case| (case, json!({}))), async |mut trial, declared| {
        trial.stack.up(&[Declaration { provider: 1, ..declared.renamed("moved") }]).await.unwrap();
        trial.verify().unwrap();
        assert_eq!(trial.made().len(), 1);
    });
}

#[test]
fn the_pending_entry_of_a_replaced_grant_revokes_nothing() {
    let grants = ["gcp/CryptoKeyIAMMember", "gcp/KeyRingIAMBinding", "aws/RolePolicyAttachment"];
    for_each(&grants.map(|case| (case, json!({}))), async |mut trial, declared| {
        let program = [declared];
        trial.stack.up_with(&program, &crashing(replacing())).await;
        assert_eq!(trial.stack.entries.len(), 2);
        trial.stack.up(&program).await.unwrap();
        assert_eq!((trial.stack.entries.len(), trial.made().len()), (1, 1));
        trial.stack.destroy().await.unwrap();
        assert_eq!(trial.made().len(), 0);
    });
}
