//! Microsoft Azure.

mod arm;
mod auth;
mod call;
mod client;
mod cloud;
pub mod compute;
pub mod core;
pub(crate) mod doctor;
mod document;
mod errors;
pub mod formats;
mod ids;
pub mod keyvault;
mod quotas;
mod tags;

use std::time::Duration;

pub use self::client::Azure;
pub use self::ids::ResourceId;
use crate::resource::Traits;

/// How long a read must hold before it is believed. Requests in a row can reach different regions.
const READ_LAG: Duration = Duration::from_secs(1);

const TRAITS: Traits = Traits { timeout: Duration::from_mins(30), read_lag: READ_LAG, ..Traits::DEFAULT };
