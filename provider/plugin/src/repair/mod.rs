//! `recover` and `restore`, which mend a stack's state. Neither deletes anything.
//!
//! [`recover`] and [`Restoration`] work on a [`State`] in memory, and [`command`] joins them to the
//! Pulumi CLI and to the user.

pub mod command;
mod order;
mod origin;
mod providers;
mod record;
mod recover;
mod report;
mod restore;
mod state;

pub use self::providers::Providers;
pub use self::recover::recover;
pub use self::report::{Finding, Outcome};
pub use self::restore::{Earlier, Restoration};
pub use self::state::State;

/// How many objects are asked about, or restored, at a time.
const PARALLEL: usize = 16;
