//! A deleted pool, provider or role holds its name.

use steady_tests::cases::gcp::iam::rewrite;

use super::*;

#[tokio::test(start_paused = true)]
async fn up_after_destroy_undeletes_a_pool_and_its_provider_as_declared() {
    for is_varied in [false, true] {
        let old = json!({"description": "old", "disabled": true});
        let (sim, mut stack) = deployed(&[pool(old.clone()), provider(old)]).await;
        set(&sim, |it| {
            (it.variations.undelete_all_providers, it.variations.providers_stay_active) =
                (is_varied, is_varied)
        });
        outside(
            &sim,
            "POST",
            &format!("{POOLS}/jobs/providers?workloadIdentityPoolProviderId=theirs"),
            issuer("https://theirs.test"),
        );
        stack.destroy().await.unwrap();
        assert_has(&stack.said(Severity::Warning), "took along the provider `theirs`");

        let program = [pool(json!({})), provider(json!({}))];
        stack.up(&program).await.unwrap();
        assert_has(&stack.said(Severity::Warning), "the provider `theirs`");
        for name in ["jobs", "jobs/providers/actions"] {
            let live = get(&sim, &format!("{POOLS}/{name}"));
            assert_eq!(
                [&live["state"], &live["description"], &live["disabled"]],
                [&json!("ACTIVE"), &Json::Null, &Json::Null]
            );
        }
        assert_settled(&mut stack, &program).await;

        outside(&sim, "DELETE", &format!("{POOLS}/jobs"), Json::Null);
        assert_eq!(stack.refresh().await.unwrap(), [Step::Delete; 2]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_live_pool_is_never_taken_and_a_deleted_one_only_if_the_setting_allows() {
    let (sim, mut stack) = deployed(&[pool(json!({}))]).await;
    sim.inject(Selector::matching("POST", "workloadIdentityPools"), Fault::NoAnswer);
    Stack::new(&sim).up(&[pool(json!({}))]).await.unwrap_err().assert_says("already exists and is live");
    stack.destroy().await.unwrap();
    stack.setup.config = json!({"gcpRecoverSoftDeleted": "never"});
    stack.up(&[pool(json!({}))]).await.unwrap_err().assert_says("gcpRecoverSoftDeleted");
}

#[tokio::test(start_paused = true)]
async fn a_role_is_undeleted_for_a_week_and_says_whose_grants_return() {
    let (sim, mut stack) = deployed(&[role(json!({}))]).await;
    let binding = json!({"role": stack.get("role").id, "members": ["user:ana@example.com"]});
    rewrite(&sim, PROJECT, |all| all.push(serde_json::from_value(binding.clone()).unwrap()));
    stack.destroy().await.unwrap();
    let program = [role(json!({"permissions": ["run.jobs.get"]}))];
    stack.up(&program).await.unwrap();
    assert_has(&stack.said(Severity::Warning), "deployer for user:ana@example.com");
    assert_eq!(get(&sim, &stack.get("role").id)["includedPermissions"], json!(["run.jobs.get"]));

    stack.destroy().await.unwrap();
    sim.advance(Duration::from_hours(8 * 24));
    let began = Instant::now();
    stack.up(&program).await.unwrap_err().assert_says("for 7 days").assert_says("another `roleId`");
    assert!(began.elapsed() < seconds(20));
}

#[tokio::test(start_paused = true)]
async fn generated_names_are_those_that_google_takes() {
    let long = "1 Role-and_Account with a name that is longer than either of them may be";
    let program = [role(json!({"roleId": null})), account(json!({"accountId": null}))];
    let (_sim, stack) =
        deployed(&program.map(|it| Declaration::new(&it.token, &format!("{long}{}", it.name), it.inputs)))
            .await;
    assert_has(&stack.entries[0].stored.id, "/roles/1_Role_and_Account_");
    assert_has(&stack.entries[1].stored.id, "/serviceAccounts/n1-role-and-account-");
}

#[tokio::test(start_paused = true)]
async fn a_shared_issuer_without_a_condition_fails_at_once() {
    let (_sim, mut stack) = deployed(&[pool(json!({}))]).await;
    let (open, began) = (provider(issuer("https://token.actions.githubusercontent.com")), Instant::now());
    stack.up(&[pool(json!({})), open]).await.unwrap_err().assert_says("needs an `attributeCondition`");
    assert!(began.elapsed() < seconds(5));
}

#[tokio::test(start_paused = true)]
async fn a_pool_is_not_deleted_around_a_provider_that_the_program_keeps() {
    let (sim, mut stack) = deployed(&[pool(json!({})), provider(json!({}))]).await;
    let moved = [pool(json!({"project": "elsewhere"})), provider(json!({}))];
    stack.up(&moved).await.unwrap_err().assert_says("the resource `provider` would end with it");
    assert_eq!(get(&sim, &format!("{POOLS}/jobs"))["state"], "ACTIVE");

    let both = [moved[0].clone(), provider(json!({"project": "${pool.project}"}))];
    stack.up(&both).await.unwrap();
    assert_eq!(get(&sim, &format!("{POOLS}/jobs"))["state"], "DELETED");
    assert_settled(&mut stack, &both).await;
}

#[tokio::test(start_paused = true)]
async fn an_abandoned_pool_may_leave_the_program_before_its_provider() {
    let kept = provider(json!({"workloadIdentityPoolId": "jobs"}));
    let (sim, mut stack) = deployed(&[pool(json!({"deletionPolicy": "ABANDON"})), kept.clone()]).await;
    assert_eq!(stack.up(&[kept]).await.unwrap(), [Step::Same, Step::Delete]);
    assert_eq!(get(&sim, &format!("{POOLS}/jobs"))["state"], "ACTIVE");
}

#[tokio::test(start_paused = true)]
async fn restore_brings_back_a_replaced_pool_for_the_provider_that_was_lost_with_it() {
    let program = [pool(json!({})), provider(json!({}))];
    let (sim, mut stack) = deployed(&program).await;
    let export = stack.export();
    stack.up(&[pool(json!({"workloadIdentityPoolId": "other"}))]).await.unwrap();
    stack.restore(&export).await.unwrap();
    assert_eq!(get(&sim, &format!("{POOLS}/jobs/providers/actions"))["state"], "ACTIVE");
    assert_settled(&mut stack, &program).await;
}
