//! CreateKey takes neither a name nor a token, so after an unclear reply only the owner mark can
//! find the key.

use std::collections::HashSet;
use std::sync::Mutex;
use std::time::Duration;

use serde::Deserialize;
use serde_json::json;

use super::api::{self, Described, Metadata};
use super::update::set_rotation;
use super::{Inputs, Key, state};
use crate::aws::client::Client;
use crate::aws::endpoints::Product;
use crate::aws::errors::is_denied;
use crate::aws::formats::PolicyDocument;
use crate::aws::tags::{self, Tagged};
use crate::error::{Error, OrGone, Result};
use crate::net::create_once;
use crate::resource::{Op, StateOf};
use crate::sync::lock;

/// A search that gives up too early makes a second key.
const SEARCH_LAG: Duration = Duration::from_secs(30);

/// A key that is older than the create by more than any clock is wrong cannot be ours.
const CLOCK_MARGIN_SECONDS: f64 = 24.0 * 3600.0;

pub async fn create(op: &Op<'_, Key>, want: &Inputs) -> Result<StateOf<Key>> {
    let region = op.api.region(op.cx, want.region.as_ref()).await?;
    let kms = &op.api.client(op.cx, Product::Kms, Some(&region), "a new key");
    let (mark, tagged) = (op.new_mark()?, Tagged::new(&want.tags, op.settings()));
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
    let search = &Search {
        mark: mark.as_deref(),
        earliest: op.run.now().as_duration().as_secs_f64() - CLOCK_MARGIN_SECONDS,
        ruled_out: Mutex::default(),
    };
    let send = || async {
        Ok(kms
            .attempt_with_principals::<Described>("CreateKey", &params, want.policy.as_ref())
            .await?
            .key_metadata)
    };
    let find = |cx| async move { search.run(&kms.within(cx)).await };
    let key = create_once(op.cx, format!("A new key in {region}"), SEARCH_LAG, send, find).await?;

    let kms = &kms.about(&key.key_id);
    let mut created = state(key, region, want.policy.clone().unwrap_or_default(), tagged, mark.as_deref());
    op.exists(&created)?;
    let policy = kms.visible(|| async { api::policy(kms).await.or_gone() }).await?;
    created.outputs.policy = want.policy.clone().unwrap_or(policy);
    op.exists(&created)?;
    if want.enable_key_rotation {
        set_rotation(kms, &mut created.outputs, want).await?;
        op.exists(&created)?;
    }
    if !want.is_enabled {
        kms.write("DisableKey", json!({"KeyId": kms.subject})).await?;
        created.outputs.is_enabled = false;
    }
    Ok(created)
}

struct Search<'a> {
    mark: Option<&'a str>,
    earliest: f64,
    /// So that each look after the first costs little more than the list.
    ruled_out: Mutex<HashSet<String>>,
}

impl Search<'_> {
    async fn run(&self, kms: &Client<'_>) -> Result<Option<Metadata>> {
        #[derive(Deserialize)]
        struct Page {
            keys: Vec<Listed>,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Listed {
            key_id: String,
        }
        let mark = self
            .mark
            .ok_or_else(|| Error::permanent("without `ownerMark`, nothing tells it from other keys"))?;
        for Listed { key_id } in kms.list("ListKeys", json!({"Limit": 1000}), |page: Page| page.keys).await? {
            if lock(&self.ruled_out).contains(&key_id) {
                continue;
            }
            let kms = kms.about(&key_id);
            let is_another = match api::describe(&kms).await {
                Err(error) if is_denied(&error) => false,
                Err(error) => return Err(error),
                Ok(None) => false,
                Ok(Some(key))
                    if key.creation_date < self.earliest || key.key_manager.as_deref() == Some("AWS") =>
                {
                    true
                }
                Ok(Some(key)) => match tags::mark(&api::tags(&kms).await.or_gone()?.unwrap_or_default()) {
                    Some(found) if found == mark => return Ok(Some(key)),
                    found => found.is_some(),
                },
            };
            lock(&self.ruled_out).extend(is_another.then_some(key_id));
        }
        Ok(None)
    }
}
