//! A managed identity.

use serde_json::{Value as Json, json};
use steady_core::error::Result;
use steady_core::resource::{
    Change, Deletion, Facts, Found, HasDependents, Lead, Op, Prior, Problems, Reading, Resource, Review,
    Roles, Seen, Standing, StateOf, Timing, generated,
};
use steady_core::value::Properties;

use crate::arm::{self, Managed, Settling, managed_as};
use crate::document::Document;
use crate::types::Settings;
use crate::types::azure_authorization::{
    UserAssignedIdentityInputs as Inputs, UserAssignedIdentityOutputs as Outputs,
};
use crate::{ResourceId, TIMING, ids, tags};

const ISOLATION: &str = "/properties/isolationScope";

pub struct UserAssignedIdentity;

impl Managed for UserAssignedIdentity {
    fn outputs(id: &ResourceId, live: &Document) -> Outputs {
        Outputs {
            name: id.name(),
            resource_group_name: id.name_at(0),
            location: live.word("/location"),
            isolation_scope: live.optional(ISOLATION).filter(|_| !live.is(ISOLATION, "None")),
            tags: tags::shown(live),
            client_id: live.word("/properties/clientId"),
            principal_id: live.word("/properties/principalId"),
            tenant_id: live.word("/properties/tenantId"),
        }
    }

    fn identity(live: &Document) -> Option<String> {
        live.optional("/properties/principalId")
    }
}

impl Resource for UserAssignedIdentity {
    type Inputs = Inputs;
    managed_as!(ids::IDENTITY);

    const TIMING: Timing = TIMING;
    const ROLES: Roles<Self> = Roles::NONE.has_dependents();

    fn check(inputs: &Properties, problems: &mut Problems) {
        tags::check(inputs, tags::MOST_ON_RESOURCES, problems);
    }

    fn review(review: &mut Review<'_>, _: &Settings) {
        tags::review(review);
        let id = &review.prior.id;
        review.replacement().warn(format!("replacing this identity deletes {id} for good. The new one has another `principalId` and `clientId`"));
    }

    async fn create(op: &Op<'_, Self>, want: &Inputs) -> Result<StateOf<Self>> {
        let id = id_of(op, want).await?;
        let location = op.api.location(op.cx, &id, &want.location).await?;
        let body = json!({ "location": location, "properties": properties(want) });
        let made = arm::create(op, &id, body, &want.tags).await?;
        op.api.recent.note(&made.outputs.principal_id);
        Ok(made)
    }

    async fn locate(op: &Op<'_, Self>, want: &Inputs) -> Result<Vec<Lead>> {
        Ok(vec![Lead::at(id_of(op, want).await?)])
    }

    async fn read(
        op: &Op<'_, Self>,
        id: &ResourceId,
        _prior: Option<&Prior>,
    ) -> Result<Reading<StateOf<Self>>> {
        arm::read(op, id).await
    }

    /// A PATCH, because a PUT would make a new principal if the identity had just been deleted.
    async fn update(
        op: &Op<'_, Self>,
        live: StateOf<Self>,
        change: &Change<'_, Inputs>,
    ) -> Result<StateOf<Self>> {
        let tags = tags::marked(&change.want.tags, live.facts.owner.as_deref(), tags::MOST_ON_RESOURCES);
        let body = Document(json!({ "tags": tags, "properties": properties(&change.want) }));
        let reply = Settling::new(op, &live.id).change(http::Method::PATCH, body).await?;
        let updated = match Self::identity(&reply.body) {
            Some(_) => reply.body,
            None => op.api.expect(op.cx, &live.id).await?,
        };
        Ok(arm::state::<Self>(&live.id, &updated))
    }

    async fn find(op: &Op<'_, Self>, id: &ResourceId, _prior: &Prior) -> Result<Option<Found>> {
        let found =
            |live| Found { facts: arm::state::<Self>(id, &live).facts, ended: false, seen: Seen::new(live) };
        Ok(op.api.get(op.cx, id).await?.map(found))
    }

    async fn delete(op: &Op<'_, Self>, id: &ResourceId, prior: &Prior) -> Result<Deletion> {
        arm::delete(op, id, prior, None, |_| async { Ok(()) }).await
    }
}

impl HasDependents for UserAssignedIdentity {
    fn standing(facts: &Facts, _: &Properties) -> Option<Standing> {
        Standing::by_identity(facts)
    }
}

async fn id_of(op: &Op<'_, UserAssignedIdentity>, want: &Inputs) -> Result<ResourceId> {
    Ok(op.api.group(op.cx, &want.resource_group_name).await?.child(&ids::IDENTITY, generated(&want.name)?))
}

fn properties(want: &Inputs) -> Json {
    json!({ "isolationScope": want.isolation_scope.as_ref().map_or("None".into(), ToString::to_string) })
}
