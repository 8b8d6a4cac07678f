//! Histories of a stack: edits and commands in any order, judged by what becomes of the objects that
//! the program declares. A resource takes part through its [`Case`](crate::kit::conformance::Case).

mod advice;
mod census;
mod draft;
mod history;
mod oracle;
mod player;
mod pulumi;
mod remote;
mod repairs;
mod search;

pub use self::draft::Draft;
pub use self::history::History;
pub use self::remote::play_remotely;
pub use self::search::{Report, search};
