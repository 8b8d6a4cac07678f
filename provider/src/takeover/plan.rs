//! The new URN of everything that a choice of resources affects, and the providers that they get.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use super::choice::Choice;
use super::export::Entry;
use super::providers::{STEADY_TYPE, Source, Sources};
use crate::urn::Urn;

pub struct Plan<'e> {
    pub choice: Choice<'e>,
    /// By old URN.
    pub renamed: HashMap<&'e str, Renamed<'e>>,
    /// By the old provider's reference.
    pub twins: IndexMap<String, Twin<'e>>,
}

pub struct Renamed<'e> {
    pub urn: Urn,
    pub old: &'e Urn,
    /// The resource itself or its nearest ancestor, whichever changes its type.
    cause: &'e str,
}

/// The steady provider that takes an established provider's resources.
pub struct Twin<'e> {
    pub source: &'e Source,
    pub urn: Urn,
    /// An earlier takeover made it.
    pub exists: bool,
    /// No resource needs the old provider any more, so it leaves the state.
    pub replaces: bool,
}

impl<'e> Plan<'e> {
    pub fn new(entries: &'e [Entry], sources: &'e Sources, choice: Choice<'e>) -> Self {
        let mut plan = Self { choice, renamed: HashMap::new(), twins: IndexMap::new() };
        loop {
            plan.name_everything(entries, sources);
            let clashes = plan.clashes(entries);
            if clashes.is_empty() {
                return plan;
            }
            plan.choice.hold(clashes);
        }
    }

    pub fn urn_after<'a>(&'a self, old: &'a Urn) -> &'a Urn {
        self.renamed.get(old.as_str()).map_or(old, |renamed| &renamed.urn)
    }

    /// One pass is enough, because a parent comes before its children.
    fn name_everything(&mut self, entries: &'e [Entry], sources: &'e Sources) {
        (self.renamed, self.twins) = Default::default();
        let demand = Demand::of(entries, sources, &self.choice);
        let mut names = Names::of(entries);
        for entry in entries {
            let old = &entry.urn;
            let (ancestors, mut cause) = self.ancestors(entry);
            let typed = |token: &str| old.sibling(&format!("{ancestors}{token}"), &old.name);
            let mut urn = cause.map(|_| typed(&old.token));

            if let Some(token) = self.choice.moving.get(old.as_str()) {
                (urn, cause) = (Some(typed(token)), Some(old.as_str()));
            } else if let Some(source) = sources.get(&entry.reference()).filter(|_| !entry.pending)
                && let replaces = demand.frees(old.as_str())
                && (replaces || demand.earlier_twins.contains_key(&source.index))
            {
                let earlier = demand.earlier_twins.get(&source.index).copied().flatten();
                let twin = match earlier {
                    Some(index) => entries[index].urn.clone(),
                    None => names.free(old, typed(STEADY_TYPE)),
                };
                if replaces {
                    (urn, cause) = (Some(twin.clone()), Some(old.as_str()));
                }
                self.twins.insert(
                    entry.reference(),
                    Twin { source, urn: twin, exists: earlier.is_some(), replaces },
                );
            }
            if let Some((urn, cause)) = urn.zip(cause) {
                self.renamed.entry(old.as_str()).or_insert(Renamed { urn, old, cause });
            }
        }
    }

    /// What comes before an entry's own type in its new URN, and the cause if that changes.
    fn ancestors(&self, entry: &Entry) -> (String, Option<&'e str>) {
        let before = entry.urn.types().strip_suffix(&entry.urn.token).unwrap_or_default();
        match self.renamed.get(entry.parent.as_str()) {
            Some(parent) if before.strip_suffix('$') == Some(parent.old.types()) => {
                (format!("{}$", parent.urn.types()), Some(parent.cause))
            }
            _ => (before.into(), None),
        }
    }

