//! Calls to one service about one object.

use std::fmt::Display;
use std::time::Duration;

use futures_util::TryStreamExt;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value as Json;
use steady_core::context::Context;
use steady_core::error::{Error, Kind, OrGone, Result};
use steady_core::net::{Effect, Page, Response, paged, retry};

use super::endpoints::Product;
use super::formats::AwsRegion;
use super::{Aws, errors, protocol};

/// How long a service may miss an object that it has just made or shown.
const LONGEST_LAG: Duration = Duration::from_secs(10 * 60);

/// How long a read may miss an object that has been seen before.
pub const READ_LAG: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Client<'a> {
    pub aws: &'a Aws,
    pub cx: Context,
    product: Product,
    region: Option<AwsRegion>,
    /// What the calls are about, for errors.
    pub subject: String,
}

impl Aws {
    pub(super) fn client(
        &self,
        cx: &Context,
        product: Product,
        region: Option<&AwsRegion>,
        subject: impl Display,
    ) -> Client<'_> {
        Client { aws: self, cx: cx.clone(), product, region: region.cloned(), subject: subject.to_string() }
    }
}

/// Where a list goes on, in any of the services' words.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Cursor {
    #[serde(alias = "nextMarker", alias = "marker")]
    next_token: Option<String>,
    #[serde(alias = "truncated")]
    is_truncated: Option<bool>,
}

impl Client<'_> {
    /// The same, as part of the search that follows an unclear reply.
    pub fn within(&self, cx: Context) -> Self {
        Self { cx, ..self.clone() }
    }

    pub fn about(&self, subject: impl Display) -> Self {
        Self { subject: subject.to_string(), ..self.clone() }
    }

    /// Sends a call once.
    pub async fn attempt<T: DeserializeOwned>(&self, action: &str, params: &Json) -> Result<T> {
        self.decoded(action, params, |body| protocol::decode(self.product, action, body)).await
    }

    /// Makes a call that is safe to repeat.
    pub async fn call<T: DeserializeOwned>(&self, action: &str, params: Json) -> Result<T> {
        retry(&self.cx, || self.attempt(action, &params)).await
    }

    /// The same, about an object that is known to exist: a not-found is lag.
    pub async fn call_existing<T: DeserializeOwned>(&self, action: &str, params: Json) -> Result<T> {
        retry(&self.cx, || async { self.attempt(action, &params).await.map_err(missing_is_lag) }).await
    }

    /// Changes an object that is known to exist.
    pub async fn write(&self, action: &str, params: Json) -> Result<()> {
        self.call_existing::<IgnoredAny>(action, params).await.map(drop)
    }

    /// Removes something that may be gone already.
    pub async fn remove(&self, action: &str, params: Json) -> Result<()> {
        self.call::<IgnoredAny>(action, params).await.or_gone().map(drop)
    }

    /// The `items` of every page of a list.
    pub async fn list<P: DeserializeOwned, T>(
        &self,
        action: &str,
        params: Json,
        items: fn(P) -> Vec<T>,
    ) -> Result<Vec<T>> {
        let cursor_name =
            if matches!(self.product, Product::Iam | Product::Kms) { "Marker" } else { "NextToken" };
        let decode = |body: &[u8]| {
            let cursor: Cursor = protocol::decode(self.product, action, body)?;
            let next = cursor.next_token.filter(|_| cursor.is_truncated != Some(false));
            Ok(Page { items: items(protocol::decode(self.product, action, body)?), next })
        };
        let fetch = |token: Option<String>| {
            let mut params = params.clone();
            params[cursor_name] = token.into();
            async move { retry(&self.cx, || self.decoded(action, &params, decode)).await }
        };
        paged(fetch).try_collect().await
    }

    /// Waits until `look` finds an object that is known to exist.
    pub async fn visible<T, F>(&self, look: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Result<Option<T>>>,
    {
        let missing = || Error::new(Kind::Gone, format!("AWS does not show {} yet", self.subject));
        retry(&self.cx, || async {
            look().await.and_then(|found| found.ok_or_else(missing)).map_err(missing_is_lag)
        })
        .await
    }

    async fn decoded<T>(
        &self,
        action: &str,
        params: &Json,
        decode: impl Fn(&[u8]) -> Result<T, String>,
    ) -> Result<T> {
        // Boxed, because every call of every resource would otherwise hold the whole of it.
        let response = Box::pin(self.exchange(action, params)).await?;
        decode(response.body()).map_err(|problem| self.failed(action, effect_of(action).garbled(problem)))
    }

    async fn exchange(&self, action: &str, params: &Json) -> Result<Response> {
        let call = (action, effect_of(action));
        let response = self.aws.exchange(&self.cx, self.product, self.region.as_ref(), call, params).await;
        response.map_err(|error| self.failed(action, error))
    }

    fn failed(&self, action: &str, error: Error) -> Error {
        error.during(format!("{action} for {}", self.subject))
    }
}

fn effect_of(action: &str) -> Effect {
    let reads = ["Describe", "Get", "List"].iter().any(|verb| action.starts_with(verb));
    if reads { Effect::Read } else { Effect::Write }
}

pub fn missing_is_lag(error: Error) -> Error {
    if error.kind == Kind::Gone { errors::lag(error, LONGEST_LAG) } else { error }
}
