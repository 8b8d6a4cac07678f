//! One resource's change to a policy.

use std::collections::BTreeSet;

use steady_core::resource::DeclaredGrants;

use super::aliases::{self, Aliases, grant_key};
use super::policy::Slot;
use super::{Member, Policy, Role};

pub struct Edit {
    /// The full name of the object that has the policy.
    pub holder: String,
    /// Other names of it, under which the program may declare grants too.
    pub other_names: Vec<String>,
    pub slot: Slot,
    pub grant: BTreeSet<Member>,
    /// Whom the resource granted the role to, and does no more.
    pub withdrawn: BTreeSet<Member>,
    /// Whether everyone else loses the role too.
    pub is_exclusive: bool,
    /// Consulted at each write, because the program goes on declaring grants meanwhile.
    pub declared_grants: DeclaredGrants,
    pub aliases: Aliases,
    pub probe_role: Role,
    /// The members that IAM accepted and does not list.
    pub unlisted: BTreeSet<Member>,
    /// The members that a probe can tell nothing more about.
    pub settled: BTreeSet<Member>,
}

/// What an edit does to one policy.
#[derive(Default)]
pub struct Amendment {
    /// Who had the role before.
    pub present: BTreeSet<Member>,
    pub added: BTreeSet<Member>,
    pub removed: BTreeSet<Member>,
    /// How many would be removed, if other resources did not declare them.
    pub spared: usize,
    /// Withdrawn members whose accounts are deleted. Undeleting one would bring its grant back.
    deleted: BTreeSet<Member>,
    new_probes: Vec<(Slot, Member)>,
    old_probes: Vec<Slot>,
}

impl Amendment {
    pub fn changes_nothing(&self) -> bool {
        self.added.is_empty() && self.removed.is_empty() && self.deleted.is_empty() && !self.probes()
    }

    pub fn probes(&self) -> bool {
        !self.new_probes.is_empty() || !self.old_probes.is_empty()
    }
}

impl Edit {
    pub fn apply(&mut self, policy: &mut Policy) -> Amendment {
        let (amendment, nobody) = (self.plan(policy), &BTreeSet::new());
        policy.amend(&self.slot, &amendment.added, &amendment.removed);
        policy.remove_deleted(&self.slot, &amendment.deleted);
        for (probe, member) in &amendment.new_probes {
            policy.amend(probe, &[member.clone()].into(), nobody);
        }
        amendment.old_probes.iter().for_each(|probe| policy.remove(probe));
        amendment
    }

    /// What is left to do, going by IAM's reply to a write.
    pub fn review(&mut self, sent: &Policy, stored: &Policy) -> Amendment {
        self.aliases.learn_from_reply(sent, stored);
        let rest = self.plan(stored);
        self.unlisted.extend(rest.added);
        self.plan(stored)
    }

    fn plan(&mut self, policy: &Policy) -> Amendment {
        let old_probes = self.read_probes(policy);
        let (present, aliases) = (policy.members(&self.slot), &self.aliases);
        let deleted = policy.deleted_members(&self.slot);
        let is_in = |member: &Member, entries| aliases.entry_for(member, entries).is_some();
        let (listed, missing): (Vec<_>, Vec<_>) = self.withdrawn.iter().partition(|it| is_in(it, &present));
        self.settled.extend(listed.into_iter().cloned());

        let unwanted = match self.is_exclusive {
            true => &present - &aliases.entries_for(&self.grant, &present),
            false => aliases.entries_for(&self.withdrawn, &present),
        };
        let (spared, removed): (BTreeSet<_>, _) =
            unwanted.into_iter().partition(|entry| self.is_declared(entry));
        let added: BTreeSet<_> = self.grant.iter().filter(|it| !is_in(it, &present)).cloned().collect();

        let may_stay = |member: &&Member| {
            !self.is_exclusive && !is_in(member, &deleted) && member.may_be_alias_among(&present)
        };
        let doubtful = missing.iter().copied().filter(may_stay).chain(added.intersection(&self.unlisted));
        let new_probes = doubtful
            .filter(|member| !self.settled.contains(member))
            .map(|member| (aliases.probe(member, &self.probe_role), member.clone()))
            .collect();
        // Beside a live namesake's entry, that of a deleted account is from before this resource's time.
        let deleted =
            aliases.entries_for(missing.into_iter().filter(|it| !self.settled.contains(it)), &deleted);
        Amendment { present, added, removed, spared: spared.len(), deleted, new_probes, old_probes }
    }

    fn read_probes(&mut self, policy: &Policy) -> Vec<Slot> {
        let (probes, mut own) = (aliases::probes(policy, &self.probe_role), Vec::new());
        for member in self.grant.iter().chain(&self.withdrawn) {
            if let Some(probe) = self.aliases.learn_from_probe(member, &probes, policy) {
                self.settled.insert(member.clone());
                own.push(probe);
            }
        }
        own
    }

    /// The resource's own replacement may declare the same grant in another spelling.
    fn is_declared(&self, entry: &Member) -> bool {
        if self
            .other_names
            .iter()
            .any(|name| self.declared_grants.anyone_has(&grant_key(name, &self.slot, entry)))
        {
            return true;
        }
        let (key, is_alias) = (grant_key(&self.holder, &self.slot, entry), !self.withdrawn.contains(entry));
        self.declared_grants.has(&key)
            || self.declared_grants.anyone_has(&self.aliases.hash(entry))
            || (is_alias && !self.is_exclusive && self.declared_grants.anyone_has(&key))
    }
}
