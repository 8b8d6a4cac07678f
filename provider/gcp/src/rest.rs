//! The clients of IAM, Resource Manager and Secret Manager.

use std::fmt::Display;
use std::marker::PhantomData;
use std::sync::Arc;

use futures_util::TryStreamExt;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use steady_core::context::Context;
use steady_core::error::{Error, Kind, OrGone, Result};
use steady_core::format::Endpoint;
use steady_core::net::{Page, paged, retry};
use steady_core::resource::{Api, Designation};
use steady_core::run::{Run, Service};
use steady_core::typed;
use steady_core::value::Properties;

use crate::errors::{ABORTED, PERMISSION_DENIED};
use crate::newcomers::Newcomers;
use crate::types::Settings;
use crate::{Gcp, GcpCall, labels};

pub trait Host: Send + Sync + 'static {
    const NAME: &'static str;

    fn custom_endpoint(settings: &Settings) -> Option<&Endpoint>;
}

macro_rules! hosts {
    ($($client:ident $host:ident $name:literal $setting:ident),*) => {$(
        pub struct $host;
        pub type $client = Rest<$host>;

        impl Host for $host {
            const NAME: &'static str = $name;

            fn custom_endpoint(settings: &Settings) -> Option<&Endpoint> {
                settings.$setting.as_ref()
            }
        }
    )*};
}

hosts!(
    Iam IamHost "iam" gcp_iam_custom_endpoint,
    Projects ProjectsHost "cloudresourcemanager" gcp_resource_manager_custom_endpoint,
    Secrets SecretsHost "secretmanager" gcp_secret_manager_custom_endpoint
);

pub struct Rest<H> {
    pub gcp: Arc<Gcp>,
    pub endpoint: Endpoint,
    pub newcomers: Newcomers,
    server: String,
    host: PhantomData<H>,
}

impl<H: Host> Service for Rest<H> {
    fn start(run: &Run) -> Result<Self> {
        let settings = run.settings::<Settings>()?;
        let endpoint = settings.gcp_universe_domain.endpoint(H::NAME, H::custom_endpoint(&settings))?;
        let server = settings.gcp_universe_domain.server_at(&endpoint);
        Ok(Self { gcp: run.service()?, endpoint, newcomers: Newcomers::of(run)?, server, host: PhantomData })
    }
}

impl<H: Host> Api for Rest<H> {
    type Settings = Settings;

    const ALL_LABELS: Option<&'static str> = Some(labels::EFFECTIVE);

    fn designation(_token: &str, id: String, outputs: &Properties) -> Designation {
        crate::project::designation(id, outputs)
    }

    async fn account(&self, _cx: &Context) -> Result<String> {
        Ok(self.server.clone())
    }
}

impl<H: Host> Rest<H> {
    pub fn reading(&self, name: impl Display) -> GcpCall {
        GcpCall::get(&self.endpoint, &name, format!("read {name}"))
    }

    /// A call of a custom method, such as `:undelete`.
    pub fn verb(&self, name: impl Display, verb: &str, body: Json) -> GcpCall {
        GcpCall::post(&self.endpoint, format!("{name}:{verb}"), format!("call `{verb}` on {name}"), body)
    }

    pub fn patching(&self, name: impl Display, body: Json) -> GcpCall {
        GcpCall::patch(&self.endpoint, &name, format!("update {name}"), body)
    }

    pub fn deleting(&self, name: impl Display) -> GcpCall {
        GcpCall::delete(&self.endpoint, &name, format!("delete {name}"))
    }

    /// Sends a call once. One that met another under way is worth repeating.
    pub async fn attempt<T: DeserializeOwned>(&self, cx: &Context, call: &GcpCall) -> Result<T> {
        let is_busy =
            |error: Error| if error.has_code(ABORTED) { error.with_kind(Kind::Transient) } else { error };
        self.gcp.attempt(cx, call).await.map_err(is_busy)
    }

    /// For a call that is safe to repeat.
    pub async fn call<T: DeserializeOwned>(&self, cx: &Context, call: &GcpCall) -> Result<T> {
        retry(cx, || self.attempt(cx, call)).await
    }

    pub async fn get<T: DeserializeOwned>(&self, cx: &Context, name: impl Display) -> Result<Option<T>> {
        let call = self.reading(name);
        self.call(cx, &call).await.or_gone()
    }

    /// The items in `member` of all pages.
    pub async fn list<T: DeserializeOwned + Send>(
        &self,
        cx: &Context,
        path: &str,
        member: &str,
    ) -> Result<Vec<T>> {
        let fetch = |token: Option<String>| async move {
            let page: Json = self.call(cx, &self.reading(path).query("pageToken", token)).await?;
            let items = typed::read::<Option<Vec<T>>>(&page[member])
                .map_err(|_| Error::permanent(format!("{path} is not the list that the API sends")))?;
            let next = page["nextPageToken"].as_str().filter(|token| !token.is_empty()).map(String::from);
            Ok(Page { items: items.unwrap_or_default(), next })
        };
        paged(fetch).try_collect().await
    }
}

/// `None` if the caller may not make a read that the program does not need.
pub fn unless_denied<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.has_code(PERMISSION_DENIED) => Ok(None),
        other => other.map(Some),
    }
}

/// Reads outputs out of a reply that has been given their names.
pub fn typed<T: DeserializeOwned>(outputs: Json) -> Result<T> {
    typed::read(&outputs).map_err(|_| Error::permanent("the reply is not what the API sends"))
}

/// Gives an object the values that the API leaves out.
pub fn fill_in(object: &mut Json, defaults: Json) {
    if let (Json::Object(members), Json::Object(defaults)) = (object, defaults) {
        defaults.into_iter().for_each(|(name, value)| _ = members.entry(name).or_insert(value));
    }
}

pub fn rename(object: &mut Json, from: &str, to: &str) {
    if let Some(value) = object.as_object_mut().and_then(|members| members.shift_remove(from)) {
        object[to] = value;
    }
}
