//! Google Cloud KMS.

use std::time::Duration;

use serde_json::{Value as Json, json};
use steady_sim::admin::google::AdminError;
use steady_sim::google::VersionState;

use super::cloud::{Cloud, Object, Refusal};
use super::exchange::{items, members, pick, text};
use super::stage::Stage;
use crate::kit::values::with;
use crate::replay::recording::Exchange;

pub struct Gcp;

/// By the number of parts in a name.
const KINDS: [(usize, &str); 3] = [(6, "KeyRing"), (8, "CryptoKey"), (10, "CryptoKeyVersion")];
const KEY_SETTINGS: [&str; 8] = [
    "purpose",
    "versionTemplate",
    "labels",
    "rotationPeriod",
    "nextRotationTime",
    "destroyScheduledDuration",
    "importOnly",
    "cryptoKeyBackend",
];

/// The name in a call's path, and the verb after it.
fn target(call: &Exchange) -> (&str, &str) {
    let path = call.path().trim_start_matches("/v1/");
    path.rsplit_once(':').filter(|(_, verb)| !verb.contains('/')).unwrap_or((path, ""))
}

fn kind(name: &str) -> Option<&'static str> {
    let parts: Vec<_> = name.split('/').collect();
    KINDS.iter().find(|(length, _)| parts.len() == *length && parts[4] == "keyRings").map(|(_, kind)| *kind)
}

/// The innermost ring, key or version in a path.
fn enclosing(mut name: &str) -> Option<&str> {
    while kind(name).is_none() {
        name = name.rsplit_once('/')?.0;
    }
    Some(name)
}

fn parent(name: &str) -> &str {
    name.rsplitn(3, '/').last().unwrap_or_default()
}

/// The rings, keys and versions in a reply.
fn shown(entry: &Exchange) -> Vec<&Json> {
    let listed = ["keyRings", "cryptoKeys", "cryptoKeyVersions"].map(|list| items(&entry.response[list]));
    let all = listed.into_iter().flatten().chain([&entry.response]);
    all.filter(|it| it["createTime"].is_string() && kind(text(&it["name"])).is_some()).collect()
}

fn object(name: &str, reply: &Json) -> Option<Object> {
    Some(Object::new(&format!("gcp/kms:{}", kind(name)?), name, name, reply))
}

fn grants(holder: &str, policy: &Json) -> Vec<Object> {
    let (kind, route) = (kind(holder).unwrap_or_default(), format!("{holder}:getIamPolicy"));
    let mut grants = Vec::new();
    for binding in items(&policy["bindings"]) {
        let (role, title) = (text(&binding["role"]), text(&binding["condition"]["title"]));
        let grant = |form: &str, member: &str| {
            Object::new(
                &format!("gcp/kms:{kind}IAM{form}"),
                format!("{holder} {role} {member} {title}").trim(),
                &route,
                policy,
            )
        };
        grants.push(grant("Binding", ""));
        grants.extend(items(&binding["members"]).iter().map(|member| grant("Member", text(member))));
    }
    grants
}

fn call(method: &str, path: String, body: Json) -> Exchange {
    Exchange::to(method, format!("https://cloudkms.googleapis.com/v1/{path}"), body)
}

/// Makes an object that is older than the recording, as `seen` has it if that is not null.
fn provide(stage: &mut Stage, name: &str, seen: &Json) -> Result<(), String> {
    let Some(kind) = kind(name) else { return Ok(()) };
    let (collection, id) = name.rsplit_once('/').unwrap_or_default();
    provide(stage, parent(name), &Json::Null)?;
    stage.once(name, |stage| match kind {
        "KeyRing" => stage.seed(&call("POST", format!("{collection}?keyRingId={id}"), json!({}))).map(drop),
        "CryptoKey" => {
            let path = format!("{collection}?cryptoKeyId={id}&skipInitialVersionCreation=true");
            stage.seed(&call("POST", path, settings_of(stage, name))).map(drop)
        }
        _ => provide_version(stage, name, seen).map_err(|error| error.to_string()),
    })
}

