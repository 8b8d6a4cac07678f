//! The calls of Cloud KMS.

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::Stream;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};
use steady_core::context::Context;
use steady_core::error::{Kind, OrGone, Result};
use steady_core::format::Endpoint;
use steady_core::net::{Page, PageRequest, confirm, paged, retry};
use steady_core::resource::{Api, Designation};
use steady_core::run::{Run, Service};
use steady_core::sync::lock;
use steady_core::value::Properties;

use super::recent::{Observed, Recent, WRITE_LAG};
use super::wire::{ExportedKey, Fields, Key, Listing, Ring, Version};
use crate::access::{Need, NewGrants};
use crate::errors::NOT_FOUND;
use crate::formats::kms::{CryptoKeyName, KeyRingName, VersionName};
use crate::formats::{Location, ProjectId};
use crate::iam::{POLICY_VERSION, Policy, PolicyApi};
use crate::types::Settings;
use crate::{Gcp, GcpCall, labels};

const PAGE_SIZE: u64 = 1000;

/// The rings of a location, the keys of a ring or the versions of a key.
#[derive(Clone)]
pub struct Collection {
    path: String,
    filter: Option<String>,
}

impl Collection {
    pub fn rings(project: &ProjectId, location: &Location) -> Self {
        Self { path: format!("projects/{project}/locations/{location}/keyRings"), filter: None }
    }

    pub fn keys(ring: &KeyRingName) -> Self {
        Self { path: format!("{ring}/cryptoKeys"), filter: None }
    }

    pub fn versions(key: &CryptoKeyName) -> Self {
        Self { path: format!("{key}/cryptoKeyVersions"), filter: None }
    }

    pub fn is_filtered(&self) -> bool {
        self.filter.is_some()
    }

    pub fn matching(self, filter: Option<&str>) -> Self {
        Self { filter: filter.map(String::from), ..self }
    }
}

impl Display for Collection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.path)
    }
}

/// How long a list may go on missing what exists.
pub const LIST_LAG: Duration = Duration::from_secs(5);

pub struct Kms {
    gcp: Arc<Gcp>,
    endpoint: Endpoint,
    server: String,
    pub(super) recent: Recent,
    pub(super) new_grants: NewGrants,
    newest_versions: Mutex<HashMap<CryptoKeyName, Arc<tokio::sync::Mutex<u64>>>>,
}

impl Service for Kms {
    fn start(run: &Run) -> Result<Self> {
        let settings = run.settings::<Settings>()?;
        let universe = &settings.gcp_universe_domain;
        let endpoint = universe.endpoint("cloudkms", settings.gcp_kms_custom_endpoint.as_ref())?;
        Ok(Self {
            gcp: run.service()?,
            server: universe.server_at(&endpoint),
            endpoint,
            recent: Recent::default(),
            new_grants: NewGrants(run.service()?),
            newest_versions: Mutex::default(),
        })
    }
}

impl Api for Kms {
    type Settings = Settings;

    const ALL_LABELS: Option<&'static str> = Some(labels::EFFECTIVE);

    fn designation(_token: &str, id: String, outputs: &Properties) -> Designation {
        crate::project::designation(id, outputs)
    }

    async fn account(&self, _cx: &Context) -> Result<String> {
        Ok(self.server.clone())
    }
}

impl PolicyApi for Kms {
    const HARMLESS_ROLE: &'static str = "roles/cloudkms.viewer";
    /// Programs make the accounts for their keys with another provider too.
    const GRACE: Duration = Duration::from_mins(3);

    async fn read_policy(&self, cx: &Context, holder: &str) -> Result<Policy> {
        let (path, action) = (format!("{holder}:getIamPolicy"), format!("read the IAM policy of {holder}"));
        let call = GcpCall::get(&self.endpoint, path, action);
        self.attempt(cx, holder, &call.query("options.requestedPolicyVersion", Some(POLICY_VERSION))).await
    }

