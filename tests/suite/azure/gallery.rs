//! Long replications, and the teardown of parents.

use steady_sim::azure::OperationForm;

use super::*;

/// The three regions of [`version`] take 6, 40 and 90 minutes.
pub fn slow_world() -> (Simulator, Stack) {
    let (sim, stack) = world();
    make_image(&sim, IMAGE);
    let minutes = [("westeurope", 6), ("eastus", 40), ("japaneast", 90)];
    tune(&sim, |azure| {
        azure.region_seconds = minutes.map(|(region, minutes)| (region.into(), minutes * 60)).into()
    });
    (sim, stack)
}

fn states(stack: &Stack) -> Vec<&str> {
    let statuses = stack.get("version").outputs["replicationStatuses"].as_array().unwrap();
    statuses.iter().map(|status| status["state"].as_str().unwrap()).collect()
}

fn puts(sim: &Simulator) -> usize {
    count(sim, |request| request.method == "PUT")
}

#[tokio::test(start_paused = true)]
async fn every_form_of_operation_is_followed_to_its_end() {
    let worlds: [fn(&mut Settings); 5] = [
        |_| (),
        |azure| azure.operation_form = OperationForm::Location,
        |azure| azure.operation_form = OperationForm::ProvisioningState,
        |azure| azure.variations.operations_not_found = true,
        |azure| azure.denied = ["operations/read".into()].into(),
    ];
    for change in worlds {
        let (sim, mut stack) = world();
        make_image(&sim, IMAGE);
        sim.advance(seconds(10));
        tune(&sim, |azure| {
            (azure.replication, azure.operation, azure.read_lag) = (seconds(60), seconds(30), seconds(5))
        });
        tune(&sim, |azure| azure.failing_regions = ["eastus".into()].into());
        tune(&sim, change);

        // It fails, is in the state with the reason, and the next up repairs it.
        let error = stack.up(&[version(json!({}))]).await.unwrap_err();
        error.assert_says("replication failed in eastus (The region has no capacity");
        assert_eq!(states(&stack), ["Completed", "Failed", "Completed"]);
        tune(&sim, |azure| azure.failing_regions.clear());
        stack.refresh().await.unwrap();
        assert_eq!(stack.up(&[version(json!({}))]).await.unwrap(), [Step::Update]);
        assert_eq!(states(&stack), ["Completed"; 3]);
        stack.destroy().await.unwrap();
        assert!(sim.snapshot().azure.resources.keys().all(|id| !id.contains("/versions/")));
    }
}

