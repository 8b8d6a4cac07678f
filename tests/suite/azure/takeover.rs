//! State in the shape that pulumi-azure writes: blanks for what is unset, and its own bookkeeping.

use steady_tests::kit::engine::{Entry, Stored};
use steady_tests::kit::values;

use super::*;

/// Each declaration, with its object's ID and the outputs that the other provider adds to its inputs.
fn inherited(sim: &Simulator) -> Vec<(Declaration, String, Json)> {
    let id = |reply: Json, at: &str| reply.pointer(at).unwrap().as_str().unwrap().to_owned();
    let grant = json!({"tenantId": TENANT, "objectId": OBJECT_ID, "permissions": {"secrets": ["get", "delete"], "keys": ["get", "delete"]}});
    make_vault(sim, "orders", json!({"enableRbacAuthorization": false, "accessPolicies": [grant]}));
    make_image(sim, IMAGE);
    let secret_id = id(outside(sim, "PUT", SECRET_URL, json!({"value": "hunter2"})), "/id");
    let key_id = id(
        outside(
            sim,
            "POST",
            "https://orders.vault.azure.net/keys/signer/create",
            json!({"kty": "EC", "key_ops": ["sign"]}),
        ),
        "/key/kid",
    );
    let source =
        json!({"location": "westeurope", "properties": {"storageProfile": {"source": {"id": SOURCE}}}});
    outside(sim, "PUT", &format!("{IMAGE}/versions/1.0.0"), source);

    let may = json!({"secretPermissions": ["Get", "Delete"], "keyPermissions": ["Get", "Delete"]});
    let blanks = json!({"applicationId": "", "certificatePermissions": [], "storagePermissions": []});
    let entry = with(&with(&may, &blanks), &json!({"tenantId": TENANT, "objectId": OBJECT_ID}));
    let group = json!({"resourceGroupName": "app", "location": "West Europe"});
    let image = json!({"name": "base", "galleryName": "images", "osType": "Linux", "identifier": {"publisher": "p", "offer": "o", "sku": "base"}});
    let region = json!({"name": "West Europe", "regionalReplicaCount": 1});
    vec![
        (
            declare(
                "core:ResourceGroup",
                "group",
                json!({"name": "app", "location": "West Europe"}),
                json!({}),
            ),
            GROUP.into(),
            json!({"managedBy": ""}),
        ),
        (
            vault(json!({})),
            vault_id("orders"),
            json!({
                "accessPolicies": [entry], "contacts": [], "enableRbacAuthorization": false, "rbacAuthorizationEnabled": false,
                "enabledForDeployment": false, "publicNetworkAccessEnabled": true, "purgeProtectionEnabled": false, "softDeleteRetentionDays": 90,
                "networkAcls": {"bypass": "AzureServices", "defaultAction": "Allow", "ipRules": [], "virtualNetworkSubnetIds": []},
            }),
        ),
        (policy(may), format!("{}/objectId/{OBJECT_ID}", vault_id("orders")), blanks),
        (
            secret(json!({})),
            secret_id,
            json!({"value": values::secret(json!("hunter2")), "contentType": "", "valueWoVersion": 0, "expirationDate": ""}),
        ),
        (key(json!({})), key_id, json!({"curve": "P-256", "keySize": 0, "n": "", "e": ""})),
        (
            declare("compute:SharedImageGallery", "gallery", group.clone(), json!({"name": "images"})),
            IMAGE.replace("/images/base", ""),
            json!({"description": ""}),
        ),
        (
            declare("compute:SharedImage", "image", group, image),
            IMAGE.into(),
            json!({
                "architecture": "x64", "hyperVGeneration": "V1", "eula": "", "specialized": false, "diskTypesNotAlloweds": [],
                "minRecommendedVcpuCount": 0, "maxRecommendedMemoryInGb": 0, "trustedLaunchEnabled": false,
            }),
        ),
        (
            version(json!({"targetRegions": [region]})),
            format!("{IMAGE}/versions/1.0.0"),
            json!({
                "blobUri": "", "osDiskSnapshotId": "", "storageAccountId": "", "replicationMode": "Full", "excludeFromLatest": false,
                "targetRegions": [{
                    "name": "westeurope", "regionalReplicaCount": 1, "storageAccountType": "Standard_LRS",
                    "diskEncryptionSetId": "", "excludeFromLatestEnabled": false,
                }],
            }),
        ),
    ]
}

#[tokio::test(start_paused = true)]
async fn every_resource_is_taken_over_without_a_write_and_can_be_destroyed() {
    for refresh in [false, true] {
        let ((sim, mut stack), mut program) = (world(), Vec::new());
        for (declaration, id, added) in inherited(&sim) {
            let mut outputs = with(
                &with(&declaration.inputs, &added),
                &json!({"id": id, "location": "westeurope", "__meta": "{}"}),
            );
            outputs["tags"] = Json::Null;
            let stored =
                Stored { id, inputs: with(&declaration.inputs, &json!({"__defaults": []})), outputs };
            stack.entries.push(Entry::new(
                &declaration.name,
                Session::urn(&declaration.token, &declaration.name),
                stored,
            ));
            program.push(declaration);
        }
        assert_eq!((stack.up(&program).await.unwrap(), sim.request_count()), (vec![Step::Same; 8], 0));
        if refresh {
            assert_eq!(stack.refresh().await.unwrap(), [Step::Same; 8]);
            assert_eq!((stack.up(&program).await.unwrap(), writes(&sim)), (vec![Step::Same; 8], 0));
        }
        stack.destroy().await.unwrap();
        assert_eq!(sim.snapshot().azure.resources.len(), 1);
    }
}
