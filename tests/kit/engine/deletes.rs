//! When the engine deletes: before a replacement that asks for it, and at the end of a run.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;

use super::deployment::{Deployment, Setback};
use super::export::created;
use super::{Operation, Step};
use crate::kit::values::UNKNOWN;

impl Deployment<'_> {
    /// Deletes an entry, and before it every dependent that might be replaced with it.
    pub(super) async fn delete_first(&mut self, root: usize) -> Result<(), Setback> {
        let (mut doomed, mut asked) = (vec![root], BTreeSet::from([root]));
        while let Some(index) = self.next_dependent(&doomed, &asked) {
            asked.insert(index);
            let entry = &self.entries[index];
            let mut inputs = entry.stored.inputs.clone();
            for (input, sources) in &entry.dependencies {
                if doomed.iter().any(|other| sources.contains(&self.entries[*other].name)) {
                    inputs[input] = UNKNOWN.into();
                }
            }
            let session = self.processes.of(entry.provider).await.map_err(Setback::Plan)?;
            let diff = session.diff(&entry.urn, &entry.stored, &inputs, &[]).await.map_err(Setback::Plan)?;
            doomed.extend((!diff.replaces.is_empty()).then_some(index));
        }

        let mut result = Ok(());
        for index in doomed.into_iter().rev() {
            result = self.delete(index).await;
            if result.is_err() {
                break;
            }
            let entry = &mut self.entries[index];
            entry.pending_replacement = true;
            self.deleted_first.extend((!entry.condemned).then(|| entry.name.clone()));
        }
        self.entries.retain(|entry| !(entry.condemned && entry.pending_replacement));
        result
    }

    fn next_dependent(&self, doomed: &[usize], asked: &BTreeSet<usize>) -> Option<usize> {
        (0..self.entries.len()).find(|index| {
            let entry = &self.entries[*index];
            !asked.contains(index)
                && (entry.condemned || !self.registered.contains(&entry.name))
                && doomed.iter().any(|other| entry.depends_on(&self.entries[*other].name))
        })
    }

    /// Deletes what was replaced or is no longer declared, dependents first. Only what a failed or
    /// untargeted resource depends on is spared. Deletes at one depth run together, so the failure of
    /// one does not stop the others.
    pub(super) async fn delete_the_rest(&mut self) {
        let (mut stuck, mut last_depth) = (self.failed.clone(), 0);
        loop {
            let is_due = |index: &usize| {
                let entry = &self.entries[*index];
                (entry.condemned || !self.registered.contains(&entry.name))
                    && self.flags.is_target(&entry.name)
                    && !stuck.contains(&entry.name)
            };
            let due: Vec<_> = (0..self.entries.len()).filter(is_due).collect();
            let is_needed = |index: &&usize| {
                let (entry, mut others) = (&self.entries[**index], self.entries.iter().enumerate());
                others.any(|(at, other)| {
                    let holds_on = due.contains(&at) || stuck.contains(&other.name);
                    other.depends_on(&entry.name) && (holds_on || !self.flags.is_target(&other.name))
                })
            };
            let free = due.iter().filter(|index| !is_needed(index));
            let deepest = free.map(|index| (self.depth(*index, &due), *index)).max();
            let Some((depth, index)) = deepest.filter(|(depth, _)| *depth >= last_depth) else { return };
            let (name, condemned) = (self.entries[index].name.clone(), self.entries[index].condemned);
            let result = self.delete(index).await;
            match result {
                Ok(()) => drop(self.entries.remove(index)),
                Err(_) => drop(stuck.insert(name.clone())),
            }
            if !self.note(&name, result.map(|()| (!condemned).then_some(Step::Delete))) {
                last_depth = if self.stack.interrupted.load(Ordering::Relaxed) { usize::MAX } else { depth };
            }
        }
    }

    /// How many of the entries that are due lie in a chain above this one.
    fn depth(&self, index: usize, due: &[usize]) -> usize {
        let above = due.iter().filter(|other| self.entries[index].depends_on(&self.entries[**other].name));
        above.map(|other| self.depth(*other, due) + 1).max().unwrap_or(0)
    }

    async fn delete(&mut self, index: usize) -> Result<(), Setback> {
        let entry = self.entries[index].clone();
        if self.preview || entry.pending_replacement {
            return Ok(());
        }
        let session = self.processes.of(entry.provider).await.map_err(Setback::Plan)?;
        let operation = Operation { kind: "deleting", entry: entry.clone(), created: created(&entry) };
        let deleted = self.operate(operation, session.delete(&entry.urn, &entry.stored)).await;
        self.entries[index].delete_failed = deleted.is_err();
        deleted.map_err(Setback::Step)
    }
}
