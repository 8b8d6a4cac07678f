//! An update keeps what Azure holds and steady has no input for.

use super::*;

fn tagged() -> Json {
    json!({"tags": {"team": "blue"}})
}

/// Makes an object outside, imports it and changes it. Gives it as it was and as it is.
async fn around_an_update(sim: &Simulator, kind: &str, id: &str, body: Json, change: Json) -> [Json; 2] {
    outside(sim, "PUT", id, with(&body, &json!({"location": "westeurope"})));
    let (before, mut stack) = (live(sim, id), Stack::new(sim));
    let program = [changed(&imported(&mut stack, kind, id).await, change)];
    assert_eq!(stack.up(&program).await.unwrap(), [Step::Update]);
    assert_settled(&mut stack, &program).await;
    [before, live(sim, id)]
}

#[tokio::test(start_paused = true)]
async fn a_gallery_keeps_its_soft_delete_policy_and_its_identity() {
    let body = json!({
        "identity": {"type": "UserAssigned", "userAssignedIdentities": {"/subscriptions/s/identities/a": {}}},
        "properties": {"softDeletePolicy": {"isSoftDeleteEnabled": true}},
    });
    let [before, after] =
        around_an_update(&world().0, "compute:SharedImageGallery", GALLERY, body, tagged()).await;
    assert_eq!(after, with(&before, &json!({"tags": after["tags"]})));
}

#[tokio::test(start_paused = true)]
async fn an_image_keeps_what_it_has() {
    let (sim, _) = world();
    make_image(&sim, IMAGE);
    let body = json!({"properties": {
        "osType": "Linux", "osState": "Generalized", "identifier": {"publisher": "p", "offer": "o", "sku": "other"},
        "allowUpdateImage": true, "purchasePlan": {"publisher": "acme"},
        "features": [{"name": "DiskControllerTypes", "value": "NVMe", "startsAtVersion": "2.0.0"}],
    }});
    let id = format!("{GALLERY}/images/other");
    let [before, after] = around_an_update(&sim, "compute:SharedImage", &id, body, tagged()).await;
    for name in ["allowUpdateImage", "purchasePlan", "features"] {
        assert_eq!(after["properties"][name], before["properties"][name], "{name}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_version_keeps_its_uefi_settings_its_data_disks_and_its_regions_settings() {
    let (sim, _) = world();
    make_image(&sim, IMAGE);
    let disk = |name: &str| json!({"id": format!("/subscriptions/s/snapshots/{name}")});
    let home = json!({
        "name": "westeurope", "excludeFromLatest": false,
        "additionalReplicaSets": [{"storageAccountType": "PremiumV2_LRS", "regionalReplicaCount": 1}],
        "encryption": {
            "osDiskImage": {"securityProfile": {"confidentialVMEncryptionType": "EncryptedWithPmk"}},
            "dataDiskImages": [{"lun": 0, "diskEncryptionSetId": "/subscriptions/s/sets/a"}],
        },
    });
    let body = json!({"properties": {
        "securityProfile": {"uefiSettings": {"signatureTemplateNames": ["MicrosoftWindowsTemplate"]}},
        "storageProfile": {
            "osDiskImage": {"hostCaching": "ReadOnly", "source": disk("system")},
            "dataDiskImages": [{"lun": 0, "source": disk("data")}],
        },
        "publishingProfile": {
            "replicaCount": 2, "storageAccountType": "Standard_ZRS", "excludeFromLatest": true, "targetRegions": [home],
        },
    }});
    let change = json!({"targetRegions": [{"name": "westeurope", "regionalReplicaCount": 3, "storageAccountType": "Standard_ZRS"}]});
    let id = format!("{IMAGE}/versions/1.0.0");
    let [mut expected, after] = around_an_update(&sim, "compute:SharedImageVersion", &id, body, change).await;
    expected["properties"]["publishingProfile"]["targetRegions"][0]["regionalReplicaCount"] = 3.into();
    assert_eq!(after["properties"], expected["properties"]);
}

#[tokio::test(start_paused = true)]
async fn a_subnet_rule_keeps_its_flag_when_the_firewall_changes() {
    let rule = json!({"id": "/subscriptions/s/subnets/a", "ignoreMissingVnetServiceEndpoint": true});
    let body = json!({"properties": {
        "tenantId": TENANT, "sku": {"family": "A", "name": "standard"},
        "networkAcls": {"defaultAction": "Deny", "virtualNetworkRules": [rule]},
    }});
    let change = json!({"networkAcls": {
        "bypass": "None", "defaultAction": "Deny", "virtualNetworkSubnetIds": ["/subscriptions/s/subnets/A"],
    }});
    let [_, after] =
        around_an_update(&world().0, "keyvault:KeyVault", &vault_id("orders"), body, change).await;
    assert_eq!(after["properties"]["networkAcls"]["virtualNetworkRules"], json!([rule]));
}

#[tokio::test(start_paused = true)]
async fn a_disabled_secret_stays_so_unless_it_gets_a_new_value() {
    let dated = json!({"expirationDate": "2090-01-01T00:00:00Z"});
    for (change, enabled) in
        [(with(&dated, &tagged()), false), (json!({}), false), (json!({"value": "new"}), true)]
    {
        let (sim, mut stack) = world_with_vault();
        stack.up(&[secret(dated.clone())]).await.unwrap();
        outside(&sim, "PATCH", SECRET_URL, json!({"attributes": {"enabled": false}}));
        stack.up(&[secret(change)]).await.unwrap();
        let newest = sim.snapshot().azure.items["orders/secrets/password"].versions.last().cloned().unwrap();
        assert_eq!(newest["attributes"]["enabled"], enabled);
    }
}

#[tokio::test(start_paused = true)]
async fn a_rotation_policy_keeps_a_notice_that_the_program_never_declared() {
    let ((sim, mut stack), url) = (world_with_vault(), format!("{KEY_URL}/rotationpolicy"));
    let lasting = |period: &str| [key(json!({"rotationPolicy": {"expireAfter": period}}))];
    stack.up(&lasting("P90D")).await.unwrap();
    let actions = json!([{"trigger": {"timeBeforeExpiry": "P10D"}, "action": {"type": "Notify"}}]);
    outside(&sim, "PUT", &url, json!({"lifetimeActions": actions, "attributes": {"expiryTime": "P90D"}}));
    stack.up(&lasting("P60D")).await.unwrap();
    assert_eq!(live(&sim, &url)["lifetimeActions"], actions);
}
