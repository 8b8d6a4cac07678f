//! Which not-found means that something is gone, and calls that a user or a server lacks.

use steady_sim::{Fault, Selector};
use steady_tests::kit::engine::Step::Same;

use super::libraries::library;
use super::*;

fn not_found(id: &str, text: &str) -> Fault {
    let body = json!({"error_type": "NOT_FOUND", "messages": [{"id": id, "default_message": text}]});
    Fault::Reply { status: 404, body: body.to_string() }
}

#[tokio::test(start_paused = true)]
async fn a_not_found_of_a_route_or_of_a_datastore_drops_nothing() {
    for program in [item(json!({})), [library("images", json!({}))]] {
        let (sim, mut stack) = world();
        stack.up(&program).await.unwrap();
        sim.inject(
            Selector::path("/content/").forever(),
            not_found("com.vmware.vapi.rest.httpNotFound", "Not found."),
        );
        stack.refresh().await.unwrap_err();
        sim.clear_faults();

        let no_datastore = not_found("com.vmware.vdcs.cls-main.error", "The datastore was not found.");
        sim.inject(Selector::matching("DELETE", "/content/").forever(), no_datastore);
        stack.destroy().await.unwrap_err().assert_says("The datastore was not found");
        assert_eq!(stack.entries.len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn an_item_whose_files_cannot_be_listed_is_not_taken_for_empty() {
    for fault in [Fault::Forbidden, not_found("com.vmware.vdcs.cls-main.error", "Not found.")] {
        let (sim, mut stack) = world();
        stack.up(&item(json!({}))).await.unwrap();
        sim.inject(Selector::matching("GET", "/file").forever(), fault);
        assert_eq!(stack.refresh().await.unwrap(), [Same]);
        sim.clear_requests();
        stack.up(&item(json!({"description": "new"}))).await.unwrap();
        assert_eq!(downloads(&sim).len(), 0);
    }
}
