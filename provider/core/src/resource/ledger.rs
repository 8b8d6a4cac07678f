//! What this process has been asked so far, which gives its next call a meaning.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, OnceLock};

use crate::error::Result;
use crate::holds::{Holds, Name};
use crate::run::{Run, Service};
use crate::sync::lock;
use crate::urn::Urn;

#[derive(Default)]
pub(crate) struct Ledger {
    /// By URN.
    last_calls: Mutex<HashMap<String, LastCall>>,
    /// For each grant that a checked resource declares, the URNs that declare it.
    declared_grants: Mutex<HashMap<String, HashSet<String>>>,
    /// Where this process's objects are, in the cloud whose IDs leave the account out.
    pub account: OnceLock<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum LastCall {
    Refresh,
    Import,
    Check,
    /// The check of what has just been read for the `import` option.
    CheckOfImport,
    Diff,
}

/// Why the engine asks for a Diff. No request says so, but the call before it does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    /// It follows a Read.
    Refresh,
    /// It follows a Check.
    Plan,
    /// The engine is about to delete something that this resource depends on, and deletes this one
    /// first if the answer is "replace". What comes from there is unknown.
    Dependent,
}

impl Service for Ledger {
    fn start(_run: &Run) -> Result<Self> {
        Ok(Self::default())
    }
}

impl Ledger {
    pub fn note(&self, urn: &Urn, call: LastCall) {
        lock(&self.last_calls).insert(urn.to_string(), call);
    }

    pub fn last_call(&self, urn: &Urn) -> Option<LastCall> {
        lock(&self.last_calls).get(urn.as_str()).copied()
    }

    pub fn phase(&self, urn: &Urn, all_known: bool) -> Phase {
        match self.last_call(urn) {
            Some(LastCall::Check | LastCall::CheckOfImport) => Phase::Plan,
            Some(LastCall::Diff) if all_known => Phase::Plan,
            Some(LastCall::Refresh | LastCall::Import) if all_known => Phase::Refresh,
            _ => Phase::Dependent,
        }
    }

    pub fn note_grants(&self, urn: &Urn, declared_grants: Vec<String>) {
        for key in declared_grants {
            lock(&self.declared_grants).entry(key).or_default().insert(urn.to_string());
        }
    }
}

/// The grants that the program's other resources declare, on any provider instance. A resource must
/// not revoke them.
pub struct DeclaredGrants {
    pub(super) ledger: Arc<Ledger>,
    pub(super) holds: Arc<Holds>,
    pub(super) urn: Urn,
}

impl DeclaredGrants {
    pub fn has(&self, key: &str) -> bool {
        self.has_besides(self.urn.as_str(), key)
    }

    /// Counts this resource's own new inputs too, which in a delete are those of its replacement.
    pub fn anyone_has(&self, key: &str) -> bool {
        self.has_besides("", key)
    }

    /// What `pick` makes of the keys that this provider instance has checked.
    pub fn among_own_instance<T>(&self, pick: impl Fn(&str) -> Option<T>) -> Vec<T> {
        lock(&self.ledger.declared_grants).keys().filter_map(|key| pick(key)).collect()
    }

    fn has_besides(&self, urn: &str, key: &str) -> bool {
        let is_checked_here = lock(&self.ledger.declared_grants)
            .get(key)
            .is_some_and(|holders| holders.iter().any(|it| it != urn));
        let grant = Name::new(key, self.ledger.account.get().map(String::as_str), None);
        is_checked_here || self.holds.consult(|view| view.is_declared_by_another(urn, &grant)).unwrap_or(true)
    }
}
