//! Roles and profiles as parents. Each gets a new unique ID whenever it is created.

use steady_core::context::Context;
use steady_core::error::Result;
use steady_core::resource::{Bond, Life, Parent};
use steady_core::value::{Field, Properties};

use crate::Aws;
use crate::errors::is_denied;
use crate::formats::RoleName;
use crate::types::aws_iam::RoleInputs;

pub fn role_in(outputs: &Properties, role: Field<RoleName>, bond: Bond) -> Option<Parent> {
    Some(Parent::new::<RoleInputs>(outputs.get(role)?, bond))
}

pub async fn role_life(aws: &Aws, cx: &Context, name: &str) -> Result<Option<Life>> {
    life(aws.iam(cx, name).role(name).await, |role| &role.role_id)
}

pub async fn profile_life(aws: &Aws, cx: &Context, name: &str) -> Result<Option<Life>> {
    life(aws.iam(cx, name).profile(name).await, |profile| &profile.instance_profile_id)
}

fn life<T>(read: Result<Option<T>>, identity: fn(&T) -> &String) -> Result<Option<Life>> {
    match read {
        Err(error) if is_denied(&error) => Ok(None),
        read => Ok(read?.map(|found| Life::of_identity(identity(&found)))),
    }
}
