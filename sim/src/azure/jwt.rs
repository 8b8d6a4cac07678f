//! JSON web tokens.

use aws_lc_rs::signature::{RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use serde_json::{Value, json};

/// A token with readable claims. Its issuer recognises it by its text, so the signature is filler.
pub fn issue(claims: &Value) -> String {
    let header = json!({ "typ": "JWT", "alg": "RS256" });
    [header.to_string(), claims.to_string(), "steady-sim".into()].map(|part| BASE64.encode(part)).join(".")
}

/// The header for 0, the claims for 1.
pub fn part(token: &str, index: usize) -> Option<Value> {
    serde_json::from_slice(&BASE64.decode(token.split('.').nth(index)?.trim_end_matches('=')).ok()?).ok()
}

pub fn is_signed_by(token: &str, public_key: &[u8]) -> bool {
    token.rsplit_once('.').is_some_and(|(signed, signature)| {
        let key = UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, public_key);
        BASE64.decode(signature).is_ok_and(|signature| key.verify(signed.as_bytes(), &signature).is_ok())
    })
}
