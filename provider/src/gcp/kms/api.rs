//! The calls of Cloud KMS.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::Stream;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use super::names::{CryptoKeyName, KeyRingName, VersionName};
use super::wire::{Binding, Fields, Key, Listing, Policy, Ring, Version};
use crate::context::Context;
use crate::error::Result;
use crate::format::Endpoint;
use crate::gcp::{Call, Gcp};
use crate::net::{Page, paged, retry};
use crate::resource::Api;
use crate::run::{Run, Service};
use crate::sync::lock;

const PAGE_SIZE: u32 = 1000;

/// How long a list may go on missing what exists.
pub const LIST_LAG: Duration = Duration::from_secs(5);

pub struct Kms {
    gcp: Arc<Gcp>,
    endpoint: Endpoint,
    universe: String,
    newest_versions: Mutex<HashMap<CryptoKeyName, Arc<tokio::sync::Mutex<u64>>>>,
}

impl Service for Kms {
    fn start(run: &Run) -> Result<Self> {
        let universe = &run.settings.gcp_universe_domain;
        let endpoint = universe.endpoint("cloudkms", run.settings.gcp_kms_custom_endpoint.as_ref())?;
        Ok(Self {
            gcp: run.service()?,
            endpoint,
            universe: universe.to_string(),
            newest_versions: Mutex::default(),
        })
    }
}

impl Api for Kms {
    /// An ID names its own project, so only the server can be the wrong one. Google's regional
    /// and private endpoints are all the same server.
    async fn account(&self, _cx: &Context) -> Result<String> {
        let url = self.endpoint.url();
        let googles = url
            .host_str()
            .and_then(|host| host.strip_suffix(&self.universe))
            .is_some_and(|rest| rest.ends_with('.'));
        Ok(if googles { &self.universe } else { url.authority() }.into())
    }
}

impl Kms {
    pub async fn ring(&self, cx: &Context, name: &KeyRingName) -> Result<Ring> {
        self.get(cx, name).await
    }

    pub async fn key(&self, cx: &Context, name: &CryptoKeyName) -> Result<Key> {
        self.get(cx, name).await
    }

    pub async fn version(&self, cx: &Context, name: &VersionName) -> Result<Version> {
        self.get(cx, name).await
    }

    pub fn versions<'a>(
        &'a self,
        cx: &'a Context,
        key: &'a CryptoKeyName,
    ) -> impl Stream<Item = Result<Version>> + 'a {
        paged(move |token| async move {
            let call = Call::get(
                &self.endpoint,
                format!("{key}/cryptoKeyVersions"),
                format!("list the versions of {key}"),
            );
            let call = call.query("pageSize", Some(PAGE_SIZE)).query("pageToken", token);
            // A list can lag behind the creation of its key.
            let attempt =
                || async { self.gcp.attempt(cx, &call).await.map_err(|error| error.maybe_lag(LIST_LAG)) };
            let listing: Listing<Version> = retry(cx, attempt).await?;
            Ok(Page { items: listing.items, next: listing.next_page_token })
        })
    }

    pub async fn grants(&self, cx: &Context, key: &CryptoKeyName) -> Result<Vec<Binding>> {
        let call =
            Call::get(&self.endpoint, format!("{key}:getIamPolicy"), format!("read the IAM policy of {key}"));
        let policy: Policy = self.gcp.call(cx, call.query("options.requestedPolicyVersion", Some(3))).await?;
        Ok(policy.bindings)
    }

    /// One attempt.
    pub async fn create_ring(&self, cx: &Context, name: &KeyRingName) -> Result<Ring> {
        let rings = format!("projects/{}/locations/{}/keyRings", name.project, name.location);
        let call = Call::post(&self.endpoint, rings, format!("create {name}"), json!({}));
        self.gcp.attempt(cx, &call.query("keyRingId", Some(&name.ring))).await
    }

    /// One attempt.
    pub async fn create_key(
        &self,
        cx: &Context,
        name: &CryptoKeyName,
        body: &Json,
        empty: bool,
    ) -> Result<Key> {
        let call = Call::post(
            &self.endpoint,
            format!("{}/cryptoKeys", name.ring),
            format!("create {name}"),
            body.clone(),
        )
        .query("cryptoKeyId", Some(&name.key))
        .query("skipInitialVersionCreation", empty.then_some(true));
        self.gcp.attempt(cx, &call).await
    }

    /// One attempt. A second would make a second version.
    pub async fn create_version(&self, cx: &Context, key: &CryptoKeyName, body: &Json) -> Result<Version> {
        let versions = format!("{key}/cryptoKeyVersions");
        self.gcp
            .attempt(
                cx,
                &Call::post(&self.endpoint, versions, format!("add a version to {key}"), body.clone()),
            )
            .await
    }

    /// One attempt at a patch.
    pub async fn claim_key(&self, cx: &Context, name: &CryptoKeyName, fields: &Fields) -> Result<Key> {
        self.gcp.attempt(cx, &self.patch(name, fields)).await
    }

    pub async fn patch_key(&self, cx: &Context, name: &CryptoKeyName, fields: Fields) -> Result<Key> {
        self.gcp.call(cx, self.patch(name, &fields)).await
    }

    pub async fn patch_version(&self, cx: &Context, name: &VersionName, fields: Fields) -> Result<Version> {
        self.gcp.call(cx, self.patch(name, &fields)).await
    }

    pub async fn make_primary(&self, cx: &Context, version: &VersionName) -> Result<Key> {
        let (path, action) =
            (format!("{}:updatePrimaryVersion", version.key), format!("make {version} primary"));
        let body = json!({ "cryptoKeyVersionId": version.number.to_string() });
        self.gcp.call(cx, Call::post(&self.endpoint, path, action, body)).await
    }

    pub async fn destroy_version(&self, cx: &Context, name: &VersionName) -> Result<Version> {
        self.gcp
            .call(
                cx,
                Call::post(&self.endpoint, format!("{name}:destroy"), format!("destroy {name}"), json!({})),
            )
            .await
    }

    /// The highest number that this run has added to a key. Its lock lets one version be added at
    /// a time.
    pub(super) fn newest_version(&self, key: &CryptoKeyName) -> Arc<tokio::sync::Mutex<u64>> {
        lock(&self.newest_versions).entry(key.clone()).or_default().clone()
    }

    async fn get<T: DeserializeOwned>(&self, cx: &Context, name: &(impl Display + Sync)) -> Result<T> {
        self.gcp.call(cx, Call::get(&self.endpoint, name, format!("read {name}"))).await
    }

    fn patch(&self, name: &impl Display, fields: &Fields) -> Call {
        Call::patch(&self.endpoint, name, format!("update {name}"), fields.body.clone())
            .query("updateMask", Some(fields.mask.join(",")))
    }
}
