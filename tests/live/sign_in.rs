//! Tries each way of signing in on its own, with a look-up.

use std::time::Duration;

use serde_json::Value as Json;

use super::host::{Host, look_up};
use crate::kit::engine::Setup;
use crate::kit::values::with;

/// A machine that has no metadata server may never answer for one.
const GUESS_PATIENCE: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, PartialEq)]
pub enum Offer {
    Absent,
    /// Only trying tells, so a failure is no fault.
    Possible,
    /// The user has set it up, so it must work.
    Named,
}

impl Offer {
    pub fn of(named: bool, possible: bool) -> Self {
        match (named, possible) {
            (true, _) => Self::Named,
            (false, true) => Self::Possible,
            (false, false) => Self::Absent,
        }
    }
}

pub struct Way {
    pub name: &'static str,
    pub offer: Offer,
    /// The settings that choose it.
    pub settings: Json,
    /// Variables that are unset while another way is tried.
    pub variables: &'static [&'static str],
    /// Variables that turn it off while another way is tried.
    pub switches: Vec<(&'static str, String)>,
}

impl Way {
    pub fn new(name: &'static str, offer: Offer) -> Self {
        Self { name, offer, settings: Json::Null, variables: &[], switches: Vec::new() }
    }

    /// One that is there if any of these variables is.
    pub fn by(host: &Host, name: &'static str, variables: &'static [&'static str]) -> Self {
        Self { variables, ..Self::new(name, Offer::of(host.has_any(variables), false)) }
    }
}

pub struct SignIns {
    pub ways: Vec<Way>,
    /// A function that needs a login, and its arguments.
    pub probe: (&'static str, Json),
}

impl SignIns {
    pub fn offered(&self) -> impl Iterator<Item = &Way> {
        self.ways.iter().filter(|way| way.offer != Offer::Absent)
    }

    /// `setup` should not record, so that the plugin's own connections meet the cloud too.
    pub async fn attempt(&self, way: &Way, mut setup: Setup) -> Result<(), String> {
        for other in self.ways.iter().filter(|other| other.name != way.name) {
            setup.environment.retain(|name, _| !other.variables.contains(&name.as_str()));
            setup
                .environment
                .extend(other.switches.iter().map(|(name, value)| (name.to_string(), value.clone())));
        }
        setup.config = with(&setup.config, &way.settings);
        let patience = if way.offer == Offer::Named { Duration::MAX } else { GUESS_PATIENCE };
        let found = tokio::time::timeout(patience, look_up(&setup, self.probe.0, &self.probe.1)).await;
        found.map_err(|_| "no answer")?.map(drop)
    }
}
