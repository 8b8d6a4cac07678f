//! Items that are copies of virtual machines.

use steady_sim::vsphere::{MACHINE, MACHINE_UUID};
use steady_sim::{Fault, Selector};
use steady_tests::kit::engine::Step;

use super::*;

const CAPTURE: &str = "ovf/library-item";

fn copy_of(machine: &str) -> [Declaration; 1] {
    item(json!({"fileUrl": null, "sourceUuid": machine}))
}

#[tokio::test(start_paused = true)]
async fn a_machine_is_found_by_its_uuid_in_one_request_and_under_the_same_login() {
    for dialect in ["api", "rest"] {
        let (sim, mut stack) = world();
        stack.setup.config = json!({"vsphereDialect": dialect});
        stack.up(&copy_of(&format!(" {} ", MACHINE_UUID.to_uppercase()))).await.unwrap();
        assert_eq!(files(&stack)["vm-42.vmdk"], MACHINE.as_bytes());
        assert_eq!((count(&sim, "POST", "/session"), sim.request_count()), (1, 7));
        assert_eq!(stack.up(&copy_of(MACHINE_UUID)).await.unwrap(), [Step::Same]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_older_vcenter_takes_the_id_and_says_so() {
    for serves_api in [true, false] {
        let (sim, mut stack) = world();
        sim.configure(|it| (it.vsphere.serves_api, it.vsphere.shares_logins) = (serves_api, false));
        fails_cleanly(&mut stack, &copy_of(MACHINE_UUID)).await.assert_says("such as `vm-42`");
        stack.up(&copy_of(MACHINE)).await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn a_copy_that_cannot_be_made_leaves_no_item() {
    let (sim, mut stack) = world();
    sim.configure(|it| {
        (it.vsphere.machines[0].running, it.vsphere.machines[1].uuid) = (true, MACHINE_UUID.into())
    });
    for (machine, words) in [
        (MACHINE, "cannot copy vm-42: The machine is powered on."),
        ("vm-7", "Virtual machine vm-7 was not found"),
        (MACHINE_UUID, "vm-42, vm-43 all have the UUID"),
        (SHELF, "no virtual machine has the BIOS UUID"),
    ] {
        fails_cleanly(&mut stack, &copy_of(machine)).await.assert_says(words);
    }
}

#[tokio::test(start_paused = true)]
async fn a_copy_whose_reply_is_lost_is_awaited_and_not_made_again() {
    let (sim, mut stack) = world();
    sim.inject(Selector::path(CAPTURE), Fault::AppliedThenDropped);
    stack.up(&copy_of(MACHINE)).await.unwrap();
    assert_eq!(count(&sim, "POST", CAPTURE), 1);

    let (sim, mut stack) = world();
    let (busy, began) = (json!({"error_type": "RESOURCE_BUSY"}).to_string(), sim.now());
    sim.inject(Selector::path(CAPTURE).times(100), Fault::Reply { status: 500, body: busy });
    stack.up(&copy_of(MACHINE)).await.unwrap();
    assert!(sim.now().duration_since(began).as_mins() > 20);
}
