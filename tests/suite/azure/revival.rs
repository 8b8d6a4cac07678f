//! Up after destroy, whatever came before and in however many runs.

use super::*;

fn open_vault() -> Declaration {
    vault(json!({"rbacAuthorizationEnabled": true, "purgeProtectionEnabled": true}))
}

fn whole() -> [Declaration; 3] {
    [open_vault(), secret(json!({})), key(json!({}))]
}

fn aliased(declaration: Declaration) -> Declaration {
    let name = format!("new-{}", declaration.name);
    Declaration { aliases: vec![declaration.name.clone()], ..declaration }.renamed(&name)
}

fn patches(sim: &Simulator) -> usize {
    count(sim, |request| request.method == "PATCH")
}

/// Deletes the vault with all inside it, and lets the stack find out.
async fn lose_the_vault(sim: &Simulator, stack: &mut Stack) {
    outside(sim, "DELETE", &vault_id("orders"), Json::Null);
    sim.advance(seconds(60));
    stack.refresh().await.unwrap();
    assert!(stack.entries.is_empty());
}

#[tokio::test(start_paused = true)]
async fn up_after_destroy_works_after_a_rename_of_the_resources_or_of_the_stack() {
    for of_the_stack in [false, true] {
        let (sim, mut stack) = world();
        stack.up(&whole()).await.unwrap();
        let material = stack.get("key").outputs["x"].clone();
        let program = if of_the_stack { whole() } else { whole().map(aliased) };
        of_the_stack.then(|| stack.rename("prod"));
        assert_eq!(stack.up(&program).await.unwrap(), [Step::Same; 3]);

        sim.clear_requests();
        stack.destroy().await.unwrap();
        assert_eq!(patches(&sim), 3);
        Stack::new(&sim).up(&whole()).await.unwrap_err().assert_says("it was another resource's");
        assert_eq!(stack.up(&program).await.unwrap(), [Step::Create; 3]);
        assert_eq!(stack.get(&program[2].name).outputs["x"], material);

        sim.clear_requests();
        stack.destroy().await.unwrap();
        assert_eq!(patches(&sim), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn an_object_stays_ours_when_its_delete_fails_after_rewriting_the_mark() {
    let (sim, mut stack) = world_with_vault();
    stack.up(&[secret(json!({"tags": {"team": "payments"}}))]).await.unwrap();
    stack.rename("prod");
    sim.inject(Selector::matching("DELETE", "/secrets/"), Fault::Forbidden);
    stack.destroy().await.unwrap_err();
    assert_eq!(patches(&sim), 1);
    assert_eq!(stack.refresh().await.unwrap(), [Step::Same]);
    stack.destroy().await.unwrap();
    assert_eq!(sim.call("GET", &format!("{SECRET_URL}?api-version=7.4"), Json::Null).0, 404);
}

#[tokio::test(start_paused = true)]
async fn a_mark_that_cannot_be_rewritten_does_not_stop_a_delete() {
    let (sim, mut stack) = world_with_vault();
    stack.up(&[key(json!({}))]).await.unwrap();
    stack.rename("prod");
    deny(&sim, "keys/update");
    stack.destroy().await.unwrap();
    assert_has(&stack.said(Severity::Warning), "`steady:azureRecoverSoftDeleted` set to `always`");
}

#[tokio::test(start_paused = true)]
async fn a_vault_and_its_contents_come_back_in_separate_runs() {
    let (sim, mut stack) = world();
    stack.up(&whole()).await.unwrap();
    let material = stack.get("key").outputs["x"].clone();
    lose_the_vault(&sim, &mut stack).await;

    stack.up(&[open_vault()]).await.unwrap();
    assert_eq!(stack.refresh().await.unwrap(), [Step::Same]);
    let mut program = whole();
    program[0].inputs["tags"] = json!({"team": "payments"});
    stack.up(&program[..1]).await.unwrap();
    assert_eq!(stack.get("vault").outputs["tags"], json!({"team": "payments"}));

    assert_eq!(stack.up(&program).await.unwrap(), [Step::Same, Step::Create, Step::Create]);
    assert_eq!((&stack.get("key").outputs["x"], versions_of(&sim, "secrets/password")), (&material, 2));
    for held in &program[1..] {
        let namesake = Stack::new(&sim).up(std::slice::from_ref(held)).await;
        namesake.unwrap_err().assert_says("already exists and is live");
    }
}

#[tokio::test(start_paused = true)]
async fn an_interrupted_recovery_still_lets_the_contents_come_back_later() {
    let (sim, mut stack) = world();
    stack.up(&whole()).await.unwrap();
    lose_the_vault(&sim, &mut stack).await;
    sim.inject(Selector::matching("PATCH", "/vaults/orders"), Fault::Forbidden);
    stack.up(&whole()).await.unwrap_err();
    stack.refresh().await.unwrap();
    assert_eq!(stack.up(&[open_vault()]).await.unwrap(), [Step::Update]);
    assert_eq!(stack.up(&whole()).await.unwrap(), [Step::Same, Step::Create, Step::Create]);
}

#[tokio::test(start_paused = true)]
async fn another_stack_gets_its_own_secret_back_from_a_recovered_vault_and_no_other() {
    let (sim, mut platform) = world();
    let named = |name: &str| {
        let mut stack = Stack::new(&sim);
        stack.rename(name);
        stack
    };
    let mut app = named("app");
    platform.up(&[open_vault()]).await.unwrap();
    app.up(&[secret(json!({}))]).await.unwrap();
    outside(&sim, "PUT", &SECRET_URL.replace("password", "manual"), json!({"value": "by hand"}));
    platform.destroy().await.unwrap();
    app.destroy().await.unwrap();
    sim.advance(seconds(60));
    platform.up(&[open_vault()]).await.unwrap();

    named("stranger").up(&[secret(json!({}))]).await.unwrap_err().assert_says("already exists and is live");
    app.up(&[secret(json!({"name": "manual"}))]).await.unwrap_err().assert_says("pulumi import");
    assert_eq!((versions_of(&sim, "secrets/password"), versions_of(&sim, "secrets/manual")), (1, 1));
    sim.clear_requests();
    assert_eq!(app.up(&[secret(json!({"value": "new"}))]).await.unwrap(), [Step::Create]);
    assert_eq!(outside(&sim, "GET", SECRET_URL, Json::Null)["value"], "new");
    assert_eq!(count(&sim, |request| request.path.contains("/vaults/")), 1);
}

#[tokio::test(start_paused = true)]
async fn the_advice_for_a_vault_whose_generated_group_is_gone_works_under_purge_protection() {
    let program = |group: Json, vault: &str| {
        let mut program =
            vec![declare("core:ResourceGroup", "group", json!({"location": "westeurope"}), group)];
        program.push(open_vault());
        program[1].inputs =
            with(&program[1].inputs, &json!({"resourceGroupName": "${group.name}", "name": vault}));
        program.push(key(json!({"keyVaultId": "${vault.id}"})));
        program
    };
    for keeps_the_contents in [true, false] {
        let (_, mut stack) = world();
        stack.up(&program(json!({}), "orders")).await.unwrap();
        let (group, material) =
            (stack.get("group").outputs["name"].clone(), stack.get("key").outputs["x"].clone());
        stack.destroy().await.unwrap();

        let refusal = stack.up(&program(json!({}), "orders")).await.unwrap_err();
        refusal
            .assert_says(&format!("with the `name` `{}`", group.as_str().unwrap()))
            .assert_says("another name");
        assert!(!refusal.message.to_lowercase().contains("purg"), "{refusal}");
        let advised = match keeps_the_contents {
            true => program(json!({"name": group}), "orders"),
            false => program(json!({}), "next"),
        };
        stack.up(&advised).await.unwrap();
        assert_eq!(stack.get("key").outputs["x"] == material, keeps_the_contents);
    }
}

#[tokio::test(start_paused = true)]
async fn a_refusal_to_recover_mentions_a_purge_only_where_one_is_possible() {
    for protected in [false, true] {
        let (sim, mut stack) = world();
        make_vault(&sim, "orders", json!({"enablePurgeProtection": protected.then_some(true)}));
        stack.up(&[secret(json!({}))]).await.unwrap();
        stack.destroy().await.unwrap();
        let refusal = stack.up(&[secret(json!({})).renamed("another")]).await.unwrap_err();
        assert_eq!(refusal.message.contains("Purging"), !protected);
        assert_eq!(refusal.message.contains("free again after"), protected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_delete_that_lands_as_ctrl_c_is_pressed_takes_the_resource_out_of_the_state() {
    for declaration in [secret(json!({})), key(json!({})), vault(json!({"name": "own"}))] {
        let ((sim, mut stack), program) = (world_with_vault(), [declaration]);
        stack.up(&program).await.unwrap();
        let interrupt = stack.interrupter();
        sim.inject(Selector::matching("DELETE", "/"), Fault::AppliedThenNoAnswer);
        sim.before(Selector::matching("DELETE", "/"), move |_, _| interrupt());
        stack.destroy().await.unwrap();
        assert_eq!(stack.up(&program).await.unwrap(), [Step::Create]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_id_means_the_whole_item_with_a_version_or_without() {
    for (declaration, url) in [(secret(json!({})), SECRET_URL), (key(json!({})), KEY_URL)] {
        for versioned in [true, false] {
            let (sim, mut first) = world_with_vault();
            first.up(std::slice::from_ref(&declaration)).await.unwrap();
            let newest = match url {
                SECRET_URL => outside(&sim, "PUT", url, json!({"value": "rotated"}))["id"].take(),
                _ => {
                    outside(&sim, "POST", &format!("{url}/create"), json!({"kty": "EC"}))["key"]["kid"].take()
                }
            };
            let (mut stack, id) =
                (Stack::new(&sim), if versioned { &first.entries[0].stored.id } else { url });
            assert!(stack.import(&declaration.token, "item", id).await.unwrap());
            assert_eq!(
                stack.get("item").outputs["version"],
                newest.as_str().unwrap().rsplit('/').next().unwrap()
            );
            stack.destroy().await.unwrap();
            assert_eq!(first.refresh().await.unwrap(), [Step::Delete]);
        }
    }
}
