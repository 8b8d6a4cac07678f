//! Role definitions. They belong to the tenant, whichever scope they are called through.

use http::StatusCode;
use serde_json::{Value, json};

use super::super::error::{Error, Result, require};
use super::super::shape::{self, list, same_text, text};
use super::super::store::{Resource, Store};
use super::super::{AzureCall, empty};
use super::{assignments, no_route, of_type, visible};
use crate::clock::after;
use crate::message::{Response, json_response};

const TYPE: &str = "Microsoft.Authorization/roleDefinitions";
const FOLDER: &str = "/providers/microsoft.authorization/roledefinitions";
pub const MISSING: &str = "RoleDefinitionDoesNotExist";

/// The GUID, the name, and the actions on a vault's data.
const BUILT_IN: [(&str, &str, &str); 16] = [
    ("8e3af657-a8ff-443c-a75c-2fe8c4bcb635", "Owner", ""),
    ("b24988ac-6180-42a0-ab88-20f7382dd24c", "Contributor", ""),
    ("acdd72a7-3385-48ef-bd42-f606fba81ae7", "Reader", ""),
    ("7f951dda-4ed3-4680-a7ca-43fe172d538d", "AcrPull", ""),
    ("f1a07417-d97a-45cb-824c-7a7467783830", "Managed Identity Operator", ""),
    ("4d97b98b-1d4f-4787-a291-c67834d212e7", "Network Contributor", ""),
    ("9980e02c-c2be-4d73-94e8-173b1dc7cf3c", "Virtual Machine Contributor", ""),
    ("ba92f5b4-2d11-453d-a403-e96b0029c9fe", "Storage Blob Data Contributor", ""),
    ("2a2b9908-6ea1-4ae2-8e65-a410df84e7d1", "Storage Blob Data Reader", ""),
    ("12338af0-0e69-4776-bea7-57ae8d297424", "Key Vault Crypto User", "keys/read keys/update/action"),
    ("00482a5a-887f-4fb3-b363-3b7fe8e74483", "Key Vault Administrator", "*"),
    ("a4417e6f-fecd-4de8-b567-7b0420556985", "Key Vault Certificates Officer", "certificates/*"),
    ("14b46e9e-c2b7-41b4-b07b-48a6ebf60603", "Key Vault Crypto Officer", "keys/*"),
    ("21090545-7ca7-4776-b22c-e363652d74d2", "Key Vault Reader", "*/read secrets/readMetadata/action"),
    ("b86a8fe4-44ce-4948-aee5-eccb2c155cd7", "Key Vault Secrets Officer", "secrets/*"),
    (
        "4633458b-17de-408a-b874-0445c86b69e6",
        "Key Vault Secrets User",
        "secrets/getSecret/action secrets/readMetadata/action",
    ),
];

fn built_in() -> impl Iterator<Item = Value> {
    BUILT_IN.into_iter().map(|(guid, name, actions)| {
        let actions: Value = actions.split_whitespace().map(|it| format!("Microsoft.KeyVault/vaults/{it}")).collect();
        let properties = json!({ "roleName": name, "type": "BuiltInRole", "assignableScopes": ["/"], "permissions": [{ "dataActions": actions }] });
        json!({ "name": guid, "type": TYPE, "properties": properties })
    })
}

fn key(guid: &str) -> String {
    format!("{FOLDER}/{}", guid.to_lowercase())
}

/// The role as it is, whether or not reads show that yet.
pub fn actual(store: &Store, guid: &str) -> Option<Value> {
    built_in()
        .find(|it| text(&it["name"]).eq_ignore_ascii_case(guid))
        .or_else(|| Some(store.resources.get(&key(guid))?.body.clone()))
}

/// The role as this request sees it.
pub fn seen(store: &Store, call: &AzureCall, guid: &str) -> Option<Value> {
    if !store.resources.contains_key(&key(guid)) {
        return actual(store, guid);
    }
    let role = visible(store, call, &key(guid))?;
    let flickers = |(changed, _): &&(_, Value)| {
        call.now < after(*changed, call.settings.flicker) && store.heads() && !call.outside
    };
    Some(role.former.as_ref().filter(flickers).map_or(&role.body, |(_, former)| former).clone())
}

/// A role's ID, as it is spelt in replies to a call through this request's scope.
pub fn id_for(call: &AzureCall, guid: &str) -> String {
    let subscription =
        if call.segments[0].eq_ignore_ascii_case("subscriptions") { call.key(2) } else { String::new() };
    format!("{subscription}/providers/{TYPE}/{}", guid.to_lowercase())
}

pub fn is_assignable(role: &Value, scope: &str) -> bool {
    let covers = |it: &Value| assignments::covers(text(it), scope);
    list(&role["properties"]["assignableScopes"]).iter().any(covers)
}

