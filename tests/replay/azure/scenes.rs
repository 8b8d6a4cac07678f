//! Brings the simulated Azure into the state that a recorded call met.

use serde_json::{Value as Json, json};

use super::super::exchange::{pick, remove, text};
use super::super::stage::Stage;
use super::{enclosing, kind, parts, shown, stand_in_vault, vault_id};
use crate::kit::values::with;
use crate::replay::recording::Exchange;

/// What Azure adds to a resource.
const READ_ONLY: [&str; 9] = [
    "provisioningState",
    "vaultUri",
    "identifier/uniqueName",
    "replicationStatus",
    "publishingProfile/publishedDate",
    "storageProfile/osDiskImage/sizeInGB",
    "sharingProfile/communityGalleryInfo/publicNames",
    "sharingProfile/communityGalleryInfo/communityGalleryEnabled",
    "sharingProfile/groups",
];

/// The call in the API version that steady speaks, since the simulator has no older one.
fn call(method: &str, origin: &str, path: &str, query: &str, body: Json) -> Exchange {
    let lower = path.to_lowercase();
    let version = match () {
        () if !lower.starts_with("/subscriptions/") => "7.4",
        () if lower.contains("/microsoft.authorization/") => "2022-04-01",
        () if lower.contains("/microsoft.managedidentity/") => "2024-11-30",
        () if lower.contains("/virtualmachinescalesets/") => "2024-03-01",
        () if lower.contains("/microsoft.keyvault/") => "2026-02-01",
        () if lower.contains("/microsoft.compute/") => "2024-03-03",
        () => "2025-04-01",
    };
    let kept = query.split('&').filter(|pair| !pair.is_empty() && !pair.starts_with("api-version="));
    let query: String = kept.flat_map(|pair| ["&", pair]).collect();
    Exchange::to(method, format!("https://{origin}{path}?api-version={version}{query}"), body)
}

fn arm(method: &str, path: &str, query: &str, body: Json) -> Exchange {
    call(method, "management.azure.com", path, query, body)
}

/// The least that a PUT must have held to leave this resource.
fn written(id: &str, shown: &Json) -> Json {
    let image = json!({
        "osType": "Linux", "osState": "Generalized",
        "identifier": {"publisher": "p", "offer": "o", "sku": id.rsplit('/').next()},
    });
    let stand_in = match kind(id).unwrap_or_default().rsplit(':').next() {
        Some("KeyVault") => stand_in_vault(),
        Some("SharedImage") => json!({"properties": image}),
        Some("SharedImageVersion") => {
            json!({"properties": {"storageProfile": {"source": {"id": "/stand-in"}}}})
        }
        _ => json!({}),
    };
    let mut body = with(&json!({"location": "westeurope"}), &stand_in);
    body = with(&body, &pick(shown, &["location", "tags", "properties", "managedBy"]));
    READ_ONLY.iter().for_each(|part| remove(&mut body, &format!("/properties/{part}")));
    for part in ["/properties/identifier", "/properties", "/tags"] {
        if body.pointer(part) == Some(&json!({})) {
            remove(&mut body, part);
        }
    }
    body
}

fn provide_parent(stage: &mut Stage, id: &str) -> Result<(), String> {
    let parent = id.rsplit_once('/').and_then(|(rest, _)| enclosing(rest));
    parent.map_or(Ok(()), |parent| provide(stage, parent))
}

/// Makes a resource that is older than the recording, as it is next shown.
fn provide(stage: &mut Stage, id: &str) -> Result<(), String> {
    provide_parent(stage, id)?;
    stage.once(id, |stage| {
        let next = stage.ahead.iter().flat_map(shown).find(|it| text(&it["id"]).eq_ignore_ascii_case(id));
        stage.seed(&arm("PUT", id, "", written(id, next.unwrap_or(&Json::Null)))).map(drop)
    })
}

fn has_vault(stage: &Stage, name: &str) -> bool {
    let ending = format!("/vaults/{}", name.to_lowercase());
    stage.met.iter().any(|id| id.ends_with(&ending))
}

pub fn in_resource_manager(stage: &mut Stage, entry: &Exchange) -> Result<Exchange, String> {
    let (mut path, method, reply) = (entry.path().to_owned(), entry.method.as_str(), &entry.response);
    if ["/operationresults/", "operations/"].iter().any(|part| path.to_lowercase().contains(part)) {
        let is_it = |url: &str| {
            url.contains(&path) && url.contains("monitor=") == entry.parameter("monitor").is_some()
        };
        let (_, url) =
            stage.polls.iter().rfind(|(real, _)| is_it(real)).ok_or("its operation was not replayed")?;
        return Ok(Exchange::to(method, url.clone(), Json::Null));
    }
    if let ["subscriptions", subscription, "providers", _, "locations", region, "deletedVaults", name, ..] =
        parts(entry.path())[..]
        && entry.succeeded()
    {
        let home = provide_deleted_vault(stage, subscription, name)?.unwrap_or(region.into());
        path = path.replace(&format!("/locations/{region}/"), &format!("/locations/{home}/"));
    }

    let is_upsert = method == "PUT" && kind(&path).is_some();
    if method == "GET" {
        shown(entry)
            .map(|it| text(&it["id"]))
            .filter(|id| kind(id).is_some())
            .try_for_each(|id| provide(stage, id))?;
    }
    match (enclosing(&path), entry.status) {
        (Some(id), 404) if reply["error"]["code"] == "ResourceNotFound" => provide_parent(stage, id)?,
        (None, _) | (_, 204 | 404) => {}
        // A vault's PUT answers 200 also when it creates.
        (Some(id), status) if is_upsert && (status != 200 || id.contains("/vaults/")) => {
            provide_parent(stage, id)?;
            stage.met.extend(entry.succeeded().then(|| id.to_lowercase()));
        }
        (Some(id), _) => provide(stage, id)?,
    }
    let request = match (&entry.request, method) {
        (Json::Null, "PUT" | "PATCH") if kind(&path).is_some() => written(&path, reply),
        (Json::Null, "PUT") => pick(reply, &["properties"]),
        (request, _) => request.clone(),
    };
    Ok(arm(method, &path, entry.query(), request))
}

