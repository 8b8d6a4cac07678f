//! Service-account key files, and the assertions signed with them.

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::{KeyPair as _, RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jiff::Timestamp;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Auth;
use super::oauth::{Rejection, reject};
use crate::google::error::Error;
use crate::google::{Env, PROJECT, TOKEN_URI, pem};

const LONGEST_VALIDITY_SECONDS: i64 = 3600;
const CLOCK_SKEW_SECONDS: i64 = 300;

pub(super) struct Key {
    id: String,
    email: String,
    token_uri: String,
    public: Vec<u8>,
}

#[derive(Deserialize)]
struct Header {
    alg: String,
    kid: Option<String>,
}

#[derive(Deserialize)]
struct Claims {
    iss: String,
    aud: String,
    iat: i64,
    exp: i64,
    #[serde(default)]
    scope: String,
}

impl Claims {
    fn valid_at(&self, time: Timestamp) -> bool {
        let validity = self.exp.saturating_sub(self.iat);
        (1..=LONGEST_VALIDITY_SECONDS).contains(&validity)
            && (self.iat.saturating_sub(CLOCK_SKEW_SECONDS)..self.exp).contains(&time.as_second())
    }
}

struct Assertion<'a> {
    header: Header,
    claims: Claims,
    signed: &'a str,
    signature: Vec<u8>,
}

impl<'a> Assertion<'a> {
    fn parse(jwt: &'a str) -> Option<Self> {
        fn part<T: DeserializeOwned>(encoded: &str) -> Option<T> {
            serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(encoded).ok()?).ok()
        }
        let (signed, signature) = jwt.rsplit_once('.')?;
        let (header, claims) = signed.split_once('.')?;
        let signature = BASE64_URL_SAFE_NO_PAD.decode(signature).ok()?;
        Some(Self { header: part(header)?, claims: part(claims)?, signed, signature })
    }

    fn is_signed_with(&self, key: &Key) -> bool {
        let public = UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, &key.public);
        self.header.alg == "RS256"
            && self.header.kid.as_ref().is_none_or(|id| *id == key.id)
            && self.claims.iss == key.email
            && public.verify(self.signed.as_bytes(), &self.signature).is_ok()
    }
}

impl Auth {
    pub fn mint_key_file(&mut self, email: &str, token_uri: &str) -> Result<Value, Error> {
        let pair = KeyPair::generate(KeySize::Rsa2048)?;
        let number = self.keys.len() + 1;
        let id = format!("{number:040x}");
        let domain = email.split_once('@').map_or("", |(_, domain)| domain);
        let file = json!({
            "type": "service_account",
            "project_id": domain.strip_suffix(".iam.gserviceaccount.com").unwrap_or(PROJECT),
            "private_key_id": id,
            "private_key": pem::encode("PRIVATE KEY", pair.as_der()?.as_ref()),
            "client_email": email,
            "client_id": format!("1{number:020}"),
            "token_uri": token_uri,
        });
        let public = pair.public_key().as_ref().to_vec();
        self.keys.push(Key { id, email: email.to_owned(), token_uri: token_uri.to_owned(), public });
        Ok(file)
    }

    /// Gives the account and the scopes that it asks for.
    pub(super) fn verify_assertion(&self, jwt: &str, env: Env) -> Result<(String, String), Rejection> {
        let Some(assertion) = Assertion::parse(jwt) else {
            return reject("invalid_request", "The assertion is not a JWT with iss, aud, iat and exp.");
        };
        let Some(key) = self.keys.iter().find(|key| assertion.is_signed_with(key)) else {
            return reject("invalid_grant", "Invalid JWT Signature.");
        };
        let claims = assertion.claims;
        if !env.settings.sees_account(&key.email, env.now) {
            return reject("invalid_grant", "Invalid grant: account not found");
        }
        // Google's own libraries name the real endpoint, wherever the key file sends them.
        if claims.aud != key.token_uri && claims.aud != TOKEN_URI {
            return reject("invalid_grant", "Invalid JWT: Failed audience check.");
        }
        // A client signs with the real time, and cannot know how far the simulated clock was moved.
        if !claims.valid_at(env.now) && !claims.valid_at(Timestamp::now()) {
            return reject(
                "invalid_grant",
                "Invalid JWT: iat and exp must span the present, and at most an hour.",
            );
        }
        if claims.scope.is_empty() {
            return reject("invalid_scope", "Invalid OAuth scope or ID token audience provided.");
        }
        Ok((claims.iss, claims.scope))
    }
}
