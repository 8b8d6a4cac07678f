//! A project's custom roles. A deleted one can be undeleted for 7 days, and holds its ID for 44.

use std::collections::BTreeSet;

use serde_json::Value;

use super::store::{DAY, Object};
use super::{IdentityCall, Store, check_fields, check_lengths, is_id, patched, text};
use crate::clock::after;
use crate::google::error::{Code, Error, Result, require};
use crate::google::wire;

const FIELDS: &str = "title description includedPermissions stage";
const STAGES: [&str; 7] = ["", "ALPHA", "BETA", "GA", "DEPRECATED", "DISABLED", "EAP"];
const MOST_ROLES: usize = 300;

fn find(store: &Store, call: &IdentityCall, etag: &str) -> Result<Object> {
    let is_shown = |it: &&Object| it.deleted.is_none_or(|time| call.env.now < after(time, 7 * DAY));
    let missing = || Error::new(Code::NotFound, format!("The role named {} was not found.", call.name));
    let found = store.objects.get(&call.name).filter(is_shown).ok_or_else(missing)?;
    match etag.is_empty() || found.fields["etag"] == etag {
        true => Ok(found.clone()),
        false => Err(Error::new(Code::Aborted, "The role has been changed since it was read.").guessed()),
    }
}

fn find_live(store: &Store, call: &IdentityCall, etag: &str) -> Result<Object> {
    Some(find(store, call, etag)?)
        .filter(|it| it.deleted.is_none())
        .ok_or_else(|| Error::precondition("The role is deleted.").guessed())
}

fn save(store: &mut Store, name: &str, mut role: Object) -> Result<Value> {
    let fields = &mut role.fields;
    check_lengths(fields, &[("title", 100), ("description", 256)])?;
    require(STAGES.contains(&text(&fields["stage"])), "Invalid value at 'stage'.")?;
    let permissions: BTreeSet<String> =
        fields["includedPermissions"].as_array().into_iter().flatten().map(|it| text(it).into()).collect();
    permissions
        .iter()
        .try_for_each(|it| require(it.split('.').count() >= 3, format!("Permission {it} is not valid.")))?;
    fields["includedPermissions"] = permissions.into_iter().collect();
    if fields["stage"] == "ALPHA" {
        fields["stage"] = Value::Null;
    }
    (fields["name"], fields["deleted"]) = (name.into(), role.deleted.is_some().into());
    fields["etag"] = wire::bytes(store.next_serial().to_be_bytes()).into();
    store.objects.put(name.into(), role.clone());
    Ok(role.fields)
}

pub fn create(store: &mut Store, call: &mut IdentityCall) -> Result<Value> {
    let body = call.body("roleId role")?;
    let (id, collection) = (text(&body["roleId"]), format!("{}/roles", call.name));
    check_fields(&body["role"], FIELDS)?;
    require(body["role"].is_object(), "The field role is required.")?;
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "_.".contains(letter);
    require(is_id(id, 3..=64, is_allowed), format!("The role id {id} is invalid."))?;
    let name = format!("{collection}/{id}");
    match store.objects.get(&name).map(|it| it.deleted) {
        Some(Some(_)) => Err(Error::precondition(format!(
            "You can't create a role_id ({id}) which has been marked for deletion."
        ))),
        Some(None) => Err(Error::new(
            Code::AlreadyExists,
            format!("A role named {id} in {} already exists.", call.name),
        )),
        None if store.below(&collection).len() >= MOST_ROLES => {
            Err(Error::precondition("Maximum number of roles reached.").guessed())
        }
        None => save(store, &name, Object::new(body["role"].clone(), call.env.now)),
    }
}

pub fn get(store: &mut Store, call: &mut IdentityCall) -> Result<Value> {
    call.input.no_body()?;
    Ok(find(store, call, "")?.fields)
}

pub fn update(store: &mut Store, call: &mut IdentityCall) -> Result<Value> {
    let mask = Some(call.input.text("updateMask").to_owned()).filter(|mask| !mask.is_empty());
    let body = call.body(&format!("{FIELDS} name etag"))?;
    let found = find_live(store, call, text(&body["etag"]))?;
    let fields = patched(&found.fields, &body, &mask.unwrap_or(FIELDS.replace(' ', ",")), FIELDS)?;
    save(store, &call.name, Object { fields, ..found })
}

pub fn delete(store: &mut Store, call: &mut IdentityCall) -> Result<Value> {
    let (etag, now) = (call.input.text("etag"), call.env.now);
    call.input.no_body()?;
    let found = find_live(store, call, etag)?;
    save(store, &call.name, Object { deleted: Some(now), end: Some(after(now, 44 * DAY)), ..found })
}

pub fn undelete(store: &mut Store, call: &mut IdentityCall) -> Result<Value> {
    let found = find(store, call, text(&call.body("etag")?["etag"]))?;
    found.deleted.ok_or_else(|| Error::precondition("The role is not deleted.").guessed())?;
    save(store, &call.name, Object { deleted: None, end: None, since: call.env.now, ..found })
}
