//! Holds a request's body against a template, and refuses whatever the template lacks.
//!
//! In a template, `""` is any string, `"A|B"` one of those words in any case, `0` a whole number,
//! `true` a boolean, `null` anything, `[T]` a list, and `{"*": T}` a map. A name that ends in `!` is required.

use serde_json::{Map, Value};

use super::AzureCall;
use super::error::{Error, Result};

/// The body, without its nulls.
pub fn body(call: &AzureCall, template: &Value, code: &'static str) -> Result<Value> {
    let declared =
        call.request.header("content-type").is_some_and(|kind| kind.starts_with("application/json"));
    if !declared && !call.outside {
        return Err(Error::new(415, "UnsupportedMediaType", "The content must be application/json."));
    }
    let body = serde_json::from_slice(&call.request.body).map_err(|error| error.to_string());
    body.and_then(|body| conform(&body, template, "body")).map_err(|problem| Error::new(400, code, problem))
}

fn conform(value: &Value, template: &Value, at: &str) -> std::result::Result<Value, String> {
    match (template, value) {
        (Value::String(words), Value::String(text))
            if words.is_empty() || words.split('|').any(|word| word.eq_ignore_ascii_case(text)) => {}
        (Value::Number(_), Value::Number(number)) if number.is_i64() => {}
        (Value::Bool(_), Value::Bool(_)) | (Value::Null, _) => {}
        (Value::Array(_), Value::Array(items)) => {
            return items.iter().map(|item| conform(item, &template[0], &format!("{at}[]"))).collect();
        }
        (Value::Object(known), Value::Object(members)) => {
            let mut kept = Map::new();
            for (name, member) in members.iter().filter(|(_, member)| !member.is_null()) {
                let found = known.get(name).or(known.get(&format!("{name}!"))).or(known.get("*"));
                let template = found.ok_or(format!("Could not find member '{name}' in '{at}'."))?;
                kept.insert(name.clone(), conform(member, template, &format!("{at}.{name}"))?);
            }
            let mut required = known.keys().filter_map(|name| name.strip_suffix('!'));
            return match required.find(|name| !kept.contains_key(*name)) {
                Some(name) => Err(format!("Required parameter '{at}.{name}' is missing.")),
                None => Ok(kept.into()),
            };
        }
        _ => return Err(format!("The value of '{at}' is not valid.")),
    }
    Ok(value.clone())
}

/// A template for a PATCH: as for a PUT, with nothing required down to the members of `properties`.
pub fn partial(template: &Value) -> Value {
    let members = template.as_object().into_iter().flatten().map(|(name, member)| {
        let name = name.trim_end_matches('!');
        (name.to_owned(), if name == "properties" { partial(member) } else { member.clone() })
    });
    members.collect()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn same_text(a: &Value, b: &Value) -> bool {
    text(a).eq_ignore_ascii_case(text(b))
}

/// Sets each member that `changes` has.
pub fn overlay(target: &mut Value, changes: &Value) {
    for (name, value) in changes.as_object().into_iter().flatten() {
        target[name] = value.clone();
    }
}

/// Sets each member of `defaults` that `target` lacks.
pub fn fill(target: &mut Value, defaults: &Value) {
    for (name, value) in defaults.as_object().into_iter().flatten() {
        if target[name].is_null() {
            target[name] = value.clone();
        }
    }
}

pub fn take(target: &mut Value, name: &str) -> Value {
    target.as_object_mut().and_then(|members| members.shift_remove(name)).unwrap_or_default()
}

pub fn is_word(name: &str, longest: usize, punctuation: &str) -> bool {
    (1..=longest).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}
