//! Google Cloud.

mod auth;
mod client;
mod deletion_policy;
pub(crate) mod doctor;
mod errors;
pub mod formats;
pub mod iam;
pub mod kms;
mod labels;

pub use self::auth::Credentials;
pub use self::client::{Call, Gcp};
