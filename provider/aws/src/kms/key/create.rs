//! Creates a key.

use serde_json::json;
use steady_core::error::{Error, OrGone, Result};
use steady_core::net::{confirm, create_once};
use steady_core::resource::{Lead, Op, StateOf};
use steady_core::value::from_typed;

use super::api::{self, Described, Metadata};
use super::search::{self, Search};
use super::update::set_rotation;
use super::{Inputs, Key, state};
use crate::endpoints::Product;
use crate::formats::PolicyDocument;
use crate::kms::settling;
use crate::optional::Optional;
use crate::regional::import_id;
use crate::tags::Tagged;

pub async fn create(op: &Op<'_, Key>, want: &Inputs) -> Result<StateOf<Key>> {
    let region = op.api.region(op.cx, want.region.as_ref()).await?;
    let kms = &op.api.client(op.cx, Product::Kms, Some(&region), "a new key");
    let (mark, tagged) = Tagged::fresh(op, &want.tags)?;
    let all_tags = api::wire_tags(&tagged.with_mark(mark.as_deref()));
    let params = json!({
        "Description": want.description,
        "Policy": want.policy.as_ref().map(PolicyDocument::to_wire),
        "KeyUsage": want.key_usage,
        "KeySpec": want.customer_master_key_spec,
        "MultiRegion": want.multi_region,
        "BypassPolicyLockoutSafetyCheck": want.bypass_policy_lockout_safety_check,
        "Tags": (!all_tags.is_empty()).then_some(all_tags),
    });
    let search = &Search::since(op.run.now());
    let send = || async {
        Ok(kms
            .attempt_with_principals::<Described>("CreateKey", &params, want.policy.as_ref())
            .await?
            .key_metadata)
    };
    let ours = mark.as_deref();
    let find = |cx| async move {
        let unmarked =
            || Error::permanent("without an owner mark (`ownerMark`), nothing tells it from other keys");
        let ours = ours.ok_or_else(unmarked)?;
        Ok(search.look(&kms.within(cx), |_| true, |mark| mark == Some(ours)).await?.pop())
    };
    let key = create_once(op.cx, format!("A new key in {region}"), search::LAG, send, find).await?;

    let kms = &kms.about(&key.key_id);
    let mut created = state(key, region, want.policy.clone().unwrap_or_default(), tagged, mark.as_deref());
    op.exists(&created)?;
    let policy = kms.visible(|| async { api::policy(kms).await.optional(false).or_gone() }).await?;
    created.outputs.policy = want.policy.clone().or(policy).unwrap_or_default();
    op.exists(&created)?;
    let at_first = from_typed(&created.outputs)?;
    if want.enable_key_rotation {
        set_rotation(kms, &mut created.outputs, want).await?;
        op.exists(&created)?;
    }
    if !want.is_enabled {
        kms.write("DisableKey", json!({"KeyId": kms.subject})).await?;
        created.outputs.is_enabled = false;
    }
    settling::noted(op, &at_first, created)
}

/// The time of a killed create is not known, so every key of the region is looked at.
pub async fn locate(op: &Op<'_, Key>, want: &Inputs) -> Result<Vec<Lead>> {
    let region = op.api.region(op.cx, want.region.as_ref()).await?;
    let kms = &op.api.client(op.cx, Product::Kms, Some(&region), "a new key");
    let is_alike = |key: &Metadata| {
        key.description == want.description.as_deref().unwrap_or_default() && key.key_usage == want.key_usage
    };
    let search = &Search::among_all();
    let look = || search.look(kms, is_alike, |mark| op.would_mark(mark));
    let keys = confirm(op.cx, search::LAG, Vec::is_empty, look).await?;
    Ok(keys.iter().map(|key| Lead::at(import_id(&key.key_id, want.region.as_ref()))).collect())
}
