//! Objects that other tools made give inputs that Check accepts, and that change nothing.

use super::*;

/// Gives the inputs. They pass a Check that has no old ones to go by.
async fn assert_imports(sim: &Simulator, kind: &str, id: &str) -> Json {
    let mut stack = Stack::new(sim);
    let program = [imported(&mut stack, kind, id).await];
    Stack::new(sim).preview(&program).await.unwrap();
    assert_settled(&mut stack, &program).await;
    assert_eq!(writes(sim), 0);
    program[0].inputs.clone()
}

#[tokio::test(start_paused = true)]
async fn the_permission_all_is_known() {
    let (sim, _) = world();
    let all = json!({"keys": ["all"], "secrets": ["all"], "certificates": ["all"], "storage": ["all"]});
    make_vault(&sim, "orders", json!({"accessPolicies": [entry(OBJECT_ID, all)]}));
    assert_imports(&sim, "keyvault:KeyVault", &vault_id("orders")).await;
    let id = format!("{}/objectId/{OBJECT_ID}", vault_id("orders"));
    assert_eq!(assert_imports(&sim, "keyvault:AccessPolicy", &id).await["keyPermissions"], json!(["All"]));
}

#[tokio::test(start_paused = true)]
async fn several_entries_for_one_principal_are_one_policy() {
    let (sim, mut stack) = world();
    let entries =
        [json!({"secrets": ["get"]}), json!({"secrets": ["Get", "purge"]})].map(|it| entry(OBJECT_ID, it));
    let nobody = entry("", json!({"keys": ["get"]}));
    make_vault(&sim, "orders", json!({"accessPolicies": [entries[0], entries[1], nobody]}));
    let inputs = assert_imports(&sim, "keyvault:KeyVault", &vault_id("orders")).await;
    assert_eq!(inputs["accessPolicies"][0]["secretPermissions"], json!(["Get", "Purge"]));

    let id = format!("{}/objectId/{OBJECT_ID}", vault_id("orders"));
    let declaration = imported(&mut stack, "keyvault:AccessPolicy", &id).await;
    stack.up(&[changed(&declaration, json!({"secretPermissions": ["Get"]}))]).await.unwrap();
    let left = live(&sim, &vault_id("orders"))["properties"]["accessPolicies"].to_string();
    assert!(left.contains("Get") && !left.contains("purge"), "{left}");
}

#[tokio::test(start_paused = true)]
async fn a_key_may_be_for_imports_or_for_nothing() {
    for operations in [json!(["import"]), json!([])] {
        let (sim, _) = world_with_vault();
        outside(&sim, "POST", &format!("{KEY_URL}/create"), json!({"kty": "RSA", "key_ops": operations}));
        assert_eq!(assert_imports(&sim, "keyvault:Key", KEY_URL).await["keyOpts"], operations);
    }
}

