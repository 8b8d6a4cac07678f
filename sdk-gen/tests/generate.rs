//! The command line: what it refuses, and what it leaves on the disk. The generated packages
//! themselves are compiled and run by `tests/e2e/sdks`.
#![allow(clippy::unwrap_used)]

mod common;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use common::{AWKWARD, awkward_with};
use serde_json::{Value, json};
use steady_sdk_gen::model::Sdk;
use steady_sdk_gen::{docs, nodejs, python};
use tempfile::TempDir;

struct Scratch(TempDir);

impl Scratch {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn out(&self) -> PathBuf {
        self.0.path().join("out")
    }

    fn run(&self, schema: &str, command: &[&str]) -> Result<(), String> {
        fs::write(self.0.path().join("schema.json"), schema).unwrap();
        let mut generator = Command::new(env!("CARGO_BIN_EXE_steady-sdk-gen"));
        generator.current_dir(&self.0).args(command).args(["--schema", "schema.json", "--out", "out"]);
        let output = generator.output().unwrap();
        output.status.success().then_some(()).ok_or(String::from_utf8(output.stderr).unwrap())
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.out().join(name)).unwrap()
    }
}

#[test]
fn the_committed_reference_is_up_to_date() {
    let pages = docs::generate(&Sdk::from_json(include_str!("../../schema/schema.json")).unwrap()).unwrap();
    let stale = pages.stale(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/reference")).unwrap();
    assert!(stale.is_empty(), "run `make generate`: {stale:?}");
}

#[test]
fn every_resource_and_function_of_ours_has_an_example() {
    let pages = docs::generate(&Sdk::from_json(include_str!("../../schema/schema.json")).unwrap()).unwrap();
    let members = pages.0.iter().filter(|(path, _)| !["README.md", "settings.md"].contains(&path.as_str()));
    for (path, page) in members {
        assert!(page.contains("```python") && page.contains("```typescript"), "{path}");
    }
}

#[test]
fn output_does_not_depend_on_the_order_of_members_or_on_line_ends() {
    let mut reversed: Value = serde_json::from_str(AWKWARD).unwrap();
    for section in ["resources", "functions", "types"] {
        reversed[section] = reversed[section].as_object().unwrap().clone().into_iter().rev().collect();
    }
    let reversed = format!("\u{feff}{reversed:#}").replace('\n', "\r\n");
    let (first, second) = (Sdk::from_json(AWKWARD).unwrap(), Sdk::from_json(&reversed).unwrap());
    for generate in [python::generate, nodejs::generate, docs::generate] {
        assert_eq!(generate(&first).unwrap(), generate(&second).unwrap());
    }
}

#[test]
fn a_bad_schema_is_refused_by_path_and_nothing_is_written() {
    const WIDGET: &str = "resources.odd:index:Widget";
    let input = |name| format!("{WIDGET}.inputProperties.{name}");
    let example = |name| format!("{WIDGET}.language.steady.example.{name}");
    let string = || json!({"type": "string"});
    let accepts = |ty, token| json!({"type": ty, "language": {"steady": {"accepts": {"resources": [token], "output": "name"}}}});
    let cases: Vec<(&str, String, Value, &str)> = vec![
        ("python", "version".into(), json!("one"), "such as 1.2.3"),
        ("python", "language.python.packageName".into(), json!("../up"), "cannot name a package"),
        ("python", "meta".into(), json!({"moduleFormat": "(.*)/.*"}), "not supported"),
        ("python", "resources.odd:../up:Thing".into(), json!({}), "`..` cannot name a module"),
        ("python", "resources.other:index:Thing".into(), json!({}), "odd:MODULE:NAME"),
        ("python", "resources.odd:index:WIDGET".into(), json!({}), "needs the name"),
        ("python", "provider.inputProperties.version".into(), string(), "reserves"),
        ("python", format!("{WIDGET}.isComponent"), json!(true), "not supported"),
        ("python", format!("{WIDGET}.properties.urn"), string(), "already has a member"),
        ("python", input("x"), json!({"type": "text"}), "`text` is not a type"),
        ("python", input("x"), json!({"type": "array"}), "needs `items`"),
        ("python", input("x"), json!({"$ref": "#/types/odd:index:Gone"}), "no type `odd:index:Gone`"),
        ("python", input("x"), json!({"$ref": "/aws/v7/schema.json#/types/x"}), "not supported"),
        ("python", input("x"), json!({"type": "integer", "default": "1"}), "the default is not of"),
        ("python", input("x"), json!({"type": "string", "const": "a"}), "not supported"),
        ("python", input("x"), accepts("integer", "a:b:C"), "needs a string"),
        ("python", input("x"), accepts("string", "odd:lambda:Function"), "always has the output `name`"),
        ("python", input("a b"), string(), "cannot name a property"),
        ("python", input("pod_ips"), string(), "needs the name `pod_ips`"),
        ("python", format!("{WIDGET}.language.steady.unsupported"), json!({"size.x": "No."}), "not a block"),
        ("python", "types.odd:index:WidgetArgs".into(), json!({"type": "string"}), "must be an object"),
        ("python", "types.odd:index:Level.enum".into(), json!([{"value": "1"}]), "not of the enum's type"),
        ("python", "types.odd:index:Size.enum".into(), json!([{"value": "*"}]), "needs a `name`"),
        ("python", "functions.odd:index:delete.outputs".into(), string(), "must return an object"),
        ("nodejs", "resources.odd:index:WidgetState".into(), json!({}), "needs the name `WidgetState`"),
        ("nodejs", "resources.odd:index:Types".into(), json!({}), "needs the name `types`"),
        ("nodejs", "resources.odd:cloud:Index".into(), json!({}), "needs the name `index`"),
        ("nodejs", "config.variables.default".into(), string(), "cannot name a setting"),
        ("docs", example("colour"), json!("red"), "no such property"),
        ("docs", example("level"), json!(2), "not of the property's type"),
        ("docs", example("tree"), json!({}), "`nodeName` is missing"),
    ];
    for (command, path, value, problem) in cases {
        let scratch = Scratch::new();
        let error = scratch.run(&awkward_with(&path, value), &[command]).unwrap_err();
        assert!(error.contains(&path) && error.contains(problem), "{path}: {error}");
        assert_eq!(fs::read_dir(&scratch.0).unwrap().count(), 1, "{path} left files behind");
    }
}

#[test]
fn a_failed_run_keeps_the_earlier_output() {
    let scratch = Scratch::new();
    scratch.run(AWKWARD, &["python"]).unwrap();
    let error = scratch.run(&AWKWARD[..200], &["python"]).unwrap_err();
    assert!(error.contains("schema.json") && error.contains("line"), "{error}");
    scratch.run(AWKWARD, &["python", "--check"]).unwrap();
}

#[test]
fn a_later_run_removes_its_own_leftovers_and_nothing_else() {
    let scratch = Scratch::new();
    let larger = awkward_with("resources.odd:extra:Thing", json!({}));
    scratch.run(&larger, &["docs"]).unwrap();
    fs::write(scratch.out().join("notes.md"), "mine").unwrap();

    let error = scratch.run(AWKWARD, &["docs", "--check"]).unwrap_err();
    assert!(error.contains("extra/Thing.md") && error.contains("README.md"), "{error}");
    assert!(scratch.read("README.md").contains("Thing"));

    scratch.run(AWKWARD, &["docs"]).unwrap();
    assert!(!scratch.out().join("extra").exists() && !scratch.read("README.md").contains("Thing"));
    assert_eq!(scratch.read("notes.md"), "mine");
}

#[test]
fn files_of_others_are_never_replaced() {
    let scratch = Scratch::new();
    fs::create_dir(scratch.out()).unwrap();
    fs::write(scratch.out().join("notes.md"), "mine").unwrap();
    assert!(scratch.run(AWKWARD, &["docs"]).unwrap_err().contains("out was not written by"));
    assert_eq!(fs::read_dir(scratch.out()).unwrap().count(), 1);

    fs::remove_file(scratch.out().join("notes.md")).unwrap();
    scratch.run(AWKWARD, &["docs"]).unwrap();
    fs::write(scratch.out().join("Thing.md"), "mine").unwrap();
    let error = scratch.run(&awkward_with("resources.odd:index:Thing", json!({})), &["docs"]).unwrap_err();
    assert!(error.contains("Thing.md was not written by"), "{error}");
    assert_eq!(scratch.read("Thing.md"), "mine");
    assert!(!scratch.read("README.md").contains("Thing"));

    fs::write(scratch.out().join(".generated"), "../schema.json\n").unwrap();
    assert!(scratch.run(AWKWARD, &["docs"]).unwrap_err().contains(".generated was not written by"));
    assert!(scratch.0.path().join("schema.json").exists());
}
