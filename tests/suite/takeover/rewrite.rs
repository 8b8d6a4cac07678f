//! What the `takeover` command does to resources, and to the file.

use serde_json::{Value as Json, json};
use steady_provider::VERSION;
use steady_provider::takeover::{self, Selection};
use steady_schema::{Package, SCHEMA_JSON};

use super::export::*;
use crate::kms::assert_has;

fn ring_with_key() -> Vec<Json> {
    let key = resource(&[RING, KEY], "key", json!({"parent": urn(&[RING], "ring")}));
    vec![default_provider(), resource(&[RING], "ring", json!({})), key]
}

fn refusal(input: &[u8]) -> String {
    takeover::rewrite(input, &Selection::default()).err().expect("it is refused").message
}

#[test]
fn every_type_with_an_incumbent_moves() {
    for (token, declared) in Package::parse(SCHEMA_JSON).unwrap().resources {
        for alias in declared.aliases {
            let old = format!("pulumi:providers:{}", alias.token.split(':').next().unwrap());
            let provider = resource(&[&old], "default", json!({"provider": null}));
            let moving = resource(&[&alias.token], "it", json!({"provider": reference(&provider)}));
            let moved = rewrite_all(&[provider, moving]).resources;
            assert_eq!([&moved[0]["type"], &moved[1]["type"]], [STEADY, &token]);
        }
    }
}

#[test]
fn every_reference_follows_and_data_does_not() {
    let state = |ring: &str, version: &str| {
        let (parent, old) = (urn(&[ring], "a::b$c"), urn(&[RING], "a::b$c"));
        let link =
            json!({SIGNATURE: "5cf8f73096256a8f31e491e813e4eb8e", "urn": parent, "packageVersion": version});
        let shown =
            json!({SIGNATURE: "1b47061264138c4ac30d75fd1eb44270", "plaintext": json!([link]).to_string()});
        let child = json!({
            "provider": null, "parent": parent, "dependencies": [parent], "deletedWith": parent,
            "propertyDependencies": {"a": [parent], "b": null}, "replaceWith": [parent], "viewOf": parent,
            "aliases": [urn(&["x:y:Z"], "former")], "replacementTrigger": link,
            "inputs": {"deep": [{"ring": link}], "text": old}, "outputs": {"shown": shown},
        });
        let grandchild = json!({"provider": null, "parent": urn(&[ring, "x:y:Z"], "child")});
        let below = [
            resource(&[ring, "x:y:Z"], "child", child),
            resource(&[ring, "x:y:Z", "x:y:Z"], "g", grandchild),
        ];
        (below, json!([{"uuid": "1", "references": {"ring": parent}}]))
    };
    let (below, snippets) = state(RING, "10.2.0");
    let mut old = export(&[[default_provider(), resource(&[RING], "a::b$c", json!({}))], below].concat());
    (old["version"], old["deployment"]["snippets"]) = (json!(4), snippets);

    let new = rewrite(&old, &Selection::default());
    let (below, snippets) = state(NEW_RING, VERSION);
    assert_eq!(new.resources[2..], below);
    assert_eq!(new.export["deployment"]["snippets"], snippets);
}

#[test]
fn replaced_resources_and_pending_operations_move_with_their_urn() {
    let condemned = resource(&[KEY], "key", json!({"id": "old", "delete": true}));
    let mut old = export(&[default_provider(), resource(&[KEY], "key", json!({})), condemned]);
    let creating = resource(&[RING], "unborn", json!({"id": null, "dependencies": [urn(&[KEY], "key")]}));
    old["deployment"]["pending_operations"] = json!([{"resource": creating, "type": "creating"}]);

    let new = rewrite(&old, &Selection::default());
    assert_eq!(new.urns()[1..], [&urn(&[NEW_KEY], "key"); 2]);
    let fields = json!({"id": null, "provider": reference(&new.resources[0]), "dependencies": [urn(&[NEW_KEY], "key")]});
    let pending = json!([{"resource": resource(&[NEW_RING], "unborn", fields), "type": "creating"}]);
    assert_eq!(new.export["deployment"]["pending_operations"], pending);
    assert_has(&new.report, "forgets pending operations");
}

#[test]
fn a_selection_moves_only_what_it_names() {
    let (old, key) = (export(&ring_with_key()), urn(&[RING, KEY], "key"));
    let last = |selection| rewrite(&old, &selection).urns().last().unwrap().to_string();
    assert_eq!(last(only(&[" GCP:kms/keyring:KeyRing "], &[])), urn(&[NEW_RING, KEY], "key"));
    assert_eq!(last(only(&[NEW_KEY], &[])), urn(&[RING, NEW_KEY], "key"));
    assert_eq!(last(only(&[], &[&key])), urn(&[RING, NEW_KEY], "key"));
    assert_eq!(last(only(&[RING], &[&key])), urn(&[NEW_RING, NEW_KEY], "key"));

    let rings = rewrite(&old, &only(&[RING], &[]));
    assert_has(&rings.report, &format!("1 of {KEY}"));
    assert_eq!(rewrite(&rings.export, &only(&[], &[&key])).export, rewrite_all(&ring_with_key()).export);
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
    assert_eq!((&new.resources[1]["type"], &new.resources[1]["inputs"]), (&json!(NEW_KEY), &inputs));
}

#[test]
fn two_resources_never_end_up_with_one_urn() {
    let own = |types: &[&str], name, parent: Json| {
        resource(types, name, json!({"provider": null, "parent": parent}))
    };
    let mut old = ring_with_key();
    old.push(own(&[RING, NEW_KEY], "key", urn(&[RING], "ring").into()));
    let new = rewrite_all(&old);
    assert_eq!(new.urns()[3..], [urn(&[NEW_RING, KEY], "key"), urn(&[NEW_RING, NEW_KEY], "key")]);
    assert_has(&new.report, "two resources would be");

    // Only the children clash, so their parent has to stay.
    let mut old = ring_with_key()[..2].to_vec();
    old.push(own(&[NEW_RING], "other", Json::Null));
    old.push(own(&[RING, "x:y:Z"], "child", urn(&[RING], "ring").into()));
    old.push(own(&[NEW_RING, "x:y:Z"], "child", urn(&[NEW_RING], "other").into()));
    assert_eq!(rewrite_all(&old).resources, old);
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
    let deep = "[".repeat(200) + "\"5cf8f73096256a8f31e491e813e4eb8e\"" + &"]".repeat(200);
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
        (holding(resource(&[RING], "r", json!({"parent": 1}))), "`parent` is not a string"),
        (
            holding(resource(&[RING], "r", json!({"outputs": "DEEP"}))).replace("\"DEEP\"", &deep),
            "levels deep",
        ),
    ] {
        assert_has(&refusal(input.as_bytes()), complaint);
    }
    assert_has(&refusal(b"{\"\xe9\": 1}"), "not valid UTF-8");
}
