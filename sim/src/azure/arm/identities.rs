//! Managed identities, and their federated credentials.

use http::StatusCode;
use serde_json::json;

use super::super::error::{Error, Result, require};
use super::super::shape::{self, list, text};
use super::super::store::{Resource, Store};
use super::super::{AzureCall, TENANT, empty, guid};
use super::{found, no_route, of_type, parent, retagged, upserted};
use crate::clock::after;
use crate::message::{Response, json_response};

pub const TYPE: &str = "Microsoft.ManagedIdentity/userAssignedIdentities";
pub const CREDENTIAL: &str = "Microsoft.ManagedIdentity/userAssignedIdentities/federatedIdentityCredentials";
const BAD: &str = "BadRequest";
const MOST_CREDENTIALS: usize = 20;

pub fn route(store: &mut Store, call: &AzureCall, path: &[&str]) -> Result<Response> {
    let key = call.own_key();
    if let [_, collection, ..] = path {
        require(
            *collection == "federatedidentitycredentials",
            "InvalidResourceType",
            "The type is not known.",
        )?;
        parent(store, call, &call.key(8))?;
    }
    match (call.method(), path) {
        ("GET", [_] | [_, _, _]) => Ok(json_response(200, &found(store, call, &key)?.body)),
        ("GET", [_, _]) => {
            let all = of_type(store, &call.key(8), CREDENTIAL).map(|it| it.body.clone());
            Ok(call.page(&call.origin(), all.collect(), MOST_CREDENTIALS))
        }
        ("PUT" | "PATCH", [_]) => write_identity(store, call),
        ("PUT", [_, _, _]) => write_credential(store, call),
        ("DELETE", [_] | [_, _, _]) if !store.resources.contains_key(&key) => {
            Ok(empty(StatusCode::NO_CONTENT))
        }
        ("DELETE", [_] | [_, _, _]) => {
            if path.len() > 1 {
                take_turn(store, call)?;
            }
            store.remove(&key, call.now, call.settings);
            Ok(empty(StatusCode::OK))
        }
        _ => Err(no_route()),
    }
}

fn check_name(call: &AzureCall, longest: usize) -> Result<()> {
    let name = call.name();
    let is_valid =
        shape::is_word(name, longest, "-_") && name.len() >= 3 && name.starts_with(char::is_alphanumeric);
    require(is_valid, BAD, format!("The name '{name}' is invalid."))
}

fn keep(store: &mut Store, call: &AzureCall, resource: Resource) -> Result<Response> {
    let response =
        json_response(if store.resources.contains_key(&call.own_key()) { 200 } else { 201 }, &resource.body);
    store.resources.put(call.own_key(), resource);
    Ok(response)
}

fn write_identity(store: &mut Store, call: &AzureCall) -> Result<Response> {
    check_name(call, 128)?;
    let template =
        json!({ "location!": "", "tags": { "*": "" }, "properties": { "isolationScope": "None|Regional" } });
    let patches = call.method() == "PATCH";
    let body = shape::body(call, &if patches { shape::partial(&template) } else { template }, BAD)?;
    let mut identity = if patches {
        retagged(found(store, call, &call.own_key())?, call, &body)?
    } else {
        upserted(store, call, TYPE, &body)?
    };
    let [client, principal] = [(); 2].map(|()| guid(store.serial()));
    let properties = &mut identity.body["properties"];
    if !patches {
        properties["isolationScope"] = "None".into();
    }
    shape::overlay(properties, &body["properties"]);
    shape::fill(properties, &json!({ "tenantId": TENANT, "clientId": client, "principalId": principal }));
    keep(store, call, identity)
}

/// Refuses a write to a credential that overlaps another to the same identity's.
fn take_turn(store: &mut Store, call: &AzureCall) -> Result<()> {
    let mut identity = store.resources.get(&call.key(8)).cloned().unwrap_or_default();
    if call.now < identity.busy_until && !call.outside {
        let code = "ConcurrentFederatedIdentityCredentialsWritesForSingleManagedIdentity";
        return Err(Error::new(409, code, "Too many credentials are written concurrently for the identity."));
    }
    identity.busy_until = after(call.now, call.settings.credential_write);
    store.resources.put(call.key(8), identity);
    Ok(())
}

fn write_credential(store: &mut Store, call: &AzureCall) -> Result<Response> {
    check_name(call, 120)?;
    let template = json!({ "properties!": { "issuer!": "", "subject!": "", "audiences!": [""] } });
    let properties = shape::body(call, &template, BAD)?["properties"].take();
    require(list(&properties["audiences"]).len() == 1, BAD, "A credential must have exactly one audience.")?;
    let created = store.resources.get(&call.key(8)).map(|it| it.created).unwrap_or_default();
    if call.now < after(created, call.settings.directory_lag) && !call.outside {
        return Err(Error::new(404, "NotFound", "MS Graph resource not found."));
    }
    let is_other = |it: &&Resource| !text(&it.body["name"]).eq_ignore_ascii_case(call.name());
    let others: Vec<_> = of_type(store, &call.key(8), CREDENTIAL).filter(is_other).collect();
    let is_twin = |it: &&Resource| {
        ["issuer", "subject"].iter().all(|name| it.body["properties"][name] == properties[name])
    };
    require(
        !others.iter().any(is_twin),
        BAD,
        "Issuer and subject combination already exists for this Managed Identity.",
    )?;
    require(others.len() < MOST_CREDENTIALS, BAD, "The identity has as many credentials as it can.")?;
    take_turn(store, call)?;
    let mut credential = store
        .resources
        .get(&call.own_key())
        .cloned()
        .unwrap_or(Resource { created: call.now, ..Resource::default() });
    credential.body =
        json!({ "id": call.id(10), "name": call.name(), "type": CREDENTIAL, "properties": properties });
    keep(store, call, credential)
}