/// Gives its region. A success says that the call had the right one, whatever a scrubber has made of it.
fn provide_deleted_vault(
    stage: &mut Stage,
    subscription: &str,
    name: &str,
) -> Result<Option<String>, String> {
    if !has_vault(stage, name) {
        let id = vault_id(name).replace(super::SUBSCRIPTION, subscription);
        provide(stage, &id)?;
        stage.seed(&arm("DELETE", &id, "", Json::Null))?;
    }
    let list = format!("/subscriptions/{subscription}/providers/Microsoft.KeyVault/deletedVaults");
    let deleted = stage.send(&arm("GET", &list, "", Json::Null));
    let vault = shown(&deleted).find(|it| text(&it["name"]).eq_ignore_ascii_case(name));
    Ok(vault.map(|it| text(&it["properties"]["location"]).into()))
}

/// The write that leaves this version of a secret or key. Without `creates`, only what can be changed.
fn version(collection: &str, shown: &Json, creates: bool) -> Json {
    let mut body = pick(shown, &["contentType", "tags", "release_policy"]);
    body["attributes"] = pick(&shown["attributes"], &["enabled", "nbf", "exp"]);
    if !creates {
        return body;
    }
    if collection == "secrets" {
        return with(&body, &json!({"value": "stand-in"}));
    }
    body["attributes"] = pick(&shown["attributes"], &["enabled", "nbf", "exp", "exportable"]);
    with(&with(&body, &json!({"kty": "EC"})), &pick(&shown["key"], &["kty", "crv", "key_ops"]))
}

pub fn in_vault(
    stage: &mut Stage,
    entry: &Exchange,
    vault: &str,
    collection: &str,
    rest: &[&str],
) -> Result<Exchange, String> {
    let (method, reply, host) = (entry.method.as_str(), &entry.response, format!("{vault}.vault.azure.net"));
    if !has_vault(stage, vault) {
        provide(stage, &vault_id(vault))?;
    }
    let is_deleted = entry.path().starts_with("/deleted")
        || reply["error"]["innererror"]["code"] == "ObjectIsDeletedButRecoverable";
    let provide = |stage: &mut Stage, name: &str, shown: &Json| {
        let path = format!("/{collection}/{name}");
        stage.once(&format!("{host}{path}"), |stage| {
            let (method, verb) = if collection == "keys" { ("POST", "/create") } else { ("PUT", "") };
            // A list leaves out a key's type.
            let later = stage
                .ahead
                .iter()
                .find(|it| it.succeeded() && it.path() == path)
                .map(|it| it.response.clone());
            let shown = later.as_ref().filter(|_| !shown["key"].is_object()).unwrap_or(shown);
            let made = stage.seed(&call(
                method,
                &host,
                &format!("{path}{verb}"),
                "",
                version(collection, shown, true),
            ))?;
            stage.learn(shown, &made);
            if is_deleted {
                stage.seed(&call("DELETE", &host, &path, "", Json::Null))?;
            }
            Ok(())
        })
    };

    let creates = matches!((method, rest), ("PUT", [_]) | ("POST", [_, "create"]));
    let policy = json!({
        "lifetimeActions": reply["lifetimeActions"],
        "attributes": pick(&reply["attributes"], &["expiryTime"]),
    });
    match rest {
        _ if entry.status == 404 => {}
        [] => {
            for listed in shown(entry) {
                let id = text(listed.get("kid").unwrap_or(&listed["id"]));
                id.split('/').nth(4).map_or(Ok(()), |name| provide(stage, name, listed))?;
            }
        }
        [name, ..] if creates && entry.succeeded() => _ = stage.meet(&format!("{host}/{collection}/{name}")),
        [name, "rotationpolicy"] => {
            provide(stage, name, &Json::Null)?;
            if stage.meet(&format!("{host}{}", entry.path()))
                && method == "GET"
                && reply["attributes"].is_object()
            {
                stage.seed(&call("PUT", &host, entry.path(), "", policy.clone()))?;
            }
        }
        [name, ..] => provide(stage, name, shown(entry).next().unwrap_or(reply))?,
    }
    let request = match (&entry.request, method) {
        (Json::Null, _) if creates || method == "PATCH" => version(collection, reply, creates),
        (Json::Null, "PUT") => policy,
        (request, _) => request.clone(),
    };
    // steady probes a new vault's host with a request that names no version.
    let bare = Exchange::to(method, format!("https://{host}{}", entry.path()), Json::Null);
    Ok(if entry.query().is_empty() {
        bare
    } else {
        call(method, &host, entry.path(), entry.query(), request)
    })
}
