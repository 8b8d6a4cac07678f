//! vCenter's content libraries, in both dialects.

use serde_json::{Value as Json, json};
use steady_sim::vsphere::{DATASTORE, MACHINE};

use super::cloud::{Cloud, Object, Refusal};
use super::exchange::{items, members, pick, text};
use super::stage::Stage;
use crate::kit::values::with;
use crate::replay::recording::Exchange;

pub struct Vsphere;

const ANY: &str = "00000000-0000-4000-8000-000000000000";
const SHARING: [&str; 6] = [
    "authentication_method",
    "user_name",
    "published",
    "subscription_url",
    "automatic_sync_enabled",
    "on_demand",
];

fn is_rest(call: &Exchange) -> bool {
    call.path().starts_with("/rest/")
}

/// A reply without the older dialect's wrapper.
fn result(entry: &Exchange) -> &Json {
    if is_rest(entry) { &entry.response["value"] } else { &entry.response }
}

/// For a call about one library or item: the path that reads it without its ID, and the ID.
fn target(call: &Exchange) -> Option<(&'static str, &str)> {
    let parts: Vec<_> = call.path().split_once("/content/")?.1.split('/').collect();
    let (kind, id) = match parts[..] {
        ["library", "item", id] => ("library/item", id),
        ["library" | "local-library" | "subscribed-library", id] => ("library", id),
        _ => return None,
    };
    Some((kind, id.trim_start_matches("id:"))).filter(|(_, id)| id.len() == ANY.len())
}

fn object(entry: &Exchange, (kind, id): (&str, &str)) -> Object {
    let (dialect, route) = match is_rest(entry) {
        true => ("rest", format!("/rest/com/vmware/content/{kind}/id:{id}")),
        false => ("api", format!("/api/content/{kind}/{id}")),
    };
    let token = if kind == "library" { "vsphere:ContentLibrary" } else { "vsphere:ContentLibraryItem" };
    Object { config: json!({"vsphereDialect": dialect}), ..Object::new(token, id, route, &entry.response) }
}

/// Makes a library or item that is older than the recording.
fn provide(stage: &mut Stage, kind: &str, id: &str, shown: &Json) -> Result<(), String> {
    if stage.renames.contains_key(id) {
        return Ok(());
    }
    let mut spec = with(&json!({"name": id}), &pick(shown, &["name", "description", "type"]));
    let mut route = kind;
    if kind == "library" {
        spec["storage_backings"] = json!([{"type": "DATASTORE", "datastore_id": DATASTORE}]);
        route = if shown["subscription_info"].is_object() { "subscribed-library" } else { "local-library" };
        for name in ["subscription_info", "publish_info"].into_iter().filter(|name| shown[name].is_object()) {
            let password = (shown[name]["authentication_method"] == "BASIC").then_some("stand-in");
            spec[name] = with(&pick(&shown[name], &SHARING), &json!({"password": password}));
        }
    } else {
        spec["library_id"] = shown["library_id"].as_str().unwrap_or(ANY).into();
        provide(stage, "library", text(&spec["library_id"]), &Json::Null)?;
    }
    let made =
        stage.seed(&Exchange::to("POST", format!("https://vcenter.example/api/content/{route}"), spec))?;
    stage.learn(&id.into(), &made);
    Ok(())
}

impl Cloud for Vsphere {
    fn owns(&self, call: &Exchange) -> bool {
        let starts = [
            "/api/content/",
            "/api/vcenter/",
            "/rest/com/vmware/content/",
            "/rest/com/vmware/vcenter/",
            "/rest/vcenter/",
        ];
        starts.iter().any(|start| call.path().starts_with(start))
    }

    fn route(&self, call: &Exchange) -> String {
        format!("{}?{}", call.path(), call.query()).trim_end_matches('?').into()
    }

    fn is_read(&self, call: &Exchange) -> bool {
        call.method == "GET"
            || ["action=find", "action=validate", "action=probe"].iter().any(|it| call.query().contains(it))
    }

    fn objects(&self, entry: &Exchange) -> Vec<Object> {
        target(entry)
            .filter(|_| entry.method == "GET")
            .map(|target| object(entry, target))
            .into_iter()
            .collect()
    }

    fn refusal(&self, entry: &Exchange) -> Refusal {
        let (reply, first) = (&entry.response, &result(entry)["messages"][0]);
        let code = text(reply.get("error_type").unwrap_or(&reply["type"]))
            .rsplit('.')
            .next()
            .unwrap_or_default()
            .to_uppercase();
        // A route that vCenter lacks gets the same code, in the words of its framework.
        let is_not_found = code == "NOT_FOUND"
            && first["id"].as_str().is_some_and(|id| !id.starts_with("com.vmware.vapi.rest."));
        Refusal { code, message: text(&first["default_message"]).into(), is_not_found }
    }

    fn subject(&self, entry: &Exchange) -> Option<Object> {
        Some(object(entry, target(entry).unwrap_or(("library", ANY))))
    }

    /// An item has no files. A list has the object, since nothing has shown that it does not.
    fn emptiest(&self, call: &Exchange, object: &Object) -> Option<(u16, Json)> {
        let list = if call.path().ends_with("/file") { json!([]) } else { json!([object.id]) };
        (self.is_read(call) && target(call).is_none())
            .then(|| (200, if is_rest(call) { json!({"value": list}) } else { list }))
    }

    fn prepare(&self, stage: &mut Stage, entry: &Exchange) -> Result<Exchange, String> {
        let mut request = entry.request.clone();
        for (name, value) in members(&entry.request).into_iter().filter(|_| entry.succeeded()) {
            match name {
                "datastore_id" => drop(stage.renames.insert(text(value).into(), DATASTORE.into())),
                "id" if text(value).starts_with("vm-") => {
                    drop(stage.renames.insert(text(value).into(), MACHINE.into()))
                }
                "library_id" => provide(stage, "library", text(value), &Json::Null)?,
                "library_item_id" => provide(stage, "library/item", text(value), &Json::Null)?,
                _ => {}
            }
        }
        if let Some((kind, id)) = target(entry).filter(|_| entry.succeeded()) {
            provide(stage, kind, id, result(entry))?;
        }
        // A recording holds no file, so the simulator gets another, from a place that it can reach.
        let file = if is_rest(entry) { request.get_mut("file_spec") } else { Some(&mut request) };
        if let Some(file) = file.filter(|it| it["source_type"].is_string()) {
            stage.sim.vsphere().host_image("stand-in", "stand-in");
            let source =
                file.get("source_endpoint").map(|_| json!({"uri": "http://images.example/images/stand-in"}));
            *file = with(file, &json!({"size": null, "checksum_info": null, "source_endpoint": source}));
        }
        for address in Vec::from_iter(stage.renames.values().filter(|it| it.contains("/cls/data/")).cloned())
        {
            if stage.meet(&address) {
                stage.send(&Exchange::to("PUT", address, "stand-in".into()));
            }
        }
        // The inventory's names are the user's own.
        let is_inventory = entry.method == "GET"
            && entry.path().contains("/vcenter/data")
            && !items(result(entry)).is_empty();
        let query = if is_inventory { "" } else { entry.query() };
        Ok(Exchange::to(&entry.method, format!("https://vcenter.example{}?{query}", entry.path()), request))
    }

    fn is_not_simulated(&self, reply: &Exchange) -> bool {
        reply.status == 404 && !self.refusal(reply).is_not_found
    }
}
