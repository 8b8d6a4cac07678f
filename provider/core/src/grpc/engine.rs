//! The way back to the engine, for status lines and warnings.

use std::time::Duration;

use async_trait::async_trait;
use steady_proto::pulumirpc::engine_client::EngineClient;
use steady_proto::pulumirpc::{LogRequest, LogSeverity};
use tonic::transport::{Channel, Endpoint};

use crate::context::{Message, Severity};
use crate::error::{Error, Result};

const LOG_TIMEOUT: Duration = Duration::from_secs(5);

#[async_trait]
pub trait Engine: Send + Sync {
    /// The same for all provider processes of one deployment.
    fn address(&self) -> &str;
    async fn log(&self, urn: &str, message: Message);
}

pub struct RemoteEngine {
    address: String,
    client: EngineClient<Channel>,
}

impl RemoteEngine {
    /// Connects when there is something to say.
    pub fn at(address: &str) -> Result<Self> {
        let endpoint = Endpoint::from_shared(format!("http://{address}"))
            .map_err(|_| Error::permanent(format!("`{address}` is not an engine's address")))?;
        let channel = endpoint.connect_timeout(LOG_TIMEOUT).timeout(LOG_TIMEOUT).connect_lazy();
        Ok(Self { address: address.into(), client: EngineClient::new(channel) })
    }
}

#[async_trait]
impl Engine for RemoteEngine {
    fn address(&self) -> &str {
        &self.address
    }

    async fn log(&self, urn: &str, message: Message) {
        let severity =
            if message.severity == Severity::Warning { LogSeverity::Warning } else { LogSeverity::Info };
        let request = LogRequest {
            severity: severity.into(),
            message: message.text,
            urn: urn.into(),
            stream_id: 0,
            ephemeral: message.severity == Severity::Status,
        };
        // A message that cannot be delivered is no reason to fail the operation.
        if let Err(status) = self.client.clone().log(request).await {
            tracing::debug!("the engine took no message: {}", status.message());
        }
    }
}
