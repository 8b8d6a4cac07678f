//! A role assignment. Its GUID is chosen before the first attempt, so a repeat makes no second one.

use http::Method;
use serde_json::json;
use steady_core::context::Context;
use steady_core::error::{Error, Kind, Result};
use steady_core::net::{Effect, confirm, create_once, retry};
use steady_core::ownership::short_hash;
use steady_core::resource::{
    Change, Deletion, Facts, Found, Lead, Op, Prior, Problems, Reading, Resource, Review, Roles, State,
    StateOf, Timing,
};
use steady_core::value::Properties;

use super::guid_of;
use super::holder::AssignmentId;
use super::roles::Role;
use crate::call::{AzureCall, garbled};
use crate::document::Document;
use crate::errors::{DIRECTORY_PATIENCE, NO_SUCH_ROLE, not_visible_yet};
use crate::formats::Guid;
use crate::recent::LONGEST_LAG;
use crate::scope::AzureRoleId;
use crate::types::Settings;
use crate::types::azure_authorization::{
    AssignmentInputs as Inputs, AssignmentOutputs as Outputs, PrincipalType,
};
use crate::{Azure, READ_LAG, TIMING};

const EXISTS: &str = "RoleAssignmentExists";
const CONDITION_VERSIONS: [&str; 2] = ["1.0", "2.0"];

pub struct Assignment;

impl Resource for Assignment {
    type Inputs = Inputs;
    type Api = Azure;
    type Id = AssignmentId;

    const TIMING: Timing = TIMING;
    const ROLES: Roles<Self> = Roles::NONE.prerequisite();

    fn parse_id(text: &str, _settings: &Settings) -> Result<AssignmentId> {
        AssignmentId::parse(text)
    }

    fn check(inputs: &Properties, problems: &mut Problems) {
        if inputs.is_unset(Inputs::ROLE_DEFINITION_ID) == inputs.is_unset(Inputs::ROLE_DEFINITION_NAME) {
            problems.with(
                Inputs::ROLE_DEFINITION_ID,
                "or `roleDefinitionName` must be set, and only one of them",
            );
        }
        if let Some(version) = inputs.get(Inputs::CONDITION_VERSION)
            && (!CONDITION_VERSIONS.contains(&version.as_str()) || inputs.is_unset(Inputs::CONDITION))
        {
            problems.with(Inputs::CONDITION_VERSION, "must be `1.0` or `2.0`, and needs a `condition`");
        }
    }

    fn review(review: &mut Review<'_>, _: &Settings) {
        if review.differs(Inputs::CONDITION) {
            review.mark_unknown(Outputs::CONDITION_VERSION);
        }
    }

    async fn create(op: &Op<'_, Self>, want: &Inputs) -> Result<StateOf<Self>> {
        let (azure, cx) = (&op.api, op.cx);
        let id = &id_of(op, want, &op.nonce()?).await?;
        let role = &match (&want.role_definition_id, &want.role_definition_name) {
            (Some(role), _) => azure.role_of(cx, &want.scope, &role.guid).await?,
            (None, Some(name)) => azure.role_named(cx, &want.scope, name).await?,
            (None, None) => return Err(Error::permanent("`roleDefinitionId` is not set")),
        };
        if want.name.is_some()
            && confirm(cx, READ_LAG, Option::is_some, || azure.fetch(cx, id.call("read"))).await?.is_some()
        {
            return Err(op.name_taken(id, None));
        }
        let call = &put(id, "create", want, &role.guid, principal_type(azure, want));
        let send = || async {
            match azure.attempt_write(cx, call).await {
                Ok(reply) => Ok(reply.body),
                Err(error) if error.has_code(EXISTS) => {
                    contest(op, id, [&role.guid, &want.principal_id], error).await
                }
                Err(error) => Err(lag(azure, want, &role.guid, error)),
            }
        };
        let find = |cx: Context| async move { azure.fetch(&cx, id.call("read")).await };
        let made = state(id, &create_once(cx, id, READ_LAG, send, find).await?, role);
        op.exists(&made)?;
        note_grant(op, &made.outputs).await?;
        azure.await_readable(cx, id.call("read")).await?;
        Ok(made)
    }

    async fn locate(op: &Op<'_, Self>, want: &Inputs) -> Result<Vec<Lead>> {
        let id = id_of(op, want, op.known_nonce().unwrap_or_default()).await?;
        Ok(vec![Lead { is_proven: want.name.is_none(), ..Lead::at(id) }])
    }

