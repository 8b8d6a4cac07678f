//! The blank values that generic modules send, and the established providers store, for "unset".

use steady_schema::{BlankItems, Property};

use crate::value::Value;

fn is_zero(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::List(items) => items.iter().all(is_zero),
        Value::Object(members) => members.values().all(is_zero),
        other => other.as_integer() == Some(0),
    }
}

/// Whether a value counts as unset by its property's `zeroIsUnset`.
pub fn is_void(property: &Property, value: &Value) -> bool {
    property.rules().zero_is_unset && is_zero(value)
}

/// Whether an item of a list stands for no item.
pub fn is_filler(property: &Property, item: &Value) -> bool {
    *item == Value::Null
        || match property.rules().blank_items {
            Some(BlankItems::Kept) => false,
            Some(BlankItems::Dropped) => is_zero(item),
            None => item.as_str() == Some("") || is_void(property, item),
        }
}

pub fn without_fillers(property: &Property, value: &Value) -> Value {
    match value {
        Value::List(items) => {
            Value::List(items.iter().filter(|it| !is_filler(property, it)).cloned().collect())
        }
        other => other.clone(),
    }
}
