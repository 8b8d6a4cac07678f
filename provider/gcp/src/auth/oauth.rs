//! Google's side of an OAuth exchange.

use steady_core::context::Context;
use steady_core::error::{Kind, Result};
use steady_core::issuer::{Client, Issuer};
use url::Url;

use super::Token;

/// `advice` is for when the endpoint rejects the credential.
pub async fn exchange(
    cx: &Context,
    issuer: &Issuer,
    url: &Url,
    form: &[(&str, &str)],
    client: Option<&Client>,
    advice: &str,
) -> Result<Token> {
    issuer.exchange(cx, url.as_str(), form, client).await.map_err(|error| match error.code {
        Some(_) if error.kind == Kind::Permanent => error.advise(advice).during(url.authority()),
        _ => error.during(url.authority()),
    })
}
