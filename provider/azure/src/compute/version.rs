//! An image version. It is in the state from the moment that Azure accepts it, so whatever ends
//! the wait for its replication, the next update takes it up again.

use std::time::Duration;

use serde_json::{Value as Json, json};
use steady_core::error::{Error, Result};
use steady_core::resource::{
    Change, Deletion, Found, Lead, Op, Prior, Problems, Reading, Resource, Review, StateOf, Timing,
};
use steady_core::value::Properties;

use super::replication;
use crate::arm::{self, Managed, Settling, managed_as};
use crate::document::Document;
use crate::types::Settings;
use crate::types::azure_compute::{
    ReplicationMode, SharedImageVersionInputs as Inputs, SharedImageVersionOutputs as Outputs,
};
use crate::{ResourceId, TIMING, ids, tags};

const MAY_DROP: &str = "/properties/safetyProfile/allowDeletionOfReplicatedLocations";

pub struct SharedImageVersion;

impl Managed for SharedImageVersion {
    fn outputs(id: &ResourceId, live: &Document) -> Outputs {
        let part = |name| live.part(&format!("/properties/{name}")).unwrap_or_default();
        let (publishing, storage) = (part("publishingProfile"), part("storageProfile"));
        let blob_uri: Option<String> = storage.optional("/osDiskImage/source/uri");
        // Older API versions gave a blob's account as the source's ID.
        let (source, account) = (
            storage.optional("/osDiskImage/source/id"),
            storage.optional("/osDiskImage/source/storageAccountId"),
        );
        let whole = ["/source/id", "/source/virtualMachineId", "/source/communityGalleryImageId"];
        let managed_image_id = whole.into_iter().find_map(|at| storage.optional(at));
        Outputs {
            name: id.name(),
            resource_group_name: id.name_at(0),
            gallery_name: id.name_at(1),
            image_name: id.name_at(2),
            location: live.word("/location"),
            target_regions: replication::targets(live),
            managed_image_id,
            os_disk_snapshot_id: source.clone().filter(|_| blob_uri.is_none()),
            storage_account_id: account.or(source).filter(|_| blob_uri.is_some()),
            blob_uri,
            replication_mode: publishing.optional("/replicationMode").unwrap_or(ReplicationMode::Full),
            exclude_from_latest: Some(publishing.flag("/excludeFromLatest")),
            end_of_life_date: publishing.get("/endOfLifeDate"),
            deletion_of_replicated_locations_enabled: Some(live.flag(MAY_DROP)),
            tags: tags::shown(live),
            replication_statuses: replication::statuses(live),
        }
    }

    fn progress(live: &Document) -> String {
        replication::progress(live)
    }

    fn failure(live: &Document) -> Option<String> {
        replication::failure(live).or_else(|| arm::has_failed(live).then(|| "its publishing failed".into()))
    }
}

impl Resource for SharedImageVersion {
    type Inputs = Inputs;
    managed_as!(ids::VERSION);

    const TIMING: Timing = Timing { timeout: Duration::from_hours(6), ..TIMING };

    fn check(inputs: &Properties, problems: &mut Problems) {
        tags::check(inputs, tags::MOST_ON_RESOURCES, problems);
        replication::check(inputs, problems);
        let no_blob = inputs.is_unset(Inputs::BLOB_URI);
        let unset = [
            inputs.is_unset(Inputs::MANAGED_IMAGE_ID),
            inputs.is_unset(Inputs::OS_DISK_SNAPSHOT_ID),
            no_blob,
        ];
        if unset.iter().filter(|unset| !**unset).count() != 1 {
            problems.with(
                Inputs::MANAGED_IMAGE_ID,
                "or `osDiskSnapshotId` or `blobUri` must be set, and only one of them",
            );
        }
        if no_blob != inputs.is_unset(Inputs::STORAGE_ACCOUNT_ID) {
            problems.with(Inputs::STORAGE_ACCOUNT_ID, "must be set exactly when `blobUri` is");
        }
    }

    fn review(review: &mut Review<'_>, _: &Settings) {
        tags::review(review);
        let reason = replication::impossible_update(review.prior, review.inputs);
        review.update().refuse(reason.map(Error::permanent));
    }

    async fn create(op: &Op<'_, Self>, want: &Inputs) -> Result<StateOf<Self>> {
        let image =
            op.api.image(op.cx, &want.resource_group_name, &want.gallery_name, &want.image_name).await?;
        let id = &image.child(&ids::VERSION, &want.name);
        let location = op.api.location(op.cx, id, &want.location).await?;
        let settling = Settling { enough: &|live| has_come_far_enough(want, live), ..Settling::new(op, id) };
        let fixed = json!({ "storageProfile": storage(want), "publishingProfile": { "replicationMode": want.replication_mode } });
        let new = Document(json!({ "location": location, "properties": fixed }))
            .merged(body(want, &Document::default()));
        Ok(announced(op, settling.create(new, &want.tags).await?))
    }