#[tokio::test(start_paused = true)]
async fn only_the_listed_regions_are_waited_for() {
    for (regions, done) in [(json!([]), 0), (json!(["West Europe"]), 1)] {
        let (sim, mut stack) = slow_world();
        stack.up(&[version(json!({"waitForRegions": regions}))]).await.unwrap();
        assert_eq!(states(&stack).iter().filter(|state| **state == "Completed").count(), done);

        sim.clear_requests();
        assert_eq!(stack.up(&[version(json!({}))]).await.unwrap(), [Step::Update]);
        assert_eq!(sim.request_count(), 0);
        sim.advance(seconds(90 * 60));
        assert_eq!(stack.refresh().await.unwrap(), [Step::Same]);
        assert_eq!(states(&stack), ["Completed"; 3]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_refresh_reports_a_later_failure_and_up_repairs_it() {
    let ((sim, mut stack), program) = (slow_world(), [version(json!({"waitForRegions": []}))]);
    tune(&sim, |azure| azure.failing_regions = ["eastus".into()].into());
    stack.up(&program).await.unwrap();
    sim.advance(seconds(2 * 3600));
    stack.refresh().await.unwrap();
    assert_has(&stack.said(Severity::Warning), "replication failed in eastus");
    assert_eq!(stack.up(&program).await.unwrap(), [Step::Update]);
    assert_eq!((states(&stack), puts(&sim)), (vec!["Completed", "Replicating", "Completed"], 2));
}

#[tokio::test(start_paused = true)]
async fn an_update_that_fails_is_an_error_although_no_region_is_waited_for() {
    let (sim, mut stack) = slow_world();
    stack.up(&[version(json!({}))]).await.unwrap();
    let body =
        json!({"status": "Failed", "error": {"code": "Refused", "message": "Not this one."}}).to_string();
    sim.inject(Selector::path("capsOperations"), steady_sim::Fault::Reply { status: 200, body });
    let changed = [version(json!({"waitForRegions": [], "excludeFromLatest": true}))];
    stack.up(&changed).await.unwrap_err().assert_says("Not this one");
}

#[tokio::test(start_paused = true)]
async fn after_a_timeout_or_a_cancel_the_next_up_only_waits() {
    for cancel in [false, true] {
        let ((sim, mut stack), program) = (slow_world(), [version(json!({}))]);
        if cancel {
            let interrupt = stack.interrupter();
            sim.before(Selector::path("capsOperations").skip(20), move |_, _| interrupt());
        }
        stack.timeout = Some(seconds(600));
        stack
            .up(&program)
            .await
            .unwrap_err()
            .assert_says("waiting for replication")
            .assert_says("is in the stack");
        stack.timeout = None;
        sim.advance(seconds(75 * 60));
        stack.refresh().await.unwrap();
        assert_eq!(stack.up(&program).await.unwrap(), [Step::Update]);
        assert_eq!((states(&stack), puts(&sim)), (vec!["Completed"; 3], 1));
    }
}

#[tokio::test(start_paused = true)]
async fn the_default_timeout_is_six_hours() {
    let (sim, mut stack) = slow_world();
    sim.inject(Selector::path("capsOperations"), steady_sim::Fault::RetryAfter { seconds: 7 * 3600 });
    stack.up(&[version(json!({}))]).await.unwrap_err().assert_says("past this operation's deadline");
    sim.advance(seconds(2 * 3600));
    stack.destroy().await.unwrap();
    sim.inject(Selector::path("capsOperations"), steady_sim::Fault::RetryAfter { seconds: 6 * 3600 - 60 });
    stack.up(&[version(json!({}))]).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn update_and_destroy_work_during_replication() {
    for conflicts in [false, true] {
        let (sim, mut stack) = slow_world();
        tune(&sim, |azure| azure.variations.busy_conflicts = conflicts);
        stack.up(&[version(json!({"waitForRegions": []}))]).await.unwrap();
        stack.up(&[version(json!({"waitForRegions": [], "excludeFromLatest": true}))]).await.unwrap();
        assert_eq!(stack.get("version").outputs["excludeFromLatest"], true);
        stack.destroy().await.unwrap();
        stack.up(&[version(json!({"waitForRegions": []}))]).await.unwrap();
        stack.destroy().await.unwrap();
    }
}

fn whole_gallery() -> Vec<Declaration> {
    vec![
        declare("core:ResourceGroup", "group", json!({"name": "app", "location": "westeurope"}), json!({})),
        gallery(json!({})),
        image(json!({})),
        version(json!({})),
    ]
}

#[tokio::test(start_paused = true)]
async fn a_teardown_waits_out_children_that_have_just_gone() {
    let sim = Simulator::new();
    tune(&sim, |azure| (azure.linger, azure.read_lag) = (seconds(20), seconds(10)));
    let mut stack = Stack::new(&sim);
    stack.up(&whole_gallery()).await.unwrap();
    stack.destroy().await.unwrap();
    assert!(
        count(&sim, |request| request.status == Some(409)) > 0 && sim.snapshot().azure.resources.is_empty()
    );
}

#[tokio::test(start_paused = true)]
async fn children_that_really_remain_are_named_and_left_alone() {
    for (managed, child) in [(3, "versions/1.0.0"), (2, "images/base"), (1, "galleries/images")] {
        let sim = Simulator::new();
        let mut stack = Stack::new(&sim);
        stack.up(&whole_gallery()).await.unwrap();
        stack.entries.truncate(managed);
        let (before, began) = (sim.snapshot(), Instant::now());
        stack.destroy().await.unwrap_err().assert_says("still holds").assert_says(child);
        assert!(sim.snapshot() == before && began.elapsed() < seconds(15));

        stack.entries.truncate(1);
        stack.setup.config = json!({"azureDeleteGroupContents": true});
        stack.destroy().await.unwrap();
        assert!(sim.snapshot().azure.resources.is_empty());
    }
}
