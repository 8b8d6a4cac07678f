//! Resource Manager: the gate, the routes, and what all resources share.

pub mod assignments;
mod galleries;
mod groups;
mod identities;
mod operations;
mod policies;
mod roles;
mod scale_sets;
mod vaults;
mod versions;

use serde_json::{Value, json};

use super::entra::Rejected;
use super::error::{Error, Result, require};
use super::shape::{self, text};
use super::store::{Resource, Store, VAULT_TYPE, below};
use super::{Azure, AzureCall, CLIENT_ID, TENANT, spelling, with_header};
use crate::clock::after;
use crate::message::{Response, json_response};

const VAULTS: &str = "microsoft.keyvault";
const COMPUTE: &str = "microsoft.compute";
const IDENTITIES: &str = "microsoft.managedidentity";
const AUTHORIZATION: &str = "microsoft.authorization";

const REGIONS: &str = "\
    Australia Central, Australia Central 2, Australia East, Australia Southeast, Austria East, \
    Belgium Central, Brazil South, Brazil Southeast, Canada Central, Canada East, Central India, \
    Central US, Chile Central, China East, China East 2, China East 3, China North, China North 2, \
    China North 3, East Asia, East US, East US 2, France Central, France South, Germany North, \
    Germany West Central, Indonesia Central, Israel Central, Italy North, Japan East, Japan West, \
    Korea Central, Korea South, Malaysia West, Mexico Central, New Zealand North, North Central US, \
    North Europe, Norway East, Norway West, Poland Central, Qatar Central, South Africa North, \
    South Africa West, South Central US, South India, Southeast Asia, Spain Central, Sweden Central, \
    Switzerland North, Switzerland West, UAE Central, UAE North, UK South, UK West, USGov Arizona, \
    USGov Texas, USGov Virginia, West Central US, West Europe, West India, West US, West US 2, West US 3";

pub fn unauthorized(action: &str, scope: &str) -> Error {
    let message = format!(
        "The client '{CLIENT_ID}' does not have authorization to perform action '{action}' over scope '{scope}'."
    );
    Error::new(403, "AuthorizationFailed", message)
}

pub fn answer(azure: &mut Azure, call: &AzureCall) -> Result<Response> {
    let lower: Vec<String> = call.segments.iter().map(|segment| segment.to_lowercase()).collect();
    let path: Vec<&str> = lower.iter().map(String::as_str).collect();
    let [_, subscription, rest @ ..] = path.as_slice() else { return Err(no_route()) };
    let mut headers = Vec::new();
    if !call.outside {
        azure.entra.authenticate(call, &call.request.host).map_err(|rejected| match rejected {
            Rejected::Missing => {
                Error::new(401, "AuthenticationFailed", "The 'Authorization' header is missing.")
            }
            Rejected::Invalid => {
                Error::new(401, "InvalidAuthenticationToken", "The access token is invalid.")
            }
            Rejected::Expired => {
                Error::new(401, "ExpiredAuthenticationToken", "The access token has expired.")
            }
        })?;
        headers = azure.limits.arm(call, subscription)?;
        if matches!(rest, [.., "images", _, "versions", _]) {
            headers.extend(azure.limits.image_version(call, subscription)?);
        }
    }
    let response =
        admit(&azure.store, call, subscription, rest).and_then(|()| route(&mut azure.store, call, rest));
    let response = response.unwrap_or_else(Error::response);
    Ok(headers.into_iter().fold(response, |response, (name, value)| with_header(response, name, value)))
}

