//! Roles and their assignments.

use super::*;

fn assignments(sim: &Simulator) -> usize {
    all_of(sim, "roleAssignments").len()
}

fn assign_outside(sim: &Simulator, scope: &str, role: &str) -> String {
    let id = assignment_id(scope, &guid(scope.len()));
    outside(sim, "PUT", &id, json!({"properties": {"roleDefinitionId": role, "principalId": USER_ID}}));
    id
}

#[tokio::test(start_paused = true)]
async fn a_lost_reply_leaves_one_assignment_however_a_repeat_is_answered() {
    for (refuses_repeats, unnamed) in [(false, false), (true, false), (true, true)] {
        let (sim, mut stack) = world();
        tune(&sim, |azure| {
            azure.read_lag = seconds(20);
            (azure.variations.repeated_assignment_refused, azure.variations.holder_unnamed) =
                (refuses_repeats, unnamed);
        });
        sim.advance(seconds(20));
        sim.inject(Selector::matching("PUT", "roleAssignments"), Fault::AppliedThenDropped);
        stack.up(&[assignment(json!({}))]).await.unwrap();
        assert_eq!(
            all_of(&sim, "roleAssignments").iter().map(|it| &it["id"]).collect::<Vec<_>>(),
            [&stack.get("assignment").id]
        );
    }
}

