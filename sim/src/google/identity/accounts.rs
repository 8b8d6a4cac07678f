//! Service accounts. A delete frees the address, and a namesake is another identity.

use std::time::Duration;

use serde_json::{Value, json};

use super::store::{DAY, Object, project_in};
use super::{IdentityCall, Store, check_fields, check_lengths, is_id, is_lower_or_hyphen, patched, text};
use crate::clock::after;
use crate::google::error::{Code, Error, Result, require};
use crate::google::policy;
use crate::google::wire::Empty;

const FIELDS: &str = "displayName description";
const LENGTHS: [(&str, usize); 2] = [("displayName", 100), ("description", 256)];
const MOST_ACCOUNTS: usize = 100;

fn all(store: &Store, name: &str) -> Vec<(String, Object)> {
    store.below(&format!("projects/{}/serviceAccounts", project_in(name)))
}

fn unknown() -> Error {
    Error::new(Code::NotFound, "Unknown service account")
}

/// By its address or its unique ID. A new one is found, forbidden and unknown in turn.
fn find(store: &mut Store, call: &IdentityCall) -> Result<(String, Object)> {
    let is_meant = |(key, it): &(String, Object)| {
        it.deleted.is_none() && (*key == call.name || it.fields["name"] == call.name)
    };
    let found = all(store, &call.name).into_iter().find(is_meant).ok_or_else(unknown)?;
    match (found.1.is_new(call.env) && !call.is_outside).then(|| store.next_serial() % 8) {
        None | Some(0) => Ok(found),
        Some(turn) if turn % 2 == 0 => Err(Error::denied("iam.serviceAccounts.get", &call.name)),
        Some(_) => Err(unknown()),
    }
}

pub fn create(store: &mut Store, call: &mut IdentityCall) -> Result<Value> {
    let (body, project, others) =
        (call.body("accountId serviceAccount")?, project_in(&call.name), all(store, &call.name));
    let (id, given) = (text(&body["accountId"]), &body["serviceAccount"]);
    check_fields(given, FIELDS)?;
    check_lengths(given, &LENGTHS)?;
    let is_valid =
        is_id(id, 6..=30, is_lower_or_hyphen) && id.starts_with(char::is_alphabetic) && !id.ends_with('-');
    require(is_valid, format!("The account ID \"{id}\" is not valid."))?;
    let domain = project.split_once(':').map_or(project.into(), |(domain, id)| format!("{id}.{domain}"));
    let email = format!("{id}@{domain}.iam.gserviceaccount.com");
    let live: Vec<_> = others.iter().filter(|(_, it)| it.deleted.is_none()).collect();
    if live.iter().any(|(_, it)| it.fields["email"] == email) {
        return Err(Error::new(
            Code::AlreadyExists,
            format!("Service account {id} already exists within project {}.", call.name),
        ));
    }
    if live.len() >= MOST_ACCOUNTS {
        return Err(Error::precondition("Maximum number of service accounts on project reached.").guessed());
    }
    let recent = others
        .iter()
        .filter(|(_, it)| it.hidden != "outside" && call.env.now < after(it.since, Duration::from_mins(1)));
    if !call.is_outside && recent.count() >= call.env.settings.accounts_per_minute as usize {
        let message = "A quota has been reached: Service accounts created per minute per project.";
        return Err(Error::new(Code::ResourceExhausted, message).retry_after("60s"));
    }
    let (unique_id, collection) =
        (format!("1{:020}", store.next_serial()), format!("{}/serviceAccounts", call.name));
    let fields = json!({
        "name": format!("{collection}/{email}"), "projectId": project, "uniqueId": unique_id, "email": email,
        "displayName": given["displayName"], "description": given["description"], "etag": "MDEwMjE5MjA=", "oauth2ClientId": unique_id,
    });
    let hidden = call.is_outside.then_some("outside").into();
    store.objects.put(
        format!("{collection}/{unique_id}"),
        Object { hidden, ..Object::new(fields.clone(), call.env.now) },
    );
    Ok(fields)
}

pub fn get(store: &mut Store, call: &mut IdentityCall) -> Result<Value> {
    call.input.no_body()?;
    Ok(find(store, call)?.1.fields)
}

pub fn update(store: &mut Store, call: &mut IdentityCall) -> Result<Value> {
    let (body, (key, found)) = (call.body("serviceAccount updateMask")?, find(store, call)?);
    let (given, mask) = (&body["serviceAccount"], text(&body["updateMask"]));
    check_lengths(given, &LENGTHS)?;
    let echo = patched(&json!({"name": found.fields["name"]}), given, mask, FIELDS)?;
    store.objects.put(key, Object { fields: patched(&found.fields, given, mask, FIELDS)?, ..found });
    Ok(echo)
}

fn switch(store: &mut Store, call: &IdentityCall, is_disabled: bool) -> Result<Value> {
    call.input.body::<Empty>()?;
    let (key, mut found) = find(store, call)?;
    found.fields["disabled"] = is_disabled.into();
    store.objects.put(key, found);
    Ok(json!({}))
}

pub fn enable(store: &mut Store, call: &mut IdentityCall) -> Result<Value> {
    switch(store, call, false)
}

pub fn disable(store: &mut Store, call: &mut IdentityCall) -> Result<Value> {
    switch(store, call, true)
}

/// Stores an account that has been deleted or undeleted, and respells its grants.
fn cross_over(store: &mut Store, key: String, account: Object) {
    let mut spellings = policy::spellings(text(&account.fields["email"]), text(&account.fields["uniqueId"]));
    if account.deleted.is_none() {
        spellings.reverse();
    }
    store.respell_member(&spellings);
    store.respelt = Some(spellings);
    store.objects.put(key, account);
}

pub fn delete(store: &mut Store, call: &mut IdentityCall) -> Result<Value> {
    call.input.no_body()?;
    let ((key, found), now) = (find(store, call)?, call.env.now);
    cross_over(store, key, Object { deleted: Some(now), end: Some(after(now, 30 * DAY)), ..found });
    Ok(json!({}))
}

pub fn undelete(store: &mut Store, call: &mut IdentityCall) -> Result<Value> {
    call.input.body::<Empty>()?;
    let found = store.objects.get(&call.name).cloned().ok_or_else(unknown)?;
    if all(store, &call.name)
        .iter()
        .any(|(_, it)| it.deleted.is_none() && it.fields["email"] == found.fields["email"])
    {
        return Err(Error::precondition("A service account with this address is active.").guessed());
    }
    let reply = json!({"restoredAccount": found.fields});
    cross_over(store, call.name.clone(), Object { deleted: None, end: None, since: call.env.now, ..found });
    Ok(reply)
}

/// The policy of an account that is not there is forbidden.
fn holder(store: &mut Store, call: &IdentityCall, permission: &str) -> Result<String> {
    Ok(find(store, call).map_err(|_| Error::denied(permission, &call.name))?.0)
}

pub fn get_policy(store: &mut Store, call: &mut IdentityCall) -> Result<Value> {
    let version = call.input.scalar("options.requestedPolicyVersion")?;
    call.input.no_body()?;
    let holder = holder(store, call, "iam.serviceAccounts.getIamPolicy")?;
    store.get_policy(&holder, version, call.env)
}

pub fn set_policy(store: &mut Store, call: &mut IdentityCall) -> Result<Value> {
    let holder = holder(store, call, "iam.serviceAccounts.setIamPolicy")?;
    store.set_policy(&holder, call, |_| Ok(()))
}
