//! AWS's shared configuration and credential chain, as aws-config reads them. It sees the run's
//! environment with the provider's settings laid over it, and never the process's own.

mod connector;
mod shared_files;

use std::collections::HashMap;
use std::error::Error as _;
use std::sync::Arc;

use aws_config::retry::RetryConfig;
use aws_config::sts::AssumeRoleProvider;
use aws_config::{BehaviorVersion, SdkConfig};
use aws_credential_types::Credentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use aws_types::os_shim_internal::Env;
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
use crate::endpoints::Product;
use crate::types::Settings;
use crate::types::aws::AssumeRole;

const KEY_VARIABLES: [&str; 3] = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
const AGENT_VARIABLES: [&str; 2] =
    ["AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI"];
const ECS_AGENT: &str = "http://169.254.170.2";

pub struct Chain {
    network: Arc<Network>,
    clock: Clock,
    variables: HashMap<String, String>,
    settings: Arc<Settings>,
}

impl Chain {
    pub fn new(run: &Run) -> Result<Self> {
        let (network, clock) = (run.service()?, run.platform.clock.clone());
        let mut variables: HashMap<_, _> =
            run.platform.environment.iter().map(|(n, v)| (n.into(), v.into())).collect();
        let settings = run.settings::<Settings>()?;
        let keys = [&settings.aws_access_key, &settings.aws_secret_key, &settings.aws_token];
        if keys[0].is_some() || settings.aws_profile.is_some() {
            variables.retain(|name: &String, _| !KEY_VARIABLES.contains(&name.as_str()));
        }
        let overrides = KEY_VARIABLES.into_iter().zip(keys.map(Clone::clone)).chain([
            ("AWS_PROFILE", settings.aws_profile.clone()),
            ("AWS_REGION", settings.aws_region.as_ref().map(ToString::to_string)),
            ("AWS_USE_FIPS_ENDPOINT", settings.aws_use_fips_endpoint.map(|on| on.to_string())),
            ("AWS_USE_DUALSTACK_ENDPOINT", settings.aws_use_dualstack_endpoint.map(|on| on.to_string())),
            (
                "AWS_EC2_METADATA_DISABLED",
                settings.aws_skip_metadata_api_check.filter(|on| *on).map(|on| on.to_string()),
            ),
        ]);
        variables.extend(overrides.filter_map(|(name, value)| Some((name.into(), value?.trim().into()))));
        Ok(Self { network, clock, variables, settings })
    }

    /// Whether a variable or a file says anything about who is calling.
    pub fn is_named(&self) -> bool {
        self.has(&["AWS_ACCESS_KEY_ID", "AWS_PROFILE", "AWS_ROLE_ARN"])
            || self.has(&AGENT_VARIABLES)
            || shared_files::present(&self.environment()).next().is_some()
    }

    /// The link of the chain that has something to offer, in words.
    pub async fn source(&self) -> Result<String> {
        let first = match shared_files::read(&self.environment()).await?.login {
            _ if self.settings.aws_access_key.is_some() => "the setting `awsAccessKey`".into(),
            _ if self.has(&["AWS_ACCESS_KEY_ID"]) => "AWS_ACCESS_KEY_ID".into(),
            Some(profile) => format!("the profile `{profile}`"),
            None if self.has(&["AWS_WEB_IDENTITY_TOKEN_FILE"]) => "AWS_WEB_IDENTITY_TOKEN_FILE".into(),
            None if self.has(&AGENT_VARIABLES) => "the container's agent".into(),
            None => "the instance metadata service".into(),
        };
        let roles = self.settings.aws_assume_roles.iter();
        Ok(roles.fold(first, |source, role| format!("{source}, then the role {}", role.role_arn)))
    }

    pub async fn configuration(&self, cx: &Context) -> Result<SdkConfig> {
        self.load(&self.connector(cx)).await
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

    /// One attempt at the chain, and then at each role to assume.
    pub async fn fetch(&self, cx: &Context) -> Result<Issued<Credentials>> {
        if self.settings.aws_access_key.is_some() != self.settings.aws_secret_key.is_some() {
            return Err(Error::permanent("`awsAccessKey` and `awsSecretKey` must be set together"));
        }
        let connector = self.connector(cx);
        let configuration = self.load(&connector).await?;
        let mut provider =
            configuration.credentials_provider().ok_or_else(|| Error::bug("there is no chain"))?;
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

    fn environment(&self) -> Environment {
        self.variables.iter().collect()
    }

    fn has(&self, variables: &[&str]) -> bool {
        variables.iter().any(|name| self.variables.contains_key(*name))
    }

    fn endpoint_setting(&self, product: Product) -> Option<&Endpoint> {
        self.settings.aws_endpoints.iter().find_map(|endpoints| match product {
            Product::AutoScaling => endpoints.autoscaling.as_ref(),
            Product::Ec2 => endpoints.ec2.as_ref(),
            Product::Iam => endpoints.iam.as_ref(),
            Product::Kms => endpoints.kms.as_ref(),
            Product::Sts => endpoints.sts.as_ref(),
        })
    }

    fn connector(&self, cx: &Context) -> Connector {
        let [relative, full] = AGENT_VARIABLES.map(|name| self.variables.get(name));
        let is_near = |url: &&String| {
            Url::parse(url)
                .is_ok_and(|url| url.scheme() == "http" || !matches!(url.host(), Some(Host::Domain(_))))
        };
        Connector {
            network: self.network.clone(),
            cx: cx.clone(),
            clock: self.clock.clone(),
            agent: relative.map(|path| format!("{ECS_AGENT}{path}")).or(full.filter(is_near).cloned()),
            failure: Arc::default(),
        }
    }

    async fn load(&self, connector: &Connector) -> Result<SdkConfig> {
        let mut variables = self.variables.clone();
        if let Some(sts) = self.endpoint_setting(Product::Sts) {
            variables.insert("AWS_ENDPOINT_URL_STS".into(), sts.to_string());
        }
        let loader = aws_config::defaults(BehaviorVersion::latest())
            .profile_files(shared_files::read(&self.environment()).await?.contents)
            .env(Env::from(variables))
            .http_client(connector.http_client())
            .time_source(connector.clone())
            .retry_config(RetryConfig::disabled());
        Ok(Box::pin(loader.load()).await)
    }
}

async fn assume(
    role: &AssumeRole,
    configuration: &SdkConfig,
    caller: SharedCredentialsProvider,
) -> SharedCredentialsProvider {
    let mut builder = AssumeRoleProvider::builder(role.role_arn.as_str())
        .configure(configuration)
        .session_name(role.session_name.as_deref().unwrap_or("pulumi-steady"));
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