    async fn write_policy(&self, cx: &Context, holder: &str, policy: &Policy) -> Result<Policy> {
        let (path, action) = (format!("{holder}:setIamPolicy"), format!("change the IAM policy of {holder}"));
        self.attempt(cx, holder, &GcpCall::post(&self.endpoint, path, action, json!({ "policy": policy })))
            .await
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
        let is_stale = |seen: &Version| self.recent.contradicts(&name.to_string(), seen);
        match confirm(cx, WRITE_LAG, is_stale, || self.get(cx, name)).await {
            // No source has the wording for a missing version. An answer about its key shows that
            // the request reached the right place.
            Err(error) if error.has_code(NOT_FOUND) && error.kind != Kind::Gone => {
                let is_reached = self.key(cx, &name.key).await.or_gone().is_ok();
                Err(if is_reached { error.with_kind(Kind::Gone) } else { error })
            }
            other => other,
        }
    }

    pub fn versions<'a>(
        &'a self,
        cx: &'a Context,
        key: &'a CryptoKeyName,
    ) -> impl Stream<Item = Result<Version>> + 'a {
        self.all(cx, Collection::versions(key))
    }

    pub fn all<'a, T: DeserializeOwned + 'a>(
        &'a self,
        cx: &'a Context,
        collection: Collection,
    ) -> impl Stream<Item = Result<T>> + 'a {
        paged(move |token| {
            let collection = collection.clone();
            async move { self.page(cx, &collection, PageRequest { size: PAGE_SIZE, token }).await }
        })
    }

    pub async fn page<T: DeserializeOwned>(
        &self,
        cx: &Context,
        collection: &Collection,
        page: PageRequest,
    ) -> Result<Page<T>> {
        let call = GcpCall::get(&self.endpoint, collection, format!("list {collection}"))
            .query("filter", collection.filter.as_ref())
            .query("pageSize", Some(page.size))
            .query("pageToken", page.token);
        // A list can lag behind the creation of what holds it.
        let attempt =
            || async { self.gcp.attempt(cx, &call).await.map_err(|error| error.maybe_lag(LIST_LAG)) };
        let listing: Listing<T> = retry(cx, attempt).await?;
        Ok(Page { items: listing.items, next: listing.next_page_token })
    }

    pub async fn policy(&self, cx: &Context, holder: &str) -> Result<Policy> {
        retry(cx, || self.read_policy(cx, holder)).await
    }

    /// One attempt at `encrypt` or another verb that changes nothing.
    pub(super) async fn compute<T: DeserializeOwned>(
        &self,
        cx: &Context,
        name: &str,
        verb: &str,
        body: &Json,
    ) -> Result<T> {
        let call = GcpCall::post(
            &self.endpoint,
            format!("{name}:{verb}"),
            format!("{verb} with {name}"),
            body.clone(),
        );
        let need = if verb == "encrypt" { Need::Encrypt } else { Need::Decrypt };
        let reply = self.attempt_needing(cx, need, name, &call.harmless()).await;
        reply.map_err(|error| self.recent.excuse_state(name, error))
    }

    /// One attempt.
    pub(super) async fn export_public_key(
        &self,
        cx: &Context,
        name: &VersionName,
        format: Option<&str>,
    ) -> Result<ExportedKey> {
        let call = GcpCall::get(
            &self.endpoint,
            format!("{name}/publicKey"),
            format!("read the public key of {name}"),
        );
        let (name, call) = (&name.to_string(), call.query("publicKeyFormat", format));
        let reply = self.attempt_needing(cx, Need::PublicKey, name, &call).await;
        reply.map_err(|error| self.recent.excuse_state(name, error))
    }

    /// One attempt.
    pub async fn create_ring(&self, cx: &Context, name: &KeyRingName) -> Result<Ring> {
        let rings = Collection::rings(&name.project, &name.location);
        let call = GcpCall::post(&self.endpoint, rings, format!("create {name}"), json!({}));
        let created = self.gcp.attempt(cx, &call.query("keyRingId", Some(&name.ring))).await;
        created.inspect(|ring| self.recent.note(&name.to_string(), ring))
    }

    /// One attempt.
    pub async fn create_key(
        &self,
        cx: &Context,
        name: &CryptoKeyName,
        body: &Json,
        empty: bool,
    ) -> Result<Key> {
        let call = GcpCall::post(
            &self.endpoint,
            Collection::keys(&name.ring),
            format!("create {name}"),
            body.clone(),
        )
        .query("cryptoKeyId", Some(&name.key))
        .query("skipInitialVersionCreation", empty.then_some(true));
        let created = self.attempt_needing(cx, Need::Create, &name.ring.to_string(), &call).await;
        created.inspect(|key| self.recent.note(&name.to_string(), key))
    }

    /// One attempt. A second would make a second version.
    pub async fn create_version(&self, cx: &Context, key: &CryptoKeyName, body: &Json) -> Result<Version> {
        let call = GcpCall::post(
            &self.endpoint,
            Collection::versions(key),
            format!("add a version to {key}"),
            body.clone(),
        );
        let version: Version = self.attempt_needing(cx, Need::Create, &key.to_string(), &call).await?;
        self.recent.note(&key.version(version.number).to_string(), &version);
        Ok(version)
    }

    /// One attempt at a patch.
    pub async fn attempt_patch(&self, cx: &Context, name: &CryptoKeyName, fields: &Fields) -> Result<Key> {
        self.attempt_change(cx, &name.to_string(), &self.patch(name, fields)).await
    }

    pub async fn patch_key(&self, cx: &Context, name: &CryptoKeyName, fields: Fields) -> Result<Key> {
        self.change(cx, name, self.patch(name, &fields)).await
    }

    pub async fn patch_version(&self, cx: &Context, name: &VersionName, fields: Fields) -> Result<Version> {
        self.change(cx, name, self.patch(name, &fields)).await
    }

    pub async fn make_primary(&self, cx: &Context, version: &VersionName) -> Result<Key> {
        let (path, action) =
            (format!("{}:updatePrimaryVersion", version.key), format!("make {version} primary"));
        let body = json!({ "cryptoKeyVersionId": version.number.to_string() });
        self.change(cx, &version.key, GcpCall::post(&self.endpoint, path, action, body)).await
    }

    pub async fn destroy_version(&self, cx: &Context, name: &VersionName) -> Result<Version> {
        let call =
            GcpCall::post(&self.endpoint, format!("{name}:destroy"), format!("destroy {name}"), json!({}));
        self.change(cx, name, call).await
    }

    pub async fn restore_version(&self, cx: &Context, name: &VersionName) -> Result<Version> {
        let call =
            GcpCall::post(&self.endpoint, format!("{name}:restore"), format!("restore {name}"), json!({}));
        self.change(cx, name, call).await
    }

    /// The highest number that this run has added to a key. Its lock lets one version be added at
    /// a time.
    pub(super) fn newest_version(&self, key: &CryptoKeyName) -> Arc<tokio::sync::Mutex<u64>> {
        lock(&self.newest_versions).entry(key.clone()).or_default().clone()
    }

    async fn get<T: DeserializeOwned>(&self, cx: &Context, name: &(impl Display + Sync)) -> Result<T> {
        let (call, name) = (&GcpCall::get(&self.endpoint, name, format!("read {name}")), &name.to_string());
        retry(cx, || self.attempt(cx, name, call)).await
    }

    async fn change<T: DeserializeOwned + Observed>(
        &self,
        cx: &Context,
        name: &(impl Display + Sync),
        call: GcpCall,
    ) -> Result<T> {
        let name = &name.to_string();
        retry(cx, || self.attempt_change(cx, name, &call)).await
    }

    async fn attempt_change<T: DeserializeOwned + Observed>(
        &self,
        cx: &Context,
        name: &str,
        call: &GcpCall,
    ) -> Result<T> {
        self.recent.expect_change(name);
        self.attempt(cx, name, call).await.inspect(|changed| self.recent.note(name, changed))
    }

    /// For a call that the operation cannot do without.
    async fn attempt_needing<T: DeserializeOwned>(
        &self,
        cx: &Context,
        need: Need,
        name: &str,
        call: &GcpCall,
    ) -> Result<T> {
        self.attempt(cx, name, call).await.map_err(|error| self.new_grants.excuse(need, name, error))
    }

    /// `name` is the object that has to exist.
    async fn attempt<T: DeserializeOwned>(&self, cx: &Context, name: &str, call: &GcpCall) -> Result<T> {
        self.gcp.attempt(cx, call).await.map_err(|error| self.recent.excuse_absence(name, error))
    }

    fn patch(&self, name: &impl Display, fields: &Fields) -> GcpCall {
        GcpCall::patch(&self.endpoint, name, format!("update {name}"), fields.body.clone())
            .query("updateMask", Some(fields.mask.join(",")))
    }
}
