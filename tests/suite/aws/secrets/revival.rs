//! A deleted secret holds its name.

use steady_provider::repair::Outcome;

use super::*;

#[tokio::test(start_paused = true)]
async fn up_after_destroy_restores_the_secret_and_makes_it_as_declared() {
    for (by_request, hides_tags) in [(false, false), (true, true)] {
        let old = secret(json!({"description": "old", "tags": {"stale": "yes"}}));
        let (sim, mut stack) = deployed(&[old, value(json!({})), policy("123456789012")]).await;
        set(&sim, |aws| (aws.dates_deletion_by_request, aws.hides_scheduled_tags) = (by_request, hides_tags));
        set(&sim, |aws| aws.read_lag = seconds(5));
        let arn = stack.get("secret").id.clone();
        stack.destroy().await.unwrap();
        assert_has(&stack.said(Severity::Warning), "can be restored until");

        let program = [
            secret(json!({"tags": {"team": "blue"}})),
            value(json!({"secretString": "new"})),
            policy("210987654321"),
        ];
        stack.up(&program).await.unwrap();
        assert_has(&stack.said(Severity::Info), "has been restored");
        assert_eq!((&stack.get("secret").id, current(&sim)), (&arn, json!("new")));
        let live = the(&sim, "secret");
        assert_eq!((&live["description"], &live["tagsAll"]), (&Json::Null, &json!({"team": "blue"})));
        assert_settled(&mut stack, &program).await;
        assert!(sim.requests().iter().all(|it| it.body.get("ForceDeleteWithoutRecovery").is_none()));
    }
}

#[tokio::test(start_paused = true)]
async fn anothers_scheduled_secret_is_neither_restored_nor_purged() {
    let theirs = declare("secretsmanager:Secret", "theirs", json!({"name": "db"}));
    let (sim, mut stack) = deployed(&[theirs]).await;
    stack.destroy().await.unwrap();
    let began = Instant::now();
    stack.up(&[secret(json!({}))]).await.unwrap_err().assert_says("awsRecoverSoftDeleted");
    assert!(began.elapsed() < seconds(60) && description(&sim)["DeletedDate"].is_string());

    stack.setup.config = json!({"awsRecoverSoftDeleted": "always"});
    stack.up(&[secret(json!({}))]).await.unwrap();
    stack.destroy().await.unwrap();
    stack.setup.config = json!({"awsRecoverSoftDeleted": "never"});
    stack.up(&[secret(json!({}))]).await.unwrap_err().assert_says("scheduled for deletion");
}

#[tokio::test(start_paused = true)]
async fn a_create_waits_for_a_purge_to_free_the_name() {
    let program = [secret(json!({"recoveryWindowInDays": 0}))];
    let (sim, mut stack) = deployed(&program).await;
    set(&sim, |aws| aws.transition = seconds(90));
    let erased = stack.get("secret").id.clone();
    stack.destroy().await.unwrap();
    stack.up(&program).await.unwrap();
    assert_ne!(stack.get("secret").id, erased);
}

#[tokio::test(start_paused = true)]
async fn the_policy_and_the_values_of_a_scheduled_secret_count_as_gone() {
    let (sim, mut stack) =
        deployed(&[secret(json!({})), value(json!({"versionStages": ["blue"]})), policy("123456789012")])
            .await;
    manager(&sim, "DeleteSecret", json!({"SecretId": "db"}));
    let entries = stack.entries.clone();
    assert_eq!(stack.refresh().await.unwrap(), [Step::Delete; 3]);
    stack.entries = entries;
    stack.destroy().await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn restore_brings_back_the_rotated_value_with_its_key() {
    let program = [
        declare("kms:Key", "key", json!({})),
        secret(json!({"name": "db", "kmsKeyId": "${key.arn}"})),
        value(json!({})),
    ];
    let (sim, mut stack) = deployed(&program).await;
    rotate(&sim, 2);
    let export = stack.export();
    stack.destroy().await.unwrap();
    let findings = stack.restore(&export).await.unwrap();
    assert_eq!(findings.iter().filter(|it| it.outcome == Outcome::Restore).count(), 3);
    assert_eq!(stack.up(&program).await.unwrap(), [Step::Same; 3]);
    assert_eq!(current(&sim), "rotated 2");
}

#[tokio::test(start_paused = true)]
async fn a_secret_that_comes_back_under_a_new_key_says_what_depends_on_the_old_one() {
    let program =
        [declare("kms:Key", "key", json!({})), secret(json!({"kmsKeyId": "${key.arn}"})), value(json!({}))];
    let (sim, mut stack) = deployed(&program).await;
    let old = stack.get("key").id.clone();
    stack.destroy().await.unwrap();
    set(&sim, |aws| aws.refuses_partial_reencryption = true);
    stack.up(&program).await.unwrap_err().assert_says("`pulumi-resource-steady restore`");

    set(&sim, |aws| aws.refuses_partial_reencryption = false);
    stack.up(&program).await.unwrap();
    assert_has(&stack.said(Severity::Warning), &old);
    assert_eq!(current(&sim), "seed");
}
