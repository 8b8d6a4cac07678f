//! What a key's versions amount to.

use std::fmt::Display;
use std::pin::pin;

use async_stream::try_stream;
use futures_util::{Stream, TryStreamExt};
use jiff::Timestamp;
use steady_core::context::{Context, Reporter};
use steady_core::error::{OrGone, Result};
use steady_core::resource::HOW_TO_RESTORE;

use super::Kms;
use super::wire::{Stage, Version};
use crate::errors::PERMISSION_DENIED;
use crate::formats::kms::{CryptoKeyName, VersionName};

/// A summary of a key's versions.
#[derive(Default)]
pub struct Census {
    pub highest: u64,
    pub highest_destroyed: u64,
    /// The newest version that is live or pending.
    pub living: Option<Version>,
    pub oldest_living: Option<u64>,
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
        if !version.is_dead() {
            self.oldest_living = Some(version.number.min(self.oldest_living.unwrap_or(u64::MAX)));
        }
        if let Some(until) = version.destroy_time.filter(|_| version.is_scheduled()) {
            let (first, last) = self.restorable.unwrap_or((until, until));
            self.restorable = Some((first.min(until), last.max(until)));
            self.scheduled += 1;
        }
        self.stuck_outside += usize::from(version.state == "EXTERNAL_DESTRUCTION_FAILED");
    }

    pub fn has_restorable(&self) -> bool {
        self.restorable.is_some()
    }

    /// Says something that ends in the outlook, as a warning if that has a deadline.
    pub fn tell(&self, report: &Reporter, text: impl Display) {
        let text = format!("{text} {}", self.outlook());
        if self.has_restorable() { report.warn(text) } else { report.info(text) }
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
        let restorable =
            if self.has_restorable() { format!("{restorable} {HOW_TO_RESTORE}") } else { restorable };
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
    /// A key's versions, also those that are too new for its list: they are numbered in order.
    pub fn every_version<'a>(
        &'a self,
        cx: &'a Context,
        key: &'a CryptoKeyName,
    ) -> impl Stream<Item = Result<Version>> + 'a {
        try_stream! {
            let mut highest = 0;
            for await version in self.versions(cx, key) {
                let version = version?;
                highest = version.number.max(highest);
                yield version;
            }
            while let Some(next) = highest.checked_add(1) {
                let Some(unlisted) = self.unlisted(cx, &key.version(next)).await? else { break };
                highest = next;
                yield unlisted;
            }
        }
    }

    /// A role that may only list has to go by the list.
    async fn unlisted(&self, cx: &Context, name: &VersionName) -> Result<Option<Version>> {
        match self.version(cx, name).await {
            Err(error) if error.has_code(PERMISSION_DENIED) => Ok(None),
            other => other.or_gone(),
        }
    }

    /// Counts a key's versions, until `enough` has been seen.
    pub async fn census(
        &self,
        cx: &Context,
        key: &CryptoKeyName,
        enough: fn(&Census) -> bool,
    ) -> Result<Census> {
        let (mut census, mut versions) = (Census::default(), pin!(self.every_version(cx, key)));
        while !enough(&census)
            && let Some(version) = versions.try_next().await?
        {
            census.count(&version);
        }
        Ok(census)
    }
}
