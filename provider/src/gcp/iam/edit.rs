//! One resource's change to a policy.

use std::collections::BTreeSet;

use super::policy::Slot;
use super::{Member, Policy};
use crate::resource::Claims;

pub struct Edit {
    /// The full name of the object that has the policy.
    pub holder: String,
    pub slot: Slot,
    pub grant: BTreeSet<Member>,
    pub revoke: Revoke,
    /// Consulted at each write, because the program goes on declaring grants meanwhile.
    pub claims: Claims,
}

pub enum Revoke {
    Nobody,
    Only(Member),
    EveryoneElse,
}

/// What an edit does to one policy.
#[derive(Clone, Default)]
pub struct Amendment {
    pub added: BTreeSet<Member>,
    pub removed: BTreeSet<Member>,
    /// How many would be removed, if other resources did not declare them.
    pub spared: usize,
}

impl Amendment {
    pub fn changes_nothing(&self) -> bool {
        self.added.is_empty() && self.removed.is_empty()
    }
}

impl Edit {
    pub fn plan(&self, policy: &Policy) -> Amendment {
        let present = policy.members(&self.slot);
        let unwanted = present.iter().filter(|member| match &self.revoke {
            Revoke::Nobody => false,
            Revoke::Only(revoked) => *member == revoked,
            Revoke::EveryoneElse => !self.grant.contains(member),
        });
        let (spared, removed): (BTreeSet<_>, _) =
            unwanted.cloned().partition(|member| self.claims.has(&claim(&self.holder, &self.slot, member)));
        Amendment { added: &self.grant - &present, removed, spared: spared.len() }
    }
}

/// Names one grant, whichever kind of resource declares it.
pub fn claim(holder: &str, slot: &Slot, member: &Member) -> String {
    serde_json::json!([holder, slot, member]).to_string()
}
