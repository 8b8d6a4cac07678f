//! What is particular to Google Cloud.

mod credentials;
pub mod kms;
mod takeover;