/// As the key is next shown, or else as a version implies.
fn settings_of(stage: &Stage, key: &str) -> Json {
    let later = || stage.ahead.iter().flat_map(shown);
    let version = later().find(|it| parent(text(&it["name"])) == key).unwrap_or(&Json::Null);
    let purposes = [
        ("SIGN", "ASYMMETRIC_SIGN"),
        ("DECRYPT", "ASYMMETRIC_DECRYPT"),
        ("HMAC", "MAC"),
        ("AES", "RAW_ENCRYPT_DECRYPT"),
    ];
    let purpose = purposes.iter().find(|(word, _)| text(&version["algorithm"]).contains(word));
    let template = pick(version, &["algorithm", "protectionLevel"]);
    let implied =
        json!({"purpose": purpose.map_or("ENCRYPT_DECRYPT", |it| it.1), "versionTemplate": template});
    later().find(|it| it["name"] == key).map_or(implied, |key| pick(key, &KEY_SETTINGS))
}

fn provide_version(stage: &Stage, name: &str, seen: &Json) -> Result<(), AdminError> {
    let (google, key) = (stage.sim.google(), parent(name));
    let number: usize = name.rsplit('/').next().and_then(|number| number.parse().ok()).unwrap_or_default();
    let missing = number.saturating_sub(google.key(key).map_or(0, |key| key.versions.len()));
    google.seed_versions(key, missing, VersionState::Enabled)?;
    match serde_json::from_value(seen["state"].clone()) {
        Ok(state @ VersionState::PendingGeneration) => {
            google.force_state(name, state)?;
            google.force_state_after(name, VersionState::Enabled, Duration::from_secs(1))
        }
        Ok(state) => google.force_state(name, state),
        Err(_) => Ok(()),
    }
}

fn provide_primary(stage: &mut Stage, version: &Json) -> Result<(), String> {
    let name = text(&version["name"]);
    let (Some((_, id)), key) = (name.rsplit_once('/'), parent(name)) else { return Ok(()) };
    stage.once(&format!("{key}:primary"), |stage| {
        provide(stage, name, version)?;
        stage
            .seed(&call("POST", format!("{key}:updatePrimaryVersion"), json!({"cryptoKeyVersionId": id})))
            .map(drop)
    })
}

fn policy_of(reply: &Json) -> Json {
    json!({"policy": pick(reply, &["bindings", "auditConfigs", "version"])})
}

fn provide_all(stage: &mut Stage, entry: &Exchange) -> Result<(), String> {
    let ((name, verb), reply) = (target(entry), &entry.response);
    for seen in shown(entry) {
        if entry.method == "POST" && verb.is_empty() {
            // A new key comes with a version.
            let new = text(&seen["name"]);
            stage.met.extend(["", "/cryptokeyversions/1", ":primary"].map(|part| new.to_lowercase() + part));
        } else if verb.is_empty() {
            provide(stage, text(&seen["name"]), seen)?;
            provide_primary(stage, &seen["primary"])?;
        }
    }
    if verb == "encrypt" {
        provide_primary(stage, &pick(reply, &["name"]))?;
    }
    if let Some(name) = enclosing(name).filter(|_| entry.status != 404) {
        let before = (verb == "restore" && entry.succeeded()).then(|| json!({"state": "DESTROY_SCHEDULED"}));
        provide(stage, name, &before.unwrap_or_default())?;
    }
    if let Some(id) =
        entry.parameter("keyRingId").or(entry.parameter("cryptoKeyId")).filter(|_| entry.status == 409)
    {
        provide(stage, &format!("{name}/{id}"), &Json::Null)?;
    }

    let is_new = verb.ends_with("IamPolicy") && entry.succeeded() && stage.meet(&format!("{name}:policy"));
    if is_new && verb == "getIamPolicy" && reply["bindings"].is_array() {
        stage.seed(&call("POST", format!("{name}:setIamPolicy"), policy_of(reply)))?;
    }
    Ok(())
}

/// With the request that the reply implies, if none was kept.
fn call_of(entry: &Exchange) -> Result<Exchange, String> {
    let ((name, verb), reply) = (target(entry), &entry.response);
    let (mut query, mut request) = (entry.query().to_owned(), entry.request.clone());
    if request.is_null() && matches!(entry.method.as_str(), "POST" | "PATCH") {
        request = match verb {
            "setIamPolicy" => policy_of(reply),
            "" if name.ends_with("/cryptoKeys") && !entry.succeeded() => {
                json!({"purpose": "ENCRYPT_DECRYPT"})
            }
            "" if entry.method == "PATCH" && reply["state"].is_string() => pick(reply, &["state"]),
            "" => pick(reply, &KEY_SETTINGS),
            "destroy" | "restore" => json!({}),
            _ => return Err("its request was not kept".into()),
        };
        if entry.method == "PATCH" && entry.parameter("updateMask").is_none() {
            query += if reply["state"].is_string() { "&updateMask=state" } else { "&updateMask=labels" };
        }
    }
    Ok(call(&entry.method, format!("{}?{query}", entry.path().trim_start_matches("/v1/")), request))
}

