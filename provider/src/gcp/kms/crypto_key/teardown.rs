//! Deletes a key: ends with rotation off and no live version, whatever it finds on the way.
//!
//! The state learns nothing from a failed delete. So the version that keeps the key working goes
//! last, a failure before it starts the rotation again, and a failed read after it is no failure.

use std::future::ready;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use futures_util::{StreamExt, TryFutureExt};

use super::update::set_rotation;
use super::{CryptoKey, Notes, RELEASED, facts, is_emptied, is_released, mark, notes};
use crate::error::{Error, OrGone, Result};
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

/// How long past a deadline or Cancel the rotation may be started again.
const UNDO_OVERTIME: Duration = Duration::from_secs(25);

const REUSABLE: &str = "The key and its IAM grants remain, and the next `pulumi up` reuses them.";

enum Pass {
    /// Nothing was left to do.
    Clean(Box<(Key, Census)>),
    Worked,
    Pending(String),
    Stopped(Deletion),
}

struct Teardown<'a> {
    op: &'a Op<'a, CryptoKey>,
    id: &'a CryptoKeyName,
    prior: &'a Prior,
    /// The write that brings back the schedule that was stopped.
    schedule: OnceLock<Fields>,
    /// Set while every version that has been seen is dead, and the last died here.
    emptied: Mutex<Option<Census>>,
}

pub async fn tear_down(op: &Op<'_, CryptoKey>, id: &CryptoKeyName, prior: &Prior) -> Result<Deletion> {
    let teardown = Teardown { op, id, prior, schedule: OnceLock::new(), emptied: Mutex::default() };
    match teardown.run().await {
        Err(error) => teardown.after_failure(error).await,
        done => done,
    }
}

impl Teardown<'_> {
    async fn run(&self) -> Result<Deletion> {
        // The first pass is never the last: its reads may be stale, and a version may be minted behind it.
        if let Pass::Stopped(deletion) = self.pass().await? {
            return Ok(deletion);
        }
        let look = || async {
            Ok(match self.pass().await? {
                Pass::Stopped(deletion) => Progress::Done(deletion),
                Pass::Worked => Progress::Waiting("a look that finds nothing live".into()),
                Pass::Pending(subject) => Progress::Waiting(subject),
                Pass::Clean(found) => Progress::Done(self.conclude(&found.0, &found.1).await?),
            })
        };
        wait_until(self.op.cx, look).await
    }

    /// Each pass checks the mark, because another stack may reuse the key as soon as it is empty.
    async fn pass(&self) -> Result<Pass> {
        let Self { op, id, prior, .. } = *self;
        let Some(key) = op.api.key(op.cx, id).await.or_gone()? else {
            return Ok(Pass::Stopped(Deletion::Absent));
        };
        if !prior.owns(&facts(&key)) {
            return Ok(Pass::Stopped(Deletion::Foreign));
        }
        if key.rotates() {
            self.stop_rotation(&key).await?;
        }

        // Also if the list lacks it or says otherwise: only the version itself can settle that.
        let primary = key.primary.as_ref().filter(|primary| !primary.is_dead());
        let (mut census, last) = self.end_all_but_one(primary.map(|primary| primary.number)).await?;
        if let Some(version) = &census.living {
            return Ok(Pass::Pending(format!("version {} to leave {}", version.number, version.state)));
        }
        let Some(last) = last else {
            return Ok(if key.rotates() { Pass::Worked } else { Pass::Clean(Box::new((key, census))) });
        };
        let ended = op.api.end_version(op.cx, &id.version(last)).await?;
        ended.iter().for_each(|ended| census.count(ended));
        *lock(&self.emptied) = Some(census);
        Ok(Pass::Worked)
    }

    async fn stop_rotation(&self, key: &Key) -> Result<()> {
        let (mut stop, mut resume) = (Fields::default(), Fields::default());
        set_rotation(&mut stop, None, self.op.run.now())?;
        resume.set("rotationPeriod", key.rotation_period);
        resume.set("nextRotationTime", key.next_rotation_time);
        self.schedule.get_or_init(|| resume);
        lock(&self.emptied).take();
        self.op.api.patch_key(self.op.cx, self.id, stop).await.map(drop)
    }

    /// Spares the primary, or else the first live version. Gives the others, and its number.
    async fn end_all_but_one(&self, primary: Option<u64>) -> Result<(Census, Option<u64>)> {
        let Self { op, id, .. } = *self;
        let (census, destroyed, failure) =
            (&Mutex::new(Census::default()), &AtomicUsize::new(0), &OnceLock::new());
        let spared = &primary.map_or_else(OnceLock::new, OnceLock::from);
        let visit = |version: Version| async move {
            if !version.is_dead() {
                lock(&self.emptied).take();
            }
            if version.stage() != Stage::Live {
                lock(census).count(&version);
            } else if *spared.get_or_init(|| version.number) != version.number {
                let ended = op.api.end_version(op.cx, &id.version(version.number)).await?;
                ended.iter().for_each(|ended| lock(census).count(ended));
                let count = destroyed.fetch_add(1, Ordering::Relaxed) + 1;
                if count.is_multiple_of(DESTROYS_PER_STATUS) {
                    op.cx.report.status(format!("{count} versions scheduled for destruction"));
                }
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
        Ok((std::mem::take(&mut *lock(census)), spared.get().copied()))
    }

    async fn conclude(&self, key: &Key, census: &Census) -> Result<Deletion> {
        let Self { op, id, prior, .. } = *self;
        let used = census.highest > notes::versions_before(prior.facts.owner.as_deref());
        // Also a key that reads as released, because that read may predate its reuse.
        let remains = match used || release(op, id, key).await? || is_released(key) {
            true => REUSABLE,
            false => "The key remains. It could not be labelled as free, so to use it again, import it.",
        };
        op.cx
            .report
            .info(format!("{id} has no live version and does not rotate. {} {remains}", census.outlook()));
        Ok(Deletion::Done)
    }

    async fn after_failure(&self, error: Error) -> Result<Deletion> {
        let emptied = lock(&self.emptied).take();
        if let Some(census) = emptied {
            self.op.cx.report.warn(format!(
                "{} had no live version and did not rotate at the last look. {} {REUSABLE} \
                 One more look, to confirm that, failed: {error}",
                self.id,
                census.outlook()
            ));
            return Ok(Deletion::Done);
        }
        Err(match self.resume_rotation().await {
            Ok(()) => error,
            Err(_) => error.advise("The key's rotation may have been stopped."),
        })
    }

    /// Not for a key that is empty after all, as when only the reply to the last destroy was lost.
    async fn resume_rotation(&self) -> Result<()> {
        let Self { op, id, prior, .. } = *self;
        let Some(schedule) = self.schedule.get() else { return Ok(()) };
        let cx = &op.cx.with_overtime(UNDO_OVERTIME);
        let key = op.api.key(cx, id).await?;
        let census = op.api.census(cx, id, |census| census.living.is_some()).await?;
        let emptied = is_emptied(&key, &census, Notes::of(&prior.facts).inherited_versions);
        if prior.owns(&facts(&key)) && !key.rotates() && !emptied {
            op.api.patch_key(cx, id, schedule.clone()).await?;
        }
        Ok(())
    }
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
