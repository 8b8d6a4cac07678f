//! One case in one simulated world, judged by the simulator's own state.

use std::collections::BTreeSet;

use serde_json::Value as Json;
use steady_sim::Simulator;

use super::{Case, Footprint, Objects};
use crate::kit::engine::{Declaration, Entry, Rejection, Setup, Stack, Step, Stored};
use crate::kit::values::revealed;

/// The name of the resource under trial.
pub const NAME: &str = "subject";

/// The same `seed` gives the same jitter and the same generated names.
pub fn on_paused_clock<T>(seed: u64, work: impl Future<Output = T>) -> T {
    fastrand::seed(seed);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().start_paused(true).build();
    runtime.expect("a runtime starts").block_on(work)
}

pub struct Trial {
    pub case: Case,
    pub sim: Simulator,
    pub stack: Stack,
    /// What was there before the stack.
    pub bystanders: Objects,
    ever_held: BTreeSet<String>,
}

impl Trial {
    pub fn new(case: &Case) -> Self {
        let sim = Simulator::new();
        (case.prepare)(&sim);
        let setup = Setup { catalog: case.catalog, ..Setup::new(&sim).with_renewable_credentials() };
        let bystanders = (case.objects)(&sim);
        Self { case: case.clone(), stack: Stack::with(setup), sim, bystanders, ever_held: BTreeSet::new() }
    }

    pub fn program(&self, inputs: &Json) -> [Declaration; 1] {
        [Declaration::new(self.case.token, NAME, inputs.clone())]
    }

    pub async fn up(&mut self, inputs: &Json) -> Result<Step, Rejection> {
        let steps = self.stack.up(&self.program(inputs)).await;
        self.note_held();
        Ok(steps?[0])
    }

    pub(super) fn note_held(&mut self) {
        self.ever_held
            .extend(self.stack.entries.iter().map(|entry| (self.case.object_id)(&entry.stored.id).into()));
    }

    pub fn stored(&self) -> &Stored {
        self.stack.get(NAME)
    }

    pub fn writes(&self) -> usize {
        self.sim.requests().iter().filter(|request| request.write).count()
    }

    /// The live objects that the stack made, without their IDs, to compare with another run's.
    pub fn made(&self) -> Vec<String> {
        let made =
            (self.case.objects)(&self.sim).into_iter().filter(|(id, _)| !self.bystanders.contains_key(id));
        let mut made: Vec<_> = made.map(|(_, object)| object.to_string()).collect();
        made.sort();
        made
    }

    /// No bystander has changed, nothing is live outside the state, and all that is in the state
    /// is there and as recorded.
    pub fn verify(&self) -> Result<(), String> {
        let mut objects = (self.case.objects)(&self.sim);
        for (id, before) in &self.bystanders {
            let now = objects.remove(id);
            if now.as_ref() != Some(before) {
                return Err(format!("the bystander {id} was {before}, and is {}", Json::from(now)));
            }
        }
        // The entry of what was deleted first stays until its replacement is made, and says so.
        let standing = || self.stack.entries.iter().filter(|entry| !entry.pending_replacement);
        // A failed delete cannot tell the engine how far it came.
        let recorded = standing().filter(|entry| !entry.delete_failed);
        for entry in recorded.filter(|_| self.case.footprint != Footprint::None) {
            let id = &entry.stored.id;
            let unfinished = entry.stored.outputs["__steady"]["unfinished"] == true;
            match objects.get((self.case.object_id)(id)) {
                Some(object) => agree(entry, object)?,
                None if unfinished && (self.case.is_begun)(&self.sim, &entry.stored) => {}
                None => return Err(format!("{id} is in the state, but not in the cloud")),
            }
        }
        let accounted = |id: &String| {
            standing().any(|entry| (self.case.object_id)(&entry.stored.id) == id)
                || (self.case.footprint == Footprint::Permanent && self.ever_held.contains(id))
        };
        match objects.keys().find(|id| !accounted(id)) {
            Some(id) => Err(format!("{id} is live, but not in the state")),
            None => Ok(()),
        }
    }
}

fn agree(entry: &Entry, object: &Json) -> Result<(), String> {
    let outputs = revealed(&entry.stored.outputs);
    let members = object.as_object().into_iter().flatten().filter(|(name, _)| !name.starts_with('_'));
    for (name, actual) in members {
        if outputs[name] != *actual {
            return Err(format!(
                "`{name}` of {} is {} in the state, but {actual} in the cloud",
                entry.stored.id, outputs[name]
            ));
        }
    }
    Ok(())
}
