//! One provider process, and the calls that an engine makes to it.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use prost::Message as _;
use serde_json::{Value as Json, json};
use steady_core::context::{Message, Severity};
use steady_core::grpc::Plugin;
use steady_proto::pulumirpc::resource_provider_server::ResourceProvider;
use steady_proto::pulumirpc::*;
use steady_proto::rpc;
use tonic::{Request, Status};

use super::link::{Setup, Transcript};
use crate::kit::values::{from_struct, to_struct};

/// What the engine keeps about a resource.
#[derive(Debug, Clone, PartialEq)]
pub struct Stored {
    pub id: String,
    pub inputs: Json,
    pub outputs: Json,
}

/// A failed call, or the failures that Check or Invoke listed, one to a line.
#[derive(Debug, Clone)]
pub struct Rejection {
    pub message: String,
    pub partial: Option<Box<Stored>>,
}

impl From<Status> for Rejection {
    fn from(status: Status) -> Self {
        let details = rpc::Status::decode(status.details()).expect("details are a google.rpc.Status").details;
        let Some(detail) = details.first() else {
            return Self { message: status.message().into(), partial: None };
        };
        assert_eq!(detail.type_url, "type.googleapis.com/pulumirpc.ErrorResourceInitFailed");
        let failed = ErrorResourceInitFailed::decode(&*detail.value).expect("the detail is what it says");
        let stored = Stored {
            id: failed.id,
            inputs: from_struct(failed.inputs),
            outputs: from_struct(failed.properties),
        };
        Self { message: failed.reasons.join("\n"), partial: Some(Box::new(stored)) }
    }
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl Rejection {
    #[track_caller]
    pub fn assert_says(&self, text: &str) -> &Self {
        assert!(self.message.contains(text), "`{text}` is not in: {self}");
        self
    }

    fn unless_empty(failures: &[CheckFailure]) -> Result<(), Self> {
        let reasons: Vec<_> = failures.iter().map(|failure| failure.reason.as_str()).collect();
        if reasons.is_empty() { Ok(()) } else { Err(Self { message: reasons.join("\n"), partial: None }) }
    }
}

/// The plugin's gRPC service, in this process or in another.
pub type Served = dyn ResourceProvider<ListStream = <Plugin as ResourceProvider>::ListStream>;

#[derive(Clone)]
pub struct Session {
    pub plugin: Arc<Served>,
    /// `customTimeouts`, for every call.
    pub timeout: Option<Duration>,
    transcript: Arc<Transcript>,
}

impl Session {
    pub fn unconfigured(setup: &Setup) -> Self {
        let transcript = Arc::new(Transcript::new());
        Self { plugin: Arc::new(setup.plugin(transcript.clone())), timeout: None, transcript }
    }

    pub async fn start(setup: &Setup) -> Result<Self, Rejection> {
        Self::start_under(setup, Arc::new(Transcript::new())).await
    }

    pub(super) async fn start_under(setup: &Setup, transcript: Arc<Transcript>) -> Result<Self, Rejection> {
        let plugin: Arc<Served> = match &setup.launcher {
            Some(launcher) => launcher.launch(&setup.environment).await?,
            None => Arc::new(setup.plugin(transcript.clone())),
        };
        let request =
            ConfigureRequest { args: to_struct(&setup.config), accept_secrets: true, ..Default::default() };
        plugin.configure(Request::new(request)).await?;
        Ok(Self { plugin, timeout: None, transcript })
    }

    pub fn urn(token: &str, name: &str) -> String {
        format!("urn:pulumi:dev::app::{token}::{name}")
    }

    pub fn messages(&self) -> Vec<Message> {
        self.transcript.messages.lock().unwrap().clone()
    }

    /// The messages of one severity, one to a line.
    pub fn said(&self, severity: Severity) -> String {
        let messages = self.messages().into_iter().filter(|message| message.severity == severity);
        messages.map(|message| message.text).collect::<Vec<_>>().join("\n")
    }

