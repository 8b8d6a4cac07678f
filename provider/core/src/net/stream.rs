//! Exchanges too large for memory. They may take any time, as long as they keep moving.

use std::pin::pin;
use std::time::Duration;

use async_stream::try_stream;
use bytes::Bytes;
use futures_util::stream::{self, BoxStream, Stream, StreamExt};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use super::{Effect, Network, Request, Response, TransportError};
use crate::context::{Context, in_words};
use crate::error::{Error, Kind, Result};

pub type Incoming = BoxStream<'static, Result<Bytes, TransportError>>;
pub type Outgoing = BoxStream<'static, Bytes>;

fn standstill(time: Duration) -> String {
    format!("nothing moved for {}", in_words(time))
}

impl Network {
    /// Sends a request once. The server may be silent for up to `silence` at a time.
    pub(super) async fn receive<'a>(
        &self,
        cx: &'a Context,
        request: Request,
        silence: Duration,
    ) -> Result<http::Response<BoxStream<'a, Result<Bytes>>>> {
        let host = request.uri().authority().map(ToString::to_string).unwrap_or_default();
        let host = format!("{host} ({})", self.route(cx, request.uri())?);
        let broke =
            move |cause| Error::new(Kind::Transient, format!("the download from {host} broke off: {cause}"));
        let reply = self
            .dispatch(cx, request, Effect::Read, silence, |request| self.transport.download(request))
            .await?;
        Ok(reply.map(|mut body| {
            let watched = try_stream! {
                loop {
                    cx.ensure_running()?;
                    let next = cx.until_stopped(timeout(silence, body.next())).await?;
                    let Some(chunk) = next.map_err(|_| broke(standstill(silence)))? else { break };
                    yield chunk.map_err(|error| broke(error.into_cause()))?;
                }
            };
            watched.boxed()
        }))
    }

    /// Sends a request once, with `content` as its body. The server may leave the content untouched,
    /// or the reply unsent, for up to `silence`.
    pub async fn upload(
        &self,
        cx: &Context,
        request: Request,
        content: impl Stream<Item = Result<Bytes>>,
        silence: Duration,
    ) -> Result<Response> {
        let (sender, mut receiver) = mpsc::channel(1);
        let mut unreadable = None;
        let feed = async {
            let mut content = pin!(content);
            while let Some(chunk) = content.next().await {
                let Ok(chunk) = chunk.map_err(|error| unreadable = Some(error)) else { return };
                match timeout(silence, sender.send(chunk)).await {
                    Ok(Ok(())) => {}
                    // The server has stopped listening, and its reply says why.
                    Ok(Err(_)) => break,
                    Err(_) => return,
                }
            }
            drop(sender);
            sleep(silence).await;
        };
        let exchange = |request: Request| async {
            let body = stream::poll_fn(move |task| receiver.poll_recv(task)).boxed();
            tokio::select! {
                biased;
                reply = self.transport.upload(request.map(|_| body)) => reply,
                () = feed => Err(TransportError::Broken(standstill(silence))),
            }
        };
        let reply = self.dispatch(cx, request, Effect::Write, Duration::MAX, exchange).await;
        unreadable.map_or(reply, Err)
    }
}

impl TransportError {
    fn into_cause(self) -> String {
        let (Self::Unreachable(cause) | Self::Broken(cause) | Self::Unusable(cause)) = self;
        cause
    }
}
