//! Spot instances.

use super::*;

fn market(kind: &str) -> Json {
    json!({"instanceMarketOptions": {"marketType": "spot", "spotOptions": {"spotInstanceType": kind}}})
}

fn spot(kind: &str, inputs: Json) -> [Declaration; 1] {
    [instance(with(&market(kind), &inputs))]
}

#[tokio::test(start_paused = true)]
async fn what_a_spot_instance_cannot_do_is_said_at_preview_and_not_tried() {
    for (kind, change, said) in [
        ("one-time", json!({"userData": "echo hi\n"}), "`userDataReplaceOnChange`"),
        ("persistent", json!({"instanceType": "t3.small"}), "cannot change its type"),
    ] {
        let (sim, mut stack) = deployed(&spot(kind, json!({}))).await;
        stack.preview(&spot(kind, change.clone())).await.unwrap();
        assert_has(&stack.said(Severity::Warning), said);
        stack.up(&spot(kind, change)).await.unwrap_err().assert_says(said);
        assert_eq!(writes(&sim), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn one_that_a_template_made_is_left_running_and_is_not_started_later() {
    let program = |inputs| [template(market("one-time")), from_template(inputs)];
    let (sim, mut stack) = deployed(&program(json!({}))).await;
    stack.up(&program(json!({"instanceType": "t3.small"}))).await.unwrap_err().assert_says("its type");
    stack.up(&program(json!({"userData": "echo hi\n"}))).await.unwrap_err().assert_says("persistent");
    stack.up(&program(json!({}))).await.unwrap();
    assert_eq!((calls(&sim, "StopInstances"), calls(&sim, "StartInstances")), (1, 0));
}

#[tokio::test(start_paused = true)]
async fn a_persistent_one_starts_once_its_request_has_seen_the_stop() {
    let (sim, mut stack) = deployed(&spot("persistent", json!({}))).await;
    set(&sim, |aws| aws.read_lag = seconds(30));
    tokio::time::sleep(seconds(30)).await;
    stack.up(&spot("persistent", json!({"userData": "echo hi\n"}))).await.unwrap();
    assert!(calls(&sim, "StartInstances") > 1);
    assert_eq!(the(&sim, "instance")["_state"], "running");
}

#[tokio::test(start_paused = true)]
async fn a_request_does_not_leave_the_state_in_silence() {
    let program = spot("persistent", json!({}));
    let (sim, mut stack) = deployed(&program).await;
    ec2(&sim, "TerminateInstances", json!({"InstanceIds": [stack.get("vm").id]}));
    assert_eq!(stack.refresh().await.unwrap(), [Step::Delete]);
    assert_has(&stack.said(Severity::Warning), "--spot-instance-request-ids sir-");

    set(&sim, |aws| aws.launch_failure = Some("Client.InternalError".into()));
    stack.up(&program).await.unwrap_err().assert_says("the launch failed");
    assert_eq!(calls(&sim, "CancelSpotInstanceRequests"), 1);
}

#[tokio::test(start_paused = true)]
async fn one_that_an_empty_block_once_made_is_not_replaced() {
    let (_, mut stack) = deployed(&spot("one-time", json!({}))).await;
    let program = [instance(json!({"instanceMarketOptions": {}}))];
    stack.entries[0].stored.inputs["instanceMarketOptions"] = json!({});
    assert_settled(&mut stack, &program).await;
}
