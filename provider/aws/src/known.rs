//! What the program or the state says about an object. It supplies the spelling of values that AWS
//! rewrites, and the values that AWS does not give back.

use serde::Serialize;
use serde::de::DeserializeOwned;
use steady_core::error::Result;
use steady_core::format::Text;
use steady_core::resource::Prior;
use steady_core::value::{Field, Object, Properties, Value, from_typed, to_typed};

/// `None` on import.
pub struct Known(Option<Properties>);

impl Known {
    pub fn stored(prior: Option<&Prior>) -> Self {
        Self(prior.map(|prior| without_blanks(&prior.outputs.values).into()))
    }

    /// The last inputs of a resource that is being deleted.
    pub fn declared(prior: &Prior) -> Self {
        Self(Some(without_blanks(&prior.inputs.values).into()))
    }

    pub fn of(inputs: &Properties) -> Self {
        Self(Some(inputs.clone()))
    }

    pub fn wanted(inputs: &impl Serialize) -> Result<Self> {
        Ok(Self(Some(from_typed(inputs)?.into())))
    }

    pub fn is_import(&self) -> bool {
        self.0.is_none()
    }

    pub fn get<T: DeserializeOwned>(&self, field: Field<T>) -> Option<T> {
        self.0.as_ref()?.get(field)
    }

    pub fn spelling<T: DeserializeOwned + Text>(&self, field: Field<T>, live: T) -> T {
        self.get(field).filter(|known| known.same(&live)).unwrap_or(live)
    }
}

/// The established provider writes empty strings for unset properties, which no format accepts.
fn without_blanks(members: &Object) -> Object {
    fn inside(value: &Value) -> Value {
        match value {
            Value::Object(members) => Value::Object(without_blanks(members)),
            Value::List(items) => Value::List(items.iter().map(inside).collect()),
            other => other.clone(),
        }
    }
    let set = members.iter().filter(|(_, value)| **value != Value::Null && value.as_str() != Some(""));
    // An empty tag is a tag.
    set.map(|(name, value)| (name.clone(), if is_tags(name) { value.clone() } else { inside(value) }))
        .collect()
}

fn is_tags(name: &str) -> bool {
    name == "tags" || name.ends_with("Tags")
}

/// `base` with the properties that `top` sets.
pub fn overlaid<T: Serialize + DeserializeOwned>(base: Option<T>, top: Option<T>) -> Result<Option<T>> {
    let (Some(under), Some(over)) = (&base, &top) else { return Ok(top.or(base)) };
    let mut members = from_typed(under)?;
    members.extend(from_typed(over)?);
    to_typed(&members).map(Some)
}

/// A list that AWS gives in any order, in the order that it had before.
pub fn in_order_of<T>(known: &[T], mut live: Vec<T>, same: fn(&T, &T) -> bool) -> Vec<T> {
    live.sort_by_key(|item| known.iter().position(|known| same(known, item)).unwrap_or(known.len()));
    live
}
