//! CreateKey takes neither a name nor a token, so after an unclear reply only the owner mark can
//! find the key.

use std::collections::HashSet;
use std::sync::Mutex;
use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;
use steady_core::error::{Error, Kind, OrGone, Result};
use steady_core::sync::lock;

use super::api::{self, Metadata};
use crate::client::Client;
use crate::errors::is_denied;
use crate::tags;

/// A search that gives up too early makes a second key.
pub const LAG: Duration = Duration::from_secs(30);

/// A key that is older than the create by more than any clock is wrong cannot be ours.
const CLOCK_MARGIN_SECONDS: f64 = 24.0 * 3600.0;

pub struct Search {
    earliest: f64,
    /// So that each look after the first costs little more than the list.
    ruled_out: Mutex<HashSet<String>>,
}

impl Search {
    pub fn since(now: Timestamp) -> Self {
        Self { earliest: now.as_duration().as_secs_f64() - CLOCK_MARGIN_SECONDS, ..Self::among_all() }
    }

    pub fn among_all() -> Self {
        Self { earliest: 0.0, ruled_out: Mutex::default() }
    }

    /// One look, which gives the newest first and ends at a key with the right mark. A refusal that may
    /// have hidden the key is [`Kind::NotVisibleYet`], because it may as well be about another's key.
    pub async fn look(
        &self,
        kms: &Client<'_>,
        is_alike: impl Fn(&Metadata) -> bool,
        is_our_mark: impl Fn(Option<&str>) -> bool,
    ) -> Result<Vec<Metadata>> {
        #[derive(Deserialize)]
        struct Page {
            keys: Vec<Listed>,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Listed {
            key_id: String,
        }
        let mut unmarked = Vec::new();
        let (mut undescribed, mut unread, mut described_any) = (None, None, false);
        for Listed { key_id } in kms.list("ListKeys", json!({"Limit": 1000}), |page: Page| page.keys).await? {
            if lock(&self.ruled_out).contains(&key_id) {
                described_any = true;
                continue;
            }
            let kms = kms.about(&key_id);
            let Some(key) = noting_denial(api::describe(&kms).await, &mut undescribed)? else { continue };
            described_any = true;
            if key.creation_date >= self.earliest
                && key.key_manager.as_deref() != Some("AWS")
                && !key.is_ending()
                && is_alike(&key)
            {
                let tags = noting_denial(api::tags(&kms).await.or_gone(), &mut unread)?.unwrap_or_default();
                match tags::mark(&tags) {
                    found @ Some(_) if is_our_mark(found) => return Ok(vec![key]),
                    Some(_) => {}
                    // Tags can lag behind their key.
                    None => {
                        unmarked.extend(is_our_mark(None).then_some(key));
                        continue;
                    }
                }
            }
            lock(&self.ruled_out).insert(key_id);
        }
        // Most accounts have keys that deny everything, so those count only if all do.
        let refusal = unread.or(undescribed.filter(|_| !described_any));
        unmarked.sort_by(|one, other| other.creation_date.total_cmp(&one.creation_date));
        refusal
            .filter(|_| unmarked.is_empty())
            .map_or(Ok(unmarked), |refusal| Err(refusal.with_kind(Kind::NotVisibleYet)))
    }
}

fn noting_denial<T>(read: Result<Option<T>>, denial: &mut Option<Error>) -> Result<Option<T>> {
    match read {
        Err(error) if is_denied(&error) => *denial = Some(error),
        other => return other,
    }
    Ok(None)
}
