//! Amazon Web Services.

mod auth;
mod client;
mod connector;
pub(crate) mod doctor;
pub mod ec2;
pub mod endpoints;
mod errors;
pub mod formats;
pub mod iam;
mod identity;
pub mod kms;
mod known;
mod named;
mod optional;
mod policy;
mod protocol;
mod regional;
mod session;
mod shared_files;
mod tags;

pub use self::identity::GetCallerIdentity;
pub use self::session::Aws;
