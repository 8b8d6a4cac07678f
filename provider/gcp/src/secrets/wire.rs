//! The versions of a secret, as the API shows them.

use std::time::Duration;

use crc32c::crc32c;
use serde::Deserialize;
use steady_core::context::Context;
use steady_core::error::{Error, Kind, Result};
use steady_core::format::Base64;
use steady_core::net::retry;

use crate::formats::names::ObjectName;
use crate::rest::Secrets;

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Version {
    pub name: String,
    pub state: String,
    pub create_time: String,
    #[serde(default)]
    pub destroy_time: String,
    pub scheduled_destroy_time: Option<String>,
}

impl Version {
    pub fn number(&self) -> u64 {
        self.name.rsplit('/').next().and_then(|number| number.parse().ok()).unwrap_or(0)
    }

    pub fn is_enabled(&self) -> bool {
        self.state == "ENABLED"
    }

    /// Destroyed, or scheduled for that.
    pub fn has_ended(&self) -> bool {
        self.state == "DESTROYED" || self.scheduled_destroy_time.is_some()
    }
}

/// How long reads may go on missing what a write has done.
pub const WRITE_LAG: Duration = Duration::from_secs(5);

/// How long a value is asked for again while its checksum is wrong.
const DAMAGE_PATIENCE: Duration = Duration::from_secs(5);

/// For a read of what has just been seen.
pub fn may_lag(error: Error) -> Error {
    if error.kind == Kind::Gone { error.maybe_lag(WRITE_LAG) } else { error }
}

pub async fn access(cx: &Context, api: &Secrets, version: &ObjectName) -> Result<Vec<u8>> {
    #[derive(Deserialize)]
    struct Reply {
        payload: Payload,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Payload {
        data: Base64,
        data_crc32c: Option<String>,
    }
    let call = &api.reading(format!("{version}:access"));
    let attempt = || async {
        let Payload { data, data_crc32c } = api.attempt::<Reply>(cx, call).await.map_err(may_lag)?.payload;
        let damage = || {
            Error::new(Kind::Transient, format!("the value of {version} was damaged on its way"))
                .with_patience(DAMAGE_PATIENCE)
        };
        if data_crc32c.is_none_or(|sum| sum == crc32c(&data.0).to_string()) {
            Ok(data.0)
        } else {
            Err(damage())
        }
    };
    retry(cx, attempt).await
}

/// The versions above a number. Reads by number are fresher than lists and `latest`.
pub async fn above(cx: &Context, api: &Secrets, secret: &ObjectName, number: u64) -> Result<Vec<Version>> {
    let mut later = Vec::new();
    while let Some(next) = api.get(cx, secret.version(number.saturating_add(later.len() as u64 + 1))).await? {
        later.push(next);
    }
    Ok(later)
}

/// Zero for a secret without versions.
pub async fn highest(cx: &Context, api: &Secrets, secret: &ObjectName) -> Result<u64> {
    let latest = api.get::<Version>(cx, secret.version("latest")).await?.map_or(0, |it| it.number());
    Ok(above(cx, api, secret, latest).await?.last().map_or(latest, Version::number))
}
