//! Reaching vaults, and their access policies.

use futures_util::future::join_all;
use steady_sim::{Fault, Selector};

use super::*;

fn principals(sim: &Simulator) -> usize {
    outside(sim, "GET", &vault_id("orders"), Json::Null)["properties"]["accessPolicies"]
        .as_array()
        .unwrap()
        .len()
}

fn guid(number: usize) -> String {
    format!("00000000-0000-4000-8000-{number:012}")
}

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
async fn policies_written_in_parallel_by_two_processes_all_arrive() {
    let (sim, stack) = world_with_vault();
    tune(&sim, |azure| azure.vault_busy = Duration::from_millis(300));
    let sessions = [Session::start(&stack.setup).await.unwrap(), Session::start(&stack.setup).await.unwrap()];
    let create = async |number: usize| {
        let inputs = policy(json!({"objectId": guid(number)})).inputs;
        sessions[number % 2].check_and_create(&Session::urn(POLICY, &guid(number)), &inputs).await.unwrap()
    };
    join_all((0..30).map(create)).await;
    assert!(count(&sim, |request| request.status == Some(409)) > 0);
    assert_eq!(principals(&sim), 30);
}

#[tokio::test(start_paused = true)]
async fn updating_a_vault_keeps_the_policies_of_separate_resources() {
    let inline =
        |number| json!([{"tenantId": TENANT, "objectId": guid(number), "secretPermissions": ["Get"]}]);
    for (first, second, total) in
        [(Json::Null, Json::Null, 1), (inline(1), inline(2), 2), (inline(1), json!([]), 1)]
    {
        let (sim, mut stack) = world();
        stack.up(&[vault(json!({"accessPolicies": first})), policy(json!({}))]).await.unwrap();
        assert_eq!(stack.refresh().await.unwrap(), [Step::Same; 2]);
        let program = [vault(json!({"accessPolicies": second, "skuName": "premium"})), policy(json!({}))];
        assert_eq!(stack.up(&program).await.unwrap(), [Step::Update, Step::Same]);
        assert_eq!((principals(&sim), stack.refresh().await.unwrap()), (total, vec![Step::Same; 2]));
    }
}

#[tokio::test(start_paused = true)]
async fn an_empty_list_clears_the_policies() {
    let (sim, mut stack) = world();
    stack.up(&[vault(json!({})), policy(json!({}))]).await.unwrap();
    stack.entries.pop();
    stack.refresh().await.unwrap();
    stack.up(&[vault(json!({"accessPolicies": []}))]).await.unwrap();
    assert_eq!(principals(&sim), 0);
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
