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
