//! Cancels a key's deletion, which leaves it disabled, and enables it again.

use std::time::Duration;

use serde::de::IgnoredAny;
use serde_json::json;
use steady_core::error::Result;
use steady_core::net::{Progress, confirm, retry, wait_until};
use steady_core::resource::{Found, Op, Past, Resource, Restorable, Seen, Survey};

use super::api::{self, Metadata};
use super::{Inputs, Key, Outputs, time};
use crate::client::Client;
use crate::endpoints::Product;
use crate::errors::{lag, says};
use crate::optional::Optional;
use crate::regional::RegionalId;
use crate::tags::{self, Tagged};

/// How long KMS may refuse to enable a key whose deletion it has cancelled.
const CANCEL_LAG: Duration = Duration::from_mins(5);

impl Restorable for Key {
    async fn survey(op: &Op<'_, Self>, id: &RegionalId, past: &Past) -> Result<Option<Survey>> {
        let kms = client(op, id, past).await?;
        // A stale read of a key that has just been deleted would leave it counting down.
        let is_live =
            |key: &Option<Metadata>| past.holder.is_none() && key.as_ref().is_some_and(|it| !it.is_ending());
        let Some(key) = confirm(op.cx, Self::TIMING.read_lag, is_live, || api::describe(&kms)).await? else {
            return Ok(None);
        };
        let all_tags = api::tags(&kms).await.optional(false)?.unwrap_or_default();
        let is_half_back = past.holder.is_none() && !key.enabled && was_enabled(past);
        let facts = Tagged::default().facts(tags::mark(&all_tags), None);
        Ok(Some(Survey {
            due: (key.is_ending() || is_half_back).then(|| "the key".into()),
            deadline: time(key.deletion_date),
            ..Survey::of(Found { facts, ended: key.is_ending(), seen: Seen::default() })
        }))
    }

    async fn restore(
        op: &Op<'_, Self>,
        id: &RegionalId,
        past: &Past,
        survey: &Survey,
        _had: &Inputs,
    ) -> Result<()> {
        let kms = &client(op, id, past).await?;
        let params = json!({"KeyId": kms.subject});
        if survey.found.ended {
            match kms.call::<IgnoredAny>("CancelKeyDeletion", params.clone()).await {
                Err(error) if says(&error, "is not pending deletion") => {}
                cancelled => drop(cancelled?),
            }
        }
        if was_enabled(past) {
            let may_lag =
                |error| if says(&error, "is pending deletion") { lag(error, CANCEL_LAG) } else { error };
            retry(op.cx, || async { kms.attempt::<IgnoredAny>("EnableKey", &params).await.map_err(may_lag) })
                .await?;
        }
        let look = || async {
            Ok(match api::describe(kms).await? {
                Some(key) if !key.is_ending() && key.enabled >= was_enabled(past) => Progress::Done(()),
                _ => Progress::Waiting("KMS to show the key as restored".into()),
            })
        };
        wait_until(op.cx, look).await
    }
}

fn was_enabled(past: &Past) -> bool {
    past.keeper().outputs.get(Outputs::IS_ENABLED) != Some(false)
}

async fn client<'a>(op: &'a Op<'_, Key>, id: &RegionalId, past: &Past) -> Result<Client<'a>> {
    let region = id.region(&op.api, op.cx, Some(&past.entry)).await?;
    Ok(op.api.client(op.cx, Product::Kms, Some(&region), id))
}
