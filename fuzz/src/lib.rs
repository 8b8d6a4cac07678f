//! A configured provider on the paused clock, with no network.

mod script;

use std::sync::{Arc};

use async_trait::{async_trait};
use steady_proto::pulumirpc::resource_provider_server::{ResourceProvider};
use steady_proto::pulumirpc::{ConfigureRequest, ReadRequest};
use steady_core::grpc::{Plugin};
use steady_core::lifecycle::{Provider};
use steady_core::net::{Request, Response, Transport, TransportError};
use steady_core::platform::{Platform};

pub use self::script::{Cloud};

struct Always(Response);

#[async_trait]
impl Transport for Always {
    async fn exchange(&self, _request: Request) -> Result<Response, TransportError> {
        Ok(self.0.clone())
    }
}

/// Every request gets `reply`.
pub fn with_plugin(variables: &[(&str, &str)], reply: Response, work: impl AsyncFnOnce(&Plugin)) {
    with_transport(variables, Arc::new(Always(reply)), work);
}

/// The provider turns a panic into an error, but the fuzzer's panic hook sees it first.
pub fn with_transport(
    variables: &[(&str, &str)],
    transport: Arc<dyn Transport>,
    work: impl AsyncFnOnce(&Plugin),
) {
    let google = [("GOOGLE_OAUTH_ACCESS_TOKEN", "token"), ("GOOGLE_PROJECT", "project")];
    let platform = Platform {
        environment: variables.iter().copied().chain(google).collect(),
        clock: Arc::new(Default::default),
        transport: Some(transport),
    };
    let plugin = Plugin::new(Provider::new(steady_provider::catalog(), platform), None);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
    runtime.unwrap().block_on(async {
        plugin.configure(tonic::Request::new(ConfigureRequest::default())).await.unwrap();
        work(&plugin).await;
    });
}

/// Whether the import of a KMS object succeeds.
pub async fn reads(plugin: &Plugin, kind: &str, id: &str) -> bool {
    let urn = format!("urn:pulumi:dev::app::steady:gcp/kms:{kind}::name");
    let read = ReadRequest { id: id.into(), urn, timeout: 2.0, ..Default::default() };
    plugin.read(tonic::Request::new(read)).await.is_ok()
}

pub fn refusal() -> Response {
    http::Response::builder().status(403).body(Default::default()).unwrap()
}
