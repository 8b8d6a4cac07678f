//! The ways in which imports go wrong for users of other providers.

use std::time::Duration;

use steady_sim::{Fault, Selector};
use steady_tests::cases::vsphere::{DISK, outside};
use steady_tests::kit::engine::{Session, Step};
use steady_tests::kit::values::UNKNOWN;

use super::*;

fn upload() -> Selector {
    Selector::matching("PUT", "disk.vmdk")
}

#[tokio::test(start_paused = true)]
async fn a_failed_or_cancelled_import_leaves_no_item_to_block_the_next() {
    for (fault, words) in
        [(Fault::Forbidden, "403"), (Fault::Dropped, "5 attempts"), (Fault::NoAnswer, "cancelled")]
    {
        let (sim, mut stack) = world();
        if fault == Fault::NoAnswer {
            let interrupt = stack.interrupter();
            sim.before(upload(), move |_, _| interrupt());
        }
        sim.inject(upload().forever(), fault);
        fails_cleanly(&mut stack, &item(json!({}))).await.assert_says(words);
        sim.clear_faults();
        assert_eq!(stack.up(&item(json!({}))).await.unwrap(), [Step::Create]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_item_that_cannot_be_removed_stays_in_the_state_and_is_filled_next_time() {
    let (sim, mut stack) = world();
    let outage = |sim: &Simulator, _: &_| sim.inject(Selector::any().forever(), Fault::Forbidden);
    sim.after(Selector::matching("PUT", "app.ovf"), outage);
    stack.up(&item(json!({}))).await.unwrap_err().assert_says("could not be removed");
    let id = stack.get("app").id.clone();
    assert_eq!(sim.snapshot().vsphere.items_being_updated, [id.as_str()]);

    sim.clear_faults();
    stack.refresh().await.unwrap();
    assert_eq!(stack.up(&item(json!({}))).await.unwrap(), [Step::Update]);
    assert_eq!((&stack.get("app").id, &files(&stack)["disk.vmdk"][..]), (&id, DISK));
}

#[tokio::test(start_paused = true)]
async fn an_empty_item_of_someone_elses_is_left_alone_until_it_is_imported() {
    let (sim, mut stack) = world();
    let id =
        outside(&sim, "POST", "library/item", json!({"library_id": SHELF, "name": "app", "type": "ovf"}));
    let rejection = fails_cleanly(&mut stack, &item(json!({}))).await;
    rejection.assert_says("pulumi import").assert_says("It has no files");
    assert!(downloads(&sim).is_empty());

    assert!(stack.import(ITEM, "app", id.as_str().unwrap()).await.unwrap());
    assert_eq!(stack.up(&item(json!({}))).await.unwrap(), [Step::Update]);
    assert_eq!(files(&stack)["disk.vmdk"], DISK);
}

#[tokio::test(start_paused = true)]
async fn an_upload_that_outlasts_its_login_is_not_repeated() {
    for (lifetime, logins) in [(Duration::from_hours(48), 1), (Duration::from_mins(150), 2)] {
        let (sim, mut stack) = world();
        sim.configure(|settings| settings.vsphere.login_lifetime = lifetime);
        sim.vsphere().host_image("large.iso", vec![7; 4 << 20]);
        stack.setup.config = json!({"vsphereApiTimeout": "180"});
        stack.setup.upload_pace = Duration::from_hours(1);
        let began = sim.now();
        stack.up(&item(json!({"type": "iso", "fileUrl": format!("{IMAGES}/large.iso")}))).await.unwrap();

        assert_eq!(sim.now().duration_since(began).as_hours(), 4);
        assert_eq!((count(&sim, "PUT", ""), count(&sim, "POST", "/api/session")), (1, logins));
        assert_said(&stack, Severity::Status, "uploading large.iso: 3.0 MiB of 4.0 MiB, 873 B/s, 20m");
    }
}

#[tokio::test(start_paused = true)]
async fn an_upload_that_stands_still_is_given_up() {
    let (sim, mut stack) = world();
    sim.vsphere().host_image("large.iso", vec![7; 3 << 20]);
    stack.setup.upload_pace = Duration::from_hours(1);
    let program = item(json!({"type": "iso", "fileUrl": format!("{IMAGES}/large.iso")}));
    fails_cleanly(&mut stack, &program).await.assert_says("nothing moved for 5m");
}

#[tokio::test(start_paused = true)]
async fn a_pull_that_stands_still_or_fails_says_so() {
    let pull = |name| item(json!({"type": "iso", "pull": true, "fileUrl": format!("{IMAGES}/{name}")}));
    let (sim, mut stack) = world();
    fails_cleanly(&mut stack, &pull("missing.iso")).await.assert_says("Error transferring file missing.iso");

    sim.configure(|settings| settings.vsphere.pull_time = Duration::from_hours(24));
    fails_cleanly(&mut stack, &pull("tools.iso")).await.assert_says("has stood at 0 B for 5m");
    assert!(downloads(&sim).is_empty());
}

#[tokio::test(start_paused = true)]
async fn success_means_that_the_item_lists_its_files() {
    let (sim, mut stack) = world();
    let refusal =
        json!({"error_type": "NOT_ALLOWED_IN_CURRENT_STATE", "messages": [{"default_message": "Bad disk."}]});
    sim.after(Selector::matching("PUT", "disk.vmdk"), move |sim, upload| {
        sim.inject(
            Selector::index(upload.index + 2),
            Fault::Reply { status: 400, body: refusal.to_string() },
        );
    });
    fails_cleanly(&mut stack, &item(json!({}))).await.assert_says("cannot complete the import: Bad disk.");

    sim.configure(|settings| settings.vsphere.loses_files = true);
    fails_cleanly(&mut stack, &item(json!({}))).await.assert_says("the item has no files");
}

#[tokio::test(start_paused = true)]
async fn an_imported_item_is_not_replaced_for_want_of_its_source() {
    let (sim, mut stack) = world();
    stack.up(&item(json!({}))).await.unwrap();
    let id = stack.entries.remove(0).stored.id;
    stack.import(ITEM, "app", &id).await.unwrap();
    sim.clear_requests();
    for inputs in [json!({}), json!({"fileUrl": null})] {
        assert_eq!(stack.up(&item(inputs)).await.unwrap(), [Step::Update]);
    }
    assert_eq!(sim.request_count(), 0);
}

#[tokio::test(start_paused = true)]
async fn an_item_without_a_source_is_not_deleted_for_a_replacement_that_cannot_be_made() {
    let (sim, mut stack) = world();
    stack.up(&item(json!({}))).await.unwrap();
    stack.up(&item(json!({"fileUrl": null}))).await.unwrap();
    sim.clear_requests();
    let rejection = stack.up(&item(json!({"fileUrl": null, "type": "iso"}))).await.unwrap_err();
    rejection.assert_says("was not touched").assert_says("Set `fileUrl` or `sourceUuid`");

    // What the engine asks before it deletes a library that is to be replaced.
    let (session, entry) = (Session::start(&stack.setup).await.unwrap(), &stack.entries[0]);
    let inputs = with(&entry.stored.inputs, &json!({"libraryId": UNKNOWN}));
    session
        .diff(&entry.urn, &entry.stored, &inputs, &[])
        .await
        .unwrap_err()
        .assert_says("would be lost with it");
    assert_eq!((sim.request_count(), &files(&stack)["disk.vmdk"][..]), (0, DISK));
}

#[tokio::test(start_paused = true)]
async fn a_namesake_made_during_the_download_is_not_taken_for_a_lost_reply() {
    let (sim, mut stack) = world();
    sim.after(Selector::path("app.ova"), |sim, download| {
        outside(sim, "POST", "library/item", json!({"library_id": SHELF, "name": "app", "type": "ovf"}));
        sim.inject(Selector::index(download.index + 1), Fault::Dropped);
    });
    stack.up(&item(json!({}))).await.unwrap_err().assert_says("already exists");
    assert!(stack.entries.is_empty() && sim.requests().iter().all(|request| !request.write));
}
