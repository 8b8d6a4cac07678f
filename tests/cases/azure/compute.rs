use serde_json::json;
use steady_sim::Simulator;

use super::{GROUP, delete, delete_group, make_groups, outside, resources, retag};
use crate::kit::conformance::{Case, Incumbent, Parent};
use crate::kit::values::with;

pub const IMAGE: &str = "/subscriptions/22222222-2222-4222-8222-222222222222/resourceGroups/app/providers/Microsoft.Compute/galleries/images/images/base";
pub const SOURCE: &str = "/subscriptions/s/resourceGroups/build/providers/Microsoft.Compute/images/built";

pub fn cases() -> Vec<Case> {
    vec![gallery(), image(), version()]
}

/// An image definition, and its gallery.
pub fn make_image(sim: &Simulator, id: &str) {
    let (gallery, name) = id.rsplit_once("/images/").expect("the ID is an image's");
    outside(sim, "PUT", gallery, json!({"location": "westeurope"}));
    let identifier = json!({"publisher": "p", "offer": "o", "sku": name});
    let properties = json!({"osType": "Linux", "osState": "Generalized", "identifier": identifier});
    outside(sim, "PUT", id, json!({"location": "westeurope", "properties": properties}));
}

fn prepare(sim: &Simulator) {
    make_groups(sim);
    make_image(sim, IMAGE);
    let elsewhere =
        GROUP.replace("app", "other") + "/providers/Microsoft.Compute/galleries/others/images/old";
    make_image(sim, &elsewhere);
    let body =
        json!({"location": "westeurope", "properties": {"storageProfile": {"source": {"id": SOURCE}}}});
    outside(sim, "PUT", &format!("{elsewhere}/versions/0.0.1"), body);
}

/// What the three kinds have in common.
fn with_parents(case: Case) -> Case {
    Case { prepare, drifts: vec![retag], removals: vec![delete], remove_parent: Some(delete_group), ..case }
}

fn gallery() -> Case {
    let community = json!({"eula": "https://example.com/eula", "prefix": "acme", "publisherEmail": "ops@example.com", "publisherUri": "https://example.com/"});
    let inputs = json!({"name": "shelf", "resourceGroupName": "app"});
    with_parents(Case {
        parent: Parent::of("azure/ResourceGroup", json!({"resourceGroupName": "${parent.name}"})),
        updates: vec![json!({"description": "For machines"}), json!({"tags": {"team": "payments"}})],
        replacements: vec![
            json!({"sharing": {"permission": "Community", "communityGallery": community}}),
            json!({"name": "second", "resourceGroupName": "other"}),
            json!({"location": "eastus"}),
        ],
        refusals: vec![json!({"name": "a-b"}), json!({"sharing": {"permission": "Community"}})],
        incumbent: Some(Incumbent {
            inputs: json!({"location": "West Europe"}),
            ..Incumbent::with_blanks(json!({"description": "", "tags": null}))
        }),
        ..Case::new("azure/SharedImageGallery", "steady:azure/compute:SharedImageGallery", inputs, |sim| {
            resources(sim, "Microsoft.Compute/galleries")
        })
    })
}

