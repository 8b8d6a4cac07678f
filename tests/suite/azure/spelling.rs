//! Another spelling of what was sent is no change, and a blank is no value.

use super::*;

fn respelling() -> (Simulator, Stack) {
    let (sim, stack) = world();
    tune(&sim, |azure| azure.variations.respells = true);
    (sim, stack)
}

/// Changes the state's outputs, as another provider or an earlier release may have written them.
fn restate(stack: &mut Stack, outputs: Json) {
    let stored = &mut stack.entries[0].stored.outputs;
    *stored = with(stored, &outputs);
}

fn attested(immutable: bool) -> Json {
    let rules = r#"{"anyOf": [{"authority": "https://a.example", "allOf": [{"claim": "c", "equals": true}, {"claim": "n", "equals": 2}]}]}"#;
    json!({"releasePolicy": {"json": rules, "immutable": immutable}})
}

#[tokio::test(start_paused = true)]
async fn a_release_policy_is_the_same_with_strings_for_its_other_values() {
    let (sim, mut stack) = respelling();
    make_vault(&sim, "orders", json!({}));
    stack.up(&[key(attested(true))]).await.unwrap();
    assert_settled(&mut stack, &[key(attested(true))]).await;
    stack.destroy().await.unwrap();
    stack.up(&[key(attested(true))]).await.unwrap();
    assert_eq!(versions_of(&sim, "keys/signer"), 1);
}

#[tokio::test(start_paused = true)]
async fn an_immutable_release_policy_is_not_sent_again() {
    let (sim, mut stack) = world_with_vault();
    tune(&sim, |azure| azure.variations.repeated_policy_refused = true);
    stack.up(&[key(attested(true))]).await.unwrap();
    stack.up(&[changed(&key(attested(true)), json!({"tags": {"team": "blue"}}))]).await.unwrap();
    stack.destroy().await.unwrap();
    stack.up(&[key(attested(true))]).await.unwrap();
    assert_eq!(versions_of(&sim, "keys/signer"), 1);
}

#[tokio::test(start_paused = true)]
async fn the_old_name_of_a_curve_is_that_curve() {
    let ((sim, mut stack), program) = (respelling(), [key(json!({"curve": "P-256K"}))]);
    make_vault(&sim, "orders", json!({}));
    stack.up(&program).await.unwrap();
    assert_eq!(stack.get("key").outputs["curve"], "P-256K");
    assert_has(stack.get("key").outputs["publicKeyPem"].as_str().unwrap(), "BEGIN PUBLIC KEY");
    restate(&mut stack, json!({"curve": "SECP256K1"}));
    assert_settled(&mut stack, &program).await;
}

#[tokio::test(start_paused = true)]
async fn a_period_is_compared_by_its_length() {
    let (sim, mut stack) = respelling();
    make_vault(&sim, "orders", json!({}));
    let lasting = |period| {
        [key(json!({"rotationPolicy": {"expireAfter": period, "automatic": {"timeBeforeExpiry": "P60D"}}}))]
    };
    stack.up(&lasting("P1Y")).await.unwrap();
    assert_settled(&mut stack, &lasting("P1Y")).await;
    assert_eq!(stack.up(&lasting("P360D")).await.unwrap(), [Step::Update]);
}