    async fn locate(op: &Op<'_, Self>, want: &Inputs) -> Result<Vec<Lead>> {
        let image =
            op.api.image(op.cx, &want.resource_group_name, &want.gallery_name, &want.image_name).await?;
        Ok(vec![Lead::at(image.child(&ids::VERSION, &want.name))])
    }

    async fn read(
        op: &Op<'_, Self>,
        id: &ResourceId,
        _prior: Option<&Prior>,
    ) -> Result<Reading<StateOf<Self>>> {
        arm::read(op, id).await
    }

    async fn update(
        op: &Op<'_, Self>,
        live: StateOf<Self>,
        change: &Change<'_, Inputs>,
    ) -> Result<StateOf<Self>> {
        let (want, owner, had) = (&change.want, live.facts.owner.as_deref(), &live.outputs);
        // The read may have been stale, so the state counts too.
        let stored = &change.prior.outputs;
        let regions =
            [had.target_regions.clone(), stored.get(Inputs::TARGET_REGIONS).unwrap_or_default()].concat();
        let drops = regions.iter().any(|old| replication::find(&want.target_regions, &old.name).is_none());
        let flags = [
            had.deletion_of_replicated_locations_enabled,
            stored.get(Inputs::DELETION_OF_REPLICATED_LOCATIONS_ENABLED),
        ];
        if drops && flags != [Some(true); 2] {
            // Azure may go by the flag as it was before the request.
            let allowing = |now: &Document| {
                // Either read may lack a region, and this write must remove none.
                let mut kept = replication::targets(now);
                kept.retain(|target| replication::find(&had.target_regions, &target.name).is_none());
                body(
                    &Inputs { target_regions: [had.target_regions.clone(), kept].concat(), ..want.clone() },
                    now,
                )
            };
            let settling = Settling { enough: &|_| true, ..Settling::new(op, &live.id) };
            settling.update(true, owner, &want.tags, allowing).await?;
        }
        let changes = change.touched.iter().any(|name| name != Inputs::WAIT_FOR_REGIONS.name);
        let settling =
            Settling { enough: &|live| has_come_far_enough(want, live), ..Settling::new(op, &live.id) };
        Ok(announced(op, settling.update(changes, owner, &want.tags, |now| body(want, now)).await?))
    }

    async fn find(op: &Op<'_, Self>, id: &ResourceId, _prior: &Prior) -> Result<Option<Found>> {
        arm::find(&op.api, op.cx, id).await
    }

    async fn delete(op: &Op<'_, Self>, id: &ResourceId, prior: &Prior) -> Result<Deletion> {
        arm::delete(op, id, prior, None, |_| async { Ok(()) }).await
    }
}

fn has_come_far_enough(want: &Inputs, live: &Document) -> bool {
    want.wait_for_regions.as_ref().is_some_and(|regions| replication::has_reached(live, regions))
}

/// Says what became of the regions that were not waited for.
fn announced(
    op: &Op<'_, SharedImageVersion>,
    state: StateOf<SharedImageVersion>,
) -> StateOf<SharedImageVersion> {
    if let Some(failure) = &state.facts.drift {
        op.cx.report.warn(format!("{}: {failure}", state.id));
    } else if state.outputs.replication_statuses.iter().any(|status| status.state != replication::COMPLETED) {
        op.cx
            .report
            .info("replication goes on, so keep the source; `pulumi refresh` shows how far it has come");
    }
    state
}

fn storage(want: &Inputs) -> Json {
    let Some(id) = &want.managed_image_id else {
        return json!({ "osDiskImage": { "source": {
            "id": want.os_disk_snapshot_id, "uri": want.blob_uri, "storageAccountId": want.storage_account_id,
        } } });
    };
    let member = match id.as_str().to_lowercase() {
        id if id.contains("/providers/microsoft.compute/virtualmachines/") => "virtualMachineId",
        id if id.starts_with("/communitygalleries/") => "communityGalleryImageId",
        _ => "id",
    };
    json!({ "source": { member: id } })
}

/// The members that an update can change in the version as it is `now`.
fn body(want: &Inputs, now: &Document) -> Json {
    json!({
        "properties": {
            "publishingProfile": {
                "targetRegions": want.target_regions.iter().map(|it| replication::wire(it, now)).collect::<Json>(),
                "excludeFromLatest": want.exclude_from_latest == Some(true),
                "endOfLifeDate": want.end_of_life_date.or(now.get("/properties/publishingProfile/endOfLifeDate")),
            },
            "safetyProfile": {
                "allowDeletionOfReplicatedLocations": want.deletion_of_replicated_locations_enabled == Some(true),
            },
        },
    })
}
