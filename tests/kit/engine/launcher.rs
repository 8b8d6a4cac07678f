//! The plugin's binary as a process, spoken to over gRPC as the engine does.

use std::collections::BTreeMap;
use std::error::Error;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;

use async_trait::async_trait;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use pbjson_types::Empty;
use steady_proto::pulumirpc::engine_server::{Engine, EngineServer};
use steady_proto::pulumirpc::resource_provider_client::ResourceProviderClient;
use steady_proto::pulumirpc::resource_provider_server::ResourceProvider;
use steady_proto::pulumirpc::*;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::TcpListener;
use tokio::process::{ChildStdin, Command};
use tokio::sync::RwLock;
use tokio_util::sync::CancellationToken;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Channel, Server};
use tonic::{Request, Response, Status};

use super::{Rejection, Served};

/// Each process gets an engine's address of its own, so a program may have one provider only.
#[derive(Clone)]
pub struct Launcher {
    program: PathBuf,
    /// Sends Cancel to the running processes, and starts no more.
    pub cancel: CancellationToken,
    listener: Listener,
    /// Each running process holds it for reading.
    running: Arc<RwLock<()>>,
}

impl Launcher {
    pub fn new(
        program: PathBuf,
        cancel: CancellationToken,
        hear: impl Fn(LogRequest) + Send + Sync + 'static,
    ) -> Self {
        Self { program, cancel, listener: Listener(Arc::new(hear)), running: Arc::default() }
    }

    /// A process ends when its last session is dropped, and may sign out on the way.
    pub async fn all_ended(&self) {
        drop(self.running.write().await);
    }

    pub(super) async fn launch(
        &self,
        environment: &BTreeMap<String, String>,
    ) -> Result<Arc<Served>, Rejection> {
        let message = match self.cancel.is_cancelled() {
            true => "interrupted".into(),
            false => match self.start(environment).await {
                Ok(process) => return Ok(Arc::new(process)),
                Err(error) => format!("cannot start {}: {error}", self.program.display()),
            },
        };
        Err(Rejection { message, partial: None })
    }

    async fn start(
        &self,
        environment: &BTreeMap<String, String>,
    ) -> Result<Process, Box<dyn Error + Send + Sync>> {
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let mut command = Command::new(&self.program);
        command.arg(socket.local_addr()?.to_string()).env_clear().envs(environment);
        // In the terminal's group, Ctrl-C would end it before it has said what it made.
        #[cfg(unix)]
        command.process_group(0);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (stdin, stdout) = child.stdin.take().zip(child.stdout.take()).ok_or("it has no pipes")?;
        let port = BufReader::new(stdout).lines().next_line().await?.ok_or("it printed no port")?;
        let client = ResourceProviderClient::connect(format!("http://127.0.0.1:{port}")).await?;

        let incoming = TcpIncoming::from(socket).with_nodelay(Some(true));
        let engine =
            Server::builder().serve_with_incoming(EngineServer::new(self.listener.clone()), incoming);
        let (running, cancel, mut canceller) =
            (self.running.clone().read_owned().await, self.cancel.clone(), client.clone());
        let relay_cancel = async move {
            cancel.cancelled().await;
            let _ = canceller.cancel(Empty {}).await;
        };
        tokio::spawn(async move {
            tokio::select! {
                _ = child.wait() => drop(running),
                _ = async { tokio::join!(engine, relay_cancel) } => {}
            }
        });
        Ok(Process { client, _stdin: stdin })
    }
}

#[derive(Clone)]
struct Listener(Arc<dyn Fn(LogRequest) + Send + Sync>);

#[async_trait]
impl Engine for Listener {
    async fn log(&self, request: Request<LogRequest>) -> Result<Response<Empty>, Status> {
        self.0(request.into_inner());
        Ok(Response::new(Empty {}))
    }
}

struct Process {
    client: ResourceProviderClient<Channel>,
    /// Closing it tells the plugin that its engine is gone.
    _stdin: ChildStdin,
}

macro_rules! forward {
    ($($call:ident($request:ty) -> $reply:ty,)*) => {
        #[async_trait]
        impl ResourceProvider for Process {
            type ListStream = BoxStream<'static, Result<ListResponse, Status>>;

            async fn list(&self, request: Request<ListRequest>) -> Result<Response<Self::ListStream>, Status> {
                Ok(self.client.clone().list(request).await?.map(StreamExt::boxed))
            }

            $(async fn $call(&self, request: Request<$request>) -> Result<Response<$reply>, Status> {
                self.client.clone().$call(request).await
            })*
        }
    };
}

forward! {
    handshake(ProviderHandshakeRequest) -> ProviderHandshakeResponse,
    get_plugin_info(Empty) -> PluginInfo,
    get_schema(GetSchemaRequest) -> GetSchemaResponse,
    attach(PluginAttach) -> Empty,
    check_config(CheckRequest) -> CheckResponse,
    diff_config(DiffRequest) -> DiffResponse,
    configure(ConfigureRequest) -> ConfigureResponse,
    check(CheckRequest) -> CheckResponse,
    diff(DiffRequest) -> DiffResponse,
    create(CreateRequest) -> CreateResponse,
    read(ReadRequest) -> ReadResponse,
    update(UpdateRequest) -> UpdateResponse,
    delete(DeleteRequest) -> Empty,
    invoke(InvokeRequest) -> InvokeResponse,
    cancel(Empty) -> Empty,
}