#[tokio::test(start_paused = true)]
async fn a_vault_and_its_policies_are_the_same_in_any_case() {
    let (_, mut stack) = respelling();
    let inline = |may: &str| json!([{"tenantId": TENANT, "objectId": "abcdef00-0000-4000-8000-000000000001", "keyPermissions": [may]}]);
    let firewall = json!({"bypass": "None", "defaultAction": "Deny", "ipRules": ["203.0.113.7"]});
    let program = [
        vault(
            json!({"location": "West Europe", "accessPolicies": inline("WrapKey"), "networkAcls": firewall}),
        ),
        policy(json!({"keyVaultId": vault_id("orders").to_uppercase()})),
    ];
    stack.up(&program).await.unwrap();
    assert_settled(&mut stack, &program).await;
    restate(&mut stack, json!({"skuName": "Standard", "accessPolicies": inline("wrapkey")}));
    assert_settled(&mut stack, &program).await;
    stack.destroy().await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_tags_name_is_the_same_in_any_case() {
    let program = |tags: Json| {
        let tags = json!({"tags": tags});
        let group =
            declare("core:ResourceGroup", "group", json!({"name": "g", "location": "eastus"}), tags.clone());
        [group, vault(tags.clone()), gallery(tags.clone()), image(tags.clone()), version(tags)]
    };
    let (_, mut stack) = respelling();
    stack.up(&program(json!({"Team": "blue"}))).await.unwrap();
    assert_eq!(stack.up(&program(json!({"team": "red"}))).await.unwrap(), [Step::Update; 5]);
    assert_settled(&mut stack, &program(json!({"team": "red"}))).await;
}

#[tokio::test(start_paused = true)]
async fn what_compute_fills_in_or_leaves_out_replaces_nothing() {
    let (_, mut stack) = respelling();
    let private = json!({"sharing": {"permission": "Private"}});
    let mut program = [gallery(private), image(json!({"hyperVGeneration": "V2"})), version(json!({}))];
    stack.up(&program).await.unwrap();
    assert_settled(&mut stack, &program).await;
    program[0] = gallery(json!({}));
    assert_settled(&mut stack, &program).await;
}

#[tokio::test(start_paused = true)]
async fn a_region_without_a_kind_of_storage_in_the_state_has_the_default() {
    let (sim, mut stack) = world();
    make_image(&sim, IMAGE);
    let region = json!({"name": "westeurope", "regionalReplicaCount": 1});
    let program = [version(json!({"targetRegions": [region]}))];
    stack.up(&program).await.unwrap();
    restate(&mut stack, json!({"targetRegions": [with(&region, &json!({"storageAccountType": ""}))]}));
    assert_settled(&mut stack, &program).await;
}

#[tokio::test(start_paused = true)]
async fn blanks_from_a_generic_module_mean_unset() {
    let (_, mut stack) = world();
    let plain = [
        vault(json!({})),
        policy(json!({"keyPermissions": ["All"]})),
        secret(json!({})),
        key(json!({})),
        key(json!({"name": "other", "rotationPolicy": {"expireAfter": "P90D"}})).renamed("other"),
        gallery(json!({"sharing": {"permission": "Groups"}})),
        image(json!({})),
        version(json!({"targetRegions": [{"name": "westeurope", "regionalReplicaCount": 1}]})),
    ];
    let blanks = [
        json!({"location": "", "networkAcls": {}, "softDeleteRetentionDays": 0, "tags": {}}),
        json!({"applicationId": "", "storagePermissions": [""]}),
        json!({"valueWo": "", "valueWoVersion": 0, "contentType": "", "expirationDate": ""}),
        json!({"keySize": 0, "curve": "", "rotationPolicy": {"automatic": {}}, "releasePolicy": {"json": ""}}),
        json!({"rotationPolicy": {"expireAfter": "P90D", "notifyBeforeExpiry": "", "automatic": {"timeBeforeExpiry": ""}}}),
        json!({"description": "", "sharing": {"permission": "Groups", "communityGallery": {}}}),
        json!({"purchasePlan": {"name": ""}, "architecture": "", "diskTypesNotAlloweds": [""]}),
        json!({"blobUri": "", "targetRegions": [{"name": "westeurope", "regionalReplicaCount": 1, "diskEncryptionSetId": ""}, {}]}),
    ];
    let blank: Vec<_> =
        plain.iter().zip(blanks).map(|(declaration, blanks)| changed(declaration, blanks)).collect();
    stack.up(&blank).await.unwrap();
    assert_settled(&mut stack, &blank).await;
    assert_settled(&mut stack, &plain).await;
}
