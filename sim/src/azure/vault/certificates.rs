//! What only certificates have: a policy, a request that takes time, and a secret of their own.

use std::time::Duration;

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use p12_keystore::{Certificate, KeyStore, KeyStoreEntry, PrivateKeyChain};
use serde_json::{Value, json};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer};

use super::super::error::{Error, Result, require};
use super::super::shape::{self, list, text};
use super::super::store::{Event, Item, ItemState, Request, Store};
use super::super::{scrambled, with_header};
use super::BAD;
use super::items::Target;
use crate::clock::after;
use crate::message::{Response, json_response};

const PEM: &str = "application/x-pem-file";
const PFX: &str = "application/x-pkcs12";
const LONGEST_PAUSE: i64 = 10;

fn policy_template() -> Value {
    json!({
        "issuer": { "name": "", "cty": "", "cert_transparency": true },
        "key_props": { "exportable": true, "kty": "EC|EC-HSM|RSA|RSA-HSM|oct", "key_size": 0, "crv": "", "reuse_key": true },
        "secret_props": { "contentType": format!("{PEM}|{PFX}") },
        "x509_props": {
            "subject": "", "validity_months": 0, "key_usage": [""], "ekus": [""],
            "sans": { "dns_names": [""], "emails": [""], "upns": [""] },
        },
        "lifetime_actions": [{
            "trigger!": { "days_before_expiry": 0, "lifetime_percentage": 0 },
            "action!": { "action_type!": "AutoRenew|EmailContacts" },
        }],
        "attributes": { "enabled": true },
    })
}

/// Gives a policy all that it leaves out.
fn complete(target: &Target, policy: &mut Value) {
    let action = if policy["issuer"]["name"] == "Unknown" { "EmailContacts" } else { "AutoRenew" };
    let lists = [
        ("/x509_props", "ekus", json!(["1.3.6.1.5.5.7.3.1", "1.3.6.1.5.5.7.3.2"])),
        (
            "",
            "lifetime_actions",
            json!([{ "trigger": { "lifetime_percentage": 80 }, "action": { "action_type": action } }]),
        ),
    ];
    let x509 = json!({ "validity_months": 12, "key_usage": ["digitalSignature", "keyEncipherment"], "basic_constraints": { "ca": false } });
    shape::fill(&mut policy["x509_props"], &x509);
    for (at, name, default) in lists {
        let Some(part) = policy.pointer_mut(at) else { continue };
        if part[name].is_null()
            || (list(&part[name]).is_empty() && target.call.settings.variations.empty_lists_filled)
        {
            part[name] = default;
        }
    }
    let subject =
        text(&policy["x509_props"]["subject"]).split(',').map(str::trim).collect::<Vec<_>>().join(", ");
    policy["x509_props"]["subject"] = subject.into();
    let bits =
        text(&policy["key_props"]["crv"]).trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap_or(2048);
    shape::fill(
        &mut policy["key_props"],
        &json!({ "exportable": true, "kty": "RSA", "key_size": bits, "reuse_key": false }),
    );
    shape::fill(&mut policy["secret_props"], &json!({ "contentType": PFX }));
    policy["id"] = target.url("certificates", &format!("{}/policy", target.name)).into();
}

/// The certificate that a create or an import is about, if no request for it is under way.
fn idle(target: &Target, store: &Store) -> Result<Item> {
    let item = target.writable(store)?;
    match item.request.as_ref().is_some_and(|it| it.body["status"] == "inProgress") {
        true => Err(Error::new(
            409,
            "Forbidden",
            "A new certificate cannot be created while a pending one is in progress.",
        )),
        false => Ok(item),
    }
}

/// `file` is what the certificate's secret holds.
fn version(
    target: &Target,
    store: &mut Store,
    body: &Value,
    policy: &Value,
    der: &[u8],
    file: &str,
) -> Value {
    let months = policy["x509_props"]["validity_months"].as_u64().unwrap_or_default().min(1200);
    let dates = [target.call.now, after(target.call.now, Duration::from_hours(730 * months))]
        .map(|it| it.as_second());
    let mut bundle = json!({
        "cer": BASE64_STANDARD.encode(der),
        "x5t": BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, der)),
        "value": file,
        "tags": body["tags"],
        "attributes": { "nbf": dates[0], "exp": dates[1] },
    });
    target.stamp(store, &mut bundle);
    bundle
}

/// A self-signed certificate for the policy's names, in DER and with its key as a file. The key is always P-256.
fn sign(policy: &Value) -> Option<(Vec<u8>, String)> {
    let (x509, key) = (&policy["x509_props"], rcgen::KeyPair::generate().ok()?);
    let names: Vec<_> = list(&x509["sans"]["dns_names"]).iter().map(|it| text(it).to_owned()).collect();
    let mut parameters = rcgen::CertificateParams::new(names).ok()?;
    let name = text(&x509["subject"]).split(", ").find_map(|part| part.strip_prefix("CN="))?;
    parameters.distinguished_name.push(rcgen::DnType::CommonName, name);
    let signed = parameters.self_signed(&key).ok()?;
    if policy["secret_props"]["contentType"] == PEM {
        return Some((signed.der().to_vec(), key.serialize_pem() + &signed.pem()));
    }
    let (mut pfx, chain) = (KeyStore::new(), [Certificate::from_der(signed.der()).ok()?]);
    pfx.add_entry(
        name,
        KeyStoreEntry::PrivateKeyChain(PrivateKeyChain::new(key.serialize_der(), [1], chain)),
    );
    let pfx = pfx.writer("").encryption_iterations(1).mac_iterations(1).write().ok()?;
    Some((signed.der().to_vec(), BASE64_STANDARD.encode(pfx)))
}

