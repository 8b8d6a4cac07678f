//! Grants wait for what is new, and share their policy's writes.

use futures_util::{StreamExt, stream};

use super::*;

const POOL_MEMBER: &str =
    "principalSet://iam.googleapis.com/projects/123456789012/locations/global/workloadIdentityPools/jobs/*";

#[tokio::test(start_paused = true)]
async fn a_grant_waits_as_long_as_the_lag_for_what_the_run_has_made() {
    let on_account = json!({"serviceAccountId": "${account.name}", "role": "roles/iam.serviceAccountUser", "member": "user:ana@example.com"});
    for program in [
        [account(json!({})), grant("grant", json!({}))],
        [account(json!({})), declare("serviceaccount:IAMMember", "grant", on_account, json!({}))],
        [role(json!({})), grant("grant", json!({"role": "${role.name}", "member": "user:ana@example.com"}))],
        [pool(json!({})), grant("grant", json!({"member": POOL_MEMBER}))],
    ] {
        for lag in [0, 240] {
            let ((sim, mut stack), began) = (world(), Instant::now());
            set(&sim, |it| it.identity_lag = seconds(lag));
            stack.up(&program).await.unwrap();
            assert!(
                began.elapsed() < seconds(lag + lag / 10 + 4),
                "{:?} for {}",
                began.elapsed(),
                program[1].inputs
            );
            assert_eq!(members(&sim).len(), 1);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_typo_is_reported_after_a_short_grace() {
    for (inputs, words) in [
        (json!({"member": "serviceAccount:typo@example.com"}), "cannot see serviceAccount:typo@example.com"),
        (json!({"member": POOL_MEMBER}), "cannot see the pool jobs"),
        (
            json!({"member": "user:ana@example.com", "role": "projects/steady-sim/roles/typo"}),
            "cannot see the role typo",
        ),
    ] {
        let ((sim, mut stack), began) = (world(), Instant::now());
        set(&sim, |it| {
            _ = it.service_accounts.insert("typo@example.com".into(), steady_sim::google::Account::Unknown)
        });
        stack.up(&[grant("grant", inputs)]).await.unwrap_err().assert_says(words);
        assert!(began.elapsed() < seconds(45));
    }
}

#[tokio::test(start_paused = true)]
async fn two_hundred_grants_take_at_most_twenty_writes_and_keep_the_rest() {
    let (sim, stack) = world();
    let theirs = json!({"role": "roles/owner", "members": ["user:ana@example.com"], "condition": {"title": "t", "expression": "true"}});
    let policy = json!({"version": 3, "bindings": [theirs], "auditConfigs": [{"service": "allServices"}]});
    outside(
        &sim,
        "POST",
        &format!("{PROJECT}:setIamPolicy"),
        json!({"policy": policy, "updateMask": "bindings,auditConfigs"}),
    );
    let session = Session::start(&stack.setup).await.unwrap();
    let calls = stream::iter(0..200).map(async |number| {
        let it = grant(&format!("g{number}"), json!({"member": format!("group:g{number}@example.com")}));
        session.check_and_create(&Session::urn(&it.token, &it.name), &it.inputs).await.unwrap()
    });
    calls.buffer_unordered(64).count().await;
    let kept = &sim.snapshot().google.policies[PROJECT];
    assert_eq!(
        (members(&sim).len(), kept.audit_configs.len(), kept.bindings[0].condition.is_some()),
        (201, 1, true)
    );
    assert!(writes(&sim) <= 20, "{}", writes(&sim));
}

#[tokio::test(start_paused = true)]
async fn the_grants_that_wait_for_one_account_ask_together() {
    let (sim, stack) = world();
    set(&sim, |it| it.identity_lag = seconds(60));
    let (session, made) = (Session::start(&stack.setup).await.unwrap(), account(json!({})));
    let member = session
        .check_and_create(&Session::urn(&made.token, "a"), &made.inputs)
        .await
        .unwrap()
        .outputs["member"]
        .clone();
    let calls = stream::iter(0..60).map(async |number| {
        let it = grant(&format!("g{number}"), json!({"member": member, "role": format!("roles/r{number}")}));
        session.check_and_create(&Session::urn(&it.token, &it.name), &it.inputs).await.unwrap()
    });
    calls.buffer_unordered(64).count().await;
    assert!(members(&sim).len() == 60 && writes(&sim) <= 40, "{}", writes(&sim));
}
