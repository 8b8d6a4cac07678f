//! Simulated clouds with a movable clock, a request log and fault injection.
//!
//! A [`Simulator`] answers HTTP requests in memory through [`Simulator::handle`], also on tokio's
//! paused clock, or on loopback through [`Server`].
//!
//! ```
//! use serde_json::json;
//! use steady_sim::{Fault, Selector, Simulator};
//!
//! let sim = Simulator::new();
//! let (status, _) = sim.call("POST", "/v1/projects/demo/locations/global/keyRings?keyRingId=ring", json!({}));
//! assert_eq!(status, 200);
//!
//! // The client's second `:destroy` takes effect, but its reply is lost.
//! sim.inject(Selector::matching("POST", ":destroy").skip(1), Fault::AppliedThenDropped);
//! ```

pub mod admin;
mod authority;
pub mod aws;
pub mod azure;
mod clock;
mod cloud;
mod clouds;
mod delivery;
mod fault;
pub mod google;
mod log;
mod message;
mod seconds;
mod selector;
mod server;
mod settings;
mod simulator;
mod table;
mod tls;
pub mod vsphere;

pub use authority::Authority;
pub use clouds::Snapshot;
pub use delivery::Delivery;
pub use fault::{Fault, Rule};
pub use log::LogEntry;
pub use selector::Selector;
pub use server::Server;
pub use settings::Settings;
pub use simulator::Simulator;
