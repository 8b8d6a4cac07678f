//! A stand-in for Pulumi's engine: a [`Session`] makes single calls, and a [`Stack`] whole commands.

mod deletes;
mod deployment;
mod export;
mod launcher;
mod link;
mod processes;
mod program;
mod repairs;
mod session;
mod stack;

pub use self::deployment::{Outcome, Step};
pub use self::export::{Export, Operation};
pub use self::launcher::Launcher;
pub use self::link::{Setup, with_stand_in};
pub use self::program::{Declaration, Flags};
pub use self::session::{Rejection, Served, Session, Stored};
pub use self::stack::{Entry, Release, Stack};
