//! One binary, so that the provider is linked once.

mod aws;
mod azure;
mod core;
mod gcp;
mod support;
mod vsphere;
