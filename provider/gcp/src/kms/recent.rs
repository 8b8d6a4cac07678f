//! What this run has just written. A read may show it, and the next one not.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use steady_core::error::{Error, Kind};
use steady_core::sync::lock;
use tokio::time::Instant;

use super::wire::{Key, Ring, Stage, Version};
use crate::errors::FAILED_PRECONDITION;

/// How long a read that contradicts a write is doubted. Google says that most changes hold by then.
pub const WRITE_LAG: Duration = Duration::from_mins(1);

const DEAD: &str = "dead";

pub trait Observed {
    /// The last part of its name.
    fn id(&self) -> String;

    /// What a write changes. `None` if that is about to change by itself.
    fn gist(&self) -> Option<String>;
}

impl Observed for Ring {
    fn id(&self) -> String {
        self.name.to_string()
    }

    fn gist(&self) -> Option<String> {
        None
    }
}

impl Observed for Key {
    fn id(&self) -> String {
        self.name.to_string()
    }

    fn gist(&self) -> Option<String> {
        let (primary, algorithm) =
            (self.primary.as_ref().map(|it| it.number), &self.version_template.algorithm);
        Some(format!("{primary:?} {algorithm} {:?} {:?}", self.rotation_period, self.labels))
    }
}

impl Observed for Version {
    fn id(&self) -> String {
        self.number.to_string()
    }

    fn gist(&self) -> Option<String> {
        match self.stage() {
            Stage::Pending => None,
            Stage::Live => Some(self.state.clone()),
            Stage::Destroyed | Stage::Failed => Some(DEAD.into()),
        }
    }
}

struct Write {
    at: Instant,
    gist: Option<String>,
}

/// By full name.
#[derive(Default)]
pub struct Recent(Mutex<BTreeMap<String, Write>>);

impl Recent {
    pub fn note(&self, name: &str, object: &impl Observed) {
        lock(&self.0).insert(name.into(), Write { at: Instant::now(), gist: object.gist() });
    }

    /// For a write whose reply may never come.
    pub fn expect_change(&self, name: &str) {
        lock(&self.0).get_mut(name).into_iter().for_each(|write| write.gist = None);
    }

    pub fn has_ended(&self, name: &str) -> bool {
        self.holds(name, |gist| gist == Some(DEAD))
    }

    pub fn contradicts(&self, name: &str, seen: &impl Observed) -> bool {
        self.holds(name, |gist| gist.is_some() && gist != seen.gist().as_deref())
    }

    /// Whether a list lacks an object that was written, or has it as it was before.
    pub fn contradicts_list(&self, collection: &str, listed: &[impl Observed]) -> bool {
        let ids: Vec<_> = self.inside(collection, |_| true);
        ids.iter().filter(|id| !id.contains('/')).any(|id| {
            let seen = listed.iter().find(|it| it.id() == *id);
            seen.is_none_or(|seen| self.contradicts(&format!("{collection}/{id}"), seen))
        })
    }

    /// Makes a not-found of what was just written worth waiting for.
    pub fn excuse_absence(&self, name: &str, error: Error) -> Error {
        let is_lag = error.kind == Kind::Gone && self.holds(name, |_| true);
        if is_lag { error.with_kind(Kind::NotVisibleYet) } else { error }
    }

    /// The same for a refusal to use a version, or a key with a version, that was just enabled.
    pub fn excuse_state(&self, name: &str, error: Error) -> Error {
        let is_enabled = |gist: Option<&str>| gist == Some("ENABLED");
        let is_lag = error.has_code(FAILED_PRECONDITION)
            && (self.holds(name, is_enabled) || !self.inside(name, is_enabled).is_empty());
        if is_lag { error.with_kind(Kind::NotVisibleYet) } else { error }
    }

    fn holds(&self, name: &str, test: impl Fn(Option<&str>) -> bool) -> bool {
        lock(&self.0).get(name).is_some_and(|write| write.passes(&test))
    }

    /// The rest of each name below `parent`.
    fn inside(&self, parent: &str, test: impl Fn(Option<&str>) -> bool) -> Vec<String> {
        let (writes, prefix) = (lock(&self.0), format!("{parent}/"));
        let below = writes
            .range(prefix.clone()..)
            .map_while(|(name, write)| Some((name.strip_prefix(&prefix)?, write)));
        below.filter(|(_, write)| write.passes(&test)).map(|(rest, _)| rest.into()).collect()
    }
}

impl Write {
    fn passes(&self, test: impl Fn(Option<&str>) -> bool) -> bool {
        self.at.elapsed() < WRITE_LAG && test(self.gist.as_deref())
    }
}