    pub async fn check(&self, urn: &str, olds: &Json, news: &Json) -> Result<Json, Rejection> {
        let random_seed = std::iter::repeat_with(|| fastrand::u8(..)).take(32).collect();
        let request = CheckRequest {
            urn: urn.into(),
            olds: to_struct(olds),
            news: to_struct(news),
            random_seed,
            autonaming: None,
        };
        let reply = self.plugin.check(Request::new(request)).await?.into_inner();
        Rejection::unless_empty(&reply.failures).map(|()| from_struct(reply.inputs))
    }

    pub async fn diff(
        &self,
        urn: &str,
        old: &Stored,
        news: &Json,
        ignore: &[String],
    ) -> Result<DiffResponse, Rejection> {
        let request = DiffRequest {
            urn: urn.into(),
            id: old.id.clone(),
            olds: to_struct(&old.outputs),
            old_inputs: to_struct(&old.inputs),
            news: to_struct(news),
            ignore_changes: ignore.to_vec(),
        };
        Ok(self.plugin.diff(Request::new(request)).await?.into_inner())
    }

    /// Takes checked inputs.
    pub async fn create(&self, urn: &str, inputs: &Json, preview: bool) -> Result<Stored, Rejection> {
        let request = CreateRequest {
            urn: urn.into(),
            properties: to_struct(inputs),
            timeout: self.seconds(),
            preview,
        };
        let reply = self.plugin.create(Request::new(request)).await?.into_inner();
        Ok(Stored { id: reply.id, inputs: inputs.clone(), outputs: from_struct(reply.properties) })
    }

    pub async fn check_and_create(&self, urn: &str, inputs: &Json) -> Result<Stored, Rejection> {
        self.create(urn, &self.check(urn, &json!({}), inputs).await?, false).await
    }

    /// `None` is gone.
    pub async fn read(&self, urn: &str, old: &Stored) -> Result<Option<Stored>, Rejection> {
        let request = ReadRequest {
            urn: urn.into(),
            id: old.id.clone(),
            properties: to_struct(&old.outputs),
            inputs: to_struct(&old.inputs),
            timeout: self.seconds(),
        };
        let reply = self.plugin.read(Request::new(request)).await?.into_inner();
        let stored = Stored {
            id: reply.id,
            inputs: from_struct(reply.inputs),
            outputs: from_struct(reply.properties),
        };
        Ok((!stored.id.is_empty()).then_some(stored))
    }

    pub async fn import(&self, urn: &str, id: &str) -> Result<Option<Stored>, Rejection> {
        self.read(urn, &Stored { id: id.into(), inputs: Json::Null, outputs: json!({}) }).await
    }

    pub async fn update(
        &self,
        urn: &str,
        old: &Stored,
        news: &Json,
        ignore: &[String],
        preview: bool,
    ) -> Result<Stored, Rejection> {
        let request = UpdateRequest {
            urn: urn.into(),
            id: old.id.clone(),
            olds: to_struct(&old.outputs),
            old_inputs: to_struct(&old.inputs),
            news: to_struct(news),
            ignore_changes: ignore.to_vec(),
            timeout: self.seconds(),
            preview,
        };
        let reply = self.plugin.update(Request::new(request)).await?.into_inner();
        Ok(Stored { id: old.id.clone(), inputs: news.clone(), outputs: from_struct(reply.properties) })
    }

    pub async fn delete(&self, urn: &str, old: &Stored) -> Result<(), Rejection> {
        let request = DeleteRequest {
            urn: urn.into(),
            id: old.id.clone(),
            properties: to_struct(&old.outputs),
            old_inputs: to_struct(&old.inputs),
            timeout: self.seconds(),
        };
        self.plugin.delete(Request::new(request)).await?;
        Ok(())
    }

    pub async fn invoke(&self, token: &str, args: &Json) -> Result<Json, Rejection> {
        let request = InvokeRequest { tok: token.into(), args: to_struct(args) };
        let reply = self.plugin.invoke(Request::new(request)).await?.into_inner();
        Rejection::unless_empty(&reply.failures).map(|()| from_struct(reply.r#return))
    }

    pub async fn cancel(&self) {
        self.plugin.cancel(Request::new(pbjson_types::Empty {})).await.expect("Cancel succeeds");
    }

    fn seconds(&self) -> f64 {
        self.timeout.map_or(0.0, |timeout| timeout.as_secs_f64())
    }
}
