//! What the lifecycle layer does for every resource, shown on one.

use serde_json::{Value as Json, json};
use steady_core::error::Result;
use steady_core::resource::{Deletion, Facts, Lead, Op, Prior, Reading, Resource, State, StateOf};
use steady_gcp::kms::Kms;
use steady_gcp::types::Settings;
use steady_gcp::types::gcp_kms::KeyRingInputs;
use steady_proto::pulumirpc::check_request::AutonamingOptions;
use steady_proto::pulumirpc::check_request::autonaming_options::Mode;
use steady_proto::pulumirpc::diff_response::DiffChanges;
use steady_proto::pulumirpc::property_diff::Kind;
use steady_proto::pulumirpc::{CheckRequest, CheckResponse};
use steady_sim::Simulator;
use steady_tests::kit::engine::Step::*;
use steady_tests::kit::engine::{Session, Setup, Stack, Stored, with_stand_in};
use steady_tests::kit::values::{UNKNOWN, from_struct, is_secret, secret, to_struct, with};
use tonic::Request;

use crate::gcp::kms::{KEY, RING, deployed, key, outside, program, ring, rotating};

const CRYPTO_KEY: &str = "steady:gcp/kms:CryptoKey";

fn urn() -> String {
    Session::urn(CRYPTO_KEY, "key")
}

async fn session() -> Session {
    Session::start(&Setup::new(&Simulator::new())).await.unwrap()
}

async fn check(name: &str, olds: Json, news: Json, autonaming: Option<(Mode, &str)>) -> CheckResponse {
    let request = CheckRequest {
        urn: Session::urn(CRYPTO_KEY, name),
        olds: to_struct(&olds),
        news: to_struct(&with(&json!({"keyRing": RING}), &news)),
        random_seed: vec![7; 32],
        autonaming: autonaming
            .map(|(mode, name)| AutonamingOptions { mode: mode.into(), proposed_name: name.into() }),
    };
    session().await.plugin.check(Request::new(request)).await.unwrap().into_inner()
}

#[tokio::test(start_paused = true)]
async fn check_lists_every_problem_with_its_path() {
    let news = json!({
        "keyRing": "a/../b", "rotationPerod": "1s", "rotationPeriod": "60s", "purpose": "ENCRYPT_DECRIPT",
        "labels": {"Team": "a", "b": "A", "steady-owner": "x"}, "versionTemplate": {"protectionLevel": 1},
    });
    let failures = check("key", json!({}), news, None).await.failures;
    let reason =
        |path: &str| failures.iter().find(|failure| failure.property == path).map_or("", |f| &f.reason);
    for (path, said) in [
        ("rotationPerod", "did you mean `rotationPeriod`?"),
        ("keyRing", "must be `projects/"),
        ("purpose", "did you mean `ENCRYPT_DECRYPT`?"),
        ("rotationPeriod", "must be from `86400s`"),
        ("labels.Team", "lower-case"),
        ("labels.b", "lower-case"),
        ("labels[\"steady-owner\"]", "reserved"),
        ("versionTemplate.algorithm", "is required"),
        ("versionTemplate.protectionLevel", "must be a string, not a number"),
    ] {
        assert!(reason(path).contains(said), "{path}: {failures:#?}");
    }
    assert_eq!(failures.len(), 9);
}

#[tokio::test(start_paused = true)]
async fn check_knows_which_settings_suit_a_purpose() {
    let template = json!({"algorithm": "EC_SIGN_P256_SHA256"});
    for (news, paths) in [
        (json!({"purpose": "MAC", "rotationPeriod": "86400s"}), vec!["rotationPeriod", "versionTemplate"]),
        (json!({"versionTemplate": template}), vec!["versionTemplate.algorithm"]),
        (json!({"versionTemplate": template, "purpose": UNKNOWN}), vec![]),
        (json!({"destroyScheduledDuration": "0s"}), vec!["destroyScheduledDuration"]),
        (json!({"destroyScheduledDuration": "0s", "importOnly": true}), vec![]),
    ] {
        let failures = check("key", json!({}), news, None).await.failures;
        assert_eq!(failures.iter().map(|failure| &failure.property).collect::<Vec<_>>(), paths);
    }
}

#[tokio::test(start_paused = true)]
async fn a_generated_name_fits_its_rules_and_then_stays() {
    let long = format!("my key.{}", "é".repeat(80));
    let first = from_struct(check(&long, json!({}), json!({}), None).await.inputs);
    let name = first["name"].as_str().unwrap();
    assert!(name.starts_with("my-key-") && name.len() == 63, "{name}");
    assert_eq!(first, from_struct(check(&long, json!({}), json!({}), None).await.inputs));
    assert_eq!(
        from_struct(check("key", json!({"name": "old"}), json!({}), None).await.inputs)["name"],
        "old"
    );
}

