//! Galleries and image definitions, and the life cycle that they share with versions.

use http::StatusCode;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::super::error::{Error, Result, require};
use super::super::shape::{self, same_text, text};
use super::super::store::{Resource, Store, below};
use super::super::{AzureCall, OperationForm, empty, spelling, with_header};
use super::{found, no_route, of_type, operations, retagged, upserted, versions};
use crate::clock::after;
use crate::message::{Response, json_response};

pub const INVALID: &str = "InvalidParameter";

/// What differs between the three kinds.
pub struct Kind {
    pub name: &'static str,
    pub template: fn() -> Value,
    /// Checks new properties and gives them to the resource.
    pub configure: fn(&Store, &AzureCall, &mut Resource, Value) -> Result<()>,
}

const GALLERY: Kind =
    Kind { name: "Microsoft.Compute/galleries", template: gallery_template, configure: gallery };
const IMAGE: Kind =
    Kind { name: "Microsoft.Compute/galleries/images", template: image_template, configure: image };

pub fn route(store: &mut Store, call: &AzureCall, path: &[&str]) -> Result<Response> {
    let (kind, parent) = match path {
        [] | [_] | [_, "share"] => (GALLERY, 4),
        [_, "images"] | [_, "images", _] => (IMAGE, 8),
        [_, "images", _, "versions"] | [_, "images", _, "versions", _] => (versions::KIND, 10),
        _ => return Err(no_route()),
    };
    let parent = call.key(parent);
    super::parent(store, call, &parent)?;
    match (call.method(), path) {
        ("POST", [_, "share"]) => share(store, call),
        ("GET", [] | [_, _] | [_, _, _, _]) => {
            let all = of_type(store, &parent, kind.name).map(|resource| render(resource, call));
            Ok(call.page(&call.origin(), all.collect(), 50))
        }
        (_, [] | [_, _] | [_, _, _, _]) => Err(no_route()),
        ("GET", _) => Ok(json_response(200, &render(found(store, call, &call.own_key())?, call))),
        ("PUT" | "PATCH", _) => write(store, call, &kind),
        ("DELETE", _) => delete(store, call),
        _ => Err(no_route()),
    }
}

fn render(resource: &Resource, call: &AzureCall) -> Value {
    let mut body = resource.body.clone();
    // Compute answers with the group's name in capitals.
    let recased = text(&body["id"]).split('/').enumerate().map(|(index, part)| match index {
        4 => part.to_uppercase(),
        _ => part.to_owned(),
    });
    body["id"] = recased.collect::<Vec<_>>().join("/").into();
    versions::add_progress(resource, call, &mut body["properties"]);
    if call.settings.variations.respells {
        spelling::compute(&mut body["properties"]);
    }
    body
}

fn refuse_if_busy(resource: &Resource, call: &AzureCall) -> Result<()> {
    match resource.state() {
        "Deleting" if call.method() != "DELETE" => {
            Err(Error::new(409, "OperationNotAllowed", "The resource is marked for deletion."))
        }
        "Creating" | "Updating" if call.settings.variations.busy_conflicts => {
            Err(Error::new(409, "Conflict", "Another operation on the resource is in progress."))
        }
        _ => Ok(()),
    }
}

fn write(store: &mut Store, call: &AzureCall, kind: &Kind) -> Result<Response> {
    let key = call.own_key();
    let mut template = json!({ "location!": "", "tags": { "*": "" }, "properties": (kind.template)() });
    if kind.name == GALLERY.name {
        template["identity"] = json!({ "type!": "UserAssigned", "userAssignedIdentities": { "*": {} } });
    }
    let (mut resource, properties) = if call.method() == "PUT" {
        let body = shape::body(call, &template, INVALID)?;
        let mut resource = upserted(store, call, kind.name, &body)?;
        shape::take(&mut resource.body, "identity");
        if let Some(identity) = body.get("identity") {
            resource.body["identity"] = identity.clone();
        }
        (resource, body.get("properties").cloned().unwrap_or(json!({})))
    } else {
        let body = shape::body(call, &shape::partial(&template), INVALID)?;
        let resource = retagged(found(store, call, &key)?, call, &body)?;
        let mut properties = resource.body["properties"].clone();
        shape::overlay(&mut properties, &body["properties"]);
        (resource, properties)
    };
    refuse_if_busy(&resource, call)?;
    (kind.configure)(store, call, &mut resource, properties)?;

    let (status, state) =
        if store.resources.contains_key(&key) { (200, "Updating") } else { (201, "Creating") };
    resource.set_state(state);
    let response = json_response(status, &render(&resource, call));
    Ok(start(store, call, &key, resource, Some(response)))
}

