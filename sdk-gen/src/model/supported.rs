//! Refuses the parts of Pulumi's format that would change an SDK but that the model does not read.

use serde_json::Value;
use steady_schema::SchemaError;

use crate::Result;

const RESOURCE: &[&str] = &["isComponent", "isOverlay", "methods"];

/// Objects of the schema, where `*` is any key, and the keys that they must not set.
const UNSUPPORTED: &[(&str, &[&str])] = &[
    ("", &["parameterization"]),
    ("meta", &["moduleFormat"]),
    ("language.python", &["moduleNameOverrides", "compatibility", "requires"]),
    ("language.nodejs", &["moduleToPackage", "compatibility", "dependencies"]),
    ("config.variables.*", &["const"]),
    ("provider", RESOURCE),
    ("provider.inputProperties.*", &["const"]),
    ("resources.*", RESOURCE),
    ("resources.*.inputProperties.*", &["const"]),
    ("functions.*", &["isOverlay", "multiArgumentInputs", "returnType"]),
    ("functions.*.inputs.properties.*", &["const"]),
    ("functions.*.outputs", &["$ref", "items", "additionalProperties", "oneOf"]),
    ("types.*", &["isOverlay"]),
    ("types.*.properties.*", &["const"]),
];

pub fn check(json: &str) -> Result<()> {
    let schema: Value = serde_json::from_str(json.trim_start_matches('\u{feff}'))
        .map_err(|error| SchemaError::new(".", error))?;
    for (pattern, keys) in UNSUPPORTED {
        for (path, object) in select(&schema, pattern) {
            let is_set =
                |key: &&&str| !object[**key].is_null() && object[**key] != false && object[**key] != "(.*)";
            if let Some(key) = keys.iter().find(is_set) {
                return Err(SchemaError::new(format!("{path}{key}"), "this is not supported"));
            }
        }
    }
    for (path, outputs) in select(&schema, "functions.*.outputs") {
        if outputs.get("type").is_some_and(|kind| kind != "object") {
            return Err(SchemaError::new(format!("{path}type"), "a function must return an object"));
        }
    }
    Ok(())
}

/// What `pattern` matches, each with its path and a closing dot.
fn select<'a>(schema: &'a Value, pattern: &str) -> Vec<(String, &'a Value)> {
    pattern.split_terminator('.').fold(vec![(String::new(), schema)], |found, step| {
        let children = found.into_iter().flat_map(|(path, value)| {
            let entries = value.as_object().into_iter().flatten();
            let matching = entries.filter(move |(key, _)| step == "*" || *key == step);
            matching.map(move |(key, child)| (format!("{path}{key}."), child))
        });
        children.collect()
    })
}
