//! AWS's shared configuration and credentials. steady chooses the source, and aws-config asks it.

mod connector;
mod shared_files;
mod source;

use std::error::Error as _;
use std::sync::Arc;

use aws_config::imds::region::ImdsRegionProvider;
use aws_config::meta::region::RegionProviderChain;
use aws_config::profile::ProfileFileRegionProvider;
use aws_config::provider_config::ProviderConfig;
use aws_config::retry::RetryConfig;
use aws_config::sts::AssumeRoleProvider;
use aws_config::{BehaviorVersion, ConfigLoader, Region, SdkConfig};
use aws_credential_types::Credentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use aws_types::service_config::ServiceConfigKey;
use steady_core::context::Context;
use steady_core::error::{Error, Result, causes};
use steady_core::format::Endpoint;
use steady_core::machine::{Clock, Environment};
use steady_core::net::{Issued, Network};
use steady_core::run::Run;
use steady_core::sync::lock;
use url::{Host, Url};

use self::connector::Connector;
pub use self::connector::system_time;
use self::shared_files::SharedFiles;
use self::source::{AGENT_VARIABLES, SESSION_NAME, Source};
use crate::endpoints::Product;
use crate::types::Settings;
use crate::types::aws::AssumeRole;

const ECS_AGENT: &str = "http://169.254.170.2";

pub struct Chain {
    network: Arc<Network>,
    clock: Clock,
    environment: Environment,
    settings: Arc<Settings>,
}

impl Chain {
    pub fn new(run: &Run) -> Result<Self> {
        let (clock, environment) = (run.platform.clock.clone(), run.platform.environment.clone());
        Ok(Self { network: run.service()?, clock, environment, settings: run.settings()? })
    }

    /// Whether a variable or a file says anything about who is calling.
    pub fn is_named(&self) -> bool {
        let mut variables =
            ["AWS_ACCESS_KEY_ID", "AWS_PROFILE", "AWS_ROLE_ARN"].into_iter().chain(AGENT_VARIABLES);
        variables.any(|name| self.environment.get(name).is_some())
            || shared_files::present(&self.environment).next().is_some()
    }

    /// Where the credentials come from, in words.
    pub async fn source(&self) -> Result<String> {
        let first = Source::choose(&self.settings, &self.environment, &self.files(None).await?)?.to_string();
        let roles = self.settings.aws_assume_roles.iter();
        Ok(roles.fold(first, |source, role| format!("{source}, then the role {}", role.role_arn)))
    }

    pub async fn configuration(&self, cx: &Context) -> Result<SdkConfig> {
        Ok(Box::pin(self.loader(&self.connector(cx), &self.files(None).await?).load()).await)
    }

    /// The endpoint that the settings, the environment or the profile give a service.
    pub fn custom_endpoint(&self, configuration: &SdkConfig, product: Product) -> Result<Option<Endpoint>> {
        if let Some(endpoint) = self.endpoint_setting(product) {
            return Ok(Some(endpoint.clone()));
        }
        let key = ServiceConfigKey::builder().service_id(product.service_id());
        let key = key.env("AWS_ENDPOINT_URL").profile("endpoint_url").build().map_err(Error::bug)?;
        let configured = configuration.service_config().and_then(|services| services.load_config(key));
        let configured = configured.as_deref().or(configuration.endpoint_url());
        let problem =
            |problem| Error::permanent(format!("the endpoint configured for {} {problem}", product.name()));
        configured.map(str::parse).transpose().map_err(problem)
    }

    /// One attempt at the source, and then at each role to assume.
    pub async fn fetch(&self, cx: &Context) -> Result<Issued<Credentials>> {
        let (connector, sts) = (self.connector(cx), self.endpoint_setting(Product::Sts));
        let files = self.files(sts).await?;
        let source = Source::choose(&self.settings, &self.environment, &files)?;
        if matches!(source, Source::Instance) && !self.may_ask_instance() {
            return Err(explain(&CredentialsError::not_loaded_no_source(), None));
        }
        let mut loader = self.loader(&connector, &files);
        if let Some(sts) = sts {
            loader = loader.endpoint_url(sts.to_string());
        }
        let configuration = Box::pin(loader.load()).await;
        let config = provider_config(&connector)
            .with_region(configuration.region().cloned())
            .with_use_fips(configuration.use_fips())
            .with_use_dual_stack(configuration.use_dual_stack());
        let mut provider = source.provider(&config, &files);
        for role in &self.settings.aws_assume_roles {
            provider = assume(role, &configuration, provider).await;
        }
        let provided = cx.until_stopped(provider.provide_credentials()).await?;
        let token = provided.map_err(|error| explain(&error, lock(&connector.failure).take()))?;
        let now = system_time((self.clock)());
        // AWS serves expired credentials while it cannot renew them, and goes on accepting them.
        let lifetime = token.expiry().and_then(|expiry| expiry.duration_since(now).ok());
        Ok(Issued { token, lifetime })
    }

