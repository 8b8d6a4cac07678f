//! Serves a simulator on loopback.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{self, StreamExt};
use http::StatusCode;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{JoinHandle, JoinSet};
use tokio_rustls::TlsAcceptor;

use crate::message::error_page;
use crate::tls::{HANDSHAKE, Tls};
use crate::{Delivery, Simulator, aws, azure, google};

const LARGEST_BODY: usize = 16 << 20;
const ACCEPT_RETRY: Duration = Duration::from_millis(50);

type Body = UnsyncBoxBody<Bytes, io::Error>;

/// Listens on 127.0.0.1 until it is dropped. One port serves both HTTP and HTTPS.
pub struct Server {
    address: SocketAddr,
    tls: Tls,
    task: JoinHandle<()>,
}

impl Server {
    /// Port 0 takes any free port.
    pub async fn start(sim: Simulator, port: u16) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
        let (address, tls) = (listener.local_addr()?, Tls::new()?);
        Ok(Self { address, task: tokio::spawn(accept(sim, listener, tls.acceptor.clone())), tls })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Without a slash at the end.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The environment variables that point the provider at this server.
    pub fn environment(&self) -> Vec<(&'static str, String)> {
        let mut variables = vec![("STEADY_SIM_URL", self.url())];
        variables.extend(google::environment(self.address));
        variables.extend(crate::vsphere::environment(self.address));
        variables.extend(azure::environment(self.address));
        variables.push(("STEADY_CA_BUNDLE", self.tls.authority_file().display().to_string()));
        variables.extend(aws::environment(self.address));
        variables
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn accept(sim: Simulator, listener: TcpListener, tls: TlsAcceptor) {
    let mut connections = JoinSet::new();
    loop {
        match listener.accept().await {
            Ok((stream, _)) => drop(connections.spawn(greet(sim.clone(), stream, tls.clone()))),
            // Most likely out of file descriptors, until some connection ends.
            Err(_) => tokio::time::sleep(ACCEPT_RETRY).await,
        }
        while connections.try_join_next().is_some() {}
    }
}

async fn greet(sim: Simulator, stream: TcpStream, tls: TlsAcceptor) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut first = [0];
    stream.peek(&mut first).await?;
    match first {
        [HANDSHAKE] => converse(sim, tls.accept(stream).await?).await,
        _ => converse(sim, stream).await,
    }
}

async fn converse(sim: Simulator, stream: impl AsyncRead + AsyncWrite + Unpin) -> io::Result<()> {
    let service = service_fn(|request| exchange(&sim, request));
    http1::Builder::new().serve_connection(TokioIo::new(stream), service).await.map_err(io::Error::other)
}

/// An error, here or in the body, makes hyper close the connection.
async fn exchange(sim: &Simulator, request: http::Request<Incoming>) -> io::Result<http::Response<Body>> {
    let (head, body) = request.into_parts();
    let body = match Limited::new(body, LARGEST_BODY).collect().await {
        Ok(body) => body.to_bytes(),
        Err(error) if error.is::<LengthLimitError>() => {
            return Ok(error_page(StatusCode::PAYLOAD_TOO_LARGE).map(whole));
        }
        Err(error) => return Err(io::Error::other(error)),
    };
    match sim.handle(http::Request::from_parts(head, body)).await {
        Delivery::Response(response) => Ok(response.map(whole)),
        Delivery::Truncated(response) => Ok(response.map(cut_short)),
        Delivery::Unreachable | Delivery::Dropped => Err(io::ErrorKind::ConnectionAborted.into()),
    }
}

fn whole(body: Bytes) -> Body {
    Full::new(body).map_err(|never| match never {}).boxed_unsync()
}

fn cut_short(start: Bytes) -> Body {
    let failure = stream::once(async {
        // Hyper flushes what it has only when the body makes it wait.
        tokio::task::yield_now().await;
        Err(io::ErrorKind::ConnectionAborted.into())
    });
    StreamBody::new(stream::iter([Ok(Frame::data(start))]).chain(failure)).boxed_unsync()
}
