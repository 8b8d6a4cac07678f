//! Virtual machines: the search by UUID, and their capture as OVF packages.

use bytes::Bytes;
use http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Settings;
use super::error::{Error, Result, message};
use super::store::Store;
use crate::message::{Request, Response, error_page, json_response};

/// Of the Virtual Infrastructure JSON API.
const SEARCH_PATH: &str = "/sdk/vim25/8.0.1.0/SearchIndex/SearchIndex/FindAllByUuid";

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Search {
    uuid: String,
    vm_search: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Capture {
    source: Source,
    target: Target,
    #[serde(rename = "create_spec")]
    _spec: Spec,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Source {
    #[serde(rename = "type")]
    kind: String,
    id: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Target {
    library_id: String,
    library_item_id: String,
}

/// A name and a description would not apply to an item that exists.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Spec {}

pub(super) fn is_search(request: &Request) -> bool {
    request.method == "POST" && request.path == SEARCH_PATH
}

pub(super) fn search(request: &Request, admitted: bool, settings: &Settings) -> Response {
    let fault = |status, name| json_response(status, &json!({ "_typeName": name }));
    if !settings.serves_api {
        return error_page(StatusCode::NOT_FOUND);
    }
    if !(admitted && settings.shares_logins) {
        return fault(401, "NotAuthenticated");
    }
    let Ok(Search { uuid, vm_search }) = serde_json::from_slice(&request.body) else {
        return fault(500, "InvalidArgument");
    };
    let found = settings.machines.iter().filter(|machine| vm_search && machine.uuid == uuid);
    let reference =
        |id| json!({ "_typeName": "ManagedObjectReference", "type": "VirtualMachine", "value": id });
    json_response(200, &found.map(|machine| reference(&machine.id)).collect())
}

impl Store {
    pub fn capture(&mut self, Capture { source, target, .. }: Capture, settings: &Settings) -> Result<Value> {
        let id = target.library_item_id;
        let mut item = self.item(&id)?.clone();
        if source.kind != "VirtualMachine" || item.library != target.library_id {
            return Err(Error::invalid("The source or the target is not valid."));
        }
        self.ensure_idle(&id)?;
        let machine = settings.machines.iter().find(|machine| machine.id == source.id);
        if machine.ok_or_else(|| Error::not_found("Virtual machine", &source.id))?.running {
            let error =
                json!({ "messages": [message("com.vmware.ovfs.error", "The machine is powered on.")] });
            let errors = json!([{ "category": "SERVER", "error": error }]);
            return Ok(json!({ "succeeded": false, "error": { "errors": errors } }));
        }
        let file = |extension| (format!("{}.{extension}", source.id), Bytes::from(source.id.clone()));
        item.files = ["ovf", "vmdk"].map(file).into();
        item.content_version += 1;
        self.items.put(id.clone(), item);
        Ok(json!({ "succeeded": true, "ovf_library_item_id": id }))
    }
}
