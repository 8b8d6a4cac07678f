//! A gallery.

use http::Method;
use serde_json::{Value as Json, json};

use crate::azure::arm::{self, Managed, Operation, Status, managed_as};
use crate::azure::call::Call;
use crate::azure::document::Document;
use crate::azure::formats::AzureRegion;
use crate::azure::{ResourceId, TRAITS, ids, tags};
use crate::error::Result;
use crate::net::{Progress, retry};
use crate::resource::{
    Change, Deletion, Found, Op, Prior, Problems, Reading, Resource, StateOf, Traits, generated,
};
use crate::types::azure_compute::{
    SharedImageGalleryInputs as Inputs, SharedImageGalleryOutputs as Outputs,
    SharedImageGallerySharing as Sharing, SharedImageGallerySharingCommunityGallery as Community,
    SharingPermission,
};
use crate::value::Properties;

pub struct SharedImageGallery;

impl Managed for SharedImageGallery {
    fn outputs(id: &ResourceId, live: &Document) -> Outputs {
        Outputs {
            name: id.name(),
            resource_group_name: id.name_at(0),
            location: live.word("/location"),
            description: live.optional("/properties/description"),
            sharing: sharing(live),
            tags: tags::shown(live),
            unique_name: live.word("/properties/identifier/uniqueName"),
        }
    }
}

impl Resource for SharedImageGallery {
    type Inputs = Inputs;
    managed_as!(ids::GALLERY);

    const TRAITS: Traits = TRAITS;

    fn check(inputs: &Properties, problems: &mut Problems) {
        tags::check(inputs, tags::MOST_ON_RESOURCES, problems);
        if inputs.get(Inputs::SHARING).is_some_and(|it| {
            it.community_gallery.is_some() != (it.permission == SharingPermission::Community)
        }) {
            problems
                .with(Inputs::SHARING, "must have `communityGallery` exactly when `permission` is Community");
        }
    }

    async fn create(op: &Op<'_, Self>, want: &Inputs) -> Result<StateOf<Self>> {
        let id = op.api.gallery(op.cx, &want.resource_group_name, &generated(&want.name)?).await?;
        let location = op.api.location(op.cx, &id, &want.location).await?;
        arm::create(op, &id, body(want, &location, want.sharing.as_ref()), &want.tags).await.map_err(
            |error| match error.has_code("Conflict") {
                true => error
                    .advise("No two galleries of a subscription may share a name, so choose another name."),
                false => error,
            },
        )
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
        let want = &change.want;
        arm::update(op, &live, &want.tags, |now| body(want, &now.word("/location"), sharing(now).as_ref()))
            .await
    }

    async fn find(op: &Op<'_, Self>, id: &ResourceId, _prior: &Prior) -> Result<Option<Found>> {
        arm::find(&op.api, op.cx, id).await
    }

    async fn delete(op: &Op<'_, Self>, id: &ResourceId, prior: &Prior) -> Result<Deletion> {
        arm::delete(op, id, prior, Some(&ids::IMAGE), |live| async move {
            match sharing(&live) {
                Some(sharing) if sharing.permission != SharingPermission::Private => {
                    stop_sharing(op, id).await
                }
                _ => Ok(()),
            }
        })
        .await
    }
}

fn sharing(live: &Document) -> Option<Sharing> {
    let profile = live.part("/properties/sharingProfile")?;
    let community = |info: Document| Community {
        eula: info.word("/eula"),
        prefix: info.word("/publicNamePrefix"),
        publisher_email: info.word("/publisherContact"),
        publisher_uri: info.word("/publisherUri"),
        name: info.optional("/publicNames/0"),
    };
    Some(Sharing {
        permission: profile.optional("/permissions")?,
        community_gallery: profile.part("/communityGalleryInfo").map(community),
    })
}

fn body(want: &Inputs, location: &AzureRegion, sharing: Option<&Sharing>) -> Json {
    let community = |it: &Community| json!({ "eula": it.eula, "publicNamePrefix": it.prefix, "publisherContact": it.publisher_email, "publisherUri": it.publisher_uri });
    let profile = |it: &Sharing| json!({ "permissions": it.permission, "communityGalleryInfo": it.community_gallery.as_ref().map(community) });
    json!({ "location": location, "properties": { "description": want.description, "sharingProfile": sharing.map(profile) } })
}

/// A shared gallery cannot be deleted. One that has to stay for its images stays shared.
async fn stop_sharing(op: &Op<'_, SharedImageGallery>, id: &ResourceId) -> Result<()> {
    let images = op.api.child_ids(op.cx, id, &ids::IMAGE).await?;
    arm::lingering_children(&op.api, op.cx, id, &images).await?;

    let call = Call::about(id, "stop sharing")
        .below("share")
        .send(Method::POST, Document(json!({ "operationType": "Reset" })));
    let reply = retry(op.cx, || op.api.write(op.cx, id, &call)).await?;
    let judge = |status| async move {
        match status {
            Status::Failed(error) => Err(error),
            Status::Running => Ok(Progress::Waiting("the sharing to end".into())),
            // The deletion waits for a gallery that is still busy.
            Status::Succeeded | Status::Untold => Ok(Progress::Done(())),
        }
    };
    Operation::begun_by(&reply).follow(&op.api, op.cx, id, judge).await
}
