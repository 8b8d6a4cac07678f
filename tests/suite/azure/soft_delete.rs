//! Deleting, recovering and purging vaults, secrets and keys.

use super::*;

fn slow(sim: &Simulator) {
    tune(sim, |azure| {
        (azure.transition, azure.operation, azure.dns) = (seconds(35), seconds(55), seconds(90));
        (azure.grant_lag, azure.read_lag) = (seconds(20), seconds(5));
    });
}

#[tokio::test(start_paused = true)]
async fn up_destroy_up_works_with_and_without_purging() {
    for purge in [false, true] {
        let (sim, mut stack) = world();
        sim.advance(seconds(60));
        slow(&sim);
        stack.setup.config = json!({"azurePurgeOnDestroy": purge});
        let purging = json!({"secretPermissions": ["Get", "Set", "Delete", "Recover", "Purge"]});
        let program = [vault(json!({})), policy(purging), secret(json!({})), key(json!({}))];
        stack.up(&program).await.unwrap();
        let material = stack.get("key").outputs["x"].clone();
        stack.destroy().await.unwrap();
        assert_eq!(sim.snapshot().azure.deleted_vaults.is_empty(), purge);

        assert_eq!(stack.up(&program).await.unwrap(), [Step::Create; 4]);
        assert_eq!(stack.get("key").outputs["x"] == material, !purge);
        assert_eq!(
            (versions_of(&sim, "keys/signer"), versions_of(&sim, "secrets/password")),
            (1, if purge { 1 } else { 2 })
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_create_gets_through_each_state_of_a_deleted_secret() {
    let deleted = SECRET_URL.replace("secrets", "deletedsecrets");
    for (wait, then, versions) in [(0, None, 2), (40, None, 2), (40, Some("DELETE"), 1)] {
        let (sim, mut stack) = world_with_vault();
        tune(&sim, |azure| azure.transition = seconds(35));
        stack.up(&[secret(json!({}))]).await.unwrap();
        stack.destroy().await.unwrap();
        sim.advance(seconds(wait));
        then.map(|method| outside(&sim, method, &deleted, Json::Null));
        stack.up(&[secret(json!({"value": "new"}))]).await.unwrap();
        assert_eq!(outside(&sim, "GET", SECRET_URL, Json::Null)["value"], "new");
        assert_eq!(versions_of(&sim, "secrets/password"), versions);
    }
}

#[tokio::test(start_paused = true)]
async fn a_create_gets_through_each_state_of_a_deleted_key() {
    for (wait, purged) in [(0, false), (40, false), (40, true)] {
        let ((sim, mut stack), program) = (world_with_vault(), [key(json!({}))]);
        tune(&sim, |azure| azure.transition = seconds(35));
        stack.up(&program).await.unwrap();
        let material = stack.get("key").outputs["x"].clone();
        stack.destroy().await.unwrap();
        sim.advance(seconds(wait));
        purged.then(|| outside(&sim, "DELETE", &KEY_URL.replace("keys", "deletedkeys"), Json::Null));
        stack.up(&program).await.unwrap();
        assert_eq!(
            (stack.get("key").outputs["x"] != material, versions_of(&sim, "keys/signer")),
            (purged, 1)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_secret_that_someone_else_is_recovering_is_not_overwritten() {
    let (sim, mut stack) = world_with_vault();
    outside(&sim, "PUT", SECRET_URL, json!({"value": "theirs"}));
    outside(&sim, "DELETE", SECRET_URL, Json::Null);
    tune(&sim, |azure| azure.transition = seconds(35));
    outside(&sim, "POST", &(SECRET_URL.replace("secrets", "deletedsecrets") + "/recover"), Json::Null);
    stack.up(&[secret(json!({}))]).await.unwrap_err().assert_says("already exists");
    assert_eq!(outside(&sim, "GET", SECRET_URL, Json::Null)["value"], "theirs");
}

#[tokio::test(start_paused = true)]
async fn a_vault_that_is_being_purged_is_waited_for() {
    let (sim, mut stack) = world();
    stack.up(&[vault(json!({}))]).await.unwrap();
    stack.destroy().await.unwrap();
    tune(&sim, |azure| azure.operation = seconds(300));
    sim.advance(seconds(300));
    outside(&sim, "POST", &format!("{}/purge", deleted_vault()), Json::Null);
    assert_eq!(stack.up(&[vault(json!({}))]).await.unwrap(), [Step::Create]);
}

#[tokio::test(start_paused = true)]
async fn what_comes_back_inside_a_vault_is_reused() {
    let (sim, mut stack) = world();
    let program = [vault(json!({})), policy(json!({})), secret(json!({})), key(json!({}))];
    stack.up(&program).await.unwrap();
    outside(&sim, "DELETE", &vault_id("orders"), Json::Null);
    assert_eq!(stack.refresh().await.unwrap(), [Step::Delete; 4]);
    assert_has(&stack.said(Severity::Warning), "can be recovered until");
    assert_eq!(stack.up(&program).await.unwrap(), [Step::Create; 4]);
    assert_eq!(versions_of(&sim, "keys/signer"), 1);
}

#[tokio::test(start_paused = true)]
async fn a_refused_purge_is_a_warning_and_a_second_destroy_succeeds() {
    for protected in [false, true] {
        let (sim, mut stack) = world();
        stack.setup.config = json!({"azurePurgeOnDestroy": true});
        let inputs = json!({"rbacAuthorizationEnabled": true, "purgeProtectionEnabled": protected});
        stack.up(&[vault(inputs), secret(json!({})), key(json!({}))]).await.unwrap();
        ["secrets/purge", "keys/purge", "deletedvaults/purge"]
            .into_iter()
            .filter(|_| !protected)
            .for_each(|it| deny(&sim, it));
        let entries = stack.entries.clone();
        stack.destroy().await.unwrap();
        assert_eq!(stack.said(Severity::Warning).matches("It was not purged").count(), 3);
        stack.entries = entries;
        stack.destroy().await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn a_purge_that_is_accepted_and_then_fails_is_a_warning() {
    let (sim, mut stack) = world();
    stack.setup.config = json!({"azurePurgeOnDestroy": true});
    stack.up(&[vault(json!({}))]).await.unwrap();
    tune(&sim, |azure| azure.operation = seconds(60));
    let body = json!({"error": {"code": "BadRequest", "message": "It is on hold."}}).to_string();
    sim.inject(Selector::path("operationResults").forever(), Fault::Reply { status: 400, body });
    stack.destroy().await.unwrap();
    assert_has(&stack.said(Severity::Warning), "It is on hold");
}

#[tokio::test(start_paused = true)]
async fn a_purge_waits_until_the_deletion_is_through() {
    let (sim, mut stack) = world_with_vault();
    tune(&sim, |azure| azure.transition = seconds(40));
    stack.setup.config = json!({"azurePurgeOnDestroy": true});
    stack.up(&[secret(json!({}))]).await.unwrap();
    stack.destroy().await.unwrap();
    sim.advance(seconds(41));
    assert!(count(&sim, |request| request.status == Some(409)) > 0 && sim.snapshot().azure.items.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_recovery_that_is_not_permitted_names_the_permission() {
    let table = [
        (secret(json!({})), "secrets/recover", "the Recover permission on secrets"),
        (key(json!({})), "keys/recover", "the Recover permission on keys"),
        (vault(json!({"name": "own"})), "deletedvaults/read", "deletedVaults/read"),
    ];
    for (declaration, denied, named) in table {
        let ((sim, mut stack), program) = (world_with_vault(), [declaration]);
        stack.up(&program).await.unwrap();
        stack.destroy().await.unwrap();
        deny(&sim, denied);
        stack.up(&program).await.unwrap_err().assert_says(named);
        assert!(stack.entries.is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn only_what_the_setting_allows_is_recovered() {
    for declaration in [secret(json!({})), vault(json!({"name": "own"}))] {
        let (_, mut stack) = world_with_vault();
        let (ours, another) =
            ([declaration.clone()], [Declaration { name: "another".into(), ..declaration }]);
        stack.up(&ours).await.unwrap();
        stack.destroy().await.unwrap();
        stack.up(&another).await.unwrap_err().assert_says("it was another resource's");
        stack.setup.config = json!({"azureRecoverSoftDeleted": "never"});
        stack.up(&ours).await.unwrap_err().assert_says("`never`");
        stack.setup.config = json!({"azureRecoverSoftDeleted": "always"});
        stack.up(&another).await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn a_lost_reply_adds_no_second_version() {
    for marks in [true, false] {
        let (sim, mut stack) = world_with_vault();
        stack.setup.config = json!({"ownerMark": marks});
        sim.inject(Selector::matching("POST", "/create"), Fault::AppliedThenDropped);
        sim.inject(Selector::matching("PUT", "/secrets/").forever(), Fault::AppliedThenError);
        stack.up(&[key(json!({})), secret(json!({}))]).await.unwrap();
        stack.up(&[key(json!({})), secret(json!({"value": "new"}))]).await.unwrap();
        assert_eq!((versions_of(&sim, "keys/signer"), versions_of(&sim, "secrets/password")), (1, 2));
    }
}