fn admit(store: &Store, call: &AzureCall, subscription: &str, path: &[&str]) -> Result<()> {
    let namespace = match path {
        _ if call.scope().is_some() => AUTHORIZATION,
        ["resourcegroups", _, "providers", namespace, ..] => *namespace,
        ["providers", namespace, kind, ..] if *kind != "register" => *namespace,
        _ => "",
    };
    let versions: &[&str] = match namespace {
        VAULTS => &["2026-02-01", "2026-05-15"],
        AUTHORIZATION => &["2022-04-01"],
        IDENTITIES => &["2024-11-30"],
        COMPUTE if path.contains(&"virtualmachinescalesets") => &["2024-03-01", "2026-04-01"],
        COMPUTE if path.contains(&"capsoperations") => {
            &["2024-03-01", "2024-03-03", "2025-03-03", "2026-03-03", "2026-04-01"]
        }
        _ if path.is_empty() => &["2022-12-01"],
        COMPUTE => &["2024-03-03", "2025-03-03", "2026-03-03"],
        _ => &["2015-11-01", "2025-04-01"],
    };
    let version = call.parameter("api-version");
    require(version.is_some(), "MissingApiVersionParameter", "The api-version query parameter is required.")?;
    let supported = version.is_some_and(|version| versions.contains(&version));
    require(
        supported,
        "InvalidApiVersionParameter",
        format!("The supported versions are {}.", versions.join(", ")),
    )?;

    // Collections and names alternate, so an odd length ends in a collection or an action.
    let collection = path.iter().step_by(2).next_back().copied().unwrap_or_default();
    let permission = match (collection, call.method()) {
        ("operationresults" | "capsoperations", _) => "operations/read".to_owned(),
        ("purge", _) => "deletedvaults/purge".to_owned(),
        (_, "GET" | "HEAD") => format!("{collection}/read"),
        (_, "DELETE") => format!("{collection}/delete"),
        _ => format!("{collection}/write"),
    };
    if call.is_unsupported(&permission) {
        return Err(no_route());
    }
    if call.denies(&permission) {
        return Err(unauthorized(&permission, &call.request.path));
    }
    if call.method() == "PUT" && !is_registered(store, call, subscription, namespace) {
        let message = format!("The subscription is not registered to use namespace '{namespace}'.");
        return Err(Error::new(409, "MissingSubscriptionRegistration", message));
    }
    Ok(())
}

fn is_registered(store: &Store, call: &AzureCall, subscription: &str, namespace: &str) -> bool {
    !call.settings.unregistered.iter().any(|listed| listed.eq_ignore_ascii_case(namespace))
        || store.registered.contains(&format!("{subscription}/{namespace}"))
}

fn route(store: &mut Store, call: &AzureCall, path: &[&str]) -> Result<Response> {
    let subscription = call.segments[1].to_lowercase();
    if let Some(scope) = call.scope() {
        admit_scope(store, call, scope)?;
        return match call.segments[scope + 2].to_lowercase().as_str() {
            "roleassignments" => assignments::answer(store, call, scope),
            "roledefinitions" => roles::answer(store, call, scope),
            _ => Err(no_route()),
        };
    }
    match (call.method(), path) {
        _ if !call.segments[0].eq_ignore_ascii_case("subscriptions") => Err(no_route()),
        ("GET", []) => Ok(json_response(
            200,
            &json!({ "id": call.id(2), "subscriptionId": subscription, "tenantId": TENANT }),
        )),
        (_, ["resourcegroups", _]) => groups::answer(store, call),
        (_, ["resourcegroups", _, inside @ ..]) => {
            groups::admit(store, call)?;
            match (call.method(), inside) {
                ("GET", ["resources"]) => groups::resources(store, call, &call.key(4)),
                ("GET", ["providers", VAULTS, "vaults"]) => Ok(vaults::list(store, call, &call.key(4))),
                (_, ["providers", VAULTS, "vaults", _]) => vaults::answer(store, call),
                ("PUT", ["providers", VAULTS, "vaults", _, "accesspolicies", how]) => {
                    policies::change(store, call, how)
                }
                (_, ["providers", IDENTITIES, "userassignedidentities", rest @ ..]) => {
                    identities::route(store, call, rest)
                }
                (_, ["providers", COMPUTE, "virtualmachinescalesets", rest @ ..]) => {
                    scale_sets::route(store, call, rest)
                }
                (_, ["providers", COMPUTE, "galleries", rest @ ..]) => galleries::route(store, call, rest),
                _ => Err(no_route()),
            }
        }
        ("GET", ["resources"]) => groups::resources(store, call, &call.key(2)),
        ("GET", [.., "operationresults" | "capsoperations", number]) => operations::poll(store, call, number),
        ("GET", ["providers", namespace]) => {
            let state = if is_registered(store, call, &subscription, namespace) {
                "Registered"
            } else {
                "NotRegistered"
            };
            Ok(json_response(200, &json!({ "namespace": namespace, "registrationState": state })))
        }
        ("POST", ["providers", namespace, "register"]) => {
            store.registered.insert(format!("{subscription}/{namespace}"));
            Ok(json_response(200, &json!({ "namespace": namespace, "registrationState": "Registering" })))
        }
        (_, ["providers", VAULTS, rest @ ..]) => vaults::in_subscription(store, call, rest),
        _ => Err(no_route()),
    }
}

/// Refuses a call through a scope that is not there. `length` is the number of its segments.
fn admit_scope(store: &Store, call: &AzureCall, length: usize) -> Result<()> {
    if length >= 4 && call.segments[2].eq_ignore_ascii_case("resourceGroups") {
        groups::admit(store, call)?;
    }
    if length >= 8 {
        found(store, call, &call.key(8))?;
    }
    Ok(())
}

