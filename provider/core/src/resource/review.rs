//! What a change of inputs means, where the schema cannot say.

use std::collections::BTreeSet;
use std::fmt::Display;

use super::{Phase, Prior};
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
    pub(crate) phase: Phase,
    pub(crate) verdict: Verdict,
}

#[derive(Default)]
pub(crate) struct Verdict {
    pub replacing: Vec<&'static str>,
    pub updating: Vec<&'static str>,
    pub unknown: Vec<&'static str>,
    pub left: Vec<&'static str>,
    /// Why an update is due even if no input differs.
    pub due: Option<&'static str>,
    pub name_outlives_delete: bool,
    pub successor_clashes: bool,
    pub abandons: bool,
    pub update: Prospect,
    pub replacement: Prospect,
}

#[derive(Clone, Default)]
pub struct Prospect {
    pub(crate) refusal: Option<Error>,
    pub(crate) warning: Option<String>,
}

impl Prospect {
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

    /// Makes a difference in this input no change, as if it were in `ignoreChanges`.
    pub fn leave<T>(&mut self, field: Field<T>) {
        self.verdict.left.extend(self.differing.remove(field.name).then_some(field.name));
    }

    /// Makes a difference in this input replace the object.
    pub fn replace_on<T>(&mut self, field: Field<T>) {
        self.verdict.replacing.push(field.name);
    }

    /// Makes a difference in these inputs an update, although the schema has it replace.
    pub fn update_on(&mut self, inputs: &[&'static str]) {
        self.verdict.updating.extend(inputs);
    }

    /// Says that what this input names cannot be deleted while the object uses it. If the engine
    /// is about to delete that, the object goes first and is created again.
    pub fn pins<T>(&mut self, field: Field<T>) {
        if self.phase == Phase::Dependent {
            self.replace_on(field);
        }
    }

    /// Makes an output unknown in the update's preview, unless the program declares it.
    pub fn unsettle<T>(&mut self, output: Field<T>) {
        self.verdict.unknown.push(output.name);
    }

    /// Asks for an update that changes these outputs, even if no input differs.
    pub fn require_update(&mut self, reason: &'static str, outputs: &[&'static str]) {
        self.verdict.due = Some(reason);
        self.verdict.unknown.extend(outputs);
    }

    /// Says that what a delete leaves keeps the name, so that no replacement can have it.
    pub fn name_outlives_delete(&mut self) {
        self.verdict.name_outlives_delete = true;
    }

    /// Says that a replacement needs something other than a name from the old object, which
    /// therefore goes first.
    pub fn successor_clashes(&mut self) {
        self.verdict.successor_clashes = true;
    }

    /// Says that a delete would leave the object as it is.
    pub fn abandons(&mut self) {
        self.verdict.abandons = true;
    }

    pub fn update(&mut self) -> &mut Prospect {
        &mut self.verdict.update
    }

    pub fn replacement(&mut self) -> &mut Prospect {
        &mut self.verdict.replacement
    }
}
