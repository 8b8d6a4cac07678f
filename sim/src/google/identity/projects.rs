//! Projects. Every one exists, and has one policy.

use serde_json::{Value, json};

use super::store::{number_of, project_in};
use super::{IdentityCall, Store};
use crate::google::error::{Result, require};

pub fn get(_: &mut Store, call: &mut IdentityCall) -> Result<Value> {
    call.input.no_body()?;
    let id = project_in(&call.name);
    Ok(json!({
        "projectId": id, "projectNumber": number_of(id), "name": id, "lifecycleState": "ACTIVE",
        "parent": {"type": "organization", "id": "1"}, "labels": {"simulated": "true"},
    }))
}

pub fn get_billing(_: &mut Store, call: &mut IdentityCall) -> Result<Value> {
    call.input.no_body()?;
    let (name, account) = (format!("{}/billingInfo", call.name), "billingAccounts/000000-000000-000001");
    Ok(
        json!({"name": name, "projectId": project_in(&call.name), "billingAccountName": account, "billingEnabled": true}),
    )
}

pub fn get_policy(store: &mut Store, call: &mut IdentityCall) -> Result<Value> {
    let version = call.body("options")?["options"]["requestedPolicyVersion"].as_i64();
    store.get_policy(&call.name, version.unwrap_or(0), call.env)
}

pub fn set_policy(store: &mut Store, call: &mut IdentityCall) -> Result<Value> {
    store.set_policy(&call.name, call, |policy| {
        let is_public =
            policy.bindings.iter().flat_map(|it| &it.members).any(|member| member.starts_with("all"));
        require(!is_public, "Policy members allUsers and allAuthenticatedUsers are not allowed on a project.")
    })
}
