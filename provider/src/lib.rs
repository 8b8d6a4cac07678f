//! A Pulumi resource provider whose operations converge.
//!
//! A request travels one way: [`grpc`], then [`lifecycle`], then one [`resource`], its cloud's
//! client and [`net`]. Every layer may use [`context`], [`error`] and [`value`].

pub mod aws;
pub mod azure;
pub mod catalog;
mod clouds;
pub mod context;
pub mod doctor;
pub mod error;
pub mod examination;
pub mod format;
pub mod gcp;
pub mod grpc;
pub mod lifecycle;
pub mod machine;
pub mod net;
pub mod ownership;
pub mod platform;
pub mod resource;
pub mod run;
pub mod takeover;
pub mod types;
pub mod urn;
pub mod value;
pub mod vsphere;

mod holds;
mod json;
mod jwt;
mod sync;
mod xml;

pub use self::clouds::{SCHEMA_JSON, catalog, clouds};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
