//! Which objects the simulator holds, looked at before every write. An object that is deleted and
//! made again within one command cannot slip past it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use steady_sim::{Selector, Simulator};

use crate::kit::conformance::{Case, Objects};

/// Its case's place in the family, and its ID.
pub type Object = (usize, String);

#[derive(Clone, Default)]
pub struct Census {
    looks: usize,
    /// Since which look each has been there without a break.
    pub live: BTreeMap<Object, usize>,
    /// At which look each was first missed.
    pub ended: BTreeMap<Object, usize>,
}

pub struct Watch {
    sim: Simulator,
    census: Arc<Mutex<Census>>,
    kinds: Vec<fn(&Simulator) -> Objects>,
}

impl Census {
    fn look(&mut self, sim: &Simulator, kinds: &[fn(&Simulator) -> Objects]) {
        self.looks += 1;
        let each = kinds.iter().enumerate();
        let seen: BTreeSet<_> =
            each.flat_map(|(kind, objects)| objects(sim).into_keys().map(move |id| (kind, id))).collect();
        for (object, _) in self.live.extract_if(.., |object, _| !seen.contains(object)) {
            self.ended.entry(object).or_insert(self.looks);
        }
        for object in seen {
            self.live.entry(object).or_insert(self.looks);
        }
    }
}

impl Watch {
    pub fn new(sim: &Simulator, family: &[Case]) -> Self {
        Self {
            sim: sim.clone(),
            census: Arc::default(),
            kinds: family.iter().map(|case| case.objects).collect(),
        }
    }

    /// Lasts until the simulator's faults are cleared.
    pub fn begin(&self) {
        let (census, kinds) = (self.census.clone(), self.kinds.clone());
        self.sim.before(Selector::any().forever(), move |sim, request| {
            if request.write {
                census.lock().unwrap().look(sim, &kinds);
            }
        });
    }

    /// What is live now, and what has ended since the last call.
    pub fn take(&self) -> Census {
        let mut census = self.census.lock().unwrap();
        census.look(&self.sim, &self.kinds);
        Census { ended: std::mem::take(&mut census.ended), ..census.clone() }
    }
}