pub fn create(target: &Target, store: &mut Store) -> Result<Response> {
    let mut body = target.body(json!({ "policy!": policy_template() }))?;
    let (mut item, mut policy, settings) =
        (idle(target, store)?, body["policy"].take(), target.call.settings);
    complete(target, &mut policy);
    let issuer = text(&policy["issuer"]["name"]).to_owned();
    let signed = sign(&policy).filter(|_| !issuer.is_empty());
    let (der, file) = signed.ok_or_else(|| Error::new(400, BAD, "Property policy has invalid value."))?;
    let bundle = version(target, store, &body, &policy, &der, &file);
    if item.versions.is_empty() {
        let mut pending = json!({ "version": bundle["version"], "tags": bundle["tags"], "attributes": bundle["attributes"] });
        pending["attributes"]["enabled"] = false.into();
        item.versions.push(pending);
    }
    let id = target.url("certificates", &format!("{}/pending", item.name));
    let request = Request {
        body: json!({
            "id": id, "issuer": { "name": issuer }, "csr": "", "cancellation_requested": false,
            "status": "inProgress", "request_id": scrambled(store.serial()),
        }),
        ends: after(target.call.now, settings.issuance),
        outcome: Some(bundle).filter(|_| !settings.failing_issuers.contains(&issuer)),
    };
    if issuer != "Unknown" {
        store.schedule(request.ends, Event::Issue(target.key()));
    }
    let response = with_header(progress(target, 202, &request), "location", id);
    store.items.put(target.key(), Item { policy: Some(policy), request: Some(request), ..item });
    Ok(response)
}

/// The certificate in a file that has its key too.
fn open(file: &str, password: &str, is_pem: bool) -> Option<Certificate> {
    if is_pem {
        PrivatePkcs8KeyDer::from_pem_slice(file.as_bytes())
            .ok()
            .filter(|_| file.is_ascii() && !file.contains('\r'))?;
        return Certificate::from_der(&CertificateDer::from_pem_slice(file.as_bytes()).ok()?).ok();
    }
    let pfx = KeyStore::from_pkcs12(&BASE64_STANDARD.decode(file).ok()?, password).ok()?;
    pfx.private_key_chain()?.1.chain().first().cloned()
}

pub fn import(target: &Target, store: &mut Store) -> Result<Response> {
    let mut body = target.body(json!({ "value!": "", "pwd": "", "policy": policy_template() }))?;
    let (mut item, mut policy) = (idle(target, store)?, body["policy"].take());
    let (file, password) = (text(&body["value"]), text(&body["pwd"]));
    let unreadable =
        || Error::new(400, BAD, "The certificate cannot be read. Check its format and its password.");
    let certificate =
        open(file, password, policy["secret_props"]["contentType"] == PEM).ok_or_else(unreadable)?;
    // The file decides what the certificate says, whatever the policy does.
    policy["x509_props"] = json!({ "subject": certificate.subject(), "ekus": [] });
    shape::fill(&mut policy, &json!({ "issuer": { "name": "Unknown" } }));
    complete(target, &mut policy);
    item.versions.push(version(target, store, &body, &policy, certificate.as_der(), file));
    item.policy = Some(policy);
    let response = target.reply(&item);
    store.items.put(target.key(), item);
    response
}

fn progress(target: &Target, status: u16, request: &Request) -> Response {
    let left = request.ends.duration_since(target.call.now).as_secs().clamp(0, LONGEST_PAUSE);
    with_header(json_response(status, &request.body), "retry-after", left)
}

fn no_request() -> Error {
    Error::new(404, "PendingCertificateNotFound", "Pending certificate not found.")
}

pub fn get_request(target: &Target, store: &mut Store) -> Result<Response> {
    let is_meant =
        |it: &Request| target.call.parameter("request_id").is_none_or(|id| it.body["request_id"] == id);
    let request = target.in_state(store, ItemState::Live).ok().and_then(|item| item.request).filter(is_meant);
    Ok(progress(target, 200, &request.ok_or_else(no_request)?))
}

pub fn delete_request(target: &Target, store: &mut Store) -> Result<Response> {
    let mut item = target.in_state(store, ItemState::Live)?;
    let request = item.request.take().ok_or_else(no_request)?;
    store.items.put(target.key(), item);
    Ok(json_response(200, &request.body))
}

pub fn get_policy(target: &Target, store: &mut Store) -> Result<Response> {
    Ok(json_response(200, &target.in_state(store, ItemState::Live)?.policy.unwrap_or_default()))
}

pub fn set_policy(target: &Target, store: &mut Store) -> Result<Response> {
    let changes = shape::body(target.call, &policy_template(), BAD)?;
    require(list(&changes["lifetime_actions"]).len() <= 2, BAD, "There are too many lifetime actions.")?;
    let mut item = target.in_state(store, ItemState::Live)?;
    let policy = item.policy.get_or_insert_default();
    shape::overlay(policy, &changes);
    complete(target, policy);
    let response = json_response(200, policy);
    store.items.put(target.key(), item);
    Ok(response)
}

pub fn get_secret(target: &Target, store: &mut Store) -> Result<Response> {
    let item = Target { collection: "certificates", ..*target }.in_state(store, ItemState::Live);
    let item = item.or_else(|_| target.in_state(store, ItemState::Live))?;
    let bundle = &item.versions[target.position(&item)?];
    let id = target.url("secrets", &format!("{}/{}", item.name, text(&bundle["version"])));
    let kind = item.policy.as_ref().map(|policy| &policy["secret_props"]["contentType"]);
    let secret = json!({ "id": id, "value": bundle["value"], "contentType": kind, "managed": true, "attributes": bundle["attributes"] });
    Ok(json_response(200, &secret))
}
