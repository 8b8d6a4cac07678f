//! The labels that say that a deleted key is free, where its versions cannot.

use steady_core::context::Context;
use steady_core::error::Result;
use steady_core::ownership::OWNER_LABEL;
use steady_core::resource::Op;

use super::CryptoKey;
use crate::formats::kms::CryptoKeyName;
use crate::kms::census::Census;
use crate::kms::wire::{Fields, Key};
use crate::labels;

/// The owner mark of a deleted key that has no versions. Nothing else would tell it from a key that
/// a stack still holds. That of a key which goes on rotating ends in the number of its last version.
const RELEASED: &str = "none";

pub fn is_released(key: &Key) -> bool {
    key.labels.get(OWNER_LABEL).is_some_and(|mark| mark == RELEASED) || left_rotating_after(key).is_some()
}

pub fn left_rotating_after(key: &Key) -> Option<u64> {
    key.labels.get(OWNER_LABEL)?.strip_prefix(RELEASED)?.strip_prefix('-')?.parse().ok()
}

/// Whether only rotation has touched the key since a delete left it rotating. A restored version is
/// an old one, and one that somebody adds is not the primary.
pub fn has_only_rotated(key: &Key, census: &Census) -> bool {
    let primary = key.primary.as_ref().map(|primary| primary.number);
    left_rotating_after(key).is_some_and(|last| census.oldest_living.is_none_or(|oldest| oldest > last))
        && census.living.as_ref().is_none_or(|newest| Some(newest.number) == primary)
}

/// False if owner marks are turned off.
pub async fn release(
    op: &Op<'_, CryptoKey>,
    cx: &Context,
    id: &CryptoKeyName,
    key: &Key,
    census: &Census,
) -> Result<bool> {
    if !op.settings().owner_mark {
        return Ok(false);
    }
    let mark = if key.rotates() { format!("{RELEASED}-{}", census.highest) } else { RELEASED.into() };
    let mut fields = Fields::default();
    fields.set("labels", Some(labels::with_mark(key.labels.clone(), Some(&mark))));
    op.api.patch_key(cx, id, fields).await.map(|_| true)
}
