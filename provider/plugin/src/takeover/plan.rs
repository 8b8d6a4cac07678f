//! How the chosen resources of each provider get to steady.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use steady_core::error::Result;
use steady_core::lifecycle::Schema;
use steady_core::urn::Urn;

use super::choice::Choice;
use super::providers::{STEADY_TYPE, Source, Sources};
use crate::export::json::Node;
use crate::export::{Entry, Export};

const SHARED_PROVIDER: &str = "its explicit provider keeps other resources, and before Pulumi 3.151 `up` \
    replaces a resource that leaves such a provider. Refresh the stack with a later Pulumi first, or add \
    --split if only `destroy` or the switched program will follow";

pub struct Plan<'e> {
    pub choice: Choice<'e>,
    /// By the old provider's reference.
    pub routes: IndexMap<&'e str, (&'e Source, Route)>,
    split: Split,
}

/// Whether some of an explicit provider's resources can leave it.
#[derive(Clone, Copy, PartialEq)]
pub enum Split {
    Safe,
    /// The engine will replace them unless their provider keeps its URN, so the twin gets the one
    /// that the switched program declares.
    Forced,
    Refused,
}

pub enum Route {
    /// The resources go to a new steady provider with the old one's settings.
    Twin(Urn),
    /// The provider keeps its URN and its resources, and loads steady's plugin. An unchanged program
    /// then changes no resource's provider, which old engines answer with a replacement.
    Lent,
}

impl<'e> Plan<'e> {
    pub fn new(entries: &'e [Entry], sources: &'e Sources, choice: Choice<'e>, split: Split) -> Self {
        let mut plan = Self { choice, routes: IndexMap::new(), split };
        // Entries that share a URN stay together, so holding one can leave another provider shared.
        loop {
            plan.route(entries, sources);
            let splits = |entry: &&Entry| match plan.routes.get(entry.provider.as_str()) {
                Some((_, Route::Twin(twin))) => plan.moves(entry) && !twin.is_default_provider(),
                _ => false,
            };
            let unsafe_moves: Vec<_> =
                entries.iter().filter(splits).map(|entry| entry.urn.as_str()).collect();
            if split != Split::Refused || unsafe_moves.is_empty() {
                return plan;
            }
            plan.choice.hold(unsafe_moves.into_iter().map(|urn| (urn, SHARED_PROVIDER.into())));
        }
    }

    pub fn apply(&self, schema: Schema, entries: &[Entry], export: &mut Export) -> Result<()> {
        export.edit(|index, record| {
            let entry = &entries[index];
            if let Some((source, Route::Twin(twin))) = self.routes.get(entry.provider.as_str())
                && self.moves(entry)
            {
                record.insert("provider".into(), Node::Text(format!("{twin}::{}", entries[source.index].id)));
            }
        })?;

        let Some(resources) = export.resources() else { return Ok(()) };
        let routes: HashMap<_, _> = self.routes.values().map(|route| (route.0.index, route)).collect();
        for (index, mut resource) in std::mem::take(resources).into_iter().enumerate() {
            if let Some((source, route)) = routes.get(&index)
                && let Some(record) = resource.members()
            {
                match route {
                    Route::Lent => source.lend(schema, record),
                    Route::Twin(urn) => {
                        resources.push(Node::Object(record.clone()));
                        source.make_twin(schema, record, urn);
                    }
                }
            }
            resources.push(resource);
        }
        Ok(())
    }

    /// Whether the unchanged program would now replace resources.
    pub fn is_one_way(&self) -> bool {
        let splits = |route: &Route| matches!(route, Route::Twin(twin) if !twin.is_default_provider());
        self.split == Split::Forced && self.routes.values().any(|(_, route)| splits(route))
    }

    fn moves(&self, entry: &Entry) -> bool {
        self.choice.moving.contains(entry.urn.as_str())
    }

    fn route(&mut self, entries: &'e [Entry], sources: &'e Sources) {
        let (moving, staying): (Vec<_>, Vec<_>) = entries.iter().partition(|entry| self.moves(entry));
        let needed: HashSet<_> = staying.iter().map(|entry| entry.provider.as_str()).collect();
        let providers = entries.iter().filter(|entry| entry.urn.token == STEADY_TYPE);
        let mut taken: HashSet<_> = providers.map(|entry| entry.urn.to_string()).collect();
        self.routes.clear();
        for Entry { provider, .. } in moving {
            let Some(source) = sources.get(provider).filter(|source| !source.is_steady) else { continue };
            let old = &entries[source.index].urn;
            // Under a name that no program declares, a twin keeps its settings while it has resources.
            let name = match self.split == Split::Forced && !old.is_default_provider() {
                true => old.name.clone(),
                false => format!("{}_from_{}", old.name, source.package),
            };
            self.routes.entry(provider.as_str()).or_insert_with(|| {
                match old.is_default_provider() || needed.contains(provider.as_str()) {
                    true => (source, Route::Twin(free_urn(old, &name, &mut taken))),
                    false => (source, Route::Lent),
                }
            });
        }
    }
}

fn free_urn(old: &Urn, name: &str, taken: &mut HashSet<String>) -> Urn {
    let types = format!("{}{STEADY_TYPE}", old.types().strip_suffix(&old.token).unwrap_or_default());
    let (mut urn, mut number) = (old.sibling(&types, name), 1);
    while !taken.insert(urn.to_string()) {
        number += 1;
        urn = old.sibling(&types, &format!("{name}_{number}"));
    }
    urn
}
