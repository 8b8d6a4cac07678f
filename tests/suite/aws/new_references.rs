//! Images, security groups, subnets, key pairs, snapshots and interfaces that EC2 does not show yet.

use steady_tests::kit::engine::Session;

use super::*;

const LAG: u64 = 12;

fn lagging() -> (Simulator, Stack) {
    let (sim, stack) = world();
    set(&sim, |aws| aws.reference_lag = seconds(LAG));
    (sim, stack)
}

fn new_group(sim: &Simulator) -> Json {
    ec2(sim, "CreateSecurityGroup", json!({"GroupName": "app", "Description": "app"}))["GroupId"].clone()
}

fn new_image(sim: &Simulator) -> Json {
    ec2(sim, "RegisterImage", json!({"Name": "fresh"}))["ImageId"].clone()
}

fn new_key(sim: &Simulator) -> Json {
    ec2(sim, "CreateKeyPair", json!({"KeyName": "ssh", "KeyType": "ed25519"}))["KeyName"].clone()
}

fn new_subnet(sim: &Simulator) -> Json {
    let vpc = &ec2(sim, "DescribeVpcs", json!({}))["Vpcs"][0]["VpcId"];
    ec2(sim, "CreateSubnet", json!({"VpcId": vpc, "CidrBlock": "172.31.200.0/24"}))["Subnet"]["SubnetId"]
        .clone()
}

fn new_snapshot(sim: &Simulator) -> Json {
    let volume = ec2(sim, "CreateVolume", json!({"AvailabilityZone": "us-east-1a", "Size": 8}));
    ec2(sim, "CreateSnapshot", json!({"VolumeId": volume["VolumeId"]}))["SnapshotId"].clone()
}

fn configuration(inputs: Json) -> Declaration {
    declare("ec2:LaunchConfiguration", "lc", with(&launch_configuration("").inputs, &inputs))
}

async fn assert_waits(stack: &mut Stack, declared: Declaration) {
    let started = Instant::now();
    stack.up(&[declared]).await.unwrap();
    assert!((seconds(LAG)..seconds(LAG + 2)).contains(&started.elapsed()), "{:?}", started.elapsed());
}

#[tokio::test(start_paused = true)]
async fn a_create_waits_for_what_it_names() {
    let programs: [fn(&Simulator) -> Declaration; 9] = [
        |sim| {
            instance(
                json!({"ebsBlockDevices": [{"deviceName": "/dev/sdf", "snapshotId": new_snapshot(sim)}]}),
            )
        },
        |sim| instance(json!({"vpcSecurityGroupIds": [new_group(sim)]})),
        |sim| instance(json!({"subnetId": new_subnet(sim), "associatePublicIpAddress": true})),
        |sim| instance(json!({"keyName": new_key(sim)})),
        |sim| instance(json!({"ami": new_image(sim)})),
        |sim| instance(json!({"ami": new_image(sim), "rootBlockDevice": {"volumeSize": 20}})),
        |sim| configuration(json!({"securityGroups": [new_group(sim)]})),
        |sim| configuration(json!({"keyName": new_key(sim)})),
        |sim| configuration(json!({"imageId": new_image(sim)})),
    ];
    for program in programs {
        let (sim, mut stack) = lagging();
        assert_waits(&mut stack, program(&sim)).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_launch_waits_for_the_interface_that_its_template_names() {
    let ((sim, mut stack), started) = (lagging(), Instant::now());
    let subnet = &ec2(&sim, "DescribeSubnets", json!({}))["Subnets"][0]["SubnetId"];
    let made = &ec2(&sim, "CreateNetworkInterface", json!({"SubnetId": subnet}))["NetworkInterface"];
    let interfaces = json!([{"deviceIndex": 0, "networkInterfaceId": made["NetworkInterfaceId"]}]);
    stack.up(&[template(json!({"networkInterfaces": interfaces})), from_template(json!({}))]).await.unwrap();
    assert!((seconds(LAG)..seconds(LAG + 2)).contains(&started.elapsed()), "{:?}", started.elapsed());
}

#[tokio::test(start_paused = true)]
async fn a_change_of_groups_waits_too() {
    for list in ["vpcSecurityGroupIds", "securityGroups"] {
        let (sim, mut stack) = lagging();
        stack.up(&[instance(json!({}))]).await.unwrap();
        let id = new_group(&sim);
        let group = if list == "securityGroups" { json!("app") } else { id };
        assert_waits(&mut stack, instance(json!({list: [group]}))).await;
        assert_eq!(the(&sim, "instance")["_groups"], json!(["app"]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_mistake_fails_after_half_a_minute() {
    for (inputs, said) in [
        (json!({"vpcSecurityGroupIds": ["sg-0123"]}), "InvalidGroup.NotFound"),
        (json!({"ami": "ami-0123", "rootBlockDevice": {"volumeSize": 20}}), "image in this region"),
    ] {
        let ((_sim, mut stack), started) = (world(), Instant::now());
        stack.up(&[instance(inputs)]).await.unwrap_err().assert_says(said);
        assert!((seconds(30)..seconds(32)).contains(&started.elapsed()) && stack.entries.is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_look_up_gives_a_new_image_a_moment() {
    let (sim, stack) = world();
    set(&sim, |aws| aws.reference_lag = seconds(3));
    let (session, image) = (Session::start(&stack.setup).await.unwrap(), new_image(&sim));
    let args = json!({"filters": [{"name": "name", "values": ["fresh"]}]});
    assert_eq!(session.invoke("steady:aws/ec2:getAmi", &args).await.unwrap()["id"], image);
}
