//! The identity of a virtual machine or an App Service.

use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use steady_core::context::Context;
use steady_core::error::{Error, Kind, Result};
use steady_core::issuer::Issuer;
use steady_core::machine::Environment;
use steady_core::net::{Issued, Metadata, sensitive};
use url::Url;

use crate::types::Settings;

const MACHINE_ENDPOINT: &str = "http://169.254.169.254/metadata/identity/oauth2/token";

/// The service answers 404 or 410 for this long while it restarts.
const RESTART_PATIENCE: Duration = Duration::from_secs(70);

pub struct ManagedIdentity {
    url: Url,
    /// What an App Service's endpoint wants to be shown.
    password: Option<SecretString>,
}

impl ManagedIdentity {
    pub fn find(settings: &Settings, environment: &Environment, client: Option<String>) -> Result<Self> {
        let app_service = environment.get("IDENTITY_ENDPOINT").zip(environment.get("IDENTITY_HEADER"));
        let endpoint = settings.azure_msi_endpoint.as_deref().or(app_service.map(|(endpoint, _)| endpoint));
        let endpoint = endpoint.unwrap_or(MACHINE_ENDPOINT).trim();
        let password = app_service.filter(|(own, _)| *own == endpoint).map(|(_, password)| password.into());
        let usual_version = if password.is_some() { "2019-08-01" } else { "2018-02-01" };

        let mut url = Url::parse(endpoint)
            .map_err(|_| Error::permanent("the managed identity's endpoint must be a URL"))?;
        url.query_pairs_mut()
            .append_pair("api-version", settings.azure_msi_api_version.as_deref().unwrap_or(usual_version))
            .extend_pairs(client.map(|client| ("client_id", client)));
        Ok(Self { url, password })
    }

    pub async fn fetch(&self, cx: &Context, issuer: &Issuer, resource: &str) -> Result<Issued<SecretString>> {
        let mut url = self.url.clone();
        url.query_pairs_mut().append_pair("resource", resource);
        let mut request = http::Request::get(url.as_str()).extension(Metadata).header("metadata", "true");
        if let Some(password) = &self.password {
            request = request.header("x-identity-header", sensitive(password.expose_secret().into())?);
        }
        match issuer.ask(cx, request, String::new()).await {
            Ok(reply) => issuer.issued(&reply, "access_token"),
            Err(error) if error.has_code("404") || error.has_code("410") => {
                Err(error.with_kind(Kind::Transient).with_patience(RESTART_PATIENCE))
            }
            Err(error) => Err(error),
        }
    }
}
