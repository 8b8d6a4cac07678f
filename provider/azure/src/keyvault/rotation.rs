//! A key's rotation policy.

use http::Method;
use serde_json::json;
use steady_core::context::Context;
use steady_core::error::{Kind, Result};
use steady_core::resource::{Prior, Problems};
use steady_core::value::Properties;

use super::item::Item;
use super::reach::Grant;
use crate::document::Document;
use crate::errors::{UNEXPLAINED, is_withheld};
use crate::types::azure_keyvault::{
    KeyInputs, KeyRotationPolicy as Policy, KeyRotationPolicyAutomatic as Automatic,
};

const DEFAULT_NOTICE: &str = "P30D";

/// Reading it takes a permission that many principals lack, and a cloud that has it. Others get `stored`.
pub async fn read(item: &Item<'_>, cx: &Context, stored: Option<Policy>) -> Result<Option<Policy>> {
    match item
        .call(cx, item.about("read the rotation policy of").below("rotationpolicy"), Grant::Optional)
        .await
    {
        Err(error) if is_withheld(&error) || error.has_code(UNEXPLAINED) || error.kind == Kind::Gone => {
            Ok(stored)
        }
        reply => Ok(policy(&reply?)),
    }
}

pub async fn write(item: &Item<'_>, cx: &Context, wanted: Option<&Policy>) -> Result<Option<Policy>> {
    let action = |kind: &str, trigger| json!({ "action": { "type": kind }, "trigger": trigger });
    let rotate = wanted.and_then(|policy| policy.automatic.as_ref()).map(|when| {
        action("Rotate", json!({ "timeAfterCreate": when.time_after_creation, "timeBeforeExpiry": when.time_before_expiry }))
    });
    let notify = wanted.and_then(|policy| policy.notify_before_expiry.as_ref());
    let actions: Vec<_> = rotate
        .into_iter()
        .chain(notify.map(|period| action("Notify", json!({ "timeBeforeExpiry": period }))))
        .collect();
    let body = json!({ "lifetimeActions": actions, "attributes": { "expiryTime": wanted.map(|policy| &policy.expire_after) } });
    let call = item
        .about("set the rotation policy of")
        .below("rotationpolicy")
        .send(Method::PUT, Document::body(body));
    Ok(policy(&item.call(cx, call, Grant::Awaited).await?))
}

/// The wanted policy, with the notice that the key has if it declares none.
pub fn keeping_notice(wanted: &Policy, had: Option<&Policy>) -> Policy {
    // Key Vault adds the default by itself, also where it may be too long to send.
    let held =
        had.and_then(|had| had.notify_before_expiry.clone()).filter(|it| it.as_str() != DEFAULT_NOTICE);
    Policy { notify_before_expiry: wanted.notify_before_expiry.clone().or(held), ..wanted.clone() }
}

/// Whether the key has a policy after an update to these inputs. It may have been set outside.
pub fn will_have_policy(prior: &Prior, inputs: &Properties) -> bool {
    let declares = |side: &Properties| !side.is_unset(KeyInputs::ROTATION_POLICY);
    declares(inputs) || (declares(&prior.outputs) && !declares(&prior.inputs))
}

/// A key without a policy reads as one that only notifies.
fn policy(reply: &Document) -> Option<Policy> {
    let trigger = |kind| {
        reply.items("/lifetimeActions").find(|action| action.is("/action/type", kind))?.part("/trigger")
    };
    let policy = Policy {
        automatic: trigger("Rotate").map(|when| Automatic {
            time_after_creation: when.optional("/timeAfterCreate"),
            time_before_expiry: when.optional("/timeBeforeExpiry"),
        }),
        expire_after: reply.optional("/attributes/expiryTime"),
        notify_before_expiry: trigger("Notify").and_then(|when| when.optional("/timeBeforeExpiry")),
    };
    Some(policy).filter(|policy| policy.automatic.is_some() || policy.expire_after.is_some())
}

pub fn check(inputs: &Properties, problems: &mut Problems) {
    let problem = match inputs.get(KeyInputs::ROTATION_POLICY) {
        Some(Policy { automatic: None, expire_after: None, .. }) => "must have `automatic` or `expireAfter`",
        Some(Policy { automatic: Some(when), .. })
            if when.time_after_creation.is_some() == when.time_before_expiry.is_some() =>
        {
            "must have exactly one of `timeAfterCreation` and `timeBeforeExpiry` in `automatic`"
        }
        _ => return,
    };
    problems.with(KeyInputs::ROTATION_POLICY, problem);
}
