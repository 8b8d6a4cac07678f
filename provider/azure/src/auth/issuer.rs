//! Requests to the endpoints that issue tokens and assertions.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use secrecy::SecretString;
use steady_core::context::Context;
use steady_core::error::{Error, Kind, Result, quote};
use steady_core::machine::{Clock, Environment};
use steady_core::net::{Effect, Issued, Network, retry_after};

use crate::call::{document, garbled};
use crate::document::Document;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Issuer {
    pub network: Arc<Network>,
    pub clock: Clock,
    pub environment: Environment,
}

impl Issuer {
    /// One attempt at a reply that has `required`. An error's code is the HTTP status. Issuing
    /// changes nothing in the cloud, so it counts as a read whatever its method.
    pub async fn ask(
        &self,
        cx: &Context,
        request: http::request::Builder,
        body: String,
        required: &str,
    ) -> Result<Document> {
        let request = request.body(body.into()).map_err(Error::permanent)?;
        let response = self.network.send(cx, request, Effect::Read, REQUEST_TIMEOUT).await?;
        let (status, reply) = (response.status().as_u16(), document(&response));
        let kind = match status {
            200 if reply.has(required) => return Ok(reply),
            200 => return Err(garbled(Effect::Read)),
            429 => Kind::Throttled,
            408 | 500.. => Kind::Transient,
            _ => Kind::Permanent,
        };
        let said = ["/error_description", "/message", "/error/message"]
            .iter()
            .find_map(|at| reply.optional::<String>(at));
        // Secrets go before the cut, which could leave half of one.
        let said = quote(&cx.report.redact(said.unwrap_or("refused".into())));
        let error = Error::new(kind, format!("{said} (HTTP {status})"));
        Err(Error { code: Some(status.to_string()), retry_after: retry_after(response.headers()), ..error })
    }

    /// The token at `pointer`, with its lifetime in any of the forms that issuers give it.
    pub fn issued(&self, reply: &Document, pointer: &str) -> Issued<SecretString> {
        let token = reply.text(pointer);
        let number = |reply: &Document, at| reply.get::<i64>(at).or_else(|| reply.text(at).parse().ok());
        let end = number(reply, "/expires_on").or_else(|| number(&claims(token), "/exp"));
        let seconds =
            number(reply, "/expires_in").or(end.map(|end| end.saturating_sub((self.clock)().as_second())));
        // An end that seems past means that this machine's clock is wrong.
        let lifetime =
            seconds.filter(|seconds| *seconds > 0).map(|seconds| Duration::from_secs(seconds.unsigned_abs()));
        Issued { token: token.into(), lifetime }
    }
}

/// What a JWT says of itself, unverified.
pub fn claims(token: &str) -> Document {
    let bytes = token
        .split('.')
        .nth(1)
        .and_then(|part| BASE64_URL_SAFE_NO_PAD.decode(part.trim_end_matches('=')).ok());
    Document(bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default())
}
