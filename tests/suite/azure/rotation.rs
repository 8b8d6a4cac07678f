//! What a rotation owns: a key's expiry, and which version is the current one.

use super::*;

const DATE: &str = "2090-01-01T00:00:00Z";

fn rotating(inputs: Json) -> Declaration {
    let policy = json!({"expireAfter": "P90D", "automatic": {"timeBeforeExpiry": "P30D"}});
    key(with(&json!({"rotationPolicy": policy}), &inputs))
}

fn rotate(sim: &Simulator) -> Json {
    outside(sim, "POST", &format!("{KEY_URL}/rotate"), Json::Null)
}

#[tokio::test(start_paused = true)]
async fn dropping_the_expiry_of_a_key_that_rotates_changes_nothing() {
    for (others, step) in [(json!({}), Step::Same), (json!({"tags": {"team": "blue"}}), Step::Update)] {
        let ((sim, mut stack), program) = (world_with_vault(), [rotating(others)]);
        stack.up(&[rotating(json!({"expirationDate": DATE}))]).await.unwrap();
        assert_eq!(stack.up(&program).await.unwrap(), [step]);
        assert_has(&stack.said(Severity::Warning), &format!("still expires at {DATE}"));
        assert_eq!(
            (versions_of(&sim, "keys/signer"), &stack.get("key").outputs["expirationDate"]),
            (1, &json!(DATE))
        );
        rotate(&sim);
        assert_settled(&mut stack, &program).await;
    }
}

#[tokio::test(start_paused = true)]
async fn so_it_does_if_the_policy_was_set_outside() {
    let (sim, mut stack) = world_with_vault();
    stack.up(&[key(json!({"expirationDate": DATE}))]).await.unwrap();
    outside(&sim, "PUT", &format!("{KEY_URL}/rotationpolicy"), json!({"attributes": {"expiryTime": "P90D"}}));
    stack.refresh().await.unwrap();
    assert_settled(&mut stack, &[key(json!({}))]).await;
}

#[tokio::test(start_paused = true)]
async fn a_policy_that_goes_gives_the_new_version_no_expiry() {
    for destroy in [false, true] {
        let (sim, mut stack) = world_with_vault();
        stack.up(&[rotating(json!({"expirationDate": DATE}))]).await.unwrap();
        if destroy {
            stack.destroy().await.unwrap();
        }
        stack.up(&[key(json!({}))]).await.unwrap();
        assert_eq!(live(&sim, KEY_URL)["attributes"]["exp"], Json::Null);
    }
}

#[tokio::test(start_paused = true)]
async fn a_rotated_key_is_recovered_with_its_material_unless_that_has_expired() {
    for (days, versions) in [(0, 2), (91, 3)] {
        let ((sim, mut stack), program) = (world_with_vault(), [rotating(json!({}))]);
        stack.up(&program).await.unwrap();
        rotate(&sim);
        sim.advance(seconds(days * 86_400));
        stack.destroy().await.unwrap();
        stack.up(&program).await.unwrap();
        assert_eq!(versions_of(&sim, "keys/signer"), versions);
    }
}

#[tokio::test(start_paused = true)]
async fn an_output_names_a_new_version_at_once_and_the_id_after_a_refresh() {
    let table = [
        (secret(json!({})), json!({"value": "new"}), SECRET_URL, "/id"),
        (key(json!({})), json!({"curve": "P-384"}), KEY_URL, "/key/kid"),
    ];
    for (first, change, url, at) in table {
        let (sim, mut stack) = world_with_vault();
        let (name, program) = (first.name.clone(), [changed(&first, change)]);
        stack.up(&[first]).await.unwrap();
        assert_eq!(stack.get(&name).outputs["versionedId"], stack.get(&name).id);
        let foreseen = stack.preview(&program).await.unwrap().1.remove(0).stored.outputs;
        assert_eq!(foreseen["versionedId"], steady_tests::kit::values::UNKNOWN);

        stack.up(&program).await.unwrap();
        let current = live(&sim, url).pointer(at).cloned().unwrap();
        assert_eq!(stack.get(&name).outputs["versionedId"], current);
        assert_settled(&mut stack, &program).await;
        assert_eq!(stack.get(&name).id, current);
    }
}

#[tokio::test(start_paused = true)]
async fn an_id_without_a_version_stays_so() {
    let (sim, mut stack) = world_with_vault();
    outside(&sim, "PUT", SECRET_URL, json!({"value": "hunter2"}));
    imported(&mut stack, "keyvault:Secret", SECRET_URL).await;
    stack.refresh().await.unwrap();
    assert_eq!(stack.get("it").id, SECRET_URL);
}

#[tokio::test(start_paused = true)]
async fn entries_that_name_two_versions_hold_one_key() {
    let (sim, mut stack) = world_with_vault();
    stack.up(&[key(json!({}))]).await.unwrap();
    let first = stack.get("key").id.clone();
    let newest = rotate(&sim)["key"]["kid"].take();
    stack.refresh().await.unwrap();
    assert_eq!(stack.get("key").id, newest);

    let moved = Declaration { import: Some(first), ..key(json!({})).renamed("moved") };
    assert_eq!(stack.up(&[moved]).await.unwrap(), [Step::Import, Step::Delete]);
    assert_eq!(live(&sim, KEY_URL)["key"]["kid"], newest);
}
