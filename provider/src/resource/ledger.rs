//! What this run has done so far, which a later call of the same run must respect.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use super::Facts;
use crate::error::Result;
use crate::run::{Run, Service};
use crate::sync::lock;
use crate::urn::Urn;

#[derive(Default)]
pub(crate) struct Ledger {
    /// Tokens and IDs that a Create has returned.
    created: Mutex<HashSet<(String, String)>>,
    /// For each token and ID that a Diff has kept, which entry of the state holds it.
    kept: Mutex<HashMap<(String, String), (String, Facts)>>,
    /// By URN.
    phases: Mutex<HashMap<String, Phase>>,
    /// For each grant that the program declares, the URNs that declare it.
    claims: Mutex<HashMap<String, HashSet<String>>>,
}

/// Why the engine asks for a Diff. No request says so, but the call before it does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    /// It follows a Read.
    Refresh,
    /// It follows a Check.
    Plan,
    /// It follows neither: the engine is about to delete something that this resource depends on,
    /// and deletes this one first if the answer is "replace".
    Dependent,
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

    pub fn note_kept(&self, urn: &Urn, id: String, facts: &Facts) {
        lock(&self.kept).insert((urn.token.clone(), id), (urn.to_string(), facts.clone()));
    }

    /// A run that failed between a create and a delete can leave two entries with one ID.
    pub fn is_kept_by_another(&self, urn: &Urn, id: String, facts: &Facts) -> bool {
        let kept = lock(&self.kept);
        let keeper = kept.get(&(urn.token.clone(), id));
        keeper.is_some_and(|(keeper, kept)| keeper != urn.as_str() || kept != facts)
    }

    pub fn note_read(&self, urn: &Urn) {
        lock(&self.phases).insert(urn.to_string(), Phase::Refresh);
    }

    pub fn note_checked(&self, urn: &Urn, claims: Vec<String>) {
        lock(&self.phases).insert(urn.to_string(), Phase::Plan);
        self.note_claims(urn, claims);
    }

    pub fn note_claims(&self, urn: &Urn, claims: Vec<String>) {
        for claim in claims {
            lock(&self.claims).entry(claim).or_default().insert(urn.to_string());
        }
    }

    pub fn phase(&self, urn: &Urn) -> Phase {
        lock(&self.phases).get(urn.as_str()).copied().unwrap_or(Phase::Dependent)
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
