//! The Rust types that the build generates from `schema/azure`.

use crate::formats::*;
use crate::ids::{IdentityId, ScaleSetId, VaultId};
use crate::scope::{AzureRoleId, Scope};

include!(concat!(env!("OUT_DIR"), "/types.rs"));
