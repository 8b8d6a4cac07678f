//! What takes Azure a while.

use super::*;

#[tokio::test(start_paused = true)]
async fn every_call_waits_for_a_policy_that_this_run_has_granted() {
    let may = |words: &[&str]| policy(json!({"secretPermissions": words}));
    let (sim, mut stack) = world();
    tune(&sim, |azure| azure.grant_lag = seconds(150));
    stack.up(&[vault(json!({})), may(&["Get", "Set"]), secret(json!({}))]).await.unwrap();

    stack.up(&[vault(json!({})), may(&["List"]), secret(json!({}))]).await.unwrap();
    sim.advance(seconds(150));
    stack.up(&[vault(json!({})), may(&["Get", "Set"]), secret(json!({"value": "new"}))]).await.unwrap();
    stack.up(&[vault(json!({})), may(&["Get", "Set", "Delete"])]).await.unwrap();
    stack.up(&[vault(json!({})), may(&["Get", "Set", "Recover"]), secret(json!({}))]).await.unwrap();

    // Without a new grant, a refusal is final.
    let began = Instant::now();
    stack.destroy().await.unwrap_err().assert_says("ForbiddenByPolicy");
    assert!(began.elapsed() < seconds(10));
}

#[tokio::test(start_paused = true)]
async fn a_firewall_that_this_run_has_opened_is_waited_for() {
    let admitting = |rules: Json| {
        let firewall = json!({"bypass": "None", "defaultAction": "Deny", "ipRules": rules});
        vault(json!({"rbacAuthorizationEnabled": true, "networkAcls": firewall}))
    };
    let (sim, mut stack) = world();
    tune(&sim, |azure| azure.grant_lag = seconds(40));
    stack.up(&[admitting(json!([]))]).await.unwrap();
    stack.up(&[admitting(json!(["203.0.113.7"])), secret(json!({}))]).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_purge_of_ten_minutes_outlasts_a_poll_that_times_out() {
    for may_read in [true, false] {
        let (sim, mut stack) = world();
        stack.setup.config = json!({"azurePurgeOnDestroy": true});
        tune(&sim, |azure| azure.purge = seconds(600));
        if !may_read {
            deny(&sim, "deletedVaults/read");
        }
        stack.up(&[vault(json!({}))]).await.unwrap();
        let body = json!({"error": {"code": "GatewayTimeout", "message": "No response."}}).to_string();
        sim.inject(Selector::path("operationResults").skip(3), Fault::Reply { status: 504, body });
        stack.destroy().await.unwrap();
        assert_eq!(
            (sim.snapshot().azure.deleted_vaults.len(), stack.said(Severity::Warning)),
            (0, "".into())
        );
        assert_eq!(count(&sim, |request| request.status == Some(504)), 1);
    }
}
