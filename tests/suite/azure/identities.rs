//! Managed identities and their federated credentials.

use super::*;

#[tokio::test(start_paused = true)]
async fn the_credentials_of_one_identity_are_written_in_turn_and_those_of_two_together() {
    let mut took = Vec::new();
    for identities in [&["worker"][..], &["worker", "spare"]] {
        let (sim, stack) = world();
        identities.iter().for_each(|name| drop(make_identity(&sim, name)));
        sim.configure(|settings| settings.latency = seconds(1));
        let of = |name| {
            (0..10).map(move |number| {
                credential(&format!("{name}{number}"), json!({"userAssignedIdentityId": identity_id(name)}))
            })
        };
        let (program, session): (Vec<_>, _) =
            (identities.iter().copied().flat_map(of).collect(), Session::start(&stack.setup).await.unwrap());
        let began = Instant::now();
        let made = create_together(&session, &program).await;
        took.push(began.elapsed());
        let urns: Vec<_> = program.iter().map(|it| Session::urn(&it.token, &it.name)).collect();
        let later = Session::start(&stack.setup).await.unwrap();
        join_all(urns.iter().zip(&made).map(|(urn, it)| later.delete(urn, it)))
            .await
            .into_iter()
            .for_each(Result::unwrap);
        assert_eq!((answered(&sim, 409), all_of(&sim, "Credentials").len()), (0, 0));
    }
    assert!(took[1] < took[0] + seconds(2), "{took:?}");
}

#[tokio::test(start_paused = true)]
async fn a_write_that_overlaps_that_of_another_run_is_repeated() {
    let (sim, mut stack) = world();
    make_identity(&sim, "worker");
    tune(&sim, |azure| azure.credential_write = seconds(20));
    stack.up(&[credential("one", json!({})), credential("two", json!({}))]).await.unwrap();
    assert!(answered(&sim, 409) > 0);
}

#[tokio::test(start_paused = true)]
async fn what_is_new_may_be_missed_for_minutes_and_flip_back() {
    let (sim, mut stack) = world();
    tune(&sim, |azure| {
        (azure.read_lag, azure.flicker, azure.directory_lag) = (seconds(90), seconds(120), seconds(200))
    });
    let group =
        declare("core:ResourceGroup", "group", json!({"name": "fresh", "location": "westeurope"}), json!({}));
    let program = [
        group,
        identity(json!({"resourceGroupName": "${group.name}"})),
        credential("deploy", json!({"userAssignedIdentityId": "${identity.id}"})),
        assignment(json!({"scope": "${identity.id}", "principalId": "${identity.principalId}"})),
    ];
    stack.up(&program).await.unwrap();
    sim.advance(seconds(120));
    assert_settled(&mut stack, &program).await;
}

#[tokio::test(start_paused = true)]
async fn an_identity_that_no_read_finds_in_time_is_in_the_state() {
    let (sim, mut stack) = world();
    tune(&sim, |azure| azure.read_lag = seconds(100));
    sim.advance(seconds(100));
    stack.timeout = Some(seconds(30));
    stack.up(&[identity(json!({}))]).await.unwrap_err().assert_says("is in the stack");
    assert_eq!(
        stack.get("identity").outputs["principalId"],
        all_of(&sim, "Identities")[0]["properties"]["principalId"]
    );
}

#[tokio::test(start_paused = true)]
async fn an_unmarked_identity_of_the_same_name_is_another() {
    let (sim, mut stack) = world();
    stack.up(&[identity(json!({}))]).await.unwrap();
    outside(&sim, "DELETE", &identity_id("worker"), Json::Null);
    make_identity(&sim, "worker");
    stack.destroy().await.unwrap();
    assert_eq!(all_of(&sim, "Identities").len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_renamed_credential_goes_first_and_a_switch_of_twins_changes_nothing() {
    let (sim, mut stack) = world();
    make_identity(&sim, "worker");
    stack.up(&[credential("one", json!({}))]).await.unwrap();
    let older = json!({"userAssignedIdentityId": null, "parentId": identity_id("worker"), "resourceGroupName": "any"});
    assert_settled(&mut stack, &[credential("one", older)]).await;
    stack.up(&[credential("one", json!({"name": "renamed"}))]).await.unwrap();
    assert_eq!((answered(&sim, 400), &all_of(&sim, "Credentials")[0]["name"]), (0, &json!("renamed")));
}

#[tokio::test(start_paused = true)]
async fn a_credential_goes_to_the_subscription_of_its_identity() {
    let (sim, mut stack) = world();
    let elsewhere = |id: &str| id.replace("22222222-", "99999999-");
    for id in [GROUP, &identity_id("worker")] {
        outside(&sim, "PUT", &elsewhere(id), json!({"location": "westeurope"}));
    }
    stack
        .up(&[credential("one", json!({"userAssignedIdentityId": elsewhere(&identity_id("worker"))}))])
        .await
        .unwrap();
    assert!(stack.get("one").id.starts_with(&elsewhere(SUBSCRIPTION)));
}

#[tokio::test(start_paused = true)]
async fn a_credential_ends_neither_by_an_old_copy_of_the_state_nor_with_its_identity() {
    let (program, (sim, mut stack)) = ([identity(json!({})), credential("deploy", json!({}))], world());
    stack.up(&program).await.unwrap();
    let mut copy = Stack::new(&sim);
    copy.entries = stack.entries.clone();
    stack.destroy().await.unwrap();
    stack.up(&program).await.unwrap();

    copy.refresh().await.unwrap();
    copy.destroy().await.unwrap();
    stack.up(&program[1..]).await.unwrap_err().assert_says("the resource `deploy` would end with it");
    assert_eq!(all_of(&sim, "Credentials").len(), 1);
    assert_settled(&mut stack, &program).await;
}

#[tokio::test(start_paused = true)]
async fn a_credential_that_another_stack_has_made_again_is_not_updated() {
    let (program, (sim, mut stack)) = ([identity(json!({})), credential("deploy", json!({}))], world());
    stack.up(&program).await.unwrap();
    let mut copy = Stack::new(&sim);
    copy.entries = stack.entries[1..].to_vec();
    stack.destroy().await.unwrap();
    stack.up(&program).await.unwrap();

    sim.clear_requests();
    copy.refresh().await.unwrap();
    let changed = [credential("deploy", json!({"subject": "another"}))];
    copy.up(&changed).await.unwrap_err().assert_says("forget it with `pulumi state delete`");
    assert_eq!(writes(&sim), 0);
}
