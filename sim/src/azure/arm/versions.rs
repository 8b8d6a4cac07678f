//! Image versions and their replication.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Value, json};

use super::super::AzureCall;
use super::super::error::{Result, require};
use super::super::shape::{self, list, text};
use super::super::store::{Replica, Resource, Store};
use super::galleries::{INVALID, Kind, settle_end_of_life, unchanged};
use super::{display_region, short_region};
use crate::clock::after;

pub const KIND: Kind = Kind { name: "Microsoft.Compute/galleries/images/versions", template, configure };

fn template() -> Value {
    let storage = "Standard_LRS|Standard_ZRS|Premium_LRS|PremiumV2_LRS";
    let disk = json!({
        "hostCaching": "None|ReadOnly|ReadWrite", "sizeInGB": 0, "lun": 0,
        "source": { "id": "", "uri": "", "storageAccountId": "" },
    });
    json!({
        "publishingProfile": {
            "targetRegions": [{
                "name!": "", "regionalReplicaCount": 0, "storageAccountType": storage, "excludeFromLatest": true,
                "encryption": {
                    "osDiskImage": { "diskEncryptionSetId": "", "securityProfile": { "confidentialVMEncryptionType": "" } },
                    "dataDiskImages": [{ "lun!": 0, "diskEncryptionSetId": "" }],
                },
                "additionalReplicaSets": [{ "storageAccountType": storage, "regionalReplicaCount": 0 }],
            }],
            "replicaCount": 0, "storageAccountType": storage, "excludeFromLatest": true,
            "endOfLifeDate": "", "publishedDate": "", "replicationMode": "Full|Shallow",
        },
        "storageProfile!": {
            "source": { "id": "", "virtualMachineId": "", "communityGalleryImageId": "" },
            "osDiskImage": disk, "dataDiskImages": [disk],
        },
        "securityProfile": { "uefiSettings": { "signatureTemplateNames": [""] } },
        "safetyProfile": { "allowDeletionOfReplicatedLocations": true, "blockDeletionBeforeEndOfLife": true },
    })
}

fn source(properties: &Value) -> Vec<String> {
    let places = [
        "/source/id",
        "/source/virtualMachineId",
        "/source/communityGalleryImageId",
        "/osDiskImage/source/id",
        "/osDiskImage/source/uri",
    ];
    let given = places.iter().filter_map(|place| properties["storageProfile"].pointer(place));
    given.map(|id| text(id).to_lowercase()).collect()
}

