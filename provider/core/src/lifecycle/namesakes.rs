//! Two resources of one program may not declare one object: each would undo the other's updates.

use std::collections::HashMap;
use std::sync::Mutex;

use steady_schema::{Change, Property};

use super::ResourceCall;
use super::compare::Sides;
use super::steps::described;
use crate::error::{Error, Result};
use crate::ownership::short_digest;
use crate::run::{Run, Service};
use crate::sync::lock;
use crate::value::{Object, Properties, Value};

const NAME: &str = "name";

/// By a hash of the token and the lower-case name. Equal inputs mean the same object only under the same
/// settings, so each process has its own.
#[derive(Default)]
struct Reservations(Mutex<HashMap<u64, Vec<Reservation>>>);

struct Reservation {
    urn: String,
    /// The entries of an [`Object`], which would take ten times the room.
    naming: Box<[(String, Value)]>,
    is_new: bool,
}

impl Service for Reservations {
    fn start(_run: &Run) -> Result<Self> {
        Ok(Self::default())
    }
}

impl ResourceCall<'_> {
    /// Entries that already share an object, after an import, are left to their user.
    pub(super) fn reserve_name(&self, inputs: &Properties, is_new: bool) -> Result<()> {
        let Some(naming) = self.naming(inputs) else { return Ok(()) };
        let name = naming.get(NAME).and_then(Value::as_str).unwrap_or_default().to_lowercase();
        let key = short_digest(format!("{} {name}", self.urn.token).as_bytes());
        let reservations = self.run.service::<Reservations>()?;
        let mut reservations = lock(&reservations.0);
        let alike = reservations.entry(key).or_insert_with(|| Vec::with_capacity(1));
        alike.retain(|other| other.urn != self.urn.as_str());
        let covers = |have: &Object, want: &Object| {
            let sides = Sides { have: Some(have), want: Some(want), had_declared: None };
            self.schema.compare(&self.declared.input_properties, &sides).is_empty()
        };
        let clashes = |other: &&Reservation| {
            let mut theirs = Object::new();
            theirs.extend(other.naming.iter().cloned());
            (is_new || other.is_new) && covers(&theirs, &naming) && covers(&naming, &theirs)
        };
        if let Some(other) = alike.iter().find(clashes) {
            return Err(declared_twice(&other.urn));
        }
        alike.push(Reservation { urn: self.urn.to_string(), naming: naming.into_iter().collect(), is_new });
        Ok(())
    }

    pub(super) fn release_name(&self) {
        if let Ok(reservations) = self.run.service::<Reservations>() {
            let mut reservations = lock(&reservations.0);
            reservations.values_mut().for_each(|alike| alike.retain(|it| it.urn != self.urn.as_str()));
        }
    }

    /// Whether two resources with one object cannot disagree: a grant, or what is nothing but a name.
    pub(super) fn may_be_shared(&self, inputs: &Properties) -> bool {
        let declared = &self.declared.input_properties;
        declared.values().all(names_the_object)
            || !(declared.contains_key(NAME) || self.resource.grants(inputs).is_empty())
    }

    /// The inputs that say which object is meant, if they do.
    fn naming(&self, inputs: &Properties) -> Option<Object> {
        let declared = &self.declared.input_properties;
        let naming = declared.iter().filter(|(_, property)| names_the_object(property));
        let naming: Object =
            naming.filter_map(|(name, _)| Some((name.clone(), inputs.values.get(name)?.clone()))).collect();
        let is_named = match declared.contains_key(NAME) {
            true => naming.contains_key(NAME),
            false => !naming.is_empty() && !self.declared.language.steady.unnamed,
        };
        (is_named && naming.values().all(Value::is_known) && !self.may_be_shared(inputs)).then_some(naming)
    }
}

fn names_the_object(input: &Property) -> bool {
    input.rules().change == Change::Rename || input.rules().unique
}

pub(super) fn declared_twice(other: &str) -> Error {
    Error::permanent(format!("{} declares the same object as this one", described(other)))
        .advise("Remove one of them from the program, or give it another name.")
}
