//! Property values as JSON in Pulumi's wire encoding, written independently of the provider's.

use pbjson_types::Struct;
use serde_json::{Value as Json, json};

pub const UNKNOWN: &str = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";

pub const SIGNATURE: &str = "4dabf18193072939515e22adb298388d";
pub const SECRET: &str = "1b47061264138c4ac30d75fd1eb44270";

pub fn secret(value: impl Into<Json>) -> Json {
    json!({ SIGNATURE: SECRET, "value": value.into() })
}

pub fn is_secret(value: &Json) -> bool {
    value[SIGNATURE] == SECRET
}

/// Rebuilds a value from the top, wherever `change` offers a substitute.
pub fn rewrite(value: &Json, change: &dyn Fn(&Json) -> Option<Json>) -> Json {
    change(value).unwrap_or_else(|| match value {
        Json::Array(items) => items.iter().map(|item| rewrite(item, change)).collect(),
        Json::Object(members) => {
            members.iter().map(|(key, member)| (key.clone(), rewrite(member, change))).collect()
        }
        other => other.clone(),
    })
}

/// The value with its secrets unwrapped.
pub fn revealed(value: &Json) -> Json {
    rewrite(value, &|part| is_secret(part).then(|| revealed(&part["value"])))
}

/// What someone without the stack's key could read.
pub fn in_clear(value: &Json) -> Json {
    rewrite(value, &|part| is_secret(part).then_some(Json::Null))
}

/// `base` with the top-level members of `changes`; a null removes one.
pub fn with(base: &Json, changes: &Json) -> Json {
    let mut members = base.as_object().cloned().unwrap_or_default();
    members.extend(changes.as_object().cloned().unwrap_or_default());
    members.retain(|_, value| !value.is_null());
    members.into()
}

/// Null is an absent Struct.
pub fn to_struct(value: &Json) -> Option<Struct> {
    serde_json::from_value(value.clone()).expect("properties are an object")
}

pub fn from_struct(wire: Option<Struct>) -> Json {
    let whole =
        |part: &Json| part.as_f64().filter(|number| number.fract() == 0.0).map(|number| json!(number as i64));
    let mut value = rewrite(&json!(wire), &whole);
    value.sort_all_objects();
    value
}

/// A copy of `value` for each part inside it, at any depth, with that one part replaced.
pub fn each_part_replaced(value: &Json, replace: &dyn Fn(&Json) -> Json) -> Vec<Json> {
    let variants = |part: &Json| [replace(part)].into_iter().chain(each_part_replaced(part, replace));
    let mut copies = Vec::new();
    let mut copy = |set: &dyn Fn(&mut Json)| {
        copies.push(value.clone());
        set(copies.last_mut().expect("just pushed"));
    };
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        variants(item).for_each(|variant| copy(&|copy| copy[index] = variant.clone()));
    }
    for (name, member) in value.as_object().into_iter().flatten() {
        variants(member).for_each(|variant| copy(&|copy| copy[name] = variant.clone()));
    }
    copies
}

/// The strings inside a value, without its keys.
pub fn texts(value: &Json) -> Vec<String> {
    match value {
        Json::String(text) => vec![text.clone()],
        Json::Array(items) => items.iter().flat_map(texts).collect(),
        Json::Object(members) => members.values().flat_map(texts).collect(),
        _ => Vec::new(),
    }
}
