//! The extensions of scale sets.

use super::*;

fn world_with_scale_sets() -> (Simulator, Stack) {
    let (sim, stack) = world();
    ["web", "batch"].into_iter().for_each(|name| make_scale_set(&sim, name));
    (sim, stack)
}

#[tokio::test(start_paused = true)]
async fn the_extensions_of_one_scale_set_are_written_in_turn_and_those_of_two_together() {
    let (sim, stack) = world_with_scale_sets();
    tune(&sim, |azure| azure.operation = seconds(100));
    let of = |set| {
        (0..3).map(move |number| {
            extension(&format!("{set}{number}"), json!({"virtualMachineScaleSetId": scale_set_id(set)}))
        })
    };
    let (program, began): (Vec<_>, _) = (["web", "batch"].into_iter().flat_map(of).collect(), Instant::now());
    create_together(&Session::start(&stack.setup).await.unwrap(), &program).await;
    assert!((seconds(300)..seconds(330)).contains(&began.elapsed()), "{:?}", began.elapsed());
    assert_eq!(answered(&sim, 409), 0);
}

#[tokio::test(start_paused = true)]
async fn an_extension_waits_for_the_one_that_it_runs_after() {
    let (sim, stack) = world_with_scale_sets();
    let program =
        [extension("late", json!({"provisionAfterExtensions": ["early"]})), extension("early", json!({}))];
    create_together(&Session::start(&stack.setup).await.unwrap(), &program).await;
    assert_eq!((answered(&sim, 400) > 0, all_of(&sim, "/extensions").len()), (true, 2));
}

#[tokio::test(start_paused = true)]
async fn a_delete_waits_out_the_rolling_upgrade_that_the_last_one_began() {
    let (sim, mut stack) = world_with_scale_sets();
    tune(&sim, |azure| azure.rolling_upgrade = seconds(900));
    stack.up(&[extension("one", json!({})), extension("two", json!({}))]).await.unwrap();
    stack.destroy().await.unwrap();
    assert_eq!((answered(&sim, 409) > 0, all_of(&sim, "/extensions").len()), (true, 0));
}

#[tokio::test(start_paused = true)]
async fn a_preempted_write_is_sent_again_only_if_it_was_lost() {
    for (version, puts) in [("1.0", 1), ("0.9", 2)] {
        let (sim, mut stack) = world_with_scale_sets();
        tune(&sim, |azure| azure.operation = seconds(30));
        sim.before(Selector::path("capsOperations"), move |sim, _| {
            let properties = json!({"publisher": "Acme", "type": "one", "typeHandlerVersion": version, "autoUpgradeMinorVersion": true});
            outside(sim, "PUT", &format!("{}/extensions/one", scale_set_id("web")), json!({"properties": properties}));
        });
        stack.up(&[extension("one", json!({}))]).await.unwrap();
        assert_eq!(
            (writes(&sim), &all_of(&sim, "/extensions")[0]["properties"]["typeHandlerVersion"]),
            (puts, &json!("1.0"))
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_script_keeps_its_secrets_and_is_run_again_by_the_next_up() {
    let (sim, mut stack) = world_with_scale_sets();
    tune(&sim, |azure| azure.failing_extensions.extend(["one".into()]));
    let protected = json!({"commandToExecute": "join \"--token=s3cr3t\"\n", "keys": [{"pin": 987654}]});
    let program = [extension("one", json!({"protectedSettings": protected}))];
    sim.inject(Selector::path("capsOperations").times(5), Fault::Unavailable);
    let failure = stack.up(&program).await.unwrap_err();
    failure.assert_says("VMExtensionProvisioningError");
    assert!(!failure.message.contains("s3cr3t") && !failure.message.contains("987654"), "{failure}");

    stack.refresh().await.unwrap();
    tune(&sim, |azure| azure.failing_extensions.clear());
    assert_eq!(stack.up(&program).await.unwrap(), [Step::Update]);
    assert_eq!(
        (writes(&sim), &all_of(&sim, "/extensions")[0]["properties"]["protectedSettings"]),
        (2, &protected)
    );
    assert_settled(&mut stack, &program).await;
}

#[tokio::test(start_paused = true)]
async fn a_renamed_extension_goes_first_and_empty_settings_are_none() {
    let (sim, mut stack) = world_with_scale_sets();
    stack.up(&[extension("one", json!({"settings": "{}"}))]).await.unwrap();
    assert_settled(&mut stack, &[extension("one", json!({"settings": "{ }"}))]).await;
    stack.up(&[extension("one", json!({"name": "renamed"}))]).await.unwrap();
    assert_eq!((answered(&sim, 400), &all_of(&sim, "/extensions")[0]["name"]), (0, &json!("renamed")));
}
