//! The entries of an export that a restore looks at, and what today's state has in their place.

use std::collections::{BTreeSet, HashMap};

use steady_core::error::{Error, Result};
use steady_core::holds::Name;
use steady_core::lifecycle::Part;

use super::Earlier;
use crate::repair::record::{DELETE, PENDING_REPLACEMENT, Record};
use crate::repair::{Providers, State};

pub struct Candidate {
    /// With today's provider, if the state still has one of that name.
    pub record: Record,
    pub part: Part,
    hides_contents: bool,
    is_irreplaceable: bool,
    /// The entry that has the same object today.
    pub holder: Option<Record>,
    /// Entries that wait to delete the object.
    pub condemned: Vec<Record>,
    /// The entry that has the URN today, with another object.
    pub displaced: Option<Record>,
    /// The candidates that it depends on, at any distance.
    pub ancestors: BTreeSet<usize>,
    /// Those of them without which it cannot even be looked at: a vault, and a grant on it.
    pub gates: Vec<usize>,
}

/// An entry of today's state.
struct Present<'a> {
    record: &'a Record,
    urn: String,
    object: Name,
}

pub fn of(earlier: &Earlier, current: &State, providers: &Providers) -> Result<Vec<Candidate>> {
    let Earlier { state: export, urns, .. } = earlier;
    if let Some(unknown) = urns.iter().find(|urn| export.find(urn).is_none()) {
        return Err(Error::permanent(format!("the export has no resource `{unknown}`")));
    }
    let present = present(current, providers)?;
    let mut candidates = Vec::<Candidate>::new();
    // By URN and by ID: the candidates among an entry and all that it depends on.
    let mut lines = HashMap::<&str, BTreeSet<usize>>::new();
    for stored in in_order(export) {
        let mut line: BTreeSet<_> = stored
            .sources()
            .chain(references(stored))
            .chain(containers(stored))
            .filter_map(|it| lines.get(it))
            .flatten()
            .copied()
            .collect();
        if export.steady_provider_of(stored).is_some() {
            let mut record = stored.clone();
            if let Some(provider) = current.find(stored.provider_urn()).filter(|it| it.is_served_by_steady())
            {
                record.set("provider", provider.reference());
            }
            let candidate = Candidate::new(record, &line, &present, providers)?;
            let is_chosen = urns.is_empty() || urns.iter().any(|urn| urn == stored.urn.as_str());
            if candidate.is_only_for_others() || (is_chosen && candidate.is_of_interest()) {
                line.insert(candidates.len());
                candidates.push(Candidate { gates: gates(&candidate, &candidates), ..candidate });
            }
        }
        let key = match stored.is(DELETE) {
            true => stored.get("outputs")["name"].as_str().unwrap_or_default(),
            false => stored.urn.as_str(),
        };
        let keys = [key, stored.text("id")].into_iter().filter(|key| !key.is_empty());
        lines.extend(keys.map(|key| (key, line.clone())));
    }
    Ok(candidates)
}

/// An entry that waited for its delete may have held a current one, which then names it. So it comes as
/// early as the current entries that it depends on allow.
fn in_order(export: &State) -> Vec<&Record> {
    let current = || export.records.iter().filter(|record| record.is_current());
    let places: HashMap<_, _> = current().map(|record| record.urn.as_str()).zip(1..).collect();
    let last_source = |record: &Record| record.sources().filter_map(|urn| places.get(urn)).max().copied();
    let replaced = export.records.iter().filter(|record| record.is(DELETE));
    let mut all: Vec<(_, usize)> =
        current().zip(1..).chain(replaced.map(|record| (record, last_source(record).unwrap_or(0)))).collect();
    all.sort_by_key(|(_, place)| *place);
    all.into_iter().map(|(record, _)| record).collect()
}

/// The inputs that may name another object. Its own name may be a predecessor's too.
fn references(record: &Record) -> impl Iterator<Item = &str> {
    let inputs = record.get("inputs").as_object().into_iter().flatten();
    inputs.filter(|(name, _)| *name != "name").filter_map(|(_, value)| value.as_str())
}

/// The IDs that its own continues. A program need not refer to what holds an object.
fn containers(record: &Record) -> impl Iterator<Item = &str> {
    let id = record.text("id");
    id.match_indices('/').map(|(end, _)| &id[..end])
}

fn present<'a>(current: &'a State, providers: &Providers) -> Result<Vec<Present<'a>>> {
    let ours =
        current.records.iter().filter(|it| !it.is("external") && current.steady_provider_of(it).is_some());
    let describe = |record: &'a Record| {
        let call = providers.call(record)?;
        Ok(Present { record, urn: call.urn().to_string(), object: call.object_of(&record.saved()?)? })
    };
    ours.map(describe).collect()
}

fn gates(candidate: &Candidate, earlier: &[Candidate]) -> Vec<usize> {
    let names = |inner: &Candidate, outer: &Candidate| {
        let known_as = [outer.record.get("id"), &outer.record.get("outputs")["name"]];
        references(&inner.record).any(|text| known_as.iter().any(|it| *it == text))
    };
    let is_below = |outer: &Candidate| {
        candidate
            .record
            .text("id")
            .strip_prefix(outer.record.text("id"))
            .is_some_and(|rest| rest.starts_with('/'))
    };
    let ancestors = || candidate.ancestors.iter().map(|index| (*index, &earlier[*index]));
    let holders: Vec<_> =
        ancestors().filter(|(_, it)| it.hides_contents && (names(candidate, it) || is_below(it))).collect();
    let is_gate = |(index, it): &(usize, &Candidate)| {
        holders.iter().any(|(at, holder)| at == index || (it.part == Part::Prerequisite && names(it, holder)))
    };
    ancestors().filter(is_gate).map(|(index, _)| index).collect()
}

impl Candidate {
    fn new(
        record: Record,
        ancestors: &BTreeSet<usize>,
        present: &[Present],
        providers: &Providers,
    ) -> Result<Self> {
        let call = providers.call(&record)?;
        let object = call.object_of(&record.saved()?)?;
        let same = || present.iter().filter(|it| it.object.may_be(&object)).map(|it| it.record);
        let holder = same().find(|it| it.is_current()).cloned();
        let mut namesakes =
            present.iter().filter(|it| it.urn == call.urn().as_str() && it.record.is_current());
        Ok(Self {
            part: call.part(),
            hides_contents: call.hides_contents(),
            is_irreplaceable: call.is_irreplaceable_kind(),
            displaced: namesakes
                .next()
                .filter(|_| holder.is_none() && !record.is(DELETE))
                .map(|it| it.record.clone()),
            condemned: same().filter(|it| it.is(DELETE) || it.is(PENDING_REPLACEMENT)).cloned().collect(),
            holder,
            record,
            ancestors: ancestors.clone(),
            gates: Vec::new(),
        })
    }

    fn is_of_interest(&self) -> bool {
        !self.record.is(DELETE)
            && (self.part == Part::Restorable || (self.part == Part::Irreplaceable && self.holder.is_none()))
    }

    /// The program has moved on, as to a secret's next value, and nothing has been lost by that.
    pub fn is_superseded(&self) -> bool {
        self.part == Part::Restorable && !self.is_irreplaceable && self.displaced.is_some()
    }

    /// It comes back only if something that depends on it does.
    pub fn is_only_for_others(&self) -> bool {
        self.part == Part::Prerequisite || (self.record.is(DELETE) && self.hides_contents)
    }
}