#[tokio::test(start_paused = true)]
async fn the_assignment_of_another_is_named_for_import_and_never_adopted() {
    for unnamed in [false, true] {
        let (sim, mut stack) = world();
        tune(&sim, |azure| azure.variations.holder_unnamed = unnamed);
        assign_outside(&sim, SUBSCRIPTION, READER);
        let (theirs, began) = (assign_outside(&sim, GROUP, READER), Instant::now());
        stack
            .up(&[assignment(json!({}))])
            .await
            .unwrap_err()
            .assert_says(&format!("Assignment assignment {theirs}"));
        assert!(stack.entries.is_empty() && began.elapsed() < seconds(5));

        imported(&mut stack, "authorization:Assignment", &theirs).await;
        assert_settled(&mut stack, &[assignment(json!({})).renamed("it")]).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_wrong_principal_or_role_is_reported_in_minutes() {
    let (_, mut stack) = world();
    let mistakes = [
        (json!({"principalId": guid(1)}), "not a client ID", 250),
        (json!({"roleDefinitionId": guid(1)}), "RoleDefinitionDoesNotExist", 60),
        (
            json!({"roleDefinitionId": null, "roleDefinitionName": "Reader' or 'a"}),
            "no role named `Reader' or 'a`",
            60,
        ),
        (json!({"scope": vault_id("typo")}), "ResourceNotFound", 60),
    ];
    for (inputs, message, patience) in mistakes {
        let began = Instant::now();
        stack.up(&[assignment(inputs)]).await.unwrap_err().assert_says(message);
        assert!(began.elapsed() < seconds(patience), "{message}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_role_is_the_same_under_any_prefix_and_by_its_name() {
    let (sim, mut stack) = world();
    stack.up(&[assignment(json!({}))]).await.unwrap();
    let bare = READER.rsplit('/').next().unwrap();
    for id in [
        format!("{GROUP}{READER}"),
        format!("{SUBSCRIPTION}{READER}|{GROUP}"),
        READER.to_uppercase(),
        bare.into(),
    ] {
        assert_settled(
            &mut stack,
            &[assignment(json!({"roleDefinitionId": id, "scope": format!("{GROUP}/")}))],
        )
        .await;
    }
    assert_settled(
        &mut stack,
        &[assignment(json!({"roleDefinitionId": null, "roleDefinitionName": "READER"}))],
    )
    .await;
    assert_eq!(writes(&sim), 1);
}

#[tokio::test(start_paused = true)]
async fn a_vault_an_identity_and_their_roles_are_waited_for_exactly_as_long_as_they_lag() {
    let on_vault = |name: &str, principal: &str, role: &str| {
        assignment(json!({"scope": "${vault.id}", "principalId": principal, "roleDefinitionId": null, "roleDefinitionName": role})).renamed(name)
    };
    let program = [
        vault(json!({"rbacAuthorizationEnabled": true})),
        identity(json!({})),
        on_vault("reader", "${identity.principalId}", "Key Vault Secrets User"),
        on_vault("deployer", OBJECT_ID, "Key Vault Secrets Officer"),
        secret(json!({"keyVaultId": "${deployer.scope}"})),
    ];
    for (lag, checks_types) in [(0, false), (480, false), (480, true)] {
        let ((sim, mut stack), began) = (world(), Instant::now());
        tune(&sim, |azure| {
            (azure.inherited_data_roles, azure.variations.typed_principals_checked) = (false, checks_types);
            (azure.grant_lag, azure.directory_lag) = (seconds(lag), seconds(lag));
        });
        stack.up(&program).await.unwrap();
        let waits = 1 + u64::from(checks_types);
        assert!(
            (seconds(lag * waits)..seconds(lag * waits + lag / 8 * waits + 10)).contains(&began.elapsed()),
            "{:?}",
            began.elapsed()
        );
        // One for each audience, and one more for Resource Manager if it is called after the grant.
        assert!(count(&sim, |request| request.token_call) <= 3);
    }
}

#[tokio::test(start_paused = true)]
async fn a_role_for_another_principal_is_no_reason_to_wait_longer() {
    let (sim, mut stack) = world_with_vault();
    stack.up(&[secret(json!({}))]).await.unwrap();
    tune(&sim, |azure| azure.inherited_data_roles = false);
    let began = Instant::now();
    stack.up(&[assignment(json!({}))]).await.unwrap_err().assert_says("ForbiddenByRbac");
    assert!(began.elapsed() < seconds(10));
}

#[tokio::test(start_paused = true)]
async fn a_new_role_brings_one_fresh_token_to_the_vault() {
    let (sim, mut stack) = world_with_vault();
    let grant = assignment(json!({"principalId": OBJECT_ID}));
    stack.up(&[secret(json!({})), grant, key(json!({})), certificate(json!({}))]).await.unwrap();
    assert_eq!(count(&sim, |request| request.token_call), 4);
}

#[tokio::test(start_paused = true)]
async fn an_assignment_across_tenants_outlasts_a_refresh() {
    let (sim, mut stack) = world();
    let program = [assignment(json!({"delegatedManagedIdentityResourceId": identity_id("theirs")}))];
    stack.up(&program).await.unwrap();
    assert!(stack.get("assignment").id.ends_with(&format!("|{TENANT}")));
    assert_settled(&mut stack, &program).await;
    stack.destroy().await.unwrap();
    assert_eq!(assignments(&sim), 0);
}

#[tokio::test(start_paused = true)]
async fn a_grant_is_replaced_without_a_gap_unless_the_new_one_needs_its_place() {
    let changes = [
        (json!({}), json!({"principalId": OBJECT_ID}), "PUT"),
        (json!({}), json!({"name": guid(2)}), "DELETE"),
        (json!({"name": guid(1)}), json!({"name": guid(1), "principalId": OBJECT_ID}), "DELETE"),
    ];
    for (old, new, first) in changes {
        let (sim, mut stack) = world();
        stack.up(&[assignment(old)]).await.unwrap();
        sim.clear_requests();
        assert_eq!(stack.up(&[assignment(new)]).await.unwrap()[0], Step::Replace);
        assert_eq!(
            (sim.requests().iter().find(|it| it.write).unwrap().method.as_str(), assignments(&sim)),
            (first, 1)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_role_is_managed_through_its_scope_and_outlives_that() {
    let (sim, mut stack) = world();
    stack.up(&[role(json!({}))]).await.unwrap();
    stack.destroy().await.unwrap();
    assert!(sim.requests().iter().all(|request| request.token_call || request.path.starts_with(GROUP)));

    stack.up(&[role(json!({}))]).await.unwrap();
    outside(&sim, "DELETE", GROUP, Json::Null);
    assert_eq!(stack.refresh().await.unwrap(), [Step::Same]);
    stack.destroy().await.unwrap();
    assert!(all_of(&sim, "roleDefinitions").is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_role_that_is_still_assigned_names_its_assignments_and_leaves_them() {
    let (sim, mut stack) = world();
    stack.up(&[role(json!({}))]).await.unwrap();
    let id = stack.get("role").outputs["roleDefinitionResourceId"].as_str().unwrap().to_owned();
    let (theirs, began) = (assign_outside(&sim, GROUP, &id), Instant::now());
    stack.destroy().await.unwrap_err().assert_says(&theirs);
    assert!(assignments(&sim) == 1 && began.elapsed() < seconds(60));
}

#[tokio::test(start_paused = true)]
async fn a_new_role_is_assigned_and_deleted_while_azure_catches_up() {
    let (sim, mut stack) = world();
    tune(&sim, |azure| {
        (azure.read_lag, azure.flicker, azure.linger) = (seconds(100), seconds(200), seconds(200))
    });
    sim.advance(seconds(300));
    let by_id = assignment(json!({"roleDefinitionId": "${role.roleDefinitionResourceId}"}));
    let by_name = assignment(
        json!({"principalId": OBJECT_ID, "roleDefinitionId": null, "roleDefinitionName": "${role.name}"}),
    );
    stack.up(&[role(json!({})), by_id, by_name.renamed("named")]).await.unwrap();
    sim.advance(seconds(300));
    stack.destroy().await.unwrap();
    assert!(all_of(&sim, "roleDefinitions").is_empty());
}

#[tokio::test(start_paused = true)]
async fn reads_that_flip_back_after_a_role_has_changed_are_no_drift() {
    let (sim, mut stack) = world();
    stack.up(&[role(json!({}))]).await.unwrap();
    sim.advance(seconds(200));
    tune(&sim, |azure| azure.flicker = seconds(150));
    stack.up(&[role(json!({"description": "New"}))]).await.unwrap();
    for _ in 0..10 {
        assert_eq!(stack.refresh().await.unwrap(), [Step::Same]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_name_that_is_taken_at_another_scope_is_refused_with_the_ways_out() {
    let (sim, mut stack) = world();
    stack.up(&[assignment(json!({"name": guid(7)}))]).await.unwrap();
    let moved = assignment(json!({"name": guid(7), "scope": SUBSCRIPTION})).renamed("moved");
    stack.up(std::slice::from_ref(&moved)).await.unwrap_err().assert_says("add the `aliases` option");
    stack.up(&[Declaration { aliases: vec!["assignment".into()], ..moved }]).await.unwrap();
    assert_eq!(assignments(&sim), 1);
}