    async fn read(
        op: &Op<'_, Self>,
        id: &AssignmentId,
        prior: Option<&Prior>,
    ) -> Result<Reading<StateOf<Self>>> {
        let Some(live) = op.api.fetch(op.cx, id.call("read")).await? else { return Ok(Reading::Absent) };
        let guid = role_in(&live).ok_or_else(|| garbled(Effect::Read))?;
        // An assignment's role cannot change, so a refresh need not ask for its name again.
        let role = match prior {
            Some(prior) if !prior.unfinished => {
                Role { guid, name: prior.outputs.get(Outputs::ROLE_DEFINITION_NAME).unwrap_or("".into()) }
            }
            _ => op.api.role_of(op.cx, &id.scope, &guid).await?,
        };
        Ok(Reading::Live(state(id, &live, &role)))
    }

    async fn update(
        op: &Op<'_, Self>,
        live: StateOf<Self>,
        change: &Change<'_, Inputs>,
    ) -> Result<StateOf<Self>> {
        let (had, want) = (&live.outputs, &change.want);
        note_grant(op, had).await?;
        let edited = [Inputs::DESCRIPTION, Inputs::CONDITION, Inputs::CONDITION_VERSION];
        if !edited.into_iter().any(|field| change.touches(field)) {
            return Ok(live);
        }
        let role = Role { guid: had.role_definition_id.guid.clone(), name: had.role_definition_name.clone() };
        let condition_version = want.condition_version.clone().or(had.condition_version.clone());
        let want = Inputs { condition_version, ..want.clone() };
        let call = &put(&live.id, "update", &want, &role.guid, Some(had.principal_type.clone()));
        let reply = retry(op.cx, || op.api.attempt_write(op.cx, call)).await.map_err(|error| match error
            .has_code(EXISTS)
        {
            true => error.advise(
                "Azure will not change this assignment in place. Replace it with `pulumi up --replace`.",
            ),
            false => error,
        })?;
        Ok(state(&live.id, &reply.body, &role))
    }

    async fn find(op: &Op<'_, Self>, id: &AssignmentId, _prior: &Prior) -> Result<Option<Found>> {
        Ok(op.api.fetch(op.cx, id.call("read")).await?.map(|live| Found::live(facts(&live))))
    }

    async fn delete(op: &Op<'_, Self>, id: &AssignmentId, prior: &Prior) -> Result<Deletion> {
        op.api.erase(op.cx, id.call("delete")).await?;
        if let Some(role) = prior.outputs.get(Outputs::ROLE_DEFINITION_ID) {
            op.api.recent.note(role.guid);
        }
        Ok(Deletion::Done)
    }
}

async fn id_of(op: &Op<'_, Assignment>, want: &Inputs, nonce: &str) -> Result<AssignmentId> {
    let mut id = AssignmentId {
        scope: want.scope.clone(),
        guid: want.name.clone().unwrap_or_else(|| guid_of(nonce)),
        tenant: None,
    };
    if let Some(subscription) =
        want.scope.subscription().filter(|_| want.delegated_managed_identity_resource_id.is_some())
    {
        let call = AzureCall::arm(
            &subscription,
            want.scope.top(),
            "2022-12-01",
            format!("read the tenant of {subscription}"),
        );
        id.tenant = op.api.call(op.cx, &call.requiring("/tenantId")).await?.body.optional("/tenantId");
    }
    Ok(id)
}

/// Given a type, Azure does not look for a principal that its directory may not have yet.
fn principal_type(azure: &Azure, want: &Inputs) -> Option<PrincipalType> {
    let is_service =
        want.skip_service_principal_aad_check == Some(true) || azure.recent.has(&want.principal_id);
    want.principal_type.clone().or(is_service.then_some(PrincipalType::ServicePrincipal))
}

fn put(id: &AssignmentId, verb: &str, want: &Inputs, role: &Guid, kind: Option<PrincipalType>) -> AzureCall {
    let version =
        want.condition.as_ref().map(|_| want.condition_version.as_deref().unwrap_or(CONDITION_VERSIONS[1]));
    let properties = json!({
        "roleDefinitionId": AzureRoleId::at(&id.scope, role),
        "principalId": want.principal_id,
        "principalType": kind.filter(|kind| !kind.to_string().is_empty()),
        "description": want.description,
        "condition": want.condition,
        "conditionVersion": version,
        "delegatedManagedIdentityResourceId": want.delegated_managed_identity_resource_id,
    });
    id.writing(verb)
        .send(Method::PUT, Document::body(json!({ "properties": properties })))
        .requiring("/properties/principalId")
}