fn parent<'a>(store: &'a Store, call: &AzureCall, key: &str) -> Result<&'a Resource> {
    let missing =
        || Error::new(404, "ParentResourceNotFound", format!("The parent resource '{key}' was not found."));
    visible(store, call, key).ok_or_else(missing)
}

fn no_route() -> Error {
    Error::new(400, "InvalidResourceType", "The resource type or the method is not known.")
}

impl AzureCall<'_> {
    /// The ID that the first `length` segments spell.
    fn id(&self, length: usize) -> String {
        self.segments.iter().take(length).map(|segment| format!("/{segment}")).collect()
    }

    fn key(&self, length: usize) -> String {
        self.id(length).to_lowercase()
    }

    /// For a call to Microsoft.Authorization, how many segments its scope has.
    fn scope(&self) -> Option<usize> {
        let names = |it: &[String]| {
            it[0].eq_ignore_ascii_case("providers") && it[1].eq_ignore_ascii_case(AUTHORIZATION)
        };
        self.segments.windows(3).position(names).filter(|start| self.segments.len() - start <= 4)
    }

    fn own_key(&self) -> String {
        self.key(self.segments.len())
    }

    fn name(&self) -> &str {
        self.segments.last().map_or("", String::as_str)
    }

    fn origin(&self) -> String {
        format!("https://{}", self.request.host)
    }
}

/// A resource that this region of Resource Manager has heard of.
fn visible<'a>(store: &'a Store, call: &AzureCall, key: &str) -> Option<&'a Resource> {
    store.resources.get(key).filter(|resource| {
        let first = after(resource.created, call.settings.read_lag);
        call.outside
            || (first <= call.now && (store.heads() || after(first, call.settings.flicker) <= call.now))
    })
}

fn found<'a>(store: &'a Store, call: &AzureCall, key: &str) -> Result<&'a Resource> {
    visible(store, call, key)
        .ok_or_else(|| Error::new(404, "ResourceNotFound", format!("The Resource '{key}' was not found.")))
}

/// The resources of one type inside `parent`.
fn of_type<'a>(
    store: &'a Store,
    parent: &str,
    kind: &'a str,
) -> impl Iterator<Item = &'a Resource> + use<'a> {
    below(&store.resources, parent)
        .map(|(_, resource)| resource)
        .filter(move |resource| resource.body["type"] == kind)
}

fn short_region(name: &str) -> String {
    name.replace(' ', "").to_lowercase()
}

fn display_region<'a>(call: &AzureCall<'a>, name: &str) -> Result<&'a str> {
    let mut all = REGIONS.split(", ").chain(call.settings.regions.iter().map(String::as_str));
    let known = all.find(|region| short_region(region) == short_region(name));
    known.ok_or_else(|| {
        Error::new(
            400,
            "LocationNotAvailableForResourceType",
            format!("The location '{name}' is not available."),
        )
    })
}

fn check_tags(tags: &Value) -> Result<()> {
    let tags = tags.as_object().cloned().unwrap_or_default();
    let fits =
        |(name, value): (&String, &Value)| name.chars().count() <= 512 && text(value).chars().count() <= 256;
    require(
        tags.len() <= 50 && tags.iter().all(fits),
        "InvalidTag",
        "There are too many tags, or one is too long.",
    )
}

/// The resource that a PUT with this body leaves, but for its properties.
fn upserted(store: &Store, call: &AzureCall, kind: &str, body: &Value) -> Result<Resource> {
    let location = short_region(display_region(call, text(&body["location"]))?);
    let resource = store.resources.get(&call.own_key()).cloned().unwrap_or_else(|| Resource {
        body: json!({ "id": call.id(call.segments.len()), "name": call.name(), "type": kind, "location": location }),
        created: call.now,
        ..Resource::default()
    });
    if resource.body["location"] != location {
        let code =
            if kind == groups::TYPE { "InvalidResourceGroupLocation" } else { "InvalidResourceLocation" };
        return Err(Error::new(409, code, format!("'{}' already exists in another location.", call.name())));
    }
    let mut resource = retagged(&resource, call, body)?;
    if body.get("tags").is_none() {
        shape::take(&mut resource.body, "tags");
    }
    Ok(resource)
}

/// The resource with the tags of a PATCH, which replace all.
fn retagged(resource: &Resource, call: &AzureCall, body: &Value) -> Result<Resource> {
    let mut resource = resource.clone();
    if let Some(tags) = body.get("tags") {
        check_tags(tags)?;
        resource.body["tags"] = match call.settings.variations.respells {
            true => spelling::tags(&resource.body["tags"], tags),
            false => tags.clone(),
        };
    }
    Ok(resource)
}
