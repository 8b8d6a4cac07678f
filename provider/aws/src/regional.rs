//! The IDs of objects that live in a region.

use std::fmt::{self, Display};

use steady_core::context::Context;
use steady_core::error::{Error, Result};
use steady_core::resource::{Prior, Timing};
use steady_core::value::Field;

use super::Aws;
use super::formats::{ArnParts, AwsRegion};

pub const TIMING: Timing = Timing { read_lag: super::client::READ_LAG, ..Timing::DEFAULT };

/// The ID in state leaves the region out. One that is given to import may end in `@region`.
#[derive(Clone)]
pub struct RegionalId {
    pub name: String,
    region: Option<AwsRegion>,
}

impl RegionalId {
    pub fn new(name: impl Display) -> Self {
        Self { name: name.to_string(), region: None }
    }

    pub fn parse(text: &str, what: &str, valid: fn(&str) -> bool) -> Result<Self> {
        let placed =
            text.rsplit_once('@').and_then(|(name, region)| Some((name, Some(region.parse().ok()?))));
        let (name, region) = placed.unwrap_or((text, None));
        match valid(name) {
            true => Ok(Self { name: name.into(), region }),
            false => {
                Err(Error::permanent(format!("`{text}` is not {what}, with or without `@region` after it")))
            }
        }
    }

    pub async fn region(&self, aws: &Aws, cx: &Context, prior: Option<&Prior>) -> Result<AwsRegion> {
        // State from before the established provider had `region` shows it only in the ARN.
        let stored = prior.and_then(|prior| {
            let arn = || prior.outputs.get::<String>(Field::new("arn"));
            prior.outputs.get(Field::new("region")).or_else(|| ArnParts::of(&arn()?)?.region.parse().ok())
        });
        aws.region(cx, stored.as_ref().or(self.region.as_ref())).await
    }
}

/// What to give `pulumi import` for an object in `given`, or else in the provider's region.
pub fn import_id(name: impl Display, given: Option<&AwsRegion>) -> String {
    given.map_or_else(|| name.to_string(), |region| format!("{name}@{region}"))
}

impl Display for RegionalId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}
