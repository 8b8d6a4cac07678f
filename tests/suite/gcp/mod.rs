//! What is particular to Google Cloud.

mod credentials;
mod identity;
pub mod kms;
mod takeover;
