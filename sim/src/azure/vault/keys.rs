//! What keys have and secrets lack: material, operations, and policies for release and rotation.

use aws_lc_rs::rand;
use aws_lc_rs::signature::{self, EcdsaKeyPair, KeyPair};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use jiff::Span;
use serde_json::{Value, json};

use super::super::error::{Error, Result, require};
use super::super::shape::{self, list, text};
use super::super::store::{Item, ItemState, Store};
use super::super::{AzureCall, spelling};
use super::items::Target;
use super::{BAD, forbidden};
use crate::message::{Response, body_as_json, json_response};

const OPERATIONS: [&str; 6] = ["encrypt", "decrypt", "sign", "verify", "wrapKey", "unwrapKey"];

pub fn editable() -> Value {
    json!({ "key_ops": [""], "release_policy": { "contentType": "", "data!": "", "immutable": true } })
}

fn hardware_weight(kind: &Value) -> u32 {
    if text(kind).ends_with("-HSM") { 2 } else { 1 }
}

pub fn creation_weight(call: &AzureCall) -> u32 {
    hardware_weight(&body_as_json(&call.request.body)["kty"])
}

/// How many of the cheapest requests one about this key counts for.
pub fn weight(bundle: &Value) -> u32 {
    let by_size = match text(&bundle["key"]["n"]).len() * 6 {
        4096.. => 8,
        3072.. => 4,
        _ => 1,
    };
    by_size * hardware_weight(&bundle["key"]["kty"])
}

/// Moves `key_ops` from a request's body into the bundle, and checks the release policy.
pub fn edit(call: &AzureCall, bundle: &mut Value, body: &mut Value) -> Result<()> {
    let operations = shape::take(body, "key_ops");
    let elliptic = text(&bundle["key"]["kty"]).starts_with("EC");
    let known = if elliptic { &OPERATIONS[2..4] } else { &OPERATIONS };
    require(
        list(&operations).iter().all(|word| known.contains(&text(word))) || operations == json!(["import"]),
        BAD,
        "Property key_ops has invalid value.",
    )?;
    if !operations.is_null() {
        bundle["key"]["key_ops"] = operations;
    }
    shape::fill(&mut bundle["key"], &json!({ "key_ops": known }));
    if let Some(policy) = body.get_mut("release_policy") {
        shape::fill(policy, &json!({ "contentType": "application/json; charset=utf-8", "immutable": false }));
        let old = &bundle["release_policy"];
        require(
            old["immutable"] != true || (old == policy && !call.settings.variations.repeated_policy_refused),
            BAD,
            "AKV.SKR.1020: Immutable Key Release Policy cannot be modified.",
        )?;
        require(
            bundle["attributes"]["exportable"] == true,
            BAD,
            "AKV.SKR.1004: Non-exportable keys must not have release policy.",
        )?;
    }
    Ok(())
}

pub fn create(target: &Target, store: &mut Store) -> Result<Response> {
    let mut template = editable();
    shape::overlay(
        &mut template,
        &json!({
            "kty!": "RSA|RSA-HSM|EC|EC-HSM", "key_size": 0, "crv": "P-256|P-256K|SECP256K1|P-384|P-521",
            "attributes": { "enabled": true, "nbf": 0, "exp": 0, "exportable": true },
        }),
    );
    let mut body = target.body(template)?;
    let (kind, size, curve) =
        (shape::take(&mut body, "kty"), shape::take(&mut body, "key_size"), shape::take(&mut body, "crv"));
    let premium = text(&target.vault.body["properties"]["sku"]["name"]).eq_ignore_ascii_case("premium");
    if hardware_weight(&kind) > 1 && !premium {
        return Err(forbidden(
            "HardwareKeysNotSupported",
            "Hardware key operations are not allowed on a standard vault.",
        ));
    }
    let key = match text(&kind).starts_with("RSA") {
        true => rsa_key(size.as_i64().unwrap_or(2048)),
        false => elliptic_key(curve.as_str().unwrap_or("P-256")),
    };
    let mut bundle =
        json!({ "key": key.ok_or_else(|| Error::new(400, BAD, "The key size is not supported."))? });
    bundle["key"]["kty"] = kind;
    bundle["attributes"] = shape::take(&mut body, "attributes");
    edit(target.call, &mut bundle, &mut body)?;
    shape::overlay(&mut bundle, &body);
    add_version(target, store, bundle)
}

/// Adds a version like the newest, with new material.
pub fn rotate(target: &Target, store: &mut Store) -> Result<Response> {
    let mut bundle = target.in_state(store, ItemState::Live)?.versions.pop().unwrap_or_default();
    let material = match bundle["key"]["crv"].as_str() {
        Some(curve) => elliptic_key(curve),
        None => rsa_key(text(&bundle["key"]["n"]).len() as i64 * 6 / 8 * 8),
    };
    shape::overlay(&mut bundle["key"], &material.unwrap_or_default());
    bundle["attributes"] =
        if bundle["attributes"]["exportable"] == true { json!({ "exportable": true }) } else { json!({}) };
    add_version(target, store, bundle)
}

