//! Access policies, inside a vault's inputs and as resources of their own.

use super::*;

fn principals(sim: &Simulator) -> usize {
    outside(sim, "GET", &vault_id("orders"), Json::Null)["properties"]["accessPolicies"]
        .as_array()
        .unwrap()
        .len()
}

fn inline(numbers: &[usize]) -> Json {
    let entry =
        |number: &usize| json!({"tenantId": TENANT, "objectId": guid(*number), "secretPermissions": ["Get"]});
    numbers.iter().map(entry).collect()
}

#[tokio::test(start_paused = true)]
async fn policies_written_in_parallel_by_two_processes_all_arrive() {
    let (sim, stack) = world_with_vault();
    tune(&sim, |azure| azure.vault_busy = Duration::from_millis(300));
    let sessions = [Session::start(&stack.setup).await.unwrap(), Session::start(&stack.setup).await.unwrap()];
    let create = async |number: usize| {
        let inputs = policy(json!({"objectId": guid(number)})).inputs;
        sessions[number % 2].check_and_create(&Session::urn(POLICY, &guid(number)), &inputs).await.unwrap()
    };
    join_all((0..30).map(create)).await;
    assert!(count(&sim, |request| request.status == Some(409)) > 0);
    assert_eq!(principals(&sim), 30);
}

#[tokio::test(start_paused = true)]
async fn updating_a_vault_keeps_the_policies_of_separate_resources() {
    for (first, second, total) in
        [(Json::Null, Json::Null, 1), (inline(&[1]), inline(&[2]), 2), (inline(&[1]), json!([]), 1)]
    {
        let (sim, mut stack) = world();
        stack.up(&[vault(json!({"accessPolicies": first})), policy(json!({}))]).await.unwrap();
        assert_eq!(stack.refresh().await.unwrap(), [Step::Same; 2]);
        let program = [vault(json!({"accessPolicies": second, "skuName": "premium"})), policy(json!({}))];
        assert_eq!(stack.up(&program).await.unwrap(), [Step::Update, Step::Same]);
        assert_eq!((principals(&sim), stack.refresh().await.unwrap()), (total, vec![Step::Same; 2]));
    }
}

#[tokio::test(start_paused = true)]
async fn an_empty_list_clears_the_policies() {
    let (sim, mut stack) = world();
    stack.up(&[vault(json!({})), policy(json!({}))]).await.unwrap();
    stack.entries.pop();
    stack.refresh().await.unwrap();
    stack.up(&[vault(json!({"accessPolicies": []}))]).await.unwrap();
    assert_eq!(principals(&sim), 0);
}

