//! A custom role. It is managed through the scope that it was made at, which Azure does not remember.

use std::fmt::{self, Display};

use http::Method;
use jiff::Timestamp;
use serde_json::json;
use steady_core::context::Context;
use steady_core::error::{Error, Kind, Result};
use steady_core::net::{confirm, create_once, retry};
use steady_core::resource::{
    Change, Deletion, Facts, Found, Lead, Op, Prior, Problems, Reading, Resource, Roles, Seen, State,
    StateOf, Timing, generated,
};
use steady_core::value::Properties;

use super::roles::Role;
use super::{SPREAD, guid_of};
use crate::arm::MOST_NAMED;
use crate::call::AzureCall;
use crate::document::Document;
use crate::errors::{NO_SUCH_ROLE, not_visible_yet};
use crate::formats::Guid;
use crate::scope::{AzureRoleId, Scope};
use crate::types::Settings;
use crate::types::azure_authorization::{
    RoleDefinitionInputs as Inputs, RoleDefinitionOutputs as Outputs, RoleDefinitionPermission,
};
use crate::{Azure, READ_LAG, TIMING};

const NAME: &str = "/properties/roleName";
const ASSIGNED: &str = "RoleDefinitionHasAssignments";
/// A note in the state: when the role was last written. Reads alternate between old and new for minutes.
const UPDATED: &str = "updatedOn";

#[derive(Clone)]
pub struct DefinitionId {
    scope: Scope,
    guid: Guid,
}

impl DefinitionId {
    fn of(want: &Inputs, nonce: &str) -> Self {
        Self {
            scope: want.scope.clone(),
            guid: want.role_definition_id.clone().unwrap_or_else(|| guid_of(nonce)),
        }
    }

    fn call(&self, verb: &str) -> AzureCall {
        self.scope.call(format!("roleDefinitions/{}", self.guid), verb)
    }
}

impl Display for DefinitionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}|{}", AzureRoleId::at(&self.scope, &self.guid), self.scope)
    }
}

pub struct RoleDefinition;

impl Resource for RoleDefinition {
    type Inputs = Inputs;
    type Api = Azure;
    type Id = DefinitionId;

    const TIMING: Timing = TIMING;
    const ROLES: Roles<Self> = Roles::NONE.prerequisite();

    fn parse_id(text: &str, _settings: &Settings) -> Result<DefinitionId> {
        let (path, scope) = text.split_once('|').map_or((text, None), |(path, scope)| (path, Some(scope)));
        let parts = Scope::split(path, "roleDefinitions").zip(scope.map(str::parse).transpose().ok());
        let form =
            "the ID must have the form SCOPE/providers/Microsoft.Authorization/roleDefinitions/GUID[|SCOPE]";
        parts
            .map(|((front, guid), scope)| DefinitionId { scope: scope.unwrap_or(front), guid })
            .ok_or_else(|| Error::permanent(form))
    }

    fn check(inputs: &Properties, problems: &mut Problems) {
        if inputs.get(Inputs::SCOPE).is_some_and(|scope| scope.to_string() == "/") {
            problems.with(Inputs::SCOPE, "must be a management group, a subscription or something in one");
        }
    }

    async fn create(op: &Op<'_, Self>, want: &Inputs) -> Result<StateOf<Self>> {
        let (azure, id) = (&op.api, &DefinitionId::of(want, &op.nonce()?));
        let held = || azure.fetch(op.cx, id.call("read"));
        if want.role_definition_id.is_some()
            && confirm(op.cx, READ_LAG, Option::is_some, held).await?.is_some()
        {
            return Err(op.name_taken(id, None));
        }
        let find = |cx: Context| async move { azure.fetch(&cx, id.call("read")).await };
        let made = state(id, &create_once(op.cx, id, READ_LAG, || put(op, id, "create", want), find).await?);
        op.exists(&made)?;
        learn(azure, &made);
        azure.await_readable(op.cx, id.call("read")).await?;
        Ok(made)
    }

    async fn locate(op: &Op<'_, Self>, want: &Inputs) -> Result<Vec<Lead>> {
        let id = DefinitionId::of(want, op.known_nonce().unwrap_or_default());
        let is_named_so = |live: &Document| Some(live.text(NAME)) == want.name.as_deref();
        let live = op.api.fetch(op.cx, id.call("read")).await?.filter(is_named_so);
        Ok(Vec::from_iter(
            live.map(|_| Lead { is_proven: want.role_definition_id.is_none(), ..Lead::at(id) }),
        ))
    }

    async fn read(
        op: &Op<'_, Self>,
        id: &DefinitionId,
        prior: Option<&Prior>,
    ) -> Result<Reading<StateOf<Self>>> {
        let written = prior.and_then(|prior| prior.facts.notes.get(UPDATED)?.parse::<Timestamp>().ok());
        // A reply to a write may have a slightly later time than any read.
        let is_stale = |live: &Option<(DefinitionId, Document)>| {
            let read = live.as_ref().and_then(|(_, live)| live.get::<Timestamp>("/properties/updatedOn"));
            read.zip(written).is_some_and(|(read, written)| {
                written.duration_since(read).as_secs_f64() > READ_LAG.as_secs_f64()
            })
        };
        let live = confirm(op.cx, SPREAD, is_stale, || reach(op, id)).await?;
        Ok(live.map_or(Reading::Absent, |(_, live)| Reading::Live(state(id, &live))))
    }

    async fn update(
        op: &Op<'_, Self>,
        live: StateOf<Self>,
        change: &Change<'_, Inputs>,
    ) -> Result<StateOf<Self>> {
        let mut want = change.want.clone();
        if !change.touches(Inputs::ASSIGNABLE_SCOPES) {
            want.assignable_scopes = live.outputs.assignable_scopes;
        }
        let updated = state(&live.id, &retry(op.cx, || put(op, &live.id, "update", &want)).await?);
        op.api.recent.note(&live.outputs.name);
        learn(&op.api, &updated);
        Ok(updated)
    }

