//! Access tokens: who holds them, and the endpoints that issue them.

mod impersonation;
mod oauth;
mod service_account;

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use http::{HeaderValue, StatusCode};
use jiff::Timestamp;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::error::{Code, Error, Result};
use super::{ACCESS_TOKEN, ACCESS_TOKEN_PRINCIPAL, Env};
use crate::clock::after;
use crate::message::{Request, Response, error_page, json_response};

const SCOPE_PREFIX: &str = "https://www.googleapis.com/auth/";
const CLOUD_PLATFORM: &str = "https://www.googleapis.com/auth/cloud-platform";

pub(super) enum Endpoint {
    OAuth,
    Sts,
    Impersonate { account: String },
    Metadata { account: String },
}

impl Endpoint {
    pub fn of(request: &Request) -> Option<Self> {
        let account_between = |prefix, suffix| {
            let account = request.path.strip_prefix(prefix)?.strip_suffix(suffix)?;
            (!account.contains('/')).then(|| percent_decode_str(account).decode_utf8_lossy().into_owned())
        };
        match (request.method.as_str(), request.path.as_str()) {
            ("POST", "/token") => Some(Self::OAuth),
            ("POST", "/v1/token") => Some(Self::Sts),
            ("POST", _) => account_between("/v1/projects/-/serviceAccounts/", ":generateAccessToken")
                .map(|account| Self::Impersonate { account }),
            ("GET", _) => account_between("/computeMetadata/v1/instance/service-accounts/", "/token")
                .map(|account| Self::Metadata { account }),
            _ => None,
        }
    }

    pub fn service(&self) -> &'static str {
        match self {
            Self::OAuth => "oauth2",
            Self::Sts => "sts",
            Self::Impersonate { .. } => "iamcredentials",
            Self::Metadata { .. } => "metadata",
        }
    }
}

struct Grant {
    principal: String,
    /// Separated by spaces.
    scopes: String,
    expires: Timestamp,
}

#[derive(Default)]
pub(crate) struct Auth {
    grants: HashMap<String, Grant>,
    pub revoked: HashSet<String>,
    keys: Vec<service_account::Key>,
    /// The principal behind each refresh token.
    refresh_tokens: HashMap<String, String>,
    /// The principal behind each token of an outside identity provider.
    subject_tokens: HashMap<String, String>,
}

impl Auth {
    pub fn principal(&self, request: &Request) -> Option<String> {
        match request.bearer_token()? {
            ACCESS_TOKEN => Some(ACCESS_TOKEN_PRINCIPAL.to_owned()),
            token => self.grants.get(token).map(|grant| grant.principal.clone()),
        }
    }

    /// Requires a live token whose scope is the whole platform, or `api`.
    pub fn authenticate(&self, request: &Request, api: &str, now: Timestamp) -> Result<()> {
        let refused = |message| Error::new(Code::Unauthenticated, message).guessed();
        let token = request
            .bearer_token()
            .ok_or_else(|| refused("Request is missing required authentication credential."))?;
        let scopes = match self.grants.get(token) {
            _ if self.revoked.contains(token) => None,
            Some(grant) => (now < grant.expires).then_some(grant.scopes.as_str()),
            None => (token == ACCESS_TOKEN).then_some(CLOUD_PLATFORM),
        };
        let scopes = scopes.ok_or_else(|| refused("Request had invalid authentication credentials."))?;
        if scopes
            .split(' ')
            .any(|scope| scope == CLOUD_PLATFORM || scope.strip_prefix(SCOPE_PREFIX) == Some(api))
        {
            return Ok(());
        }
        Err(Error::new(Code::PermissionDenied, "Request had insufficient authentication scopes.").guessed())
    }

    pub(super) fn answer(&mut self, endpoint: &Endpoint, request: &Request, env: Env) -> Response {
        match endpoint {
            Endpoint::OAuth => oauth::respond(self.grant_token(request, env)),
            Endpoint::Sts => oauth::respond(self.exchange_token(request, env)),
            Endpoint::Impersonate { account } => self
                .impersonate(account, request, env)
                .unwrap_or_else(|error| error.under(env.settings).response()),
            Endpoint::Metadata { account } => {
                let mut response = self.machine_token(account, request, env);
                response.headers_mut().insert("metadata-flavor", HeaderValue::from_static("Google"));
                response
            }
        }
    }

    fn machine_token(&mut self, account: &str, request: &Request, env: Env) -> Response {
        let attached = &env.settings.metadata_service_account;
        if request.header("metadata-flavor") != Some("Google") {
            return error_page(StatusCode::FORBIDDEN);
        }
        if attached.is_empty() || (account != "default" && account != attached) {
            return error_page(StatusCode::NOT_FOUND);
        }
        let asked = request.query.iter().find(|(name, _)| name == "scopes");
        let scopes = asked.map_or(CLOUD_PLATFORM, |(_, scopes)| scopes).replace(',', " ");
        json_response(200, &self.token_reply(attached, &scopes, env))
    }

    fn issue(&mut self, principal: &str, scopes: &str, lifetime: Duration, now: Timestamp) -> String {
        let token = format!("steady-sim-issued-{}", self.grants.len() + 1);
        let grant = Grant {
            principal: principal.to_owned(),
            scopes: scopes.to_owned(),
            expires: after(now, lifetime),
        };
        self.grants.insert(token.clone(), grant);
        token
    }

    fn token_reply(&mut self, principal: &str, scopes: &str, env: Env) -> Value {
        let lifetime = env.settings.token_lifetime;
        let token = self.issue(principal, scopes, lifetime, env.now);
        json!({ "access_token": token, "expires_in": lifetime.as_secs(), "token_type": "Bearer" })
    }
}
