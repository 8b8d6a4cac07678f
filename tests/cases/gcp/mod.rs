//! Google Cloud.

pub mod iam;
pub mod kms;

use crate::kit::conformance::Case;

pub fn cases() -> Vec<Case> {
    [kms::cases(), iam::cases()].concat()
}
