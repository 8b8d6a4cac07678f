//! An instance's volumes.

use super::*;

#[tokio::test(start_paused = true)]
async fn an_interrupted_removal_of_volume_tags_reaches_every_volume() {
    let with_tags =
        |tags| [instance(json!({"ebsBlockDevices": [{"deviceName": "/dev/sdf"}], "volumeTags": tags}))];
    let (sim, mut stack) = deployed(&with_tags(json!({"kind": "disk"}))).await;
    sim.inject(Selector::action("DeleteTags").skip(1), Fault::Forbidden);
    stack.up(&with_tags(json!({}))).await.unwrap_err();
    stack.refresh().await.unwrap();
    stack.up(&with_tags(json!({}))).await.unwrap();
    assert!(!the(&sim, "instance")["_volumes"].to_string().contains("kind"));
}

#[tokio::test(start_paused = true)]
async fn a_volumes_type_and_rates_change_in_place() {
    let with_root = |root| [instance(json!({"rootBlockDevice": root}))];
    let (sim, mut stack) = deployed(&with_root(json!({"volumeType": "gp2"}))).await;
    for root in [
        json!({"volumeType": "gp3", "iops": 4000, "throughput": 250}),
        json!({"volumeType": "io2", "iops": 4000}),
    ] {
        assert_eq!(stack.up(&with_root(root.clone())).await.unwrap(), [Step::Update]);
        assert_settled(&mut stack, &with_root(root.clone())).await;
        let live = &ec2(&sim, "DescribeVolumes", json!({}))["Volumes"][0];
        assert_eq!([&live["VolumeType"], &live["Iops"]], [&root["volumeType"], &root["iops"]]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_volume_that_is_detached_for_a_while_does_not_cost_the_instance() {
    let tagged =
        |tags| [instance(json!({"ebsBlockDevices": [{"deviceName": "/dev/sdf"}], "volumeTags": tags}))];
    let (sim, mut stack) = deployed(&tagged(json!({}))).await;
    let volume = |stack: &Stack| stack.get("vm").outputs["ebsBlockDevices"][0]["volumeId"].clone();
    let attachment =
        json!({"VolumeId": volume(&stack), "InstanceId": stack.get("vm").id, "Device": "/dev/sdf"});
    ec2(&sim, "DetachVolume", attachment.clone());
    stack.refresh().await.unwrap();
    assert_has(&stack.said(Severity::Warning), "has no volume at /dev/sdf");
    assert_eq!(stack.up(&tagged(json!({"kind": "disk"}))).await.unwrap(), [Step::Update]);

    ec2(&sim, "AttachVolume", attachment.clone());
    stack.refresh().await.unwrap();
    assert_eq!(volume(&stack), attachment["VolumeId"]);
    stack.up(&tagged(json!({"kind": "disk"}))).await.unwrap();
    assert_eq!(stack.get("vm").id, attachment["InstanceId"]);
}

#[tokio::test(start_paused = true)]
async fn nor_does_one_that_is_detached_and_then_leaves_the_program() {
    let with_disks = |names: &[&str]| {
        let disks: Vec<_> = names.iter().map(|name| json!({"deviceName": name})).collect();
        [instance(json!({"ebsBlockDevices": disks}))]
    };
    let (sim, mut stack) = deployed(&with_disks(&["/dev/sdf", "/dev/sdg"])).await;
    let vm = stack.get("vm").clone();
    let volume = &vm.outputs["ebsBlockDevices"][1]["volumeId"];
    ec2(&sim, "DetachVolume", json!({"VolumeId": volume, "InstanceId": vm.id, "Device": "/dev/sdg"}));
    stack.refresh().await.unwrap();
    assert_settled(&mut stack, &with_disks(&["/dev/sdf"])).await;
    stack.refresh().await.unwrap();
    assert_eq!(stack.said(Severity::Warning), "");
    assert_eq!(stack.preview(&with_disks(&[])).await.unwrap().0, [Step::Replace]);
}

#[tokio::test(start_paused = true)]
async fn nor_does_a_root_volume_that_is_away_for_repair() {
    let program = [instance(json!({"rootBlockDevice": {"encrypted": true}}))];
    let (sim, mut stack) = deployed(&program).await;
    let vm = stack.get("vm").clone();
    let volume = &vm.outputs["rootBlockDevice"]["volumeId"];
    let attachment = json!({"VolumeId": volume, "InstanceId": vm.id, "Device": "/dev/xvda"});
    ec2(&sim, "StopInstances", json!({"InstanceIds": [vm.id]}));
    ec2(&sim, "DetachVolume", attachment.clone());
    stack.refresh().await.unwrap();
    assert_has(&stack.said(Severity::Warning), "has no root volume");
    assert_settled(&mut stack, &program).await;

    ec2(&sim, "AttachVolume", attachment);
    stack.refresh().await.unwrap();
    // A volume that is attached later outlives the instance, until the program says otherwise.
    assert_eq!(stack.up(&program).await.unwrap(), [Step::Update]);
    assert_eq!(stack.get("vm").outputs["rootBlockDevice"], vm.outputs["rootBlockDevice"]);
}

#[tokio::test(start_paused = true)]
async fn nor_does_a_volume_that_is_restored_from_another_snapshot() {
    let (sim, mut stack) = world();
    let volume = |mut params: Json| {
        params["AvailabilityZone"] = json!("us-east-1a");
        ec2(&sim, "CreateVolume", params)["VolumeId"].clone()
    };
    let snapshot = |of: &Json| ec2(&sim, "CreateSnapshot", json!({"VolumeId": of}))["SnapshotId"].clone();
    let first = snapshot(&volume(json!({"Size": 8})));
    let disk = json!({"deviceName": "/dev/sdf", "snapshotId": first, "deleteOnTermination": false});
    let program = [instance(json!({"ebsBlockDevices": [disk]}))];
    stack.up(&program).await.unwrap();
    let vm = stack.get("vm").clone();
    let old = &vm.outputs["ebsBlockDevices"][0]["volumeId"];
    let at_sdf = |volume: &Json| json!({"VolumeId": volume, "InstanceId": vm.id, "Device": "/dev/sdf"});
    ec2(&sim, "DetachVolume", at_sdf(old));
    ec2(&sim, "AttachVolume", at_sdf(&volume(json!({"SnapshotId": snapshot(old)}))));
    stack.refresh().await.unwrap();
    assert_settled(&mut stack, &program).await;
}

fn of_size(size: i64) -> [Declaration; 1] {
    [instance(json!({"rootBlockDevice": {"volumeSize": size}}))]
}

#[tokio::test(start_paused = true)]
async fn only_a_second_change_waits_for_the_volume_to_be_optimised() {
    let (sim, mut stack) = deployed(&of_size(10)).await;
    set(&sim, |aws| aws.optimizing = seconds(300));
    let started = Instant::now();
    stack.up(&of_size(11)).await.unwrap();
    assert!(started.elapsed() < seconds(5));
    stack.timeout = Some(seconds(10));
    stack.up(&of_size(12)).await.unwrap_err().assert_says("can take hours");
    stack.timeout = None;
    stack.up(&of_size(12)).await.unwrap();
    assert!((seconds(300)..seconds(335)).contains(&started.elapsed()));
    assert_eq!(the(&sim, "instance")["_volumes"]["/dev/xvda"][0], 12);
}

#[tokio::test(start_paused = true)]
async fn a_fifth_change_in_a_day_says_what_the_limit_is() {
    let (_sim, mut stack) = deployed(&of_size(10)).await;
    for size in 11..15 {
        stack.up(&of_size(size)).await.unwrap();
    }
    stack.up(&of_size(15)).await.unwrap_err().assert_says("four changes in 24 hours");
    tokio::time::sleep(Duration::from_hours(24)).await;
    stack.up(&of_size(15)).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn an_import_keeps_the_rate_of_every_type_that_takes_one() {
    let disk = |name, kind| json!({"deviceName": name, "volumeType": kind, "iops": 4000});
    let disks = [disk("/dev/sdf", "gp3a"), disk("/dev/sdg", "io2a")];
    let (sim, maker) = deployed(&[instance(json!({"ebsBlockDevices": disks}))]).await;
    let mut stack = Stack::new(&sim);
    let declared = import(&mut stack, "ec2:Instance", "vm", &json!(maker.get("vm").id)).await;
    assert_eq!([0, 1].map(|index| &declared.inputs["ebsBlockDevices"][index]["iops"]), [4000; 2]);
    assert_settled(&mut stack, &[declared]).await;
}
