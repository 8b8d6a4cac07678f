use serde_json::{Value as Json, json};
use steady_sim::{Fault, Selector};
use steady_tests::kit::engine::Step;
use steady_tests::kit::values::{each_part_replaced, in_clear, revealed, secret, texts};

use super::*;

/// All that the stack stores and the last command said, except IDs, which cannot be secret.
fn exposed(trial: &Trial) -> String {
    let state =
        trial.stack.entries.iter().map(|entry| in_clear(&json!([entry.stored.inputs, entry.stored.outputs])));
    let said = trial.stack.session().messages().into_iter().map(|message| message.text);
    state.flat_map(|state| texts(&state)).chain(said).collect::<Vec<_>>().join("\n")
}

/// The strings that only the secret part of `inputs` holds.
fn hidden(plain: &Json, inputs: &Json) -> Vec<String> {
    let open = texts(&in_clear(inputs)).join("\n");
    texts(plain).into_iter().filter(|text| text.len() > 3 && !open.contains(text)).collect()
}

#[track_caller]
fn assert_hidden(hidden: &[String], text: &str) {
    hidden.iter().for_each(|secret| assert!(!text.contains(secret), "`{secret}` is in clear in:\n{text}"));
}

#[test]
fn an_input_passed_as_a_secret_appears_in_clear_nowhere() {
    for_each_case(async |case| {
        let plain = case.fully_updated();
        for inputs in each_part_replaced(&plain, &|part| secret(part.clone())) {
            let (mut trial, hidden) = (Trial::new(case), hidden(&plain, &inputs));
            // A cloud's message can repeat whatever it was sent.
            let echo =
                json!({"error": {"code": 400, "status": "INVALID_ARGUMENT", "message": hidden.join(" ")}});
            trial.sim.inject(
                Selector::any().skip(1).forever(),
                Fault::Reply { status: 400, body: echo.to_string() },
            );
            assert_hidden(&hidden, &trial.up(&inputs).await.unwrap_err().message);
            trial.sim.clear_faults();

            trial.up(&inputs).await.unwrap();
            assert_hidden(&hidden, &exposed(&trial));
            trial.stack.refresh().await.unwrap();
            assert_hidden(&hidden, &exposed(&trial));
            assert_eq!(trial.up(&inputs).await.unwrap(), Step::Same);
            trial.stack.destroy().await.unwrap();
            assert_hidden(&hidden, &exposed(&trial));
        }
    });
}

#[test]
fn secrets_that_another_provider_stored_in_clear_are_hidden_by_the_next_up() {
    for_each_case(async |case| {
        let inputs = case.fully_updated();
        let mut trial = deployed(case, &inputs).await;
        let protected = trial.stored().outputs.clone();
        trial.stack.entries[0].stored.outputs = revealed(&protected);
        trial.up(&inputs).await.unwrap();
        assert_eq!((trial.sim.request_count(), &trial.stored().outputs), (0, &protected));
        assert_eq!(trial.up(&inputs).await.unwrap(), Step::Same);
    });
}

#[test]
fn an_input_that_becomes_secret_leaves_the_outputs_without_a_request() {
    for_each_case(async |case| {
        let plain = case.fully_updated();
        let mut trial = deployed(case, &plain).await;
        let inputs = plain
            .as_object()
            .unwrap()
            .iter()
            .map(|(name, value)| (name.clone(), secret(value.clone())))
            .collect();
        trial.up(&inputs).await.unwrap();
        assert_eq!(trial.sim.request_count(), 0);
        assert_hidden(&hidden(&plain, &inputs), &exposed(&trial));
    });
}

#[test]
fn secret_default_tags_and_labels_appear_in_clear_nowhere() {
    let (defaults, hidden) = (json!({"cost": "hunter2", "x": "y"}), ["hunter2".to_owned()]);
    let config = json!({
        "awsDefaultTags": secret(json!({"tags": defaults}).to_string()),
        "gcpDefaultLabels": secret(defaults.to_string()),
    });
    for_each_case(async |case| {
        let outputs = &case.declared().properties;
        let Some(all) = ["tagsAll", "effectiveLabels"].into_iter().find(|it| outputs.contains_key(*it))
        else {
            return;
        };
        let mut trial = Trial::new(case);
        trial.stack.setup.config = config.clone();
        let check = |trial: &Trial| {
            assert_eq!(revealed(&trial.stored().outputs)[all]["cost"], "hunter2");
            assert_hidden(&hidden, &exposed(trial));
        };
        for inputs in [case.inputs.clone(), case.fully_updated()] {
            let (_, foreseen) = trial.stack.preview(&trial.program(&inputs)).await.unwrap();
            assert_hidden(&hidden, &in_clear(&foreseen[0].stored.outputs).to_string());
            trial.up(&inputs).await.unwrap();
            check(&trial);
            trial.stack.refresh().await.unwrap();
            check(&trial);
            assert_eq!(trial.up(&inputs).await.unwrap(), Step::Same);
        }
        let id = trial.stack.entries.remove(0).stored.id;
        assert!(trial.stack.import(case.token, steady_tests::kit::conformance::NAME, &id).await.unwrap());
        check(&trial);
    });
}
