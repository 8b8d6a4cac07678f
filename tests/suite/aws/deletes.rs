//! Deletes: their order, and what they say about holders.

use super::*;

const POLICY_ARN: &str = "arn:aws:iam::123456789012:policy/p";

fn policy(action: &str) -> [Declaration; 1] {
    [declare("iam:Policy", "policy", json!({"name": "p", "policy": allowing(action)}))]
}

#[tokio::test(start_paused = true)]
async fn a_held_policy_names_its_holders_and_goes_once_they_let_go() {
    let (sim, mut stack) = world();
    for version in 0..7 {
        stack.up(&policy(&format!("s3:Action{version}"))).await.unwrap();
    }
    make_role(&sim, "attached");
    make_role(&sim, "bounded");
    let attachment = json!({"RoleName": "attached", "PolicyArn": POLICY_ARN});
    outside(&sim, "iam", "AttachRolePolicy", attachment.clone());
    outside(
        &sim,
        "iam",
        "PutRolePermissionsBoundary",
        json!({"RoleName": "bounded", "PermissionsBoundary": POLICY_ARN}),
    );
    sim.clear_requests();
    let failure = stack.destroy().await.unwrap_err();
    failure.assert_says("the role `attached` (attached), the role `bounded` (as its permissions boundary)");
    assert_eq!(writes(&sim), 0);

    set(&sim, |aws| aws.read_lag = seconds(10));
    outside(&sim, "iam", "DetachRolePolicy", attachment);
    outside(&sim, "iam", "DeleteRolePermissionsBoundary", json!({"RoleName": "bounded"}));
    stack.destroy().await.unwrap();
    assert!(objects(&sim, "policy").is_empty() && calls(&sim, "DeletePolicy") > 1);
}

#[tokio::test(start_paused = true)]
async fn others_policies_hold_a_role_unless_it_says_to_force() {
    let (sim, mut stack) = deployed(&[role(json!({}))]).await;
    outside(&sim, "iam", "AttachRolePolicy", json!({"RoleName": "app", "PolicyArn": READ_ONLY}));
    outside(&sim, "iam", "CreateInstanceProfile", json!({"InstanceProfileName": "web"}));
    outside(
        &sim,
        "iam",
        "AddRoleToInstanceProfile",
        json!({"InstanceProfileName": "web", "RoleName": "app"}),
    );
    stack.destroy().await.unwrap_err().assert_says(READ_ONLY).assert_says("forceDetachPolicies");
    assert_eq!(writes(&sim), 0);

    stack.up(&[role(json!({"forceDetachPolicies": true}))]).await.unwrap();
    stack.destroy().await.unwrap();
    assert!(objects(&sim, "role").is_empty());
}

#[tokio::test(start_paused = true)]
async fn an_attachment_that_is_still_declared_survives_the_others_delete() {
    let attachment =
        |name| declare("iam:RolePolicyAttachment", name, json!({"role": "app", "policyArn": READ_ONLY}));
    let (sim, mut stack) = deployed(&[role(json!({})), attachment("a"), attachment("b")]).await;
    for remaining in ["a", "renamed"] {
        stack.up(&[role(json!({})), attachment(remaining)]).await.unwrap();
        assert_eq!(the(&sim, "role")["managedPolicyArns"], json!([READ_ONLY]));
    }
    stack.up(&[role(json!({}))]).await.unwrap();
    assert_eq!(the(&sim, "role")["managedPolicyArns"], json!([]));
}

#[tokio::test(start_paused = true)]
async fn so_does_one_that_moves_into_a_role_with_a_generated_name() {
    let prefixed = |arns: Json| role(json!({"name": null, "namePrefix": "app-", "managedPolicyArns": arns}));
    let inputs = json!({"role": "${role.name}", "policyArn": READ_ONLY});
    let (sim, mut stack) =
        deployed(&[prefixed(Json::Null), declare("iam:RolePolicyAttachment", "it", inputs)]).await;
    stack.up(&[prefixed(json!([READ_ONLY]))]).await.unwrap();
    assert_eq!(the(&sim, "role")["managedPolicyArns"], json!([READ_ONLY]));
}

#[tokio::test(start_paused = true)]
async fn a_destroy_does_not_blame_an_attachment_that_it_has_removed() {
    let attached = declare("iam:RolePolicyAttachment", "it", json!({"role": "app", "policyArn": POLICY_ARN}));
    let [policy] = policy("s3:*");
    let (sim, mut stack) = deployed(&[role(json!({})), policy, attached]).await;
    set(&sim, |aws| aws.propagation = seconds(600));
    stack.destroy().await.unwrap();
    assert_eq!(sim.snapshot().aws, Default::default());
}

#[tokio::test(start_paused = true)]
async fn a_detach_does_not_hide_that_the_policy_is_the_same_roles_boundary() {
    let attached = declare("iam:RolePolicyAttachment", "it", json!({"role": "app", "policyArn": POLICY_ARN}));
    let ([policy], bounded) = (policy("s3:*"), role(json!({"permissionsBoundary": POLICY_ARN})));
    let (_sim, mut stack) = deployed(&[policy, bounded.clone(), attached]).await;
    stack.up(&[bounded]).await.unwrap_err().assert_says("`app` (as its permissions boundary)");
}

#[tokio::test(start_paused = true)]
async fn a_key_that_is_pending_deletion_counts_as_deleted() {
    let (sim, mut stack) = deployed(&[declare("kms:Key", "key", json!({"deletionWindowInDays": 7}))]).await;
    let entries = stack.entries.clone();
    stack.destroy().await.unwrap();
    assert_eq!(sim.requests().last().unwrap().body["PendingWindowInDays"], 7);
    let said = stack.said(Severity::Warning);
    assert_has(&said, "`pulumi-resource-steady restore`");

    stack.entries = entries.clone();
    stack.destroy().await.unwrap();
    assert_eq!(stack.said(Severity::Warning), said);
    stack.entries = entries;
    assert_eq!(stack.refresh().await.unwrap(), [Step::Delete]);
    assert_eq!(stack.said(Severity::Warning), said);
}

#[tokio::test(start_paused = true)]
async fn a_launch_configuration_in_use_names_its_group() {
    let (sim, mut stack) = deployed(&[launch_configuration("")]).await;
    let group = json!({
        "AutoScalingGroupName": "fleet", "LaunchConfigurationName": "lc", "MinSize": 0, "MaxSize": 0,
        "AvailabilityZones": ["us-east-1a"],
    });
    outside(&sim, "autoscaling", "CreateAutoScalingGroup", group);
    stack.destroy().await.unwrap_err().assert_says("AutoScalingGroup fleet");
}

#[tokio::test(start_paused = true)]
async fn a_mistyped_role_does_not_empty_a_profile() {
    let profile = |name| [role(json!({})), declare("iam:InstanceProfile", "profile", json!({"role": name}))];
    let (sim, mut stack) = deployed(&profile("app")).await;
    stack.up(&profile("apq")).await.unwrap_err().assert_says("IAM has no role `apq`");
    assert_eq!(writes(&sim), 0);
}
