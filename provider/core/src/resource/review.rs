//! What a change of inputs means, where the schema cannot say.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use super::Prior;
use crate::error::Error;
use crate::value::{Field, Properties};

/// A resource says what would follow from an update and from a replacement. The lifecycle layer
/// decides which of them it is.
pub struct Review<'a> {
    pub prior: &'a Prior,
    /// May hold unknown values.
    pub inputs: &'a Properties,
    /// Whether a replacement would be given a new name.
    pub fresh_name: bool,
    pub(crate) differing: BTreeSet<&'a str>,
    pub(crate) verdict: Verdict,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    /// No change, as if the input were in `ignoreChanges`.
    Ignore,
    Update,
    Replace,
}

#[derive(Default)]
pub(crate) struct Verdict {
    pub unknown: Vec<&'static str>,
    pub actions: BTreeMap<&'static str, Action>,
    /// Why an update is due even if no input differs.
    pub due: Option<&'static str>,
    pub retains_on_delete: bool,
    pub update: Objections,
    pub replacement: Objections,
}

/// What there is to say against an update or a replacement.
#[derive(Clone, Default)]
pub struct Objections {
    pub(crate) refusal: Option<Error>,
    pub(crate) warning: Option<String>,
}

impl Objections {
    /// `None` refuses nothing.
    pub fn refuse(&mut self, reason: Option<Error>) {
        self.refusal = self.refusal.take().or(reason);
    }

    /// Says with the diff what the user would lose.
    pub fn warn(&mut self, text: impl Display) {
        self.warning = Some(text.to_string());
    }
}

impl Review<'_> {
    pub fn differs<T>(&self, field: Field<T>) -> bool {
        self.differing.contains(field.name)
    }

    pub fn differing(&self) -> impl Iterator<Item = &str> {
        self.differing.iter().copied()
    }

    /// Decides what a difference in this input leads to, in place of the schema.
    pub fn treat_as<T>(&mut self, field: Field<T>, action: Action) {
        if action != Action::Ignore || self.differing.remove(field.name) {
            self.verdict.actions.insert(field.name, action);
        }
    }

    /// Makes an output unknown in the update's preview, unless the program declares it.
    pub fn mark_unknown<T>(&mut self, output: Field<T>) {
        self.verdict.unknown.push(output.name);
    }

    /// Asks for an update that changes these outputs, even if no input differs.
    pub fn require_update(&mut self, reason: &'static str, outputs: &[&'static str]) {
        self.verdict.due = Some(reason);
        self.verdict.unknown.extend(outputs);
    }

    /// Says that a delete would leave the object as it is.
    pub fn retains_on_delete(&mut self) {
        self.verdict.retains_on_delete = true;
    }

    pub fn update(&mut self) -> &mut Objections {
        &mut self.verdict.update
    }

    pub fn replacement(&mut self) -> &mut Objections {
        &mut self.verdict.replacement
    }
}
