//! A value is written once, whatever becomes of it.

use super::*;

#[tokio::test(start_paused = true)]
async fn a_superseded_or_collected_value_is_never_written_again() {
    for labels in [Json::Null, json!(["AWSCURRENT"])] {
        let program = [secret(json!({})), value(json!({"versionStages": labels}))];
        let (sim, mut stack) = deployed(&program).await;
        let seed = json!({"SecretId": "db", "VersionId": stack.get("value").outputs["versionId"]});
        for rotations in [1, 2, 100] {
            rotate(&sim, rotations);
            sim.advance(Duration::from_hours(25));
            stack.refresh().await.unwrap();
            assert_settled(&mut stack, &program).await;
            assert_eq!(current(&sim), format!("rotated {rotations}"));
        }
        assert_has(
            &sim.aws().call("secretsmanager", "GetSecretValue", seed).unwrap_err().to_string(),
            "deleted",
        );
        assert_eq!(writes(&sim), 0);
        stack.destroy().await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn only_an_import_needs_to_read_a_value() {
    let (sim, mut stack) = world();
    set(&sim, |aws| aws.denied_actions = vec!["secretsmanager:GetSecretValue".into()]);
    let program = [secret(json!({})), value(json!({}))];
    stack.up(&program).await.unwrap();
    assert_settled(&mut stack, &program).await;
    stack.destroy().await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn the_quota_of_labels_fails_at_once() {
    let (_sim, mut stack) = deployed(&[secret(json!({}))]).await;
    let (labels, began) = (Json::from_iter((0..20).map(|number| format!("label{number}"))), Instant::now());
    let failure = stack.up(&[secret(json!({})), value(json!({"versionStages": labels}))]).await.unwrap_err();
    failure.assert_says("LimitExceededException");
    assert!(began.elapsed() < seconds(5));
}

#[tokio::test(start_paused = true)]
async fn a_write_only_value_is_written_when_its_number_changes() {
    let (sim, mut stack) = deployed(&[secret(json!({})), value(json!({}))]).await;
    let hidden = |text: &str, number: u8| {
        [
            secret(json!({})),
            value(json!({"secretString": null, "secretStringWo": text, "secretStringWoVersion": number})),
        ]
    };
    assert_eq!(stack.up(&hidden("seed", 1)).await.unwrap(), [Step::Same, Step::Update]);
    assert_settled(&mut stack, &hidden("next", 1)).await;
    assert_eq!(writes(&sim), 0);
    stack.up(&hidden("next", 2)).await.unwrap();
    assert_eq!(current(&sim), "next");
    let outputs = &stack.get("value").outputs;
    assert_eq!((&outputs["secretString"], &outputs["hasSecretStringWo"]), (&Json::Null, &json!(true)));
}

#[tokio::test(start_paused = true)]
async fn a_delete_takes_only_the_declared_labels_and_says_what_stays() {
    let (sim, mut stack) =
        deployed(&[secret(json!({})), value(json!({"versionStages": ["AWSCURRENT", "blue"]}))]).await;
    let version = stack.get("value").outputs["versionId"].as_str().unwrap().to_owned();
    manager(
        &sim,
        "UpdateSecretVersionStage",
        json!({"SecretId": "db", "VersionStage": "theirs", "MoveToVersionId": version}),
    );
    stack.up(&[secret(json!({}))]).await.unwrap();
    assert_has(&stack.said(Severity::Info), "stays the current value");
    assert_eq!(description(&sim)["VersionIdsToStages"][version], json!(["AWSCURRENT", "theirs"]));
}

#[tokio::test(start_paused = true)]
async fn a_new_value_keeps_the_labels_that_the_old_one_had() {
    let labelled = |text: &str| {
        [secret(json!({})), value(json!({"secretString": text, "versionStages": ["AWSCURRENT", "blue"]}))]
    };
    let (sim, mut stack) = deployed(&labelled("one")).await;
    stack.up(&labelled("two")).await.unwrap();
    assert_eq!(
        manager(&sim, "GetSecretValue", json!({"SecretId": "db", "VersionStage": "blue"}))["SecretString"],
        "two"
    );
}
