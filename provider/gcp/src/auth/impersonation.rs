//! Acting as a service account, on the strength of other credentials.

use std::time::Duration;

use http::StatusCode;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use jiff::Timestamp;
use secrecy::SecretString;
use serde::Deserialize;
use serde_json::json;
use steady_core::context::Context;
use steady_core::error::{Error, Kind, Result};
use steady_core::format::Endpoint;
use steady_core::issuer::{Issuer, REQUEST_TIMEOUT};
use steady_core::net::{Effect, Response, json_of};
use url::Url;

use super::source::Grant;
use super::{QUOTA_PROJECT, Token, bearer};
use crate::errors;
use crate::formats::{ProjectId, Seconds, ServiceAccountId};

const METHOD: &str = ":generateAccessToken";
const USUAL_LIFETIME: Duration = Duration::from_secs(3600);

/// Time for a few more of the caller's tokens, after one was refused.
const REFUSAL_PATIENCE: Duration = Duration::from_secs(1);

pub struct Impersonation {
    pub caller: Grant,
    /// The caller's, which the service account may have no right to use.
    pub quota_project: Option<ProjectId>,
    pub url: Url,
    pub delegates: Vec<ServiceAccountId>,
    pub lifetime: Option<Duration>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Generated {
    access_token: SecretString,
    expire_time: Timestamp,
}

pub fn account_in(url: &str) -> &str {
    url.rsplit('/').next().unwrap_or_default().trim_end_matches(METHOD)
}

impl Impersonation {
    pub fn url(endpoint: &Endpoint, account: &ServiceAccountId) -> Url {
        let mut url = endpoint.url().clone();
        url.set_path(&format!("{}{}{account}{METHOD}", endpoint.url().path(), ServiceAccountId::COLLECTION));
        url
    }

    pub fn account(&self) -> &str {
        account_in(self.url.path())
    }

    pub async fn token(&self, cx: &Context, issuer: &Issuer, scopes: &[String]) -> Result<Token> {
        let caller = self.caller.token(cx, issuer, &[]).await?;
        let token = self.generate(cx, issuer, &caller.token, scopes).await;
        token.map_err(|error| error.during(format!("cannot impersonate {}", self.account())))
    }

    async fn generate(
        &self,
        cx: &Context,
        issuer: &Issuer,
        caller: &SecretString,
        scopes: &[String],
    ) -> Result<Token> {
        let mut request = http::Request::post(self.url.as_str())
            .header(AUTHORIZATION, bearer(cx, caller)?)
            .header(CONTENT_TYPE, "application/json");
        if let Some(project) = &self.quota_project {
            request = request.header(QUOTA_PROJECT, project.to_string());
        }
        let asked = self.lifetime.unwrap_or(USUAL_LIFETIME);
        let delegates: Vec<_> = self
            .delegates
            .iter()
            .map(|account| format!("{}{account}", ServiceAccountId::COLLECTION))
            .collect();
        let body = json!({ "scope": scopes, "delegates": delegates, "lifetime": Seconds(asked) });

        let response = issuer.send(cx, request, body.to_string(), REQUEST_TIMEOUT).await?;
        match response.status() {
            StatusCode::OK => {
                let Generated { access_token, expire_time } = serde_json::from_value(json_of(&response))
                    .map_err(|_| Effect::Read.garbled("the reply holds no token"))?;
                // A time in the past says more about this machine's clock than about the token.
                let left = Duration::try_from(expire_time.duration_since((issuer.clock)())).unwrap_or(asked);
                Ok(Token { token: access_token, lifetime: Some(left.min(asked)) })
            }
            StatusCode::UNAUTHORIZED if self.caller.is_renewable() => {
                Err(refusal(&response).with_kind(Kind::Transient).with_patience(REFUSAL_PATIENCE))
            }
            _ => Err(refusal(&response)),
        }
    }
}

/// The caller must not take the refusal of a token for news about its resource, such as that it is gone.
fn refusal(response: &Response) -> Error {
    let error = errors::classify(response, Effect::Read, "").without_code();
    match error.kind {
        Kind::Conflict => error.with_kind(Kind::Permanent),
        _ => error,
    }
}
