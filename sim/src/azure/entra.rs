//! Everything that issues a token or an assertion, and the documents that lead there.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::shape::text;
use super::{
    AzureCall, CLIENT_ID, CLIENT_SECRET, OBJECT_ID, REQUEST_TOKEN, Settings, TENANT, jwt, vault_suffix,
};
use crate::clock::after;
use crate::cloud::Refusal;
use crate::message::{Request, Response, json_response};

pub const MACHINE_PATH: &str = "/metadata/identity/oauth2/token";
const EXCHANGE_AUDIENCE: &str = "api://AzureADTokenExchange";
const ASSERTION_TYPE: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";

#[derive(Clone, Copy, PartialEq)]
pub enum Endpoint {
    Clouds,
    Discovery,
    Token,
    Machine,
    AppService,
    GitHub,
    Pipelines,
}

impl Endpoint {
    pub fn of(path: &str) -> Option<Self> {
        Some(match path {
            "/metadata/endpoints" => Self::Clouds,
            MACHINE_PATH => Self::Machine,
            "/msi/token" => Self::AppService,
            "/github/idtoken" => Self::GitHub,
            "/pipelines/oidctoken" => Self::Pipelines,
            _ if path.ends_with("/v2.0/.well-known/openid-configuration") => Self::Discovery,
            _ if path.ends_with("/oauth2/v2.0/token") => Self::Token,
            _ => return None,
        })
    }
}

pub enum Rejected {
    Missing,
    Invalid,
    Expired,
}

/// The status, the OAuth error and its description.
type Failure = (u16, &'static str, &'static str);

#[derive(Default)]
pub struct Entra {
    /// For each token, the host that it is for and its end.
    tokens: BTreeMap<String, (String, Timestamp)>,
    assertions: BTreeMap<String, Timestamp>,
    /// Public keys by their certificates' SHA-1 thumbprints.
    pub certificates: BTreeMap<String, Vec<u8>>,
    pub revoked: BTreeSet<String>,
}

impl Entra {
    pub fn knows(&self, request: &Request) -> bool {
        request.bearer_token().is_some_and(|token| self.tokens.contains_key(token))
    }

    pub(super) fn authenticate(&self, call: &AzureCall, audience: &str) -> Result<(), Rejected> {
        let token = call.request.bearer_token().ok_or(Rejected::Missing)?;
        let (_, end) =
            self.tokens.get(token).filter(|(host, _)| host == audience).ok_or(Rejected::Invalid)?;
        if *end <= call.now || self.revoked.contains(token) { Err(Rejected::Expired) } else { Ok(()) }
    }

    pub fn issue_token(
        &mut self,
        resource: &str,
        now: Timestamp,
        settings: &Settings,
    ) -> (String, Timestamp) {
        let end = after(now, settings.token_lifetime);
        let token = jwt::issue(&json!({
            "aud": resource, "tid": TENANT, "oid": OBJECT_ID, "appid": CLIENT_ID,
            "exp": end.as_second(), "uti": self.tokens.len(),
        }));
        let host = resource.trim_start_matches("https://").trim_end_matches('/');
        self.tokens.insert(token.clone(), (host.to_owned(), end));
        (token, end)
    }

    pub fn issue_assertion(&mut self, now: Timestamp, settings: &Settings) -> String {
        let end = after(now, settings.assertion_lifetime);
        let claims =
            json!({ "aud": EXCHANGE_AUDIENCE, "exp": end.as_second(), "jti": self.assertions.len() });
        let assertion = jwt::issue(&claims);
        self.assertions.insert(assertion.clone(), end);
        assertion
    }

    pub(super) fn answer(&mut self, endpoint: Endpoint, call: &AzureCall) -> Response {
        let origin = format!("https://{}", call.request.host);
        let reply = match (endpoint, call.method()) {
            (Endpoint::Clouds, "GET") if call.parameter("api-version") == Some("2022-09-01") => Ok(json!({
                "name": "SteadySim",
                "resourceManager": format!("{origin}/"),
                "authentication": {
                    "loginEndpoint": origin, "audiences": [format!("{origin}/")],
                    "tenant": "common", "identityProvider": "AAD",
                },
                "suffixes": { "keyVaultDns": vault_suffix(&call.request.host) },
            })),
            (Endpoint::Discovery, "GET") => Ok(json!({
                "issuer": format!("{origin}/{TENANT}/v2.0"),
                "token_endpoint": format!("{origin}/{TENANT}/oauth2/v2.0/token"),
                "authorization_endpoint": format!("{origin}/{TENANT}/oauth2/v2.0/authorize"),
            })),
            (Endpoint::Token, "POST") => self.exchange(call),
            (Endpoint::Machine, "GET") => self.managed(call, "metadata", "true"),
            (Endpoint::AppService, "GET") => self.managed(call, "x-identity-header", REQUEST_TOKEN),
            (Endpoint::GitHub, "GET") if call.parameter("audience") == Some(EXCHANGE_AUDIENCE) => {
                self.for_job(call, "value")
            }
            (Endpoint::Pipelines, "POST")
                if call.parameter("serviceConnectionId").and(call.parameter("api-version")).is_some() =>
            {
                self.for_job(call, "oidcToken")
            }
            _ => Err((400, "invalid_request", "The method or a parameter is wrong.")),
        };
        reply.map_or_else(failure, |reply| json_response(200, &reply))
    }

