//! Other spellings of the same thing, blanks, and values that are new to steady.

use steady_sim::google::{PROJECT, PROJECT_NUMBER, VersionState};
use steady_sim::{Fault, Selector};
use steady_tests::kit::engine::Step::*;

use super::grants::*;
use super::*;

#[tokio::test(start_paused = true)]
async fn a_projects_number_in_replies_or_in_an_inherited_id_changes_nothing() {
    let (sim, program) = (Simulator::new(), with_version(rotating(), json!({})));
    sim.configure(|settings| settings.google.variations.names_by_number = true);
    let mut stack = Stack::new(&sim);
    stack.up(&program).await.unwrap();
    let stored = &mut stack.entries[2].stored;
    stored.id = stored.id.replace(PROJECT, PROJECT_NUMBER);
    assert_eq!(stack.refresh().await.unwrap(), [Same; 3]);
    assert_eq!(stack.up(&program).await.unwrap(), [Same; 3]);
}

#[tokio::test(start_paused = true)]
async fn a_grant_survives_a_move_to_its_projects_number_and_not_one_to_another_project() {
    let (sim, mut stack) = key_and_stack().await;
    let mut elsewhere = Stack::new(&sim);
    elsewhere.setup.config = json!({"gcpProject": "42"});
    elsewhere.up(&program(json!({}))).await.unwrap();
    for (project, expected) in
        [(PROJECT, &[ANA][..]), (PROJECT_NUMBER, &[ANA]), (PROJECT, &[ANA]), ("42", &[])]
    {
        let grant = changed(member("a", ANA), json!({"cryptoKeyId": KEY.replace(PROJECT, project)}));
        stack.up(&[grant]).await.unwrap();
        assert_eq!(holders(&sim), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_deleted_account_in_an_inherited_binding_is_no_change() {
    let ((_sim, mut stack), program) = (key_and_stack().await, [binding("a", json!([ANA]))]);
    stack.up(&program).await.unwrap();
    let members = json!(["user:Ana@example.com", format!("deleted:{APP}?uid=1")]);
    let stored = &mut stack.entries[0].stored;
    stored.outputs = with(&stored.outputs, &json!({"__steady": null, "members": members}));
    assert_eq!(stack.up(&program).await.unwrap(), [Same]);
}

#[tokio::test(start_paused = true)]
async fn a_withdrawn_grant_cannot_come_back_with_its_deleted_account() {
    for (before, after) in
        [(member("a", APP), vec![]), (binding("a", json!([APP])), vec![binding("a", json!([]))])]
    {
        let (sim, mut stack) = key_and_stack().await;
        stack.up(&[before]).await.unwrap();
        sim.google().delete_service_account("app@example.com");
        stack.up(&after).await.unwrap();
        assert_eq!(holders(&sim), [""; 0]);
    }
}

#[tokio::test(start_paused = true)]
async fn blank_blocks_are_unset() {
    let declare = |template: Json, options: Json, condition: Json| {
        let key = program(json!({"versionTemplate": template}));
        let mut program = with_version(key, json!({"externalProtectionLevelOptions": options}));
        let terms = json!({"cryptoKeyId": "${key.id}", "condition": condition});
        program.extend([member("a", ANA), binding("b", json!([ANA]))].map(|it| changed(it, terms.clone())));
        program
    };
    let blank = declare(
        json!({"algorithm": "", "protectionLevel": ""}),
        json!({"externalKeyUri": "", "ekmConnectionKeyPath": ""}),
        json!({"title": "", "expression": "", "description": ""}),
    );
    let (sim, mut stack) = deployed(&blank).await;
    assert_eq!((stack.refresh().await.unwrap(), holders(&sim)), (vec![Same; 5], vec![ANA.into()]));
    for unset in [json!({}), Json::Null] {
        assert_eq!(stack.up(&declare(unset.clone(), unset.clone(), unset)).await.unwrap(), [Same; 5]);
    }
}

/// Imports an object, and previews a program that declares what the import gave.
async fn assert_round_trip(stack: &mut Stack, kind: &str, id: &str) -> Json {
    let token = format!("steady:gcp/kms:{kind}");
    assert!(stack.import(&token, "it", id).await.unwrap());
    let inputs = with(&stack.get("it").inputs, &json!({"__imported": null}));
    assert_eq!(stack.preview(&[Declaration::new(&token, "it", inputs.clone())]).await.unwrap().0, [Same]);
    inputs
}

#[tokio::test(start_paused = true)]
async fn a_key_with_values_that_are_new_to_steady_is_imported_as_it_is() {
    let (sim, mut stack) = key_and_stack().await;
    let novel = json!({
        "purpose": "TELEPORT", "novel": 1,
        "versionTemplate": {"algorithm": "QUBIT_9", "protectionLevel": "ORBIT"},
        "keyAccessJustificationsPolicy": {"allowedAccessReasons": ["WHIM"]},
        "primary": {"name": version(1), "state": "ENTANGLED", "algorithm": "QUBIT_9"},
    });
    let body = with(&outside(&sim, "GET", KEY, Json::Null), &novel).to_string();
    sim.inject(Selector::any().forever(), Fault::Reply { status: 200, body });
    let inputs = assert_round_trip(&mut stack, "CryptoKey", KEY).await;
    assert_eq!(inputs["versionTemplate"], novel["versionTemplate"]);
}

#[tokio::test(start_paused = true)]
async fn an_import_declares_no_state_that_a_program_cannot_set() {
    let (sim, mut stack) = key_and_stack().await;
    sim.google().seed_versions(KEY, 1, VersionState::PendingImport).unwrap();
    assert_eq!(assert_round_trip(&mut stack, "CryptoKeyVersion", &version(2)).await["state"], Json::Null);
}