#[tokio::test(start_paused = true)]
async fn the_stacks_autonaming_setting_is_followed() {
    let named =
        async |olds, mode, name| from_struct(check("key", olds, json!({}), Some((mode, name))).await.inputs);
    assert_eq!(named(json!({}), Mode::Propose, "dev.key").await["name"], "dev-key");
    for (mode, name) in [(Mode::Enforce, "dev.key"), (Mode::Disable, "")] {
        assert_eq!(check("key", json!({}), json!({}), Some((mode, name))).await.failures[0].property, "name");
    }
    // A pattern with no random part is a fixed name.
    assert!(named(json!({"name": "k"}), Mode::Enforce, "k").await["__defaults"].is_null());
    assert_eq!(named(json!({"name": "k-1"}), Mode::Enforce, "k-2").await["__defaults"], json!(["name"]));
}

#[tokio::test(start_paused = true)]
async fn the_diff_is_detailed_and_goes_by_meaning() {
    let (_sim, stack) =
        deployed(&program(json!({"rotationPeriod": "86400s", "labels": {"a-b": "1", "c": "1"}}))).await;
    let (session, old) = (stack.session(), stack.get("key"));
    let diff = async |change| session.diff(&urn(), old, &with(&old.inputs, &change), &[]).await.unwrap();

    let respelt = json!({
        "rotationPeriod": "86400.0s", "keyRing": "GLOBAL/ring", "destroyScheduledDuration": "2592000s",
        "importOnly": false, "versionTemplate": {"algorithm": "google_symmetric_encryption"},
    });
    assert_eq!(diff(respelt).await.changes(), DiffChanges::DiffNone);

    let changed =
        diff(json!({"name": "other", "rotationPeriod": null, "labels": {"a-b": "2", "d": "1"}})).await;
    let mut kinds: Vec<_> =
        changed.detailed_diff.iter().map(|(path, diff)| (path.as_str(), diff.kind())).collect();
    kinds.sort();
    let expected = [
        ("labels.c", Kind::Delete),
        ("labels.d", Kind::Add),
        ("labels[\"a-b\"]", Kind::Update),
        ("name", Kind::UpdateReplace),
        ("rotationPeriod", Kind::Delete),
    ];
    assert_eq!(kinds, expected);
    assert_eq!(
        (changed.diffs.join(" "), changed.replaces.join(" ")),
        ("labels name rotationPeriod".into(), "name".into())
    );
    assert!(changed.has_detailed_diff && !changed.delete_before_replace);

    let hidden = diff(json!({"labels": secret(json!({"private": "1"}))})).await;
    assert_eq!(hidden.detailed_diff.keys().collect::<Vec<_>>(), ["labels"]);
}

