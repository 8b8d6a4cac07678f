//! The image's say in where the root volume is.

use super::*;

const MAPPED_AT_SDA: &str = "ami-0000000000000b002";
const INSTANCE_STORE: &str = "ami-0000000000000b003";

#[tokio::test(start_paused = true)]
async fn a_root_volume_needs_the_id_of_its_image() {
    let inputs = json!({"ami": "resolve:ssm:/images/latest", "rootBlockDevice": {"volumeSize": 20}});
    world().1.up(&[instance(inputs)]).await.unwrap_err().assert_says("Give the image's ID");
}

#[tokio::test(start_paused = true)]
async fn but_a_template_resolves_its_own_parameter() {
    let mut vm = from_template(json!({"rootBlockDevice": {"volumeSize": 20}}));
    vm.inputs = with(&vm.inputs, &json!({"ami": null}));
    let program = [template(json!({"imageId": "resolve:ssm:/images/latest"})), vm];
    let (sim, mut stack) = deployed(&program).await;
    assert_eq!(the(&sim, "instance")["_volumes"]["/dev/xvda"][0], 20);
    assert_settled(&mut stack, &program).await;
}

#[tokio::test(start_paused = true)]
async fn a_root_volume_goes_where_the_image_maps_it() {
    let of_size = |size| [instance(json!({"ami": MAPPED_AT_SDA, "rootBlockDevice": {"volumeSize": size}}))];
    for (renames, device) in [(false, "/dev/sda"), (true, "/dev/sda1")] {
        let (sim, mut stack) = world();
        set(&sim, |aws| aws.renames_root_mapping = renames);
        for size in [20, 30] {
            stack.up(&of_size(size)).await.unwrap();
            assert_eq!(the(&sim, "instance")["_volumes"], json!({device: [size, "gp3", true, {}]}));
        }
        assert_settled(&mut stack, &of_size(30)).await;
        let imported = import(&mut Stack::new(&sim), "ec2:Instance", "vm", &json!(stack.get("vm").id)).await;
        assert_eq!(imported.inputs["rootBlockDevice"]["volumeSize"], 30);
    }
}

#[tokio::test(start_paused = true)]
async fn so_does_that_of_a_launch_configuration() {
    let (sim, mut stack) = world();
    let inputs =
        json!({"imageId": MAPPED_AT_SDA, "instanceType": "t3.micro", "rootBlockDevice": {"volumeSize": 20}});
    stack.up(&[declare("ec2:LaunchConfiguration", "lc", inputs)]).await.unwrap();
    let live = outside(&sim, "autoscaling", "DescribeLaunchConfigurations", json!({}));
    assert_eq!(live["LaunchConfigurations"][0]["BlockDeviceMappings"][0]["DeviceName"], "/dev/sda");
}

#[tokio::test(start_paused = true)]
async fn an_instance_store_image_has_no_root_volume_to_describe() {
    let (sim, mut stack) = world();
    let inputs = json!({"ami": INSTANCE_STORE, "rootBlockDevice": {"volumeSize": 20}});
    stack.up(&[instance(inputs)]).await.unwrap_err().assert_says("Leave `rootBlockDevice` out");
    assert_eq!(writes(&sim), 0);
    let program = [instance(json!({"ami": INSTANCE_STORE, "ebsBlockDevices": [{"deviceName": "/dev/sdf"}]}))];
    stack.up(&program).await.unwrap();
    assert_settled(&mut stack, &program).await;
}