fn image() -> Case {
    let inputs = json!({
        "name": "web-server", "resourceGroupName": "app", "galleryName": "images", "osType": "Linux",
        "identifier": {"publisher": "acme", "offer": "frontend", "sku": "stable"}, "endOfLifeDate": "2090-01-01T00:00:00Z",
    });
    let link = json!({"resourceGroupName": "${parent.resourceGroupName}", "galleryName": "${parent.name}"});
    with_parents(Case {
        parent: Parent::of("azure/SharedImageGallery", link),
        apart: |number| json!({"identifier": {"publisher": "acme", "offer": "frontend", "sku": format!("sku{number}")}}),
        updates: vec![
            json!({"description": "For machines", "releaseNoteUri": "https://example.com/notes", "tags": {"team": "payments"}}),
            json!({"endOfLifeDate": "2091-01-01T00:00:00Z", "diskTypesNotAlloweds": ["Standard_LRS"]}),
            json!({"minRecommendedVcpuCount": 1, "maxRecommendedVcpuCount": 8, "minRecommendedMemoryInGb": 2, "maxRecommendedMemoryInGb": 32}),
        ],
        replacements: vec![
            json!({"osType": "Windows", "specialized": true, "hyperVGeneration": "V2", "architecture": "Arm64"}),
            json!({"name": "second", "identifier": {"publisher": "acme", "offer": "frontend", "sku": "next"}}),
            json!({"resourceGroupName": "other", "galleryName": "others", "location": "eastus"}),
            json!({"eula": "None", "privacyStatementUri": "https://example.com/", "purchasePlan": {"name": "plan"}}),
            json!({"acceleratedNetworkSupportEnabled": true, "hibernationEnabled": true, "diskControllerTypeNvmeEnabled": true, "trustedLaunchEnabled": true}),
            json!({"trustedLaunchSupported": true}),
            json!({"confidentialVmEnabled": true}),
            json!({"confidentialVmSupported": true}),
            json!({"endOfLifeDate": null}),
        ],
        refusals: vec![json!({"trustedLaunchEnabled": true, "confidentialVmEnabled": true})],
        incumbent: Some(Incumbent::with_blanks(json!({
            "eula": "", "specialized": false, "diskTypesNotAlloweds": [], "minRecommendedVcpuCount": 0,
            "maxRecommendedMemoryInGb": 0, "trustedLaunchEnabled": false, "tags": null,
        }))),
        ..Case::new("azure/SharedImage", "steady:azure/compute:SharedImage", inputs, |sim| {
            resources(sim, "Microsoft.Compute/galleries/images")
        })
    })
}

fn version() -> Case {
    let region = |name: &str, count: u8| json!({"name": name, "regionalReplicaCount": count});
    let inputs = json!({
        "name": "1.0.0", "resourceGroupName": "app", "galleryName": "images", "imageName": "base",
        "managedImageId": SOURCE, "targetRegions": [region("West Europe", 1)],
        "endOfLifeDate": "2090-01-01T00:00:00Z", "deletionOfReplicatedLocationsEnabled": true,
    });
    let stored_on =
        |kind: &str| crate::kit::values::with(&region("westeurope", 1), &json!({"storageAccountType": kind}));
    let link = json!({
        "resourceGroupName": "${parent.resourceGroupName}", "galleryName": "${parent.galleryName}",
        "imageName": "${parent.name}",
    });
    with_parents(Case {
        parent: Parent::of("azure/SharedImage", link),
        names: |number| format!("2.0.{number}"),
        updates: vec![
            json!({"deletionOfReplicatedLocationsEnabled": false}),
            json!({"targetRegions": [region("West Europe", 2), region("eastus", 1)]}),
            json!({"excludeFromLatest": true, "endOfLifeDate": "2091-01-01T00:00:00Z", "tags": {"team": "payments"}}),
        ],
        replacements: vec![
            json!({"name": "1.0.1"}),
            json!({"name": "1.0.2", "managedImageId": SOURCE.replace("/images/", "/virtualMachines/"), "replicationMode": "Shallow"}),
            json!({"name": "1.0.3", "managedImageId": null, "osDiskSnapshotId": "/subscriptions/s/snapshots/disk"}),
            json!({"name": "1.0.4", "managedImageId": null, "blobUri": "https://example.com/disk.vhd", "storageAccountId": "/subscriptions/s/accounts/a"}),
            json!({"resourceGroupName": "other", "galleryName": "others", "imageName": "old"}),
            json!({"name": "1.0.5", "location": "eastus", "targetRegions": [region("eastus", 1)]}),
        ],
        refusals: vec![
            json!({"targetRegions": [stored_on("Premium_LRS")]}),
            json!({"targetRegions": [region("westeurope", 1), region("West Europe", 1)]}),
            json!({"replicationMode": "Shallow"}),
            json!({"waitForRegions": ["eastus"]}),
            json!({"osDiskSnapshotId": "/subscriptions/s/snapshots/disk"}),
        ],
        incumbent: Some(Incumbent {
            inputs: json!({"targetRegions": [region("West Europe", 1)]}),
            outputs: |ours| {
                let blanks = json!({"diskEncryptionSetId": "", "excludeFromLatestEnabled": false});
                json!({"targetRegions": [with(&ours["targetRegions"][0], &blanks)], "waitForRegions": null})
            },
            ..Incumbent::with_blanks(json!({"blobUri": "", "osDiskSnapshotId": "", "storageAccountId": ""}))
        }),
        ..Case::new("azure/SharedImageVersion", "steady:azure/compute:SharedImageVersion", inputs, |sim| {
            resources(sim, "Microsoft.Compute/galleries/images/versions")
        })
    })
}
