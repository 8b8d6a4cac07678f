//! Property values, free of the wire format. Secrecy is kept beside the values, by path, so that
//! no other code has to look inside a secret's wrapper.

mod path;
mod properties;
mod secrets;
mod stored;

use std::collections::BTreeMap;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

pub use self::path::{Path, Step};
pub use self::properties::{Field, Properties};
pub use self::secrets::{SecretPaths, SecretTexts};
pub use self::stored::{SECRET, SIGNATURE};
use crate::error::{Error, Result};
use crate::typed::{self, Misfit};

pub type Object = BTreeMap<String, Value>;

/// The largest whole number that a double holds exactly.
const MAX_EXACT_INTEGER: f64 = 9_007_199_254_740_991.0;

#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    Null,
    /// Not known until an earlier resource has been made.
    Unknown,
    Bool(bool),
    Number(f64),
    String(String),
    List(Vec<Value>),
    Object(Object),
}

impl Value {
    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    pub fn as_list(&self) -> Option<&[Value]> {
        if let Self::List(items) = self { Some(items) } else { None }
    }

    pub fn as_object(&self) -> Option<&Object> {
        if let Self::Object(members) = self { Some(members) } else { None }
    }

    pub fn as_integer(&self) -> Option<i64> {
        match *self {
            Self::Number(number) if number.fract() == 0.0 && number.abs() <= MAX_EXACT_INTEGER => {
                Some(number as i64)
            }
            _ => None,
        }
    }

    /// This value and everything inside it.
    pub fn descendants(&self) -> impl Iterator<Item = &Value> {
        let mut waiting = vec![self];
        std::iter::from_fn(move || {
            let value = waiting.pop()?;
            waiting.extend(value.as_list().into_iter().flatten());
            waiting.extend(value.as_object().into_iter().flat_map(Object::values));
            Some(value)
        })
    }

    pub fn is_known(&self) -> bool {
        !self.descendants().any(|value| *value == Self::Unknown)
    }

    /// What kind of value this is, for an error message.
    pub fn describe(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Unknown => "an unknown value",
            Self::Bool(_) => "a boolean",
            Self::Number(_) => "a number",
            Self::String(_) => "a string",
            Self::List(_) => "a list",
            Self::Object(_) => "an object",
        }
    }

    /// `None` if any part is unknown.
    pub fn to_json(&self) -> Option<Json> {
        Some(match self {
            Self::Null => Json::Null,
            Self::Unknown => return None,
            Self::Bool(flag) => Json::Bool(*flag),
            Self::Number(number) => self.as_integer().map_or_else(|| Json::from(*number), Json::from),
            Self::String(text) => Json::String(text.clone()),
            Self::List(items) => Json::Array(items.iter().map(Self::to_json).collect::<Option<_>>()?),
            Self::Object(members) => object_to_json(members)?,
        })
    }
}

impl From<Json> for Value {
    fn from(json: Json) -> Self {
        match json {
            Json::Null => Self::Null,
            Json::Bool(flag) => Self::Bool(flag),
            Json::Number(number) => number.as_f64().map_or(Self::Null, Self::Number),
            Json::String(text) => Self::String(text),
            Json::Array(items) => Self::List(items.into_iter().map(Self::from).collect()),
            Json::Object(members) => {
                Self::Object(members.into_iter().map(|(key, item)| (key, item.into())).collect())
            }
        }
    }
}

fn object_to_json(members: &Object) -> Option<Json> {
    let members = members.iter().map(|(key, item)| Some((key.clone(), item.to_json()?)));
    members.collect::<Option<_>>().map(Json::Object)
}

/// Reads checked values into their generated type.
pub fn to_typed<T: DeserializeOwned>(object: &Object) -> Result<T> {
    typed::read(&known_json(object)?).map_err(not_of_its_type)
}

fn known_json(object: &Object) -> Result<Json> {
    object_to_json(object).ok_or_else(|| Error::permanent("a value is still unknown outside a preview"))
}

fn not_of_its_type(place: Misfit) -> Error {
    Error::permanent(format!("`{place}` is missing, or is not of its type"))
}

pub fn from_typed(typed: &impl Serialize) -> Result<Object> {
    members_of(serde_json::to_value(typed))
}

fn members_of(json: serde_json::Result<Json>) -> Result<Object> {
    match json.map_err(Error::bug)?.into() {
        Value::Object(members) => Ok(members),
        other => Err(Error::bug(format!("expected an object, got {}", other.describe()))),
    }
}