#[tokio::test(start_paused = true)]
async fn a_version_may_come_from_a_community_gallery_and_be_on_newer_storage() {
    let (sim, mut stack) = world();
    make_image(&sim, IMAGE);
    let properties = json!({
        "storageProfile": {"source": {"communityGalleryImageId": "/CommunityGalleries/acme/Images/a/Versions/1.0.0"}},
        "publishingProfile": {"storageAccountType": "PremiumV2_LRS"},
    });
    let id = format!("{IMAGE}/versions/0.1.0");
    outside(&sim, "PUT", &id, json!({"location": "westeurope", "properties": properties}));
    let inputs = assert_imports(&sim, "compute:SharedImageVersion", &id).await;
    stack.up(&[version(with(&inputs, &json!({"name": "1.0.0"})))]).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_gallery_that_is_private_again_may_still_have_its_public_details() {
    let (sim, _) = world();
    let profile = json!({"permissions": "Private", "communityGalleryInfo": {"publicNamePrefix": "acme"}});
    outside(
        &sim,
        "PUT",
        GALLERY,
        json!({"location": "westeurope", "properties": {"sharingProfile": profile}}),
    );
    assert_imports(&sim, "compute:SharedImageGallery", GALLERY).await;
}

#[tokio::test(start_paused = true)]
async fn words_that_steady_does_not_know_are_read_as_they_come() {
    let (sim, mut stack) = world_with_vault();
    let mut body = live(&sim, &vault_id("orders"));
    body["tags"] = json!({"team": "blue", "empty": null});
    body["properties"]["sku"]["name"] = "ultra".into();
    body["properties"]["enabledForDeployment"] = "True".into();
    body["properties"]["accessPolicies"] = json!([entry(OBJECT_ID, json!({"keys": ["attest"]}))]);
    let reply = steady_sim::Fault::Reply { status: 200, body: body.to_string() };
    sim.inject(steady_sim::Selector::matching("GET", "vaults/orders").forever(), reply);
    let program = [imported(&mut stack, "keyvault:KeyVault", &vault_id("orders")).await];
    assert_settled(&mut stack, &program).await;
    let inputs = &program[0].inputs;
    assert_eq!(
        json!([inputs["skuName"], inputs["enabledForDeployment"], inputs["tags"]["team"]]),
        json!(["ultra", true, "blue"])
    );
}

#[tokio::test(start_paused = true)]
async fn a_vault_is_found_in_a_list_that_ends_with_an_empty_page() {
    let (sim, mut stack) = world_with_vault();
    outside(&sim, "PUT", SECRET_URL, json!({"value": "hunter2"}));
    deny(&sim, "resources/read");
    assert!(stack.import(SECRET, "secret", SECRET_URL).await.unwrap());
    sim.clear_requests();
    let missing = stack.import(SECRET, "other", &SECRET_URL.replace("orders", "absent")).await;
    missing.unwrap_err().assert_says("needs no search");
    assert_eq!(count(&sim, |request| request.path.ends_with("/vaults")), 2);
}

#[tokio::test(start_paused = true)]
async fn a_secret_may_be_empty() {
    let (sim, mut stack) = world_with_vault();
    let empty = json!({"value": ""});
    let write_only = json!({"value": "", "valueWo": "hunter2", "valueWoVersion": 1});
    for (inputs, value) in [(&empty, ""), (&write_only, "hunter2"), (&json!({}), "hunter2"), (&empty, "")] {
        let program = [secret(inputs.clone())];
        stack.up(&program).await.unwrap();
        assert_eq!(live(&sim, SECRET_URL)["value"], value);
        assert_settled(&mut stack, &program).await;
    }
    sim.clear_requests();
    assert_imports(&sim, "keyvault:Secret", SECRET_URL).await;
}

#[tokio::test(start_paused = true)]
async fn a_disabled_secret_is_held_without_its_value() {
    let (sim, mut stack) = world_with_vault();
    outside(&sim, "PUT", SECRET_URL, json!({"value": "hunter2", "attributes": {"enabled": false}}));
    let held = imported(&mut stack, "keyvault:Secret", SECRET_URL).await;
    assert_settled(&mut stack, std::slice::from_ref(&held)).await;
    stack.up(&[changed(&held, json!({"tags": {"team": "blue"}}))]).await.unwrap();
    assert_eq!(versions_of(&sim, "secrets/password"), 1);
    stack.up(&[changed(&held, json!({"name": "other"}))]).await.unwrap_err().assert_says("must be set");
}

#[tokio::test(start_paused = true)]
async fn a_key_of_a_retired_size_is_held_but_not_made() {
    let (sim, mut stack) = world_with_vault();
    outside(&sim, "POST", &format!("{KEY_URL}/create"), json!({"kty": "RSA", "key_ops": ["sign"]}));
    let mut body = live(&sim, KEY_URL);
    body["key"]["n"] = format!("{}8", "_".repeat(170)).into();
    let reply = steady_sim::Fault::Reply { status: 200, body: body.to_string() };
    sim.inject(steady_sim::Selector::matching("GET", "keys/signer").forever(), reply);
    let held = imported(&mut stack, "keyvault:Key", KEY_URL).await;
    assert_eq!(held.inputs["keySize"], 1024);
    assert_settled(&mut stack, std::slice::from_ref(&held)).await;
    for change in [json!({"keySize": 512}), json!({"name": "other"})] {
        stack.up(&[changed(&held, change)]).await.unwrap_err().assert_says("must be 2048");
    }
}
