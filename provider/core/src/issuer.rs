//! Where tokens come from: OAuth endpoints, endpoints that answer like them, and programs.

use std::sync::Arc;
use std::time::Duration;

use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::request::Builder;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value as Json;
use url::form_urlencoded;

use crate::context::Context;
use crate::error::{Error, Kind, Result, quote};
use crate::jwt;
use crate::machine::subprocess::{self, Output};
use crate::machine::{Clock, Environment};
use crate::net::{Effect, Issued, Network, NetworkSettings, Response, basic_login, json_of, retry_after};
use crate::run::Run;

pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

/// Each request is one attempt. Issuing changes nothing in the cloud, so it counts as a read whatever
/// its method.
pub struct Issuer {
    pub clock: Clock,
    pub environment: Environment,
    network: Arc<Network>,
    settings: Arc<NetworkSettings>,
}

/// An OAuth client that signs in with a header.
pub struct Client {
    pub id: String,
    pub secret: SecretString,
}

impl Issuer {
    pub fn new(run: &Run) -> Result<Self> {
        let (clock, environment) = (run.platform.clock.clone(), run.platform.environment.clone());
        Ok(Self { clock, environment, network: run.service()?, settings: run.settings()? })
    }

    /// Posts an OAuth form.
    pub async fn exchange(
        &self,
        cx: &Context,
        url: &str,
        form: &[(&str, &str)],
        client: Option<&Client>,
    ) -> Result<Issued<SecretString>> {
        let mut request = http::Request::post(url).header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        if let Some(Client { id, secret }) = client {
            cx.report.conceal([secret.expose_secret()]);
            request =
                request.header(AUTHORIZATION, basic_login(id.as_bytes(), secret.expose_secret().as_bytes())?);
        }
        let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish();
        self.issued(&self.ask(cx, request, body).await?, "access_token")
    }

    /// The JSON of a reply. An error's code is the HTTP status.
    pub async fn ask(&self, cx: &Context, request: Builder, body: String) -> Result<Json> {
        let response = self.send(cx, request, body, REQUEST_TIMEOUT).await?;
        if response.status() == 200 { Ok(json_of(&response)) } else { Err(refusal(cx, &response)) }
    }

    pub async fn send(
        &self,
        cx: &Context,
        request: Builder,
        body: String,
        limit: Duration,
    ) -> Result<Response> {
        let request = request.body(body.into()).map_err(Error::permanent)?;
        self.network.send(cx, request, Effect::Read, limit).await
    }

    /// Runs a program in the run's environment, with these variables and the `proxy` setting.
    pub async fn run(
        &self,
        cx: &Context,
        program: &str,
        arguments: &[&str],
        variables: &[(&str, &str)],
        limit: Duration,
    ) -> Result<Output> {
        let proxy = self.settings.proxy.as_deref().map(|proxy| ("https_proxy", proxy));
        let environment = self.environment.with(variables.iter().copied().chain(proxy));
        subprocess::run(cx, program, arguments, &environment, limit).await
    }

    /// The token in a reply's `member`, with its lifetime in any of the forms that issuers give it.
    pub fn issued(&self, reply: &Json, member: &str) -> Result<Issued<SecretString>> {
        let token = token_in(reply, member)?;
        let number = |value: &Json| value.as_i64().or_else(|| value.as_str()?.parse().ok());
        let end = number(&reply["expires_on"]).or_else(|| number(&jwt::claims(token)["exp"]));
        let seconds =
            number(&reply["expires_in"]).or(end.map(|end| end.saturating_sub((self.clock)().as_second())));
        // An end that seems past means that this machine's clock is wrong.
        let lifetime =
            seconds.filter(|seconds| *seconds > 0).map(|it| Duration::from_secs(it.unsigned_abs()));
        Ok(Issued { token: token.into(), lifetime })
    }
}

pub fn token_in<'a>(reply: &'a Json, member: &str) -> Result<&'a str> {
    reply[member].as_str().ok_or_else(|| Effect::Read.garbled("the reply holds no token"))
}

/// Of no kind that a caller could take for news about its resource, such as that it is gone.
pub fn refusal(cx: &Context, response: &Response) -> Error {
    let (status, reply) = (response.status().as_u16(), json_of(response));
    let kind = match status {
        429 => Kind::Throttled,
        408 | 499.. => Kind::Transient,
        _ => Kind::Permanent,
    };
    let said = ["/error_description", "/message", "/error/message"]
        .iter()
        .find_map(|at| reply.pointer(at)?.as_str());
    // Secrets go before the cut, which could leave half of one.
    let said = quote(&cx.report.redact(said.unwrap_or("refused")));
    let code = reply["error"].as_str().map(|code| format!(" {}", quote(code))).unwrap_or_default();
    let error = Error::new(kind, format!("{said} (HTTP {status}{code})"));
    error.with_code(status).with_retry_after(retry_after(response.headers()))
}
