use serde_json::{Value as Json, json};
use steady_schema::{Properties, Shape, Type, Unset};
use steady_sim::LogEntry;
use steady_tests::kit::conformance::{Footprint, NAME, troubles};
use steady_tests::kit::engine::{Session, Stack, Step};
use steady_tests::kit::values::{UNKNOWN, is_secret, revealed};

use super::*;

async fn assert_settled(trial: &mut Trial, inputs: &Json) {
    trial.verify().unwrap();
    trial.sim.clear_requests();
    assert_eq!(trial.up(inputs).await.unwrap(), Step::Same, "before a refresh, with {inputs}");
    assert_eq!(trial.sim.request_count(), 0);
    let mut before = trial.stack.entries.clone();
    // An ID that names a version moves on to the one that the outputs name.
    for stored in before.iter_mut().map(|entry| &mut entry.stored) {
        if let Some(current) = stored.outputs["versionedId"].as_str() {
            stored.id = current.into();
        }
    }
    assert_eq!(trial.stack.refresh().await.unwrap(), [Step::Same], "with {inputs}");
    assert_eq!(trial.stack.entries, before);
    assert_eq!(trial.up(inputs).await.unwrap(), Step::Same, "after a refresh, with {inputs}");
    assert_eq!(trial.writes(), 0);
    let declared = trial.case.declared();
    assert_object(&declared.properties, &declared.required, &trial.stored().outputs);
}

fn assert_object(declared: &Properties, required: &[String], value: &Json) {
    required
        .iter()
        .for_each(|name| assert!(!value[name].is_null(), "the required `{name}` is not in {value}"));
    for (name, member) in value.as_object().unwrap().iter().filter(|(name, _)| *name != "__steady") {
        let property = declared.get(name).unwrap_or_else(|| panic!("`{name}` is not in the schema"));
        assert!(is_secret(member) || !property.secret, "`{name}` is not secret");
        assert_type(&property.ty, member);
    }
}

fn assert_type(ty: &Type, value: &Json) {
    let value = if is_secret(value) { &value["value"] } else { value };
    assert_ne!(value, UNKNOWN);
    match (steady_provider::catalog().package().unwrap().shape(ty), value) {
        (Shape::String | Shape::Enum(..), Json::String(_)) | (Shape::Boolean, Json::Bool(_)) => {}
        (Shape::Number, Json::Number(_)) | (Shape::Opaque, _) => {}
        (Shape::Integer, number) if number.is_i64() => {}
        (Shape::List(item), Json::Array(items)) => items.iter().for_each(|value| assert_type(item, value)),
        (Shape::Map(item), Json::Object(entries)) => {
            entries.values().for_each(|value| assert_type(item, value))
        }
        (Shape::Object(_, named), Json::Object(_)) => {
            assert_object(&named.properties, &named.required, value)
        }
        _ => panic!("{value} is not of the type {ty:?}"),
    }
}

#[test]
fn a_second_up_has_no_diff_and_outputs_match_the_schema() {
    for_each_case(async |case| {
        for inputs in [case.inputs.clone(), case.fully_updated()] {
            assert_settled(&mut deployed(case, &inputs).await, &inputs).await;
        }
    });
}

#[test]
fn each_update_is_made_in_place_and_can_be_undone() {
    for_each_case(async |case| {
        for update in &case.updates {
            let mut trial = deployed(case, &case.inputs).await;
            let (id, original, changed) = (trial.stored().id.clone(), trial.made(), case.changed(update));
            assert_eq!(trial.up(&changed).await.unwrap(), Step::Update, "{update}");
            assert_ne!(trial.made(), original, "{update} changed nothing in the cloud");
            assert_settled(&mut trial, &changed).await;

            let kept = |name: &String| {
                case.inputs.get(name).is_none()
                    && case.declared().input_properties[name].rules().unset == Unset::Keep
            };
            let stays = update.as_object().unwrap().keys().any(kept);
            trial.up(&case.inputs).await.unwrap();
            assert!(stays || trial.made() == original, "{update} was not undone: {:?}", trial.made());
            assert_settled(&mut trial, &case.inputs).await;
            assert_eq!((case.object_id)(&trial.stored().id), (case.object_id)(&id));
        }
    });
}

