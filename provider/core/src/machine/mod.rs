//! What the machine offers besides a network: variables, a clock, files and programs.

mod environment;
pub mod files;
pub mod subprocess;

use std::sync::Arc;

use jiff::Timestamp;

pub use self::environment::Environment;

pub type Clock = Arc<dyn Fn() -> Timestamp + Send + Sync>;
