//! The steps in a version's life, which keys and version resources share.

use std::pin::pin;
use std::time::Duration;

use futures_util::{TryStreamExt, future};
use jiff::Timestamp;
use serde_json::Value as Json;

use super::Kms;
use super::api::LIST_LAG;
use super::names::{CryptoKeyName, VersionName};
use super::wire::{Fields, Stage, Version};
use crate::context::Context;
use crate::error::{Error, OrGone, Result};
use crate::gcp::errors::FAILED_PRECONDITION;
use crate::net::{Progress, Retry, create_once, retry, wait_until};
use crate::types::gcp_kms::CryptoKeyVersionState;

/// How long a refusal may contradict what a read says. Disabling takes hold gradually.
pub(super) const REFUSAL_PATIENCE: Duration = Duration::from_secs(15);

/// A summary of a key's versions.
#[derive(Default)]
pub struct Census {
    pub highest: u64,
    pub highest_destroyed: u64,
    /// The newest version that is live or pending.
    pub living: Option<Version>,
    /// The earliest and the latest end of the time in which a version can be restored.
    restorable: Option<(Timestamp, Timestamp)>,
    scheduled: usize,
    stuck_outside: usize,
}

impl Census {
    pub fn count(&mut self, version: &Version) {
        self.highest = self.highest.max(version.number);
        if version.stage() == Stage::Destroyed {
            self.highest_destroyed = self.highest_destroyed.max(version.number);
        }
        if !version.is_dead() && self.living.as_ref().is_none_or(|known| known.number < version.number) {
            self.living = Some(version.clone());
        }
        if let Some(until) = version.destroy_time.filter(|_| version.state == "DESTROY_SCHEDULED") {
            let (first, last) = self.restorable.unwrap_or((until, until));
            self.restorable = Some((first.min(until), last.max(until)));
            self.scheduled += 1;
        }
        self.stuck_outside += usize::from(version.state == "EXTERNAL_DESTRUCTION_FAILED");
    }

    /// What can still be done about the dead versions.
    pub fn outlook(&self) -> String {
        let restorable = match self
            .restorable
            .map(|(first, last)| (to_the_minute(first), to_the_minute(last)))
        {
            None => "No version can be restored.".into(),
            Some((until, _)) if self.scheduled == 1 => format!("1 version can be restored until {until}."),
            Some((first, last)) if first == last => {
                format!("{} versions can be restored until {last}.", self.scheduled)
            }
            Some((first, last)) => {
                format!(
                    "{} versions can be restored, the first until {first} and the last until {last}.",
                    self.scheduled
                )
            }
        };
        match self.stuck_outside {
            0 => restorable,
            count => format!(
                "{restorable} The external key manager failed to destroy {count}; destroy the material there."
            ),
        }
    }
}

/// Rounded down, as a deadline should be.
pub fn to_the_minute(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M UTC").to_string()
}

impl Kms {
    /// Counts a key's versions, until `enough` has been seen.
    pub async fn census(
        &self,
        cx: &Context,
        key: &CryptoKeyName,
        enough: fn(&Census) -> bool,
    ) -> Result<Census> {
        let (mut census, mut versions) = (Census::default(), pin!(self.versions(cx, key)));
        while !enough(&census)
            && let Some(version) = versions.try_next().await?
        {
            census.count(&version);
        }
        Ok(census)
    }

    /// Adds exactly one version. A version takes no label, so after a lost reply it is known by
    /// being the only new one.
    pub async fn add_version(&self, cx: &Context, key: &CryptoKeyName, body: &Json) -> Result<Version> {
        let turn = self.newest_version(key);
        let mut newest = cx.until_stopped(turn.lock()).await?;
        let mut before = self.census(cx, key, |_| false).await?.highest.max(*newest);
        // Lists can lag, and a version missed here could later be taken for ours.
        while let Some(missed) = self.version(cx, &key.version(before.saturating_add(1))).await.or_gone()? {
            before = missed.number.max(before.saturating_add(1));
        }

        let find = |cx: Context| async move { self.only_version_after(&cx, key, before).await };
        let object = format!("A version of {key} numbered above {before}");
        let version = create_once(cx, object, LIST_LAG, || self.create_version(cx, key, body), find).await?;
        *newest = version.number;
        Ok(version)
    }

    async fn only_version_after(
        &self,
        cx: &Context,
        key: &CryptoKeyName,
        before: u64,
    ) -> Result<Option<Version>> {
        let mut new: Vec<_> =
            self.versions(cx, key).try_filter(|v| future::ready(v.number > before)).try_collect().await?;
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
                self.version(cx, name).await.map_err(|error| error.maybe_lag(LIST_LAG))
            })
            .await?;
            Ok(match version.stage() {
                Stage::Pending => {
                    Progress::Waiting(format!("version {} to leave {}", name.number, version.state))
                }
                _ => Progress::Done(version),
            })
        };
        wait_until(cx, look).await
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

    /// Schedules a live version's destruction, judged by the state that it reaches and not by the
    /// reply. Gives the dead version, or `None` if it does not exist.
    pub async fn end_version(&self, cx: &Context, name: &VersionName) -> Result<Option<Version>> {
        let (mut refusals, mut disabled) = (Retry::default(), false);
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
            if version.state == "ENABLED" && !disabled {
                disabled = true;
                let advice =
                    |error| refusal.clone().advise(format!("Disabling it first failed too: {error}"));
                self.set_state(cx, name, &CryptoKeyVersionState::Disabled).await.map_err(advice)?;
                continue;
            }
            let note =
                |error: Error| if disabled { error.advise("The version was left disabled.") } else { error };
            refusals.after(cx, refusal.maybe_lag(REFUSAL_PATIENCE)).await.map_err(note)?;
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
