//! Calls to Google's JSON APIs.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use http::header::{ACCEPT, AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE};
use http::{HeaderValue, Method, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use steady_core::context::Context;
use steady_core::error::{Error, Result};
use steady_core::format::Endpoint;
use steady_core::net::{Effect, Network, Response};
use steady_core::run::{Run, Service};
use steady_core::typed;
use url::Url;

use super::auth::{Credentials, QUOTA_PROJECT, bearer};
use super::errors;
use super::formats::ProjectId;
use crate::types::Settings;

const DEFAULT_REQUEST_TIMEOUT: Duration = Duration::from_secs(120);

const REQUEST_REASON: &str = "x-goog-request-reason";

pub struct GcpCall {
    method: Method,
    url: Url,
    body: Option<Json>,
    effect: Effect,
    /// Completes "cannot ...".
    action: String,
}

impl GcpCall {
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

    pub fn delete(endpoint: &Endpoint, path: impl Display, action: impl Display) -> Self {
        Self { method: Method::DELETE, effect: Effect::Write, ..Self::get(endpoint, path, action) }
    }

    /// For a POST that changes nothing.
    pub fn harmless(self) -> Self {
        Self { effect: Effect::Read, ..self }
    }

    pub fn without_body(self) -> Self {
        Self { body: None, ..self }
    }

    pub fn query(mut self, name: &str, value: Option<impl Display>) -> Self {
        if let Some(value) = value {
            self.url.query_pairs_mut().append_pair(name, &value.to_string());
        }
        self
    }

    /// The project that holds what the call is about.
    fn project(&self) -> Option<ProjectId> {
        self.url.path_segments()?.skip_while(|segment| *segment != "projects").nth(1)?.parse().ok()
    }
}

/// Whose quota a call uses.
enum Quota {
    Named(ProjectId),
    OfResource,
    OfCredentials,
}

impl Quota {
    fn of(run: &Run, settings: &Settings) -> Result<Self> {
        const VARIABLE: &str = "GOOGLE_CLOUD_QUOTA_PROJECT";
        if settings.gcp_user_project_override == Some(true) {
            return Ok(settings.gcp_billing_project.clone().map_or(Self::OfResource, Self::Named));
        }
        let Some(project) = run.platform.environment.get(VARIABLE) else { return Ok(Self::OfCredentials) };
        project.parse().map(Self::Named).map_err(|problem| Error::permanent(format!("{VARIABLE} {problem}")))
    }
}

pub struct Gcp {
    network: Arc<Network>,
    credentials: Arc<Credentials>,
    request_timeout: Duration,
    quota: Quota,
    reason: Option<HeaderValue>,
}

impl Service for Gcp {
    fn start(run: &Run) -> Result<Self> {
        let settings = run.settings::<Settings>()?;
        let request_timeout =
            settings.gcp_request_timeout.map_or(DEFAULT_REQUEST_TIMEOUT, |timeout| timeout.0);
        let reason = settings.gcp_request_reason.as_deref().map(|reason| reason.trim().try_into());
        let reason = reason.transpose().map_err(|_| {
            Error::permanent(format!("{} must be one line of text", run.origin(Settings::GCP_REQUEST_REASON)))
        })?;
        Ok(Self {
            network: run.service()?,
            credentials: run.service()?,
            request_timeout,
            quota: Quota::of(run, &settings)?,
            reason,
        })
    }
}

impl Gcp {
    /// Sends a call once.
    pub async fn attempt<T: DeserializeOwned>(&self, cx: &Context, call: &GcpCall) -> Result<T> {
        let parsed = self.exchange(cx, call).await.and_then(|response| {
            let json = serde_json::from_slice(response.body())
                .map_err(|_| call.effect.garbled("the reply is not JSON"))?;
            typed::read(&json).map_err(|place| {
                call.effect.garbled(format!("the reply is not what the API sends (at `{place}`)"))
            })
        });
        parsed.map_err(|error| error.during(format!("cannot {}", call.action)))
    }

    async fn exchange(&self, cx: &Context, call: &GcpCall) -> Result<Response> {
        let token = self.credentials.token(cx).await?;
        let mut request = http::Request::builder()
            .method(&call.method)
            .uri(call.url.as_str())
            .header(AUTHORIZATION, bearer(cx, &token)?)
            .header(ACCEPT, "application/json");
        let quota_project = match &self.quota {
            Quota::Named(project) => Some(project.clone()),
            Quota::OfResource => call.project(),
            Quota::OfCredentials => self.credentials.source()?.quota_project.clone(),
        };
        if let Some(project) = quota_project {
            request = request.header(QUOTA_PROJECT, project.to_string());
        }
        if let Some(reason) = &self.reason {
            request = request.header(REQUEST_REASON, reason);
        }
        if call.body.is_some() {
            request = request.header(CONTENT_TYPE, "application/json");
        }
        // Google's front end refuses a POST of unknown length.
        if call.body.is_none() && call.method == Method::POST {
            request = request.header(CONTENT_LENGTH, 0);
        }
        let body = call.body.as_ref().map(Json::to_string).unwrap_or_default();
        let request = request.body(body.into()).map_err(Error::permanent)?;

        let response = self.network.send(cx, request, call.effect, self.request_timeout).await?;
        let failure = || errors::classify(&response, call.effect, call.url.path());
        if response.status() == StatusCode::UNAUTHORIZED {
            return Err(self.credentials.refused(&token, failure()));
        }
        self.credentials.accepted();
        match response.status() {
            StatusCode::OK => Ok(response),
            _ => Err(failure()),
        }
    }
}
