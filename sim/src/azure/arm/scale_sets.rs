//! The extensions of scale sets. A scale set itself is only a name in a region.

use http::StatusCode;
use serde_json::{Value, json};

use super::super::error::{Error, Result, require};
use super::super::shape::{self, list, same_text, text};
use super::super::store::{Resource, Store};
use super::super::{AzureCall, empty};
use super::{found, galleries, no_route, of_type, parent, upserted};
use crate::clock::after;
use crate::message::{Response, json_response};

const TYPE: &str = "Microsoft.Compute/virtualMachineScaleSets";
pub const EXTENSION: &str = "Microsoft.Compute/virtualMachineScaleSets/extensions";
const BAD: &str = "BadRequest";

pub fn route(store: &mut Store, call: &AzureCall, path: &[&str]) -> Result<Response> {
    let key = call.own_key();
    if let [_, collection, ..] = path {
        require(*collection == "extensions", "InvalidResourceType", "The type is not known.")?;
        parent(store, call, &call.key(8))?;
    }
    match (call.method(), path) {
        ("GET", [_]) => Ok(json_response(200, &found(store, call, &key)?.body)),
        ("PUT", [_]) => {
            let body = shape::body(
                call,
                &json!({ "location!": "", "tags": { "*": "" }, "sku": null, "properties": null }),
                BAD,
            )?;
            let mut set = upserted(store, call, TYPE, &body)?;
            set.set_state("Succeeded");
            let response = json_response(200, &set.body);
            store.resources.put(key, set);
            Ok(response)
        }
        ("DELETE", [_]) => {
            store.remove(&key, call.now, call.settings);
            Ok(empty(StatusCode::OK))
        }
        ("GET", [_, _]) => {
            Ok(call.page(&call.origin(), of_type(store, &call.key(8), EXTENSION).map(render).collect(), 50))
        }
        ("GET", [_, _, _]) => Ok(json_response(200, &render(found(store, call, &key)?))),
        ("PUT", [_, _, _]) => write(store, call),
        ("DELETE", [_, _, _]) => delete(store, call),
        _ => Err(no_route()),
    }
}

fn render(extension: &Resource) -> Value {
    let mut body = extension.body.clone();
    shape::take(&mut body, "location");
    shape::take(&mut body["properties"], "protectedSettings");
    body
}

/// A write from outside takes over from one that is running, as Azure's own do.
fn refuse_overlap(store: &Store, call: &AzureCall) -> Result<()> {
    let refusal = match store.resources.get(&call.key(8)) {
        _ if call.outside => return Ok(()),
        Some(set) if call.now < set.busy_until => {
            "The scale set cannot be changed while a rolling upgrade is running."
        }
        _ if of_type(store, &call.key(8), EXTENSION).any(|it| it.operation.is_some()) => {
            "Another operation on the scale set is in progress."
        }
        _ => return Ok(()),
    };
    Err(Error::new(409, "OperationNotAllowed", refusal))
}

fn siblings<'a>(store: &'a Store, call: &AzureCall) -> Vec<&'a Value> {
    let all = of_type(store, &call.key(8), EXTENSION).map(|it| &it.body);
    all.filter(|it| !text(&it["name"]).eq_ignore_ascii_case(call.name())).collect()
}

fn write(store: &mut Store, call: &AzureCall) -> Result<Response> {
    let template = json!({ "name": "", "properties!": {
        "publisher!": "", "type!": "", "typeHandlerVersion!": "", "forceUpdateTag": "", "provisionAfterExtensions": [""],
        "autoUpgradeMinorVersion": true, "enableAutomaticUpgrade": true, "suppressFailures": true,
        "settings": null, "protectedSettings": null,
        "protectedSettingsFromKeyVault": { "secretUrl!": "", "sourceVault!": { "id": "" } },
    } });
    let mut new = shape::body(call, &template, BAD)?["properties"].take();
    refuse_overlap(store, call)?;
    let others = siblings(store, call);
    let is_twin =
        |it: &&Value| ["publisher", "type"].iter().all(|name| same_text(&it["properties"][name], &new[name]));
    require(!others.iter().any(is_twin), BAD, "Multiple VMExtensions per handler not supported.")?;
    let exists = |name| others.iter().any(|it| same_text(&it["name"], name));
    require(
        list(&new["provisionAfterExtensions"]).iter().all(exists),
        BAD,
        "An extension in provisionAfterExtensions does not exist.",
    )?;

    let old = store.resources.get(&call.own_key()).cloned();
    let mut extension = old.clone().unwrap_or(Resource { created: call.now, ..Resource::default() });
    let had = extension.body["properties"].take();
    if !had.is_null() {
        ["publisher", "type"].into_iter().try_for_each(|name| galleries::unchanged(&had, &new, name))?;
    }
    // Settings that are left out stay, and empty ones are none.
    for name in ["settings", "protectedSettings"] {
        let kept = Some(shape::take(&mut new, name)).filter(|it| !it.is_null()).unwrap_or(had[name].clone());
        if !kept.is_null() && kept != json!({}) {
            new[name] = kept;
        }
    }
    shape::fill(&mut new, &json!({ "autoUpgradeMinorVersion": false }));
    let output = format!(
        "VM has reported a failure when processing extension '{}'. [stderr] {}",
        call.name(),
        new["protectedSettings"]
    );
    let fails = call.settings.failing_extensions.contains(call.name());
    extension.failure = fails.then(|| json!({ "code": "VMExtensionProvisioningError", "message": output }));
    let location = &parent(store, call, &call.key(8))?.body["location"];
    extension.body = json!({ "id": call.id(10), "name": call.name(), "type": EXTENSION, "location": location, "properties": new });
    extension.set_state(if old.is_some() { "Updating" } else { "Creating" });
    let response = json_response(if old.is_some() { 200 } else { 201 }, &render(&extension));
    Ok(galleries::start(store, call, &call.own_key(), extension, Some(response)))
}

fn delete(store: &mut Store, call: &AzureCall) -> Result<Response> {
    let Some(mut extension) = store.resources.get(&call.own_key()).cloned() else {
        return Ok(empty(StatusCode::NO_CONTENT));
    };
    if extension.state() != "Deleting" {
        refuse_overlap(store, call)?;
    }
    let follows = |it: &&Value| {
        list(&it["properties"]["provisionAfterExtensions"])
            .iter()
            .any(|name| same_text(name, &extension.body["name"]))
    };
    require(
        !siblings(store, call).iter().any(follows),
        BAD,
        "Another extension names this one in provisionAfterExtensions.",
    )?;
    let mut set = parent(store, call, &call.key(8))?.clone();
    if !call.settings.rolling_upgrade.is_zero() {
        set.busy_until = after(call.now, call.settings.rolling_upgrade);
        store.resources.put(call.key(8), set);
    }
    extension.set_state("Deleting");
    Ok(galleries::start(store, call, &call.own_key(), extension, None))
}
