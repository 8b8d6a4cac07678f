//! `make test-live`: the cases' clean lives in a real account. docs/internals/live.md describes a run.

mod clouds;
mod host;
mod journal;
mod life;
mod plan;
mod recorder;
mod report;
mod run;
mod sign_in;
mod signals;
mod terms;

pub use self::clouds::Cloud;
pub use self::run::{Options, run};
