//! IAM policies, and the resources that grant roles in them, for any Google API.

mod aliases;
mod edit;
mod grant;
mod id;
mod job;
mod policy;
mod project_numbers;
mod queue;
mod taken;
mod ticket;

use std::fmt::Display;

use steady_core::context::Context;
use steady_core::error::Result;
use steady_core::resource::{Api, Life, Parent, Step};

pub use self::grant::{Grant, GrantInputs};
pub use self::policy::{POLICY_VERSION, Policy};
pub use crate::formats::{Member, Role};
use crate::types::Settings;

/// An API whose objects have policies. Each call is one attempt.
pub trait PolicyApi: Api<Settings = Settings> {
    /// A predefined role that allows little, for a probe of an alias.
    const HARMLESS_ROLE: &'static str;

    fn read_policy(&self, cx: &Context, holder: &str) -> impl Step<Policy>;
    fn write_policy(&self, cx: &Context, holder: &str, policy: &Policy) -> impl Step<Policy>;

    /// Hears of each new grant, which takes a while to hold.
    fn note_grant(&self, holder: &str, role: &Role) -> Result<()>;
}

/// The full name of an object that has a policy.
pub trait Holder: Display + Clone + Send + Sync + 'static {
    type Api: PolicyApi;

    /// The input by which a grant names the object.
    const INPUT: &'static str;

    /// `None` if the text is no name of this kind, in any form.
    fn recognise(text: &str, settings: &Settings) -> Option<Result<Self>>;

    /// `None` for a kind of object that has only one life.
    fn as_parent(&self) -> Option<Parent> {
        None
    }

    fn life(&self, _cx: &Context, _api: &Self::Api) -> impl Step<Option<Life>> {
        async { Ok(None) }
    }
}