fn configure(_store: &Store, call: &AzureCall, version: &mut Resource, mut new: Value) -> Result<()> {
    let numbers: Vec<_> = call.name().split('.').map(str::parse::<i32>).collect();
    let numbered = numbers.len() == 3 && numbers.iter().all(|number| matches!(number, Ok(0..)));
    require(numbered, INVALID, "The name must be three 32-bit integers.")?;
    let (old, home) = (version.body["properties"].clone(), text(&version.body["location"]).to_owned());
    require(source(&new).len() == 1, INVALID, "Exactly one source must be specified.")?;
    require(
        old.is_null() || source(&old) == source(&new),
        INVALID,
        "Changing property 'source' is not allowed.",
    )?;
    let id = text(&new["storageProfile"]["source"]["id"]).to_lowercase();
    require(!id.starts_with("/communitygalleries/"), INVALID, "The source is not a resource ID.")?;
    // The disk's size and default caching are the service's own, and show once the version is made.
    if old["storageProfile"]["osDiskImage"].is_null() && !old.is_null() {
        shape::take(&mut new["storageProfile"], "osDiskImage");
    }
    shape::fill(&mut new["safetyProfile"], &json!({ "allowDeletionOfReplicatedLocations": false }));

    let (before, profile) = (&old["publishingProfile"], &mut new["publishingProfile"]);
    shape::fill(
        profile,
        &json!({
            "targetRegions": [{ "name": home }], "replicaCount": 1, "storageAccountType": "Standard_LRS",
            "excludeFromLatest": false, "replicationMode": "Full",
            "publishedDate": before.get("publishedDate").unwrap_or(&call.now.to_string().replace('Z', "+00:00").into()),
        }),
    );
    unchanged(before, profile, "replicationMode")?;
    settle_end_of_life(before, profile, call)?;

    let shallow = profile["replicationMode"] == "Shallow";
    let defaults = json!({ "regionalReplicaCount": profile["replicaCount"], "storageAccountType": profile["storageAccountType"] });
    let mut replicas = BTreeMap::new();
    for target in profile["targetRegions"].as_array_mut().into_iter().flatten() {
        shape::fill(target, &defaults);
        target["name"] = display_region(call, text(&target["name"]))?.into();
        let most = if shallow { 1 } else { 100 };
        let count = target["regionalReplicaCount"].as_i64().unwrap_or_default();
        require((1..=most).contains(&count), INVALID, "The replica count is out of range.")?;
        for earlier in
            list(&before["targetRegions"]).iter().filter(|earlier| earlier["name"] == target["name"])
        {
            unchanged(earlier, target, "storageAccountType")?;
            unchanged(earlier, target, "encryption")?;
        }
        let region = short_region(text(&target["name"]));
        let replica = version
            .replicas
            .get(&region)
            .filter(|replica| !replica.fails || replica.ends > call.now)
            .cloned();
        let replica = replica.unwrap_or_else(|| start_copy(call, &region, shallow));
        require(replicas.insert(region, replica).is_none(), INVALID, "Duplicate regions are not allowed.")?;
    }
    require(
        replicas.contains_key(&home),
        INVALID,
        "Target regions must contain the location of image version.",
    )?;
    require(
        !shallow || replicas.len() == 1,
        INVALID,
        "Shallow replication supports only the source region.",
    )?;
    // Whether one call may both allow and make a removal is unknown, so this is the stricter reading.
    let allowed =
        [&old, &new].iter().all(|side| side["safetyProfile"]["allowDeletionOfReplicatedLocations"] == true);
    let keeps_all = version.replicas.keys().all(|region| replicas.contains_key(region));
    require(keeps_all || allowed, INVALID, "Removing a region needs allowDeletionOfReplicatedLocations.")?;

    (version.body["properties"], version.replicas) = (new, replicas);
    Ok(())
}

fn start_copy(call: &AzureCall, region: &str, shallow: bool) -> Replica {
    let settings = call.settings;
    let full = settings
        .region_seconds
        .get(region)
        .map_or(settings.replication, |seconds| Duration::from_secs(*seconds));
    let ends = after(call.now, if shallow { settings.operation } else { full });
    Replica { started: call.now, ends, fails: settings.failing_regions.contains(region) }
}

/// Adds what a version's replies show beyond what was sent.
pub fn add_progress(version: &Resource, call: &AzureCall, properties: &mut Value) {
    if version.replicas.is_empty() {
        return;
    }
    if version.state() == "Succeeded" {
        let disk = json!({ "sizeInGB": 30, "hostCaching": "ReadWrite", "source": {} });
        shape::fill(&mut properties["storageProfile"]["osDiskImage"], &disk);
    }
    if call.parameter("$expand") != Some("ReplicationStatus") {
        return;
    }
    let describe = |(region, replica): (&String, &Replica)| {
        let part = call
            .now
            .duration_since(replica.started)
            .div_duration_f64(replica.ends.duration_since(replica.started));
        let (state, progress, details) = match (replica.ends <= call.now, replica.fails) {
            (false, _) => ("Replicating", (part * 100.0) as u8, ""),
            (true, false) => ("Completed", 100, ""),
            (true, true) => ("Failed", 0, "The region has no capacity for this storage account type."),
        };
        json!({ "region": display_region(call, region).unwrap_or(region), "state": state, "progress": progress, "details": details })
    };
    let summary: Vec<_> = version.replicas.iter().map(describe).collect();
    let any = |state: &str| summary.iter().any(|region| region["state"] == state);
    let overall = if any("Replicating") {
        "InProgress"
    } else if any("Failed") {
        "Failed"
    } else {
        "Completed"
    };
    properties["replicationStatus"] = json!({ "aggregatedState": overall, "summary": summary });
}
