//! Members that IAM stores under another address: an alias becomes its account's primary address.
//!
//! No read tells which entry an alias became, and an entry that appears between two reads may be
//! anyone's. Two things do tell. The reply to a write with an etag differs from what was sent only by
//! IAM's own doing. Where that leaves a doubt, a probe settles it: a binding of the alias alone, under
//! a condition that never holds, which the next write removes.

use std::collections::{BTreeMap, BTreeSet};

use steady_core::ownership::short_hash;
use steady_core::resource::Facts;

use super::policy::{Condition, Slot};
use super::{Member, Policy, Role};

const PROBE_TITLE: &str = "steady alias check";
const NEVER: &str = "request.time < timestamp(\"2000-01-01T00:00:00Z\")";

/// Names one grant, whichever kind of resource declares it.
pub fn grant_key(holder: &str, slot: &Slot, member: &Member) -> String {
    serde_json::json!([holder, slot, member]).to_string()
}

/// The holder in a [`grant_key`]. No name has a character that JSON escapes.
pub fn holder_in(key: &str) -> Option<&str> {
    key.split('"').nth(1)
}

/// What is known of the aliases in one slot.
pub struct Aliases {
    holder: String,
    slot: Slot,
    /// The hash of the grant key of each one's primary address, as a program may keep a member secret.
    primaries: BTreeMap<Member, String>,
}

impl Aliases {
    pub fn recorded<'a>(
        holder: &str,
        slot: &Slot,
        members: impl IntoIterator<Item = &'a Member>,
        facts: &Facts,
    ) -> Self {
        let mut aliases = Self { holder: holder.into(), slot: slot.clone(), primaries: BTreeMap::new() };
        for member in members {
            let primary = facts.synonyms.get(&aliases.hash(member));
            aliases.primaries.extend(primary.map(|primary| (member.clone(), primary.clone())));
        }
        aliases
    }

    /// For [`Facts::synonyms`].
    pub fn synonyms(&self, members: &[Member]) -> BTreeMap<String, String> {
        members.iter().filter_map(|it| Some((self.hash(it), self.primaries.get(it)?.clone()))).collect()
    }

    /// The entry that stands for a member.
    pub fn entry_for<'a>(&self, member: &Member, entries: &'a BTreeSet<Member>) -> Option<&'a Member> {
        entries.get(member).or_else(|| {
            let primary = self.primaries.get(member)?;
            entries.iter().find(|entry| self.hash(entry) == *primary)
        })
    }

    pub fn entries_for<'a>(
        &self,
        members: impl IntoIterator<Item = &'a Member>,
        entries: &BTreeSet<Member>,
    ) -> BTreeSet<Member> {
        members.into_iter().filter_map(|member| self.entry_for(member, entries)).cloned().collect()
    }

    /// Learns from what IAM made of a write, if it exchanged exactly one entry for another.
    pub fn learn_from_reply(&mut self, sent: &Policy, stored: &Policy) {
        let (sent, stored) = (sent.members(&self.slot), stored.members(&self.slot));
        if let (Some(alias), Some(primary)) = (only(&sent - &stored), only(&stored - &sent)) {
            self.primaries.insert(alias, self.hash(&primary));
        }
    }

    /// Learns from the member's probe, and gives its slot, if it is among the policy's `probes`.
    pub fn learn_from_probe(&mut self, member: &Member, probes: &[Slot], policy: &Policy) -> Option<Slot> {
        let probe = Some(self.probe(member, &probes.first()?.role)).filter(|probe| probes.contains(probe))?;
        if let Some(primary) = only(policy.members(&probe)).filter(|primary| primary != member) {
            self.primaries.insert(member.clone(), self.hash(&primary));
        }
        Some(probe)
    }

    /// The same in every run, so that one which is interrupted leaves nothing that the next cannot find.
    pub fn probe(&self, member: &Member, role: &Role) -> Slot {
        let title = format!("{PROBE_TITLE} {}", self.hash(member));
        Slot {
            role: role.clone(),
            condition: Some(Condition { title, description: None, expression: NEVER.into() }),
        }
    }

    pub fn hash(&self, member: &Member) -> String {
        short_hash(grant_key(&self.holder, &self.slot, member).as_bytes())
    }
}

/// The members that an established provider sent and did not get back, and the entries that it got in
/// their place. `None` if aliases do not explain the difference.
pub fn exchanged(sent: &[Member], stored: &[Member]) -> Option<(BTreeSet<Member>, BTreeSet<Member>)> {
    let [sent, stored] = [sent, stored].map(|members| members.iter().cloned().collect::<BTreeSet<_>>());
    let (aliases, primaries) = (&sent - &stored, &stored - &sent);
    let is_explained = !aliases.is_empty()
        && primaries.len() <= aliases.len()
        && aliases.iter().all(|alias| alias.may_be_alias_among(&stored))
        && primaries.iter().all(|primary| primary.may_be_alias_among(&aliases));
    is_explained.then_some((aliases, primaries))
}

pub fn probes(policy: &Policy, role: &Role) -> Vec<Slot> {
    let mut slots = policy.slots(role);
    slots.retain(|slot| slot.condition.as_ref().is_some_and(|it| it.title.starts_with(PROBE_TITLE)));
    slots
}

fn only(mut members: BTreeSet<Member>) -> Option<Member> {
    members.pop_first().filter(|_| members.is_empty())
}