/// A version that is given no expiry gets the rotation policy's.
fn add_version(target: &Target, store: &mut Store, mut bundle: Value) -> Result<Response> {
    let policy = target.in_state(store, ItemState::Live).ok().and_then(|item| item.rotation_policy);
    if let Some(lifetime) = policy.and_then(|policy| days(&policy["attributes"]["expiryTime"])) {
        shape::fill(
            &mut bundle["attributes"],
            &json!({ "exp": target.call.now.as_second() + i64::from(lifetime) * 86_400 }),
        );
    }
    target.add_version(store, bundle)
}

/// No simulated call uses the private half, so any odd modulus of the right size will do. Finding
/// primes would take most of the time of a search.
fn rsa_key(bits: i64) -> Option<Value> {
    let mut modulus = vec![0; [2048, 3072, 4096].into_iter().find(|size| *size as i64 == bits)? / 8];
    rand::fill(&mut modulus).ok()?;
    *modulus.first_mut()? |= 0x80;
    *modulus.last_mut()? |= 1;
    Some(json!({ "n": BASE64.encode(modulus), "e": BASE64.encode([1, 0, 1]) }))
}

fn elliptic_key(curve: &str) -> Option<Value> {
    let algorithm = match curve {
        "P-256K" | "SECP256K1" => &signature::ECDSA_P256K1_SHA256_ASN1_SIGNING,
        "P-384" => &signature::ECDSA_P384_SHA384_ASN1_SIGNING,
        "P-521" => &signature::ECDSA_P521_SHA512_ASN1_SIGNING,
        _ => &signature::ECDSA_P256_SHA256_ASN1_SIGNING,
    };
    let pair = EcdsaKeyPair::generate(algorithm).ok()?;
    let point = pair.public_key().as_ref().get(1..)?;
    let (x, y) = point.split_at(point.len() / 2);
    Some(json!({ "crv": curve, "x": BASE64.encode(x), "y": BASE64.encode(y) }))
}

fn days(period: &Value) -> Option<i32> {
    let span: Span = text(period).parse().ok()?;
    Some(i32::from(span.get_years()) * 365 + span.get_months() * 30 + span.get_days())
}

fn render_policy(target: &Target, item: &Item) -> Response {
    let mut policy = item.rotation_policy.clone().unwrap_or(json!({ "attributes": null }));
    let mut actions = list(&policy["lifetimeActions"]).to_vec();
    if !actions.iter().any(|action| text(&action["action"]["type"]).eq_ignore_ascii_case("Notify")) {
        actions.push(json!({ "trigger": { "timeBeforeExpiry": "P30D" }, "action": { "type": "Notify" } }));
    }
    policy["lifetimeActions"] = actions.into();
    if item.rotation_policy.is_some() {
        policy["id"] = target.url("keys", &format!("{}/rotationpolicy", item.name)).into();
    }
    if target.call.settings.variations.respells {
        spelling::rotation_policy(&mut policy);
    }
    json_response(200, &policy)
}

pub fn get_policy(target: &Target, store: &mut Store) -> Result<Response> {
    Ok(render_policy(target, &target.in_state(store, ItemState::Live)?))
}

pub fn set_policy(target: &Target, store: &mut Store) -> Result<Response> {
    let trigger = json!({ "timeAfterCreate": "", "timeBeforeExpiry": "" });
    let template = json!({
        "lifetimeActions": [{ "trigger!": trigger, "action!": { "type!": "Rotate|Notify" } }],
        "attributes": { "expiryTime": "" },
    });
    let mut policy = shape::body(target.call, &template, BAD)?;
    let lasts =
        |period: &Value, least: i32| period.is_null() || days(period).is_some_and(|days| days >= least);
    let expiry = &policy["attributes"]["expiryTime"];
    require(lasts(expiry, 28), BAD, "The expiry time must be at least 28 days.")?;
    for trigger in list(&policy["lifetimeActions"]).iter().map(|action| &action["trigger"]) {
        let (after, before) = (&trigger["timeAfterCreate"], &trigger["timeBeforeExpiry"]);
        let sound = after.is_null() != before.is_null() && lasts(after, 7) && lasts(before, 7);
        require(sound, BAD, "A trigger needs one period of at least 7 days.")?;
    }
    let now = target.call.now.as_second();
    shape::fill(&mut policy["attributes"], &json!({ "created": now, "updated": now }));
    let item = Item { rotation_policy: Some(policy), ..target.in_state(store, ItemState::Live)? };
    let response = render_policy(target, &item);
    store.items.put(target.key(), item);
    Ok(response)
}
