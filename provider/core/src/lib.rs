//! What steady does for every resource, whatever its cloud.
//!
//! A request travels one way: [`grpc`], then [`lifecycle`], then one [`resource`], its cloud's
//! client and [`net`]. Every layer may use [`context`], [`error`] and [`value`].

pub mod catalog;
pub mod context;
pub mod error;
pub mod examination;
pub mod format;
pub mod grpc;
pub mod holds;
pub mod issuer;
pub mod json;
pub mod jwt;
pub mod lifecycle;
pub mod machine;
pub mod net;
pub mod ownership;
pub mod platform;
pub mod resource;
pub mod run;
pub mod sync;
pub mod typed;
pub mod urn;
pub mod value;
pub mod xml;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
