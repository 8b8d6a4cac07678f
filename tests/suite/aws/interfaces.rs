//! An instance's network interfaces and security groups.

use steady_tests::kit::engine::Session;
use steady_tests::kit::values::UNKNOWN;

use super::*;

/// Returns its ID.
fn make_group(sim: &Simulator, name: &str, vpc: Option<&Json>) -> Json {
    let mut params = json!({"GroupName": name, "Description": name});
    vpc.into_iter().for_each(|vpc| params["VpcId"] = vpc.clone());
    ec2(sim, "CreateSecurityGroup", params)["GroupId"].clone()
}

/// The IDs of a subnet and of the group `app`, outside the default VPC.
fn make_network(sim: &Simulator) -> (Json, Json) {
    let vpc = &ec2(sim, "CreateVpc", json!({"CidrBlock": "10.0.0.0/16"}))["Vpc"]["VpcId"];
    let subnet = ec2(sim, "CreateSubnet", json!({"VpcId": vpc, "CidrBlock": "10.0.0.0/24"}));
    (subnet["Subnet"]["SubnetId"].clone(), make_group(sim, "app", Some(vpc)))
}

fn primary(sim: &Simulator) -> Json {
    described(sim)["NetworkInterfaces"][0].clone()
}

#[tokio::test(start_paused = true)]
async fn an_instance_launches_into_a_vpc_with_its_groups_and_a_public_address() {
    for names in [Json::Null, json!(["app"])] {
        let (sim, mut stack) = world();
        let (subnet, group) = make_network(&sim);
        let program = [instance(json!({
            "subnetId": subnet, "vpcSecurityGroupIds": [group], "securityGroups": names,
            "associatePublicIpAddress": true,
        }))];
        stack.up(&program).await.unwrap();
        assert_settled(&mut stack, &program).await;
        let live = primary(&sim);
        assert_eq!([&live["SubnetId"], &live["Groups"][0]["GroupId"]], [&subnet, &group]);
        assert_ne!(stack.get("vm").outputs["publicIp"], "");
    }
}

#[tokio::test(start_paused = true)]
async fn groups_by_name_and_by_id_add_up_and_change_in_place() {
    let (sim, mut stack) = world();
    let [by_id, _, _] = ["a", "b", "c"].map(|name| make_group(&sim, name, None));
    for (named, step) in [("b", Step::Create), ("c", Step::Update)] {
        let program = [instance(json!({"vpcSecurityGroupIds": [by_id], "securityGroups": [named]}))];
        assert_eq!(stack.up(&program).await.unwrap(), [step]);
        assert_eq!(the(&sim, "instance")["_groups"], json!(["a", named]));
        assert_settled(&mut stack, &program).await;
    }
    let program = [instance(json!({"vpcSecurityGroupIds": [by_id]}))];
    assert_eq!(stack.up(&program).await.unwrap(), [Step::Update]);
    assert_eq!(the(&sim, "instance")["_groups"], json!(["a"]));
    assert_settled(&mut stack, &program).await;
}

#[tokio::test(start_paused = true)]
async fn a_list_whose_changes_are_ignored_keeps_no_group_that_the_other_revokes() {
    let (sim, mut stack) = world();
    for name in ["a", "b"] {
        let inputs = json!({"vpcSecurityGroupIds": [make_group(&sim, name, None)]});
        stack.up(&[instance(inputs).ignoring(&["securityGroups"])]).await.unwrap();
        assert_eq!(the(&sim, "instance")["_groups"], json!([name]));
    }
}

#[tokio::test(start_paused = true)]
async fn an_instance_makes_way_for_the_delete_of_a_group_that_it_names() {
    let (_sim, stack) = deployed(&[instance(json!({"securityGroups": ["default"]}))]).await;
    let (stored, urn) = (stack.get("vm"), Session::urn("steady:aws/ec2:Instance", "vm"));
    let inputs = with(&stored.inputs, &json!({"securityGroups": UNKNOWN}));
    let diff = Session::start(&stack.setup).await.unwrap().diff(&urn, stored, &inputs, &[]).await.unwrap();
    assert_eq!(diff.replaces, ["securityGroups"]);
}

#[tokio::test(start_paused = true)]
async fn a_template_from_elsewhere_keeps_its_interfaces_addresses() {
    let (sim, mut stack) = world();
    let addresses = [("10.0.0.8", true), ("10.0.0.9", false)]
        .map(|(address, primary)| json!({"PrivateIpAddress": address, "Primary": primary}));
    let data = json!({"NetworkInterfaces": [{
        "Ipv6AddressCount": 1, "PrivateIpAddresses": addresses, "Ipv4Prefixes": [{"Ipv4Prefix": "10.0.0.16/28"}],
        "EnaSrdSpecification": {"EnaSrdUdpSpecification": {"EnaSrdUdpEnabled": true}},
        "ConnectionTrackingSpecification": {"UdpTimeout": 40},
    }]});
    ec2(&sim, "CreateLaunchTemplate", json!({"LaunchTemplateName": "base", "LaunchTemplateData": data}));
    let inputs = json!({"launchTemplate": {"name": "base"}, "subnetId": make_network(&sim).0, "privateIp": "10.0.0.7"});
    stack.up(&[instance(inputs)]).await.unwrap();
    let launch = sent(&sim, "RunInstances");
    for kept in ["Ipv6AddressCount", "10.0.0.9", "Ipv4Prefix.1.Ipv4Prefix", "EnaSrdUdpEnabled", "UdpTimeout"]
    {
        assert_has(&launch, kept);
    }
    assert!(launch.contains("10.0.0.7") && !launch.contains("10.0.0.8"), "{launch}");
}

#[tokio::test(start_paused = true)]
async fn a_groups_name_among_the_ids_is_no_difference() {
    let (sim, mut stack) = world();
    make_group(&sim, "app", None);
    let program = [instance(json!({"vpcSecurityGroupIds": ["app"]}))];
    stack.up(&program).await.unwrap();
    assert_eq!(the(&sim, "instance")["_groups"], json!(["app"]));
    assert_settled(&mut stack, &program).await;
}

#[tokio::test(start_paused = true)]
async fn a_subnet_joins_the_interface_of_a_template() {
    let (sim, mut stack) = world();
    let (subnet, group) = make_network(&sim);
    let interface = json!({"associatePublicIpAddress": "true", "securityGroups": [group]});
    let program =
        [template(json!({"networkInterfaces": [interface]})), from_template(json!({"subnetId": subnet}))];
    stack.up(&program).await.unwrap();
    assert_settled(&mut stack, &program).await;
    let live = primary(&sim);
    assert_eq!([&live["SubnetId"], &live["Groups"][0]["GroupId"]], [&subnet, &group]);
}

#[tokio::test(start_paused = true)]
async fn the_source_check_can_be_turned_off_beside_a_second_interface() {
    let (sim, mut stack) = deployed(&[instance(json!({}))]).await;
    let second = ec2(&sim, "CreateNetworkInterface", json!({"SubnetId": primary(&sim)["SubnetId"]}));
    let second = &second["NetworkInterface"]["NetworkInterfaceId"];
    let attachment =
        json!({"InstanceId": stack.get("vm").id, "NetworkInterfaceId": second, "DeviceIndex": 1});
    ec2(&sim, "AttachNetworkInterface", attachment);
    stack.up(&[instance(json!({"sourceDestCheck": false}))]).await.unwrap();
    assert_eq!(primary(&sim)["SourceDestCheck"], false);
}
