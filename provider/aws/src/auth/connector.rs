//! Sends aws-config's requests through [`Network`], and gives it the run's clock.

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use aws_smithy_async::time::TimeSource;
use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpClient, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_types::body::SdkBody;
use http_body_util::BodyExt;
use jiff::Timestamp;
use steady_core::context::Context;
use steady_core::error::{Error, Result};
use steady_core::format::Endpoint;
use steady_core::machine::Clock;
use steady_core::net::{Effect, Metadata, Network};
use steady_core::sync::lock;

use crate::errors::classify;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

/// Where there is no metadata service, nothing answers at all.
const METADATA_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Connector {
    pub network: Arc<Network>,
    pub cx: Context,
    pub clock: Clock,
    /// The full address of a container's credential agent, if it is on this machine or its link.
    pub agent: Option<String>,
    /// The setting's endpoint, which aws-config cannot be told for a web identity.
    pub sts: Option<Endpoint>,
    /// How the latest request failed, which aws-config's errors do not tell in a usable form.
    pub failure: Arc<Mutex<Option<Error>>>,
}

impl Connector {
    pub fn http_client(&self) -> SharedHttpClient {
        let connector = SharedHttpConnector::new(self.clone());
        http_client_fn(move |_, _| connector.clone())
    }

    async fn send(&self, request: HttpRequest) -> Result<HttpResponse> {
        let (head, body) = request.try_into_http1x().map_err(Error::permanent)?.into_parts();
        // The SDK takes a body that is not read to its end for a stalled upload, after 5 seconds.
        let body = body.collect().await.map_err(Error::permanent)?.to_bytes();
        let mut request = http::Request::from_parts(head, body);
        // That request is not signed, so it can be sent elsewhere.
        if let Some(sts) =
            self.sts.as_ref().filter(|_| request.body().starts_with(b"Action=AssumeRoleWithWebIdentity"))
        {
            *request.uri_mut() = sts.url().as_str().parse().map_err(Error::permanent)?;
        }
        let for_instance = request.uri().path().starts_with("/latest/");
        let for_container = self.agent.as_ref().is_some_and(|agent| request.uri() == agent.as_str());
        if for_instance || for_container {
            request.extensions_mut().insert(Metadata);
        }
        let limit = if for_instance { METADATA_TIMEOUT } else { REQUEST_TIMEOUT };
        let sent = self.network.send(&self.cx, request, Effect::Read, limit).await;
        *lock(&self.failure) = match &sent {
            Ok(response) => (!response.status().is_success()).then(|| classify(response, Effect::Read)),
            // That is how a machine outside EC2 finds out.
            Err(_) if for_instance => None,
            Err(error) => Some(error.clone()),
        };
        sent?.map(SdkBody::from).try_into().map_err(Error::permanent)
    }
}

impl HttpConnector for Connector {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let connector = self.clone();
        HttpConnectorFuture::new(async move {
            connector.send(request).await.map_err(|error| ConnectorError::other(error.into(), None))
        })
    }
}

impl TimeSource for Connector {
    fn now(&self) -> SystemTime {
        system_time((self.clock)())
    }
}

pub fn system_time(time: Timestamp) -> SystemTime {
    SystemTime::UNIX_EPOCH + time.as_duration().unsigned_abs()
}

impl fmt::Debug for Connector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Connector")
    }
}
