//! Reaching vaults.

use super::*;

#[tokio::test(start_paused = true)]
async fn a_live_secret_stays_in_the_state_whatever_lists_and_connections_do() {
    let (sim, mut stack) = world_with_vault();
    stack.up(&[secret(json!({}))]).await.unwrap();
    stack.setup.config = json!({"azureSubscriptionId": guid(1)});
    tune(&sim, |azure| azure.variations.stale_vault_lists = true);
    deny(&sim, "vaults/read");
    assert_eq!(stack.refresh().await.unwrap(), [Step::Same]);
    assert_eq!(stack.up(&[secret(json!({"value": "new"}))]).await.unwrap(), [Step::Update]);

    let page = Fault::Reply { status: 404, body: "<p>proxy</p>".into() };
    for fault in [Fault::Dropped, Fault::Forbidden, page] {
        sim.inject(Selector::path("/secrets/").forever(), fault);
        stack.refresh().await.unwrap_err();
        sim.clear_faults();
    }
    assert_eq!(stack.entries.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_secret_is_gone_with_its_vault_whatever_the_host_then_does() {
    for answers in [false, true] {
        let (sim, mut stack) = world_with_vault();
        tune(&sim, |azure| azure.variations.deleted_vault_answers = answers);
        stack.up(&[secret(json!({}))]).await.unwrap();
        outside(&sim, "DELETE", &vault_id("orders"), Json::Null);
        assert_eq!(stack.refresh().await.unwrap(), [Step::Delete]);
    }
}

#[tokio::test(start_paused = true)]
async fn no_secret_goes_to_a_namesake_in_another_group() {
    let (sim, mut stack) = world_with_vault();
    let elsewhere = json!({"keyVaultId": vault_id("orders").replace("/app/", "/other/")});
    stack.up(&[secret(elsewhere)]).await.unwrap_err().assert_says("ResourceNotFound");
    assert_eq!(writes(&sim), 0);
}

#[tokio::test(start_paused = true)]
async fn a_disabled_secret_still_exists() {
    let (sim, mut stack) = world_with_vault();
    stack.up(&[secret(json!({}))]).await.unwrap();
    outside(&sim, "PATCH", SECRET_URL, json!({"attributes": {"enabled": false}}));
    assert_eq!(stack.refresh().await.unwrap(), [Step::Same]);
    assert_has(&stack.said(Severity::Warning), "is disabled");
}

#[tokio::test(start_paused = true)]
async fn new_dns_and_a_new_role_are_waited_for() {
    let (sim, mut stack) = world();
    tune(&sim, |azure| (azure.dns, azure.grant_lag) = (seconds(120), seconds(240)));
    stack.up(&[vault(json!({"rbacAuthorizationEnabled": true})), secret(json!({}))]).await.unwrap();
    assert_has(&stack.said(Severity::Status), "DNS is not ready");
    assert_has(&stack.said(Severity::Status), "ForbiddenByRbac");
}

#[tokio::test(start_paused = true)]
async fn a_firewall_and_a_foreign_tenant_fail_at_once() {
    let table = [
        (json!({"networkAcls": {"defaultAction": "Deny"}}), "`networkAcls`"),
        (json!({"publicNetworkAccess": "Disabled"}), "private endpoint"),
        (json!({"tenantId": guid(1)}), "another tenant"),
    ];
    for (properties, advice) in table {
        let (sim, mut stack) = world();
        make_vault(&sim, "orders", properties);
        stack.up(&[secret(json!({}))]).await.unwrap_err().assert_says(advice);
        assert_eq!(count(&sim, |request| request.service == "keyvault"), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn an_unnamed_vault_gets_a_valid_name_in_a_subscription_that_is_not_registered() {
    let (sim, mut stack) = world();
    tune(&sim, |azure| azure.unregistered = ["Microsoft.KeyVault".into()].into());
    let unnamed =
        Declaration { name: "1st_vault--of a long line of them".into(), ..vault(json!({"name": null})) };
    stack.up(&[unnamed]).await.unwrap();
    let name = stack.entries[0].stored.outputs["name"].as_str().unwrap();
    assert!(name.len() == 24 && name.starts_with("n1stvaultofalong"), "{name}");
}

#[tokio::test(start_paused = true)]
async fn a_link_to_another_origin_is_not_followed() {
    let (sim, stack) = world_with_vault();
    let body = json!({"value": [], "nextLink": "https://spare.vault.azure.net/secrets"}).to_string();
    sim.inject(Selector::path("/secrets"), Fault::Reply { status: 200, body });
    let (session, args) =
        (Session::start(&stack.setup).await.unwrap(), json!({"keyVaultId": vault_id("orders")}));
    session.invoke("steady:azure/keyvault:getSecrets", &args).await.unwrap_err().assert_says("leads away");
}

#[tokio::test(start_paused = true)]
async fn a_disabled_key_is_refreshed_deleted_and_recovered_with_its_material() {
    for refused in [false, true] {
        let ((sim, mut stack), program) = (world_with_vault(), [key(json!({}))]);
        tune(&sim, |azure| azure.variations.disabled_keys_refused = refused);
        stack.up(&program).await.unwrap();
        let before = stack.get("key").outputs.clone();
        outside(&sim, "PATCH", KEY_URL, json!({"attributes": {"enabled": false}}));
        assert_eq!(stack.refresh().await.unwrap(), [Step::Same]);
        assert_eq!(stack.get("key").outputs, before);
        stack.destroy().await.unwrap();
        stack.up(&program).await.unwrap();
        assert_eq!((&stack.get("key").outputs["x"], versions_of(&sim, "keys/signer")), (&before["x"], 1));
    }
}

#[tokio::test(start_paused = true)]
async fn a_vault_inside_a_security_perimeter_is_not_public_and_stays_inside() {
    let (sim, mut stack) = world();
    let private = |tags: Json| [vault(json!({"publicNetworkAccessEnabled": false, "tags": tags}))];
    stack.up(&private(json!({}))).await.unwrap();
    outside(
        &sim,
        "PATCH",
        &vault_id("orders"),
        json!({"properties": {"publicNetworkAccess": "SecuredByPerimeter"}}),
    );
    assert_eq!(stack.refresh().await.unwrap(), [Step::Same]);
    stack.up(&private(json!({"a": "b"}))).await.unwrap();
    let live = outside(&sim, "GET", &vault_id("orders"), Json::Null);
    assert_eq!(live["properties"]["publicNetworkAccess"], "SecuredByPerimeter");
}
