//! Drives the provider through its gRPC interface, joined to the simulator in memory. Run it on
//! tokio's paused clock, where an hour's waiting takes no time.

pub mod conformance;
pub mod engine;
pub mod histories;
pub mod values;
