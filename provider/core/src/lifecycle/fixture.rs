//! A test schema with what steady's own may lack: lists of objects, nested secrets and defaults.

use std::sync::LazyLock;

use serde_json::json;
use steady_schema::Package;

use super::Schema;
use crate::catalog::Cloud;
use crate::format::{Format, Timeout};
use crate::value::Value;

pub(super) fn fixture() -> (Schema, &'static steady_schema::Resource) {
    static PACKAGE: LazyLock<Package> = LazyLock::new(|| {
        let rules = |rules| json!({ "steady": rules });
        let json = json!({
            "name": "t",
            "resources": { "t:m:R": { "requiredInputs": ["id"], "inputProperties": {
                "id": { "type": "string" },
                "count": { "type": "integer" },
                "limit": { "type": "integer", "language": rules(json!({ "zeroIsUnset": true })) },
                "spares": { "type": "array", "items": { "$ref": "#/types/t:m:Disk" },
                    "language": rules(json!({ "zeroIsUnset": true })) },
                "flag": { "type": "boolean" },
                "period": { "type": "string", "language": rules(json!({ "format": "Timeout" })) },
                "chosen": { "type": "string", "language": rules(json!({ "unset": "keep" })) },
                "shared": { "type": "string", "language": rules(json!({ "unset": "clearIfDeclared" })) },
                "colour": { "$ref": "#/types/t:m:Colour" },
                "tags": { "type": "object" },
                "names": { "type": "array", "items": { "type": "string" },
                    "language": rules(json!({ "unordered": true })) },
                "disk": { "$ref": "#/types/t:m:Disk" },
                "disks": { "type": "array", "items": { "$ref": "#/types/t:m:Disk" } },
            }}},
            "types": {
                "t:m:Colour": { "type": "string", "enum": [{ "value": "DARK_RED" }, { "value": "BLUE" }] },
                "t:m:Disk": { "type": "object", "properties": {
                    "size": { "type": "integer", "default": 8 },
                    "zone": { "type": "string", "language": rules(json!({ "change": "replace" })) },
                    "password": { "type": "string", "secret": true },
                }},
            },
        });
        serde_json::from_value(json).unwrap()
    });
    (schema_of(&PACKAGE), &PACKAGE.resources["t:m:R"])
}

pub(super) fn schema_of(package: &'static Package) -> Schema {
    const FORMATS: &[(&str, Format)] = &[("Timeout", Format::of::<Timeout>())];
    Schema { package, clouds: vec![Cloud::new("Test", FORMATS)].leak() }
}

/// Test values from JSON, with `"?"` for an unknown.
pub(super) fn object(json: serde_json::Value) -> crate::value::Object {
    fn with_unknowns(value: Value) -> Value {
        match value {
            Value::String(text) if text == "?" => Value::Unknown,
            Value::List(items) => Value::List(items.into_iter().map(with_unknowns).collect()),
            Value::Object(members) => {
                Value::Object(members.into_iter().map(|(k, v)| (k, with_unknowns(v))).collect())
            }
            other => other,
        }
    }
    with_unknowns(json.into()).as_object().unwrap().clone()
}
