//! What the machine offers besides a network: variables, a clock and files.

mod environment;
pub mod files;

use std::sync::Arc;

use jiff::Timestamp;

pub use self::environment::Environment;

pub type Clock = Arc<dyn Fn() -> Timestamp + Send + Sync>;
