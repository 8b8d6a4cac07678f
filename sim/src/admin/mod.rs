//! What a test may do to the clouds behind the provider's back, in memory or through `/_sim/`.

pub mod aws;
mod aws_wire;
pub mod azure;
pub(crate) mod control;
pub mod google;
pub mod vsphere;
