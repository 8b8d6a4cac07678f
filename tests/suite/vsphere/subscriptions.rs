//! Items of a subscribed library, which its first sync brings.

use std::time::Duration;

use steady_tests::cases::vsphere::DISK;
use steady_tests::kit::engine::Step::Same;
use steady_tests::kit::values::revealed;
use tokio::time::Instant;

use super::libraries::library;
use super::lookups::get;
use super::*;

/// A library that has just subscribed to one with the item `app`, and the arguments that look for it.
async fn subscribed(on_demand: bool) -> (Simulator, Stack, Json) {
    let (sim, mut stack) = world();
    let [app] = item(json!({"libraryId": "${source.id}"}));
    let mut program = vec![library("source", json!({"publication": {"published": true}})), app];
    stack.up(&program).await.unwrap();
    let url = revealed(&stack.get("source").outputs)["publication"]["publishUrl"].clone();
    program.push(library("copy", json!({"subscription": {"subscriptionUrl": url, "onDemand": on_demand}})));
    stack.up(&program).await.unwrap();
    let args = json!({"libraryId": stack.get("copy").id, "name": "app"});
    (sim, stack, args)
}

#[tokio::test(start_paused = true)]
async fn a_look_up_waits_for_the_files_or_on_demand_for_their_list() {
    for (on_demand, disk) in [(false, DISK), (true, &[])] {
        let (sim, stack, args) = subscribed(on_demand).await;
        sim.clear_requests();
        let found = get(&stack, "ContentLibraryItem", args).await.unwrap();
        assert_eq!(sim.snapshot().vsphere.items[found["id"].as_str().unwrap()].files["disk.vmdk"], disk);
        assert!(sim.requests().iter().all(|request| !request.write) && sim.request_count() < 60);
    }
}

#[tokio::test(start_paused = true)]
async fn a_name_that_the_sync_does_not_bring_fails_after_a_grace() {
    let (_, stack, args) = subscribed(false).await;
    let started = Instant::now();
    let failure = get(&stack, "ContentLibraryItem", with(&args, &json!({"name": "typo"}))).await.unwrap_err();
    failure.assert_says("there is no item `typo`").assert_says("sync");
    assert!((60..90).contains(&started.elapsed().as_secs()));
}

#[tokio::test(start_paused = true)]
async fn files_that_do_not_come_fail_the_look_up_and_are_no_drift() {
    let (sim, stack, args) = subscribed(false).await;
    sim.configure(|settings| settings.vsphere.sync_step = Duration::from_hours(1));
    sim.advance(Duration::from_hours(1));
    get(&stack, "ContentLibraryItem", args).await.unwrap_err().assert_says("the files of item `app`");

    let (id, _) = sim.snapshot().vsphere.items.into_iter().find(|(_, item)| item.source.is_some()).unwrap();
    let mut other = Stack::new(&sim);
    other.import(ITEM, "app", &id).await.unwrap();
    assert_eq!(other.refresh().await.unwrap(), [Same]);
}
