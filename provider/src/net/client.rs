//! The process's only HTTP client.
#![expect(clippy::disallowed_types, reason = "this is the one place that builds a client")]

use std::error::Error;
use std::sync::OnceLock;
use std::time::Duration;

use async_trait::async_trait;
use bytes::BytesMut;

use super::{MAX_REPLY_BYTES, Request, Response, Transport, TransportError};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Built on the first request, because loading the system's certificates is slow.
#[derive(Default)]
pub struct HttpClient(OnceLock<Result<reqwest::Client, String>>);

#[async_trait]
impl Transport for HttpClient {
    async fn exchange(&self, request: Request) -> Result<Response, TransportError> {
        let client =
            self.0.get_or_init(build).as_ref().map_err(|cause| TransportError::Unusable(cause.clone()))?;
        let mut reply = client.execute(request.try_into().map_err(classify)?).await.map_err(classify)?;

        let mut body = BytesMut::new();
        while let Some(chunk) = reply.chunk().await.map_err(classify)? {
            if body.len() + chunk.len() > MAX_REPLY_BYTES {
                return Err(TransportError::Unusable(format!(
                    "its reply is over {} MiB",
                    MAX_REPLY_BYTES >> 20
                )));
            }
            body.extend_from_slice(&chunk);
        }
        let mut response = Response::new(body.freeze());
        *response.status_mut() = reply.status();
        *response.headers_mut() = std::mem::take(reply.headers_mut());
        Ok(response)
    }
}

fn build() -> Result<reqwest::Client, String> {
    reqwest::Client::builder()
        .user_agent(concat!("pulumi-steady/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .build()
        .map_err(|error| root_cause(&error))
}

fn classify(error: reqwest::Error) -> TransportError {
    let error = error.without_url();
    let cause = root_cause(&error);
    if error.is_builder() || cause.contains("certificate") {
        TransportError::Unusable(cause)
    } else if error.is_connect() {
        TransportError::Unreachable(cause)
    } else {
        TransportError::Broken(cause)
    }
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}
