//! Instances that steady did not launch. Their state says what EC2 showed, and not what was asked for.

use steady_tests::cases::aws::ec2::NEWER_IMAGE;

use super::*;

/// Launches an instance, and gives its state the outputs that pulumi-aws would have stored.
async fn inherited(sim: &Simulator, declared: &Declaration, theirs: impl Fn(&Json) -> Json) -> Stack {
    let mut stack = Stack::new(sim);
    stack.setup.config = json!({"ownerMark": false});
    stack.up(std::slice::from_ref(declared)).await.unwrap();
    let outputs = &mut stack.entries[0].stored.outputs;
    *outputs = with(&with(outputs, &json!({"__steady": null})), &theirs(outputs));
    sim.clear_requests();
    stack
}

/// Checks that nothing differs, whether a refresh or an `up` comes first.
async fn assert_taken_over(sim: &Simulator, stack: &mut Stack, declared: &Declaration) {
    let (entries, program) = (stack.entries.clone(), std::slice::from_ref(declared));
    assert_eq!(stack.up(program).await.unwrap(), [Step::Same]);
    stack.refresh().await.unwrap();
    assert_settled(stack, program).await;
    stack.entries = entries;
    stack.refresh().await.unwrap();
    assert_settled(stack, program).await;
    assert_eq!(writes(sim), 0);
}

fn public(on: bool) -> Declaration {
    instance(json!({"associatePublicIpAddress": on}))
}

fn stop(sim: &Simulator) {
    ec2(sim, "StopInstances", json!({"InstanceIds": [described(sim)["InstanceId"]]}));
}

fn give_elastic_ip(sim: &Simulator) {
    let address = &ec2(sim, "AllocateAddress", json!({"Domain": "vpc"}))["AllocationId"];
    ec2(
        sim,
        "AssociateAddress",
        json!({"AllocationId": address, "InstanceId": described(sim)["InstanceId"]}),
    );
}

type Disguise = (bool, fn(&Simulator), &'static str);

/// Whether the launch asked for an address, what hides that, and the instance's state then.
const DISGUISES: [Disguise; 2] = [(true, stop, "stopped"), (false, give_elastic_ip, "running")];

#[tokio::test(start_paused = true)]
async fn a_stop_or_an_elastic_ip_does_not_change_what_the_launch_asked_for() {
    for (asked, disguise, state) in DISGUISES {
        let sim = Simulator::new();
        let theirs = |_: &Json| json!({"associatePublicIpAddress": !asked, "instanceState": state});
        let mut stack = inherited(&sim, &public(asked), theirs).await;
        disguise(&sim);
        assert_taken_over(&sim, &mut stack, &public(asked)).await;
    }
}

#[tokio::test(start_paused = true)]
async fn nor_is_the_instance_replaced_where_no_record_of_the_launch_is_left() {
    for (asked, disguise, state) in DISGUISES {
        let sim = Simulator::new();
        let theirs = |_: &Json| json!({"associatePublicIpAddress": !asked, "instanceState": state});
        let mut direct = inherited(&sim, &public(asked), theirs).await;
        disguise(&sim);
        // A refresh by pulumi-aws rewrites the inputs too.
        direct.entries[0].stored.inputs["associatePublicIpAddress"] = json!(!asked);
        let (id, mut refreshed, mut imported) =
            (direct.get("vm").id.clone(), Stack::with(direct.setup.clone()), Stack::new(&sim));
        refreshed.entries = direct.entries.clone();
        refreshed.refresh().await.unwrap();
        import(&mut imported, "ec2:Instance", "vm", &json!(id)).await;
        for mut stack in [direct, refreshed, imported] {
            stack.up(&[public(asked)]).await.unwrap();
            stack.refresh().await.unwrap();
            assert_settled(&mut stack, &[public(asked)]).await;
            assert_eq!(stack.get("vm").id, id);
        }
        assert_eq!(writes(&sim), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn an_address_that_ec2_gave_goes_only_with_the_instance() {
    let (sim, maker) = deployed(&[public(true)]).await;
    let mut stack = Stack::new(&sim);
    import(&mut stack, "ec2:Instance", "vm", &json!(maker.get("vm").id)).await;
    assert_eq!(stack.preview(&[public(false)]).await.unwrap().0, [Step::Replace]);

    let sim = Simulator::new();
    let mut stack = inherited(&sim, &public(true), |_| json!({})).await;
    stack.up(&[public(false)]).await.unwrap_err().assert_says("only a new launch");
    stack.refresh().await.unwrap();
    assert_eq!(stack.preview(&[public(false)]).await.unwrap().0, [Step::Replace]);
}

#[tokio::test(start_paused = true)]
async fn what_ec2_resolved_is_what_the_program_named() {
    let sim = Simulator::new();
    let key = outside(&sim, "kms", "CreateKey", json!({}))["KeyMetadata"]["Arn"].clone();
    outside(&sim, "kms", "CreateAlias", json!({"AliasName": "alias/disks", "TargetKeyId": key}));
    ec2(&sim, "EnableEbsEncryptionByDefault", json!({}));
    ec2(
        &sim,
        "CreateLaunchTemplate",
        json!({"LaunchTemplateName": "base", "LaunchTemplateData": {"KeyName": "x"}}),
    );
    let group =
        ec2(&sim, "CreateSecurityGroup", json!({"GroupName": "app", "Description": "app"}))["GroupId"]
            .clone();
    let declared = instance(json!({
        "ami": "resolve:ssm:/images/latest", "launchTemplate": {"name": "base", "version": "$Latest"},
        "instanceType": "m5.large", "creditSpecification": {"cpuCredits": "unlimited"}, "securityGroups": [group],
        "ebsBlockDevices": [
            {"deviceName": "/dev/sdf", "encrypted": true, "kmsKeyId": "alias/disks"},
            {"deviceName": "/dev/sdg", "encrypted": false},
        ],
    }));
    let theirs = |ours: &Json| {
        let disks = &ours["ebsBlockDevices"];
        json!({
            "ami": NEWER_IMAGE, "launchTemplate": with(&ours["launchTemplate"], &json!({"version": "1"})),
            "creditSpecification": null, "securityGroups": [], "vpcSecurityGroupIds": [group],
            "ebsBlockDevices": [with(&disks[1], &json!({"encrypted": true})), with(&disks[0], &json!({"kmsKeyId": key}))],
        })
    };
    let mut stack = inherited(&sim, &declared, theirs).await;
    let changed = instance(with(&declared.inputs, &json!({"ami": IMAGE})));
    stack.preview(&[changed]).await.unwrap_err().assert_says("a takeover never replaces");
    assert_taken_over(&sim, &mut stack, &declared).await;
}

#[tokio::test(start_paused = true)]
async fn blank_blocks_and_an_empty_list_of_volumes_ask_for_nothing() {
    let sim = Simulator::new();
    let launched =
        instance(json!({"instanceType": "m5.large", "ebsBlockDevices": [{"deviceName": "/dev/sdf"}]}));
    let mut stack = inherited(&sim, &launched, |_| json!({})).await;
    let blanks = json!({"ebsBlockDevices": [], "instanceMarketOptions": {}, "creditSpecification": {}});
    let stored = &mut stack.entries[0].stored.inputs;
    *stored = with(stored, &blanks);
    assert_taken_over(&sim, &mut stack, &instance(with(&launched.inputs, &blanks))).await;
}
