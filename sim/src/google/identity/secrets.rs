//! Secrets. A delete, or the expiry, erases every version for good.

use std::time::Duration;

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::store::{Object, by_number};
use super::{IdentityCall, Store, count, is_id, patched, text};
use crate::clock::after;
use crate::google::error::{Code, Error, Result, require};
use crate::google::wire::{self, Seconds, Time};

const UPDATABLE: &str =
    "replication labels annotations topics rotation expireTime ttl versionAliases versionDestroyTtl";

pub fn typed<T: DeserializeOwned>(value: &Value) -> Result<Option<T>> {
    serde_json::from_value(value.clone()).map_err(|error| Error::invalid(error.to_string()))
}

pub fn find(store: &Store, name: &str) -> Result<Object> {
    store
        .objects
        .get(name)
        .cloned()
        .ok_or_else(|| Error::new(Code::NotFound, format!("Secret [{}] not found.", by_number(name))))
}

pub fn check_etag(object: &Object, etag: &str) -> Result<()> {
    match etag.is_empty() || object.fields["etag"] == etag {
        true => Ok(()),
        false => Err(Error::precondition(
            "The etag provided in the request does not match the resource's current etag.",
        )),
    }
}

pub fn new_etag(store: &mut Store) -> Value {
    format!("\"{:014x}\"", store.next_serial()).into()
}

/// `None` for automatic replication.
fn locations(fields: &Value) -> Option<Vec<&str>> {
    let mut all: Vec<_> = fields["replication"]["userManaged"]["replicas"]
        .as_array()?
        .iter()
        .map(|it| text(&it["location"]))
        .collect();
    all.sort_unstable();
    Some(all)
}

fn check_rotation(fields: &Value, before: &Value, now: Timestamp) -> Result<()> {
    let (next, period) =
        (&fields["rotation"]["nextRotationTime"], typed::<Seconds>(&fields["rotation"]["rotationPeriod"])?);
    require(next.is_null() || count(&fields["topics"]) > 0, "Rotation needs topics.")?;
    require(
        period.is_none_or(|it| it.0 >= Duration::from_hours(1) && !next.is_null()),
        "A rotation period needs a next rotation time, and at least an hour.",
    )?;
    let is_ahead = typed::<Time>(next)?.is_none_or(|time| time.0 >= after(now, Duration::from_mins(5)));
    require(
        is_ahead || *next == before["rotation"]["nextRotationTime"],
        "The next rotation time must be at least 5 minutes ahead.",
    )
}

fn save(
    store: &mut Store,
    call: &IdentityCall,
    name: &str,
    before: Object,
    mut fields: Value,
) -> Result<Value> {
    let is_automatic = fields["replication"]["automatic"].is_object();
    require(
        is_automatic != locations(&fields).is_some_and(|all| !all.is_empty()),
        "Replication must be automatic, or have replicas.",
    )?;
    for (field, most) in [("labels", 64), ("topics", 10), ("versionAliases", 50)] {
        require(count(&fields[field]) <= most, format!("A secret has at most {most} {field}."))?;
    }
    check_rotation(&fields, &before.fields, call.env.now)?;
    for number in
        fields["versionAliases"].as_object().into_iter().flat_map(|all| all.values()).map(wire::as_text)
    {
        require(
            store.objects.contains_key(&format!("{name}/versions/{number}")),
            format!("An alias names version {number}, which does not exist."),
        )?;
    }
    let by_ttl = typed::<Seconds>(&fields["ttl"].take())?.map(|ttl| after(call.env.now, ttl.0));
    let end = by_ttl.or(typed::<Time>(&fields["expireTime"])?.map(|time| time.0));
    require(end.is_none_or(|end| end > call.env.now), "The expiration must be in the future.")?;
    if fields["rotation"]["nextRotationTime"].is_null() {
        fields["rotation"] = Value::Null;
    }
    (fields["expireTime"], fields["tags"], fields["etag"]) =
        (end.map(wire::time).into(), Value::Null, new_etag(store));
    store.objects.put(name.into(), Object { fields: fields.clone(), end, ..before });
    Ok(shown(fields, call))
}

