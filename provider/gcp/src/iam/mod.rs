//! IAM policies, and the resources that grant roles in them, for any Google API.

mod aliases;
mod edit;
mod grant;
mod id;
mod job;
mod policy;
mod project_numbers;
mod queue;
mod reads;
mod taken;
mod ticket;

use std::fmt::Display;
use std::time::Duration;

use serde_json::Value as Json;
use steady_core::context::Context;
use steady_core::error::Result;
use steady_core::resource::{Api, Life, Parent, Review, Step};
use steady_core::value::{Properties, Value};

pub use self::grant::{Grant, GrantInputs};
pub use self::policy::{POLICY_VERSION, Policy};
pub use crate::formats::{Member, Role};
use crate::types::Settings;

/// An API whose objects have policies. Each call is one attempt.
pub trait PolicyApi: Api<Settings = Settings> {
    /// A predefined role that allows little, for a probe of an alias.
    const HARMLESS_ROLE: &'static str;

    /// How long to wait for an account, role or pool that the deployment has not made, and may be a typo.
    const GRACE: Duration = Duration::from_secs(30);

    fn read_policy(&self, cx: &Context, holder: &str) -> impl Step<Policy>;
    fn write_policy(&self, cx: &Context, holder: &str, policy: &Policy) -> impl Step<Policy>;
}

/// The full name of an object that has a policy.
pub trait Holder: Display + Clone + Send + Sync + 'static {
    type Api: PolicyApi;

    /// The input by which a grant names the object.
    const INPUT: &'static str;

    /// `None` if the text is no name of this kind, in any form.
    fn recognise(text: &str, settings: &Settings) -> Option<Result<Self>>;

    /// The one that a grant's inputs or outputs name.
    fn named_in(properties: &Properties, settings: &Settings) -> Option<Result<Self>> {
        Self::recognise(properties.values.get(Self::INPUT).and_then(Value::as_str)?, settings)
    }

    fn show_in(&self, outputs: &mut Json) {
        outputs[Self::INPUT] = self.to_string().into();
    }

    fn review(_review: &mut Review<'_>) {}

    /// Its name among those of all kinds.
    fn full_name(&self) -> String {
        self.to_string()
    }

    /// `None` for a kind of object that has only one life.
    fn as_parent(&self) -> Option<Parent> {
        None
    }

    fn life(&self, _cx: &Context, _api: &Self::Api) -> impl Step<Option<Life>> {
        async { Ok(None) }
    }
}
