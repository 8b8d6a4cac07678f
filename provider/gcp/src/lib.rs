//! Google Cloud.

mod access;
mod auth;
mod client;
mod deletion_policy;
mod doctor;
mod errors;
pub mod formats;
pub mod iam;
mod identity;
pub mod kms;
mod labels;
mod newcomers;
mod operation;
mod project;
mod rest;
mod secrets;
pub mod types;

use steady_core::catalog::Cloud;

pub use self::auth::Credentials;
pub use self::client::{Gcp, GcpCall};
pub use self::operation::Operation;
use crate::types::FORMATS;

pub fn cloud() -> Cloud {
    Cloud::new("Google Cloud", FORMATS)
        .examination(doctor::is_configured, |exam| Box::pin(doctor::examine(exam)))
        .resource::<kms::KeyRing>()
        .resource::<kms::CryptoKey>()
        .resource::<kms::CryptoKeyVersion>()
        .resource::<kms::KeyRingIamMember>()
        .resource::<kms::KeyRingIamBinding>()
        .resource::<kms::CryptoKeyIamMember>()
        .resource::<kms::CryptoKeyIamBinding>()
        .resource::<kms::SecretCiphertext>()
        .resource::<identity::Pool>()
        .resource::<identity::Provider>()
        .resource::<identity::CustomRole>()
        .resource::<identity::Account>()
        .resource::<identity::AccountMember>()
        .resource::<identity::ProjectMember>()
        .resource::<secrets::Secret>()
        .resource::<secrets::SecretVersion>()
        .resource::<secrets::SecretMember>()
        .list::<kms::KeyRing>()
        .list::<kms::CryptoKey>()
        .list::<kms::CryptoKeyVersion>()
        .function::<kms::functions::GetKeyRing>()
        .function::<kms::functions::GetKeyRings>()
        .function::<kms::functions::GetCryptoKey>()
        .function::<kms::functions::GetCryptoKeys>()
        .function::<kms::functions::GetVersion>()
        .function::<kms::functions::GetVersions>()
        .function::<kms::functions::GetLatestVersion>()
        .function::<kms::functions::GetKeyRingIamPolicy>()
        .function::<kms::functions::GetCryptoKeyIamPolicy>()
        .function::<kms::functions::GetSecret>()
        .function::<kms::functions::GetSecretAsymmetric>()
        .function::<kms::functions::GetSecretCiphertext>()
        .function::<identity::GetProject>()
        .function::<secrets::GetSecretVersion>()
}
