#![allow(clippy::unwrap_used)]

use std::fs;
use std::path::Path;

use steady_schema::{Package, SchemaError, assemble};

const SCHEMA_JSON: &str = include_str!("../schema.json");

fn assemble_with(module: &str) -> Result<Package, SchemaError> {
    let root = tempfile::tempdir().unwrap();
    let about = "[package]\nname = 'p'\ndescription = 'd'\nkeywords = []\nprovider = 'd'\nlanguage = {}";
    fs::write(root.path().join("package.toml"), about).unwrap();
    fs::create_dir(root.path().join("m")).unwrap();
    fs::write(root.path().join("m/m.toml"), module).unwrap();
    assemble(root.path())
}

#[test]
fn the_committed_schema_is_current() {
    let assembled = assemble(Path::new(env!("CARGO_MANIFEST_DIR"))).unwrap();
    assert!(assembled.to_json().unwrap() == SCHEMA_JSON, "schema.json is stale: run `make generate`");
    assert_eq!(Package::parse(SCHEMA_JSON).unwrap(), assembled);
}

#[test]
fn inputs_are_outputs_too() {
    let package = assemble_with(
        r#"
        [groups.sized]
        size = { type = "integer", description = "d", default = 1 }
        [resources.R]
        description = "d"
        imports = []
        delete = "d"
        example = {}
        inputs.include = ["sized"]
        inputs.note = { type = "string", description = "d" }
        outputs.url = { type = "string", description = "d", required = true }
        "#,
    )
    .unwrap();
    let resource = &package.resources["p:m:R"];
    assert_eq!(resource.properties.keys().collect::<Vec<_>>(), ["size", "note", "url"]);
    assert_eq!(resource.required, ["size", "url"]);
    assert!(resource.required_inputs.is_empty());
}

#[test]
fn a_bad_declaration_is_reported_with_its_path() {
    for (declaration, problem) in [
        (r#"type = "Missing", description = "d""#, "there is no type `Missing`"),
        (r#"type = "string", description = " ""#, "the description is empty"),
        (r#"type = "string", description = "d", stabel = true"#, "unknown field `stabel`"),
    ] {
        let error =
            assemble_with(&format!("[types.T]\ndescription = 'd'\nproperties.x = {{ {declaration} }}"));
        let error = error.unwrap_err();
        assert_eq!(error.path, "p:m:T.x");
        assert!(error.problem.contains(problem), "{error}");
    }
}

/// An SDK from Pulumi's own generator would send the default, which hides the variable.
#[test]
fn no_setting_has_both_a_default_and_a_variable() {
    for (name, setting) in Package::parse(SCHEMA_JSON).unwrap().config.variables {
        assert!(setting.default.is_none() || setting.rules().environment.is_empty(), "{name}");
    }
}
