//! The gRPC edge: the only code that sees protobuf types.

mod engine;
mod replies;
mod serve;
mod service;
pub mod wire;

use std::sync::{Arc, Mutex};

use tonic::{Response, Status};
use tracing::Instrument;

pub use self::engine::{Engine, RemoteEngine};
pub use self::serve::serve;
use crate::context::Reporter;
use crate::error::catch_panic;
use crate::lifecycle::{Failure, Provider};
use crate::sync::lock;

/// The provider as a `ResourceProvider` service.
pub struct Plugin {
    provider: Provider,
    engine: Mutex<Option<Arc<dyn Engine>>>,
}

impl Plugin {
    pub fn new(provider: Provider, engine: Option<Arc<dyn Engine>>) -> Self {
        Self { provider, engine: Mutex::new(engine) }
    }

    /// Runs one call. What it says reaches the engine before its reply does, because the engine
    /// may end the process at any moment after that.
    async fn answer<T, F>(
        &self,
        method: &str,
        urn: &str,
        work: impl FnOnce(Reporter) -> F,
    ) -> Result<Response<T>, Status>
    where
        F: Future<Output = Result<T, Failure>>,
    {
        let (report, mut messages) = Reporter::new();
        let span = tracing::debug_span!("call", method, urn);
        let working = async {
            tracing::debug!("begins");
            let result = catch_panic(async { work(report.clone()).await }).await;
            report.finish();
            result
        };
        let relaying = async {
            while let Some(message) = messages.recv().await {
                let engine = lock(&self.engine).clone();
                if let Some(engine) = engine {
                    engine.log(urn, message).await;
                }
            }
        };
        let (result, ()) = tokio::join!(working.instrument(span.clone()), relaying);
        let result = result.map(Response::new).map_err(|failure| replies::status(failure, &report));
        span.in_scope(|| tracing::debug!("ends: {}", result.as_ref().map_or_else(Status::message, |_| "ok")));
        result
    }
}
