//! A stand-in for Pulumi's engine: a [`Session`] makes single calls, and a [`Stack`] whole commands.

mod link;
mod session;
mod stack;

pub use self::link::Setup;
pub use self::session::{Rejection, Session, Stored};
pub use self::stack::{Declaration, Entry, Stack, Step};