fn shown(mut fields: Value, call: &IdentityCall) -> Value {
    if call.env.settings.variations.hide_rotation_period && fields["rotation"].is_object() {
        fields["rotation"]["rotationPeriod"] = Value::Null;
    }
    fields
}

/// On a paused clock, a namesake is still made later.
pub fn creation_time(store: &mut Store, now: Timestamp) -> Value {
    wire::time(after(now, Duration::from_micros(store.next_serial()))).into()
}

pub fn create(store: &mut Store, call: &mut IdentityCall) -> Result<Value> {
    let id = call.input.text("secretId");
    let (mut fields, name) =
        (call.body(&format!("{UPDATABLE} tags secretType"))?, format!("{}/secrets/{id}", call.name));
    require(
        is_id(id, 1..=255, |letter| letter.is_ascii_alphanumeric() || "_-".contains(letter)),
        format!("The secret ID '{id}' is not valid."),
    )?;
    require(
        fields["ttl"].is_null() || fields["expireTime"].is_null(),
        "Only one of ttl and expire_time may be set.",
    )?;
    if store.objects.contains_key(&name) {
        return Err(Error::new(
            Code::AlreadyExists,
            format!("Secret [{}] already exists.", by_number(&name)),
        ));
    }
    (fields["name"], fields["createTime"]) = (by_number(&name).into(), creation_time(store, call.env.now));
    save(store, call, &name, Object::new(Value::Null, call.env.now), fields)
}

pub fn get(store: &mut Store, call: &mut IdentityCall) -> Result<Value> {
    call.input.no_body()?;
    Ok(shown(find(store, &call.name)?.fields, call))
}

pub fn update(store: &mut Store, call: &mut IdentityCall) -> Result<Value> {
    let mask = call.input.text("updateMask");
    let (body, found) = (call.body(&format!("{UPDATABLE} name etag"))?, find(store, &call.name)?);
    check_etag(&found, text(&body["etag"]))?;
    let fields = patched(&found.fields, &body, mask, UPDATABLE)?;
    require(locations(&fields) == locations(&found.fields), "The locations of a secret cannot change.")?;
    save(store, call, &call.name, found, fields)
}

pub fn delete(store: &mut Store, call: &mut IdentityCall) -> Result<Value> {
    let etag = call.input.text("etag");
    call.input.no_body()?;
    check_etag(&find(store, &call.name)?, etag)?;
    store.erase(&call.name);
    Ok(json!({}))
}

/// A rotation only notifies, and moves its time on.
pub fn rotated(secret: &Object, now: Timestamp) -> Option<Object> {
    let rotation = secret.fields.get("rotation")?;
    let mut next = typed::<Time>(&rotation["nextRotationTime"]).ok()?.filter(|time| time.0 <= now)?.0;
    let (period, mut secret) = (typed::<Seconds>(&rotation["rotationPeriod"]).ok()?, secret.clone());
    secret.fields["rotation"] = period.map_or(Value::Null, |Seconds(period)| {
        while next <= now {
            next = after(next, period);
        }
        json!({"nextRotationTime": wire::time(next), "rotationPeriod": wire::duration(period)})
    });
    Some(secret)
}

pub fn get_policy(store: &mut Store, call: &mut IdentityCall) -> Result<Value> {
    let version = call.input.scalar("options.requestedPolicyVersion")?;
    call.input.no_body()?;
    find(store, &call.name)?;
    store.get_policy(&call.name, version, call.env)
}

pub fn set_policy(store: &mut Store, call: &mut IdentityCall) -> Result<Value> {
    find(store, &call.name)?;
    store.set_policy(&call.name, call, |_| Ok(()))
}
