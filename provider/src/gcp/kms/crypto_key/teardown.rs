//! Deletes a key: ends with rotation off and no live version, whatever it finds on the way.

use std::future::ready;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};

use futures_util::{StreamExt, TryFutureExt};

use super::update::set_rotation;
use super::{CryptoKey, RELEASED, facts, is_released, mark};
use crate::error::{OrGone, Result};
use crate::gcp::errors::PERMISSION_DENIED;
use crate::gcp::kms::census::Census;
use crate::gcp::kms::names::CryptoKeyName;
use crate::gcp::kms::wire::{Fields, Key, Stage, Version};
use crate::gcp::labels;
use crate::net::{Progress, wait_until};
use crate::resource::{Deletion, Op, Prior};
use crate::sync::lock;

const CONCURRENT_DESTROYS: usize = 8;
const DESTROYS_PER_STATUS: usize = 50;

enum Pass {
    /// Nothing was left to do.
    Clean(Box<(Key, Census)>),
    Worked,
    Pending(String),
    Stopped(Deletion),
}

pub async fn tear_down(op: &Op<'_, CryptoKey>, id: &CryptoKeyName, prior: &Prior) -> Result<Deletion> {
    // The first pass is never the last: its reads may be stale, and a version may be minted behind it.
    if let Pass::Stopped(deletion) = pass(op, id, prior).await? {
        return Ok(deletion);
    }
    let look = || async {
        Ok(match pass(op, id, prior).await? {
            Pass::Stopped(deletion) => Progress::Done(deletion),
            Pass::Worked => Progress::Waiting("a look that finds nothing live".into()),
            Pass::Pending(subject) => Progress::Waiting(subject),
            Pass::Clean(found) => Progress::Done(conclude(op, id, &found.0, &found.1).await?),
        })
    };
    wait_until(op.cx, look).await
}

async fn pass(op: &Op<'_, CryptoKey>, id: &CryptoKeyName, prior: &Prior) -> Result<Pass> {
    let Some(key) = op.api.key(op.cx, id).await.or_gone()? else {
        return Ok(Pass::Stopped(Deletion::Absent));
    };
    if !prior.owns(&facts(&key)) {
        return Ok(Pass::Stopped(Deletion::Foreign));
    }
    if key.rotates() {
        let mut fields = Fields::default();
        set_rotation(&mut fields, None, op.run.now())?;
        op.api.patch_key(op.cx, id, fields).await?;
    }

    let (census, destroyed, failure) =
        (&Mutex::new(Census::default()), &AtomicUsize::new(0), &OnceLock::new());
    let visit = |version: Version| async move {
        if version.stage() != Stage::Live {
            lock(census).count(&version);
            return Ok(());
        }
        op.api.end_version(op.cx, &id.version(version.number)).await?;
        let count = destroyed.fetch_add(1, Ordering::Relaxed) + 1;
        if count.is_multiple_of(DESTROYS_PER_STATUS) {
            op.cx.report.status(format!("{count} versions scheduled for destruction"));
        }
        Ok(())
    };
    // After a failure the destroys under way still finish, so that none stops with a version disabled.
    op.api
        .every_version(op.cx, id)
        .take_while(|_| ready(failure.get().is_none()))
        .for_each_concurrent(CONCURRENT_DESTROYS, |version| async move {
            if let Err(error) = ready(version).and_then(visit).await {
                failure.get_or_init(|| error);
            }
        })
        .await;
    failure.get().cloned().map_or(Ok(()), Err)?;

    let census = std::mem::take(&mut *lock(census));
    let worked = key.rotates() || destroyed.load(Ordering::Relaxed) > 0;
    Ok(match (&census.living, key.primary.clone().filter(|primary| !primary.is_dead())) {
        (Some(version), _) => Pass::Pending(format!("version {} to leave {}", version.number, version.state)),
        _ if worked => Pass::Worked,
        // The key and its list disagree, and only the version itself can settle that.
        (None, Some(primary)) => visit(primary).await.map(|()| Pass::Worked)?,
        (None, None) => Pass::Clean(Box::new((key, census))),
    })
}

async fn conclude(
    op: &Op<'_, CryptoKey>,
    id: &CryptoKeyName,
    key: &Key,
    census: &Census,
) -> Result<Deletion> {
    // Also a key that reads as released, because that read may predate its reuse.
    let remains = match census.highest > 0 || release(op, id, key).await? || is_released(key) {
        true => "The key and its IAM grants remain, and the next `pulumi up` reuses them.",
        false => "The key remains. It could not be labelled as free, so to use it again, import it.",
    };
    op.cx
        .report
        .info(format!("{id} has no live version and does not rotate. {} {remains}", census.outlook()));
    Ok(Deletion::Done)
}

/// Marks a key without versions as free for reuse. A key that still had our mark would block the
/// next `up`, so only an unmarked one may go without.
async fn release(op: &Op<'_, CryptoKey>, id: &CryptoKeyName, key: &Key) -> Result<bool> {
    if !op.settings().owner_mark {
        return Ok(false);
    }
    let mut fields = Fields::default();
    fields.set("labels", Some(labels::with_mark(key.labels.clone(), Some(RELEASED))));
    match op.api.patch_key(op.cx, id, fields).await {
        Err(error) if error.has_code(PERMISSION_DENIED) => match mark(key) {
            None => Ok(false),
            Some(_) => Err(error.advise(
                "The key is empty, and only its owner mark is left to remove. \
                 To leave that, set `deletionPolicy` to ABANDON.",
            )),
        },
        other => other.map(|_| true),
    }
}
