//! The state that a release wrote, with the requests that made its objects. Replaying those gives
//! a later build the release's own objects, owner marks and leftovers to work on.

mod generated;
mod record;
mod restore;

use std::time::Duration;

use jiff::Timestamp;
use steady_sim::Simulator;

pub use self::record::record;
pub use self::restore::{Recording, Stage};
use crate::kit::conformance::{Case, Trial};
use crate::kit::engine::{Setup, Stack};

/// When the first request of every recording is sent: 1 January 2026.
const START: Timestamp = Timestamp::constant(1_767_225_600, 0);

/// A trial whose clock stands at [`START`], however long its case takes to prepare.
fn trial_at_start(case: &Case) -> Trial {
    let sim = Simulator::starting_at(START - Duration::from_hours(1));
    (case.prepare)(&sim);
    advance_to(&sim, Duration::ZERO);
    let mut trial = Trial::new(&Case { prepare: |_| (), ..case.clone() });
    trial.bystanders = (case.objects)(&sim);
    trial.stack = Stack::with(Setup::new(&sim));
    trial.sim = sim;
    trial
}

fn advance_to(sim: &Simulator, since_start: Duration) {
    sim.advance((START + since_start).duration_since(sim.now()).try_into().expect("time runs forwards"));
    // What has come due happens now, and not after the next jump, when a session may have expired.
    sim.configure(|_| ());
}
