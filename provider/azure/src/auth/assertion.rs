//! Federated assertions. They live for minutes, so each exchange gets a fresh one.

use http::Method;
use http::header::{AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE};
use secrecy::{ExposeSecret, SecretString};
use steady_core::context::Context;
use steady_core::error::{Error, Result};
use steady_core::issuer::{Issuer, token_in};
use steady_core::net::sensitive;
use url::Url;

use super::file::File;
use crate::types::Settings;

pub enum Assertion {
    /// From GitHub Actions by a GET, or from Azure Pipelines by a POST.
    Requested {
        url: Url,
        method: Method,
        job_token: SecretString,
    },
    File(File),
    Fixed(SecretString),
}

impl Assertion {
    pub fn find(settings: &Settings, file: Option<File>) -> Result<Self> {
        // Where both are set the file wins, because only it can be renewed.
        if let Some(file) = file {
            return Ok(Self::File(file));
        }
        let request =
            settings.azure_oidc_request_url.as_ref().zip(settings.azure_oidc_request_token.as_ref());
        let (url, job_token) = match (&settings.azure_oidc_token, request) {
            (Some(token), _) => return Ok(Self::Fixed(token.trim().into())),
            (None, Some(request)) => request,
            (None, None) => {
                return Err(Error::permanent("federated sign-in is on, but there is no assertion").advise(
                    "Set ARM_OIDC_TOKEN_FILE_PATH or ARM_OIDC_TOKEN, or let the job request one: `id-token: write` \
                     on GitHub, SYSTEM_ACCESSTOKEN in Azure Pipelines.",
                ));
            }
        };
        let mut url = Url::parse(url).map_err(|_| Error::permanent("`azureOidcRequestUrl` must be a URL"))?;
        let connection = settings.azure_ado_pipeline_service_connection_id.as_deref().map(str::trim);
        let pipelines =
            connection.into_iter().flat_map(|id| [("api-version", "7.1"), ("serviceConnectionId", id)]);
        for (name, value) in pipelines.chain([("audience", "api://AzureADTokenExchange")]) {
            if url.query_pairs().all(|(given, _)| given != name) {
                url.query_pairs_mut().append_pair(name, value);
            }
        }
        let method = if connection.is_some() { Method::POST } else { Method::GET };
        Ok(Self::Requested { url, method, job_token: job_token.trim().into() })
    }

    pub async fn fresh(&self, cx: &Context, issuer: &Issuer) -> Result<String> {
        let (url, method, job_token) = match self {
            Self::Fixed(token) => return Ok(token.expose_secret().into()),
            Self::File(file) => return file.value(),
            Self::Requested { url, method, job_token } => (url, method, job_token.expose_secret()),
        };
        cx.report.conceal([job_token]);
        let request = http::Request::builder().method(method).uri(url.as_str());
        let request = request.header(AUTHORIZATION, sensitive(format!("Bearer {job_token}"))?);
        let (request, member) = match *method {
            Method::POST => {
                (request.header(CONTENT_TYPE, "application/json").header(CONTENT_LENGTH, 0), "oidcToken")
            }
            _ => (request, "value"),
        };
        let reply = issuer.ask(cx, request, String::new()).await;
        let assertion = reply.and_then(|reply| token_in(&reply, member).map(String::from));
        assertion.map_err(|error| error.during("cannot get one from the CI system"))
    }
}
