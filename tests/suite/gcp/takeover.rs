//! The lifecycle, on state in the established provider's shapes.

use serde_json::{Value as Json, json};
use steady_sim::Simulator;
use steady_tests::kit::engine::{Declaration, Entry, Session, Stack, Step, Stored};
use steady_tests::kit::values::{UNKNOWN, secret, with};

use crate::gcp::kms::{KEY, RING, outside, program, version, with_version};
use crate::support::writes;

/// How releases differ in the key's outputs.
fn releases() -> [Json; 3] {
    let labels = json!({"team": "a", "env": "prod", "goog-pulumi-provisioned": "true"});
    let labelled = json!({
        "effectiveLabels": secret(labels.clone()), "pulumiLabels": secret(labels), "cryptoKeyBackend": "",
        "primaries": [{"name": version(1), "state": "ENABLED"}],
    });
    let current = json!({"deletionPolicy": "DELETE", "__pulumi_raw_state_delta": {"obj": {"ps": {}}}});
    [json!({}), labelled.clone(), with(&labelled, &current)]
}

/// Its key was given a generated name.
fn declared(changes: Json) -> Vec<Declaration> {
    let mut declared = with_version(program(with(&json!({"labels": {"team": "a"}}), &changes)), json!({}));
    declared[1].inputs = with(&declared[1].inputs, &json!({"name": changes["name"]}));
    declared
}

/// The environment names another project than the objects'.
fn inherited(release: &Json) -> (Simulator, Stack) {
    let sim = Simulator::new();
    let labels = json!({"team": "a", "env": "prod", "goog-pulumi-provisioned": "true"});
    outside(&sim, "POST", "projects/steady-sim/locations/global/keyRings?keyRingId=ring", json!({}));
    let body = json!({"purpose": "ENCRYPT_DECRYPT", "labels": labels});
    outside(&sim, "POST", &format!("{RING}/cryptoKeys?cryptoKeyId=key"), body);
    outside(&sim, "POST", &format!("{KEY}/cryptoKeyVersions"), json!({}));

    let algorithm = json!({"algorithm": "GOOGLE_SYMMETRIC_ENCRYPTION", "protectionLevel": "SOFTWARE"});
    let key_inputs = json!({
        "__defaults": ["name", "purpose"], "name": "key", "purpose": "ENCRYPT_DECRYPT", "keyRing": RING,
        "labels": {"team": "a"},
    });
    let key_outputs = json!({
        "destroyScheduledDuration": "2592000s", "importOnly": false, "rotationPeriod": "",
        "versionTemplate": algorithm,
    });
    let version_outputs =
        json!({"name": version(2), "state": "ENABLED", "attestations": [], "generateTime": ""});
    let states = [
        (RING.into(), json!({"name": "ring", "location": "global"}), json!({"project": "steady-sim"})),
        (KEY.into(), key_inputs, with(&key_outputs, release)),
        (version(2), json!({"__defaults": [], "cryptoKey": KEY}), with(&version_outputs, &algorithm)),
    ];

    let mut stack = Stack::new(&sim);
    stack.setup.environment.insert("GOOGLE_PROJECT".into(), "elsewhere".into());
    for (Declaration { token, name, .. }, (id, inputs, more)) in declared(json!({})).iter().zip(states) {
        let bookkeeping = json!({"__defaults": null, "__meta": "{\"schema_version\":\"1\"}", "id": id});
        let mut outputs = with(&with(&inputs, &more), &bookkeeping);
        for unset in
            ["skipInitialVersionCreation", "keyAccessJustificationsPolicy", "externalProtectionLevelOptions"]
        {
            outputs[unset] = Json::Null;
        }
        stack.entries.push(Entry::new(name, Session::urn(token, name), Stored { id, inputs, outputs }));
    }
    (sim, stack)
}

fn is_destroyed(sim: &Simulator) -> bool {
    outside(sim, "GET", &version(1), Json::Null)["state"] == "DESTROY_SCHEDULED"
}

