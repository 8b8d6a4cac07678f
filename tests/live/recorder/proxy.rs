//! A proxy that reads what passes. It forwards through the provider's own network, so the user's
//! proxy and authorities apply.

use std::collections::HashSet;
use std::error::Error;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use http::header::{CONNECTION, HOST, PROXY_AUTHORIZATION, TRANSFER_ENCODING};
use http::{HeaderValue, Method, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use steady_core::error::Kind;
use steady_core::net::{Effect, Network, Request, Response, Unverified};
use steady_sim::Authority;
use tokio::net::TcpListener;
use url::{Origin, Url};

use crate::live::host::context;
use crate::live::journal::Journal;

pub type Failure = Box<dyn Error + Send + Sync>;
type Reply = http::Response<Full<Bytes>>;

/// The plugin decides how long it waits, by closing its connection.
const LONGEST_EXCHANGE: Duration = Duration::from_hours(24);

pub struct Proxy {
    pub network: Arc<Network>,
    pub authority: Authority,
    /// Other users of the machine must not get out under this user's proxy login.
    pub login: HeaderValue,
    /// The vCenter whose certificate the user has chosen not to verify.
    pub unverified: Option<Origin>,
    pub journal: Journal,
    pub is_kept: Box<dyn Fn(&Request) -> bool + Send + Sync>,
    pub kept: Mutex<Vec<(Request, Response)>>,
    /// The origins whose last exchange worked.
    pub reachable: Mutex<HashSet<Origin>>,
}

impl Proxy {
    pub async fn serve(self: Arc<Self>, socket: TcpListener) {
        loop {
            let Ok((stream, _)) = socket.accept().await else {
                tokio::time::sleep(Duration::from_millis(50)).await;
                continue;
            };
            let _ = stream.set_nodelay(true);
            let proxy = self.clone();
            let service = service_fn(move |request| proxy.clone().answer(request));
            tokio::spawn(
                http1::Builder::new().serve_connection(TokioIo::new(stream), service).with_upgrades(),
            );
        }
    }

    /// An error closes the connection, as the server's own failure would have.
    async fn answer(self: Arc<Self>, request: http::Request<Incoming>) -> Result<Reply, Failure> {
        match (request.headers().get(PROXY_AUTHORIZATION) == Some(&self.login), request.method()) {
            (false, _) => Ok(empty(StatusCode::PROXY_AUTHENTICATION_REQUIRED)),
            (true, &Method::CONNECT) => self.open_tunnel(request).await,
            (true, _) => self.forward(request.uri().to_string(), request).await,
        }
    }

    async fn open_tunnel(self: Arc<Self>, request: http::Request<Incoming>) -> Result<Reply, Failure> {
        let target = request.uri().authority().ok_or("CONNECT names no host")?;
        let url = Url::parse(&format!("https://{target}"))?;
        let acceptor = self.authority.acceptor(vec![target.host().trim_matches(['[', ']']).into()])?;
        // Once the tunnel is open, a host that does not resolve yet would look like a lost write.
        if !self.reachable.lock().unwrap().contains(&url.origin()) {
            let probe = http::Request::head(url.as_str()).body(Bytes::new())?;
            if let Err(error) = self.send(&url, probe).await {
                self.journal.say(format!("      {error}"));
                return Ok(empty(if error.kind == Kind::Permanent {
                    StatusCode::FORBIDDEN
                } else {
                    StatusCode::BAD_GATEWAY
                }));
            }
        }
        tokio::spawn(async move {
            let stream = acceptor.accept(TokioIo::new(hyper::upgrade::on(request).await?)).await?;
            let origin = url.origin().ascii_serialization();
            let service = service_fn(move |request: http::Request<Incoming>| {
                self.clone().forward(format!("{origin}{}", request.uri()), request)
            });
            Ok::<_, Failure>(http1::Builder::new().serve_connection(TokioIo::new(stream), service).await?)
        });
        Ok(empty(StatusCode::OK))
    }

    async fn forward(
        self: Arc<Self>,
        url: String,
        request: http::Request<Incoming>,
    ) -> Result<Reply, Failure> {
        let (head, body) = request.into_parts();
        let mut request =
            http::Request::builder().method(head.method).uri(&url).body(body.collect().await?.to_bytes())?;
        *request.headers_mut() = head.headers;
        for own in [CONNECTION, HOST, PROXY_AUTHORIZATION, TRANSFER_ENCODING] {
            request.headers_mut().remove(own);
        }
        let sent = self.send(&url.parse()?, request.clone()).await;
        let mut response = sent
            .inspect_err(|error| self.journal.say(format!("      {error}")))
            .map_err(|error| error.to_string())?;
        for own in [CONNECTION, TRANSFER_ENCODING] {
            response.headers_mut().remove(own);
        }
        if (self.is_kept)(&request) {
            self.kept.lock().unwrap().push((request, response.clone()));
        }
        Ok(response.map(Full::new))
    }

    async fn send(&self, url: &Url, mut request: Request) -> steady_core::error::Result<Response> {
        if self.unverified == Some(url.origin()) {
            request.extensions_mut().insert(Unverified);
        }
        let sent =
            self.network.send(&context(LONGEST_EXCHANGE), request, Effect::Read, LONGEST_EXCHANGE).await;
        let mut reachable = self.reachable.lock().unwrap();
        match sent {
            Ok(_) => reachable.insert(url.origin()),
            Err(_) => reachable.remove(&url.origin()),
        };
        sent
    }
}

fn empty(status: StatusCode) -> Reply {
    let mut reply = Reply::default();
    *reply.status_mut() = status;
    reply
}
