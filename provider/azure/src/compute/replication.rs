//! An image version's regions: where it is to be, and how far each copy has come.

use serde_json::{Value as Json, json};
use steady_core::error::quote;
use steady_core::resource::{Prior, Problems};
use steady_core::value::Properties;

use crate::document::Document;
use crate::formats::AzureRegion;
use crate::types::azure_compute::{
    ReplicationMode, SharedImageVersionInputs as Inputs, SharedImageVersionReplicationStatus as Status,
    SharedImageVersionTargetRegion as Target, StorageAccountType,
};

pub const COMPLETED: &str = "Completed";
const FAILED: &str = "Failed";

pub fn targets(live: &Document) -> Vec<Target> {
    // The profile has the defaults of its regions.
    let profile = live.part("/properties/publishingProfile").unwrap_or_default();
    let target = |it: Document| Target {
        name: it.word("/name"),
        regional_replica_count: it.get("/regionalReplicaCount").or(profile.get("/replicaCount")).unwrap_or(1),
        storage_account_type: [&it, &profile]
            .iter()
            .find_map(|level| level.optional("/storageAccountType"))
            .unwrap_or(StorageAccountType::StandardLrs),
        disk_encryption_set_id: it.optional("/encryption/osDiskImage/diskEncryptionSetId"),
        exclude_from_latest_enabled: Some(it.flag("/excludeFromLatest")),
    };
    profile.items("/targetRegions").map(target).collect()
}

/// A region that the version has `now` keeps all that cannot change, or that steady has no input for.
pub fn wire(target: &Target, now: &Document) -> Json {
    let profile = now.part("/properties/publishingProfile").unwrap_or_default();
    let held = profile.items("/targetRegions").find(|it| target.name == it.word("/name"));
    let region = held.unwrap_or_else(|| {
        let encryption = target.disk_encryption_set_id.as_ref().map(|id| json!({ "osDiskImage": { "diskEncryptionSetId": id } }));
        Document(json!({ "name": target.name, "storageAccountType": target.storage_account_type, "encryption": encryption }))
    });
    // A region's false overrides the version's own `excludeFromLatest`, so it is sent only where it does already.
    let overrides = profile.flag("/excludeFromLatest") && region.at("/excludeFromLatest") == false;
    let excluded =
        Some(target.exclude_from_latest_enabled == Some(true)).filter(|excluded| *excluded || overrides);
    region.merged(
        json!({ "regionalReplicaCount": target.regional_replica_count, "excludeFromLatest": excluded }),
    )
}

pub fn find<'a>(targets: &'a [Target], region: &AzureRegion) -> Option<&'a Target> {
    targets.iter().find(|target| target.name == *region)
}

/// One for each target region.
pub fn statuses(live: &Document) -> Vec<Status> {
    let status = |target: Target| {
        let mut summary = live.items("/properties/replicationStatus/summary");
        let it = summary.find(|it| target.name == it.word("/region")).unwrap_or_default();
        let state = ["Replicating", COMPLETED, FAILED].into_iter().find(|state| it.is("/state", state));
        Status {
            region: target.name,
            state: state.unwrap_or("Unknown").into(),
            progress: it.get("/progress").unwrap_or(0),
            details: quote(it.text("/details")),
        }
    };
    targets(live).into_iter().map(status).collect()
}

pub fn has_reached(live: &Document, regions: &[AzureRegion]) -> bool {
    let statuses = statuses(live);
    regions
        .iter()
        .all(|region| statuses.iter().any(|status| status.region == *region && status.state == COMPLETED))
}

pub fn progress(live: &Document) -> String {
    let describe = |status: &Status| match status.state.as_str() {
        COMPLETED => format!("{} done", status.region),
        FAILED => format!("{} failed", status.region),
        _ => format!("{} {}%", status.region, status.progress),
    };
    format!("replication: {}", statuses(live).iter().map(describe).collect::<Vec<_>>().join(", "))
}

pub fn failure(live: &Document) -> Option<String> {
    let failed = statuses(live).into_iter().filter(|status| status.state == FAILED);
    let failed: Vec<_> = failed.map(|status| format!("{} ({})", status.region, status.details)).collect();
    (!failed.is_empty()).then(|| format!("replication failed in {}", failed.join(", ")))
}

pub fn check(inputs: &Properties, problems: &mut Problems) {
    let Some(targets) = inputs.get(Inputs::TARGET_REGIONS) else { return };
    let mut refuse =
        |wrong: bool, problem: &str| wrong.then(|| problems.with(Inputs::TARGET_REGIONS, problem));
    let repeated = |target: &Target| targets.iter().filter(|other| other.name == target.name).count() > 1;
    refuse(targets.iter().any(repeated), "must not name a region twice");
    refuse(
        targets.iter().any(|target| !(1..=100).contains(&target.regional_replica_count)),
        "must have 1 to 100 replicas in each region",
    );
    let elsewhere = inputs.get(Inputs::LOCATION).is_some_and(|home| find(&targets, &home).is_none());
    refuse(elsewhere || targets.is_empty(), "must include the version's `location`");
    let shallow = inputs.get(Inputs::REPLICATION_MODE) == Some(ReplicationMode::Shallow);
    refuse(shallow && targets.len() > 1, "must have one region only when `replicationMode` is Shallow");
    if inputs
        .get(Inputs::WAIT_FOR_REGIONS)
        .unwrap_or_default()
        .iter()
        .any(|region| find(&targets, region).is_none())
    {
        problems.with(Inputs::WAIT_FOR_REGIONS, "must name only regions of `targetRegions`");
    }
}

pub fn impossible_update(prior: &Prior, inputs: &Properties) -> Option<String> {
    let (had, wanted) = (prior.outputs.get(Inputs::TARGET_REGIONS)?, inputs.get(Inputs::TARGET_REGIONS)?);
    let may_drop = Inputs::DELETION_OF_REPLICATED_LOCATIONS_ENABLED;
    let may_drop = inputs.get(may_drop).unwrap_or(!inputs.is_unset(may_drop));
    // The established provider stores an empty string for a default.
    let storage = |target: &Target| {
        let kind = Some(target.storage_account_type.to_string()).filter(|kind| !kind.is_empty());
        let encryption = target.disk_encryption_set_id.clone().filter(|id| !id.as_str().is_empty());
        (kind.map_or(StorageAccountType::StandardLrs, |kind| kind.as_str().into()), encryption)
    };
    if let Some(home) = prior.outputs.get(Inputs::LOCATION).filter(|home| find(&wanted, home).is_none()) {
        return Some(format!(
            "`targetRegions` must keep {home}, where the version is. Add it, or give the version a new name to \
             publish it elsewhere"
        ));
    }
    had.iter().find_map(|old| match find(&wanted, &old.name) {
        None if !may_drop => Some(format!(
            "removing {} from `targetRegions` deletes the copy there, which needs `deletionOfReplicatedLocationsEnabled`",
            old.name
        )),
        Some(new) if storage(new) != storage(old) => Some(format!(
            "the storage and encryption of the copy in {} cannot change. Publish a new version, or remove the region and add it again",
            old.name
        )),
        _ => None,
    })
}
