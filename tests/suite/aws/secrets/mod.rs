//! Secrets Manager.

mod policies;
mod replicas;
mod revival;
mod values;

use steady_tests::cases::aws::secrets::{manager, readable_by};

use super::*;

fn secret(inputs: Json) -> Declaration {
    declare("secretsmanager:Secret", "secret", with(&json!({"name": "db"}), &inputs))
}

fn value(inputs: Json) -> Declaration {
    declare(
        "secretsmanager:SecretVersion",
        "value",
        with(&json!({"secretId": "${secret.id}", "secretString": "seed"}), &inputs),
    )
}

fn policy(principal: &str) -> Declaration {
    let inputs =
        json!({"secretArn": "${secret.arn}", "policy": readable_by(principal), "blockPublicPolicy": true});
    declare("secretsmanager:SecretPolicy", "policy", inputs)
}

fn current(sim: &Simulator) -> Json {
    manager(sim, "GetSecretValue", json!({"SecretId": "db"}))["SecretString"].clone()
}

fn description(sim: &Simulator) -> Json {
    manager(sim, "DescribeSecret", json!({"SecretId": "db"}))
}

fn rotate(sim: &Simulator, times: usize) {
    for turn in 1..=times {
        manager(sim, "PutSecretValue", json!({"SecretId": "db", "SecretString": format!("rotated {turn}")}));
    }
}

#[tokio::test(start_paused = true)]
async fn a_refresh_costs_two_requests_a_secret() {
    let numbered =
        |number| declare("secretsmanager:Secret", &format!("s{number}"), json!({"tags": {"a": "b"}}));
    let (sim, mut stack) = deployed(&(0..10).map(numbered).collect::<Vec<_>>()).await;
    stack.refresh().await.unwrap();
    assert_eq!(sim.request_count(), 2 * 10 + 1);
}

#[tokio::test(start_paused = true)]
async fn removing_the_key_goes_back_to_the_default_one() {
    let key = declare("kms:Key", "key", json!({}));
    let (sim, mut stack) =
        deployed(&[key, secret(json!({"kmsKeyId": "${key.arn}"})), value(json!({}))]).await;
    stack.up(&[secret(json!({})), value(json!({}))]).await.unwrap();
    assert_eq!((&description(&sim)["KmsKeyId"], current(&sim)), (&Json::Null, json!("seed")));
    assert_settled(&mut stack, &[secret(json!({"kmsKeyId": "alias/aws/secretsmanager"})), value(json!({}))])
        .await;
}

#[tokio::test(start_paused = true)]
async fn what_is_new_can_be_looked_up_at_once() {
    let (sim, mut stack) = world();
    set(&sim, |aws| aws.read_lag = seconds(12));
    stack
        .up(&[secret(json!({"description": "login"})), value(json!({})), policy("123456789012")])
        .await
        .unwrap();
    let session = stack.session();
    let found = session.invoke("steady:aws/secretsmanager:getSecret", &json!({"name": "db"})).await.unwrap();
    assert_eq!((&found["id"], &found["description"]), (&json!(stack.get("secret").id), &json!("login")));
    assert_has(found["policy"].as_str().unwrap(), "GetSecretValue");

    rotate(&sim, 1);
    let version = "steady:aws/secretsmanager:getSecretVersion";
    sim.advance(seconds(1));
    let newest = session.invoke(version, &json!({"secretId": "db"})).await.unwrap();
    assert_has(&newest["secretString"].to_string(), "rotated 1");
    let by_id = json!({"secretId": "db", "versionId": stack.get("value").outputs["versionId"]});
    assert_eq!(session.invoke(version, &by_id).await.unwrap()["versionStages"], json!(["AWSPREVIOUS"]));

    let began = Instant::now();
    session.invoke(version, &json!({"secretId": "typo"})).await.unwrap_err().assert_says("typo");
    assert!(began.elapsed() < seconds(60));
}

#[tokio::test(start_paused = true)]
async fn a_value_and_a_policy_follow_their_secret_to_another_region() {
    let in_region = |region| [secret(json!({"region": region})), value(json!({})), policy("123456789012")];
    let (_sim, mut stack) = deployed(&in_region("us-east-1")).await;
    let mut moved = in_region("eu-west-1");
    stack.up(&moved).await.unwrap();
    for name in ["value", "policy"] {
        assert_eq!(stack.get(name).outputs["region"], "eu-west-1");
    }
    assert_settled(&mut stack, &moved).await;

    moved[1] = value(json!({"region": "us-east-1"}));
    stack.up(&moved).await.unwrap_err().assert_says("but the secret is in eu-west-1");
}
