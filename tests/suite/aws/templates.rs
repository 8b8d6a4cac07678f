//! Launch templates that hold more than steady models.

use super::*;

/// A stack that has imported a template with this data, and the template's declaration.
async fn imported(data: &Json) -> (Simulator, Stack, Declaration) {
    let (sim, mut stack) = world();
    let made =
        ec2(&sim, "CreateLaunchTemplate", json!({"LaunchTemplateName": "base", "LaunchTemplateData": data}));
    let declared =
        import(&mut stack, "ec2:LaunchTemplate", "lt", &made["LaunchTemplate"]["LaunchTemplateId"]).await;
    (sim, stack, declared)
}

/// Applies changes to a declaration, and gives the data of the latest version.
async fn change(sim: &Simulator, stack: &mut Stack, declared: &Declaration, changes: Json) -> Json {
    let program = [template(with(&declared.inputs, &changes))];
    assert_eq!(stack.up(&program).await.unwrap(), [Step::Update]);
    assert_settled(stack, &program).await;
    the(sim, "launch-template")["_data"].clone()
}

fn rich() -> Json {
    json!({
        "ImageId": IMAGE,
        "KeyName": "ssh",
        "Placement": {"Tenancy": "dedicated", "PartitionNumber": 2},
        "DisableApiTermination": true,
        "LicenseSpecifications": [{"LicenseConfigurationArn": "arn:aws:license-manager:::one"}],
        "PrivateDnsNameOptions": {"EnableResourceNameDnsAAAARecord": true},
        "InstanceRequirements": {
            "VCpuCount": {"Min": 2}, "MemoryMiB": {"Min": 512}, "MemoryGiBPerVCpu": {"Max": 4.5},
            "CpuManufacturers": ["amd", "intel"],
        },
        "MetadataOptions": {"HttpTokens": "required"},
        "CpuOptions": {"CoreCount": 2, "NestedVirtualization": "enabled"},
        "InstanceMarketOptions": {"MarketType": "spot", "SpotOptions": {"BlockDurationMinutes": 60}},
        "BlockDeviceMappings": [
            {"DeviceName": "/dev/sdb", "NoDevice": ""},
            {"DeviceName": "/dev/sdf", "Ebs": {"SnapshotId": "snap-1", "VolumeInitializationRate": 200}},
        ],
        "NetworkInterfaces": [
            {
                "DeviceIndex": 0, "Groups": ["sg-1"], "Ipv6Addresses": [{"Ipv6Address": "2001:db8::1"}],
                "PrivateIpAddresses": [{"PrivateIpAddress": "10.0.0.8", "Primary": true}],
                "EnaSrdSpecification": {"EnaSrdEnabled": true},
            },
            {"DeviceIndex": 1, "NetworkCardIndex": 1, "Description": "one"},
            {"DeviceIndex": 1, "NetworkCardIndex": 2, "Description": "two"},
        ],
        "SecondaryInterfaces": [{"DeviceIndex": 2, "PrivateIpAddresses": [{"PrivateIpAddress": "10.1.0.8"}]}],
    })
}

#[tokio::test(start_paused = true)]
async fn a_new_version_keeps_every_other_setting_at_any_depth() {
    let (sim, mut stack, declared) = imported(&rich()).await;
    assert_settled(&mut stack, std::slice::from_ref(&declared)).await;
    let before = the(&sim, "launch-template")["_data"].clone();
    let after = change(&sim, &mut stack, &declared, json!({"keyName": "other"})).await;
    assert_eq!(after, with(&before, &json!({"KeyName": "other"})));
}

#[tokio::test(start_paused = true)]
async fn a_removal_takes_along_only_what_belongs_to_it() {
    let (sim, mut stack, declared) = imported(&rich()).await;
    let [interfaces, mappings] =
        ["networkInterfaces", "blockDeviceMappings"].map(|name| &declared.inputs[name]);
    let changes = json!({
        "keyName": null, "cpuOptions": null, "instanceMarketOptions": null,
        "networkInterfaces": [with(&interfaces[0], &json!({"securityGroups": null})), interfaces[2]],
        "blockDeviceMappings": [with(&mappings[1], &json!({"ebs": {"volumeSize": 9, "volumeInitializationRate": 200}}))],
    });
    let (before, after) = (rich(), change(&sim, &mut stack, &declared, changes).await);
    let interfaces = &before["NetworkInterfaces"];
    let expected = json!({
        "KeyName": null, "InstanceMarketOptions": null, "CpuOptions": null,
        "NetworkInterfaces": [with(&interfaces[0], &json!({"Groups": null})), interfaces[2]],
        "BlockDeviceMappings": [{"DeviceName": "/dev/sdf", "Ebs": {"VolumeSize": 9, "VolumeInitializationRate": 200}}],
        "MetadataOptions": after["MetadataOptions"],
    });
    assert_eq!(after, with(&before, &expected));
}

