//! The one way out: every request, retry, wait and list goes through here.

mod client;
mod create;
mod download;
mod failure;
mod no_proxy;
mod pace;
mod pages;
mod proxy;
mod retry;
mod route;
mod stream;
mod token;
mod trust;
mod wait;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use futures_util::stream::{StreamExt, iter};
use http::{HeaderValue, Uri};
use serde::Deserialize;
use tokio::time::{Instant, timeout};

use self::client::HttpClient;
pub use self::create::create_once;
pub use self::download::{Download, FORBIDDEN, MOST_REDIRECTS, credentials_in, next_hop, public_url};
pub use self::pace::{Limit, Pacer, Pass, Quota};
pub use self::pages::{Page, PageRequest, paged};
pub use self::retry::{Retry, retry, retry_after};
use self::route::Router;
pub use self::route::{Metadata, Route};
pub use self::stream::{Incoming, Outgoing};
pub use self::token::{Issued, TokenCache};
use self::trust::Trust;
pub use self::wait::{Progress, confirm, meanwhile, wait_until};
use crate::context::{Context, in_words};
use crate::error::{Error, Kind, Result, quote};
use crate::machine::{Environment, files};

pub type Request = http::Request<Bytes>;
pub type Response = http::Response<Bytes>;

/// Far above any reply of a cloud's API.
pub const MAX_REPLY_BYTES: usize = 32 << 20;

/// How long a write that is under way may finish after a deadline or Cancel.
const WRITE_OVERTIME: Duration = Duration::from_secs(5);

/// How long a host may be unreachable before that is taken for a wrong address.
const UNREACHABLE_PATIENCE: Duration = Duration::from_secs(30);

#[async_trait]
pub trait Transport: Send + Sync {
    /// One exchange, with no retry, no redirect and no time limit, by the [`Route`] among the
    /// request's extensions.
    async fn exchange(&self, request: Request) -> Result<Response, TransportError>;

    /// An exchange whose reply may be too large for memory.
    async fn download(&self, request: Request) -> Result<http::Response<Incoming>, TransportError> {
        Ok(self.exchange(request).await?.map(|body| iter([Ok(body)]).boxed()))
    }

    /// An exchange whose request may be too large for memory.
    async fn upload(&self, request: http::Request<Outgoing>) -> Result<Response, TransportError> {
        let (head, body) = request.into_parts();
        self.exchange(Request::from_parts(head, body.collect::<Vec<_>>().await.concat().into())).await
    }
}

/// Among a request's extensions, accepts any certificate from that request's host.
#[derive(Clone, Copy)]
pub struct Unverified;

/// Among a request's extensions, names the API's operation in the log, where the URL does not.
#[derive(Clone)]
pub struct Operation(pub String);

#[derive(Debug)]
pub enum TransportError {
    /// No connection was made, so nothing was sent.
    Unreachable(String),
    /// The request may have arrived, but no whole reply did.
    Broken(String),
    /// Trying again cannot help: a bad certificate, a proxy's refusal, or a reply past [`MAX_REPLY_BYTES`].
    Unusable(String),
}

/// Whether a request can change anything in the cloud.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Read,
    Write,
}

/// How long unreadable replies may come before they are put down to something other than the API.
const GARBLED_PATIENCE: Duration = Duration::from_secs(30);

impl Effect {
    /// The kind of a failure that leaves open whether the request was carried out.
    pub fn unclear(self) -> Kind {
        match self {
            Self::Read => Kind::Transient,
            Self::Write => Kind::OutcomeUnknown,
        }
    }

    /// The error for a success that cannot be read. `problem` must not quote the reply, which may
    /// hold a secret.
    pub fn garbled(self, problem: impl std::fmt::Display) -> Error {
        Error::new(self.unclear(), problem).with_patience(GARBLED_PATIENCE)
    }
}

/// The settings that every request follows.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NetworkSettings {
    pub proxy: Option<String>,
    no_proxy: Option<String>,
    ca_bundle: Option<String>,
}

pub struct Network {
    transport: Arc<dyn Transport>,
    router: Router,
}

impl Network {
    /// A `transport` stands in for the HTTP client.
    pub fn new(
        settings: &NetworkSettings,
        environment: &Environment,
        transport: Option<Arc<dyn Transport>>,
    ) -> Self {
        let client =
            || Arc::new(HttpClient::new(Trust::new(settings.ca_bundle.clone(), environment.clone()))) as _;
        let router = Router::new(settings.proxy.as_deref(), settings.no_proxy.as_deref(), environment);
        Self { transport: transport.unwrap_or_else(client), router }
    }

