//! What a change of inputs means, where the schema cannot say.

use std::collections::BTreeSet;
use std::fmt::Display;

use super::Prior;
use crate::value::{Field, Properties};

pub struct Review<'a> {
    pub prior: &'a Prior,
    /// May hold unknown values.
    pub inputs: &'a Properties,
    pub(crate) differing: BTreeSet<&'a str>,
    pub(crate) verdict: Verdict,
}

#[derive(Default)]
pub(crate) struct Verdict {
    pub replacing: Vec<&'static str>,
    pub unknown: Vec<&'static str>,
    pub warnings: Vec<String>,
}

impl Review<'_> {
    pub fn differs<T>(&self, field: Field<T>) -> bool {
        self.differing.contains(field.name)
    }

    /// Makes a difference in this input replace the object.
    pub fn replace_on<T>(&mut self, field: Field<T>) {
        self.verdict.replacing.push(field.name);
    }

    /// Makes an output unknown in the update's preview, unless the program declares it.
    pub fn unsettle<T>(&mut self, output: Field<T>) {
        self.verdict.unknown.push(output.name);
    }

    /// Shown with the diff, unless the object is replaced.
    pub fn warn(&mut self, text: impl Display) {
        self.verdict.warnings.push(text.to_string());
    }
}
