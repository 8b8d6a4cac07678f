//! Which not-found means that an object is gone.

use steady_sim::{Fault, Selector};
use steady_tests::kit::engine::Step::*;

use super::grants::{ANA, changed, member};
use super::*;

fn everything() -> Vec<Declaration> {
    let mut program = with_version(crypto::sealing(json!({})), json!({}));
    program.push(changed(member("grant", ANA), json!({"cryptoKeyId": "${key.id}"})));
    program
}

/// Neither a refresh nor a delete of any one entry takes it out of the state.
async fn assert_all_stay(stack: &mut Stack, words: &str) {
    for entry in stack.entries.clone() {
        stack.entries = vec![entry.clone()];
        stack.refresh().await.unwrap_err().assert_says(words);
        // Deleting these calls nothing.
        if !["ring", "sealed"].contains(&entry.name.as_str()) {
            stack.destroy().await.unwrap_err().assert_says(words);
        }
        assert_eq!(stack.entries.len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn an_endpoint_of_another_location_cannot_say_that_anything_is_gone() {
    let (sim, mut stack) = deployed(&everything()).await;
    sim.configure(|settings| settings.google.endpoint_location = Some("us-east1".into()));
    assert_all_stay(&mut stack, "`steady:gcpKmsCustomEndpoint`").await;
}

#[tokio::test(start_paused = true)]
async fn a_not_found_of_something_else_drops_nothing() {
    for message in
        ["Project 'billing' not found.".into(), format!("KeyRing {} not found.", &RING[..RING.len() - 1])]
    {
        let (sim, mut stack) = deployed(&everything()).await;
        let body = json!({"error": {"code": 404, "status": "NOT_FOUND", "message": message}});
        sim.inject(Selector::any().forever(), Fault::Reply { status: 404, body: body.to_string() });
        assert_all_stay(&mut stack, &message).await;
    }
}

#[tokio::test(start_paused = true)]
async fn what_is_gone_is_known_to_be_however_the_error_is_worded() {
    for (by_number, opaque) in [(true, false), (false, true)] {
        let (sim, mut stack) = deployed(&everything()).await;
        sim.configure(|settings| {
            let variations = &mut settings.google.variations;
            (variations.names_by_number, variations.opaque_errors) = (by_number, opaque);
        });
        sim.google().erase(&version(2)).unwrap();
        assert_eq!(stack.refresh().await.unwrap(), [Same, Same, Same, Delete, Same]);
        sim.google().erase(RING).unwrap();
        assert_eq!(stack.refresh().await.unwrap(), [Delete; 4]);
    }
}
