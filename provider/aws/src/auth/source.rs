//! The one source of credentials, in the order of the AWS SDKs. If it fails, no other is tried.

use std::fmt::{self, Display};

use aws_config::ecs::EcsCredentialsProvider;
use aws_config::imds::credentials::ImdsCredentialsProvider;
use aws_config::profile::ProfileFileCredentialsProvider;
use aws_config::provider_config::ProviderConfig;
use aws_config::web_identity_token::{StaticConfiguration, WebIdentityTokenCredentialsProvider};
use aws_credential_types::Credentials;
use aws_credential_types::provider::SharedCredentialsProvider as Shared;
use steady_core::error::{Error, Result};
use steady_core::machine::Environment;

use super::shared_files::SharedFiles;
use crate::types::Settings;

pub const SESSION_NAME: &str = "pulumi-steady";
pub const AGENT_VARIABLES: [&str; 2] =
    ["AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI"];

pub enum Source {
    /// With what to call their origin.
    Keys(Credentials, &'static str),
    Profile(String),
    WebIdentity(StaticConfiguration),
    Container,
    Instance,
}

impl Source {
    pub fn choose(settings: &Settings, environment: &Environment, files: &SharedFiles) -> Result<Self> {
        if let Some(keys) = Self::keys(settings, environment)? {
            return Ok(keys);
        }
        if let Some(profile) = files.login()? {
            return Ok(Self::Profile(profile.into()));
        }
        if let Some(file) = environment.get("AWS_WEB_IDENTITY_TOKEN_FILE") {
            let missing = || Error::permanent("AWS_WEB_IDENTITY_TOKEN_FILE needs AWS_ROLE_ARN");
            return Ok(Self::WebIdentity(StaticConfiguration {
                web_identity_token_file: file.into(),
                role_arn: environment.get("AWS_ROLE_ARN").ok_or_else(missing)?.into(),
                session_name: environment.get("AWS_ROLE_SESSION_NAME").unwrap_or(SESSION_NAME).into(),
            }));
        }
        let has_agent = AGENT_VARIABLES.iter().any(|name| environment.get(name).is_some());
        Ok(if has_agent { Self::Container } else { Self::Instance })
    }

    /// A profile in the settings goes before keys in the environment.
    fn keys(settings: &Settings, environment: &Environment) -> Result<Option<Self>> {
        let keys = |id: &str, secret: &str, token: Option<&str>, origin| {
            let token = token.map(|token| token.trim().into());
            Self::Keys(Credentials::new(id.trim(), secret.trim(), token, None, "steady"), origin)
        };
        let token = settings.aws_token.as_deref();
        match (&settings.aws_access_key, &settings.aws_secret_key) {
            (Some(id), Some(secret)) => Ok(Some(keys(id, secret, token, "the setting `awsAccessKey`"))),
            (None, None) if settings.aws_profile.is_some() => Ok(None),
            (None, None) => {
                let pair = environment.get("AWS_ACCESS_KEY_ID").zip(environment.get("AWS_SECRET_ACCESS_KEY"));
                let token = token.or(environment.get("AWS_SESSION_TOKEN"));
                Ok(pair.map(|(id, secret)| keys(id, secret, token, "AWS_ACCESS_KEY_ID")))
            }
            _ => Err(Error::permanent("`awsAccessKey` and `awsSecretKey` must be set together")),
        }
    }

    /// The providers of a container and an instance read the process's own variables.
    pub fn provider(self, config: &ProviderConfig, files: &SharedFiles) -> Shared {
        match self {
            Self::Keys(keys, _) => Shared::new(keys),
            Self::Profile(name) => {
                let builder = ProfileFileCredentialsProvider::builder().configure(config);
                Shared::new(builder.profile_files(files.contents.clone()).profile_name(name).build())
            }
            Self::WebIdentity(identity) => {
                let builder = WebIdentityTokenCredentialsProvider::builder().configure(config);
                Shared::new(builder.static_configuration(identity).build())
            }
            Self::Container => Shared::new(EcsCredentialsProvider::builder().configure(config).build()),
            Self::Instance => Shared::new(ImdsCredentialsProvider::builder().configure(config).build()),
        }
    }
}

impl Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Keys(_, origin) => f.write_str(origin),
            Self::Profile(name) => write!(f, "the profile `{name}`"),
            Self::WebIdentity(_) => f.write_str("AWS_WEB_IDENTITY_TOKEN_FILE"),
            Self::Container => f.write_str("the container's agent"),
            Self::Instance => f.write_str("the instance metadata service"),
        }
    }
}