/// Starts an operation in the resource's present state. With no `response`, the answer is a 202.
pub fn start(
    store: &mut Store,
    call: &AzureCall,
    key: &str,
    resource: Resource,
    response: Option<Response>,
) -> Response {
    let state = resource.state().to_owned();
    let copies = resource.replicas.values().map(|replica| replica.ends).filter(|_| state != "Deleting");
    let ends = copies.fold(after(call.now, call.settings.operation), Timestamp::max);
    let route =
        format!("providers/Microsoft.Compute/locations/{}/capsOperations", text(&resource.body["location"]));
    let running = resource
        .operation
        .filter(|_| state == "Deleting" && store.resources.get(key).is_some_and(|old| old.state() == state));
    let number = running.unwrap_or_else(|| store.begin(key, resource, &state, [call.now, ends]));

    let url = operations::url(call, &route, number);
    let accepted = || operations::accepted(store, call, number, &format!("{url}&monitor=true"));
    match call.settings.operation_form {
        OperationForm::AsyncOperation => {
            with_header(response.unwrap_or_else(accepted), "azure-asyncoperation", &url)
        }
        OperationForm::Location => accepted(),
        OperationForm::ProvisioningState => response.unwrap_or_else(|| empty(StatusCode::ACCEPTED)),
    }
}

fn delete(store: &mut Store, call: &AzureCall) -> Result<Response> {
    let key = call.own_key();
    let Some(mut resource) = store.resources.get(&key).cloned() else {
        return Ok(empty(StatusCode::NO_CONTENT));
    };
    refuse_if_busy(&resource, call)?;
    let lingering = below(&store.lingering, &key).map(|(id, _)| id).filter(|_| !call.outside);
    let is_child = |id: &&String| !id.contains(super::AUTHORIZATION);
    if let Some(child) = below(&store.resources, &key).map(|(id, _)| id).chain(lingering).find(is_child) {
        let message = format!(
            "Cannot delete resource while nested resources exist. Some existing nested resource IDs include: '{child}'."
        );
        return Err(Error::new(409, "CannotDeleteResource", message));
    }
    let properties = &resource.body["properties"];
    if properties["sharingProfile"]["permissions"] == "Community" {
        return Err(Error::new(
            409,
            "OperationNotAllowed",
            "The gallery is shared. Reset its sharing first.",
        ));
    }
    if properties["safetyProfile"]["blockDeletionBeforeEndOfLife"] == true
        && is_future(&properties["publishingProfile"]["endOfLifeDate"], call)
    {
        let message = "The version cannot be deleted before its end of life.";
        return Err(Error::new(409, "DeleteGalleryImageVersionBlockedBeforeEndOfLife", message));
    }
    resource.set_state("Deleting");
    Ok(start(store, call, &key, resource, None))
}

fn share(store: &mut Store, call: &AzureCall) -> Result<Response> {
    let body = shape::body(call, &json!({ "operationType!": "Reset|EnableCommunity" }), INVALID)?;
    let mut gallery = found(store, call, &call.key(8))?.clone();
    refuse_if_busy(&gallery, call)?;
    let profile = &mut gallery.body["properties"]["sharingProfile"];
    if body["operationType"] == "Reset" {
        *profile = json!({ "permissions": "Private" });
    } else {
        require(profile["permissions"] == "Community", INVALID, "The gallery is not a community gallery.")?;
        profile["communityGalleryInfo"]["communityGalleryEnabled"] = true.into();
    }
    gallery.set_state("Updating");
    Ok(start(store, call, &call.key(8), gallery, None))
}

fn is_future(date: &Value, call: &AzureCall) -> bool {
    text(date).parse::<Timestamp>().is_ok_and(|date| date > call.now)
}

/// Checks a new `endOfLifeDate`, and spells it as Compute does. One that is left out stays.
pub fn settle_end_of_life(old: &Value, new: &mut Value, call: &AzureCall) -> Result<()> {
    let old = &old["endOfLifeDate"];
    let Some(date) = new.get("endOfLifeDate").or(Some(old)).filter(|date| !date.is_null()) else {
        return Ok(());
    };
    let spelt = text(date)
        .parse::<Timestamp>()
        .map(|date| date.to_string().replace('Z', "+00:00"))
        .unwrap_or_default();
    require(*old == spelt || is_future(date, call), INVALID, "The end of life date must be in the future.")?;
    new["endOfLifeDate"] = spelt.into();
    Ok(())
}

