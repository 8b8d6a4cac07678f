//! Objects that are not the stack's, although they have its names.

use super::*;

fn group() -> Declaration {
    declare("core:ResourceGroup", "group", json!({"name": "own", "location": "westeurope"}), json!({}))
}

fn not_found(code: &str) -> Fault {
    Fault::Reply { status: 404, body: json!({"error": {"code": code}}).to_string() }
}

#[tokio::test(start_paused = true)]
async fn a_name_that_is_taken_while_a_create_waits_is_not_overwritten() {
    let theirs = [
        (group(), GROUP.replace("app", "own"), json!({"location": "westeurope", "tags": {"by": "them"}})),
        (secret(json!({})), SECRET_URL.into(), json!({"value": "theirs", "tags": {"by": "them"}})),
    ];
    for (declaration, target, body) in theirs {
        for fault in [Fault::RetryAfter { seconds: 70 }, Fault::Dropped] {
            let ((sim, mut stack), put) = (world_with_vault(), (target.clone(), body.clone()));
            sim.inject(Selector::matching("PUT", "/"), fault);
            sim.after(Selector::matching("PUT", "/"), move |sim, _| {
                drop(outside(sim, "PUT", &put.0, put.1.clone()))
            });
            stack.up(std::slice::from_ref(&declaration)).await.unwrap_err().assert_says("already exists");
            assert_eq!(outside(&sim, "GET", &target, Json::Null)["tags"], body["tags"]);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn nothing_is_changed_in_a_vault_that_has_since_got_the_name() {
    let (sim, mut stack) = world_with_vault();
    stack.setup.config = json!({"azurePurgeOnDestroy": true});
    stack.up(&[secret(json!({})), key(json!({}))]).await.unwrap();
    outside(&sim, "DELETE", &vault_id("orders"), Json::Null);
    outside(&sim, "POST", &format!("{}/purge", deleted_vault()), Json::Null);
    let properties = json!({"tenantId": TENANT, "sku": {"family": "A", "name": "standard"}});
    let theirs = vault_id("orders").replace("/app/", "/other/");
    outside(&sim, "PUT", &theirs, json!({"location": "westeurope", "properties": properties}));
    outside(&sim, "PUT", SECRET_URL, json!({"value": "theirs"}));
    outside(&sim, "DELETE", SECRET_URL, Json::Null);
    outside(&sim, "POST", &format!("{KEY_URL}/create"), json!({"kty": "EC"}));

    sim.clear_requests();
    let changed = [secret(json!({})), key(json!({"tags": {"a": "b"}}))];
    stack.up(&changed).await.unwrap_err().assert_says("ResourceNotFound");
    stack.destroy().await.unwrap();
    assert_eq!((writes(&sim), stack.said(Severity::Warning).matches("left in place").count()), (0, 2));
}

#[tokio::test(start_paused = true)]
async fn without_marks_a_renamed_resource_keeps_the_secret_that_it_has_just_recovered() {
    let (sim, mut stack) = world_with_vault();
    stack.setup.config = json!({"ownerMark": false});
    stack.up(&[secret(json!({}))]).await.unwrap();
    outside(&sim, "DELETE", SECRET_URL, Json::Null);
    stack.up(&[Declaration { name: "renamed".into(), ..secret(json!({})) }]).await.unwrap();
    assert_eq!(outside(&sim, "GET", SECRET_URL, Json::Null)["value"], "hunter2");
}

#[tokio::test(start_paused = true)]
async fn a_group_does_not_take_along_what_a_lagging_region_has_not_heard_of() {
    let lags = [("/vaults/inner", "ResourceNotFound", 1), ("/resources", "ResourceGroupNotFound", 100)];
    for (path, code, times) in lags {
        let (sim, mut stack) = world();
        stack.up(&[group(), vault(json!({"name": "inner", "resourceGroupName": "own"}))]).await.unwrap();
        stack.entries.pop();
        sim.inject(Selector::matching("GET", path).times(times), not_found(code));
        sim.clear_requests();
        stack.destroy().await.unwrap_err();
        assert_eq!((writes(&sim), stack.entries.len()), (0, 1));
    }
}
