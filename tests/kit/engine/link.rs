//! Joins a provider to the simulator, and to a list of what it says.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use futures_util::{StreamExt, stream};
use serde_json::{Value as Json, json};
use steady_core::catalog::{Catalog, Cloud};
use steady_core::context::Message;
use steady_core::grpc::{Engine, Plugin};
use steady_core::lifecycle::Provider;
use steady_core::net::{Incoming, Outgoing, Request, Response, Transport, TransportError};
use steady_core::platform::Platform;
use steady_core::resource::Resource;
use steady_sim::{Delivery, Simulator, aws, azure, google, vsphere};

use super::Launcher;

/// Everything that a provider process is started with.
#[derive(Clone)]
pub struct Setup {
    pub sim: Simulator,
    pub config: Json,
    pub environment: BTreeMap<String, String>,
    pub catalog: &'static Catalog,
    /// How long each piece of an upload takes.
    pub upload_pace: Duration,
    /// How far the provider's clock is ahead of the clouds'.
    pub clock_error: jiff::SignedDuration,
    /// Answers requests in the simulator's place, where it has an answer.
    pub intercept: Option<Intercept>,
    /// Starts the plugin's binary instead, which takes only `config` and `environment` from here.
    pub launcher: Option<Launcher>,
}

pub type Intercept = Arc<dyn Fn(&Request) -> Option<Response> + Send + Sync>;

impl Setup {
    /// Credentials that need no request, so that the log holds the resources' own only.
    pub fn new(sim: &Simulator) -> Self {
        let variables = [
            ("GOOGLE_OAUTH_ACCESS_TOKEN", google::ACCESS_TOKEN),
            ("GOOGLE_PROJECT", google::PROJECT),
            ("VSPHERE_SERVER", "vcenter.example"),
            ("VSPHERE_USER", vsphere::USER),
            ("VSPHERE_PASSWORD", vsphere::PASSWORD),
        ];
        let variables = variables.into_iter().chain(azure::CREDENTIALS);
        let variables = variables.into_iter().chain(aws::CREDENTIALS);
        let environment = variables.map(|(name, value)| (name.into(), value.into())).collect();
        Self {
            sim: sim.clone(),
            config: json!({}),
            environment,
            catalog: steady_provider::catalog(),
            upload_pace: Duration::ZERO,
            clock_error: jiff::SignedDuration::ZERO,
            intercept: None,
            launcher: None,
        }
    }

    /// Credentials whose tokens are fetched, and can be fetched again.
    pub fn with_renewable_credentials(mut self) -> Self {
        self.environment.remove("GOOGLE_OAUTH_ACCESS_TOKEN");
        let user = self.sim.google().user_credentials("developer@example.com");
        self.environment.insert("GOOGLE_CREDENTIALS".into(), user.to_string());
        self.environment.retain(|name, _| !matches!(&**name, "AWS_ACCESS_KEY_ID" | "AWS_SECRET_ACCESS_KEY"));
        let token_file = concat!(env!("CARGO_MANIFEST_DIR"), "/kit/engine/web-identity-token.txt");
        self.environment.insert("AWS_WEB_IDENTITY_TOKEN_FILE".into(), token_file.into());
        self.environment.insert("AWS_ROLE_ARN".into(), format!("arn:aws:iam::{}:role/ci", aws::ACCOUNT));
        self
    }

    pub(super) fn plugin(&self, transcript: Arc<Transcript>) -> Plugin {
        Plugin::new(self.provider(), Some(transcript))
    }

    /// One that has not been configured, for tests below the gRPC edge.
    pub fn provider(&self) -> Provider {
        Provider::new(self.catalog, self.platform())
    }

    pub(super) fn platform(&self) -> Platform {
        let (sim, clock_error) = (self.sim.clone(), self.clock_error);
        Platform {
            environment: self.environment.clone().into_iter().collect(),
            transport: Some(Arc::new(Link(sim.clone(), self.upload_pace, self.intercept.clone()))),
            clock: Arc::new(move || sim.now() + clock_error),
        }
    }
}

/// The plugin's catalog, with `R` in place of the resource that has its token.
pub fn with_stand_in<R: Resource>() -> &'static Catalog {
    let clouds = [Cloud::default().resource::<R>()].into_iter().chain(steady_provider::clouds());
    Box::leak(Box::new(Catalog::new(steady_provider::unpack, clouds.collect())))
}

fn no_such_host() -> TransportError {
    TransportError::Unreachable("no such host".into())
}

struct Link(Simulator, Duration, Option<Intercept>);

#[async_trait]
impl Transport for Link {
    async fn exchange(&self, request: Request) -> Result<Response, TransportError> {
        if let Some(response) = self.2.as_ref().and_then(|intercept| intercept(&request)) {
            return Ok(response);
        }
        match self.0.handle(request).await {
            Delivery::Response(response) => Ok(response),
            Delivery::Unreachable => Err(no_such_host()),
            Delivery::Dropped => Err(TransportError::Broken("connection closed".into())),
            Delivery::Truncated(_) => Err(TransportError::Broken("the body ended early".into())),
        }
    }

    async fn download(&self, request: Request) -> Result<http::Response<Incoming>, TransportError> {
        let broken = || TransportError::Broken("connection closed".into());
        match self.0.handle(request).await {
            Delivery::Response(whole) => Ok(whole.map(|body| stream::iter([Ok(body)]).boxed())),
            Delivery::Truncated(half) => Ok(half.map(|body| stream::iter([Ok(body), Err(broken())]).boxed())),
            Delivery::Dropped => Err(broken()),
            Delivery::Unreachable => Err(no_such_host()),
        }
    }

    async fn upload(&self, request: http::Request<Outgoing>) -> Result<Response, TransportError> {
        let ((head, mut pieces), mut body) = (request.into_parts(), Vec::new());
        while let Some(piece) = pieces.next().await {
            tokio::time::sleep(self.1).await;
            body.extend_from_slice(&piece);
        }
        self.exchange(Request::from_parts(head, body.into())).await
    }
}

/// The engine of one deployment, as its providers see it.
pub(super) struct Transcript {
    address: String,
    pub messages: Mutex<Vec<Message>>,
}

impl Transcript {
    pub fn new() -> Self {
        static DEPLOYMENTS: AtomicU64 = AtomicU64::new(0);
        let address = format!("model-{}:{}", std::process::id(), DEPLOYMENTS.fetch_add(1, Ordering::Relaxed));
        Self { address, messages: Mutex::default() }
    }
}

#[async_trait]
impl Engine for Transcript {
    fn address(&self) -> &str {
        &self.address
    }

    async fn log(&self, _urn: &str, message: Message) {
        self.messages.lock().unwrap().push(message);
    }
}
