//! The members that had a role before their resource granted it.
//!
//! They lose it with the resource all the same. A policy does not say who made a grant, so one that
//! is found may be the stack's own: from before a rename, from a killed run, or from an earlier
//! life of the key. Leaving it would keep access that the program has withdrawn.

use std::collections::BTreeSet;

use steady_core::ownership::short_hash;
use steady_core::resource::Facts;

use super::Member;

const NOTE: &str = "taken";

/// By their hashes, as a program may keep a member secret.
#[derive(Default)]
pub struct Taken(BTreeSet<String>);

impl Taken {
    pub fn of(facts: &Facts) -> Self {
        Self(facts.notes.get(NOTE).into_iter().flat_map(|note| note.split(' ')).map(String::from).collect())
    }

    pub fn has(&self, member: &Member) -> bool {
        self.0.contains(&hash(member))
    }

    /// Those of the `members` that had been taken before, or were `found` now.
    pub fn among(&self, members: &[Member], found: &BTreeSet<Member>) -> Self {
        Self(members.iter().filter(|member| self.has(member) || found.contains(member)).map(hash).collect())
    }

    pub fn facts(self) -> Facts {
        let note = Some(Vec::from_iter(self.0).join(" ")).filter(|note| !note.is_empty());
        Facts { notes: note.map(|note| (NOTE.into(), note)).into_iter().collect(), ..Facts::default() }
    }
}

fn hash(member: &Member) -> String {
    short_hash(member.to_string().as_bytes())
}
