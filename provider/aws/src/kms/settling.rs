//! After a write, KMS's reads can flip between the old value and the new for minutes. So the state
//! notes when each output was written, and a read that contradicts a recent write is asked again.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use steady_core::error::Result;
use steady_core::net::confirm;
use steady_core::resource::{Op, Prior, Reading, Resource, StateOf};
use steady_core::value::{Object, from_typed};

/// A note in the state: the times of the latest writes by output, as JSON.
const WRITTEN: &str = "written";

/// For how long after a write any one read may be stale, and for how long all of them may.
const SOME_STALE: SignedDuration = SignedDuration::from_mins(20);
const ALL_STALE: SignedDuration = SignedDuration::from_mins(2);

/// Long enough for a dozen reads.
const LEAST_PATIENCE: SignedDuration = SignedDuration::from_secs(45);

fn recent(notes: &BTreeMap<String, String>, now: Timestamp) -> BTreeMap<String, Timestamp> {
    let note = notes.get(WRITTEN).and_then(|note| serde_json::from_str(note).ok());
    let mut written: BTreeMap<String, Timestamp> = note.unwrap_or_default();
    written.retain(|_, at| now.duration_since(*at) < SOME_STALE);
    written
}

/// Notes as written whatever differs from `before`.
pub fn noted<R: Resource>(op: &Op<'_, R>, before: &Object, mut state: StateOf<R>) -> Result<StateOf<R>> {
    let (now, notes) = (op.run.now(), &mut state.facts.notes);
    let changed = from_typed(&state.outputs)?.into_iter().filter(|(name, it)| before.get(name) != Some(it));
    let mut written = recent(notes, now);
    written.extend(changed.map(|(name, _)| (name, now)));
    notes.extend((!written.is_empty()).then(|| (WRITTEN.into(), json!(written).to_string())));
    Ok(state)
}

pub async fn read<R: Resource, F>(
    op: &Op<'_, R>,
    prior: Option<&Prior>,
    look: impl Fn() -> F,
) -> Result<Reading<StateOf<R>>>
where
    F: Future<Output = Result<Reading<StateOf<R>>>>,
{
    let Some(prior) = prior else { return look().await };
    let now = op.run.now();
    // After an interruption the state may be what is out of date.
    let written = if prior.unfinished { BTreeMap::new() } else { recent(&prior.facts.notes, now) };
    let age = written.values().max().map(|at| now.duration_since(*at).abs()).unwrap_or_default();
    let contradicts = |reading: &Reading<StateOf<R>>| {
        let Reading::Live(live) = reading else { return false };
        let outputs = from_typed(&live.outputs).unwrap_or_default();
        written.keys().any(|name| outputs.get(name) != prior.outputs.values.get(name))
    };
    let patience = (ALL_STALE - age).max(LEAST_PATIENCE).unsigned_abs();
    Ok(confirm(op.cx, patience, contradicts, look).await?.map(|mut live| {
        live.facts.notes.extend(prior.facts.notes.get(WRITTEN).map(|note| (WRITTEN.into(), note.clone())));
        live
    }))
}
