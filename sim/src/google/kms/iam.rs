//! The IAM policies of rings and keys.

use serde::Deserialize;
use serde_json::{Value, json};

use super::KmsCall;
use super::store::Store;
use crate::google::error::Result;
use crate::google::policy::{self, Policy};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct TestBody {
    permissions: Vec<String>,
}

fn current(store: &Store, name: &str) -> Result<Policy> {
    store.ring_or_key(name)?;
    Ok(store.policies.get(name).cloned().unwrap_or_default())
}

pub fn get(store: &Store, call: &mut KmsCall) -> Result<Value> {
    let version = call.input.scalar("options.requestedPolicyVersion")?;
    call.input.no_body()?;
    policy::get(current(store, call.name)?, version, call.env)
}

pub fn set(store: &mut Store, call: &KmsCall) -> Result<Value> {
    let (stored, reply) =
        policy::set(current(store, call.name)?, &call.input, store.next_serial(), call.identities, call.env)?;
    store.policies.put(call.name.to_owned(), stored);
    Ok(reply)
}

pub fn test_permissions(store: &Store, call: &KmsCall) -> Result<Value> {
    let TestBody { mut permissions } = call.input.body()?;
    let exists = store.ring_or_key(call.name).is_ok();
    permissions.retain(|permission| exists && !call.env.settings.denied_permissions.contains(permission));
    Ok(json!({ "permissions": permissions }))
}

impl Store {
    pub fn respell_member(&mut self, spellings: &[String; 2]) {
        let revision = self.next_serial();
        policy::respell(&mut self.policies, spellings, revision);
    }
}
