//! A provider that accepts every input and creates nothing. `make bench` runs it in steady's place,
//! to learn what a `pulumi up` costs before any provider has done its work.

use std::error::Error;
use std::net::Ipv4Addr;

use pbjson_types::Empty;
use steady_proto::pulumirpc::resource_provider_server::{ResourceProvider, ResourceProviderServer};
use steady_proto::pulumirpc::*;
use tonic::codegen::BoxStream;
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;
use tonic::{Request, Response, Status};

type Reply<T> = Result<Response<T>, Status>;

fn unsupported<T>() -> Reply<T> {
    Err(Status::unimplemented("this provider only pretends to create"))
}

struct Idle;

#[tonic::async_trait]
impl ResourceProvider for Idle {
    type ListStream = BoxStream<ListResponse>;

    async fn get_plugin_info(&self, _: Request<Empty>) -> Reply<PluginInfo> {
        Ok(Response::new(PluginInfo { version: env!("CARGO_PKG_VERSION").into() }))
    }

    async fn check_config(&self, request: Request<CheckRequest>) -> Reply<CheckResponse> {
        self.check(request).await
    }

    async fn configure(&self, _: Request<ConfigureRequest>) -> Reply<ConfigureResponse> {
        Ok(Response::new(ConfigureResponse { accept_secrets: true, ..ConfigureResponse::default() }))
    }

    async fn check(&self, request: Request<CheckRequest>) -> Reply<CheckResponse> {
        Ok(Response::new(CheckResponse { inputs: request.into_inner().news, failures: Vec::new() }))
    }

    async fn create(&self, request: Request<CreateRequest>) -> Reply<CreateResponse> {
        let CreateRequest { urn, properties, .. } = request.into_inner();
        Ok(Response::new(CreateResponse { id: urn, properties }))
    }

    async fn cancel(&self, _: Request<Empty>) -> Reply<Empty> {
        Ok(Response::new(Empty {}))
    }

    async fn handshake(&self, _: Request<ProviderHandshakeRequest>) -> Reply<ProviderHandshakeResponse> {
        unsupported()
    }

    async fn get_schema(&self, _: Request<GetSchemaRequest>) -> Reply<GetSchemaResponse> {
        unsupported()
    }

    async fn attach(&self, _: Request<PluginAttach>) -> Reply<Empty> {
        unsupported()
    }

    async fn diff_config(&self, _: Request<DiffRequest>) -> Reply<DiffResponse> {
        unsupported()
    }

    async fn diff(&self, _: Request<DiffRequest>) -> Reply<DiffResponse> {
        unsupported()
    }

    async fn read(&self, _: Request<ReadRequest>) -> Reply<ReadResponse> {
        unsupported()
    }

    async fn update(&self, _: Request<UpdateRequest>) -> Reply<UpdateResponse> {
        unsupported()
    }

    async fn delete(&self, _: Request<DeleteRequest>) -> Reply<Empty> {
        unsupported()
    }

    async fn invoke(&self, _: Request<InvokeRequest>) -> Reply<InvokeResponse> {
        unsupported()
    }

    async fn list(&self, _: Request<ListRequest>) -> Reply<Self::ListStream> {
        unsupported()
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let incoming = TcpIncoming::bind((Ipv4Addr::LOCALHOST, 0).into())?.with_nodelay(Some(true));
    println!("{}", incoming.local_addr()?.port());
    Ok(Server::builder().serve_with_incoming(ResourceProviderServer::new(Idle), incoming).await?)
}