#[test]
fn an_input_that_only_steady_reads_changes_without_a_request() {
    for_each_case(async |case| {
        let local = |property: &steady_schema::Property| {
            property.rules().local && property.rules().change == Default::default()
        };
        for (name, property) in
            case.declared().input_properties.iter().filter(|(_, property)| local(property))
        {
            // The cloud stores none of these, but each takes an update that reads the object.
            let is_consent = name == "deletionPolicy" && case.token.contains("gcp/secretmanager");
            if is_consent || ["getPasswordData", "blockPublicPolicy"].contains(&name.as_str()) {
                continue;
            }
            let mut trial = deployed(case, &case.inputs).await;
            let now = &revealed(&trial.stored().outputs)[name];
            let other = match steady_provider::catalog().package().unwrap().shape(&property.ty) {
                Shape::Boolean => json!(*now != true),
                Shape::Enum(_, named) => {
                    named.values.iter().map(|member| member.value.clone()).find(|v| v != now).unwrap()
                }
                _ => continue,
            };
            assert_eq!(trial.up(&case.changed(&json!({name: other}))).await.unwrap(), Step::Update);
            assert_eq!((trial.sim.request_count(), &revealed(&trial.stored().outputs)[name]), (0, &other));
            assert_eq!(trial.up(&case.inputs).await.unwrap(), Step::Update);
        }
    });
}

#[test]
fn ignored_changes_are_neither_made_nor_repaired() {
    for_each_case(async |case| {
        let mut ignoring = Trial::new(case).program(&case.fully_updated());
        let names = case.updates.iter().flat_map(|update| update.as_object().unwrap().keys());
        ignoring[0].ignore_changes = names.cloned().collect();
        let mut trial = deployed(case, &case.inputs).await;
        assert_eq!(trial.stack.up(&ignoring).await.unwrap(), [Step::Same]);
        trial.stack.refresh().await.unwrap();
        assert_eq!(trial.stack.up(&ignoring).await.unwrap(), [Step::Same]);
        assert_eq!(trial.writes(), 0);
    });
}

#[test]
fn each_immutable_change_replaces_or_is_refused() {
    for_each_case(async |case| {
        for change in &case.replacements {
            let (mut trial, changed) = (deployed(case, &case.inputs).await, case.changed(change));
            let (old, session) = (trial.stored().clone(), Session::start(&trial.stack.setup).await.unwrap());
            let urn = Session::urn(case.token, NAME);
            let checked = session.check(&urn, &old.inputs, &changed).await.unwrap();
            let deletes_first = session.diff(&urn, &old, &checked, &[]).await.unwrap().delete_before_replace;
            assert_eq!(trial.up(&changed).await.unwrap(), Step::Replace, "{change}");
            let (new, name) = (trial.stored(), &old.outputs["name"]);
            let needs_the_name = new.id == old.id || (!name.is_null() && new.outputs["name"] == *name);
            assert!(!deletes_first || needs_the_name, "{change} deletes first for no reason");
            assert_settled(&mut trial, &changed).await;
        }
        for change in &case.refusals {
            let mut trial = deployed(case, &case.inputs).await;
            let before = trial.stack.entries.clone();
            assert!(trial.up(&case.changed(change)).await.is_err(), "{change} was not refused");
            assert_eq!((trial.sim.request_count(), &trial.stack.entries), (0, &before));
        }
    });
}

