//! Deletes a key: ends with no live version, and with rotation off unless a policy forbids that.
//!
//! The state learns nothing from a failed delete. So the version that keeps the key working goes
//! last, a failure before it starts the rotation again, and a failed read after it is no failure.

use std::future::ready;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use futures_util::{StreamExt, TryFutureExt};
use steady_core::error::{Error, OrGone, Result};
use steady_core::net::{Progress, wait_until};
use steady_core::resource::{Deletion, Op, Prior};
use steady_core::sync::lock;

use super::release::{is_released, release};
use super::update::set_rotation;
use super::{CryptoKey, Notes, facts, is_emptied, mark, notes};
use crate::errors::{PERMISSION_DENIED, is_refusal};
use crate::formats::kms::CryptoKeyName;
use crate::kms::census::{Census, to_the_minute};
use crate::kms::wire::{Fields, Key, Stage, Version};

const CONCURRENT_DESTROYS: usize = 8;
const DESTROYS_PER_STATUS: usize = 50;

/// How long past a deadline or Cancel the rotation may be started again, or the key be labelled as free.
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
    /// The key, and the refusal to stop its rotation.
    unstoppable: OnceLock<(Key, Error)>,
    /// Set while every version that has been seen is dead, and the last died here.
    emptied: Mutex<Option<Census>>,
}

pub async fn tear_down(op: &Op<'_, CryptoKey>, id: &CryptoKeyName, prior: &Prior) -> Result<Deletion> {
    let teardown = Teardown {
        op,
        id,
        prior,
        schedule: OnceLock::new(),
        unstoppable: OnceLock::new(),
        emptied: Mutex::default(),
    };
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
        let stops = key.rotates() && self.unstoppable.get().is_none();
        if stops {
            self.stop_rotation(&key).await?;
        }

        // Also if the list lacks it or says otherwise: only the version itself can settle that.
        let primary = key.primary.as_ref().filter(|primary| !primary.is_dead());
        let (mut census, last) = self.end_all_but_one(primary.map(|primary| primary.number)).await?;
        if let Some(version) = &census.living {
            return Ok(Pass::Pending(format!("version {} to leave {}", version.number, version.state)));
        }
        let Some(last) = last else {
            return Ok(if stops { Pass::Worked } else { Pass::Clean(Box::new((key, census))) });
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
        match self.op.api.patch_key(self.op.cx, self.id, stop).await {
            Err(error) if is_refusal(&error) => {
                self.unstoppable.get_or_init(|| (key.clone(), error));
                Ok(())
            }
            other => other.map(drop),
        }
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
        if let Some((_, refusal)) = self.unstoppable.get().filter(|_| key.rotates()) {
            return Ok(self.leave_rotating(key, census, refusal).await);
        }
        let used = census.highest > notes::versions_before(prior.facts.owner.as_deref());
        // Also a key that reads as released, because that read may predate its reuse.
        let remains = match used || self.release_unused(key, census).await? || is_released(key) {
            true => REUSABLE,
            false => "The key remains. It could not be labelled as free, so to use it again, import it.",
        };
        census.tell(&op.cx.report, format!("{id} has no live version and does not rotate. {remains}"));
        Ok(Deletion::Done)
    }

    /// A key that still had our mark would block the next `up`, so only an unmarked one may go
    /// without the label.
    async fn release_unused(&self, key: &Key, census: &Census) -> Result<bool> {
        match release(self.op, self.op.cx, self.id, key, census).await {
            Err(error) if error.has_code(PERMISSION_DENIED) || is_refusal(&error) => match mark(key) {
                None => Ok(false),
                Some(_) => Err(error.advise(
                    "The key is empty, and only its owner mark is left to remove. \
                     To leave that, set `deletionPolicy` to ABANDON.",
                )),
            },
            other => other,
        }
    }

    async fn leave_rotating(&self, key: &Key, census: &Census, refusal: &Error) -> Deletion {
        let Self { op, id, .. } = *self;
        let remains = match release(op, &op.cx.with_overtime(UNDO_OVERTIME), id, key, census).await {
            Ok(true) => REUSABLE.into(),
            Ok(false) if mark(key).is_none() => format!("{REUSABLE} Once it has rotated, import it instead."),
            Ok(false) => "To use it again, import it.".into(),
            Err(error) => format!("To use it again, import it, as it could not be labelled as free: {error}"),
        };
        let next = key.next_rotation_time.map_or_else(|| "its next rotation".into(), to_the_minute);
        let period =
            key.rotation_period.map(|period| format!(", and another every {period}")).unwrap_or_default();
        op.cx.report.warn(format!(
            "{id} has no live version, but goes on rotating: it gets a live version at {next}{period}, which \
             Google bills. To stop that, have the key exempted from the policy, and remove its schedule. {} \
             {remains} The refusal was: {refusal}",
            census.outlook()
        ));
        Deletion::Done
    }

    async fn after_failure(&self, error: Error) -> Result<Deletion> {
        let emptied = lock(&self.emptied).take();
        if let Some(census) = emptied {
            if let Some((key, refusal)) = self.unstoppable.get() {
                return Ok(self.leave_rotating(key, &census, refusal).await);
            }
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
