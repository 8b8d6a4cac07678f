//! Everything that is wrong with a set of inputs.

use std::fmt::Display;
use std::ops::RangeInclusive;

use crate::error::{Error, Result};
use crate::value::{Field, Path, Properties, Value};

#[derive(Default)]
pub struct Problems(Vec<(Path, String)>);

impl Problems {
    /// `problem` continues a sentence that begins with the property's path.
    pub fn at(&mut self, path: &Path, problem: impl Display) {
        self.0.push((path.clone(), problem.to_string()));
    }

    pub fn with<T>(&mut self, field: Field<T>, problem: impl Display) {
        self.at(&Path::of(field.name), problem);
    }

    pub fn unless_within(&mut self, inputs: &Properties, field: Field<i64>, range: RangeInclusive<i64>) {
        let at = Path::of(field.name);
        if inputs.get(field).is_some_and(|number| !range.contains(&number)) {
            self.at(&at, format!("must be from {} to {}", range.start(), range.end()));
        }
    }

    pub fn if_both<A, B>(&mut self, inputs: &Properties, one: Field<A>, other: Field<B>) {
        let (at, name) = (Path::of(one.name), other.name);
        let is_empty = |name| inputs.values.get(name).and_then(Value::as_list).is_some_and(<[_]>::is_empty);
        if !inputs.is_unset(one) && !inputs.is_unset(other) && !is_empty(one.name) && !is_empty(name) {
            self.at(&at, format!("cannot be given together with `{name}`"));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &(Path, String)> {
        self.0.iter()
    }

    /// For calls that have no list of failures in their reply.
    pub fn into_result(self) -> Result<()> {
        let lines: Vec<_> = self.0.iter().map(|(path, problem)| format!("`{path}` {problem}")).collect();
        if lines.is_empty() { Ok(()) } else { Err(Error::permanent(lines.join("; "))) }
    }
}
