//! The identity of the machine, from its metadata server.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use http::StatusCode;
use steady_core::context::Context;
use steady_core::error::{Error, Kind, Result, quote};
use steady_core::format::Endpoint;
use steady_core::issuer::{Issuer, REQUEST_TIMEOUT, refusal};
use steady_core::machine::Environment;
use steady_core::net::{Metadata, Response, json_of};
use url::Url;

use super::Token;

pub const HOST_VARIABLE: &str = "GCE_METADATA_HOST";
const USUAL_HOST: &str = "metadata.google.internal";
const FLAVOR: (&str, &str) = ("metadata-flavor", "Google");

/// Most machines have no metadata server, and their users should soon hear that they have no
/// credentials. One that has answered gets the usual patience.
const SEARCH_TIMEOUT: Duration = Duration::from_secs(4);
const SEARCH_PATIENCE: Duration = Duration::from_secs(1);

pub struct MetadataServer {
    account: Endpoint,
    /// The places that held no credentials, before it came to this one.
    searched: String,
    has_answered: AtomicBool,
}

impl MetadataServer {
    pub fn new(environment: &Environment, searched: String) -> Result<Self> {
        let host = environment.get(HOST_VARIABLE).unwrap_or(USUAL_HOST);
        let account = format!("http://{host}/computeMetadata/v1/instance/service-accounts/default/").parse();
        let account = account.ok().filter(|_| !host.contains('/'));
        let account = account
            .ok_or_else(|| Error::permanent(format!("{HOST_VARIABLE} must be a host, or host:port")))?;
        Ok(Self { account, searched, has_answered: AtomicBool::new(false) })
    }

    pub async fn token(&self, cx: &Context, issuer: &Issuer, scopes: &[String]) -> Result<Token> {
        let mut url = self.account.url().join("token").map_err(Error::bug)?;
        if !scopes.is_empty() {
            url.query_pairs_mut().append_pair("scopes", &scopes.join(","));
        }
        let response = match self.get(cx, issuer, &url).await {
            Err(error) if error.kind == Kind::Transient && !self.is_known() => {
                return Err(self.nothing_found(error.with_patience(SEARCH_PATIENCE)));
            }
            other => other?,
        };
        let status = response.status();
        let error = refusal(cx, &response).with_message(format!("{} answers HTTP {status}", url.authority()));
        match status {
            _ if !self.is_known() => {
                Err(self.nothing_found(error.with_patience(SEARCH_PATIENCE).advise("It is not Google's.")))
            }
            StatusCode::OK => issuer.issued(&json_of(&response), "access_token"),
            StatusCode::NOT_FOUND => {
                Err(self.nothing_found(error.advise("This machine has no service account.")))
            }
            _ => Err(error),
        }
    }

    pub async fn email(&self, cx: &Context, issuer: &Issuer) -> Option<String> {
        let response = self.get(cx, issuer, &self.account.url().join("email").ok()?).await.ok()?;
        let email = str::from_utf8(response.body()).ok()?.trim();
        (response.status() == StatusCode::OK && self.is_known()).then(|| quote(email))
    }

    async fn get(&self, cx: &Context, issuer: &Issuer, url: &Url) -> Result<Response> {
        let request = http::Request::get(url.as_str()).header(FLAVOR.0, FLAVOR.1).extension(Metadata);
        let limit = if self.is_known() { REQUEST_TIMEOUT } else { SEARCH_TIMEOUT };
        let response = issuer.send(cx, request, String::new(), limit).await?;
        if response.headers().get(FLAVOR.0).is_some_and(|flavor| flavor == FLAVOR.1) {
            self.has_answered.store(true, Ordering::Relaxed);
        }
        Ok(response)
    }

    fn is_known(&self) -> bool {
        self.has_answered.load(Ordering::Relaxed)
    }

    fn nothing_found(&self, error: Error) -> Error {
        error.advise(format!(
            "Nor are there credentials in {}. Run `gcloud auth application-default login`, or set one of those.",
            self.searched
        ))
    }
}