#[tokio::test(start_paused = true)]
async fn a_takeover_changes_nothing_before_or_after_a_refresh() {
    for release in releases() {
        // The oldest has no default labels to copy.
        let copied = release.get("pulumiLabels").map(|_| json!({"gcpDefaultLabels": {"env": "prod"}}));
        for config in copied.into_iter().chain([json!({})]) {
            let (sim, mut stack) = inherited(&release);
            stack.setup.config = config;
            assert_eq!(stack.up(&declared(json!({}))).await.unwrap(), [Step::Same; 3]);
            assert_eq!(sim.request_count(), 0);
            assert_eq!(stack.refresh().await.unwrap(), [Step::Same; 3]);
            assert_eq!(stack.up(&declared(json!({}))).await.unwrap(), [Step::Same; 3], "{release}");
            assert_eq!(writes(&sim), 0);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_update_keeps_the_default_labels_that_steady_was_not_told_of() {
    for release in releases() {
        let (sim, mut stack) = inherited(&release);
        let changed = declared(json!({"labels": {"tier": "1"}, "rotationPeriod": "86400s"}));
        assert_eq!(stack.up(&changed).await.unwrap(), [Step::Same, Step::Update, Step::Same]);
        let live = outside(&sim, "GET", KEY, Json::Null);
        assert_eq!(live["labels"], json!({"tier": "1", "env": "prod", "goog-pulumi-provisioned": "true"}));
        assert_eq!(live["rotationPeriod"], "86400s");
        assert_eq!(stack.up(&changed).await.unwrap(), [Step::Same; 3]);
    }
}

#[tokio::test(start_paused = true)]
async fn default_labels_that_are_copied_late_change_only_the_state() {
    let (sim, mut stack) = inherited(&releases()[2]);
    stack.refresh().await.unwrap();
    stack.setup.config = json!({"gcpDefaultLabels": {"env": "prod"}});
    assert_eq!(stack.up(&declared(json!({}))).await.unwrap()[1], Step::Update);
    assert_eq!(stack.up(&declared(json!({}))).await.unwrap(), [Step::Same; 3]);
    assert_eq!(writes(&sim), 0);
}

#[tokio::test(start_paused = true)]
async fn a_replacement_is_explained_until_steady_has_written_the_state() {
    let (sim, mut stack) = inherited(&releases()[2]);
    for change in [json!({"name": "other"}), json!({"destroyScheduledDuration": "86400s"})] {
        let refusal = stack.up(&declared(change)).await.unwrap_err();
        refusal.assert_says("a takeover never replaces").assert_says("pulumi refresh");
    }
    let (steps, _) = stack.preview(&declared(json!({"purpose": UNKNOWN}))).await.unwrap();
    assert!(!steps.contains(&Step::Replace));
    assert_eq!(sim.request_count(), 0);

    stack.refresh().await.unwrap();
    let (steps, _) = stack.preview(&declared(json!({"name": "other"}))).await.unwrap();
    assert_eq!(steps[1], Step::Replace);
}

#[tokio::test(start_paused = true)]
async fn a_delete_follows_the_stored_policy_or_else_the_setting() {
    let [oldest, _, current] = releases();
    for (release, setting, destroyed) in [
        (current.clone(), "DELETE", true),
        (oldest.clone(), "DELETE", true),
        (oldest, "ABANDON", false),
        (with(&current, &json!({"deletionPolicy": ""})), "ABANDON", false),
        (with(&current, &json!({"deletionPolicy": secret("ABANDON")})), "DELETE", false),
    ] {
        let (sim, mut stack) = inherited(&release);
        stack.setup.config = json!({"gcpDeletionPolicy": setting});
        stack.destroy().await.unwrap();
        assert_eq!(is_destroyed(&sim), destroyed, "{release}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_stored_policy_lasts_until_the_program_names_another() {
    let outputs = with(&releases()[2], &json!({"deletionPolicy": "PREVENT"}));
    let filled_in = json!({"deletionPolicy": "PREVENT", "__defaults": ["deletionPolicy", "name"]});
    for inputs in [json!({}), json!({"deletionPolicy": "PREVENT"}), filled_in] {
        let (sim, mut stack) = inherited(&outputs);
        stack.entries[1].stored.inputs = with(&stack.entries[1].stored.inputs, &inputs);
        // The version learns of the key's protection, which changes only its state.
        for version in [Step::Update, Step::Same] {
            assert_eq!(stack.up(&declared(json!({}))).await.unwrap(), [Step::Same, Step::Same, version]);
            assert_eq!(stack.refresh().await.unwrap(), [Step::Same; 3]);
        }
        assert_eq!(writes(&sim), 0);
        stack.up(&declared(json!({"rotationPeriod": "86400s"}))).await.unwrap();
        stack.destroy().await.unwrap_err().assert_says("PREVENT");
        assert!(!is_destroyed(&sim));

        stack.up(&declared(json!({"deletionPolicy": "DELETE"}))).await.unwrap();
        stack.destroy().await.unwrap();
        assert!(is_destroyed(&sim));
    }
}

#[tokio::test(start_paused = true)]
async fn a_policy_that_steady_wrote_ends_with_its_input_or_setting() {
    let prevent = json!({"deletionPolicy": "PREVENT"});
    for (inputs, config) in [(prevent, json!({})), (json!({}), json!({"gcpDeletionPolicy": "PREVENT"}))] {
        let sim = Simulator::new();
        let mut stack = Stack::new(&sim);
        stack.setup.config = config;
        stack.up(&program(inputs)).await.unwrap();
        stack.setup.config = json!({});
        assert_eq!(stack.up(&program(json!({}))).await.unwrap()[1], Step::Update);
        assert_eq!(stack.up(&program(json!({}))).await.unwrap()[1], Step::Same);
        stack.destroy().await.unwrap();
        assert!(is_destroyed(&sim));
    }
}

#[tokio::test(start_paused = true)]
async fn the_settings_policy_protects_with_or_without_a_refresh() {
    for (release, refresh) in releases().iter().flat_map(|release| [(release, false), (release, true)]) {
        let (sim, mut stack) = inherited(release);
        stack.setup.config = json!({"gcpDeletionPolicy": "PREVENT"});
        if refresh {
            stack.refresh().await.unwrap();
        }
        stack.destroy().await.unwrap_err().assert_says("PREVENT");
        assert!(!is_destroyed(&sim));
    }
}

#[tokio::test(start_paused = true)]
async fn a_key_that_went_back_is_known_by_the_mark_among_its_labels() {
    for (stored, destroyed) in [("ours", true), ("theirs", false)] {
        let (sim, mut stack) =
            inherited(&json!({"effectiveLabels": secret(json!({"steady-owner": stored}))}));
        outside(
            &sim,
            "PATCH",
            &format!("{KEY}?updateMask=labels"),
            json!({"labels": {"steady-owner": "ours"}}),
        );
        stack.destroy().await.unwrap();
        assert_eq!(is_destroyed(&sim), destroyed);
    }
}