    /// What has to stay, lest two resources end up with one URN.
    fn clashes(&self, entries: &'e [Entry]) -> Vec<(&'e str, String)> {
        let merged = self.twins.values().filter(|twin| twin.exists && twin.replaces);
        let merged: HashSet<_> = merged.map(|twin| entries[twin.source.index].urn.as_str()).collect();
        let mut claimants: IndexMap<&str, HashSet<&str>> = IndexMap::new();
        for Entry { urn, .. } in entries.iter().filter(|entry| !merged.contains(entry.urn.as_str())) {
            claimants.entry(self.urn_after(urn).as_str()).or_default().insert(urn.as_str());
        }

        let contested =
            entries.iter().filter_map(|entry| self.renamed.get(entry.urn.as_str())).filter(|renamed| {
                claimants.get(renamed.urn.as_str()).is_some_and(|claimants| claimants.len() > 1)
            });
        // An ancestor stays only if holding the resources that clash by their own move is not enough.
        let (own, inherited): (Vec<_>, _) =
            contested.partition(|renamed| renamed.cause == renamed.old.as_str());
        let clashes = if own.is_empty() { inherited } else { own };
        let reason =
            |renamed: &Renamed<'e>| (renamed.cause, format!("two resources would be {}", renamed.urn));
        clashes
            .into_iter()
            .filter(|renamed| !self.choice.held.contains_key(renamed.cause))
            .map(reason)
            .collect()
    }
}

/// What the resources that move and those that stay need of the providers.
#[derive(Default)]
struct Demand<'e> {
    /// For each provider that loses resources, the twin that an earlier takeover made; by index.
    earlier_twins: HashMap<usize, Option<usize>>,
    losing: HashSet<&'e str>,
    needed: HashSet<&'e str>,
}

impl<'e> Demand<'e> {
    fn of(entries: &'e [Entry], sources: &Sources, choice: &Choice<'e>) -> Self {
        let mut demand = Self { needed: choice.held.keys().copied().collect(), ..Self::default() };
        let mut steady_by_id: HashMap<&str, Vec<&Source>> = HashMap::new();
        for entry in entries {
            if entry.urn.token == STEADY_TYPE {
                steady_by_id.entry(&entry.id).or_default().extend(sources.get(&entry.reference()));
            }
            let Some(source) = sources.get(&entry.provider) else { continue };
            let provider = &entries[source.index];
            if !choice.moving.contains_key(entry.urn.as_str()) {
                demand.needed.insert(provider.urn.as_str());
                continue;
            }
            demand.losing.insert(provider.urn.as_str());
            // Only a twin that comes before the first resource to move can serve it.
            let twin = *demand.earlier_twins.entry(source.index).or_insert_with(|| {
                let has_settings = |twin: &&&Source| {
                    source
                        .carried
                        .iter()
                        .all(|carried| twin.keys.iter().any(|key| key == carried.counterpart.name))
                };
                steady_by_id.get(provider.id.as_str())?.iter().find(has_settings).map(|twin| twin.index)
            });
            // Whatever lies between the two may depend on the old provider, and cannot on the twin.
            if twin.is_some_and(|twin| twin > source.index + 1) {
                demand.needed.insert(provider.urn.as_str());
            }
        }
        demand
    }

    fn frees(&self, provider: &str) -> bool {
        self.losing.contains(provider) && !self.needed.contains(provider)
    }
}

/// Gives each new provider a URN of its own.
struct Names<'e> {
    taken: HashSet<String>,
    given: HashMap<&'e str, Urn>,
}

impl<'e> Names<'e> {
    fn of(entries: &[Entry]) -> Self {
        let providers = entries.iter().filter(|entry| entry.urn.token == STEADY_TYPE);
        Self { taken: providers.map(|entry| entry.urn.to_string()).collect(), given: HashMap::new() }
    }

    /// Prefers the name that the switched program will use.
    fn free(&mut self, old: &'e Urn, wanted: Urn) -> Urn {
        let choose = || {
            let name = match old.is_default_provider() {
                true => format!("default_{}", crate::VERSION.replace(['.', '-', '+'], "_")),
                false => old.name.clone(),
            };
            let (mut urn, mut number) = (wanted.sibling(wanted.types(), &name), 1);
            while !self.taken.insert(urn.to_string()) {
                number += 1;
                urn = wanted.sibling(wanted.types(), &format!("{name}_{number}"));
            }
            urn
        };
        self.given.entry(old.as_str()).or_insert_with(choose).clone()
    }
}
