//! Requests to the endpoints that issue tokens.

use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use steady_core::context::Context;
use steady_core::error::{Error, Kind, Result, quote};
use steady_core::machine::{Clock, Environment};
use steady_core::net::{Effect, Network, Response, basic_login};
use url::{Url, form_urlencoded};

use super::Token;
use crate::errors;

pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Issuer {
    pub network: Arc<Network>,
    pub clock: Clock,
    pub environment: Environment,
}

/// An OAuth client.
pub struct Client {
    pub id: String,
    pub secret: SecretString,
}

#[derive(Deserialize)]
struct Granted {
    access_token: SecretString,
    expires_in: Option<u64>,
}

/// An error in the form of RFC 6749.
#[derive(Deserialize)]
struct Rejection {
    error: String,
    error_description: Option<String>,
}

impl Issuer {
    /// Issuing a token changes nothing in the cloud, so it counts as a read whatever its method.
    pub async fn send(
        &self,
        cx: &Context,
        request: http::request::Builder,
        body: String,
        limit: Duration,
    ) -> Result<Response> {
        let request = request.body(body.into()).map_err(Error::permanent)?;
        self.network.send(cx, request, Effect::Read, limit).await
    }

    /// Posts an OAuth form. `advice` is for when the endpoint rejects the credential.
    pub async fn exchange(
        &self,
        cx: &Context,
        url: &Url,
        form: &[(&str, &str)],
        client: Option<&Client>,
        advice: &str,
    ) -> Result<Token> {
        let mut request =
            http::Request::post(url.as_str()).header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        if let Some(Client { id, secret }) = client {
            cx.report.conceal([secret.expose_secret()]);
            request =
                request.header(AUTHORIZATION, basic_login(id.as_bytes(), secret.expose_secret().as_bytes())?);
        }
        let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish();
        let response = self.send(cx, request, body, REQUEST_TIMEOUT).await?;
        if response.status() == StatusCode::OK {
            return granted(&response);
        }
        let error = refusal(&response);
        let error = match serde_json::from_slice(response.body()) {
            Ok(Rejection { error: code, error_description }) => {
                // Secrets go before the cut, which could leave half of one.
                let description = quote(&cx.report.redact(error_description.unwrap_or("refused".into())));
                let message = format!("{description} (HTTP {} {})", response.status().as_u16(), quote(&code));
                let error = Error { message, ..error };
                if error.kind == Kind::Permanent { error.advise(advice) } else { error }
            }
            Err(_) => error,
        };
        Err(error.during(url.authority()))
    }
}

/// A token in the form of RFC 6749.
pub fn granted(response: &Response) -> Result<Token> {
    let Granted { access_token, expires_in } = decode(response)?;
    Ok(Token { token: access_token, lifetime: expires_in.map(Duration::from_secs) })
}

pub fn decode<T: DeserializeOwned>(response: &Response) -> Result<T> {
    serde_json::from_slice(response.body()).map_err(|_| Effect::Read.garbled("the reply holds no token"))
}

/// The caller must not take the refusal of a token for news about its resource, such as that it
/// is gone.
pub fn refusal(response: &Response) -> Error {
    let error = Error { code: None, ..errors::classify(response, Effect::Read, "") };
    match error.kind {
        Kind::Conflict => error.with_kind(Kind::Permanent),
        _ => error,
    }
}
