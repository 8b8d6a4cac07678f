//! What the `takeover` command does to resources, and to the file.

use serde_json::{Value as Json, json};
use steady_provider::takeover::{self, Selection};
use steady_tests::kit::values::with;

use super::export::*;
use crate::support::assert_has;

fn ring_with_key() -> Vec<Json> {
    let key = resource(&[RING, KEY], "key", json!({"parent": urn(&[RING], "ring")}));
    vec![default_provider(), resource(&[RING], "ring", json!({})), key]
}

fn refusal(input: &[u8]) -> String {
    takeover::rewrite(input, &Selection::default()).err().expect("it is refused").to_string()
}

#[test]
fn every_type_with_an_incumbent_moves() {
    for declared in steady_provider::catalog().package().unwrap().resources.values().cloned() {
        for alias in declared.aliases {
            let old = format!("pulumi:providers:{}", alias.token.split(':').next().unwrap());
            let provider = resource(&[&old], "default", json!({"provider": null}));
            let moving = resource(&[&alias.token], "it", json!({"provider": reference(&provider)}));
            assert_eq!(rewrite_all(&[provider, moving]).moved(), ["it"]);
        }
    }
}

#[test]
fn only_a_resources_provider_changes() {
    let old = ring_with_key();
    let new = rewrite_all(&old).resources;
    let twin = json!({"provider": reference(&new[1])});
    assert_eq!(new[2..], [with(&old[1], &twin), with(&old[2], &twin)]);
}

#[test]
fn replaced_resources_and_pending_operations_move_with_their_urn() {
    let condemned = resource(&[KEY], "key", json!({"id": "old", "delete": true}));
    let mut old = export(&[default_provider(), resource(&[KEY], "key", json!({})), condemned]);
    let creating = resource(&[RING], "unborn", json!({"id": null, "dependencies": [urn(&[KEY], "key")]}));
    old["deployment"]["pending_operations"] = json!([{"resource": creating, "type": "creating"}]);

    let new = rewrite(&old, &Selection::default());
    assert_eq!(new.moved(), ["key", "old"]);
    let pending = &new.export["deployment"]["pending_operations"][0]["resource"];
    assert_eq!(pending["provider"], reference(&new.resources[1]));
    assert_has(&new.report, "forgets pending operations");
}

#[test]
fn a_selection_moves_only_what_it_names() {
    let (old, key) = (export(&ring_with_key()), urn(&[RING, KEY], "key"));
    assert_eq!(rewrite(&old, &only(&[" GCP:kms/keyring:KeyRing "], &[])).moved(), ["ring"]);
    assert_eq!(rewrite(&old, &only(&[NEW_KEY], &[])).moved(), ["key"]);
    assert_eq!(rewrite(&old, &only(&[], &[&key])).moved(), ["key"]);
    assert_eq!(rewrite(&old, &only(&[RING], &[&key])).moved(), ["ring", "key"]);

    let rings = rewrite(&old, &only(&[RING], &[]));
    assert_has(&rings.report, &format!("1 of {KEY}"));
    assert_eq!(rewrite(&rings.export, &only(&[], &[&key])).moved(), ["ring", "key"]);
}

#[test]
fn a_resource_that_steady_cannot_manage_stays_with_the_reason() {
    for (fields, reason) in [
        (json!({"inputs": {"novel": false}}), "steady has no input `novel`"),
        (json!({"inputs": {"novel": encrypted("x")}}), "steady has no input `novel`"),
        (json!({"inputs": {"versionTemplate": {"novel": 1}}}), "no input `versionTemplate.novel`"),
        (json!({"viewOf": urn(&["x:y:Z"], "module")}), "`viewOf`"),
        (json!({"provider": null}), "does not have its gcp provider"),
    ] {
        let condemned = resource(&[KEY], "key", json!({"delete": true}));
        let old = [default_provider(), resource(&[KEY], "key", fields), condemned];
        let new = rewrite_all(&old);
        assert_eq!(new.resources, old);
        assert_has(&new.report, reason);
    }
    let bucket = export(&[default_provider(), resource(&[BUCKET], "b", json!({}))]);
    assert_has(&rewrite(&bucket, &only(&[], &[&urn(&[BUCKET], "b")])).report, "steady has no such type");
}

#[test]
fn inputs_that_no_program_set_are_no_obstacle() {
    let inputs = json!({
        "__defaults": ["filled"], "filled": true, "a": null, "b": "", "c": [], "d": {},
        "labels": {"any": "key"}, "versionTemplate": encrypted("x"),
    });
    let new = rewrite_all(&[default_provider(), resource(&[KEY], "key", json!({"inputs": inputs}))]);
    assert_eq!((new.moved(), &new.resources[2]["inputs"]), (vec!["key"], &inputs));
}

#[test]
fn the_rest_of_the_file_survives_to_the_byte_in_any_encoding() {
    let odd = r#"{"z":9007199254740993,"a":1.10,"e":1e+400,"s":"\u003c\/é😀","n":-0}"#;
    let mut old =
        export(&[default_provider(), resource(&[RING], "é", json!({"outputs": "ODD", "later": "ODD"}))]);
    (old["first"], old["deployment"]["also"]) = (json!("ODD"), json!("ODD"));
    let text = format!("{old:#}").replace("\"ODD\"", odd);
    let run = |bytes: &[u8]| takeover::rewrite(bytes, &Selection::default()).unwrap().export;

    let new = run(text.as_bytes());
    assert_eq!(new.matches(odd).count(), 4);
    let position = |key| new.rfind(&format!("\"{key}\"")).unwrap();
    assert!(
        ["urn", "custom", "id", "type", "provider", "outputs", "later", "also", "first"]
            .map(position)
            .is_sorted()
    );

    let windows = format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"));
    assert_eq!(run(windows.as_bytes()), new);
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        assert_eq!(run(&windows.encode_utf16().flat_map(order).collect::<Vec<_>>()), new);
    }
}

#[test]
fn what_is_not_an_export_is_refused() {
    let holding = |resource: Json| export(&[resource]).to_string();
    for (input, complaint) in [
        (" \n".into(), "it is empty"),
        (r#"{"version": 3, "deployment": {"#.into(), "it is not JSON"),
        ("[]".into(), "no `deployment`"),
        (r#"{"version": 3, "checkpoint": {}}"#.into(), "checkpoint"),
        (r#"{"deployment": {}}"#.into(), "`version` is missing"),
        (r#"{"version": 5, "deployment": {}}"#.into(), "version 5"),
        (r#"{"version": 3, "deployment": {"pending_operations": [{}]}}"#.into(), "not a list of resources"),
        (holding(json!(1)), "line 1 should hold an object"),
        (holding(json!({"urn": "ring"})), "in `resources[0]`, `urn` is not a URN"),
        (holding(resource(&[RING], "r", json!({"type": KEY}))), "not the type in the URN"),
        (holding(resource(&[RING], "r", json!({"provider": 1}))), "`provider` is not a string"),
    ] {
        assert_has(&refusal(input.as_bytes()), complaint);
    }
    assert_has(&refusal(b"{\"\xe9\": 1}"), "not valid UTF-8");
}

#[test]
fn the_report_counts_every_type_that_stays() {
    let native = "azure-native:keyvault:Vault";
    let export = export(&[
        default_provider(),
        resource(&[native], "a", json!({})),
        resource(&[native], "b", json!({})),
    ]);
    let outcome =
        steady_provider::takeover::rewrite(export.to_string().as_bytes(), &Default::default()).unwrap();
    assert!(outcome.report.contains(&format!("2 of {native}")), "{}", outcome.report);
}
