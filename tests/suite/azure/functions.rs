//! Look-ups.

use steady_sim::azure::{CLIENT_ID, SUBSCRIPTION};
use steady_tests::kit::values::is_secret;

use super::*;

async fn call(stack: &Stack, function: &str, args: Json) -> Json {
    let session = Session::start(&stack.setup).await.unwrap();
    session.invoke(&format!("steady:azure/{function}"), &args).await.unwrap()
}

#[tokio::test(start_paused = true)]
async fn key_vault_look_ups_agree_with_the_resources() {
    let (sim, mut stack) = world();
    tune(&sim, |azure| azure.max_page_size = 1);
    let program = [vault(json!({"rbacAuthorizationEnabled": true})), secret(json!({})), key(json!({}))];
    stack.up(&program).await.unwrap();
    let first = stack.get("secret").outputs["version"].clone();
    outside(&sim, "PUT", SECRET_URL, json!({"value": "newer"}));
    outside(&sim, "PUT", &format!("{SECRET_URL}2"), json!({"value": "other"}));

    let vault = json!({"keyVaultId": vault_id("orders")});
    let value = |found: Json| is_secret(&found["value"]).then(|| found["value"]["value"].clone());
    assert_eq!(
        value(call(&stack, "keyvault:getSecret", with(&vault, &json!({"name": "password"}))).await),
        Some(json!("newer"))
    );
    let older =
        call(&stack, "keyvault:getSecret", with(&vault, &json!({"name": "password", "version": first})))
            .await;
    assert_eq!((older["id"].clone(), value(older)), (json!(stack.get("secret").id), Some(json!("hunter2"))));
    assert_eq!(
        call(&stack, "keyvault:getSecrets", vault.clone()).await["names"],
        json!(["password", "password2"])
    );
    let key = call(&stack, "keyvault:getKey", with(&vault, &json!({"name": "signer"}))).await;
    assert_eq!(
        (&key["publicKeyPem"], &key["curve"]),
        (&stack.get("key").outputs["publicKeyPem"], &json!("P-256"))
    );
    let found =
        call(&stack, "keyvault:getKeyVault", json!({"name": "orders", "resourceGroupName": "app"})).await;
    assert_eq!((&found["vaultUri"], &found["tags"]), (&json!("https://orders.vault.azure.net/"), &json!({})));
    let template = call(&stack, "keyvault:getAccessPolicy", json!({"name": "Key & Secret Management"})).await;
    assert_eq!(
        (&template["secretPermissions"][2], &template["certificatePermissions"]),
        (&json!("Set"), &json!([]))
    );
}

#[tokio::test(start_paused = true)]
async fn the_client_and_a_group_are_described() {
    let (_, stack) = world();
    let client = call(&stack, "core:getClientConfig", json!({})).await;
    let fields =
        ["clientId", "objectId", "subscriptionId", "tenantId"].map(|name| client[name].as_str().unwrap());
    assert_eq!(fields, [CLIENT_ID, OBJECT_ID, SUBSCRIPTION, TENANT]);
    assert_eq!(call(&stack, "core:getResourceGroup", json!({"name": "app"})).await["location"], "westeurope");
    let missing = Session::start(&stack.setup)
        .await
        .unwrap()
        .invoke("steady:azure/core:getResourceGroup", &json!({"name": "x"}))
        .await;
    missing.unwrap_err().assert_says("does not exist");
}

#[tokio::test(start_paused = true)]
async fn versions_are_found_by_number_order_and_date() {
    let (sim, mut stack) = world();
    make_image(&sim, IMAGE);
    let versions = [
        json!({"name": "1.10.0", "tags": {"a": "b"}}),
        json!({"name": "1.9.0"}),
        json!({"name": "1.11.0", "excludeFromLatest": true}),
    ];
    stack
        .up(&versions.map(|inputs| Declaration { name: inputs["name"].to_string(), ..version(inputs) }))
        .await
        .unwrap();

    let image = json!({"resourceGroupName": "app", "galleryName": "images", "imageName": "base"});
    let table = [
        (json!({"name": "latest"}), "1.9.0"),
        (json!({"name": "latest", "sortVersionsBySemver": true}), "1.10.0"),
        (json!({"name": "recent"}), "1.11.0"),
        (json!({"name": "1.9.0"}), "1.9.0"),
    ];
    for (args, name) in table {
        let found = call(&stack, "compute:getSharedImageVersion", with(&image, &args)).await;
        assert_eq!(
            (&found["id"], &found["osDiskImageSizeGb"]),
            (&json!(format!("{IMAGE}/versions/{name}")), &json!(30))
        );
    }
    let tagged =
        call(&stack, "compute:getSharedImageVersions", with(&image, &json!({"tagsFilter": {"a": "b"}})))
            .await;
    assert_eq!((&tagged["images"][0]["name"], &tagged["images"][1]), (&json!("1.10.0"), &Json::Null));
    let definition =
        call(&stack, "compute:getSharedImage", with(&image, &json!({"imageName": null, "name": "base"})))
            .await;
    assert_eq!(definition["identifiers"][0]["sku"], "base");
    let gallery =
        call(&stack, "compute:getSharedImageGallery", json!({"resourceGroupName": "app", "name": "images"}))
            .await;
    assert_eq!(gallery["imageNames"], json!(["base"]));
}
