//! Each call of `ResourceProvider`, translated for the lifecycle layer.

use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::{self, BoxStream, StreamExt};
use pbjson_types::{Empty, Struct};
use steady_proto::pulumirpc::check_request::autonaming_options::Mode;
use steady_proto::pulumirpc::resource_provider_server::ResourceProvider;
use steady_proto::pulumirpc::*;
use tonic::{Request, Response, Status};

use super::wire::{decode, encode};
use super::{Plugin, RemoteEngine, replies};
use crate::error::Result;
use crate::lifecycle::{Autonaming, Naming, Revision, Window};
use crate::sync::lock;

type Reply<T> = Result<Response<T>, Status>;

/// Handshake and Configure must agree on these.
const CAPABILITIES: ConfigureResponse = ConfigureResponse {
    accept_secrets: true,
    supports_preview: true,
    accept_resources: true,
    accept_outputs: false,
    supports_autonaming_configuration: true,
};

#[tonic::async_trait]
impl ResourceProvider for Plugin {
    type ListStream = BoxStream<'static, Result<ListResponse, Status>>;

    async fn handshake(
        &self,
        request: Request<ProviderHandshakeRequest>,
    ) -> Reply<ProviderHandshakeResponse> {
        self.use_engine(&request.into_inner().engine_address)?;
        Ok(Response::new(ProviderHandshakeResponse {
            accept_secrets: CAPABILITIES.accept_secrets,
            accept_resources: CAPABILITIES.accept_resources,
            accept_outputs: CAPABILITIES.accept_outputs,
            supports_autonaming_configuration: CAPABILITIES.supports_autonaming_configuration,
        }))
    }

    async fn attach(&self, request: Request<PluginAttach>) -> Reply<Empty> {
        self.use_engine(&request.into_inner().address)?;
        Ok(Response::new(Empty {}))
    }

    async fn get_plugin_info(&self, _request: Request<Empty>) -> Reply<PluginInfo> {
        Ok(Response::new(PluginInfo { version: crate::VERSION.into() }))
    }

    async fn get_schema(&self, request: Request<GetSchemaRequest>) -> Reply<GetSchemaResponse> {
        match request.into_inner().version {
            0 => {
                let schema = self
                    .provider
                    .catalog
                    .schema_json()
                    .map_err(|error| Status::internal(error.to_string()))?;
                Ok(Response::new(GetSchemaResponse { schema }))
            }
            version => Err(Status::invalid_argument(format!("schema format {version} is not supported"))),
        }
    }

    async fn cancel(&self, _request: Request<Empty>) -> Reply<Empty> {
        self.provider.cancel();
        Ok(Response::new(Empty {}))
    }

    async fn check_config(&self, request: Request<CheckRequest>) -> Reply<CheckResponse> {
        let CheckRequest { urn, news, .. } = request.into_inner();
        self.answer("CheckConfig", &urn, |report| async move {
            Ok(replies::checked_config(self.provider.check_config(decode(news)?, &report)?, &report))
        })
        .await
    }

    async fn diff_config(&self, request: Request<DiffRequest>) -> Reply<DiffResponse> {
        let DiffRequest { ref urn, olds, old_inputs, news, .. } = request.into_inner();
        self.answer("DiffConfig", urn, |report| async move {
            let diffs =
                self.provider.diff_config(urn, &decode(old_inputs.or(olds))?, &decode(news)?, &report)?;
            Ok(DiffResponse {
                changes: replies::changes(!diffs.is_empty()),
                diffs,
                ..DiffResponse::default()
            })
        })
        .await
    }

    async fn configure(&self, request: Request<ConfigureRequest>) -> Reply<ConfigureResponse> {
        let ConfigureRequest { args, urn, .. } = request.into_inner();
        self.answer("Configure", "", |report| async move {
            let engine = lock(&self.engine).as_ref().map(|engine| engine.address().to_owned());
            self.provider.configure(decode(args)?, urn, engine, &report)?;
            Ok(CAPABILITIES)
        })
        .await
    }

    async fn check(&self, request: Request<CheckRequest>) -> Reply<CheckResponse> {
        let CheckRequest { ref urn, olds, news, random_seed, autonaming } = request.into_inner();
        let autonaming = autonaming.map(|options| match options.mode() {
            Mode::Propose => Autonaming::Propose(options.proposed_name),
            Mode::Enforce => Autonaming::Enforce(options.proposed_name),
            Mode::Disable => Autonaming::Disable,
        });
        self.answer("Check", urn, |report| async move {
            let naming = Naming { seed: random_seed, autonaming };
            let checked =
                self.provider.call(urn, report.clone())?.check(&decode(olds)?, decode(news)?, &naming)?;
            Ok(replies::checked(checked, &report))
        })
        .await
    }

