//! Every resource's conformance cases. A test fails if a resource of the schema has none.

pub mod aws;
pub mod azure;
pub mod gcp;
pub mod vsphere;

use crate::kit::conformance::Case;

pub fn all() -> Vec<Case> {
    [aws::cases(), azure::cases(), gcp::cases(), vsphere::cases()].concat()
}
