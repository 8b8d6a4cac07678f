//! Updates a key. Its reads can flip back to old values, so the outputs follow the writes.

use serde::de::IgnoredAny;
use serde_json::json;
use steady_core::error::{Kind, OrGone, Result};
use steady_core::net::retry;
use steady_core::resource::{Change, Op, StateOf};

use super::api::{self, POLICY_NAME};
use super::{Inputs, Key, Outputs};
use crate::client::{Client, missing_is_lag};
use crate::endpoints::Product;
use crate::tags::retag;

/// Rotation can be switched only on an enabled key, so enabling comes first and disabling last.
pub async fn update(
    op: &Op<'_, Key>,
    mut live: StateOf<Key>,
    change: &Change<'_, Inputs>,
) -> Result<StateOf<Key>> {
    let kms = op.api.client(op.cx, Product::Kms, Some(&live.outputs.region), &live.id);
    let (id, want) = (&kms.subject, &change.want);
    let rotates =
        change.touches(Inputs::ENABLE_KEY_ROTATION) || change.touches(Inputs::ROTATION_PERIOD_IN_DAYS);
    let switches = change.touches(Inputs::IS_ENABLED);

    if (switches && want.is_enabled) || (rotates && !want.is_enabled) {
        // So that the next diff disables it again, should this update not get that far.
        live.outputs.is_enabled = true;
        op.exists(&live)?;
        kms.write("EnableKey", json!({"KeyId": id})).await?;
    }
    let rotated = if rotates { set_rotation(&kms, &mut live.outputs, want).await } else { Ok(()) };
    if !want.is_enabled && (switches || rotates) {
        kms.write("DisableKey", json!({"KeyId": id})).await?;
    }
    rotated?;
    live.outputs.is_enabled = want.is_enabled;

    if let Some(description) = want.description.as_ref().filter(|_| change.touches(Inputs::DESCRIPTION)) {
        kms.write("UpdateKeyDescription", json!({"KeyId": id, "Description": description})).await?;
        live.outputs.description = description.clone();
    }
    if let Some(policy) = want.policy.as_ref().filter(|_| change.touches(Inputs::POLICY)) {
        let params = json!({
            "KeyId": id,
            "PolicyName": POLICY_NAME,
            "Policy": policy.to_wire(),
            "BypassPolicyLockoutSafetyCheck": want.bypass_policy_lockout_safety_check,
        });
        let send = || kms.attempt_with_principals::<IgnoredAny>("PutKeyPolicy", &params, Some(policy));
        retry(op.cx, || async { send().await.map_err(missing_is_lag) }).await?;
        live.outputs.policy = policy.clone();
    }
    let edit = retag!(op, live, change);
    if !edit.remove.is_empty() {
        kms.write("UntagResource", json!({"KeyId": id, "TagKeys": edit.remove})).await?;
    }
    if !edit.set.is_empty() {
        kms.write("TagResource", json!({"KeyId": id, "Tags": api::wire_tags(&edit.set)})).await?;
    }
    Ok(live)
}

/// For a key that is enabled, whatever KMS says for the moment.
pub async fn set_rotation(kms: &Client<'_>, key: &mut Outputs, want: &Inputs) -> Result<()> {
    let (action, days) = match want.enable_key_rotation {
        true => ("EnableKeyRotation", want.rotation_period_in_days),
        false => ("DisableKeyRotation", None),
    };
    let params = json!({"KeyId": kms.subject, "RotationPeriodInDays": days});
    let send = || async {
        let sent = kms.attempt::<IgnoredAny>(action, &params).await;
        sent.map_err(
            |error| if error.has_code("DisabledException") { error.with_kind(Kind::Gone) } else { error },
        )
        .map_err(missing_is_lag)
    };
    retry(&kms.cx, send).await?;
    key.rotation_period_in_days = match days {
        None if want.enable_key_rotation => {
            Some(kms.visible(|| async { Ok(api::rotation(kms).await.or_gone()?.flatten()) }).await?)
        }
        days => days,
    };
    key.enable_key_rotation = want.enable_key_rotation;
    Ok(())
}
