//! Everything that the provider takes from the machine it runs on. Tests swap the parts to join
//! it to a simulator in memory.

use std::sync::Arc;

use jiff::Timestamp;

use crate::machine::{Clock, Environment};
use crate::net::Transport;

#[derive(Clone)]
pub struct Platform {
    pub environment: Environment,
    pub clock: Clock,
    /// Stands in for the HTTP client.
    pub transport: Option<Arc<dyn Transport>>,
}

impl Platform {
    pub fn real() -> Self {
        // A value that is not UTF-8 must not count as unset: a proxy would be bypassed.
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.to_string_lossy().into_owned()))
        });
        Self { environment: variables.collect(), clock: Arc::new(Timestamp::now), transport: None }
    }
}
