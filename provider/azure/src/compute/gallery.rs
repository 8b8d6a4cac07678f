//! A gallery.

use serde_json::json;
use steady_core::error::Result;
use steady_core::resource::{
    Change, Deletion, Found, Lead, Op, Prior, Problems, Reading, Resource, Review, StateOf, Timing, generated,
};
use steady_core::value::Properties;

use super::sharing;
use crate::arm::{self, Managed, managed_as};
use crate::document::Document;
use crate::types::Settings;
use crate::types::azure_compute::{SharedImageGalleryInputs as Inputs, SharedImageGalleryOutputs as Outputs};
use crate::{ResourceId, TIMING, ids, tags};

pub struct SharedImageGallery;

impl Managed for SharedImageGallery {
    fn outputs(id: &ResourceId, live: &Document) -> Outputs {
        Outputs {
            name: id.name(),
            resource_group_name: id.name_at(0),
            location: live.word("/location"),
            description: live.optional("/properties/description"),
            sharing: sharing::read(live),
            tags: tags::shown(live),
            unique_name: live.word("/properties/identifier/uniqueName"),
        }
    }
}

impl Resource for SharedImageGallery {
    type Inputs = Inputs;
    managed_as!(ids::GALLERY);

    const TIMING: Timing = TIMING;

    fn check(inputs: &Properties, problems: &mut Problems) {
        tags::check(inputs, tags::MOST_ON_RESOURCES, problems);
        sharing::check(inputs, problems);
    }

    fn review(review: &mut Review<'_>, _: &Settings) {
        tags::review(review);
        sharing::review(review);
    }

    async fn create(op: &Op<'_, Self>, want: &Inputs) -> Result<StateOf<Self>> {
        let id = op.api.gallery(op.cx, &want.resource_group_name, &generated(&want.name)?).await?;
        let location = op.api.location(op.cx, &id, &want.location).await?;
        let profile = want.sharing.as_ref().map(sharing::wire);
        let body = json!({ "location": location, "properties": { "description": want.description, "sharingProfile": profile } });
        let made = arm::create(op, &id, body, &want.tags).await.map_err(|error| {
            match error.has_code("Conflict") {
                true => error
                    .advise("No two galleries of a subscription may share a name, so choose another name."),
                false => error,
            }
        })?;
        if sharing::is_community(want.sharing.as_ref()) { sharing::publish(op, &id).await } else { Ok(made) }
    }

    async fn locate(op: &Op<'_, Self>, want: &Inputs) -> Result<Vec<Lead>> {
        Ok(vec![Lead::at(op.api.gallery(op.cx, &want.resource_group_name, &generated(&want.name)?).await?)])
    }

    async fn read(
        op: &Op<'_, Self>,
        id: &ResourceId,
        prior: Option<&Prior>,
    ) -> Result<Reading<StateOf<Self>>> {
        let Some(live) = op.api.get_unless_going(op.cx, id).await? else { return Ok(Reading::Absent) };
        let mut state = arm::state::<Self>(id, &live);
        state.facts.drift = state.facts.drift.or_else(|| sharing::drift(prior?, &live));
        Ok(Reading::Live(state))
    }

    async fn update(
        op: &Op<'_, Self>,
        live: StateOf<Self>,
        change: &Change<'_, Inputs>,
    ) -> Result<StateOf<Self>> {
        let want = &change.want;
        let updated = arm::update(
            op,
            &live,
            &want.tags,
            |_| json!({ "properties": { "description": want.description } }),
        )
        .await?;
        match change.prior.repair().is_some() && sharing::is_community(want.sharing.as_ref()) {
            true => sharing::publish(op, &live.id).await,
            false => Ok(updated),
        }
    }

    async fn find(op: &Op<'_, Self>, id: &ResourceId, _prior: &Prior) -> Result<Option<Found>> {
        arm::find(&op.api, op.cx, id).await
    }

    async fn delete(op: &Op<'_, Self>, id: &ResourceId, prior: &Prior) -> Result<Deletion> {
        arm::delete(op, id, prior, Some(&ids::IMAGE), |live| sharing::stop(op, id, live)).await
    }
}
