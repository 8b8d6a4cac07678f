//! The versions of a secret.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::secrets::{self, typed};
use super::store::{Object, by_number};
use super::{IdentityCall, Store, check_fields, text};
use crate::clock::after;
use crate::google::error::{Code, Error, Result, require};
use crate::google::wire::{self, Binary, Integer, Seconds, Time};

const LARGEST_PAYLOAD: usize = 64 << 10;
const SCHEDULE: &str = "scheduledDestroyTime";

/// With its secret. It goes by its number, an alias, or `latest`, which is the highest in whatever state.
fn find(store: &Store, call: &IdentityCall) -> Result<(String, Object, Object)> {
    let (parent, given) = call.name.rsplit_once("/versions/").unwrap_or_default();
    let secret = secrets::find(store, parent)?;
    let number = match (given, &secret.fields["versionAliases"][given]) {
        ("latest", _) => store.below(parent).len().to_string(),
        (_, Value::Null) => given.into(),
        (_, aliased) => wire::as_text(aliased),
    };
    let name = format!("{parent}/versions/{number}");
    let missing =
        || Error::new(Code::NotFound, format!("Secret Version [{}] not found.", by_number(&call.name)));
    Ok((name.clone(), store.objects.get(&name).cloned().ok_or_else(missing)?, secret))
}

fn save(store: &mut Store, name: String, mut version: Object) -> Result<Value> {
    version.fields["etag"] = secrets::new_etag(store);
    store.objects.put(name, version.clone());
    Ok(version.fields)
}

pub fn add(store: &mut Store, call: &mut IdentityCall) -> Result<Value> {
    let payload = call.body("payload")?["payload"].take();
    check_fields(&payload, "data dataCrc32c")?;
    secrets::find(store, &call.name)?;
    let (Binary(data), given) =
        (typed(&payload["data"])?.unwrap_or_default(), typed::<Integer>(&payload["dataCrc32c"])?);
    require((1..=LARGEST_PAYLOAD).contains(&data.len()), "The payload must have 1 to 65536 bytes.")?;
    let (checksum, has_checksum) = (crc32c::crc32c(&data), given.is_some());
    require(given.is_none_or(|given| given.0 == i64::from(checksum)), "Checksum mismatch.")?;
    let name = format!("{}/versions/{}", call.name, store.below(&call.name).len() + 1);
    let created = secrets::creation_time(store, call.env.now);
    let fields = json!({"name": by_number(&name), "state": "ENABLED", "createTime": created, "clientSpecifiedPayloadChecksum": has_checksum});
    let hidden = json!({"data": wire::bytes(data), "dataCrc32c": checksum.to_string()});
    save(store, name, Object { hidden, ..Object::new(fields, call.env.now) })
}

pub fn get(store: &mut Store, call: &mut IdentityCall) -> Result<Value> {
    call.input.no_body()?;
    Ok(find(store, call)?.1.fields)
}

pub fn list(store: &mut Store, call: &mut IdentityCall) -> Result<Value> {
    secrets::find(store, &call.name)?;
    let mut all: Vec<_> = store.below(&call.name).into_iter().map(|(_, it)| it.fields).collect();
    all.sort_by_key(|it| std::cmp::Reverse(text(&it["createTime"]).parse::<Timestamp>().ok()));
    call.page("versions", all)
}

pub fn access(store: &mut Store, call: &mut IdentityCall) -> Result<Value> {
    call.input.no_body()?;
    let (name, version, _) = find(store, call)?;
    match text(&version.fields["state"]) {
        "ENABLED" => Ok(json!({"name": by_number(&name), "payload": version.hidden})),
        state => {
            Err(Error::precondition(format!("Secret Version [{}] is in {state} state.", by_number(&name))))
        }
    }
}

fn find_to_change(store: &Store, call: &IdentityCall) -> Result<(String, Object, Object)> {
    let found = find(store, call)?;
    secrets::check_etag(&found.1, text(&call.body("etag")?["etag"]))?;
    match found.1.fields["state"] == "DESTROYED" {
        true => Err(Error::precondition("SecretVersion.state is already DESTROYED.")),
        false => Ok(found),
    }
}

/// Either state cancels a scheduled destruction.
fn switch(store: &mut Store, call: &IdentityCall, state: &str) -> Result<Value> {
    let (name, mut version, _) = find_to_change(store, call)?;
    (version.fields["state"], version.fields[SCHEDULE]) = (state.into(), Value::Null);
    save(store, name, version)
}

pub fn enable(store: &mut Store, call: &mut IdentityCall) -> Result<Value> {
    switch(store, call, "ENABLED")
}

pub fn disable(store: &mut Store, call: &mut IdentityCall) -> Result<Value> {
    switch(store, call, "DISABLED")
}

pub fn destroy(store: &mut Store, call: &mut IdentityCall) -> Result<Value> {
    let (name, mut version, secret) = find_to_change(store, call)?;
    if !version.fields[SCHEDULE].is_null() {
        return Err(Error::precondition("SecretVersion is already scheduled for DESTRUCTION."));
    }
    let Some(Seconds(delay)) = typed(&secret.fields["versionDestroyTtl"])? else {
        return save(store, name, destroyed(version, call.env.now));
    };
    (version.fields["state"], version.fields[SCHEDULE]) =
        ("DISABLED".into(), wire::time(after(call.env.now, delay)).into());
    save(store, name, version)
}

fn destroyed(mut version: Object, time: Timestamp) -> Object {
    let fields = &mut version.fields;
    (fields["state"], fields["destroyTime"], fields[SCHEDULE]) =
        ("DESTROYED".into(), wire::time(time).into(), Value::Null);
    Object { hidden: Value::Null, deleted: Some(time), ..version }
}

pub fn expired(version: &Object, now: Timestamp) -> Option<Object> {
    let due = typed::<Time>(version.fields.get(SCHEDULE)?).ok()?.filter(|time| time.0 <= now)?;
    Some(destroyed(version.clone(), due.0))
}
