//! Adds a version once. `:addVersion` takes no request ID, so after a lost reply the value has to tell.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crc32c::crc32c;
use serde_json::json;
use steady_core::context::Context;
use steady_core::error::{OrGone, Result};
use steady_core::format::Base64;
use steady_core::net::create_once;
use steady_core::run::{Run, Service};
use steady_core::sync::lock;

use super::wire::{self, Version};
use crate::formats::names::ObjectName;
use crate::newcomers::Newcomer;
use crate::rest::Secrets;

const ADD_LAG: Duration = Duration::from_secs(10);

/// A turn for each secret, so that two equal values are not taken for one another.
#[derive(Default)]
pub struct Turns(Mutex<HashMap<String, Arc<tokio::sync::Mutex<()>>>>);

impl Service for Turns {
    fn start(_run: &Run) -> Result<Self> {
        Ok(Self::default())
    }
}

impl Turns {
    pub async fn add(
        &self,
        cx: &Context,
        api: &Secrets,
        secret: &ObjectName,
        value: &[u8],
    ) -> Result<Version> {
        let turn = lock(&self.0).entry(secret.id().into()).or_default().clone();
        let _turn = cx.until_stopped(turn.lock()).await?;
        let before = wire::highest(cx, api, secret).await?;
        let payload = json!({"data": Base64(value.into()), "dataCrc32c": crc32c(value).to_string()});
        let call = &api.verb(secret, "addVersion", json!({"payload": payload}));
        let send = || async {
            api.attempt(cx, call)
                .await
                .map_err(|error| api.newcomers.excuse(&Newcomer::Secret(secret.id().into()), error))
        };
        let find = |cx| async move { Ok(holding(&cx, api, secret, before, value).await?.pop()) };
        create_once(cx, format!("A new version of {secret}"), ADD_LAG, send, find).await
    }
}

/// The enabled versions above a number that have this value, the newest last.
pub async fn holding(
    cx: &Context,
    api: &Secrets,
    secret: &ObjectName,
    above: u64,
    value: &[u8],
) -> Result<Vec<Version>> {
    let mut found = Vec::new();
    for version in wire::above(cx, api, secret, above).await?.into_iter().filter(Version::is_enabled) {
        let held = wire::access(cx, api, &secret.version(version.number())).await.or_gone()?;
        found.extend((held.as_deref() == Some(value)).then_some(version));
    }
    Ok(found)
}
