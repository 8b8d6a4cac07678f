//! Workload identity pools and their providers. A delete is soft for 30 days.

use serde_json::{Value, json};

use super::store::{DAY, Object, by_number};
use super::{IdentityCall, Store, check_lengths, count, is_id, is_lower_or_hyphen, patched, text};
use crate::clock::after;
use crate::google::error::{Code, Error, Result, require};
use crate::google::wire::{self, Empty};

const POOL: &str = "displayName description disabled inlineCertificateIssuanceConfig inlineTrustConfig";
const PROVIDER: &str =
    "displayName description disabled attributeMapping attributeCondition oidc aws saml x509";
const KINDS: [&str; 4] = ["oidc", "aws", "saml", "x509"];
const SHARED_ISSUER: &str = "https://token.actions.githubusercontent.com";

fn pool_of(name: &str) -> Option<&str> {
    Some(name.split_once("/providers/")?.0)
}

fn missing() -> Error {
    Error::new(Code::NotFound, "Requested entity was not found.")
}

fn find(store: &Store, name: &str, call: &IdentityCall) -> Result<Object> {
    let is_being_made = || {
        !call.is_outside
            && store
                .operations
                .get(&format!("{name}/operations/create"))
                .is_some_and(|done| call.env.now < *done)
    };
    store.objects.get(name).filter(|_| !is_being_made()).cloned().ok_or_else(missing)
}

/// An object that can be changed, which one in a deleted pool cannot.
fn find_active(store: &Store, name: &str, call: &IdentityCall) -> Result<Object> {
    let found = find(store, name, call)?;
    pool_of(name).map(|pool| find_active(store, pool, call)).transpose()?;
    found.deleted.map_or(Ok(found.clone()), |_| {
        Err(Error::precondition(format!("{} is deleted.", by_number(name))).guessed())
    })
}

/// Checks the fields, and stores them as Google does.
fn accept(name: &str, mut fields: Value) -> Result<Value> {
    check_lengths(&fields, &[("displayName", 32), ("description", 256), ("attributeCondition", 4096)])?;
    if pool_of(name).is_none() {
        let has_trust =
            fields["inlineCertificateIssuanceConfig"].is_object() || fields["inlineTrustConfig"].is_object();
        require(!has_trust || fields["mode"] == "TRUST_DOMAIN", "Only a trust domain has these settings.")?;
        return Ok(fields);
    }
    require(
        KINDS.iter().filter(|kind| fields[kind].is_object()).count() == 1,
        "A provider has exactly one kind, which cannot change.",
    )?;
    let (oidc, mapping) = (&fields["oidc"], &fields["attributeMapping"]);
    require(
        count(mapping) <= 52 && count(&oidc["allowedAudiences"]) <= 10,
        "Too many attributes or audiences.",
    )?;
    if oidc.is_object() {
        require(text(&oidc["issuerUri"]).starts_with("https://"), "The issuer must use HTTPS.")?;
        require(mapping["google.subject"].is_string(), "The attribute mapping must contain google.subject.")?;
        let is_open = oidc["issuerUri"] == SHARED_ISSUER && text(&fields["attributeCondition"]).is_empty();
        require(!is_open, "The attribute condition must reference one of the provider's claims.")?;
        if let Some(keys) = oidc["jwksJson"].as_str().filter(|keys| !keys.is_empty()) {
            let keys: Value =
                serde_json::from_str(keys).map_err(|_| Error::invalid("The key set is not JSON."))?;
            fields["oidc"]["jwksJson"] = format!("{keys:#}").into();
        }
    } else if fields["aws"].is_object() && count(mapping) == 0 {
        fields["attributeMapping"] = json!({"google.subject": "assertion.arn", "attribute.aws_role": "assertion.arn.extract('assumed-role/{role}/')"});
    }
    Ok(fields)
}

fn operate(
    store: &mut Store,
    name: &str,
    id: Option<&str>,
    object: Object,
    call: &IdentityCall,
) -> Result<Value> {
    let operation =
        format!("{name}/operations/{}", id.map_or_else(|| store.next_serial().to_string(), String::from));
    let takes = if call.is_outside { Default::default() } else { call.env.settings.operation_time };
    store.operations.insert(operation.clone(), after(call.env.now, takes));
    store.objects.put(name.into(), object);
    Ok(json!({"name": by_number(&operation)}))
}

