//! The process's only HTTP client.
#![expect(clippy::disallowed_types, reason = "this is the one place that builds a client")]

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Mutex;
use std::time::Duration;

use async_trait::async_trait;
use bytes::BytesMut;
use futures_util::stream::{self, StreamExt, TryStreamExt};
use http::{Method, StatusCode, Uri};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use tokio::time::timeout;

use super::failure::{self, proxy_refusal, root_cause};
use super::proxy::Proxy;
use super::trust::{Certificates, Trust};
use super::{
    Incoming, MAX_REPLY_BYTES, Outgoing, Request, Response, Route, Transport, TransportError, Unverified,
};
use crate::sync::lock;

pub(super) const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// What a pool of connections is built for. Each is tied to one route, so that the library has no
/// choice of its own to make.
#[derive(PartialEq, Eq, Hash)]
struct Pool {
    /// The setting or variable that names the proxy.
    proxy: Option<&'static str>,
    tls: bool,
    unverified: bool,
}

pub struct HttpClient {
    trust: Trust,
    /// Built on first use, because loading the system's certificates is slow.
    pools: Mutex<HashMap<Pool, reqwest::Client>>,
}

#[async_trait]
impl Transport for HttpClient {
    async fn exchange(&self, request: Request) -> Result<Response, TransportError> {
        read(self.execute(request.map(Into::into)).await?).await
    }

    async fn download(&self, request: Request) -> Result<http::Response<Incoming>, TransportError> {
        let reply = http::Response::from(self.execute(request.map(Into::into)).await?);
        Ok(reply.map(|body: reqwest::Body| body.into_data_stream().map_err(failure::classify).boxed()))
    }

    async fn upload(&self, request: http::Request<Outgoing>) -> Result<Response, TransportError> {
        let body = |chunks: Outgoing| {
            // The library wants a body that threads can share.
            let chunks = Mutex::new(chunks);
            let chunks = stream::poll_fn(move |task| lock(&chunks).poll_next_unpin(task));
            reqwest::Body::wrap(StreamBody::new(chunks.map(|chunk| Ok::<_, Infallible>(Frame::data(chunk)))))
        };
        read(self.execute(request.map(body)).await?).await
    }
}

impl HttpClient {
    pub fn new(trust: Trust) -> Self {
        Self { trust, pools: Mutex::default() }
    }

    async fn execute(
        &self,
        request: http::Request<reqwest::Body>,
    ) -> Result<reqwest::Response, TransportError> {
        let route = request.extensions().get::<Route>().cloned();
        let route = route.ok_or_else(|| TransportError::Unusable("the request has no route".into()))?;
        let uri = request.uri().clone();
        let (https, unverified) =
            (uri.scheme_str() == Some("https"), request.extensions().get::<Unverified>());
        let client = self.pool(route.proxy(), https, https && unverified.is_some())?;
        let sent = client.execute(request.try_into().map_err(failure::classify)?).await;
        match (sent, route.proxy()) {
            (Ok(reply), Some(proxy)) if reply.status() == StatusCode::PROXY_AUTHENTICATION_REQUIRED => {
                Err(proxy_refusal(proxy, reply.status()))
            }
            (Ok(reply), _) => Ok(reply),
            (Err(error), Some(proxy)) if failure::wants_login(&error) => {
                Err(proxy_refusal(proxy, StatusCode::PROXY_AUTHENTICATION_REQUIRED))
            }
            (Err(error), Some(proxy)) if failure::refused_tunnel(&error) => {
                Err(explain_refused_tunnel(&client, proxy, &uri).await)
            }
            (Err(error), _) => Err(failure::classify(error)),
        }
    }

    fn pool(
        &self,
        proxy: Option<&Proxy>,
        https: bool,
        unverified: bool,
    ) -> Result<reqwest::Client, TransportError> {
        let tls_proxy = proxy.is_some_and(|proxy| proxy.url.scheme() == "https");
        if unverified && tls_proxy {
            return Err(TransportError::Unusable(
                "its certificate cannot go unverified behind an https:// proxy, whose own would too. Name its \
                 authority in `caBundle`, or list it in `noProxy`."
                    .into(),
            ));
        }
        let tls = https || tls_proxy;
        let pool = Pool { proxy: proxy.map(|proxy| proxy.origin), tls, unverified };
        let mut pools = lock(&self.pools);
        if let Some(client) = pools.get(&pool) {
            return Ok(client.clone());
        }
        let roots = (tls && !unverified)
            .then(|| self.trust.extra_roots())
            .transpose()
            .map_err(TransportError::Unusable)?;
        let client =
            build(proxy, roots, unverified).map_err(|error| TransportError::Unusable(root_cause(&error)))?;
        Ok(pools.entry(pool).or_insert(client).clone())
    }
}

/// Names under `.localhost` are loopback (RFC 6761), which not every system's resolver knows.
struct Resolver;

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let host = if name.as_str().ends_with(".localhost") { "localhost" } else { name.as_str() };
            Ok(Box::new(tokio::net::lookup_host((host.to_owned(), 0)).await?) as Addrs)
        })
    }
}

/// Without `extra_roots`, the client trusts nobody and loads no certificates.
fn build(
    proxy: Option<&Proxy>,
    extra_roots: Option<Certificates>,
    unverified: bool,
) -> reqwest::Result<reqwest::Client> {
    let mut builder = reqwest::Client::builder()
        .user_agent(concat!("pulumi-steady/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .tls_danger_accept_invalid_certs(unverified)
        .dns_resolver(Resolver)
        .no_proxy();
    if let Some(Proxy { url, login, .. }) = proxy {
        let proxy = reqwest::Proxy::all(url.clone())?;
        builder = builder.proxy(match login {
            Some(login) => proxy.custom_http_auth(login.clone()),
            None => proxy,
        });
    }
    let Some(roots) = extra_roots else { return builder.tls_certs_only([]).build() };
    let roots: reqwest::Result<Vec<_>> =
        roots.iter().map(|root| reqwest::Certificate::from_der(root)).collect();
    builder.tls_certs_merge(roots?).build()
}

async fn read(mut reply: reqwest::Response) -> Result<Response, TransportError> {
    let mut body = BytesMut::new();
    while let Some(chunk) = reply.chunk().await.map_err(failure::classify)? {
        if body.len() + chunk.len() > MAX_REPLY_BYTES {
            return Err(TransportError::Unusable(format!("its reply is over {} MiB", MAX_REPLY_BYTES >> 20)));
        }
        body.extend_from_slice(&chunk);
    }
    let mut response = Response::new(body.freeze());
    *response.status_mut() = reply.status();
    *response.headers_mut() = std::mem::take(reply.headers_mut());
    Ok(response)
}

/// The library drops the status with which a proxy refuses a tunnel, and that alone tells a rule
/// from an outage. Asking again in a plain request shows it.
async fn explain_refused_tunnel(client: &reqwest::Client, proxy: &Proxy, uri: &Uri) -> TransportError {
    let target = format!("http://{}:{}", uri.host().unwrap_or_default(), uri.port_u16().unwrap_or(443));
    match timeout(CONNECT_TIMEOUT, client.request(Method::CONNECT, target).send()).await {
        Ok(Ok(reply)) if !reply.status().is_success() => proxy_refusal(proxy, reply.status()),
        _ => TransportError::Unreachable("the proxy did not open a tunnel".into()),
    }
}