#[tokio::test(start_paused = true)]
async fn a_replacement_is_never_refused_in_a_refresh_or_for_an_unknown() {
    let (_sim, stack) = deployed(&program(json!({}))).await;
    let (session, old) = (stack.session(), stack.get("key"));
    let unknown =
        session.diff(&urn(), old, &with(&old.inputs, &json!({"purpose": UNKNOWN})), &[]).await.unwrap();
    assert_eq!((unknown.changes(), unknown.replaces.len()), (DiffChanges::DiffSome, 0));

    let other = with(&old.inputs, &json!({"destroyScheduledDuration": "86400s"}));
    session.diff(&urn(), old, &other, &[]).await.unwrap_err();
    session.read(&urn(), old).await.unwrap();
    session.diff(&urn(), old, &other, &[]).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn an_update_leaves_ignored_properties_as_the_cloud_has_them() {
    let (sim, mut stack) = deployed(&rotating()).await;
    outside(&sim, "PATCH", &format!("{KEY}?updateMask=rotationPeriod"), json!({"rotationPeriod": "172800s"}));
    let before = key(&sim);
    let mut changed = program(json!({"rotationPeriod": "86400s", "labels": {"a": "1", "b": "1"}}));
    changed[1] = changed[1].clone().ignoring(&["rotationPeriod", "labels[\"b\"]"]);
    assert_eq!(stack.up(&changed).await.unwrap(), [Same, Update]);

    let after = key(&sim);
    assert_eq!(
        (after.rotation_period, after.next_rotation_time),
        (before.rotation_period, before.next_rotation_time)
    );
    assert!(after.labels.contains_key("a") && !after.labels.contains_key("b"));
}

#[tokio::test(start_paused = true)]
async fn ignoring_part_of_an_unset_input_changes_nothing() {
    let hsm = json!({"algorithm": "GOOGLE_SYMMETRIC_ENCRYPTION", "protectionLevel": "HSM"});
    let (_sim, mut stack) = deployed(&program(json!({"versionTemplate": hsm, "labels": {"a": "1"}}))).await;
    for path in ["versionTemplate.algorithm", "versionTemplate.protectionLevel"] {
        let mut unset = program(json!({}));
        unset[1] = unset[1].clone().ignoring(&[path, "labels.a"]);
        assert_eq!(stack.up(&unset).await.unwrap(), [Same, Same]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_key_is_not_deleted_ahead_of_a_ring_that_is_replaced() {
    let (_sim, stack) = deployed(&program(json!({}))).await;
    let (session, old) = (Session::start(&stack.setup).await.unwrap(), stack.get("key"));
    let moving = with(&old.inputs, &json!({"keyRing": UNKNOWN}));
    assert_eq!(session.diff(&urn(), old, &moving, &[]).await.unwrap().replaces, [""; 0]);

    // Its own step still previews the move.
    session.check(&urn(), &old.inputs, &moving).await.unwrap();
    assert_eq!(session.diff(&urn(), old, &moving, &[]).await.unwrap().replaces, ["keyRing"]);
}

#[tokio::test(start_paused = true)]
async fn another_default_project_replaces_nothing() {
    let short = [ring(), program(json!({"keyRing": "global/ring"})).remove(1)];
    let (_sim, mut stack) = deployed(&short).await;
    stack.setup.config = json!({"gcpProject": "elsewhere", "version": "9.9.9", "__internal": {}});
    assert_eq!(stack.up(&short).await.unwrap(), [Same, Same]);
    assert_eq!(stack.refresh().await.unwrap(), [Same, Same]);
}

#[tokio::test(start_paused = true)]
async fn get_reads_an_object_and_keeps_its_secret_arguments_secret() {
    let (_sim, stack) = deployed(&program(json!({"labels": {"a": "private"}}))).await;
    let arguments = json!({"labels": secret(json!({"a": "private"}))});
    let asked = Stored { id: "global/ring/key".into(), inputs: arguments.clone(), outputs: arguments };
    let found = stack.session().read(&urn(), &asked).await.unwrap().unwrap();
    assert_eq!((found.id.as_str(), &found.outputs["purpose"]), (KEY, &json!("ENCRYPT_DECRYPT")));
    assert!(is_secret(&found.outputs["labels"]) && is_secret(&found.inputs["labels"]));
}

#[tokio::test(start_paused = true)]
async fn bad_settings_are_refused_by_name() {
    let mut setup = Setup::new(&Simulator::new());
    setup.config = json!({"project": "p", "ownerMark": "maybe", "gcpDefaultLabels": "{"});
    setup.environment.insert("GOOGLE_KMS_CUSTOM_ENDPOINT".into(), "ftp://example".into());
    let refusal = Session::start(&setup).await.err().unwrap();
    refusal
        .assert_says("did you mean `steady:gcpProject`?")
        .assert_says("`steady:ownerMark` must be a boolean");
    refusal
        .assert_says("`steady:gcpDefaultLabels` must be a map")
        .assert_says("`GOOGLE_KMS_CUSTOM_ENDPOINT` must be an http");
}

#[tokio::test(start_paused = true)]
async fn state_from_a_newer_release_is_refused() {
    let (sim, mut stack) = deployed(&rotating()).await;
    stack.entries[1].stored.outputs["__steady"]["format"] = json!(2);
    stack.destroy().await.unwrap_err().assert_says("Upgrade steady");
    assert_eq!(sim.request_count(), 0);
}

#[tokio::test(start_paused = true)]
async fn values_past_the_limits_are_refused() {
    let session = session().await;
    let deep = (0..25).fold(json!("x"), |inner, _| json!([inner]));
    session
        .check(&urn(), &json!({}), &json!({"labels": deep}))
        .await
        .unwrap_err()
        .assert_says("`labels` is nested more");
    let large = json!({"name": "x".repeat(17 << 20)});
    session.check(&urn(), &json!({}), &large).await.unwrap_err().assert_says("larger than 16 MiB");
}

struct Panicking;

impl Resource for Panicking {
    type Inputs = KeyRingInputs;
    type Api = Kms;
    type Id = String;

    fn parse_id(text: &str, _settings: &Settings) -> Result<String> {
        Ok(text.into())
    }

    async fn create(op: &Op<'_, Self>, want: &KeyRingInputs) -> Result<StateOf<Self>> {
        let outputs = serde_json::from_value(json!({"name": "a", "location": "a", "project": "a"})).unwrap();
        op.exists(&State { id: "made".into(), outputs, facts: Facts::default() })?;
        panic!("in {}", want.location)
    }

    async fn locate(_op: &Op<'_, Self>, _want: &KeyRingInputs) -> Result<Vec<Lead>> {
        Ok(Vec::new())
    }

    async fn read(
        _op: &Op<'_, Self>,
        _id: &String,
        _prior: Option<&Prior>,
    ) -> Result<Reading<StateOf<Self>>> {
        panic!("in read")
    }

    async fn delete(_op: &Op<'_, Self>, _id: &String, _prior: &Prior) -> Result<Deletion> {
        Ok(Deletion::Done)
    }
}

#[tokio::test(start_paused = true)]
async fn a_panic_is_one_calls_error_and_loses_no_object() {
    let mut stack =
        Stack::with(Setup { catalog: with_stand_in::<Panicking>(), ..Setup::new(&Simulator::new()) });
    let mut ring = ring();
    ring.inputs["location"] = secret("hideout");
    stack
        .up(&[ring])
        .await
        .unwrap_err()
        .assert_says("the call panicked: in [secret]. This is a bug in steady");

    let (session, entry) = (stack.session(), &stack.entries[0]);
    session.read(&entry.urn, &entry.stored).await.unwrap_err().assert_says("in read");
    session.delete(&entry.urn, &entry.stored).await.unwrap();
}
