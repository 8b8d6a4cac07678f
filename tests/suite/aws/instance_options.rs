//! An instance's rarer inputs, and the defaults that shared modules spell out.

use steady_tests::cases::aws::options::{INTERFACE, make_interface};

use super::*;

const WINDOWS: &str = "ami-0000000000000b004";

fn defaults() -> Json {
    json!({
        "tenancy": "default", "hibernation": false, "enclaveOptions": {"enabled": false}, "getPasswordData": false,
        "instanceInitiatedShutdownBehavior": "stop", "maintenanceOptions": {"autoRecovery": "default"},
        "capacityReservationSpecification": {"capacityReservationPreference": "open"}, "enablePrimaryIpv6": false,
        "privateDnsNameOptions": {"hostnameType": "ip-name"}, "cpuOptions": {"nestedVirtualization": "disabled"},
        "ipv6AddressCount": 0, "ipv6Addresses": [], "secondaryPrivateIps": [], "ephemeralBlockDevices": [],
        "networkInterfaces": [], "placementGroup": "", "hostId": "", "placementPartitionNumber": 0,
    })
}

#[tokio::test(start_paused = true)]
async fn a_spelt_out_default_equals_an_omitted_one() {
    let (sim, mut stack) = deployed(&[instance(json!({}))]).await;
    for inputs in [defaults(), json!({"enclaveOptions": {}, "maintenanceOptions": {}}), defaults(), json!({})]
    {
        assert_settled(&mut stack, &[instance(inputs)]).await;
    }
    assert_eq!(writes(&sim), 0);
}

#[tokio::test(start_paused = true)]
async fn so_it_does_in_a_state_that_never_had_these_outputs() {
    let (sim, mut stack) = deployed(&[instance(json!({}))]).await;
    let outputs = stack.entries[0].stored.outputs.as_object_mut().unwrap();
    outputs.retain(|name, _| defaults().get(name).is_none() && name != "passwordData");
    assert_settled(&mut stack, &[instance(defaults())]).await;
    assert_eq!(writes(&sim), 0);
}

#[tokio::test(start_paused = true)]
async fn a_default_never_replaces_an_instance_that_its_template_has_placed() {
    let lt = template(
        json!({"imageId": IMAGE, "placement": {"tenancy": "dedicated"}, "hibernationOptions": {"configured": true}}),
    );
    let (sim, mut stack) = deployed(&[lt.clone(), from_template(json!({}))]).await;
    assert_eq!(stack.get("vm").outputs["tenancy"], "dedicated");
    assert_settled(&mut stack, &[lt, from_template(json!({"tenancy": "default", "hibernation": false}))])
        .await;
    assert_eq!(writes(&sim), 0);
}

#[tokio::test(start_paused = true)]
async fn all_that_needs_a_stop_shares_one() {
    let (sim, mut stack) = deployed(&[instance(json!({}))]).await;
    let program = [instance(json!({
        "instanceType": "t3.small", "tenancy": "host", "hostId": "h-1", "placementGroupId": "pg-racks", "placementPartitionNumber": 2,
        "capacityReservationSpecification": {"capacityReservationPreference": "none"},
    }))];
    assert_eq!(stack.up(&program).await.unwrap(), [Step::Update]);
    assert_eq!(order(&sim, &["StopInstances", "StartInstances"]), ["StopInstances", "StartInstances"]);
    assert_eq!(described(&sim)["Placement"]["GroupName"], "racks");
    assert_settled(&mut stack, &program).await;
}

#[tokio::test(start_paused = true)]
async fn a_lost_reply_assigns_a_count_of_addresses_once() {
    let (sim, mut stack) = deployed(&[instance(json!({"ipv6AddressCount": 1}))]).await;
    let first = stack.get("vm").outputs["ipv6Addresses"].clone();
    sim.inject(Selector::action("AssignIpv6Addresses"), Fault::AppliedThenNoAnswer);
    stack.up(&[instance(json!({"ipv6AddressCount": 3, "enablePrimaryIpv6": true}))]).await.unwrap();
    assert_eq!(the(&sim, "instance")["_addresses"]["ipv6"].as_array().unwrap().len(), 3);

    let program = [instance(json!({"ipv6AddressCount": 1, "enablePrimaryIpv6": true}))];
    assert_eq!(stack.up(&program).await.unwrap(), [Step::Update]);
    assert_eq!(the(&sim, "instance")["_addresses"]["ipv6"], first);
    assert_settled(&mut stack, &program).await;
}

#[tokio::test(start_paused = true)]
async fn a_replacement_frees_an_existing_interface_first() {
    let (sim, mut stack) = world();
    make_interface(&sim);
    for image in [IMAGE, ec2::NEWER_IMAGE] {
        stack
            .up(&[instance(
                json!({"ami": image, "primaryNetworkInterface": {"networkInterfaceId": INTERFACE}}),
            )])
            .await
            .unwrap();
    }
    assert_eq!(
        order(&sim, &["RunInstances", "TerminateInstances"]),
        ["RunInstances", "TerminateInstances", "RunInstances"]
    );
}

#[tokio::test(start_paused = true)]
async fn an_interface_in_use_is_refused_with_the_instance_that_has_it() {
    let (sim, mut stack) = world();
    make_interface(&sim);
    let first = instance(json!({"primaryNetworkInterface": {"networkInterfaceId": INTERFACE}}));
    stack.up(std::slice::from_ref(&first)).await.unwrap();
    let holder = stack.get(&first.name).id.clone();
    let refusal = stack.up(&[Declaration { name: "renamed".into(), ..first }]).await.unwrap_err();
    refusal.assert_says(&format!("has the network interface: {holder}"));
    refusal.assert_says("`aliases`");
}

#[tokio::test(start_paused = true)]
async fn the_password_is_awaited_on_windows_only() {
    for (ami, password) in [(WINDOWS, "c2VhbGVk"), (IMAGE, "")] {
        let (sim, mut stack) = world();
        set(&sim, |aws| aws.password = seconds(240));
        let program = [instance(json!({"ami": ami, "getPasswordData": true}))];
        stack.up(&program).await.unwrap();
        assert_settled(&mut stack, &program).await;
        assert_eq!(stack.get("vm").outputs["passwordData"], password);
    }
}
