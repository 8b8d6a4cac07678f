//! What this run has done so far, which a later call of the same run must respect.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use crate::error::Result;
use crate::run::{Run, Service};
use crate::sync::lock;
use crate::urn::Urn;

#[derive(Default)]
pub(crate) struct Ledger {
    /// Tokens and IDs that a Create has returned.
    created: Mutex<HashSet<(String, String)>>,
    /// URNs that have been read, and not checked since.
    refreshing: Mutex<HashSet<String>>,
    /// For each grant that the program declares, the URNs that declare it.
    claims: Mutex<HashMap<String, HashSet<String>>>,
}

impl Service for Ledger {
    fn start(_run: &Run) -> Result<Self> {
        Ok(Self::default())
    }
}

impl Ledger {
    pub fn note_created(&self, urn: &Urn, id: &str) {
        lock(&self.created).insert((urn.token.clone(), id.into()));
    }

    pub fn was_created(&self, urn: &Urn, id: &str) -> bool {
        lock(&self.created).contains(&(urn.token.clone(), id.into()))
    }

    pub fn note_read(&self, urn: &Urn) {
        lock(&self.refreshing).insert(urn.to_string());
    }

    pub fn note_checked(&self, urn: &Urn, claims: Vec<String>) {
        lock(&self.refreshing).remove(urn.as_str());
        for claim in claims {
            lock(&self.claims).entry(claim).or_default().insert(urn.to_string());
        }
    }

    /// No request says that a Diff belongs to a refresh, but only there does it follow a Read
    /// with no Check between.
    pub fn is_refreshing(&self, urn: &Urn) -> bool {
        lock(&self.refreshing).contains(urn.as_str())
    }
}

/// The grants that the program's other resources declare, which a resource must not revoke.
pub struct Claims {
    pub(super) ledger: Arc<Ledger>,
    pub(super) urn: Urn,
}

impl Claims {
    pub fn has(&self, claim: &str) -> bool {
        lock(&self.ledger.claims)
            .get(claim)
            .is_some_and(|holders| holders.iter().any(|holder| holder != self.urn.as_str()))
    }
}
