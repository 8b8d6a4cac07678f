//! Amazon Web Services.

mod auth;
mod client;
mod doctor;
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
pub mod secretsmanager;
mod session;
mod tags;
pub mod types;

use steady_core::catalog::Cloud;

pub use self::identity::GetCallerIdentity;
pub use self::session::Aws;
use crate::types::FORMATS;

pub fn cloud() -> Cloud {
    Cloud::new("AWS", FORMATS)
        .examination(doctor::is_configured, |exam| Box::pin(doctor::examine(exam)))
        .resource::<ec2::Instance>()
        .resource::<ec2::LaunchConfiguration>()
        .resource::<ec2::LaunchTemplate>()
        .resource::<iam::InstanceProfile>()
        .resource::<iam::Policy>()
        .resource::<iam::Role>()
        .resource::<iam::RolePolicy>()
        .resource::<iam::RolePolicyAttachment>()
        .resource::<kms::Alias>()
        .resource::<kms::Key>()
        .resource::<secretsmanager::Secret>()
        .resource::<secretsmanager::SecretPolicy>()
        .resource::<secretsmanager::SecretVersion>()
        .function::<GetCallerIdentity>()
        .function::<ec2::GetAmi>()
        .function::<iam::GetInstanceProfile>()
        .function::<iam::GetPolicyDocument>()
        .function::<secretsmanager::GetSecret>()
        .function::<secretsmanager::GetSecretVersion>()
}
