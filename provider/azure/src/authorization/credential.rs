//! A federated credential. Azure takes one write at a time to those of an identity.

use http::Method;
use serde_json::json;
use steady_core::error::{Error, Result};
use steady_core::net::retry;
use steady_core::resource::{
    Bond, Change, Deletion, Dependent, Found, Lead, Life, Op, Parent, Prior, Problems, Reading, Resource,
    Roles, StateOf, Timing, generated,
};
use steady_core::value::Properties;

use super::identity::UserAssignedIdentity;
use crate::arm::{self, Managed, Settling, managed_as};
use crate::call::Reply;
use crate::document::Document;
use crate::errors::is_withheld;
use crate::ids::IdentityId;
use crate::types::Settings;
use crate::types::azure_armmsi::{
    FederatedIdentityCredentialInputs as Inputs, FederatedIdentityCredentialOutputs as Outputs,
};
use crate::types::azure_authorization::UserAssignedIdentityInputs;
use crate::{ResourceId, TIMING, ids};

const LONGEST_CLAIM: usize = 600;

pub struct FederatedIdentityCredential;

impl Managed for FederatedIdentityCredential {
    fn outputs(id: &ResourceId, live: &Document) -> Outputs {
        Outputs {
            name: id.name(),
            user_assigned_identity_id: IdentityId(id.parent()),
            parent_id: IdentityId(id.parent()),
            resource_group_name: id.name_at(0),
            issuer: live.word("/properties/issuer"),
            subject: live.word("/properties/subject"),
            audience: live.word("/properties/audiences/0"),
        }
    }
}

impl Resource for FederatedIdentityCredential {
    type Inputs = Inputs;
    managed_as!(ids::CREDENTIAL);

    const TIMING: Timing = TIMING;
    const ROLES: Roles<Self> = Roles::NONE.dependent();

    fn check(inputs: &Properties, problems: &mut Problems) {
        if inputs.is_unset(Inputs::USER_ASSIGNED_IDENTITY_ID) == inputs.is_unset(Inputs::PARENT_ID) {
            problems
                .with(Inputs::USER_ASSIGNED_IDENTITY_ID, "or `parentId` must be set, and only one of them");
        }
        for field in [Inputs::ISSUER, Inputs::SUBJECT, Inputs::AUDIENCE] {
            if inputs.get(field).is_some_and(|text| text.chars().count() > LONGEST_CLAIM) {
                problems.with(field, format!("must be at most {LONGEST_CLAIM} characters"));
            }
        }
    }

    async fn create(op: &Op<'_, Self>, want: &Inputs) -> Result<StateOf<Self>> {
        let (id, body) = (&id_of(want)?, &body(want));
        arm::ensure_free(op, id).await?;
        let settling = Settling::new(op, id);
        in_turn(op, id, body, || settling.put_new(body.clone(), |live| has_claims_of(body, live))).await?;
        op.api.expect(op.cx, id).await?;
        Ok(arm::state::<Self>(id, body))
    }

    async fn locate(_op: &Op<'_, Self>, want: &Inputs) -> Result<Vec<Lead>> {
        Ok(vec![Lead::at(id_of(want)?)])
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
        let (id, body) = (&live.id, &body(&change.want));
        let settling = Settling::new(op, id);
        in_turn(op, id, body, || settling.change(Method::PUT, body.clone())).await?;
        Ok(arm::state::<Self>(id, body))
    }

    async fn find(op: &Op<'_, Self>, id: &ResourceId, _prior: &Prior) -> Result<Option<Found>> {
        arm::find(&op.api, op.cx, id).await
    }

    async fn delete(op: &Op<'_, Self>, id: &ResourceId, _prior: &Prior) -> Result<Deletion> {
        let _turn = op.api.turn_of(op.cx, id).await?;
        arm::remove(&op.api, op.cx, id, None).await.map(|()| Deletion::Done)
    }
}

impl Dependent for FederatedIdentityCredential {
    fn parent(outputs: &Properties, _: &Settings) -> Option<Parent> {
        let IdentityId(identity) =
            outputs.get(Outputs::USER_ASSIGNED_IDENTITY_ID).or_else(|| outputs.get(Outputs::PARENT_ID))?;
        Some(Parent::new::<UserAssignedIdentityInputs>(identity, Bond::Part).unread_in_refresh())
    }

    async fn parent_life(op: &Op<'_, Self>, identity: &str) -> Result<Option<Life>> {
        let live = match op.api.get(op.cx, &ResourceId::parse(identity, &ids::IDENTITY)?).await {
            Err(error) if is_withheld(&error) => None,
            other => other?,
        };
        Ok(live.as_ref().and_then(UserAssignedIdentity::identity).as_deref().map(Life::of_identity))
    }
}

fn id_of(want: &Inputs) -> Result<ResourceId> {
    let identity = want.user_assigned_identity_id.as_ref().or(want.parent_id.as_ref());
    let IdentityId(identity) =
        identity.ok_or_else(|| Error::permanent("`userAssignedIdentityId` is not set"))?;
    Ok(identity.child(&ids::CREDENTIAL, generated(&want.name)?))
}

fn body(want: &Inputs) -> Document {
    Document(
        json!({ "properties": { "issuer": want.issuer, "subject": want.subject, "audiences": [want.audience] } }),
    )
}

fn has_claims_of(body: &Document, live: &Document) -> bool {
    ["/properties/issuer", "/properties/subject"].iter().all(|at| live.at(at) == body.at(at))
}

async fn in_turn<F: Future<Output = Result<Reply>>>(
    op: &Op<'_, FederatedIdentityCredential>,
    id: &ResourceId,
    body: &Document,
    write: impl Fn() -> F,
) -> Result<Reply> {
    retry(op.cx, || async {
        let _turn = op.api.turn_of(op.cx, id).await?;
        match write().await {
            Err(error) if error.message.contains("combination already exists") => {
                Err(arm::clash(op, id, error, |live| has_claims_of(body, live)).await)
            }
            other => other,
        }
    })
    .await
}