#[tokio::test(start_paused = true)]
async fn what_the_program_declares_displaces_what_cannot_go_with_it() {
    let (sim, mut stack, declared) = imported(&rich()).await;
    let changes = json!({
        "instanceRequirements": null, "instanceType": "t3.micro", "networkInterfaces": [{"privateIpAddress": "10.0.0.7"}],
        "blockDeviceMappings": [
            {"deviceName": "/dev/sdb", "ebs": {"volumeSize": 9}},
            {"deviceName": "/dev/sdf", "virtualName": "ephemeral0"},
        ],
    });
    let after = change(&sim, &mut stack, &declared, changes).await;
    let mappings = json!([
        {"DeviceName": "/dev/sdb", "Ebs": {"VolumeSize": 9}},
        {"DeviceName": "/dev/sdf", "VirtualName": "ephemeral0"},
    ]);
    assert_eq!(after["BlockDeviceMappings"], mappings);
    for gone in ["/InstanceRequirements", "/NetworkInterfaces/0/PrivateIpAddresses"] {
        assert_eq!(after.pointer(gone), None);
    }
    assert_eq!(after["Placement"], rich()["Placement"]);
}

#[tokio::test(start_paused = true)]
async fn a_setting_that_was_added_since_the_last_refresh_stays_too() {
    let (sim, mut stack) = deployed(&[template(json!({"keyName": "one"}))]).await;
    let data = json!({"DisableApiStop": true});
    let version =
        json!({"LaunchTemplateId": stack.get("lt").id, "SourceVersion": "1", "LaunchTemplateData": data});
    ec2(&sim, "CreateLaunchTemplateVersion", version);
    stack.up(&[template(json!({"keyName": "two"}))]).await.unwrap();
    assert_eq!(the(&sim, "launch-template")["_data"], json!({"KeyName": "two", "DisableApiStop": true}));
    assert_eq!(calls(&sim, "DescribeLaunchTemplateVersions"), 3);
}

#[tokio::test(start_paused = true)]
async fn values_that_steady_would_not_write_fail_no_read() {
    let data = json!({
        "NetworkInterfaces": [{"Ipv6AddressCount": 1}], "MetadataOptions": {"HttpTokens": "sometimes"},
        "IamInstanceProfile": {"Name": "arn:aws:iam::123456789012:instance-profile/web"},
        "InstanceMarketOptions": {"SpotOptions": {"MaxPrice": "0.050000", "ValidUntil": "2040-01-31T00:00:00Z"}},
    });
    let (sim, mut stack, declared) = imported(&data).await;
    assert_settled(&mut stack, std::slice::from_ref(&declared)).await;
    let profile = json!({"iamInstanceProfile": {"arn": data["IamInstanceProfile"]["Name"]}});
    let after = change(&sim, &mut stack, &declared, profile).await;
    assert_eq!(after["IamInstanceProfile"], json!({"Arn": data["IamInstanceProfile"]["Name"]}));
    assert_eq!(after["NetworkInterfaces"], json!([{"DeviceIndex": 0, "Ipv6AddressCount": 1}]));
}

#[tokio::test(start_paused = true)]
async fn credits_wait_for_a_type_that_has_them() {
    let declared =
        template(json!({"instanceType": "m5.large", "creditSpecification": {"cpuCredits": "unlimited"}}));
    let (sim, mut stack) = deployed(std::slice::from_ref(&declared)).await;
    assert_eq!(the(&sim, "launch-template")["_data"], json!({"InstanceType": "m5.large"}));
    assert_settled(&mut stack, std::slice::from_ref(&declared)).await;
    let after = change(&sim, &mut stack, &declared, json!({"instanceType": "t3.micro"})).await;
    assert_eq!(after["CreditSpecification"]["CpuCredits"], "unlimited");
}

#[tokio::test(start_paused = true)]
async fn a_launch_reads_its_template_once() {
    let base = template(json!({"imageId": IMAGE, "instanceType": "t3.micro"}));
    let without_image =
        |it: Declaration| Declaration { inputs: with(&it.inputs, &json!({"ami": null})), ..it };
    let mut reads = Vec::new();
    let both = json!({"rootBlockDevice": {"volumeSize": 20}, "associatePublicIpAddress": true});
    for inputs in [json!({}), both] {
        let (sim, mut stack) = deployed(std::slice::from_ref(&base)).await;
        stack.up(&[base.clone(), without_image(from_template(inputs))]).await.unwrap();
        let order = order(&sim, &["DescribeLaunchTemplateVersions", "RunInstances"]);
        reads.push(order.iter().position(|action| action == "RunInstances").unwrap());
    }
    assert_eq!(reads, [0, 1]);
}

#[tokio::test(start_paused = true)]
async fn a_stale_refresh_does_not_go_back_to_an_earlier_version() {
    let (sim, mut stack) = deployed(&[template(json!({"imageId": IMAGE}))]).await;
    // The update reads the template once, and so does the refresh.
    sim.inject(Selector::action("DescribeLaunchTemplates").skip(1), Fault::StaleRead);
    stack.up(&[template(json!({"imageId": IMAGE, "keyName": "ssh"}))]).await.unwrap();
    assert!(sim.requests().iter().all(|request| request.fault.is_none()));
    stack.refresh().await.unwrap();
    assert!(sim.requests().iter().any(|request| request.fault.is_some()));
    let outputs = &stack.get("lt").outputs;
    assert_eq!((&outputs["latestVersion"], &outputs["keyName"]), (&json!(2), &json!("ssh")));
}