/// Sorts the refusals that a principal, a role or a scope causes by being new.
fn lag(azure: &Azure, want: &Inputs, role: &Guid, error: Error) -> Error {
    let principal = &want.principal_id;
    let wait = |error: Error| {
        let patience = if azure.recent.has(principal) { LONGEST_LAG } else { DIRECTORY_PATIENCE };
        error.with_kind(Kind::NotVisibleYet).with_patience(patience)
    };
    match error.code.as_deref().unwrap_or_default() {
        "PrincipalNotFound" => wait(error)
            .advise(format!("Check that {principal} is an object ID of this tenant, and not a client ID.")),
        "LinkedAuthorizationFailed" if want.delegated_managed_identity_resource_id.is_some() => wait(error),
        "PrincipalTypeNotSupported" => {
            error.advise("Give the object ID of the application's service principal, and not its own.")
        }
        "RoleAssignmentUpdateNotPermitted" => error.advise(
            "An assignment at another scope has this `name`. If this resource was renamed, add the `aliases` \
             option. Otherwise choose another name, or leave `name` out.",
        ),
        NO_SUCH_ROLE => azure.recent.lag_of(role, error),
        _ => not_visible_yet(error),
    }
}

/// Finds out who has the grant already. It may be this create, by an attempt whose reply was lost.
async fn contest(
    op: &Op<'_, Assignment>,
    id: &AssignmentId,
    grant: [&Guid; 2],
    refusal: Error,
) -> Result<Document> {
    let Some(holder) = op.api.holder(op.cx, id, grant, &refusal).await else {
        let advice =
            "If no stack holds that assignment, find its ID with `az role assignment list`, and import it.";
        return Err(op.api.recent.lag_of(grant[0], refusal).advise(advice));
    };
    let (is_ours, path) = (holder.guid == id.guid, holder.call("read").path);
    let read = || op.api.fetch(op.cx, holder.call("read"));
    match confirm(op.cx, READ_LAG, |live| live.is_some() && !is_ours, read).await? {
        Some(live) if is_ours => Ok(live),
        Some(_) => {
            Err(op.name_taken(holder, None).during("the principal has this role at this scope already"))
        }
        None if is_ours => Err(refusal.with_kind(Kind::NotVisibleYet).with_patience(LONGEST_LAG)),
        // It has been deleted, which writes have yet to learn.
        None => Err(op.api.recent.lag_of(path, refusal)),
    }
}

/// Lets the calls that follow wait for a role that may be the caller's own.
async fn note_grant(op: &Op<'_, Assignment>, made: &Outputs) -> Result<()> {
    if made.principal_type == PrincipalType::Group
        || op.api.claims(op.cx).await?.is("/oid", made.principal_id.as_str())
    {
        op.api.recent.note_grant(&made.scope);
        op.api.credentials.renew_early();
    }
    Ok(())
}

fn role_in(live: &Document) -> Option<Guid> {
    live.get::<AzureRoleId>("/properties/roleDefinitionId").map(|role| role.guid)
}

/// A GUID that a program chose can be used again for another grant.
fn facts(live: &Document) -> Facts {
    let principal: Guid = live.word("/properties/principalId");
    Facts {
        identity: role_in(live).map(|role| short_hash(format!("{principal} {role}").as_bytes())),
        ..Facts::default()
    }
}

fn state(id: &AssignmentId, live: &Document, role: &Role) -> StateOf<Assignment> {
    let it = live.part("/properties").unwrap_or_default();
    let outputs = Outputs {
        name: id.guid.clone(),
        scope: id.scope.clone(),
        principal_id: it.word("/principalId"),
        role_definition_id: AzureRoleId::at(&id.scope, &role.guid),
        role_definition_name: role.name.clone(),
        principal_type: it.word("/principalType"),
        description: it.optional("/description"),
        condition: it.optional("/condition"),
        condition_version: it.optional("/conditionVersion").filter(|_| !it.text("/condition").is_empty()),
        delegated_managed_identity_resource_id: it.optional("/delegatedManagedIdentityResourceId"),
    };
    State { id: id.clone(), outputs, facts: facts(live) }
}
