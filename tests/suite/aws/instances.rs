//! Launches that fail, and changes that need a stop.

use steady_tests::kit::values::{is_secret, secret};

use super::*;

#[tokio::test(start_paused = true)]
async fn no_capacity_is_shown_while_waiting_and_ends_at_the_deadline() {
    let (sim, mut stack) = world();
    set(&sim, |aws| aws.no_capacity = vec!["t3.micro".into()]);
    stack.timeout = Some(seconds(300));
    let started = Instant::now();
    let failure = stack.up(&[instance(json!({}))]).await.unwrap_err();
    failure.assert_says("timed out after 5m").assert_says("do not have sufficient t3.micro capacity");
    assert_has(&stack.said(Severity::Status), "InsufficientInstanceCapacity");
    assert!((seconds(300)..seconds(301)).contains(&started.elapsed()) && stack.entries.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_launch_that_terminates_says_why_and_leaves_no_state() {
    let (sim, mut stack) = world();
    set(&sim, |aws| {
        (aws.launch_failure, aws.transition) = (Some("Client.VolumeLimitExceeded".into()), seconds(5))
    });
    stack.up(&[instance(json!({}))]).await.unwrap_err().assert_says("Client.VolumeLimitExceeded");
    assert!(stack.entries.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_launch_that_times_out_while_pending_is_finished_and_not_replaced() {
    let disk = json!({"deviceName": "/dev/sdf", "encrypted": true, "tags": {"kind": "data"}});
    let program = [instance(json!({"ebsBlockDevices": [disk], "sourceDestCheck": false}))];
    let (sim, mut stack) = world();
    set(&sim, |aws| aws.transition = seconds(60));
    stack.timeout = Some(seconds(10));
    stack.up(&program).await.unwrap_err().assert_says("it is pending");
    stack.timeout = None;
    assert_eq!(stack.up(&program).await.unwrap(), [Step::Update]);
    let live = the(&sim, "instance");
    assert_eq!(
        (&live["sourceDestCheck"], &live["_volumes"]["/dev/sdf"][3]),
        (&json!(false), &json!({"kind": "data"}))
    );
    assert_eq!(stack.refresh().await.unwrap(), [Step::Same]);
}

#[tokio::test(start_paused = true)]
async fn the_preview_says_which_changes_need_a_stop() {
    let (_sim, stack) = deployed(&[instance(json!({"userData": "echo hi\n"}))]).await;
    for (inputs, step, said) in [
        (
            json!({"userData": "echo hi\n", "instanceType": "t3.small"}),
            Step::Update,
            "its type needs a stopped",
        ),
        (json!({"userData": "echo ho\n"}), Step::Update, "its user data needs a stopped"),
        (json!({"userData": "echo ho\n", "userDataReplaceOnChange": true}), Step::Replace, "terminates i-"),
        (json!({"userDataBase64": "ZWNobyBoaQo=", "userDataReplaceOnChange": true}), Step::Update, ""),
    ] {
        assert_eq!(stack.preview(&[instance(inputs)]).await.unwrap().0, [step]);
        let warned = stack.said(Severity::Warning);
        assert!(warned.contains(said) && warned.is_empty() == said.is_empty(), "{warned}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_change_that_cannot_work_does_not_stop_the_instance() {
    let protected =
        |inputs| [instance(with(&json!({"disableApiStop": true, "disableApiTermination": true}), &inputs))];
    let (sim, mut stack) = deployed(&protected(json!({}))).await;
    for (change, said) in [
        (json!({"instanceType": "t3.mikro"}), "InvalidInstanceType"),
        (json!({"instanceType": "t4g.micro"}), "cannot run this instance's x86_64 image"),
        (json!({"instanceType": "t3.small"}), "`disableApiStop` forbids"),
        (json!({"keyName": "other"}), "`disableApiTermination` protects"),
    ] {
        stack.up(&protected(change)).await.unwrap_err().assert_says(said);
    }
    assert_eq!(writes(&sim), 0);
    stack.destroy().await.unwrap_err().assert_says("forceDestroy");
}

#[tokio::test(start_paused = true)]
async fn an_instance_that_an_update_left_stopped_is_started_by_the_next() {
    let (sim, mut stack) = deployed(&[instance(json!({}))]).await;
    set(&sim, |aws| aws.no_capacity = vec!["t3.small".into()]);
    stack.timeout = Some(seconds(30));
    stack.up(&[instance(json!({"instanceType": "t3.small"}))]).await.unwrap_err().assert_says("is stopped");
    stack.refresh().await.unwrap();
    stack.up(&[instance(json!({}))]).await.unwrap();
    assert_eq!(the(&sim, "instance")["_state"], "running");
}

#[tokio::test(start_paused = true)]
async fn a_stale_read_does_not_make_a_running_instance_pass_for_stopped() {
    let of_type = |kind| [instance(json!({"instanceType": kind}))];
    let (twin, mut stack) = deployed(&of_type("t3.micro")).await;
    stack.up(&of_type("t3.small")).await.unwrap();
    let reads_of_a_restart = calls(&twin, "DescribeInstances");
    for skipped in [reads_of_a_restart, reads_of_a_restart + 1] {
        let (sim, mut stack) = deployed(&of_type("t3.micro")).await;
        sim.inject(Selector::action("DescribeInstances").skip(skipped), Fault::StaleRead);
        stack.up(&of_type("t3.small")).await.unwrap();
        stack.up(&of_type("t3.large")).await.unwrap();
        let stale = sim.requests().into_iter().find(|request| request.fault.is_some()).unwrap();
        assert_has(&String::from_utf8_lossy(&stale.reply), "<name>stopped</name>");
        let live = the(&sim, "instance");
        assert_eq!([&live["instanceType"], &live["_state"]], ["t3.large", "running"]);
    }
}

#[tokio::test(start_paused = true)]
async fn stop_protection_alone_refuses_a_replacement() {
    let with_key = |name| [instance(json!({"disableApiStop": true, "keyName": name}))];
    let (sim, mut stack) = deployed(&with_key("one")).await;
    stack.up(&with_key("other")).await.unwrap_err().assert_says("`disableApiStop` protects");
    assert_eq!(writes(&sim), 0);
}

#[tokio::test(start_paused = true)]
async fn stop_protection_refuses_a_delete_until_it_is_forced() {
    let (sim, mut stack) = deployed(&[instance(json!({}))]).await;
    let protection = json!({"InstanceId": stack.get("vm").id, "DisableApiStop": {"Value": true}});
    ec2(&sim, "ModifyInstanceAttribute", protection);
    stack.destroy().await.unwrap_err().assert_says("disableApiStop").assert_says("forceDestroy");
    stack.up(&[instance(json!({"forceDestroy": true}))]).await.unwrap();
    stack.destroy().await.unwrap();
    assert!(objects(&sim, "instance").is_empty());
}

#[tokio::test(start_paused = true)]
async fn the_metadata_service_is_turned_off_whether_or_not_other_options_may_go_with_that() {
    let options = |endpoint, hops| {
        [instance(json!({"metadataOptions": {"httpEndpoint": endpoint, "httpPutResponseHopLimit": hops}}))]
    };
    for strict in [false, true] {
        let (sim, mut stack) = deployed(&options("enabled", 1)).await;
        set(&sim, |aws| aws.strict_metadata_options = strict);
        let live = || {
            let live = &described(&sim)["MetadataOptions"];
            json!([live["HttpEndpoint"], live["HttpPutResponseHopLimit"]])
        };
        stack.up(&options("disabled", 2)).await.unwrap();
        assert_eq!(live(), json!(["disabled", 2]));
        assert_settled(&mut stack, &options("disabled", 2)).await;

        stack.up(&options("disabled", 3)).await.unwrap();
        assert_eq!(stack.said(Severity::Warning).contains("once `httpEndpoint` is enabled"), strict);
        assert_eq!(live()[1], stack.get("vm").outputs["metadataOptions"]["httpPutResponseHopLimit"]);
        stack.up(&options("enabled", 3)).await.unwrap();
        assert_eq!(live(), json!(["enabled", 3]));
    }
}

#[tokio::test(start_paused = true)]
async fn what_a_generic_module_leaves_blank_is_not_sent() {
    let (cpu, hops) = (json!({"coreCount": 0, "threadsPerCore": 0}), json!({"httpPutResponseHopLimit": 0}));
    let mut configuration = launch_configuration("");
    let blanks =
        json!({"metadataOptions": hops, "securityGroups": [""], "rootBlockDevice": {"encrypted": false}});
    configuration.inputs = with(&configuration.inputs, &blanks);
    let program = [
        instance(json!({
            "cpuOptions": cpu, "metadataOptions": hops, "instanceMarketOptions": {"spotOptions": {}},
            "creditSpecification": {"cpuCredits": ""}, "vpcSecurityGroupIds": [""], "ebsBlockDevices": [],
            "rootBlockDevice": {"encrypted": false, "kmsKeyId": ""}, "disableApiStop": false,
        })),
        template(json!({
            "cpuOptions": cpu, "metadataOptions": hops, "defaultVersion": 0, "vpcSecurityGroupIds": [""],
            "blockDeviceMappings": [{}], "tagSpecifications": [{"resourceType": "", "tags": {}}],
        })),
        configuration,
    ];
    let (sim, mut stack) = world();
    stack.up(&program).await.unwrap();
    for action in ["RunInstances", "CreateLaunchTemplate", "CreateLaunchConfiguration"] {
        let sent = sent(&sim, action);
        for blank in
            ["CpuOptions", "MetadataOptions", "Market", "SecurityGroup", "Encrypted", "DisableApiStop"]
        {
            assert!(!sent.contains(blank), "{sent}");
        }
    }
    assert_settled(&mut stack, &program).await;
}

#[tokio::test(start_paused = true)]
async fn a_launch_sets_the_credits_of_a_type_that_has_them() {
    for (kind, credits) in [("t3.micro", "unlimited"), ("m5.large", "standard")] {
        let program =
            [instance(json!({"instanceType": kind, "creditSpecification": {"cpuCredits": "unlimited"}}))];
        let (sim, mut stack) = deployed(&program).await;
        assert_eq!(the(&sim, "instance")["_credits"], credits);
        assert_settled(&mut stack, &program).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_templates_secret_user_data_is_secret_in_its_instance_too() {
    let program =
        [template(json!({"userData": secret("cGFzc3dvcmQ9aHVudGVyMg==")})), from_template(json!({}))];
    let (_sim, mut stack) = deployed(&program).await;
    assert!(is_secret(&stack.get("vm").outputs["userData"]));
    assert_settled(&mut stack, &program).await;
    assert!(is_secret(&stack.get("vm").outputs["userData"]));
}

#[tokio::test(start_paused = true)]
async fn empty_lists_empty_blocks_and_zeros_count_as_unset() {
    let disk = json!({"volumeSize": 0, "iops": 0, "throughput": 0});
    let program = [
        instance(json!({"securityGroups": [], "vpcSecurityGroupIds": [], "rootBlockDevice": disk})),
        template(json!({
            "iamInstanceProfile": {"name": null}, "metadataOptions": {}, "monitoring": {}, "cpuOptions": {},
            "creditSpecification": {}, "instanceMarketOptions": {"spotOptions": {}},
            "blockDeviceMappings": [{"deviceName": "/dev/sdf", "ebs": disk}],
        })),
    ];
    assert_settled(&mut deployed(&program).await.1, &program).await;
}

#[tokio::test(start_paused = true)]
async fn an_import_declares_nothing_that_follows_from_the_rest() {
    let (_sim, maker) = deployed(&[instance(json!({"rootBlockDevice": {"volumeType": "gp2"}}))]).await;
    let (id, mut stack) = (&maker.get("vm").id, Stack::with(maker.setup.clone()));
    assert!(stack.import("steady:aws/ec2:Instance", "vm", id).await.unwrap());
    let imported = stack.get("vm").clone();
    for path in ["/securityGroups", "/cpuOptions", "/rootBlockDevice/iops"] {
        assert!(
            imported.inputs.pointer(path).is_none() && imported.outputs.pointer(path).is_some(),
            "{path}"
        );
    }
}
