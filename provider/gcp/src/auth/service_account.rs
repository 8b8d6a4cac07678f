//! A service account's key.

use std::time::Duration;

use aws_lc_rs::signature::RsaKeyPair;
use serde_json::{Value as Json, json};
use steady_core::context::Context;
use steady_core::error::Result;
use steady_core::issuer::Issuer;
use steady_core::jwt;
use url::Url;

use super::{Token, oauth};

const ASSERTION_SECONDS: u32 = 3600;

/// Google refuses an assertion from the future, and this machine's clock may be a little fast.
const BACKDATING_SECONDS: u32 = 10;

pub struct ServiceAccount {
    pub email: String,
    pub key_id: Option<String>,
    pub key: RsaKeyPair,
    /// Other universes have no token endpoint, and take the assertion itself as the token.
    pub token_url: Option<Url>,
}

impl ServiceAccount {
    pub async fn token(&self, cx: &Context, issuer: &Issuer, scopes: &[String]) -> Result<Token> {
        let issued = (issuer.clock)().as_second() - i64::from(BACKDATING_SECONDS);
        let expires = issued + i64::from(ASSERTION_SECONDS);
        let mut claims =
            json!({ "iss": self.email, "scope": scopes.join(" "), "iat": issued, "exp": expires });
        let Some(url) = &self.token_url else {
            claims["sub"] = self.email.as_str().into();
            let lifetime = Duration::from_secs((ASSERTION_SECONDS - BACKDATING_SECONDS).into());
            return Ok(Token { token: self.sign(&claims)?.into(), lifetime: Some(lifetime) });
        };
        claims["aud"] = url.as_str().into();
        let assertion = self.sign(&claims)?;
        cx.report.conceal([&assertion]);
        let form = [("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"), ("assertion", &assertion)];
        let advice = format!(
            "Check that {} and its key are enabled, and that this machine's clock is right.",
            self.email
        );
        oauth::exchange(cx, issuer, url, &form, None, &advice).await
    }

    fn sign(&self, claims: &Json) -> Result<String> {
        jwt::sign(&self.key, self.key_id.as_deref().map(|id| ("kid", id)), claims)
    }
}
