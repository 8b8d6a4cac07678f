//! An update does what its preview showed, no more and no less.

use serde_json::{Value as Json, json};
use steady_core::context::Severity;
use steady_schema::{Change, Properties, Shape, Type, Unset};
use steady_tests::kit::conformance::{Effect, troubles};
use steady_tests::kit::engine::Step;
use steady_tests::kit::values::{revealed, rewrite, with};

use super::*;

const EXTRA: &str = "extra";

/// The inputs with one more tag or label, if the resource takes any.
fn with_extra_tag(case: &Case, inputs: &Json) -> Option<Json> {
    let map =
        ["labels", "tags"].into_iter().find(|name| case.declared().input_properties.contains_key(*name))?;
    Some(with(inputs, &json!({map: with(&inputs[map], &json!({EXTRA: "1"}))})))
}

/// What the stack made, in a form in which the order of members means nothing.
fn objects(trial: &Trial) -> Vec<Json> {
    trial.made().iter().map(|object| serde_json::from_str(object).unwrap()).collect()
}

fn without_extra_tag(trial: &Trial) -> Vec<Json> {
    let strip = |part: &Json| {
        let rest = with(part.get(EXTRA).map(|_| part)?, &json!({EXTRA: null}));
        Some(if rest == json!({}) { Json::Null } else { rest })
    };
    objects(trial).iter().map(|object| rewrite(object, &strip)).collect()
}

#[test]
fn a_new_tag_undoes_no_outside_change() {
    for_each_case(async |case| {
        let Some(tagged) = with_extra_tag(case, &case.fully_updated()) else { return };
        for (number, drift) in case.drifts.iter().enumerate() {
            let mut trial = deployed(case, &case.fully_updated()).await;
            drift(&trial.sim, &trial.stored().id);
            let drifted = without_extra_tag(&trial);
            assert_eq!(trial.up(&tagged).await.unwrap(), Step::Update);
            assert!(trial.made().concat().contains(EXTRA), "drift {number}");
            assert_eq!(without_extra_tag(&trial), drifted, "drift {number}");
            assert_ne!(trial.stack.said(Severity::Warning), "", "drift {number}");

            // Damage is mended by an update of its own, which says why it is due.
            if !is_settled(&trial, &tagged).await {
                assert!(trial.stack.said(Severity::Info).contains("an update is due"), "drift {number}");
                assert!(trial.stored().outputs["__steady"]["drift"].is_string(), "drift {number}");
            }
            trial.stack.refresh().await.unwrap();
            assert_eq!(trial.up(&tagged).await.unwrap(), Step::Update, "drift {number}");
            assert!(!trial.stack.said(Severity::Warning).contains("changes nothing"), "drift {number}");
            assert_eq!(trial.made(), deployed(case, &tagged).await.made(), "drift {number}");
        }
    });
}

async fn is_settled(trial: &Trial, inputs: &Json) -> bool {
    trial.stack.preview(&trial.program(inputs)).await.unwrap().0 == [Step::Same]
}

#[test]
fn finishing_an_interrupted_update_undoes_no_outside_change() {
    let trouble = troubles().into_iter().find(|it| it.name == "cancel-applied").unwrap();
    assert_eq!(trouble.effect, Effect::Cancel);
    for_each_case(async |case| {
        let Some(tagged) = with_extra_tag(case, &case.fully_updated()) else { return };
        for (number, drift) in case.drifts.iter().enumerate() {
            let drifted = async || {
                let trial = deployed(case, &case.fully_updated()).await;
                drift(&trial.sim, &trial.stored().id);
                trial.sim.clear_requests();
                // The same jitter gives the same number of reads.
                fastrand::seed(0);
                trial
            };
            let mut clean = drifted().await;
            clean.up(&tagged).await.unwrap();
            if clean.stored().outputs["__steady"]["drift"].is_string() {
                // An unfinished resource is mended as well.
                continue;
            }
            let mut trial = drifted().await;
            let (before, write) =
                (objects(&trial), clean.sim.requests().iter().rposition(|it| it.write).unwrap());
            trouble.arm(&trial.stack, write);
            trial.up(&tagged).await.unwrap_err();
            assert_ne!(objects(&trial), before, "drift {number}");
            assert_eq!(trial.up(&case.fully_updated()).await.unwrap(), Step::Update);
            assert_eq!(objects(&trial), before, "drift {number}");
        }
    });
}

