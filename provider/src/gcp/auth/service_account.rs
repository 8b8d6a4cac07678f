//! A service account's key.

use std::time::Duration;

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Value as Json, json};
use url::Url;

use super::Token;
use super::issuer::Issuer;
use crate::context::Context;
use crate::error::{Error, Result};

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

pub fn parse_key(pem: &str) -> Option<RsaKeyPair> {
    match PrivateKeyDer::from_pem_slice(pem.as_bytes()).ok()? {
        PrivateKeyDer::Pkcs1(key) => RsaKeyPair::from_der(key.secret_pkcs1_der()).ok(),
        other => RsaKeyPair::from_pkcs8(other.secret_der()).ok(),
    }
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
        issuer.exchange(cx, url, &form, None, &advice).await
    }

    fn sign(&self, claims: &Json) -> Result<String> {
        let mut header = json!({ "alg": "RS256", "typ": "JWT" });
        if let Some(id) = &self.key_id {
            header["kid"] = id.as_str().into();
        }
        let signed = [&header, claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let mut signature = vec![0; self.key.public_modulus_len()];
        self.key
            .sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), signed.as_bytes(), &mut signature)
            .map_err(|_| Error::permanent("the private key cannot sign"))?;
        Ok(format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature)))
    }
}