pub fn unchanged(old: &Value, new: &Value, name: &str) -> Result<()> {
    if old.is_null() || old[name] == new[name] {
        return Ok(());
    }
    Err(Error::new(409, "PropertyChangeNotAllowed", format!("Changing property '{name}' is not allowed.")))
}

fn check_name(call: &AzureCall, punctuation: &str) -> Result<()> {
    let name = call.name();
    let valid =
        shape::is_word(name, 80, punctuation) && name.trim_matches(|c| punctuation.contains(c)) == name;
    require(valid, INVALID, format!("The entity name '{name}' is invalid."))
}

fn gallery_template() -> Value {
    json!({
        "description": "", "identifier": { "uniqueName": "" }, "softDeletePolicy": { "isSoftDeleteEnabled": true },
        "sharingProfile": {
            "permissions": "Private|Groups|Community",
            "communityGalleryInfo": {
                "eula": "", "publicNamePrefix": "", "publisherContact": "", "publisherUri": "",
                "communityGalleryEnabled": true, "publicNames": [""],
            },
        },
    })
}

fn gallery(store: &Store, call: &AzureCall, gallery: &mut Resource, mut new: Value) -> Result<()> {
    check_name(call, "_.")?;
    let namesake = |other: &Resource| {
        same_text(&other.body["name"], &gallery.body["name"]) && other.body["id"] != gallery.body["id"]
    };
    if of_type(store, &call.key(2), GALLERY.name).any(namesake) {
        return Err(Error::new(
            409,
            "Conflict",
            "A gallery of this name already exists in the subscription.",
        ));
    }
    new["identifier"] =
        json!({ "uniqueName": format!("{}-{}", call.segments[1], call.name().to_uppercase()) });
    if let Some(info) = new.pointer_mut("/sharingProfile/communityGalleryInfo") {
        // Only the sharing operation publishes a gallery.
        let had = &gallery.body["properties"]["sharingProfile"]["communityGalleryInfo"];
        info["communityGalleryEnabled"] = (had["communityGalleryEnabled"] == true).into();
        info["publicNames"] = json!([format!("{}-{}", text(&info["publicNamePrefix"]), call.segments[1])]);
    }
    gallery.body["properties"] = new;
    Ok(())
}

fn image_template() -> Value {
    let range = json!({ "min": 0, "max": 0 });
    json!({
        "osType!": "Linux|Windows", "osState!": "Generalized|Specialized",
        "hyperVGeneration": "V1|V2", "architecture": "x64|Arm64",
        "identifier!": { "publisher!": "", "offer!": "", "sku!": "" },
        "description": "", "eula": "", "privacyStatementUri": "", "releaseNoteUri": "", "endOfLifeDate": "",
        "recommended": { "vCPUs": range, "memory": range }, "disallowed": { "diskTypes": [""] },
        "purchasePlan": { "name": "", "publisher": "", "product": "" },
        "features": [{
            "name!": "SecurityType|IsAcceleratedNetworkSupported|IsHibernateSupported|DiskControllerTypes",
            "value!": "", "startsAtVersion": "",
        }],
        "allowUpdateImage": true,
    })
}

fn image(store: &Store, call: &AzureCall, image: &mut Resource, mut new: Value) -> Result<()> {
    check_name(call, "_.-")?;
    shape::fill(&mut new, &json!({ "hyperVGeneration": "V1", "architecture": "x64" }));
    let mut old = image.body["properties"].clone();
    // What a reply showed may be sent back.
    if call.settings.variations.respells && old["features"] != new["features"] && !old.is_null() {
        spelling::compute(&mut old);
    }
    let old = &old;
    for name in ["osType", "osState", "hyperVGeneration", "architecture", "identifier", "features"] {
        unchanged(old, &new, name)?;
    }
    let twin = |other: &Resource| {
        other.body["properties"]["identifier"] == new["identifier"] && other.body["id"] != image.body["id"]
    };
    if of_type(store, &call.key(8), IMAGE.name).any(twin) {
        return Err(Error::new(
            409,
            "Conflict",
            "Another image of the gallery has this publisher, offer and SKU.",
        ));
    }
    settle_end_of_life(old, &mut new, call)?;
    image.body["properties"] = new;
    Ok(())
}
