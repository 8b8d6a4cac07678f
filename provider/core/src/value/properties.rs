//! The inputs or outputs of one resource.

use std::marker::PhantomData;

use serde::de::DeserializeOwned;

use super::{Object, SecretPaths, Value};
use crate::typed;

/// The name of a property, with its type. The schema generates one for every property.
pub struct Field<T> {
    pub name: &'static str,
    ty: PhantomData<fn() -> T>,
}

impl<T> Clone for Field<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Field<T> {}

impl<T> Field<T> {
    pub const fn new(name: &'static str) -> Self {
        Self { name, ty: PhantomData }
    }
}

#[derive(Clone, Default, PartialEq)]
pub struct Properties {
    pub values: Object,
    pub secrets: SecretPaths,
}

impl Properties {
    /// `None` if the property is unset, not wholly known, or not of its type.
    pub fn get<T: DeserializeOwned>(&self, field: Field<T>) -> Option<T> {
        typed::read(&self.values.get(field.name)?.to_json()?).ok()
    }

    pub fn is_unset<T>(&self, field: Field<T>) -> bool {
        matches!(self.values.get(field.name), None | Some(Value::Null))
    }

    /// Every string inside the secret parts of one property.
    pub fn secret_texts<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        let paths = self.secrets.iter().filter(move |path| path.top() == Some(name));
        let secrets = paths.filter_map(|path| path.find(&self.values));
        secrets.flat_map(Value::descendants).filter_map(Value::as_str)
    }
}

impl From<Object> for Properties {
    fn from(values: Object) -> Self {
        Self { values, secrets: SecretPaths::default() }
    }
}
