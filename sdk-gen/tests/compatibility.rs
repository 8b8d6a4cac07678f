//! Which changes to a schema break released programs.
#![allow(clippy::unwrap_used)]

mod common;

use common::{AWKWARD, awkward_with};
use serde_json::{Value, json};
use steady_sdk_gen::compatibility::{breaks, record};
use steady_sdk_gen::model::Sdk;

fn after(path: &str, value: Value) -> Vec<String> {
    let path = path.replace("Widget", "resources.odd:index:Widget");
    let released = record(&Sdk::from_json(AWKWARD).unwrap()).replace('\n', "\r\n");
    breaks(&released, &Sdk::from_json(&awkward_with(&path, value)).unwrap()).unwrap()
}

#[test]
fn the_schema_breaks_no_program_of_the_last_release() {
    let current = Sdk::from_json(include_str!("../../schema/schema.json")).unwrap();
    assert_eq!(breaks(include_str!("../../schema/released.txt"), &current).unwrap(), [""; 0]);
}

#[test]
fn each_kind_of_break_is_named() {
    let with_required =
        json!({"properties": {"why": {"type": "string"}, "x": {"type": "string"}}, "required": ["x"]});
    let cases = [
        ("resources.odd:lambda:Function", json!(null), "resource odd:lambda:Function was removed"),
        ("functions.odd:index:delete", json!(null), "function odd:index:delete was removed"),
        ("Widget.inputProperties.from", json!(null), "Widget: input from was removed"),
        ("Widget.properties.from", json!(null), "Widget: output from was removed"),
        ("provider.inputProperties.tags", json!(null), "providers:odd: input tags was removed"),
        ("resources.odd:cloud/iam:Role.aliases", json!([]), "alias legacy:iam/role:Role was removed"),
        ("functions.odd:index:delete.inputs", with_required, "input x is new and required"),
        ("Widget.requiredInputs", json!(["class", "from"]), "input from is now required"),
        ("types.odd:lambda:Leaf.required", json!(["leafName", "in"]), "Leaf: input in is now required"),
        ("Widget.inputProperties.from.type", json!("integer"), "input from changed from string to integer"),
        ("Widget.properties.podIPs.items.type", json!("number"), "from list<string> to list<number>"),
        ("Widget.inputProperties.oneOrMany", json!({"type": "string"}), "list<string> | string to string"),
        ("Widget.inputProperties.count.default", json!(4), "default of count changed from 3 to 4"),
        ("Widget.required", json!(["class"]), "output serialNumber is no longer always present"),
        ("types.odd:index:Level.enum", json!([{"name": "Low", "value": 1}]), "value High was removed"),
        ("language.nodejs.packageName", json!("odd"), "name in nodejs changed"),
    ];
    for (path, value, expected) in cases {
        let found = after(path, value);
        assert!(found.iter().any(|line| line.contains(expected)), "{path}: {found:?}");
    }
}

#[test]
fn additions_and_relaxations_break_nothing() {
    let relaxed = || json!({"oneOf": [{"type": "string"}, {"$ref": "#/types/odd:index:Size"}]});
    let required = json!({"inputProperties": {"x": {"type": "string"}}, "requiredInputs": ["x"]});
    let cases = [
        ("resources.odd:index:Thing", required),
        ("Widget.inputProperties.x", json!({"type": "string"})),
        ("Widget.properties.x", json!({"type": "string"})),
        ("Widget.requiredInputs", json!([])),
        ("Widget.required", json!(["class", "serialNumber", "from"])),
        ("Widget.inputProperties.podIPs.items", relaxed()),
        ("Widget.properties.from", relaxed()),
        ("Widget.description", json!("Other words.")),
        ("version", json!("2.0.0")),
    ];
    for (path, value) in cases {
        assert_eq!(after(path, value), [""; 0], "{path}");
    }
}

#[test]
fn a_damaged_record_is_an_error_and_not_a_pass() {
    let sdk = Sdk::from_json(AWKWARD).unwrap();
    assert_eq!(breaks("", &sdk).unwrap_err().path, "line 1");
    assert_eq!(breaks(&record(&sdk).replacen("python: ", "", 1), &sdk).unwrap_err().path, "line 3");
}
