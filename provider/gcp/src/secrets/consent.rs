//! Whether the program itself says `deletionPolicy: DELETE`. The established provider writes that into every
//! state, so only steady's own note counts.

use steady_core::resource::{Action, Facts, Prior, Review};
use steady_core::value::{Field, Properties};

use crate::types::gcp::DeletionPolicy;

pub const POLICY: Field<DeletionPolicy> = Field::new("deletionPolicy");
const NOTE: &str = "mayErase";

pub fn is_given(facts: &Facts) -> bool {
    facts.notes.contains_key(NOTE)
}

fn is_declared(inputs: &Properties) -> bool {
    inputs.get(POLICY) == Some(DeletionPolicy::Delete)
}

pub fn record(facts: &mut Facts, is_given: bool) {
    facts.notes.remove(NOTE);
    facts.notes.extend(is_given.then(|| (NOTE.into(), "true".into())));
}

pub fn record_declared(facts: &mut Facts, inputs: &Properties) {
    record(facts, is_declared(inputs));
}

pub fn keep(facts: &mut Facts, prior: Option<&Prior>) {
    record(facts, prior.is_some_and(|prior| is_given(&prior.facts)));
}

pub fn review(review: &mut Review<'_>) {
    if is_declared(review.inputs) != is_given(&review.prior.facts) {
        review.require_update("the `deletionPolicy` has to be recorded", &[]);
    } else if review.inputs.is_unset(POLICY) && is_declared(&review.prior.outputs) {
        review.treat_as(POLICY, Action::Ignore);
    }
}
