//! A project has an ID and a number.

use super::*;

fn all_in(project: &str) -> [Declaration; 7] {
    let place = || json!({"project": project});
    let held = json!({"secret": format!("projects/{project}/secrets/login")});
    [
        pool(place()),
        provider(place()),
        role(place()),
        account(place()),
        secret(place()),
        value(held),
        grant("grant", place()),
    ]
}

#[tokio::test(start_paused = true)]
async fn its_other_name_replaces_nothing() {
    for [first, second] in [["steady-sim", PROJECT_NUMBER], [PROJECT_NUMBER, "steady-sim"]] {
        let (sim, mut stack) = deployed(&all_in(first)).await;
        let before = sim.snapshot().google;
        stack.up(&all_in(second)).await.unwrap();
        assert_settled(&mut stack, &all_in(second)).await;
        assert_eq!((sim.snapshot().google, writes(&sim)), (before, 0));
        stack.destroy().await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn another_project_is_not_taken_for_its_other_name() {
    let (sim, mut stack) = deployed(&[pool(json!({"project": PROJECT_NUMBER}))]).await;
    stack
        .up(&[pool(json!({"project": "elsewhere"}))])
        .await
        .unwrap_err()
        .assert_says("elsewhere is not the project of");
    assert_eq!(writes(&sim), 0);
}

#[tokio::test(start_paused = true)]
async fn the_look_up_does_without_billing() {
    let (sim, stack) = world();
    for billing in ["000000-000000-000001", ""] {
        let found = Session::start(&stack.setup)
            .await
            .unwrap()
            .invoke("steady:gcp/organizations:getProject", &json!({}))
            .await
            .unwrap();
        assert_eq!(
            [&found["id"], &found["number"], &found["orgId"], &found["billingAccount"]],
            [PROJECT, PROJECT_NUMBER, "1", billing]
        );
        set(&sim, |it| it.denied_permissions = ["billing.resourceAssociations.list".into()].into());
    }
}
