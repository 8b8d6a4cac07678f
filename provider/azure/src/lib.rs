//! Microsoft Azure.

mod arm;
mod auth;
pub mod authorization;
mod call;
mod client;
mod cloud;
pub mod compute;
pub mod core;
mod doctor;
mod document;
mod errors;
pub mod formats;
pub mod ids;
pub mod keyvault;
mod quotas;
mod recent;
pub mod scope;
mod tags;
pub mod types;

use std::time::Duration;

use steady_core::catalog::Cloud;
use steady_core::resource::Timing;

pub use self::client::Azure;
pub use self::ids::ResourceId;
use crate::types::FORMATS;

/// How long a read must hold before it is believed. Requests in a row can reach different regions.
const READ_LAG: Duration = Duration::from_secs(1);

const TIMING: Timing = Timing { timeout: Duration::from_mins(30), read_lag: READ_LAG };

pub fn cloud() -> Cloud {
    Cloud::new("Azure", FORMATS)
        .examination(doctor::is_configured, |exam| Box::pin(doctor::examine(exam)))
        .resource::<core::ResourceGroup>()
        .resource::<keyvault::KeyVault>()
        .resource::<keyvault::AccessPolicy>()
        .resource::<keyvault::Secret>()
        .resource::<keyvault::Key>()
        .resource::<keyvault::Certificate>()
        .resource::<authorization::UserAssignedIdentity>()
        .resource::<authorization::FederatedIdentityCredential>()
        .resource::<authorization::Assignment>()
        .resource::<authorization::RoleDefinition>()
        .resource::<compute::VirtualMachineScaleSetExtension>()
        .resource::<compute::SharedImageGallery>()
        .resource::<compute::SharedImage>()
        .resource::<compute::SharedImageVersion>()
        .function::<core::GetClientConfig>()
        .function::<core::GetResourceGroup>()
        .function::<keyvault::GetAccessPolicy>()
        .function::<keyvault::GetCertificate>()
        .function::<keyvault::GetKey>()
        .function::<keyvault::GetKeyVault>()
        .function::<keyvault::GetSecret>()
        .function::<keyvault::GetSecrets>()
        .function::<compute::GetSharedImage>()
        .function::<compute::GetSharedImageGallery>()
        .function::<compute::GetSharedImageVersion>()
        .function::<compute::GetSharedImageVersions>()
}