    fn exchange(&mut self, call: &AzureCall) -> Result<Value, Failure> {
        let form: BTreeMap<_, _> = call.request.form().unwrap_or_default().into_iter().collect();
        let field = |name: &str| form.get(name).map(String::as_str);
        if !call.segments[0].eq_ignore_ascii_case(TENANT) {
            return Err((400, "invalid_request", "AADSTS90002: Tenant not found."));
        }
        if field("grant_type") != Some("client_credentials") {
            return Err((400, "unsupported_grant_type", "AADSTS70003: The grant type is not supported."));
        }
        if field("client_id") != Some(CLIENT_ID) {
            return Err((400, "unauthorized_client", "AADSTS700016: The application was not found."));
        }
        let resource = field("scope").and_then(|scope| scope.strip_suffix("/.default"));
        let resource =
            resource.ok_or((400, "invalid_scope", "AADSTS1002012: The scope must end in /.default."))?;
        match (field("client_secret"), field("client_assertion"), field("client_assertion_type")) {
            (Some(CLIENT_SECRET), None, None) => {}
            (None, Some(assertion), Some(ASSERTION_TYPE)) => self.verify(assertion, call)?,
            _ => return Err((401, "invalid_client", "AADSTS7000215: Invalid client secret provided.")),
        }
        let token = self.issue_token(resource, call.now, call.settings).0;
        let lifetime = call.settings.token_lifetime.as_secs();
        Ok(json!({ "token_type": "Bearer", "expires_in": lifetime, "access_token": token }))
    }

    fn verify(&self, assertion: &str, call: &AzureCall) -> Result<(), Failure> {
        let by_certificate = || {
            let (header, claims) = (jwt::part(assertion, 0)?, jwt::part(assertion, 1)?);
            let key = self.certificates.get(text(&header["x5t"]).trim_end_matches('='))?;
            let sound = jwt::is_signed_by(assertion, key)
                && claims["aud"] == format!("https://{}{}", call.request.host, call.request.path)
                && claims["iss"] == CLIENT_ID
                && claims["sub"] == CLIENT_ID
                && claims["jti"].is_string();
            Timestamp::from_second(claims["exp"].as_f64().filter(|_| sound)? as i64).ok()
        };
        match self.assertions.get(assertion).copied().or_else(by_certificate) {
            Some(end) if end > call.now => Ok(()),
            Some(_) => Err((
                401,
                "invalid_client",
                "AADSTS700024: Client assertion is not within its valid time range.",
            )),
            None => {
                Err((401, "invalid_client", "AADSTS700027: Client assertion failed signature validation."))
            }
        }
    }

    fn managed(&mut self, call: &AzureCall, header: &str, value: &str) -> Result<Value, Failure> {
        let sound = call.request.header(header) == Some(value) && call.parameter("api-version").is_some();
        let resource =
            call.parameter("resource").filter(|resource| sound && !resource.ends_with("/.default"));
        let resource =
            resource.ok_or((400, "invalid_request", "A required header or parameter is missing."))?;
        if call.parameter("client_id").is_some_and(|client| client != CLIENT_ID) {
            return Err((400, "invalid_request", "Identity not found"));
        }
        let (token, end) = self.issue_token(resource, call.now, call.settings);
        Ok(json!({
            "token_type": "Bearer", "access_token": token, "resource": resource,
            "expires_on": end.as_second().to_string(),
        }))
    }

    fn for_job(&mut self, call: &AzureCall, member: &str) -> Result<Value, Failure> {
        if call.request.bearer_token() != Some(REQUEST_TOKEN) {
            return Err((401, "unauthorized", "The job's token is wrong."));
        }
        Ok(json!({ member: self.issue_assertion(call.now, call.settings) }))
    }
}

fn failure((status, error, description): Failure) -> Response {
    json_response(status, &json!({ "error": error, "error_description": description }))
}

pub fn refusal(refusal: Refusal) -> Response {
    failure(match refusal {
        Refusal::Throttled => (429, "temporarily_unavailable", "AADSTS90055: Too many requests."),
        Refusal::Forbidden => (403, "access_denied", "AADSTS53003: Access has been blocked by a policy."),
        Refusal::Internal => (500, "server_error", "AADSTS90033: A transient error has occurred."),
    })
}