    async fn diff(&self, request: Request<DiffRequest>) -> Reply<DiffResponse> {
        let DiffRequest { id, ref urn, olds, news, ignore_changes, old_inputs } = request.into_inner();
        self.answer("Diff", urn, |report| async move {
            let revision = revision(id, olds, old_inputs, news, ignore_changes)?;
            Ok(replies::diff(&self.provider.call(urn, report)?.diff(revision).await?))
        })
        .await
    }

    async fn create(&self, request: Request<CreateRequest>) -> Reply<CreateResponse> {
        let CreateRequest { ref urn, properties, timeout, preview } = request.into_inner();
        self.answer("Create", urn, |report| async move {
            let saved = self
                .provider
                .call(urn, report)?
                .create_step(decode(properties)?, seconds(timeout), preview)
                .await?;
            Ok(CreateResponse { id: saved.id, properties: Some(encode(saved.outputs)) })
        })
        .await
    }

    async fn read(&self, request: Request<ReadRequest>) -> Reply<ReadResponse> {
        let ReadRequest { id, ref urn, properties, inputs, timeout } = request.into_inner();
        self.answer("Read", urn, |report| async move {
            let inputs = inputs.map(|inputs| decode(Some(inputs))).transpose()?;
            let saved = self
                .provider
                .call(urn, report)?
                .read_step(&id, decode(properties)?, inputs, seconds(timeout))
                .await?;
            Ok(saved.map_or_else(ReadResponse::default, |saved| ReadResponse {
                id: saved.id,
                properties: Some(encode(saved.outputs)),
                inputs: Some(encode(saved.inputs)),
            }))
        })
        .await
    }

    async fn update(&self, request: Request<UpdateRequest>) -> Reply<UpdateResponse> {
        let UpdateRequest { id, ref urn, olds, news, timeout, ignore_changes, preview, old_inputs } =
            request.into_inner();
        self.answer("Update", urn, |report| async move {
            let revision = revision(id, olds, old_inputs, news, ignore_changes)?;
            let outputs =
                self.provider.call(urn, report)?.update_step(revision, seconds(timeout), preview).await?;
            Ok(UpdateResponse { properties: Some(encode(outputs)) })
        })
        .await
    }

    async fn delete(&self, request: Request<DeleteRequest>) -> Reply<Empty> {
        let DeleteRequest { id, ref urn, properties, timeout, old_inputs } = request.into_inner();
        self.answer("Delete", urn, |report| async move {
            let call = self.provider.call(urn, report)?;
            call.delete_step(&id, decode(properties)?, decode(old_inputs)?, seconds(timeout)).await?;
            Ok(Empty {})
        })
        .await
    }

    async fn invoke(&self, request: Request<InvokeRequest>) -> Reply<InvokeResponse> {
        let InvokeRequest { tok, args } = request.into_inner();
        self.answer(&tok.clone(), "", |report| async move {
            let (result, problems) = self.provider.invoke(&tok, decode(args)?, report.clone()).await?;
            let failures = replies::failures(&problems, &result, &report);
            Ok(InvokeResponse { r#return: failures.is_empty().then(|| encode(result)), failures })
        })
        .await
    }

    async fn list(&self, request: Request<ListRequest>) -> Reply<Self::ListStream> {
        let ListRequest { token, query, limit, page_size, continuation_token } = request.into_inner();
        let positive = |number: i64| u64::try_from(number).ok().filter(|number| *number > 0);
        let continuation = Some(continuation_token).filter(|token| !token.is_empty());
        let window = Window { limit: positive(limit), page_size: positive(page_size), continuation };
        self.answer("List", "", |report| async move {
            let page = self.provider.list(&token, decode(query)?, window, report).await?;
            Ok(stream::iter(replies::listed(page)).map(Ok).boxed())
        })
        .await
    }
}

impl Plugin {
    /// An attached provider meets a new engine in each phase of a command.
    fn use_engine(&self, address: &str) -> Result<(), Status> {
        if !address.is_empty() {
            let engine =
                RemoteEngine::at(address).map_err(|error| Status::invalid_argument(error.to_string()))?;
            *lock(&self.engine) = Some(Arc::new(engine));
        }
        Ok(())
    }
}

fn revision(
    id: String,
    old_outputs: Option<Struct>,
    old_inputs: Option<Struct>,
    new_inputs: Option<Struct>,
    ignore_changes: Vec<String>,
) -> Result<Revision> {
    let (old_outputs, old_inputs, new_inputs) =
        (decode(old_outputs)?, decode(old_inputs)?, decode(new_inputs)?);
    Ok(Revision { id, old_outputs, old_inputs, new_inputs, ignore_changes })
}

/// Zero means that the program set no timeout.
fn seconds(timeout: f64) -> Option<Duration> {
    (timeout > 0.0).then(|| Duration::try_from_secs_f64(timeout).unwrap_or(Duration::MAX))
}