/// Each of a case's updates is made behind the stack's back in turn.
#[test]
fn no_update_undoes_another_that_was_made_outside() {
    for_each_case(async |case| {
        for (outside, own) in case.updates.iter().flat_map(|a| case.updates.iter().map(move |b| (a, b))) {
            if own.as_object().unwrap().keys().any(|name| outside.get(name).is_some()) {
                continue;
            }
            let mut trial = deployed(case, &case.inputs).await;
            let unaware = trial.stack.entries.clone();
            trial.up(&case.changed(outside)).await.unwrap();
            trial.stack.entries = unaware;

            assert_eq!(trial.up(&case.changed(own)).await.unwrap(), Step::Update);
            assert_eq!(trial.up(&case.changed(own)).await.unwrap(), Step::Same, "{own} after {outside}");
            let made = trial.made();
            trial.stack.refresh().await.unwrap();
            trial.up(&with(&case.changed(outside), own)).await.unwrap();
            assert_eq!(made, trial.made(), "{own} after {outside}");
        }
    });
}

/// A JSON pointer to each member of an object, at any depth.
fn members(value: &Json, at: &str) -> Vec<String> {
    let items = value.as_array().into_iter().flatten().enumerate();
    let named = value.as_object().into_iter().flatten().filter(|(_, member)| !member.is_null());
    let named = named.map(|(name, member)| (format!("{at}/{name}"), member));
    let inner = items.flat_map(|(index, item)| members(item, &format!("{at}/{index}")));
    named.flat_map(|(at, member)| [members(member, &at), vec![at]].concat()).chain(inner).collect()
}

#[test]
fn a_removed_input_goes_back_to_its_default_or_the_preview_says_why_not() {
    for_each_case(async |case| {
        let changes = case.updates.iter().chain(&case.replacements).map(|it| (case.changed(it), it));
        for (inputs, given) in changes.chain([(case.inputs.clone(), &case.inputs)]) {
            let mut standing = None;
            for pointer in members(given, "") {
                let (mut fewer, (parent, name)) = (inputs.clone(), pointer.rsplit_once('/').unwrap());
                fewer.pointer_mut(parent).unwrap().as_object_mut().unwrap().remove(name);
                if standing.is_none() {
                    standing = Some(deployed(case, &inputs).await);
                }
                let trial = standing.as_ref().unwrap();
                let Ok((steps, _)) = trial.stack.preview(&trial.program(&fewer)).await else { continue };
                let warned = trial.stack.said(Severity::Warning);
                // A block with only blanks left counts as unset, so it may be the block that has left the program.
                let explained = pointer.split('/').skip(1).any(|name| {
                    warned.contains(&format!("{name}` from the program changes nothing, because"))
                });
                // A new object has its defaults.
                if explained || steps == [Step::Replace] {
                    continue;
                }

                let (mut trial, mut fresh) = (standing.take().unwrap(), Trial::new(case));
                if fresh.up(&fewer).await.is_err() {
                    // The cloud takes no such object.
                    continue;
                }
                trial.up(&fewer).await.unwrap_or_else(|error| panic!("without {pointer}: {error}"));
                // An object's earlier versions stay.
                let [ours, usual] = [&trial, &fresh].map(|it| {
                    objects(it).iter().map(|it| with(it, &json!({"_versions": null}))).collect::<Vec<_>>()
                });
                assert_eq!(ours, usual, "without {pointer}");
                let [ours, usual] = [&trial, &fresh].map(|it| revealed(&it.stored().outputs));
                // One list of groups also shows those of the other.
                if !ours.pointer(&pointer).is_some_and(Json::is_array) {
                    assert_eq!(ours.pointer(&pointer), usual.pointer(&pointer), "without {pointer}");
                }
                assert!(is_settled(&trial, &fewer).await, "without {pointer}");
            }
        }
    });
}

/// The inputs that can change in place and are left alone while unset, with no rule for their removal.
fn unexplained(declared: &Properties, at: &str) -> Vec<String> {
    let mut found = Vec::new();
    for (name, property) in declared {
        let (rules, at) = (property.rules(), format!("{at}.{name}"));
        for sibling in rules.removed.twin.iter().chain(&rules.removed.default_from) {
            assert!(declared.contains_key(sibling), "{at} names `{sibling}`");
        }
        if rules.change != Change::Update || rules.removed.stays.is_some() {
            continue;
        }
        if rules.unset == Unset::Keep && rules.removed.to.is_none() && rules.removed.default_from.is_none() {
            found.push(at.clone());
        }
        let ty = if let Type::List(item) = &property.ty { item } else { &property.ty };
        if let Shape::Object(_, named) = steady_provider::catalog().package().unwrap().shape(ty) {
            found.extend(unexplained(&named.properties, &at));
        }
    }
    found
}

#[test]
fn the_schema_says_what_the_removal_of_each_kept_input_does() {
    for (token, resource) in &steady_provider::catalog().package().unwrap().resources {
        assert_eq!(unexplained(&resource.input_properties, token), [""; 0]);
    }
}
