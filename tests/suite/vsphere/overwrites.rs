//! New content for an item that has some. The old stays until the new is all there.

use aws_lc_rs::digest::SHA256;
use steady_sim::vsphere::MACHINE;
use steady_sim::{Fault, Selector};
use steady_tests::cases::vsphere::{DISK, OTHER_SHELF, archive, descriptor, hex, outside};
use steady_tests::kit::engine::{Flags, Session, Step};
use steady_tests::kit::values::UNKNOWN;

use super::*;

const OTHER_DISK: &str = "a disk #2.vmdk";

fn at(name: &str) -> String {
    format!("{IMAGES}/{name}")
}

/// The item `app`, from `app.ova`. `other.ova` has no file of the same name.
async fn deployed() -> (Simulator, Stack) {
    let (sim, mut stack) = world();
    let other = archive(&[("other.ovf", &descriptor(&["other.vmdk"])), ("other.vmdk", b"other")]);
    sim.vsphere().host_image("other.ova", other);
    stack.up(&item(json!({}))).await.unwrap();
    sim.clear_requests();
    (sim, stack)
}

fn names(stack: &Stack) -> Vec<String> {
    files(stack).into_keys().collect()
}

#[tokio::test(start_paused = true)]
async fn each_kind_of_source_takes_the_place_of_the_last_under_the_same_id() {
    for dialect in ["api", "rest"] {
        let (sim, mut stack) = deployed().await;
        stack.setup.config = json!({"vsphereDialect": dialect});
        sim.vsphere().host_image(OTHER_DISK, DISK);
        let id = stack.get("app").id.clone();
        for (inputs, expected) in [
            (json!({"fileUrl": at("other.ova")}), &["other.ovf", "other.vmdk"][..]),
            (json!({"fileUrl": null, "sourceUuid": MACHINE}), &["vm-42.ovf", "vm-42.vmdk"]),
            (json!({"pull": true}), &["app.ovf", "disk.vmdk"]),
            (json!({"type": "iso"}), &["app.ova.iso"]),
            (json!({"type": "file", "fileUrl": at("a%20disk%20%232.vmdk")}), &[OTHER_DISK]),
            (json!({"type": "iso", "fileUrl": at("tools.iso")}), &["tools.iso"]),
        ] {
            let program = item(inputs);
            assert_eq!(stack.preview(&program).await.unwrap().0, [Step::Update]);
            assert_said(&stack, Severity::Warning, &format!("overwrites the content of {id}"));
            stack.up(&program).await.unwrap();
            assert_eq!(names(&stack), expected);
            assert_eq!(stack.refresh().await.unwrap(), [Step::Same]);
            assert_eq!(stack.get("app").id, id);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_source_that_cannot_be_imported_leaves_the_item_as_it_was() {
    for inputs in [
        json!({"fileUrl": at("typo.ova")}),
        json!({"fileUrl": at("typo.ova"), "name": "renamed"}),
        json!({"fileUrl": at("typo.ova"), "name": null}),
        json!({"fileUrl": at("typo.ova"), "description": "The web tier"}),
        json!({"fileUrl": at("typo.ova"), "pull": true}),
        json!({"fileUrl": at("typo.iso"), "pull": true, "type": "iso"}),
        json!({"fileUrl": at("tools.iso")}),
        json!({"fileUrl": at("other.ova"), "checksum": "0".repeat(64)}),
        json!({"fileUrl": null, "sourceUuid": "vm-7"}),
    ] {
        let (sim, mut stack) = deployed().await;
        let before = sim.snapshot();
        stack.up(&item(inputs.clone())).await.unwrap_err();
        assert_eq!(sim.snapshot(), before, "{inputs}");

        // Going back needs no source, which may be gone by now.
        sim.clear_requests();
        stack.up(&item(json!({}))).await.unwrap();
        assert_eq!((sim.snapshot(), downloads(&sim).len()), (before, 0), "{inputs}");
        assert_eq!(stack.up(&item(json!({}))).await.unwrap(), [Step::Same]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_item_has_all_of_one_content_wherever_vcenter_stops_and_follows_the_next_program() {
    let changes = [
        json!({"fileUrl": at("other.ova")}),
        json!({"type": "iso"}),
        json!({"fileUrl": null, "sourceUuid": MACHINE}),
    ];
    for change in changes {
        let (sim, mut stack) = deployed().await;
        let old = files(&stack);
        stack.up(&item(change.clone())).await.unwrap();
        let new = files(&stack);
        for request in 0..sim.request_count() {
            for (next, expected) in [(&change, &new), (&json!({}), &old)] {
                let (sim, mut stack) = deployed().await;
                sim.inject(Selector::index(request), Fault::AppliedThenDropped);
                sim.inject(Selector::any().skip(request).forever(), Fault::Forbidden);
                stack.up(&item(change.clone())).await.unwrap_err();
                assert!([&old, &new].contains(&&files(&stack)), "{change} at {request}");

                sim.clear_faults();
                stack.refresh().await.unwrap();
                stack.up(&item(next.clone())).await.unwrap();
                assert_eq!(&files(&stack), expected, "{change} at {request}, then {next}");
                assert_eq!(stack.refresh().await.unwrap(), [Step::Same]);
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn old_files_do_not_pass_for_the_result_of_an_import_that_never_happened() {
    let (sim, mut stack) = deployed().await;
    let expired = json!({"error_type": "NOT_FOUND"}).to_string();
    sim.inject(Selector::matching("PUT", "other.vmdk"), Fault::Reply { status: 404, body: expired });
    stack.up(&from_image("other.ova")).await.unwrap_err().assert_says("expired");

    sim.inject(Selector::path("ovf/library-item"), Fault::Dropped);
    stack.up(&item(json!({"fileUrl": null, "sourceUuid": MACHINE}))).await.unwrap();
    assert_eq!(names(&stack), ["vm-42.ovf", "vm-42.vmdk"]);
}

#[tokio::test(start_paused = true)]
async fn a_new_checksum_imports_the_same_url_again() {
    let (sim, mut stack) = world();
    for content in [b"one", b"two"] {
        sim.vsphere().host_image("latest.iso", &content[..]);
        let inputs = json!({"type": "iso", "fileUrl": at("latest.iso"), "checksum": hex(&SHA256, content)});
        stack.up(&item(inputs)).await.unwrap();
        assert_eq!(files(&stack)["latest.iso"], content);
    }
}

#[tokio::test(start_paused = true)]
async fn an_item_moves_to_another_library_by_a_copy_that_comes_first() {
    let (sim, mut stack) = deployed().await;
    let before = sim.snapshot();
    stack.up(&item(json!({"libraryId": OTHER_SHELF, "fileUrl": at("typo.ova")}))).await.unwrap_err();
    assert_eq!(sim.snapshot(), before);
    assert_eq!(stack.up(&item(json!({"libraryId": OTHER_SHELF}))).await.unwrap(), [Step::Replace]);
}

#[tokio::test(start_paused = true)]
async fn a_vm_template_gives_way_only_to_an_item_of_another_name() {
    let (sim, mut stack) = world();
    let template = json!({"library_id": SHELF, "name": "app", "type": "vm-template"});
    let id = outside(&sim, "POST", "library/item", template);
    stack.import(ITEM, "app", id.as_str().unwrap()).await.unwrap();
    stack.up(&item(json!({}))).await.unwrap_err().assert_says("a new name");
    assert!(sim.snapshot().vsphere.items.contains_key(id.as_str().unwrap()));
    assert_eq!(stack.up(&item(json!({"name": "next"}))).await.unwrap(), [Step::Replace]);
}

#[tokio::test(start_paused = true)]
async fn an_item_is_not_renamed_to_a_taken_name() {
    let (sim, mut stack) = deployed().await;
    let theirs = outside(&sim, "POST", "library/item", json!({"library_id": SHELF, "name": "theirs"}));
    let rejection = stack.up(&item(json!({"name": "theirs", "description": "Mine"}))).await.unwrap_err();
    rejection.assert_says(&format!("{} has that name", theirs.as_str().unwrap()));
    assert!(sim.requests().iter().all(|request| !request.write));
}

#[tokio::test(start_paused = true)]
async fn under_a_new_or_generated_name_a_new_source_gives_a_new_item_before_the_old_one_goes() {
    for (old_name, new_name) in [(json!("app"), json!("next")), (Json::Null, Json::Null)] {
        let (sim, mut stack) = world();
        stack.up(&item(json!({"name": old_name}))).await.unwrap();
        let program = item(json!({"name": new_name, "fileUrl": at("next.ova")}));
        assert_eq!(stack.up(&program).await.unwrap(), [Step::Replace]);
        assert_eq!(files(&stack)["disk.vmdk"], b"a newer disk");
        assert_eq!(sim.requests().iter().rfind(|request| request.write).unwrap().method, "DELETE");
    }
}

#[tokio::test(start_paused = true)]
async fn an_unchanged_source_is_imported_again_by_way_of_another_name() {
    let (sim, mut stack) = deployed().await;
    sim.vsphere().host_image("app.ova", archive(&[("rebuilt.ovf", &descriptor(&[]))]));
    let flags = Flags { replace: vec!["app".into()], ..Flags::default() };
    stack.up_with(&item(json!({"name": "next"})), &flags).await.into_result().unwrap();
    assert_eq!(stack.up(&item(json!({}))).await.unwrap(), [Step::Update]);
    assert_eq!(names(&stack), ["rebuilt.ovf"]);
}

#[tokio::test(start_paused = true)]
async fn an_item_is_not_deleted_along_with_what_its_source_comes_from() {
    let (_, mut stack) = world();
    stack.up(&item(json!({"name": null}))).await.unwrap();
    let (session, entry) = (Session::start(&stack.setup).await.unwrap(), &stack.entries[0]);
    let inputs = with(&entry.stored.inputs, &json!({"fileUrl": UNKNOWN}));
    assert_eq!(session.diff(&entry.urn, &entry.stored, &inputs, &[]).await.unwrap().replaces, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_preview_warns_of_a_source_that_is_not_known_yet() {
    let (_, stack) = deployed().await;
    assert_eq!(stack.preview(&item(json!({"fileUrl": UNKNOWN}))).await.unwrap().0, [Step::Update]);
    assert_said(&stack, Severity::Warning, "if its source turns out to be new");
}
