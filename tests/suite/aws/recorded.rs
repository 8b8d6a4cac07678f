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