#[tokio::test(start_paused = true)]
async fn after_a_takeover_only_the_policy_that_the_program_drops_is_revoked() {
    for refresh in [false, true] {
        let (sim, mut stack) = world();
        stack.up(&[vault(json!({"accessPolicies": inline(&[1, 2])})), policy(json!({}))]).await.unwrap();
        let outputs = stack.entries[0].stored.outputs.as_object_mut().unwrap();
        outputs.remove("__steady");
        // The other provider shows every policy, and the owner mark among the tags.
        outputs["accessPolicies"]
            .as_array_mut()
            .unwrap()
            .push(json!({"tenantId": TENANT, "objectId": OBJECT_ID}));
        outputs.insert("tags".into(), outside(&sim, "GET", &vault_id("orders"), Json::Null)["tags"].take());
        if refresh {
            assert_eq!(stack.refresh().await.unwrap(), [Step::Same; 2]);
        }
        stack.up(&[vault(json!({"accessPolicies": inline(&[1])})), policy(json!({}))]).await.unwrap();
        assert_eq!((principals(&sim), stack.refresh().await.unwrap()), (2, vec![Step::Same; 2]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_policy_that_left_the_vaults_inputs_is_not_revoked_by_a_later_list() {
    let (sim, mut stack) = world();
    make_vault(
        &sim,
        "orders",
        json!({"accessPolicies": [{"tenantId": TENANT, "objectId": guid(1), "permissions": {"keys": ["get"]}}]}),
    );
    stack.import("steady:azure/keyvault:KeyVault", "vault", &vault_id("orders")).await.unwrap();
    stack.up(&[vault(json!({}))]).await.unwrap();
    stack.up(&[vault(json!({"accessPolicies": inline(&[2])}))]).await.unwrap();
    assert_eq!(principals(&sim), 2);
}

#[tokio::test(start_paused = true)]
async fn a_policy_that_moves_into_the_vaults_inputs_survives_the_delete_of_its_resource() {
    let (sim, mut stack) = world();
    stack.up(&[vault(json!({})), policy(json!({"objectId": guid(1)}))]).await.unwrap();
    let steps = stack.up(&[vault(json!({"accessPolicies": inline(&[1])}))]).await.unwrap();
    assert_eq!((steps, principals(&sim)), (vec![Step::Update, Step::Delete], 1));
}

#[tokio::test(start_paused = true)]
async fn policies_that_come_back_with_a_vault_are_reported() {
    let (_, mut stack) = world();
    stack.up(&[vault(json!({"accessPolicies": inline(&[1, 2])}))]).await.unwrap();
    stack.destroy().await.unwrap();
    stack.up(&[vault(json!({}))]).await.unwrap();
    assert_has(&stack.said(Severity::Warning), "2 of its old access policies");
}

fn in_vault(inputs: Json) -> Declaration {
    Declaration { provider: 1, ..policy(with(&json!({"keyVaultId": "${vault.id}"}), &inputs)) }
}

#[tokio::test(start_paused = true)]
async fn an_old_copy_of_the_state_leaves_its_successors_policy() {
    let (program, (sim, mut stack)) = ([vault(json!({})), in_vault(json!({}))], world());
    stack.up(&program).await.unwrap();
    let mut copy = Stack::new(&sim);
    copy.entries = stack.entries.clone();
    stack.destroy().await.unwrap();
    stack.up(&program).await.unwrap();

    copy.destroy().await.unwrap_err().assert_says("old copy, run `pulumi refresh`");
    copy.refresh().await.unwrap();
    copy.destroy().await.unwrap();
    assert_eq!(principals(&sim), 1);
    stack.up(&program[..1]).await.unwrap();
    assert_eq!(principals(&sim), 0);
}

#[tokio::test(start_paused = true)]
async fn a_policy_moves_out_of_the_vaults_inputs_and_in_again() {
    for (before, rest, total) in
        [(inline(&[1]), Json::Null, 1), (inline(&[1]), json!([]), 1), (inline(&[1, 2]), inline(&[2]), 2)]
    {
        let (sim, mut stack) = world();
        let inside = [vault(json!({"accessPolicies": before}))];
        let apart = [vault(json!({"accessPolicies": rest})), in_vault(json!({"objectId": guid(1)}))];
        for program in [&inside[..], &apart[..], &inside[..], &apart[..]] {
            stack.up(program).await.unwrap();
            assert_eq!(principals(&sim), total);
            assert_eq!(stack.refresh().await.unwrap(), vec![Step::Same; program.len()]);
            assert_eq!(stack.up(program).await.unwrap(), vec![Step::Same; program.len()]);
        }
        stack.up(&apart[..1]).await.unwrap();
        assert_eq!(principals(&sim), total - 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_refresh_names_the_policies_that_no_resource_declares() {
    for (listed, by_roles) in [(inline(&[1]), false), (Json::Null, false), (Json::Null, true)] {
        let (sim, mut stack) = world();
        let vault = vault(json!({"accessPolicies": listed, "rbacAuthorizationEnabled": by_roles}));
        stack.up(&[vault, policy(json!({}))]).await.unwrap();
        let stranger = json!({"properties": {"accessPolicies": [entry(&guid(9), json!({"keys": ["all"]}))]}});
        outside(&sim, "PUT", &format!("{}/accessPolicies/add", vault_id("orders")), stranger);

        // The engine reads a stack's resources side by side.
        let session = Session::start(&stack.setup).await.unwrap();
        let reads = join_all(stack.entries.iter().map(|entry| session.read(&entry.urn, &entry.stored))).await;
        assert!(reads.iter().all(Result::is_ok));
        let said = session.said(Severity::Warning);
        assert_eq!(
            [&guid(9), &guid(1), OBJECT_ID].map(|id| said.contains(id)),
            [!by_roles, false, false],
            "{said}"
        );
    }
}
