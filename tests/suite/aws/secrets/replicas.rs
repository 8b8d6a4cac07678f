//! Replicas take time, and fail without an error.

use super::*;

fn replicated(regions: &[&str]) -> [Declaration; 1] {
    [secret(json!({"replicas": Json::from_iter(regions.iter().map(|region| json!({"region": region})))}))]
}

fn statuses(sim: &Simulator) -> Vec<String> {
    let all = description(sim)["ReplicationStatus"].as_array().cloned().unwrap_or_default();
    all.iter()
        .map(|it| format!("{} {}", it["Region"].as_str().unwrap(), it["Status"].as_str().unwrap()))
        .collect()
}

#[tokio::test(start_paused = true)]
async fn a_failed_replica_is_an_error_and_the_next_up_mends_it() {
    let (sim, mut stack) = world();
    set(&sim, |aws| aws.transition = seconds(40));
    let abroad =
        |action, params| sim.aws().in_region("eu-west-1").call("secretsmanager", action, params).unwrap();
    abroad("CreateSecret", json!({"Name": "db"}));
    let program = replicated(&["us-west-2", "eu-west-1"]);
    stack.up(&program).await.unwrap_err().assert_says("already exists in region eu-west-1");
    assert_eq!(description(&sim)["ARN"], stack.get("secret").id);

    abroad("DeleteSecret", json!({"SecretId": "db", "ForceDeleteWithoutRecovery": true}));
    assert_eq!(stack.up(&program).await.unwrap(), [Step::Update]);
    assert_eq!(statuses(&sim), ["us-west-2 InSync", "eu-west-1 InSync"]);
    assert_settled(&mut stack, &program).await;
    stack.destroy().await.unwrap();
    stack.up(&program).await.unwrap();
    assert_eq!(statuses(&sim).len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_replica_that_the_program_never_declared_is_left_alone() {
    let (sim, mut stack) = deployed(&replicated(&["us-west-2"])).await;
    manager(
        &sim,
        "ReplicateSecretToRegions",
        json!({"SecretId": "db", "AddReplicaRegions": [{"Region": "eu-west-1"}]}),
    );
    assert_settled(&mut stack, &replicated(&["us-west-2"])).await;
    stack.destroy().await.unwrap_err().assert_says("a replica in eu-west-1");
    assert_eq!(writes(&sim), 0);
    stack.up(&replicated(&[])).await.unwrap();
    assert_eq!(statuses(&sim), ["eu-west-1 InSync"]);
}