#[test]
fn drift_is_seen_and_repaired() {
    for_each_case(async |case| {
        for (number, drift) in case.drifts.iter().enumerate() {
            let (mut trial, inputs) = (deployed(case, &case.fully_updated()).await, case.fully_updated());
            let expected = trial.made();
            drift(&trial.sim, &trial.stored().id);
            assert_ne!(trial.made(), expected, "drift {number} changes nothing");
            assert_eq!(trial.stack.refresh().await.unwrap(), [Step::Update], "drift {number}");
            trial.verify().unwrap();
            assert_eq!(trial.up(&inputs).await.unwrap(), Step::Update, "drift {number}");
            assert_eq!(trial.made(), expected, "drift {number}");
            assert_settled(&mut trial, &inputs).await;
        }
    });
}

#[test]
fn import_gives_inputs_that_have_no_diff() {
    for_each_case(async |case| {
        let mut trial = deployed(case, &case.fully_updated()).await;
        let id = trial.stored().id.clone();
        if case.declared().language.steady.imports.is_empty() {
            trial.stack.import(case.token, NAME, &id).await.unwrap_err().assert_says("import");
            return;
        }
        for form in (case.import_ids)(&id).into_iter().chain([id.clone()]) {
            trial.stack = Stack::with(trial.stack.setup.clone());
            assert!(trial.stack.import(case.token, NAME, &form).await.unwrap(), "{form}");
            assert_eq!(trial.stored().id, id);
            let generated = trial.stored().inputs.clone();
            assert_settled(&mut trial, &generated).await;
        }
        trial.stack.destroy().await.unwrap();
        trial.verify().unwrap();
    });
}

#[test]
fn delete_succeeds_twice_and_up_works_after_it() {
    for_each_case(async |case| {
        let (mut trial, inputs) = (deployed(case, &case.fully_updated()).await, case.fully_updated());
        let (entries, expected) = (trial.stack.entries.clone(), trial.made());
        for _ in 0..2 {
            trial.stack.entries = entries.clone();
            trial.stack.destroy().await.unwrap();
            trial.verify().unwrap();
        }
        assert_eq!(trial.up(&inputs).await.unwrap(), Step::Create);
        assert!(case.footprint == Footprint::Permanent || trial.made() == expected, "{:?}", trial.made());
        assert_settled(&mut trial, &inputs).await;
    });
}

#[test]
fn a_plain_up_works_after_ctrl_c_at_the_last_write_of_a_delete() {
    for_each_case(async |case| {
        // The jitter decides how often a read is confirmed, so both get the same.
        fastrand::seed(0);
        let mut rehearsal = deployed(case, &case.inputs).await;
        rehearsal.stack.destroy().await.unwrap();
        fastrand::seed(0);
        let mut trial = deployed(case, &case.inputs).await;
        let expected = trial.made().len();
        // A vCenter session ends with a write of its own.
        let ends_it = |request: &LogEntry| request.write && !request.path.ends_with("/session");
        if let Some(last) = rehearsal.sim.requests().iter().rposition(ends_it) {
            let trouble = troubles().into_iter().find(|trouble| trouble.name == "cancel-applied");
            trouble.unwrap().arm(&trial.stack, last);
        }
        trial.stack.destroy().await.unwrap();
        trial.sim.clear_faults();
        assert_eq!(trial.up(&case.inputs).await.unwrap(), Step::Create);
        assert!(case.footprint == Footprint::Permanent || trial.made().len() == expected);
    });
}

#[test]
fn what_was_removed_outside_is_gone_for_refresh_and_delete() {
    for_each_case(async |case| {
        for (number, remove) in case.removals.iter().chain(&case.remove_parent).enumerate() {
            let mut trial = deployed(case, &case.fully_updated()).await;
            let entries = trial.stack.entries.clone();
            remove(&trial.sim, &trial.stored().id);
            assert_eq!(trial.stack.refresh().await.unwrap(), [Step::Delete], "removal {number}");
            trial.stack.entries = entries;
            trial.stack.destroy().await.unwrap();
            if number < case.removals.len() {
                trial.up(&case.inputs).await.unwrap();
                trial.verify().unwrap();
            }
        }
    });
}