    async fn files(&self, sts: Option<&Endpoint>) -> Result<SharedFiles> {
        let named =
            self.settings.aws_profile.as_deref().map(str::trim).or(self.environment.get("AWS_PROFILE"));
        shared_files::read(&self.environment, named, sts).await
    }

    fn may_ask_instance(&self) -> bool {
        let is_off = self
            .environment
            .get("AWS_EC2_METADATA_DISABLED")
            .is_some_and(|it| it.eq_ignore_ascii_case("true"));
        !is_off && self.settings.aws_skip_metadata_api_check != Some(true)
    }

    fn endpoint_setting(&self, product: Product) -> Option<&Endpoint> {
        self.settings.aws_endpoints.iter().find_map(|endpoints| match product {
            Product::AutoScaling => endpoints.autoscaling.as_ref(),
            Product::Ec2 => endpoints.ec2.as_ref(),
            Product::Iam => endpoints.iam.as_ref(),
            Product::Kms => endpoints.kms.as_ref(),
            Product::SecretsManager => endpoints.secretsmanager.as_ref(),
            Product::Sts => endpoints.sts.as_ref(),
        })
    }

    fn connector(&self, cx: &Context) -> Connector {
        let [relative, full] = AGENT_VARIABLES.map(|name| self.environment.get(name));
        let is_near = |url: &&str| {
            Url::parse(url)
                .is_ok_and(|url| url.scheme() == "http" || !matches!(url.host(), Some(Host::Domain(_))))
        };
        Connector {
            network: self.network.clone(),
            cx: cx.clone(),
            clock: self.clock.clone(),
            agent: relative
                .map(|path| format!("{ECS_AGENT}{path}"))
                .or(full.filter(is_near).map(String::from)),
            sts: self.endpoint_setting(Product::Sts).cloned(),
            failure: Arc::default(),
        }
    }

    fn loader(&self, connector: &Connector, files: &SharedFiles) -> ConfigLoader {
        let mut loader = aws_config::defaults(BehaviorVersion::latest())
            .profile_files(files.contents.clone())
            .profile_name(&files.profile)
            .region(self.region(connector, files))
            .no_credentials()
            .http_client(connector.http_client())
            .time_source(connector.clone())
            .retry_config(RetryConfig::disabled());
        if let Some(fips) = self.settings.aws_use_fips_endpoint {
            loader = loader.use_fips(fips);
        }
        if let Some(dual_stack) = self.settings.aws_use_dualstack_endpoint {
            loader = loader.use_dual_stack(dual_stack);
        }
        loader
    }

    fn region(&self, connector: &Connector, files: &SharedFiles) -> RegionProviderChain {
        let variable =
            ["AWS_REGION", "AWS_DEFAULT_REGION"].iter().find_map(|name| self.environment.get(name));
        let given = self.settings.aws_region.as_ref().map(ToString::to_string).or(variable.map(String::from));
        let profile = ProfileFileRegionProvider::builder()
            .profile_files(files.contents.clone())
            .profile_name(&files.profile);
        let chain = RegionProviderChain::first_try(given.map(Region::new)).or_else(profile.build());
        match self.may_ask_instance() {
            true => {
                chain.or_else(ImdsRegionProvider::builder().configure(&provider_config(connector)).build())
            }
            false => chain,
        }
    }
}

fn provider_config(connector: &Connector) -> ProviderConfig {
    ProviderConfig::without_region()
        .with_behavior_version(Some(BehaviorVersion::latest()))
        .with_http_client(connector.http_client())
        .with_time_source(connector.clone())
        .with_retry_config(RetryConfig::disabled())
}

async fn assume(
    role: &AssumeRole,
    configuration: &SdkConfig,
    caller: SharedCredentialsProvider,
) -> SharedCredentialsProvider {
    let mut builder = AssumeRoleProvider::builder(role.role_arn.as_str())
        .configure(configuration)
        .session_name(role.session_name.as_deref().unwrap_or(SESSION_NAME));
    if let Some(id) = &role.external_id {
        builder = builder.external_id(id);
    }
    if let Some(duration) = role.duration {
        builder = builder.session_length(duration.0);
    }
    if let Some(policy) = &role.policy {
        builder = builder.policy(policy.to_wire());
    }
    if !role.policy_arns.is_empty() {
        builder = builder.policy_arns(role.policy_arns.clone());
    }
    if !role.tags.is_empty() {
        builder = builder.tags(role.tags.clone());
    }
    SharedCredentialsProvider::new(builder.build_from_provider(caller).await)
}

fn explain(error: &CredentialsError, request_failure: Option<Error>) -> Error {
    let error = match (error, request_failure) {
        (_, Some(failure)) if failure.kind.may_pass() => failure,
        (CredentialsError::CredentialsNotLoaded(_), _) => Error::permanent("none were found")
            .advise("Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."),
        (_, Some(failure)) => Error::permanent(failure),
        (_, None) => Error::permanent(causes(error.source().unwrap_or(error))),
    };
    error.during("cannot get AWS credentials")
}
