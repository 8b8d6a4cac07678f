//! The steps in a version's life, which keys and version resources share.

use std::pin::pin;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::{TryStreamExt, future};
use serde_json::Value as Json;
use steady_core::context::Context;
use steady_core::error::{Error, Kind, OrGone, Result};
use steady_core::net::{Progress, Retry, confirm, create_once, retry, wait_until};
use steady_core::sync::lock;

use super::Kms;
use super::api::LIST_LAG;
use super::census::Census;
use super::wire::{Fields, Stage, Version};
use crate::errors::{FAILED_PRECONDITION, PERMISSION_DENIED};
use crate::formats::kms::{CryptoKeyName, VersionName};
use crate::types::gcp_kms::CryptoKeyVersionState;

/// How long a refusal may contradict what a read says. Disabling takes hold gradually.
pub(super) const REFUSAL_PATIENCE: Duration = Duration::from_secs(15);

/// How long past a deadline or Cancel a version may be enabled again.
const UNDO_OVERTIME: Duration = Duration::from_secs(10);

impl Kms {
    /// Adds exactly one version. A version takes no label, so after a lost reply it is known by
    /// being the only new one. `observe` is shown the versions that were there before.
    pub async fn add_version(
        &self,
        cx: &Context,
        key: &CryptoKeyName,
        body: &Json,
        observe: &(dyn Fn(Census) + Sync),
    ) -> Result<Version> {
        let turn = self.newest_version(key);
        let mut newest = cx.until_stopped(turn.lock()).await?;
        let (floor, before, in_doubt) = (*newest, &Mutex::new(Ok(0)), &AtomicBool::new(false));
        let send = || async move {
            // Counted anew for each attempt, so that a long wait lets in no one else's version.
            if !in_doubt.load(Ordering::Relaxed) {
                let highest = match self.census(cx, key, |_| false).await {
                    // Only the search after a lost reply needs it.
                    Err(error) if error.has_code(PERMISSION_DENIED) => Err(error),
                    census => {
                        let census = census?;
                        let highest = census.highest.max(floor);
                        observe(census);
                        Ok(highest)
                    }
                };
                *lock(before) = highest;
            }
            let sent = self.create_version(cx, key, body).await;
            in_doubt.fetch_or(
                sent.as_ref().is_err_and(|error| error.kind == Kind::OutcomeUnknown),
                Ordering::Relaxed,
            );
            sent
        };
        let find = |cx: Context| async move {
            let before = lock(before).clone()?;
            self.only_version_after(&cx, key, before).await
        };
        let version = create_once(cx, format!("A new version of {key}"), LIST_LAG, send, find).await?;
        *newest = version.number;
        Ok(version)
    }

    async fn only_version_after(
        &self,
        cx: &Context,
        key: &CryptoKeyName,
        before: u64,
    ) -> Result<Option<Version>> {
        let made_since =
            |version: &Version| future::ready(version.number > before && version.import_job.is_none());
        let mut new: Vec<_> = self.every_version(cx, key).try_filter(made_since).try_collect().await?;
        if !new.is_empty() {
            // Rotation makes its version the primary, which a create never does.
            let primary = self.key(cx, key).await?.primary.map(|primary| primary.number);
            new.retain(|version| Some(version.number) != primary);
        }
        match new.len() {
            0 | 1 => Ok(new.pop()),
            count => Err(Error::permanent(format!("{count} versions are new, and nothing tells them apart"))),
        }
    }

    /// Waits until a version is no longer pending. `seen` saves a read.
    pub async fn settled(&self, cx: &Context, name: &VersionName, seen: Option<Version>) -> Result<Version> {
        if let Some(version) = seen.filter(|version| version.stage() != Stage::Pending) {
            return Ok(version);
        }
        let look = || async {
            // The version was there a moment ago, so a not-found is lag until proven otherwise.
            let version = retry(cx, || async {
                self.read_or_listed(cx, name).await.map_err(|error| error.maybe_lag(LIST_LAG))
            })
            .await?;
            Ok(match version.stage() {
                Stage::Pending => {
                    Progress::Waiting(format!("version {} to leave {}", name.number, version.state))
                }
                _ => Progress::Done(version),
            })
        };
        wait_until(cx, look).await.inspect(|version| self.recent.note(&name.to_string(), version))
    }

    /// A role may have one of the two permissions only.
    async fn read_or_listed(&self, cx: &Context, name: &VersionName) -> Result<Version> {
        let denied = match self.version(cx, name).await {
            Err(error) if error.has_code(PERMISSION_DENIED) => error,
            other => return other,
        };
        let mut listed =
            pin!(self.versions(cx, &name.key).try_filter(|it| future::ready(it.number == name.number)));
        listed.try_next().await?.ok_or(denied)
    }

