//! What recordings of AWS show, and its documents hardly say.

use super::*;

#[tokio::test(start_paused = true)]
async fn a_key_with_imported_material_is_not_asked_for_its_rotation() {
    let (sim, mut stack) = world();
    let key = &outside(&sim, "kms", "CreateKey", json!({"Origin": "EXTERNAL"}))["KeyMetadata"]["KeyId"];
    let refusal = sim.aws().call("kms", "GetKeyRotationStatus", json!({"KeyId": key})).unwrap_err();
    assert_eq!(refusal["Code"], "UnsupportedOperationException");
    assert!(stack.import("steady:aws/kms:Key", "key", key.as_str().unwrap()).await.unwrap());
    assert_eq!(stack.refresh().await.unwrap(), [Step::Same]);
}

#[tokio::test(start_paused = true)]
async fn a_service_linked_role_stays_in_the_state_when_iam_refuses_its_delete() {
    let (sim, mut stack) = world();
    let made = outside(
        &sim,
        "iam",
        "CreateServiceLinkedRole",
        json!({"AWSServiceName": "autoscaling.amazonaws.com"}),
    );
    assert!(
        stack
            .import("steady:aws/iam:Role", "role", made["Role"]["RoleName"].as_str().unwrap())
            .await
            .unwrap()
    );
    stack.destroy().await.unwrap_err().assert_says("only modifiable by AWS");
    assert_eq!((stack.entries.len(), calls(&sim, "DeleteRole")), (1, 1));
}

#[tokio::test(start_paused = true)]
async fn an_import_has_all_the_terms_of_a_spot_request() {
    let terms = json!({
        "maxPrice": "0.05", "spotInstanceType": "persistent", "instanceInterruptionBehavior": "stop",
        "validUntil": "2099-01-01T00:00:00Z",
    });
    let market = json!({"marketType": "spot", "spotOptions": terms});
    let (sim, maker) = deployed(&[instance(json!({"instanceMarketOptions": market}))]).await;
    let mut stack = Stack::new(&sim);
    assert!(stack.import("steady:aws/ec2:Instance", "vm", &maker.get("vm").id).await.unwrap());
    assert_eq!(stack.get("vm").inputs["instanceMarketOptions"], market);
}

#[tokio::test(start_paused = true)]
async fn a_volume_keeps_its_default_throughput_when_it_grows() {
    let program = |size| [instance(json!({"rootBlockDevice": {"volumeType": "gp3", "volumeSize": size}}))];
    let (_, mut stack) = deployed(&program(10)).await;
    stack.up(&program(20)).await.unwrap();
    assert_eq!(stack.get("vm").outputs["rootBlockDevice"]["throughput"], 125);
    assert_settled(&mut stack, &program(20)).await;
}
