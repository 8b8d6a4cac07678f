//! Calls to Google's JSON APIs.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderValue, Method, StatusCode};
use secrecy::ExposeSecret;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use url::Url;

use super::auth::Credentials;
use super::errors;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::format::Endpoint;
use crate::net::{Effect, Network, Response, retry};
use crate::run::{Run, Service};

const DEFAULT_REQUEST_TIMEOUT: Duration = Duration::from_secs(120);

/// How long unreadable replies may come before they are put down to something other than the API.
const GARBLED_PATIENCE: Duration = Duration::from_secs(30);

pub struct Call {
    method: Method,
    url: Url,
    body: Option<Json>,
    effect: Effect,
    /// Completes "cannot ...".
    action: String,
}

impl Call {
    /// `path` is made of parsed names, which need no escaping.
    pub fn get(endpoint: &Endpoint, path: impl Display, action: impl Display) -> Self {
        let mut url = endpoint.url().clone();
        url.set_path(&format!("{}{path}", endpoint.url().path()));
        Self { method: Method::GET, url, body: None, effect: Effect::Read, action: action.to_string() }
    }

    pub fn post(endpoint: &Endpoint, path: impl Display, action: impl Display, body: Json) -> Self {
        Self {
            method: Method::POST,
            body: Some(body),
            effect: Effect::Write,
            ..Self::get(endpoint, path, action)
        }
    }

    pub fn patch(endpoint: &Endpoint, path: impl Display, action: impl Display, body: Json) -> Self {
        Self { method: Method::PATCH, ..Self::post(endpoint, path, action, body) }
    }

    pub fn query(mut self, name: &str, value: Option<impl Display>) -> Self {
        if let Some(value) = value {
            self.url.query_pairs_mut().append_pair(name, &value.to_string());
        }
        self
    }
}

pub struct Gcp {
    network: Arc<Network>,
    credentials: Arc<Credentials>,
    request_timeout: Duration,
}

impl Service for Gcp {
    fn start(run: &Run) -> Result<Self> {
        let request_timeout =
            run.settings.gcp_request_timeout.map_or(DEFAULT_REQUEST_TIMEOUT, |timeout| timeout.0);
        Ok(Self { network: run.service()?, credentials: run.service()?, request_timeout })
    }
}

impl Gcp {
    /// Makes a call that is safe to repeat.
    pub async fn call<T: DeserializeOwned>(&self, cx: &Context, call: Call) -> Result<T> {
        retry(cx, || self.attempt(cx, &call)).await
    }

    /// Sends a call once.
    pub async fn attempt<T: DeserializeOwned>(&self, cx: &Context, call: &Call) -> Result<T> {
        let parsed = self.exchange(cx, call).await.and_then(|response| {
            serde_json::from_slice(response.body()).map_err(|error| {
                // The parser's own message can quote the reply, which may hold a secret.
                let problem = format!(
                    "the reply is not what the API sends (at line {}, column {})",
                    error.line(),
                    error.column()
                );
                Error::new(call.effect.unclear(), problem).with_patience(GARBLED_PATIENCE)
            })
        });
        parsed.map_err(|error| error.during(format!("cannot {}", call.action)))
    }

    async fn exchange(&self, cx: &Context, call: &Call) -> Result<Response> {
        let token = self.credentials.token(cx).await?;
        cx.report.conceal([token.expose_secret()]);
        let mut bearer = HeaderValue::try_from(format!("Bearer {}", token.expose_secret()))
            .map_err(|_| Error::permanent("the access token holds characters that a token cannot"))?;
        bearer.set_sensitive(true);

        let mut request = http::Request::builder()
            .method(&call.method)
            .uri(call.url.as_str())
            .header(AUTHORIZATION, bearer)
            .header(ACCEPT, "application/json");
        if call.body.is_some() {
            request = request.header(CONTENT_TYPE, "application/json");
        }
        let body = call.body.as_ref().map(Json::to_string).unwrap_or_default();
        let request = request.body(body.into()).map_err(Error::permanent)?;

        let response = self.network.send(cx, request, call.effect, self.request_timeout).await?;
        match response.status() {
            StatusCode::OK => Ok(response),
            StatusCode::UNAUTHORIZED => {
                Err(self.credentials.refused(&token, errors::classify(&response, call.effect)).await)
            }
            _ => Err(errors::classify(&response, call.effect)),
        }
    }
}
