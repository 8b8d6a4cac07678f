//! Restores from an export that was taken in the middle of a replacement.

use steady_tests::kit::engine::Flags;

use super::*;

fn program(vault_name: &str) -> [Declaration; 3] {
    [
        declare("core:ResourceGroup", "group", json!({"name": "own", "location": "westeurope"}), json!({})),
        vault(
            json!({"name": vault_name, "resourceGroupName": "${group.name}", "rbacAuthorizationEnabled": true}),
        ),
        secret(json!({"keyVaultId": "${vault.id}"})),
    ]
}

#[tokio::test(start_paused = true)]
async fn a_secret_comes_back_in_the_vault_that_held_it_whether_or_not_that_was_replaced() {
    // The program fails after the new vault, or after the secret of the same name in it.
    for registered in [2, 3] {
        let (_sim, mut stack) = world();
        stack.up(&program("first")).await.unwrap();
        stack.up_with(&program("second"), &Flags { crash_after: Some(registered), ..Flags::default() }).await;
        let (export, id) = (stack.export(), stack.get("secret").id.clone());
        stack.destroy().await.unwrap();

        let findings = stack.restore(&export).await.unwrap();
        assert!(
            findings.iter().all(|it| it.outcome != steady_provider::repair::Outcome::Fail),
            "{registered}"
        );
        stack.refresh().await.unwrap();
        assert_eq!(stack.get("secret").id, id);
    }
}

#[tokio::test(start_paused = true)]
async fn a_vault_that_comes_back_depends_on_its_group_under_todays_name() {
    let (_sim, mut stack) = world();
    let [group, vault, _] = program("first");
    stack.up(&[group.clone(), vault]).await.unwrap();
    let export = stack.export();
    stack.up(&[Declaration { aliases: vec!["group".into()], ..group.renamed("renamed") }]).await.unwrap();

    stack.restore(&export).await.unwrap();
    let restored = stack.entries.iter().find(|entry| entry.name == "vault").unwrap();
    assert_eq!(Vec::from_iter(&restored.dependencies["resourceGroupName"]), ["renamed"]);
}

#[tokio::test(start_paused = true)]
async fn a_vault_gets_its_group_back_although_it_only_spelt_its_name() {
    let (_sim, mut stack) = world();
    let [group, mut vault, _] = program("first");
    vault.inputs["resourceGroupName"] = "own".into();
    let program = [group, vault];
    stack.up(&program).await.unwrap();
    let export = stack.export();
    stack.up(&program[..1]).await.unwrap();
    stack.destroy().await.unwrap();

    stack.restore(&export).await.unwrap();
    assert_settled(&mut stack, &program).await;
}