pub fn create(store: &mut Store, call: &mut IdentityCall) -> Result<Value> {
    let (id, collection, known) = match call.name.contains("/workloadIdentityPools/") {
        true => (call.input.text("workloadIdentityPoolProviderId"), "providers", PROVIDER.into()),
        false => (call.input.text("workloadIdentityPoolId"), "workloadIdentityPools", format!("{POOL} mode")),
    };
    require(
        is_id(id, 4..=32, is_lower_or_hyphen) && !id.starts_with("gcp-"),
        format!("The ID '{id}' is not valid."),
    )?;
    let name = format!("{}/{collection}/{id}", call.name);
    let mut fields = accept(&name, call.body(&known)?)?;
    if let Some(pool) = pool_of(&name) {
        require(
            find_active(store, pool, call)?.fields["mode"] != "TRUST_DOMAIN",
            "A trust domain holds no providers.",
        )?;
    }
    if store.objects.contains_key(&name) {
        return Err(Error::new(Code::AlreadyExists, "Requested entity already exists"));
    }
    (fields["name"], fields["state"]) = (by_number(&name).into(), "ACTIVE".into());
    operate(store, &name, Some("create"), Object::new(fields, call.env.now), call)
}

pub fn get(store: &mut Store, call: &mut IdentityCall) -> Result<Value> {
    call.input.no_body()?;
    let found = find(store, &call.name, call)?;
    let is_with_pool = found.hidden["withPool"] == true;
    Ok(if is_with_pool && call.env.settings.variations.providers_stay_active {
        active(found, call)
    } else {
        found
    }
    .fields)
}

pub fn list_providers(store: &mut Store, call: &mut IdentityCall) -> Result<Value> {
    let with_deleted: bool = call.input.scalar("showDeleted")?;
    find(store, &call.name, call)?;
    let shown = store.below(&call.name).into_iter().filter(|(_, it)| with_deleted || it.deleted.is_none());
    call.page("workloadIdentityPoolProviders", shown.map(|(_, it)| it.fields).collect())
}

pub fn update(store: &mut Store, call: &mut IdentityCall) -> Result<Value> {
    let (mask, known) =
        (call.input.text("updateMask"), if pool_of(&call.name).is_some() { PROVIDER } else { POOL });
    let (body, found) = (call.body(&format!("{known} name mode"))?, find_active(store, &call.name, call)?);
    let fields = accept(&call.name, patched(&found.fields, &body, mask, known)?)?;
    require(
        KINDS.iter().all(|kind| fields[kind].is_object() == found.fields[kind].is_object()),
        "The kind of a provider cannot change.",
    )?;
    operate(store, &call.name, None, Object { fields, ..found }, call)
}

fn deleted(mut object: Object, call: &IdentityCall) -> Object {
    let end = after(call.env.now, 30 * DAY);
    (object.fields["state"], object.fields["expireTime"]) = ("DELETED".into(), wire::time(end).into());
    Object { deleted: Some(call.env.now), end: Some(end), ..object }
}

fn active(mut object: Object, call: &IdentityCall) -> Object {
    (object.fields["state"], object.fields["expireTime"]) = ("ACTIVE".into(), Value::Null);
    Object { deleted: None, end: None, since: call.env.now, ..object }
}

pub fn delete(store: &mut Store, call: &mut IdentityCall) -> Result<Value> {
    call.input.no_body()?;
    let found = find_active(store, &call.name, call)?;
    for (name, provider) in store.below(&call.name).into_iter().filter(|(_, it)| it.deleted.is_none()) {
        store.objects.put(name, Object { hidden: json!({"withPool": true}), ..deleted(provider, call) });
    }
    operate(store, &call.name, None, deleted(found, call), call)
}

pub fn undelete(store: &mut Store, call: &mut IdentityCall) -> Result<Value> {
    call.input.body::<Empty>()?;
    let found = find(store, &call.name, call)?;
    pool_of(&call.name).map(|pool| find_active(store, pool, call)).transpose()?;
    found.deleted.ok_or_else(|| Error::precondition("The entity is not deleted.").guessed())?;
    for (name, provider) in store.below(&call.name) {
        if provider.hidden["withPool"] == true || call.env.settings.variations.undelete_all_providers {
            store.objects.put(name, Object { hidden: Value::Null, ..active(provider, call) });
        }
    }
    operate(store, &call.name, None, active(found, call), call)
}

pub fn get_operation(store: &mut Store, call: &mut IdentityCall) -> Result<Value> {
    call.input.no_body()?;
    let done_at = store.operations.get(&call.name).ok_or_else(missing)?;
    Ok(json!({"name": by_number(&call.name), "done": *done_at <= call.env.now}))
}

pub fn list_rules(store: &mut Store, call: &mut IdentityCall) -> Result<Value> {
    let rules = find(store, &call.name, call)?.hidden["attestationRules"].as_array().cloned();
    call.page("attestationRules", rules.unwrap_or_default())
}

pub fn set_rules(store: &mut Store, call: &mut IdentityCall) -> Result<Value> {
    let (hidden, found) = (call.body("attestationRules")?, find_active(store, &call.name, call)?);
    require(found.fields["mode"] == "TRUST_DOMAIN", "Only a trust domain has attestation rules.")?;
    operate(store, &call.name, None, Object { hidden, ..found }, call)
}