    /// How a request to `uri` travels, unless it is for a [`Metadata`] server.
    pub fn route(&self, cx: &Context, uri: &Uri) -> Result<Route> {
        self.router.route(uri, &cx.report)
    }

    /// Sends a request once, and waits up to `limit` for the whole reply.
    pub async fn send(
        &self,
        cx: &Context,
        request: Request,
        effect: Effect,
        limit: Duration,
    ) -> Result<Response> {
        self.dispatch(cx, request, effect, limit, |request| self.transport.exchange(request)).await
    }

    /// Routes a request, has `exchange` carry it, and sorts what goes wrong.
    async fn dispatch<B, F: Future<Output = Result<http::Response<B>, TransportError>>>(
        &self,
        cx: &Context,
        mut request: Request,
        effect: Effect,
        limit: Duration,
        exchange: impl FnOnce(Request) -> F,
    ) -> Result<http::Response<B>> {
        cx.ensure_running()?;
        let route = match request.extensions().get() {
            Some(Metadata) => Route::Metadata,
            None => self.route(cx, request.uri())?,
        };
        request.extensions_mut().insert(route.clone());
        let cx = match effect {
            Effect::Read => cx.clone(),
            Effect::Write => {
                cx.note_write();
                cx.with_overtime(WRITE_OVERTIME)
            }
        };
        let (method, uri, started) = (request.method().clone(), request.uri().clone(), Instant::now());
        let operation =
            request.extensions_mut().remove().map(|Operation(name)| format!(" {name}")).unwrap_or_default();
        let host = uri.authority().map(http::uri::Authority::as_str).unwrap_or_default();
        let host = format!("{host} ({route})");
        let unclear = |problem: String| Error::new(effect.unclear(), problem);

        let result = match cx.until_stopped(timeout(limit, exchange(request))).await {
            Ok(Ok(Ok(response))) => Ok(response),
            Ok(Ok(Err(TransportError::Unreachable(cause)))) => {
                let error = Error::new(Kind::Transient, format!("cannot connect to {host}: {cause}"));
                Err(error.with_patience(UNREACHABLE_PATIENCE))
            }
            Ok(Ok(Err(TransportError::Broken(cause)))) => {
                Err(unclear(format!("the reply from {host} was lost: {cause}")))
            }
            Ok(Ok(Err(TransportError::Unusable(cause)))) => {
                Err(Error::permanent(format!("cannot use {host}: {cause}")))
            }
            Ok(Err(_)) => Err(unclear(format!("no reply from {host} within {}", in_words(limit)))),
            Err(stopped) if effect == Effect::Write => Err(stopped.with_kind(Kind::OutcomeUnknown)),
            Err(stopped) => Err(stopped),
        };
        if tracing::enabled!(tracing::Level::DEBUG) {
            // Headers and bodies hold credentials and plaintext, so they are never logged.
            let outcome = result.as_ref().map_or_else(Error::to_string, summary);
            let line = format!(
                "{method} {uri}{operation} ({route}): {outcome} in {} ms",
                started.elapsed().as_millis()
            );
            tracing::debug!("{}", cx.report.redact(line));
        }
        result
    }
}

/// A reply's status, and the IDs that the cloud has given the request.
fn summary<B>(response: &http::Response<B>) -> String {
    let ids =
        response.headers().iter().filter(|(name, _)| name.as_str().replace('-', "").ends_with("requestid"));
    let ids = ids.map(|(name, id)| format!(", {name} {}", quote(&String::from_utf8_lossy(id.as_bytes()))));
    format!("{}{}", response.status(), ids.collect::<String>())
}

/// Null if the body is not JSON.
pub fn json_of(response: &Response) -> serde_json::Value {
    serde_json::from_str(&files::decode(response.body())).unwrap_or_default()
}

/// The value of a header that carries a credential.
pub fn sensitive(value: String) -> Result<HeaderValue> {
    let mut value = HeaderValue::try_from(value)
        .map_err(|_| Error::permanent("the credential holds characters that a header cannot"))?;
    value.set_sensitive(true);
    Ok(value)
}

pub fn basic_login(user: &[u8], password: &[u8]) -> Result<HeaderValue> {
    sensitive(format!("Basic {}", BASE64_STANDARD.encode([user, b":", password].concat())))
}
