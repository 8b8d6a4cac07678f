//! Puts what has come back into today's state.

use steady_core::error::Result;
use steady_core::lifecycle::Saved;

use super::candidates::Candidate;
use crate::repair::record::{DELETE, Record};
use crate::repair::{Finding, Outcome, State};

/// An object that was made meanwhile leaves the state, because the next `up` would delete it there.
pub fn enter(state: &mut State, export: &State, all: &[Candidate], index: usize, saved: Saved) -> Result<()> {
    let candidate = &all[index];
    let Candidate { record, holder, displaced, condemned, .. } = candidate;
    if let Some(entry) = state.records.iter_mut().find(|entry| Some(&**entry) == holder.as_ref()) {
        return entry.set_outputs(saved.outputs);
    }
    let mut record = record.holding(saved)?;
    // What it depends on may go by another URN today, and must still be deleted after it.
    for ancestor in candidate.ancestors.iter().map(|index| &all[*index]) {
        if let Some(holder) = ancestor.holder.as_ref().filter(|_| !ancestor.record.is(DELETE)) {
            record.redirect_sources(ancestor.record.urn.as_str(), holder.urn.as_str());
        }
    }
    if let Some(displaced) = displaced {
        // The two differ after a takeover, and other entries refer to today's.
        record.urn = displaced.urn.clone();
        for field in ["urn", "type", "parent", "provider"] {
            record.fields.extend(displaced.fields.get(field).map(|value| (field.into(), value.clone())));
        }
    }
    // The URN may also be that of an entry which has been deleted, or is only read.
    let gives_way = |it: &Record| it.urn == record.urn && !it.is(DELETE) && !record.is(DELETE);
    state.records.retain(|it| !condemned.contains(it) && !gives_way(it));
    add(state, export, record);
    Ok(())
}

/// Adds the record, with the providers and components above it that the state lacks.
fn add(state: &mut State, export: &State, record: Record) {
    let mut waiting = vec![record];
    while let Some(mut record) = waiting.pop() {
        if state.find(record.urn.as_str()).is_some() && !record.is(DELETE) {
            continue;
        }
        match state.find(record.provider_urn()) {
            Some(provider) => record.set("provider", provider.reference()),
            None => waiting.extend(export.find(record.provider_urn()).cloned()),
        }
        // A parent that is an object of its own is made again by `up`, which then takes its children back.
        let mut parents =
            std::iter::successors(export.find(record.text("parent")), |it| export.find(it.text("parent")))
                .take(export.records.len());
        if state.find(record.text("parent")).is_none() {
            match parents
                .find(|it| state.find(it.urn.as_str()).is_some() || !it.is("custom") || it.is_provider())
            {
                Some(parent) => {
                    record.set("parent", parent.urn.as_str());
                    waiting.push(parent.clone());
                }
                None => record.unset("parent"),
            }
        }
        // They may tell of what has not come back.
        if !record.is("custom") {
            record.unset("outputs");
        }
        state.records.push(record);
    }
}

/// Says what the user has two of, once these candidates are back.
pub fn releases<'a>(
    current: &State,
    restored: impl Iterator<Item = &'a Candidate>,
    stack: &str,
) -> Vec<Finding> {
    let restored: Vec<_> = restored.collect();
    let is_released = |it: &Record| restored.iter().any(|candidate| candidate.displaced.as_ref() == Some(it));
    let release = |candidate: &&Candidate| {
        let newer = candidate.displaced.as_ref()?;
        let users = current
            .records
            .iter()
            .filter(|it| !is_released(it) && it.sources().any(|urn| urn == newer.urn.as_str()));
        let users: Vec<_> = users.map(|it| format!("`{}`", it.urn.name)).collect();
        let users = (!users.is_empty()).then(|| {
            format!("The next `up` moves {} to the restored one, which may replace them.", users.join(", "))
        });
        let detail = format!(
            "You now have two: the restored {}, and this one, which was made since. It stays as it is in the cloud, \
             and leaves the state",
            candidate.record.text("id")
        );
        let advice = "To manage it again, declare a second resource and import it.".to_owned();
        let name = format!("{}-newer", newer.urn.name);
        let finding = Finding::new(Outcome::Release, newer, detail).noting(users).noting([advice]);
        Some(finding.importing(newer, &name, newer.text("id"), stack))
    };
    restored.iter().filter_map(release).collect()
}