    async fn find(op: &Op<'_, Self>, id: &DefinitionId, _prior: &Prior) -> Result<Option<Found>> {
        Ok(reach(op, id).await?.map(|(way, _)| Found { seen: Seen::new(way), ..Found::default() }))
    }

    async fn delete(op: &Op<'_, Self>, _id: &DefinitionId, prior: &Prior) -> Result<Deletion> {
        let (azure, id): (_, &DefinitionId) = (&op.api, prior.found.seen.get()?);
        let lagging = |error: Error| {
            if error.has_code(ASSIGNED) { azure.recent.lag_of(&id.guid, error) } else { error }
        };
        let attempt = || async {
            match azure.erase(op.cx, id.call("delete")).await {
                Err(error) if error.has_code(ASSIGNED) => {
                    Err(in_use(op, id).await.unwrap_or_else(|| lagging(error)))
                }
                other => other,
            }
        };
        retry(op.cx, attempt).await?;
        azure.forget_role(&id.guid);
        prior.outputs.get(Outputs::NAME).into_iter().for_each(|name| azure.recent.note(name));
        Ok(Deletion::Done)
    }
}

/// The role, and the ID that reaches it. It outlives a group that it was made at.
async fn reach(op: &Op<'_, RoleDefinition>, id: &DefinitionId) -> Result<Option<(DefinitionId, Document)>> {
    match op.api.call(op.cx, &id.call("read").requiring(NAME)).await {
        Err(error) if error.kind == Kind::Gone && error.has_code(NO_SUCH_ROLE) => Ok(None),
        Err(error) if error.kind == Kind::Gone => {
            let above = DefinitionId { scope: id.scope.top(), guid: id.guid.clone() };
            Ok(op.api.fetch(op.cx, above.call("read")).await?.map(|live| (above, live)))
        }
        other => Ok(Some((id.clone(), other?.body))),
    }
}

/// One attempt at a write.
async fn put(op: &Op<'_, RoleDefinition>, id: &DefinitionId, verb: &str, want: &Inputs) -> Result<Document> {
    let name = generated(&want.name)?;
    let scopes = if want.assignable_scopes.is_empty() {
        std::slice::from_ref(&id.scope)
    } else {
        &want.assignable_scopes
    };
    let properties = json!({
        "roleName": name,
        "description": want.description.as_deref().unwrap_or_default(),
        "type": "CustomRole",
        "permissions": want.permissions,
        "assignableScopes": scopes,
    });
    let call = id.call(verb).send(Method::PUT, Document(json!({ "properties": properties }))).requiring(NAME);
    match op.api.attempt_write(op.cx, &call).await {
        Err(error) if error.has_code("RoleDefinitionWithSameNameExists") => {
            Err(name_is_taken(op, id, &name, error).await)
        }
        other => other.map(|reply| reply.body).map_err(not_visible_yet),
    }
}

/// The role that has the name may be one that the caller cannot see, or that has just given it up.
async fn name_is_taken(op: &Op<'_, RoleDefinition>, id: &DefinitionId, name: &str, refusal: Error) -> Error {
    let holder = op.api.roles_named(op.cx, &id.scope, &name.into()).await.unwrap_or_default().pop();
    let error = match holder.filter(|holder| holder.guid != id.guid) {
        Some(holder) => op
            .name_taken(DefinitionId { guid: holder.guid, ..id.clone() }, None)
            .during(format!("a role is named `{name}` already")),
        None => refusal.advise("A role's name is unique in the whole tenant, so give this one another name."),
    };
    op.api.recent.lag_of(name, error)
}

fn learn(azure: &Azure, role: &StateOf<RoleDefinition>) {
    azure.learn_role(
        &role.id.scope,
        &Role { guid: role.id.guid.clone(), name: role.outputs.name.as_str().into() },
    );
}

/// The error that names a role's assignments, if any can be seen. This run may be about to delete them.
async fn in_use(op: &Op<'_, RoleDefinition>, id: &DefinitionId) -> Option<Error> {
    let holders =
        op.api.assignments(op.cx, &id.scope, &id.guid, None).await.ok().filter(|it| !it.is_empty())?;
    let named: Vec<_> = holders.iter().take(MOST_NAMED).map(ToString::to_string).collect();
    let problem = format!("{id} was not deleted, because it is still assigned by {}", named.join(", "));
    let error =
        Error::permanent(problem).advise("They were not touched. Delete them, then run the command again.");
    Some(op.api.recent.lag_of(holders.first()?.call("read").path, error))
}

fn state(id: &DefinitionId, live: &Document) -> StateOf<RoleDefinition> {
    let it = live.part("/properties").unwrap_or_default();
    let permission = |block: Document| RoleDefinitionPermission {
        actions: block.words("/actions"),
        not_actions: block.words("/notActions"),
        data_actions: block.words("/dataActions"),
        not_data_actions: block.words("/notDataActions"),
    };
    let outputs = Outputs {
        name: it.word("/roleName"),
        scope: id.scope.clone(),
        role_definition_id: id.guid.clone(),
        description: it.optional("/description"),
        permissions: it.items("/permissions").map(permission).collect(),
        assignable_scopes: it.items("/assignableScopes").filter_map(|scope| scope.get("")).collect(),
        role_definition_resource_id: AzureRoleId::at(&id.scope, &id.guid).to_string(),
    };
    let notes = it.optional("/updatedOn").map(|time| (UPDATED.into(), time)).into_iter().collect();
    State { id: id.clone(), outputs, facts: Facts { notes, ..Facts::default() } }
}
