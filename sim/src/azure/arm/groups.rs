//! Resource groups, and the lists of what they hold.

use http::StatusCode;
use serde_json::{Value, json};

use super::super::error::{Error, Result, require};
use super::super::store::{Resource, Store, below};
use super::super::{AzureCall, empty, shape};
use super::{assignments, identities, no_route, operations, retagged, scale_sets, upserted, visible};
use crate::clock::after;
use crate::message::{Response, json_response};

pub const TYPE: &str = "Microsoft.Resources/resourceGroups";
/// Resource Manager lists only what has a region of its own.
const UNLISTED: [&str; 3] = [assignments::TYPE, identities::CREDENTIAL, scale_sets::EXTENSION];

fn group<'a>(store: &'a Store, call: &AzureCall) -> Result<&'a Resource> {
    let missing = || format!("Resource group '{}' could not be found.", call.segments[3]);
    visible(store, call, &call.key(4)).ok_or_else(|| Error::new(404, "ResourceGroupNotFound", missing()))
}

fn refuse_if_deleting(group: &Resource, call: &AzureCall) -> Result<()> {
    if group.state() == "Deleting" && matches!(call.method(), "PUT" | "PATCH") {
        let message = format!("The resource group '{}' is in deprovisioning state.", call.segments[3]);
        return Err(Error::new(409, "ResourceGroupBeingDeleted", message));
    }
    Ok(())
}

/// Refuses a request for something in a group that is missing or going.
pub fn admit(store: &Store, call: &AzureCall) -> Result<()> {
    refuse_if_deleting(group(store, call)?, call)
}

pub fn answer(store: &mut Store, call: &AzureCall) -> Result<Response> {
    let key = call.own_key();
    let template = json!({ "location!": "", "tags": { "*": "" }, "managedBy": "", "properties": {} });
    let body = |template| shape::body(call, template, "InvalidRequestContent");
    let (mut resource, body) = match call.method() {
        "GET" => return Ok(json_response(200, &group(store, call)?.body)),
        "HEAD" => {
            return Ok(empty(group(store, call).map_or(StatusCode::NOT_FOUND, |_| StatusCode::NO_CONTENT)));
        }
        "DELETE" => {
            let group = group(store, call)?.clone();
            let number = match group.operation {
                Some(number) => number,
                None => {
                    store.begin(&key, group, "Deleting", [call.now, after(call.now, call.settings.operation)])
                }
            };
            return Ok(operations::accepted(
                store,
                call,
                number,
                &operations::url(call, "operationresults", number),
            ));
        }
        "PUT" => {
            let (name, body) = (call.name(), body(&template)?);
            let valid = name.chars().all(|c| c.is_alphanumeric() || "_-.()".contains(c));
            require(
                valid && name.chars().count() <= 90 && !name.ends_with('.'),
                "InvalidResourceGroup",
                "The name is not valid.",
            )?;
            (upserted(store, call, TYPE, &body)?, body)
        }
        "PATCH" => {
            let body = body(&shape::partial(&template))?;
            (retagged(group(store, call)?, call, &body)?, body)
        }
        _ => return Err(no_route()),
    };
    refuse_if_deleting(&resource, call)?;
    if call.method() == "PUT" {
        shape::take(&mut resource.body, "managedBy");
    }
    if let Some(manager) = body.get("managedBy") {
        resource.body["managedBy"] = manager.clone();
    }
    resource.set_state("Succeeded");
    let response = json_response(if store.resources.contains_key(&key) { 200 } else { 201 }, &resource.body);
    store.resources.put(key, resource);
    Ok(response)
}

/// Lists a group or a subscription. What was just deleted still shows.
pub fn resources(store: &Store, call: &AzureCall, parent: &str) -> Result<Response> {
    let mut conditions = Vec::new();
    for clause in call.parameter("$filter").into_iter().flat_map(|filter| filter.split(" and ")) {
        conditions.push(match clause.split_once(" eq ") {
            Some(("resourceType", value)) => ("type", value.trim_matches('\'')),
            Some(("name", value)) => ("name", value.trim_matches('\'')),
            _ => return Err(Error::new(400, "InvalidFilterInQueryString", "The filter is not supported.")),
        });
    }
    let hidden = call.settings.variations.stale_vault_lists && !conditions.is_empty();
    let live = below(&store.resources, parent).map(|(_, resource)| &resource.body);
    let gone = below(&store.lingering, parent).filter(|(id, _)| !store.resources.contains_key(*id));
    let matches = |body: &&Value| {
        !hidden
            && body["type"] != TYPE
            && !UNLISTED.iter().any(|kind| body["type"] == *kind)
            && conditions.iter().all(|(field, value)| shape::text(&body[field]).eq_ignore_ascii_case(value))
    };
    let summary = |body: &Value| json!({ "id": body["id"], "name": body["name"], "type": body["type"], "location": body["location"] });
    let items = live.chain(gone.map(|(_, (_, body))| body)).filter(matches).map(summary).collect();
    Ok(call.page(&call.origin(), items, 1000))
}
