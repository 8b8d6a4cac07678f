use serde_json::Value as Json;
use steady_tests::kit::engine::Step;
use steady_tests::kit::values::{UNKNOWN, each_part_replaced, revealed};

use super::*;

/// Whether everything that a preview took for known came true.
fn foretells(preview: &Json, actual: &Json) -> bool {
    match (preview, actual) {
        (Json::Object(members), Json::Object(_)) => {
            members.iter().all(|(name, member)| foretells(member, &actual[name]))
        }
        (Json::Array(items), Json::Array(actual)) if items.len() == actual.len() => {
            items.iter().zip(actual).all(|(item, actual)| foretells(item, actual))
        }
        _ => preview == UNKNOWN || preview == actual,
    }
}

#[test]
fn a_preview_sends_nothing_and_comes_true() {
    for_each_case(async |case| {
        let mut trial = Trial::new(case);
        let changes = case.updates.iter().chain(case.replacements.first()).map(|change| case.changed(change));
        for inputs in [case.inputs.clone()].into_iter().chain(changes) {
            trial.sim.clear_requests();
            let (steps, foreseen) = trial.stack.preview(&trial.program(&inputs)).await.unwrap();
            assert_eq!(trial.sim.request_count(), 0);

            assert_eq!(steps, [trial.up(&inputs).await.unwrap()]);
            let (mut foreseen, actual) =
                (revealed(&foreseen[0].stored.outputs), revealed(&trial.stored().outputs));
            // Each run has a seed of its own.
            let generated = trial.stored().inputs["__defaults"].as_array().cloned().unwrap_or_default();
            foreseen.as_object_mut().unwrap().retain(|name, _| !generated.contains(&name.as_str().into()));
            assert!(foretells(&foreseen, &actual), "{foreseen} became {actual}");
        }
    });
}

#[test]
fn a_preview_takes_an_unknown_for_any_part_of_any_input() {
    for_each_case(async |case| {
        let (fresh, existing) = (Trial::new(case), deployed(case, &case.fully_updated()).await);
        for inputs in each_part_replaced(&case.fully_updated(), &|_| UNKNOWN.into()) {
            let (created, _) = fresh.stack.preview(&fresh.program(&inputs)).await.unwrap();
            assert_eq!(created, [Step::Create]);
            existing.stack.preview(&existing.program(&inputs)).await.unwrap();
            assert_eq!((fresh.sim.request_count(), existing.sim.request_count()), (0, 0), "{inputs}");
        }
    });
}

#[test]
fn an_update_previews_what_it_leaves_alone_as_known() {
    for_each_case(async |case| {
        let trial = deployed(case, &case.inputs).await;
        for update in &case.updates {
            let (_, foreseen) = trial.stack.preview(&trial.program(&case.changed(update))).await.unwrap();
            let untouched = case.declared().input_properties.keys().filter(|name| update.get(name).is_none());
            for name in untouched {
                assert_eq!(
                    foreseen[0].stored.outputs[name],
                    trial.stored().outputs[name],
                    "`{name}` after {update}"
                );
            }
        }
    });
}
