//! Whom a gallery is shared with. A write only says so: publishing it, and ending that, are
//! operations of their own.

use http::Method;
use serde_json::{Value as Json, json};
use steady_core::error::Result;
use steady_core::net::{Progress, retry};
use steady_core::resource::{Action, Op, Prior, Problems, Review, StateOf};
use steady_core::value::Properties;

use super::SharedImageGallery;
use crate::arm::{self, Operation, Settling, Status};
use crate::call::AzureCall;
use crate::document::Document;
use crate::errors::AUTHORIZATION_FAILED;
use crate::types::azure_compute::{
    SharedImageGalleryInputs as Inputs, SharedImageGallerySharing as Sharing,
    SharedImageGallerySharingCommunityGallery as Community, SharingPermission,
};
use crate::{ResourceId, ids};

const PUBLISHED: &str = "/properties/sharingProfile/communityGalleryInfo/communityGalleryEnabled";

pub fn read(live: &Document) -> Option<Sharing> {
    let profile = live.part("/properties/sharingProfile")?;
    let permission = profile.optional("/permissions")?;
    let community = |info: Document| Community {
        eula: info.word("/eula"),
        prefix: info.word("/publicNamePrefix"),
        publisher_email: info.word("/publisherContact"),
        publisher_uri: info.word("/publisherUri"),
        name: info.optional("/publicNames/0"),
    };
    let info = profile.part("/communityGalleryInfo").filter(|_| permission == SharingPermission::Community);
    Some(Sharing { permission, community_gallery: info.map(community) })
}

pub fn wire(sharing: &Sharing) -> Json {
    let community = |it: &Community| {
        json!({
            "eula": it.eula, "publicNamePrefix": it.prefix,
            "publisherContact": it.publisher_email, "publisherUri": it.publisher_uri,
        })
    };
    let info = sharing.community_gallery.as_ref().map(community);
    json!({ "permissions": sharing.permission, "communityGalleryInfo": info })
}

pub fn is_community(sharing: Option<&Sharing>) -> bool {
    sharing.is_some_and(|it| it.permission == SharingPermission::Community)
}

pub fn check(inputs: &Properties, problems: &mut Problems) {
    if inputs.get(Inputs::SHARING).is_some_and(|it| it.community_gallery.is_some() != is_community(Some(&it)))
    {
        problems.with(Inputs::SHARING, "must have `communityGallery` exactly when `permission` is Community");
    }
}

/// A gallery without a profile is private too.
pub fn review(review: &mut Review<'_>) {
    let is_private = |side: &Properties| {
        side.is_unset(Inputs::SHARING)
            || side.get(Inputs::SHARING).is_some_and(|it| it.permission == SharingPermission::Private)
    };
    if is_private(review.inputs) && is_private(&review.prior.outputs) {
        review.treat_as(Inputs::SHARING, Action::Ignore);
    }
}

/// A gallery that steady did not make may be unpublished on purpose.
pub fn drift(prior: &Prior, live: &Document) -> Option<String> {
    let is_meant = prior.facts.owner.is_some() && is_community(prior.inputs.get(Inputs::SHARING).as_ref());
    (is_meant && live.at(PUBLISHED) == false)
        .then(|| "it is not published to the community. The next `pulumi up` publishes it".into())
}

fn operation(id: &ResourceId, verb: &str, kind: &str) -> AzureCall {
    AzureCall::about(id, verb).below("share").send(Method::POST, Document(json!({ "operationType": kind })))
}

pub async fn publish(
    op: &Op<'_, SharedImageGallery>,
    id: &ResourceId,
) -> Result<StateOf<SharedImageGallery>> {
    let call = &operation(id, "publish", "EnableCommunity");
    // Whether it may be repeated is unknown, so each attempt looks first.
    let attempt = || async {
        let live = op.api.expect(op.cx, id).await?;
        match live.flag(PUBLISHED) {
            true => Ok((Default::default(), None)),
            false => Ok((op.api.write(op.cx, id, call).await?, Some(live))),
        }
    };
    let (reply, before) = retry(op.cx, attempt).await?;
    let live = Settling::new(op, id).finish(&reply, before.as_ref()).await?;
    Ok(arm::state::<SharedImageGallery>(id, &live))
}

/// A shared gallery cannot be deleted. One that has to stay for its images stays shared.
pub async fn stop(op: &Op<'_, SharedImageGallery>, id: &ResourceId, live: Document) -> Result<()> {
    if read(&live).is_none_or(|it| it.permission == SharingPermission::Private) {
        return Ok(());
    }
    let images = op.api.child_ids(op.cx, id, &ids::IMAGE).await?;
    arm::lingering_children(&op.api, op.cx, id, &images).await?;

    let call = operation(id, "stop sharing", "Reset");
    let reply = match retry(op.cx, || op.api.write(op.cx, id, &call)).await {
        // It may be shared with nobody, which the deletion will show.
        Err(error) if error.has_code(AUTHORIZATION_FAILED) && !live.flag(PUBLISHED) => return Ok(()),
        reply => reply?,
    };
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
