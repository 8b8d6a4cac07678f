//! The faults that the sweep injects.

use steady_sim::{Fault, Selector};

use crate::kit::engine::Stack;

#[derive(Debug, Clone)]
pub struct Trouble {
    pub name: String,
    pub fault: Option<Fault>,
    pub effect: Effect,
    /// Whether the user refreshes before trying again, which erases the engine's memory of a
    /// failure.
    pub refresh: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// The user must never see it.
    Transient,
    Refusal,
    Cancel,
    Deadline,
    /// `kill -9`, after which the user runs `recover`.
    Kill,
}

pub fn troubles() -> Vec<Trouble> {
    let table = [
        ("429", Some(Fault::Throttled), Effect::Transient),
        ("429-retry-after", Some(Fault::RetryAfter { seconds: 70 }), Effect::Transient),
        ("503-html", Some(Fault::Unavailable), Effect::Transient),
        ("dropped", Some(Fault::Dropped), Effect::Transient),
        ("no-answer", Some(Fault::NoAnswer), Effect::Transient),
        ("applied-500", Some(Fault::AppliedThenError), Effect::Transient),
        ("applied-dropped", Some(Fault::AppliedThenDropped), Effect::Transient),
        ("applied-truncated", Some(Fault::AppliedThenTruncated), Effect::Transient),
        ("applied-no-answer", Some(Fault::AppliedThenNoAnswer), Effect::Transient),
        ("expired-token", Some(Fault::ExpiredToken), Effect::Transient),
        ("stale-read", Some(Fault::StaleRead), Effect::Transient),
        ("403", Some(Fault::Forbidden), Effect::Refusal),
        ("cancel", None, Effect::Cancel),
        ("cancel-no-answer", Some(Fault::NoAnswer), Effect::Cancel),
        ("cancel-applied", Some(Fault::AppliedThenNoAnswer), Effect::Cancel),
        ("deadline-no-answer", Some(Fault::NoAnswer), Effect::Deadline),
        ("deadline-applied", Some(Fault::AppliedThenNoAnswer), Effect::Deadline),
        ("kill-no-answer", Some(Fault::NoAnswer), Effect::Kill),
        ("kill-applied", Some(Fault::AppliedThenNoAnswer), Effect::Kill),
    ];
    let variants = |(name, fault, effect): (&str, _, _)| {
        let plain = Trouble { name: name.into(), fault, effect, refresh: false };
        let refreshed = Trouble { name: format!("{name}+refresh"), refresh: true, ..plain.clone() };
        std::iter::once(plain)
            .chain((!matches!(effect, Effect::Transient | Effect::Kill)).then_some(refreshed))
    };
    table.into_iter().flat_map(variants).collect()
}

impl Trouble {
    /// Sets it to strike at one request. A deadline is the caller's to set.
    pub fn arm(&self, stack: &Stack, request: usize) {
        if let Some(fault) = &self.fault {
            stack.setup.sim.inject(Selector::index(request), fault.clone());
        }
        if self.effect == Effect::Cancel {
            let interrupt = stack.interrupter();
            stack.setup.sim.before(Selector::index(request), move |_, _| interrupt());
        }
        if self.effect == Effect::Kill {
            let kill = stack.killer();
            stack.setup.sim.before(Selector::index(request), move |_, _| kill());
        }
    }
}