impl Cloud for Gcp {
    fn owns(&self, call: &Exchange) -> bool {
        call.path().starts_with("/v1/projects/") && call.path().contains("/locations/")
    }

    fn route(&self, call: &Exchange) -> String {
        let filter = call.parameter("filter").map(|filter| format!("?{filter}")).unwrap_or_default();
        format!("{}{filter}", call.path().trim_start_matches("/v1/"))
    }

    fn objects(&self, entry: &Exchange) -> Vec<Object> {
        if let (holder, "getIamPolicy" | "setIamPolicy") = target(entry) {
            return grants(holder, &entry.response);
        }
        let each = |shown: &Json| {
            let mut reply = shown.clone();
            if shown["purpose"].is_string() && self.predates(entry, "destroyScheduledDuration") {
                reply = with(&json!({"destroyScheduledDuration": "86400s"}), shown);
            }
            // A key without a living primary may have no living version at all.
            let state = text(&shown.get("primary").unwrap_or(shown)["state"]);
            let ending = state.contains("DESTR")
                || state.ends_with("FAILED")
                || (shown["purpose"].is_string() && state.is_empty());
            Some(Object { ending, ..object(text(&shown["name"]), &reply)? })
        };
        shown(entry).into_iter().filter_map(each).collect()
    }

    fn refusal(&self, entry: &Exchange) -> Refusal {
        let error = &entry.response["error"];
        let elsewhere =
            members(error).iter().any(|(name, it)| *name == "reason" && text(it).contains("LOCATION"));
        let (code, message) = (text(&error["status"]), text(&error["message"]));
        let names_it = KINDS.iter().any(|(_, kind)| message.starts_with(&format!("{kind} projects/")));
        Refusal {
            code: code.into(),
            message: message.into(),
            is_not_found: code == "NOT_FOUND" && names_it && !elsewhere,
        }
    }

    fn subject(&self, entry: &Exchange) -> Option<Object> {
        let (name, refusal) = (target(entry).0, self.refusal(entry));
        let ring = format!("{}/keyRings/any", name.split('/').take(4).collect::<Vec<_>>().join("/"));
        let missing = refusal.message.split(' ').nth(1).filter(|_| refusal.is_not_found);
        object(missing.or(enclosing(name)).unwrap_or(&ring), &entry.response)
    }

    /// A key has no version but its primary.
    fn emptiest(&self, call: &Exchange, object: &Object) -> Option<(u16, Json)> {
        let (name, primary) = (target(call).0, object.replies[0].1.get("primary"));
        if name.ends_with("/cryptoKeyVersions") {
            return Some((200, json!({"cryptoKeyVersions": Vec::from_iter(primary)})));
        }
        let message = format!("CryptoKeyVersion {name} not found.");
        let not_found = json!({"error": {"code": 404, "status": "NOT_FOUND", "message": message}});
        let key = json!({
            "name": name, "createTime": "2020-01-01T00:00:00Z", "purpose": "ENCRYPT_DECRYPT",
            "versionTemplate": {"algorithm": "GOOGLE_SYMMETRIC_ENCRYPTION", "protectionLevel": "SOFTWARE"},
            "destroyScheduledDuration": "86400s",
        });
        Some(match kind(name)? {
            "KeyRing" => (200, pick(&key, &["name", "createTime"])),
            "CryptoKey" => (200, key),
            _ => (404, not_found),
        })
    }

    fn predates(&self, entry: &Exchange, member: &str) -> bool {
        member == "destroyScheduledDuration"
            && entry.date().is_some_and(|date| date.to_string().as_str() < "2022")
    }

    fn prepare(&self, stage: &mut Stage, entry: &Exchange) -> Result<Exchange, String> {
        provide_all(stage, entry).and_then(|()| call_of(entry))
    }

    fn is_not_simulated(&self, reply: &Exchange) -> bool {
        reply.status == 501 || reply.response.is_string()
    }
}
