//! The one source of tokens that the settings name. If it fails, no other is tried.

use std::fmt::{self, Display};

use secrecy::{ExposeSecret, SecretString};
use steady_core::context::Context;
use steady_core::error::{Error, Result};
use steady_core::issuer::Issuer;
use steady_core::machine::Environment;
use steady_core::net::Issued;

use super::assertion::Assertion;
use super::certificate::Certificate;
use super::cli::Cli;
use super::file::File;
use super::managed::ManagedIdentity;
use crate::cloud::Cloud;
use crate::types::Settings;

const ASSERTION_TYPE: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
const POD_TOKEN_FILE: &str = "AZURE_FEDERATED_TOKEN_FILE";

pub enum Source {
    Application { tenant: String, client: String, proof: Proof },
    Managed(ManagedIdentity),
    Cli(Cli),
}

/// How an application shows Entra who it is.
pub enum Proof {
    Certificate(Box<Certificate>),
    Secret(SecretString),
    Federated(Assertion),
}

impl Source {
    pub fn choose(settings: &Settings, environment: &Environment) -> Result<Self> {
        let file = |path: &Option<String>, setting| File::named(path.as_deref(), setting, environment);
        let given = |value: &Option<String>, file: Option<File>| match value {
            Some(value) => Ok(Some(value.trim().to_owned())),
            None => file.as_ref().map(File::value).transpose(),
        };
        let in_pod = settings.azure_use_aks_workload_identity == Some(true);
        let of_pod = |name| environment.get(name).filter(|_| in_pod).map(String::from);
        let client = given(
            &settings.azure_client_id,
            file(&settings.azure_client_id_file_path, "azureClientIdFilePath"),
        )?
        .or(of_pod("AZURE_CLIENT_ID"));
        let tenant = given(&settings.azure_tenant_id, None)?.or(of_pod("AZURE_TENANT_ID"));

        let proof = if let Some(certificate) = Certificate::find(settings, environment)? {
            Proof::Certificate(Box::new(certificate))
        } else if let Some(secret) = given(
            &settings.azure_client_secret,
            file(&settings.azure_client_secret_file_path, "azureClientSecretFilePath"),
        )? {
            Proof::Secret(secret.into())
        } else if in_pod || settings.azure_use_oidc == Some(true) {
            let named = file(&settings.azure_oidc_token_file_path, "azureOidcTokenFilePath");
            Proof::Federated(Assertion::find(
                settings,
                named.or(file(&of_pod(POD_TOKEN_FILE), POD_TOKEN_FILE)),
            )?)
        } else if settings.azure_use_msi == Some(true) {
            return ManagedIdentity::find(settings, environment, client).map(Self::Managed);
        } else if settings.azure_use_cli != Some(false) {
            return Cli::new(settings, tenant).map(Self::Cli);
        } else {
            return Err(Error::permanent("none are set, and `azureUseCli` is off")
                .advise("Set ARM_CLIENT_SECRET, ARM_CLIENT_CERTIFICATE_PATH, ARM_USE_OIDC or ARM_USE_MSI."));
        };
        let missing = |what| Error::permanent(format!("{proof} needs {what}"));
        let client = client.ok_or_else(|| missing("`azureClientId` or ARM_CLIENT_ID"))?;
        let tenant = tenant.ok_or_else(|| missing("`azureTenantId` or ARM_TENANT_ID"))?;
        Ok(Self::Application { tenant: plain_name(tenant, "azureTenantId")?, client, proof })
    }

    pub async fn fetch(
        &self,
        cx: &Context,
        issuer: &Issuer,
        cloud: &Cloud,
        resource: &str,
    ) -> Result<Issued<SecretString>> {
        let scope = format!("{resource}/.default");
        let (tenant, client, proof) = match self {
            Self::Application { tenant, client, proof } => (tenant, client, proof),
            Self::Managed(identity) => return identity.fetch(cx, issuer, resource).await,
            Self::Cli(cli) => return cli.fetch(cx, issuer, &scope).await,
        };
        let url = format!("{}/{tenant}/oauth2/v2.0/token", cloud.login.as_str().trim_end_matches('/'));
        let (field, shown) = match proof {
            Proof::Secret(secret) => ("client_secret", secret.expose_secret().to_owned()),
            Proof::Certificate(certificate) => {
                ("client_assertion", certificate.assertion(&url, client, (issuer.clock)())?)
            }
            Proof::Federated(assertion) => ("client_assertion", assertion.fresh(cx, issuer).await?),
        };
        cx.report.conceal([&shown]);
        let mut form = vec![
            ("grant_type", "client_credentials"),
            ("client_id", client),
            ("scope", &scope),
            (field, &shown),
        ];
        form.extend((field == "client_assertion").then_some(("client_assertion_type", ASSERTION_TYPE)));
        match issuer.exchange(cx, &url, &form, None).await {
            Err(error) if error.message.contains("AADSTS700024") => Err(error.advise(
                "The assertion has expired. For long runs, use a token file that is kept fresh, or the CI system's request URL.",
            )),
            other => other,
        }
    }
}

/// A GUID or a domain, which is safe in a URL's path and among a program's arguments.
pub fn plain_name(text: String, setting: &str) -> Result<String> {
    let plain = text.starts_with(char::is_alphanumeric)
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c));
    if plain { Ok(text) } else { Err(Error::permanent(format!("`{setting}` must be a GUID or a domain"))) }
}

impl Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Application { client, proof, .. } => write!(f, "{proof} for application {client}"),
            Self::Managed(_) => f.write_str("the managed identity"),
            Self::Cli(_) => f.write_str("the az CLI"),
        }
    }
}

impl Display for Proof {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Certificate(_) => "a certificate",
            Self::Secret(_) => "a client secret",
            Self::Federated(_) => "a federated assertion",
        })
    }
}
