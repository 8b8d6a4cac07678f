//! Policies, roles, clouds and old vaults that forbid or lack something.

use super::*;

fn lack(sim: &Simulator, call: &str) {
    tune(sim, |azure| azure.unsupported.extend([call.into()]));
}

/// The vault `orders`, from before soft delete was the rule.
fn world_with_old_vault() -> (Simulator, Stack) {
    let (sim, stack) = world();
    tune(&sim, |azure| azure.variations.soft_delete_optional = true);
    make_vault(&sim, "orders", json!({}));
    (sim, stack)
}

#[tokio::test(start_paused = true)]
async fn a_vault_passes_the_policy_that_asks_for_soft_delete() {
    let (sim, mut stack) = world();
    tune(&sim, |azure| azure.soft_delete_required = true);
    stack.up(&[vault(json!({}))]).await.unwrap();
    stack.destroy().await.unwrap();
    stack.up(&[vault(json!({}))]).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn an_old_vault_gets_soft_delete_with_purge_protection() {
    let (_, mut stack) = world_with_old_vault();
    let declaration = imported(&mut stack, "keyvault:KeyVault", &vault_id("orders")).await;
    stack.up(&[changed(&declaration, json!({"purgeProtectionEnabled": true}))]).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn an_old_vault_can_be_recovered_after_its_delete_unless_a_purge_is_asked_for() {
    for purge in [false, true] {
        let (sim, mut stack) = world_with_old_vault();
        stack.setup.config = json!({"azurePurgeOnDestroy": purge});
        imported(&mut stack, "keyvault:KeyVault", &vault_id("orders")).await;
        stack.destroy().await.unwrap();
        sim.advance(seconds(1));
        let warned = stack.said(Severity::Warning);
        assert_eq!((sim.snapshot().azure.deleted_vaults.is_empty(), warned.is_empty()), (purge, purge));
        assert_eq!(warned.contains("`pulumi-resource-steady restore`"), !purge);
    }
}

#[tokio::test(start_paused = true)]
async fn what_is_in_an_old_vault_is_erased_only_if_a_purge_is_asked_for() {
    let (sim, mut stack) = world_with_old_vault();
    stack.up(&[secret(json!({})), key(json!({}))]).await.unwrap();
    outside(&sim, "DELETE", KEY_URL, Json::Null);
    assert_eq!(stack.refresh().await.unwrap(), [Step::Same, Step::Delete]);
    stack.destroy().await.unwrap_err().assert_says("enableSoftDelete=true");
    assert_eq!(versions_of(&sim, "secrets/password"), 1);
    stack.setup.config = json!({"azurePurgeOnDestroy": true});
    stack.destroy().await.unwrap();
    assert!(sim.snapshot().azure.items.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_key_does_without_reading_its_rotation_policy() {
    for restrict in [deny, lack] {
        for inputs in [json!({}), json!({"rotationPolicy": {"expireAfter": "P90D"}})] {
            let ((sim, mut stack), began) = (world_with_vault(), Instant::now());
            restrict(&sim, "keys/getRotationPolicy");
            stack.up(&[key(inputs.clone())]).await.unwrap();
            let program = [changed(&key(inputs), json!({"tags": {"team": "blue"}}))];
            stack.up(&program).await.unwrap();
            assert_settled(&mut stack, &program).await;
            stack.destroy().await.unwrap();
            stack.up(&program).await.unwrap();
            assert!(began.elapsed() < seconds(30));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_vault_is_gone_although_deleted_ones_cannot_be_read() {
    for restrict in [deny, lack] {
        let (sim, mut stack) = world();
        restrict(&sim, "deletedVaults/read");
        stack.up(&[vault(json!({}))]).await.unwrap();
        outside(&sim, "DELETE", &vault_id("orders"), Json::Null);
        assert_eq!(stack.refresh().await.unwrap(), [Step::Delete]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_gallery_that_is_shared_with_nobody_is_deleted_without_the_right_to_share() {
    let (sim, mut stack) = world();
    deny(&sim, "share/write");
    stack.up(&[gallery(json!({"sharing": {"permission": "Groups"}}))]).await.unwrap();
    stack.destroy().await.unwrap();
}