/// Whether a role allows an action on data.
pub fn allows(role: &Value, action: &str) -> bool {
    let action = action.to_lowercase();
    let names = |pattern: &Value| match text(pattern).to_lowercase().split_once('*') {
        Some((front, back)) => action.starts_with(front) && action.ends_with(back),
        None => text(pattern).eq_ignore_ascii_case(&action),
    };
    let mut blocks = list(&role["properties"]["permissions"]).iter();
    blocks.any(|it| {
        list(&it["dataActions"]).iter().any(names) && !list(&it["notDataActions"]).iter().any(names)
    })
}

fn render(call: &AzureCall, mut role: Value) -> Value {
    role["id"] = id_for(call, text(&role["name"])).into();
    role
}

pub fn answer(store: &mut Store, call: &AzureCall, scope: usize) -> Result<Response> {
    let missing =
        || Error::new(404, MISSING, format!("The role definition with ID '{}' does not exist.", call.name()));
    match (call.method(), call.segments.get(scope + 3)) {
        ("GET", None) => search(store, call, &call.key(scope)),
        ("GET", Some(guid)) => {
            Ok(json_response(200, &render(call, seen(store, call, guid).ok_or_else(missing)?)))
        }
        ("PUT", Some(guid)) => write(store, call, guid),
        ("DELETE", Some(guid)) => {
            let Some(role) = actual(store, guid) else { return Ok(empty(StatusCode::NO_CONTENT)) };
            require(
                role["properties"]["type"] == "CustomRole",
                "CannotDeleteBuiltInRole",
                "The role is built in.",
            )?;
            let lingering = store.lingering.values().map(|(_, body)| body).filter(|_| !call.outside);
            if assignments::all(store)
                .map(|it| &it.body)
                .chain(lingering)
                .any(|it| assignments::role_of(it).eq_ignore_ascii_case(guid))
            {
                return Err(Error::new(
                    409,
                    "RoleDefinitionHasAssignments",
                    "There are existing role assignments referencing the role.",
                ));
            }
            store.resources.delete(&key(guid));
            Ok(json_response(200, &render(call, role)))
        }
        _ => Err(no_route()),
    }
}

fn search(store: &Store, call: &AzureCall, scope: &str) -> Result<Response> {
    let filter = call.parameter("$filter");
    let quoted = filter.and_then(|it| it.strip_prefix("roleName eq '")?.strip_suffix('\''));
    let is_sound = quoted.is_some_and(|name| !name.replace("''", "").contains('\''));
    require(filter.is_none() || is_sound, "InvalidFilterInQueryString", "The filter is not supported.")?;
    let name = quoted.map(|name| Value::from(name.replace("''", "'")));
    let custom = of_type(store, FOLDER, TYPE).filter_map(|it| seen(store, call, text(&it.body["name"])));
    let is_meant = |role: &Value| {
        is_assignable(role, scope)
            && name.as_ref().is_none_or(|it| same_text(it, &role["properties"]["roleName"]))
    };
    Ok(call.page(
        &call.origin(),
        built_in().chain(custom).filter(is_meant).map(|it| render(call, it)).collect(),
        1000,
    ))
}

fn write(store: &mut Store, call: &AzureCall, guid: &str) -> Result<Response> {
    let lists = json!({ "actions": [""], "notActions": [""], "dataActions": [""], "notDataActions": [""] });
    let template = json!({ "properties!": {
        "roleName!": "", "description": "", "type": "CustomRole", "permissions": [lists], "assignableScopes!": [""],
    } });
    let mut properties = shape::body(call, &template, "InvalidRequestContent")?["properties"].take();
    let scopes = list(&properties["assignableScopes"]);
    require(
        !scopes.is_empty() && !scopes.contains(&"/".into()),
        "InvalidAssignableScopes",
        "The scopes are not valid.",
    )?;
    let is_namesake = |it: &Value| {
        same_text(&it["properties"]["roleName"], &properties["roleName"])
            && !text(&it["name"]).eq_ignore_ascii_case(guid)
    };
    if built_in().any(|it| is_namesake(&it)) || of_type(store, FOLDER, TYPE).any(|it| is_namesake(&it.body)) {
        return Err(Error::new(
            409,
            "RoleDefinitionWithSameNameExists",
            "A role with the same name already exists in this directory.",
        ));
    }
    shape::fill(
        &mut properties,
        &json!({ "type": "CustomRole", "permissions": [], "createdOn": call.now, "updatedOn": call.now }),
    );
    for block in properties["permissions"].as_array_mut().into_iter().flatten() {
        shape::fill(
            block,
            &json!({ "actions": [], "notActions": [], "dataActions": [], "notDataActions": [] }),
        );
    }
    let old = store.resources.get(&key(guid));
    let role = Resource {
        body: json!({ "id": format!("/providers/{TYPE}/{}", guid.to_lowercase()), "name": guid.to_lowercase(), "type": TYPE, "properties": properties }),
        created: old.map_or(call.now, |old| old.created),
        former: old.map(|old| (call.now, old.body.clone())),
        ..Resource::default()
    };
    let response = json_response(201, &render(call, role.body.clone()));
    store.resources.put(key(guid), role);
    Ok(response)
}
