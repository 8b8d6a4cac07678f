//! Workload identity pools, custom roles, service accounts and projects.

mod account;
mod grants;
mod pool;
mod project;
mod provider;
mod revival;
mod role;
mod undeletable;

pub use self::account::Account;
pub use self::grants::{AccountMember, ProjectMember};
pub use self::project::GetProject;
use self::undeletable::Undeletable;
use crate::types::gcp_iam::{WorkloadIdentityPoolInputs, WorkloadIdentityPoolProviderInputs};
use crate::types::gcp_projects::IamCustomRoleInputs;

pub type Pool = Undeletable<WorkloadIdentityPoolInputs>;
pub type Provider = Undeletable<WorkloadIdentityPoolProviderInputs>;
pub type CustomRole = Undeletable<IamCustomRoleInputs>;
