//! Every resource's conformance cases. A test fails if a resource of the schema has none.

pub mod aws;
pub mod azure;
pub mod gcp_kms;
pub mod gcp_kms_iam;
pub mod vsphere;

use crate::conformance::Case;

pub fn all() -> Vec<Case> {
    [aws::cases(), azure::cases(), gcp_kms::cases(), gcp_kms_iam::cases(), vsphere::cases()].concat()
}
