//! Role assignments, and what they let the caller do in a vault.

use http::StatusCode;
use serde_json::{Value, json};

use super::super::error::{Error, Result, require};
use super::super::shape::{self, same_text, text};
use super::super::store::{Resource, Store};
use super::super::{AzureCall, OBJECT_ID, TENANT, empty};
use super::{identities, no_route, of_type, roles, visible};
use crate::clock::after;
use crate::message::{Response, json_response};

pub const TYPE: &str = "Microsoft.Authorization/roleAssignments";

pub fn all(store: &Store) -> impl Iterator<Item = &Resource> {
    of_type(store, "", TYPE)
}

pub fn role_of(assignment: &Value) -> &str {
    text(&assignment["properties"]["roleDefinitionId"]).rsplit('/').next().unwrap_or_default()
}

/// Whether `inner` is `outer`, or lies in it. Every management group holds every subscription.
pub fn covers(outer: &str, inner: &str) -> bool {
    let [outer, inner] = [outer, inner].map(|it| format!("{}/", it.trim_end_matches('/').to_lowercase()));
    inner.starts_with(&outer) || (outer.starts_with("/providers/") && inner.starts_with("/subscriptions/"))
}

/// Whether an assignment that has taken effect gives the caller an action on the data at this ID.
pub fn grant(store: &Store, call: &AzureCall, id: &str, action: &str) -> bool {
    all(store).any(|it| {
        it.body["properties"]["principalId"] == OBJECT_ID
            && after(it.created, call.settings.grant_lag) <= call.now
            && covers(text(&it.body["properties"]["scope"]), id)
            && roles::actual(store, role_of(&it.body)).is_some_and(|role| roles::allows(&role, action))
    })
}

pub fn answer(store: &mut Store, call: &AzureCall, scope: usize) -> Result<Response> {
    let key = call.own_key();
    // One across tenants is found only in the tenant that it names.
    let is_reached = |it: &&Resource| {
        it.body["properties"]["delegatedManagedIdentityResourceId"].is_null()
            || call.parameter("tenantId") == Some(TENANT)
            || call.outside
    };
    match (call.method(), call.segments.len() > scope + 3) {
        ("GET", false) => list(store, call, &call.key(scope)),
        ("GET", true) => {
            let missing = || {
                Error::new(
                    404,
                    "RoleAssignmentNotFound",
                    format!("The role assignment '{}' is not found.", call.name()),
                )
            };
            Ok(json_response(200, &visible(store, call, &key).filter(is_reached).ok_or_else(missing)?.body))
        }
        ("PUT", true) => write(store, call, scope),
        ("DELETE", true) => {
            let Some(body) = store.resources.get(&key).filter(is_reached).map(|it| it.body.clone()) else {
                return Ok(empty(StatusCode::NO_CONTENT));
            };
            store.remove(&key, call.now, call.settings);
            Ok(json_response(200, &body))
        }
        _ => Err(no_route()),
    }
}

fn list(store: &Store, call: &AzureCall, scope: &str) -> Result<Response> {
    let filter = call.parameter("$filter");
    let principal = filter.and_then(|it| it.strip_prefix("principalId eq '")?.strip_suffix('\''));
    require(filter.is_none() || principal.is_some(), "UnsupportedQuery", "The filter is not supported.")?;
    let is_meant = |it: &&Value| {
        let (its, holder) = (text(&it["properties"]["scope"]), text(&it["properties"]["principalId"]));
        (covers(its, scope) || covers(scope, its))
            && principal.is_none_or(|principal| principal.eq_ignore_ascii_case(holder))
            && visible(store, call, &text(&it["id"]).to_lowercase()).is_some()
    };
    Ok(call.page(&call.origin(), all(store).map(|it| &it.body).filter(is_meant).cloned().collect(), 1000))
}

/// The type of a principal that Entra has heard of.
fn look_up(store: &Store, call: &AzureCall, principal: &Value) -> Option<String> {
    let is_known = |it: &Resource| {
        it.body["properties"]["principalId"] == *principal
            && (call.outside || after(it.created, call.settings.directory_lag) <= call.now)
    };
    let is_service = principal == OBJECT_ID || of_type(store, "", identities::TYPE).any(is_known);
    is_service
        .then(|| "ServicePrincipal".into())
        .or_else(|| call.settings.principals.get(text(principal)).cloned())
}

fn write(store: &mut Store, call: &AzureCall, scope: usize) -> Result<Response> {
    let template = json!({ "properties!": {
        "roleDefinitionId!": "", "principalId!": "", "principalType": "User|Group|ServicePrincipal|ForeignGroup|Device",
        "description": "", "condition": "", "conditionVersion": "1.0|2.0", "delegatedManagedIdentityResourceId": "",
    } });
    let mut body = shape::body(call, &template, "InvalidRequestContent")?;
    let (guid, at) = (role_of(&body).to_owned(), if scope == 0 { "/".into() } else { call.id(scope) });
    let role = roles::seen(store, call, &guid).filter(|role| roles::is_assignable(role, &at));
    require(
        role.is_some(),
        roles::MISSING,
        format!("The specified role definition with ID '{guid}' does not exist."),
    )?;
    let new = &mut body["properties"];
    new["principalId"] = text(&new["principalId"]).to_lowercase().into();
    match (look_up(store, call, &new["principalId"]), new["principalType"].as_str()) {
        (Some(kind), given) => {
            require(
                given.is_none_or(|it| it == kind),
                "UnmatchedPrincipalType",
                "The principal is of another type.",
            )?;
            new["principalType"] = kind.into();
        }
        (None, given) => {
            let message = format!(
                "Principal {} does not exist in the directory {TENANT}.",
                text(&new["principalId"]).replace('-', "")
            );
            require(
                given.is_some() && !call.settings.variations.typed_principals_checked,
                "PrincipalNotFound",
                message,
            )?;
        }
    }
    let old = store.resources.get(&call.own_key());
    let created = old.map_or(call.now, |old| old.created);
    shape::overlay(
        new,
        &json!({ "roleDefinitionId": roles::id_for(call, &guid), "scope": at.to_lowercase(), "createdOn": created, "updatedOn": call.now }),
    );
    let is_same_grant = |it: &Resource| {
        ["scope", "principalId", "roleDefinitionId"]
            .iter()
            .all(|name| it.body["properties"][name] == new[name])
    };
    for other in all(store) {
        let is_named_so = same_text(&other.body["name"], &call.name().into());
        let message = "Tenant ID, application ID, principal ID, and scope are not allowed to be updated.";
        require(!is_named_so || is_same_grant(other), "RoleAssignmentUpdateNotPermitted", message)?;
        if is_same_grant(other) && (!is_named_so || call.settings.variations.repeated_assignment_refused) {
            let holder = format!(
                " The ID of the existing role assignment is {}.",
                text(&other.body["name"]).replace('-', "")
            );
            let holder = if call.settings.variations.holder_unnamed { "" } else { &holder };
            return Err(Error::new(
                409,
                "RoleAssignmentExists",
                format!("The role assignment already exists.{holder}"),
            ));
        }
    }
    shape::overlay(
        &mut body,
        &json!({ "id": call.id(call.segments.len()), "name": call.name(), "type": TYPE }),
    );
    let response = json_response(if old.is_some() { 200 } else { 201 }, &body);
    store.resources.put(call.own_key(), Resource { body, created, ..Resource::default() });
    Ok(response)
}
