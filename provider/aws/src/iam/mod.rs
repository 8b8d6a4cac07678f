//! Identity and Access Management.

mod api;
mod attachment;
mod document;
mod history;
mod instance_profile;
mod lag;
mod lives;
mod policy;
mod role;
mod role_policy;

use steady_core::error::{Error, Result};
use steady_core::resource::Timing;

pub use self::attachment::RolePolicyAttachment;
pub use self::document::GetPolicyDocument;
pub use self::instance_profile::{GetInstanceProfile, InstanceProfile};
pub(super) use self::lives::profile_life;
pub use self::policy::Policy;
pub use self::role::Role;
pub use self::role_policy::RolePolicy;
use super::client::READ_LAG;

const TIMING: Timing = Timing { read_lag: READ_LAG, ..Timing::DEFAULT };

fn parse<T: std::str::FromStr<Err = String>>(text: &str) -> Result<T> {
    text.parse().map_err(|problem| Error::permanent(format!("the ID `{text}` {problem}")))
}
