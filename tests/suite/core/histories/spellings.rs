//! An object is the same one under each of its IDs.

use std::time::Duration;

use serde_json::json;
use steady_sim::google::{PROJECT, PROJECT_NUMBER};
use steady_tests::cases;
use steady_tests::kit::conformance::{Case, Footprint, Trial, on_paused_clock};
use steady_tests::kit::engine::Declaration;
use steady_tests::kit::values::{rewrite, with};

use super::{for_each, is_live};

/// With the simulator's Google project under this one of its two names.
pub fn in_project(declared: &Declaration, project: &str) -> Declaration {
    let respell = |text: &str| {
        let prefix = |project| format!("projects/{project}/");
        [PROJECT, PROJECT_NUMBER]
            .iter()
            .fold(text.to_owned(), |text, it| text.replace(&prefix(*it), &prefix(project)))
    };
    let mut inputs = rewrite(&declared.inputs, &|part| Some(respell(part.as_str()?).into()));
    inputs.get_mut("project").into_iter().for_each(|it| *it = project.into());
    Declaration { inputs, ..declared.clone() }
}

fn importable() -> impl Iterator<Item = Case> {
    cases::all().into_iter().filter(|case| !case.declared().language.steady.imports.is_empty())
}

/// The old entry goes in the same run.
async fn assert_survives_import(trial: &mut Trial, declared: Declaration, id: &str) {
    let before = (trial.case.objects)(&trial.sim);
    let name = format!("{}x", trial.stack.entries[0].name);
    trial.stack.up(&[Declaration { import: Some(id.into()), ..declared.renamed(&name) }]).await.unwrap();
    assert_eq!((trial.case.objects)(&trial.sim), before, "{id}");
}

#[test]
fn an_import_by_any_form_of_its_id_keeps_an_object() {
    for case in importable() {
        println!("case {}", case.name);
        on_paused_clock(0, async {
            let mut trial = Trial::new(&case);
            trial.up(&case.inputs).await.unwrap();
            let [declared] = trial.program(&case.inputs);
            for id in (case.import_ids)(&trial.stored().id) {
                assert_survives_import(&mut trial, declared.clone(), &id).await;
            }
        });
    }
}

#[test]
fn an_import_by_the_other_name_of_its_project_keeps_a_google_object_until_a_destroy() {
    for case in importable().filter(|case| case.is_among("gcp")) {
        for [first, second] in [[PROJECT, PROJECT_NUMBER], [PROJECT_NUMBER, PROJECT]] {
            println!("case {} from {first}", case.name);
            on_paused_clock(0, async {
                let mut trial = Trial::new(&case);
                trial.stack.setup.config["gcpProject"] = first.into();
                let [declared] = trial.program(&case.inputs);
                trial.stack.up(&[in_project(&declared, first)]).await.unwrap();
                let id = trial.stored().id.replacen(first, second, 1);
                assert_survives_import(&mut trial, in_project(&declared, second), &id).await;
                trial.stack.destroy().await.unwrap();
                if case.footprint == Footprint::Object {
                    assert_eq!(trial.made(), [""; 0]);
                }
            });
        }
    }
}

#[test]
fn a_namesake_in_a_project_that_goes_by_its_number_is_another_object() {
    for_each(&[("gcp/CryptoKey", json!({}))], async |mut trial, declared| {
        let ring = json!({"name": "ring", "location": "global", "project": "42"});
        let inputs = with(&declared.inputs, &json!({"keyRing": "${ring.id}"}));
        let id = trial.stored().id.clone();
        tokio::time::sleep(Duration::from_secs(1)).await;
        let program =
            [Declaration::new("steady:gcp/kms:KeyRing", "ring", ring), Declaration { inputs, ..declared }];
        trial.stack.up(&program).await.unwrap();
        assert_eq!(trial.stored().id, id.replace(PROJECT, "42"));
        assert!(!is_live(&trial, &id));
    });
}

#[test]
fn an_import_by_its_secrets_arn_keeps_the_labels_of_an_aws_version() {
    let labelled = json!({"versionStages": ["AWSCURRENT", "blue"]});
    for_each(&[("aws/SecretVersion", labelled)], async |mut trial, declared| {
        let [arn, version] =
            ["secretArn", "versionId"].map(|it| trial.stored().outputs[it].as_str().unwrap().to_owned());
        let inputs = with(&declared.inputs, &json!({"secretId": arn}));
        assert_survives_import(&mut trial, Declaration { inputs, ..declared }, &format!("{arn}|{version}"))
            .await;
    });
}