    /// Whether setting the state that a version already has succeeds is not documented.
    pub async fn set_state(
        &self,
        cx: &Context,
        name: &VersionName,
        state: &CryptoKeyVersionState,
    ) -> Result<Version> {
        let attempt = || async {
            let mut fields = Fields::default();
            fields.set("state", Some(state));
            let refusal = match self.patch_version(cx, name, fields).await {
                Err(error) if error.has_code(FAILED_PRECONDITION) => error,
                other => return other,
            };
            let version = self.version(cx, name).await?;
            if version.state == state.to_string() || version.is_dead() {
                Ok(version)
            } else {
                Err(refusal.maybe_lag(REFUSAL_PATIENCE))
            }
        };
        retry(cx, attempt).await
    }

    /// Takes a version off the schedule, which leaves it disabled. `seen` is the version as last read.
    pub async fn bring_back(
        &self,
        cx: &Context,
        name: &VersionName,
        seen: &Version,
        enable: bool,
    ) -> Result<()> {
        let attempt = || async {
            match self.restore_version(cx, name).await {
                // An attempt whose reply was lost may have restored it.
                Err(refusal) if refusal.has_code(FAILED_PRECONDITION) => {
                    match self.version(cx, name).await? {
                        version if version.is_dead() => Err(refusal.maybe_lag(REFUSAL_PATIENCE)),
                        version => Ok(version),
                    }
                }
                other => other,
            }
        };
        if seen.is_scheduled() {
            retry(cx, attempt).await?;
        }
        if enable {
            let set = || self.set_state(cx, name, &CryptoKeyVersionState::Enabled);
            ensure_alive(name, &confirm(cx, REFUSAL_PATIENCE, Version::is_dead, set).await?)?;
        }
        Ok(())
    }

    /// Schedules a live version's destruction, judged by the state that it reaches and not by the
    /// reply. Gives the dead version, or `None` if it does not exist.
    pub async fn end_version(&self, cx: &Context, name: &VersionName) -> Result<Option<Version>> {
        // A list has flipped back, unless someone has restored the version.
        if self.recent.has_ended(&name.to_string())
            && let Ok(version) = self.version(cx, name).await
            && version.is_dead()
        {
            return Ok(Some(version));
        }
        let mut disabled = false;
        let error = match self.insist_on_destruction(cx, name, &mut disabled).await {
            Err(error) if disabled => error,
            other => return other,
        };
        // A version that stays must go on working, and no later update would enable it.
        match self.set_state(&cx.with_overtime(UNDO_OVERTIME), name, &CryptoKeyVersionState::Enabled).await {
            Ok(version) if version.is_dead() => Ok(Some(version)),
            Ok(_) => Err(error),
            Err(_) => Err(error.advise(format!("{name} was left disabled."))),
        }
    }

    async fn insist_on_destruction(
        &self,
        cx: &Context,
        name: &VersionName,
        disabled: &mut bool,
    ) -> Result<Option<Version>> {
        let (mut refusals, mut may_disable) = (Retry::default(), true);
        loop {
            let refusal = match self.destroy_version(cx, name).await.or_gone() {
                Err(error) if error.has_code(FAILED_PRECONDITION) => error,
                Ok(Some(version)) if !version.is_dead() => {
                    return Err(Error::permanent(format!(
                        "{name} is still {} after its destruction",
                        version.state
                    )));
                }
                other => return other,
            };
            let version = match self.version(cx, name).await.or_gone()? {
                Some(version) if !version.is_dead() => version,
                ended => return Ok(ended),
            };
            // A policy may allow only disabled versions to be destroyed. Disabling needs a
            // permission that is often withheld on purpose, so it is never tried first.
            if version.state == "ENABLED" && std::mem::take(&mut may_disable) {
                let advice =
                    |error| refusal.clone().advise(format!("Disabling it first failed too: {error}"));
                self.set_state(cx, name, &CryptoKeyVersionState::Disabled).await.map_err(advice)?;
                *disabled = true;
                continue;
            }
            refusals.after(cx, refusal.maybe_lag(REFUSAL_PATIENCE)).await?;
        }
    }
}

/// Fails for a new version that did not come to life.
pub fn ensure_alive(name: &VersionName, version: &Version) -> Result<()> {
    if !version.is_dead() {
        return Ok(());
    }
    let reason = version.generation_failure_reason.as_ref().or(version.import_failure_reason.as_ref());
    Err(Error::permanent(format!(
        "{name} is {}{}",
        version.state,
        reason.map(|r| format!(": {r}")).unwrap_or_default()
    )))
}
