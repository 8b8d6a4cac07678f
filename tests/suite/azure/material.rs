//! Changes of a key that need new material.

use super::*;

fn released(rules: &str, immutable: bool) -> Json {
    json!({"releasePolicy": {"json": format!(r#"{{"version": "1.0.0", "anyOf": [{rules}]}}"#), "immutable": immutable}})
}

#[tokio::test(start_paused = true)]
async fn each_adds_one_version_and_deletes_nothing() {
    let table = [
        (json!({}), json!({"curve": "P-384"})),
        (json!({}), json!({"keyType": "RSA", "keySize": 2048})),
        (json!({"keyType": "RSA", "keySize": 2048}), json!({"keyType": "RSA", "keySize": 3072})),
        (json!({"expirationDate": "2090-01-01T00:00:00Z"}), json!({})),
        (json!({}), released("", false)),
        (released("", false), json!({})),
        (released("", true), released("{}", true)),
    ];
    for (before, after) in table {
        let (sim, mut stack) = world_with_vault();
        stack.setup.config = json!({"azurePurgeOnDestroy": true});
        stack.up(&[key(before)]).await.unwrap();
        let (old, program) = (stack.get("key").clone(), [key(after)]);
        let first = outside(&sim, "GET", &old.id, Json::Null);

        assert_eq!(stack.preview(&program).await.unwrap().0, [Step::Update]);
        assert_has(&stack.said(Severity::Warning), "adds a version with new material");
        sim.inject(Selector::matching("POST", "/create"), Fault::AppliedThenDropped);
        stack.up(&program).await.unwrap();
        assert_ne!(stack.get("key").outputs["publicKeyPem"], old.outputs["publicKeyPem"]);
        assert_eq!((versions_of(&sim, "keys/signer"), outside(&sim, "GET", &old.id, Json::Null)), (2, first));
        assert_eq!(stack.refresh().await.unwrap(), [Step::Same]);
        assert_eq!(stack.up(&program).await.unwrap(), [Step::Same]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_new_version_keeps_a_curve_that_the_program_leaves_unset() {
    let (_, mut stack) = world_with_vault();
    stack.up(&[key(json!({"curve": "P-521"}))]).await.unwrap();
    stack.up(&[key(released("", false))]).await.unwrap();
    assert_eq!(stack.get("key").outputs["curve"], "P-521");
}

#[tokio::test(start_paused = true)]
async fn a_change_that_an_edit_can_make_adds_no_version() {
    let (sim, mut stack) = world_with_vault();
    stack.up(&[key(released("", false))]).await.unwrap();
    stack.up(&[key(released("{}", true))]).await.unwrap();
    assert_eq!((versions_of(&sim, "keys/signer"), stack.said(Severity::Warning).as_str()), (1, ""));
}

#[tokio::test(start_paused = true)]
async fn a_version_of_another_kind_that_was_added_outside_causes_no_further_one() {
    let (sim, mut stack) = world_with_vault();
    stack.up(&[key(json!({"curve": "P-256"}))]).await.unwrap();
    outside(&sim, "POST", &format!("{KEY_URL}/create"), json!({"kty": "EC", "crv": "P-384"}));
    stack.up(&[key(json!({"curve": "P-256", "tags": {"team": "payments"}}))]).await.unwrap();
    assert_eq!(versions_of(&sim, "keys/signer"), 2);
}
