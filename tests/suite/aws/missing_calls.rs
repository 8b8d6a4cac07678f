//! Regions, accounts and roles that lack some of EC2's calls.

use super::*;

const FURTHER_READS: [&str; 6] = [
    "DescribeInstanceAttribute",
    "DescribeInstanceCreditSpecifications",
    "DescribeVolumes",
    "DescribeIamInstanceProfileAssociations",
    "DescribeInstanceTypes",
    "DescribeImages",
];

fn deny(sim: &Simulator, actions: &[&str]) {
    set(sim, |aws| aws.denied_actions = actions.iter().map(|action| format!("ec2:{action}")).collect());
}

fn withhold(sim: &Simulator, names: &[&str]) {
    set(sim, |aws| aws.unsupported = names.iter().map(|name| name.to_string()).collect());
}

#[tokio::test(start_paused = true)]
async fn an_instance_lives_without_the_reads_that_its_program_does_not_need() {
    for lack in [deny, withhold] {
        let (sim, mut stack) = world();
        make_profile(&sim, "web");
        lack(&sim, &FURTHER_READS);
        for kind in ["t3.micro", "t3.small"] {
            let program = [
                template(json!({"iamInstanceProfile": {"name": "web"}})),
                from_template(json!({"instanceType": kind, "disableApiTermination": false})),
            ];
            stack.up(&program).await.unwrap();
            assert_settled(&mut stack, &program).await;
        }
        let mut other = Stack::new(&sim);
        let declared = import(&mut other, "ec2:Instance", "vm", &json!(stack.get("vm").id)).await;
        assert_has(&other.said(Severity::Warning), "DescribeVolumes");
        assert_settled(&mut other, &[declared]).await;
        stack.destroy().await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn a_read_that_goes_missing_invents_no_drift_and_a_denial_hides_none() {
    let program = [instance(json!({
        "userData": "echo hi\n", "disableApiStop": true, "creditSpecification": {"cpuCredits": "unlimited"},
        "rootBlockDevice": {"volumeSize": 20, "encrypted": true, "tags": {"kind": "root"}},
    }))];
    let (sim, mut stack) = deployed(&program).await;
    let outputs = stack.get("vm").outputs.clone();
    withhold(&sim, &FURTHER_READS);
    assert_settled(&mut stack, &program).await;
    assert_eq!(stack.get("vm").outputs, outputs);

    withhold(&sim, &[]);
    for action in &FURTHER_READS[..3] {
        deny(&sim, &[action]);
        stack.refresh().await.unwrap_err().assert_says(action);
    }
}

#[tokio::test(start_paused = true)]
async fn a_partition_without_stop_protection_is_no_obstacle() {
    let (sim, mut stack) = world();
    withhold(&sim, &["disableApiStop", "DisableApiStop"]);
    let program =
        [instance(json!({"disableApiStop": false, "disableApiTermination": true, "forceDestroy": true}))];
    stack.up(&program).await.unwrap();
    assert_settled(&mut stack, &program).await;
    stack.destroy().await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn nor_is_one_whose_metadata_service_never_shows_tags() {
    let (sim, mut stack) = world();
    withhold(&sim, &["InstanceMetadataTags"]);
    for tokens in ["optional", "required"] {
        let program = [instance(
            json!({"metadataOptions": {"httpTokens": tokens, "instanceMetadataTags": "disabled"}}),
        )];
        stack.up(&program).await.unwrap();
        assert_settled(&mut stack, &program).await;
        assert_eq!(described(&sim)["MetadataOptions"]["HttpTokens"], tokens);
    }
}

#[tokio::test(start_paused = true)]
async fn a_delete_needs_no_permission_for_a_step_that_would_change_nothing() {
    let spot = json!({"instanceMarketOptions": {"marketType": "spot"}});
    for inputs in [json!({"forceDestroy": true}), spot] {
        let (sim, mut stack) = deployed(&[instance(inputs)]).await;
        deny(&sim, &["ModifyInstanceAttribute", "CancelSpotInstanceRequests"]);
        stack.destroy().await.unwrap();
    }
    let (sim, mut stack) = deployed(&[instance(json!({"forceDestroy": true, "disableApiStop": true}))]).await;
    deny(&sim, &["ModifyInstanceAttribute"]);
    stack.destroy().await.unwrap_err().assert_says("ModifyInstanceAttribute");
}

#[tokio::test(start_paused = true)]
async fn a_launch_configuration_is_imported_without_its_image() {
    let mut declared = launch_configuration("");
    declared.inputs["rootBlockDevice"] = json!({"volumeSize": 20});
    let (sim, _maker) = deployed(&[declared]).await;
    deny(&sim, &["DescribeImages"]);
    let mut stack = Stack::new(&sim);
    let declared = import(&mut stack, "ec2:LaunchConfiguration", "lc", &json!("lc")).await;
    assert_eq!(declared.inputs["ebsBlockDevices"][0]["volumeSize"], 20);
    assert_settled(&mut stack, &[declared]).await;
}

#[tokio::test(start_paused = true)]
async fn an_account_without_launch_configurations_is_pointed_to_templates() {
    let (sim, mut stack) = world();
    withhold(&sim, &["CreateLaunchConfiguration"]);
    stack.up(&[launch_configuration("")]).await.unwrap_err().assert_says("Use a `LaunchTemplate`");
    assert_eq!(writes(&sim), 1);
}
