//! Resource groups, and who the provider is.

mod functions;
mod resource_group;

pub use self::functions::{GetClientConfig, GetResourceGroup};
pub use self::resource_group::ResourceGroup;
