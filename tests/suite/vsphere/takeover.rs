//! State as pulumi-vsphere writes it.

use steady_sim::vsphere::{DATASTORE, MACHINE_UUID};
use steady_tests::cases::vsphere::LIBRARY;
use steady_tests::kit::engine::Step;
use steady_tests::kit::values::in_clear;

use super::*;

/// A deployed program, with the state that the established provider would have of it.
async fn inherited(program: &[Declaration], outputs: Json) -> (Simulator, Stack) {
    let (sim, mut stack) = world();
    stack.up(program).await.unwrap();
    let stored = &mut stack.entries[0].stored;
    stored.inputs = with(&program[0].inputs, &json!({"__defaults": []}));
    stored.outputs = with(&outputs, &json!({"id": stored.id, "__meta": "{\"schema_version\":\"0\"}"}));
    sim.clear_requests();
    (sim, stack)
}

async fn assert_taken_over(program: &[Declaration], outputs: Json) {
    // The established provider stores passwords in clear, and only an update can change that.
    let step = if outputs.to_string().contains("pw1") { Step::Update } else { Step::Same };
    let (sim, mut stack) = inherited(program, outputs).await;
    assert_eq!(stack.up(program).await.unwrap(), [step]);
    let stored = &stack.entries[0].stored;
    assert!(!in_clear(&json!([stored.inputs, stored.outputs])).to_string().contains("pw1"));
    assert_eq!(stack.up(program).await.unwrap(), [Step::Same]);
    assert_eq!(sim.request_count(), 0);
    assert_eq!(stack.refresh().await.unwrap(), [Step::Same]);
    assert_eq!(stack.up(program).await.unwrap(), [Step::Same]);
    assert!(sim.requests().iter().all(|request| !request.write));
    assert!(!in_clear(&stack.entries[0].stored.outputs).to_string().contains("pw1"));
    stack.destroy().await.unwrap();
    assert_eq!(count(&sim, "DELETE", ""), 1);
}

#[tokio::test(start_paused = true)]
async fn libraries_of_each_kind_are_taken_over_untouched() {
    let base = json!({"name": "images", "storageBackings": [DATASTORE]});
    let url = "https://publisher.example/lib.json";
    let blank = json!({"authenticationMethod": "NONE", "password": "", "username": ""});
    let unpublished = with(&blank, &json!({"published": false, "publishUrl": ""}));
    let protected =
        json!({"published": true, "authenticationMethod": "BASIC", "username": "vcsp", "password": "pw1"});
    let subscription =
        with(&blank, &json!({"subscriptionUrl": url, "onDemand": true, "automaticSync": false}));
    for (inputs, outputs) in [
        (json!({}), json!({"publication": unpublished})),
        (
            json!({"publication": protected}),
            json!({"publication": with(&protected, &json!({"publishUrl": url}))}),
        ),
        (json!({"subscription": {"subscriptionUrl": url}}), json!({"subscription": subscription})),
    ] {
        let mut outputs = with(&with(&base, &json!({"description": ""})), &outputs);
        outputs["subscription"] = outputs["subscription"].take();
        assert_taken_over(&[Declaration::new(LIBRARY, "images", with(&base, &inputs))], outputs).await;
    }
}

#[tokio::test(start_paused = true)]
async fn an_item_is_taken_over_untouched_and_never_replaced() {
    let program = item(json!({}));
    let mut outputs = with(&program[0].inputs, &json!({"description": "", "type": "ovf"}));
    outputs["sourceUuid"] = Json::Null;
    assert_taken_over(&program, outputs.clone()).await;
    for source in [
        json!({"fileUrl": null, "sourceUuid": MACHINE_UUID}),
        json!({"fileUrl": "https://me:pw1@images.example.com/images/app.ova"}),
    ] {
        assert_taken_over(&item(source.clone()), with(&outputs, &source)).await;
    }

    let (_, mut stack) = inherited(&program, outputs).await;
    stack.up(&from_image("next.ova")).await.unwrap_err().assert_says("a takeover never replaces");
}
