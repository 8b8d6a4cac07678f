//! Google credentials.
//!
//! The token exchanges are written here, not taken from a library. Google's own builds HTTP
//! clients of its own. reqsign-google accepts ours, but reads the system's clock, ignores a key
//! file's `token_uri` and quota project, and fixes the host for impersonation.

mod aws;
mod discovery;
mod executable;
mod external;
mod file;
mod impersonation;
mod metadata;
mod oauth;
mod service_account;
mod source;

use std::sync::{Arc, Mutex};

use http::HeaderValue;
use secrecy::{ExposeSecret, SecretString};
use steady_core::context::Context;
use steady_core::error::{Error, Result};
use steady_core::issuer::Issuer;
use steady_core::net::{Issued, TokenCache, sensitive};
use steady_core::run::{Run, Service};
use steady_core::sync::lock;

use self::discovery::Discovery;
pub use self::source::Source;
use crate::types::Settings;

pub const QUOTA_PROJECT: &str = "x-goog-user-project";

type Token = Issued<SecretString>;

pub struct Credentials {
    discovery: Discovery,
    /// Read once, so that a run keeps one identity whatever happens to the file.
    source: Mutex<Option<Arc<Source>>>,
    issuer: Issuer,
    scopes: Vec<String>,
    tokens: TokenCache<SecretString>,
}

impl Service for Credentials {
    fn start(run: &Run) -> Result<Self> {
        Ok(Self {
            discovery: Discovery::new(run, run.settings()?),
            source: Mutex::default(),
            issuer: Issuer::new(run)?,
            scopes: run
                .settings::<Settings>()?
                .gcp_scopes
                .iter()
                .map(|scope| scope.trim().to_owned())
                .collect(),
            tokens: TokenCache::new(run.platform.clock.clone()),
        })
    }
}

impl Credentials {
    /// Whether anything names credentials, short of asking for a metadata server.
    pub fn are_named(&self) -> bool {
        self.discovery.finds_something()
    }

    pub fn source(&self) -> Result<Arc<Source>> {
        let mut known = lock(&self.source);
        match &*known {
            Some(source) => Ok(source.clone()),
            None => Ok(known.insert(Arc::new(self.discovery.source()?)).clone()),
        }
    }

    pub async fn identity(&self, cx: &Context) -> Result<String> {
        Ok(self.source()?.grant.identity(cx, &self.issuer).await)
    }

    pub async fn token(&self, cx: &Context) -> Result<Arc<SecretString>> {
        self.tokens.get(cx, || self.fetch(cx)).await
    }

    /// One attempt at a new token.
    pub async fn fetch(&self, cx: &Context) -> Result<Token> {
        let source = self.source()?;
        let token = source.grant.token(cx, &self.issuer, &self.scopes).await;
        token.map_err(|error| error.during(format!("no Google token from {}", source.origin)))
    }

    pub fn accepted(&self) {
        self.tokens.accepted();
    }

    /// Takes note that the API refused a token, and says whether another attempt can help.
    pub fn refused(&self, token: &Arc<SecretString>, error: Error) -> Error {
        match self.source() {
            Ok(source) if source.grant.is_renewable() => {
                self.tokens.refused(token, error.advise(format!("The token is from {}.", source.origin)))
            }
            Ok(source) => error
                .advise(format!("An access token cannot be renewed; put a new one in {}.", source.origin)),
            Err(error) => error,
        }
    }
}

/// The `Authorization` header, whose token the call keeps out of all that it says from now on.
pub fn bearer(cx: &Context, token: &SecretString) -> Result<HeaderValue> {
    cx.report.conceal([token.expose_secret()]);
    sensitive(format!("Bearer {}", token.expose_secret()))
}
