//! What every resource is put through. A resource takes part by having a [`Case`].

mod batch;
mod case;
mod incumbent;
mod life;
pub mod sweep;
mod trial;
mod trouble;

pub use self::batch::{in_parallel, print_heading, print_rows, print_tallies};
pub use self::case::{Case, Footprint, Objects, Outside, Parent};
pub use self::incumbent::Incumbent;
pub use self::life::{Command, life};
pub use self::trial::{NAME, Trial, on_paused_clock};
pub use self::trouble::{Effect, Trouble, troubles};
