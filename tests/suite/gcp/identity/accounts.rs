//! A new account is hard to see, and a namesake is someone else.

use steady_provider::repair::Outcome;

use super::*;

fn acting(member: &str) -> Declaration {
    let inputs = json!({"serviceAccountId": "${account.name}", "role": "roles/iam.serviceAccountUser", "member": member});
    declare("serviceaccount:IAMMember", "acting", inputs, json!({}))
}

#[tokio::test(start_paused = true)]
async fn a_new_account_is_made_once_and_stays_in_the_state_while_reads_miss_it() {
    for fault in [None, Some(Fault::AppliedThenDropped)] {
        let (sim, mut stack) = world();
        set(&sim, |it| it.identity_lag = seconds(90));
        if let Some(fault) = fault {
            sim.inject(Selector::matching("POST", "/serviceAccounts"), fault);
        }
        stack.up(&[account(json!({}))]).await.unwrap();
        assert_eq!(stack.refresh().await.unwrap(), [Step::Same]);
        stack.up(&[account(json!({"disabled": true}))]).await.unwrap();
        stack.destroy().await.unwrap();
        assert_eq!(Vec::from_iter(sim.snapshot().google.objects.values().map(|it| &it["_deleted"])), [true]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_quota_of_new_accounts_is_waited_out() {
    let numbered = |number| declare("serviceaccount:Account", &format!("a{number}"), json!({}), json!({}));
    let (sim, _stack) = deployed(&Vec::from_iter((0..12).map(numbered))).await;
    assert_eq!(sim.snapshot().google.objects.len(), 12);
}

#[tokio::test(start_paused = true)]
async fn a_preview_knows_the_address() {
    let (_, foreseen) = world().1.preview(&[account(json!({}))]).await.unwrap();
    assert_eq!(
        foreseen[0].stored.outputs["member"],
        "serviceAccount:deployer@steady-sim.iam.gserviceaccount.com"
    );
}

#[tokio::test(start_paused = true)]
async fn an_account_that_is_made_again_gets_its_grants_again() {
    let program = [account(json!({})), grant("grant", json!({})), acting("user:ana@example.com")];
    let (sim, mut stack) = deployed(&program).await;
    outside(&sim, "DELETE", &stack.get("account").id, Json::Null);
    assert_eq!(stack.refresh().await.unwrap(), [Step::Delete; 3]);
    stack.up(&program).await.unwrap();
    assert!(members(&sim).contains(&stack.get("account").outputs["member"].as_str().unwrap().into()));
}

#[tokio::test(start_paused = true)]
async fn a_namesake_is_noticed_and_not_deleted() {
    let (sim, mut stack) = deployed(&[account(json!({}))]).await;
    let id = stack.get("account").id.clone();
    outside(&sim, "DELETE", &id, Json::Null);
    steady_tests::cases::gcp::identity::make_account(&sim, "deployer");
    stack.destroy().await.unwrap();
    assert_has(&stack.said(Severity::Warning), "no longer the object");
    stack.up(&[account(json!({}))]).await.unwrap_err().assert_says("already exists");
    stack.up(&[account(json!({"createIgnoreAlreadyExists": true}))]).await.unwrap();
    assert_eq!(stack.get("account").outputs["uniqueId"], get(&sim, &id)["uniqueId"]);
}

#[tokio::test(start_paused = true)]
async fn a_forbidden_policy_is_gone_only_if_its_account_is() {
    let (sim, mut stack) = deployed(&[account(json!({})), acting("user:ana@example.com")]).await;
    set(&sim, |it| it.denied_permissions = ["iam.serviceAccounts.getIamPolicy".into()].into());
    stack.refresh().await.unwrap_err().assert_says("denied");
    set(&sim, |it| it.denied_permissions.clear());
    outside(&sim, "DELETE", &stack.get("account").id, Json::Null);
    stack.destroy().await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn restore_brings_back_the_same_identity_unless_another_has_its_address() {
    let (sim, mut stack) = deployed(&[account(json!({}))]).await;
    let (export, unique_id) = (stack.export(), stack.get("account").outputs["uniqueId"].clone());
    stack.destroy().await.unwrap();
    stack.up(&[account(json!({}))]).await.unwrap();
    assert_eq!(stack.restore(&export).await.unwrap()[0].outcome, Outcome::Lost);
    stack.destroy().await.unwrap();
    stack.restore(&export).await.unwrap();
    assert_eq!(get(&sim, &stack.get("account").id)["uniqueId"], unique_id);
}
