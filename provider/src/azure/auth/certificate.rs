//! An application's certificate, and the assertions that it signs.

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use aws_lc_rs::signature::RsaKeyPair;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use jiff::Timestamp;
use p12_keystore::{KeyStore, Pkcs12ImportPolicy};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::json;

use crate::error::{Error, Result};
use crate::platform::Environment;
use crate::resource::ownership::nonce;
use crate::types::Settings;
use crate::{files, jwt};

const ASSERTION_SECONDS: i64 = 600;
const PEM_START: &str = "-----BEGIN ";

pub struct Certificate {
    thumbprint: String,
    key: RsaKeyPair,
}

impl Certificate {
    pub fn find(settings: &Settings, environment: &Environment) -> Result<Option<Self>> {
        let bytes = match (&settings.azure_client_certificate, &settings.azure_client_certificate_path) {
            (Some(text), _) if text.contains(PEM_START) => text.clone().into_bytes(),
            (Some(text), _) => BASE64_STANDARD
                .decode(text.split_whitespace().collect::<String>())
                .map_err(|_| Error::permanent("`azureClientCertificate` must be PEM or base64"))?,
            (None, Some(path)) => files::read(&files::expand(path, environment))
                .map_err(|error| Error::permanent(format!("cannot read {path}: {error}")))?,
            (None, None) => return Ok(None),
        };
        let text = files::decode(&bytes);
        let password = settings.azure_client_certificate_password.as_deref().unwrap_or_default();
        if text.contains(PEM_START) { Self::from_pem(&text) } else { Self::from_pfx(&bytes, password) }
            .map(Some)
    }

    fn from_pem(pem: &str) -> Result<Self> {
        let found = CertificateDer::from_pem_slice(pem.as_bytes()).ok().zip(jwt::rsa_key(pem));
        let (certificate, key) = found.ok_or_else(|| {
            Error::permanent("the PEM must hold the certificate and its RSA key, unencrypted")
        })?;
        Ok(Self::new(&certificate, key))
    }

    fn from_pfx(bytes: &[u8], password: &str) -> Result<Self> {
        let store = KeyStore::from_pkcs12(bytes, password, Pkcs12ImportPolicy::Strict).map_err(|_| {
            Error::permanent("the certificate is neither PEM nor a PFX that its password opens")
                .advise("Check `azureClientCertificatePassword`.")
        })?;
        let found = store.private_key_chain().and_then(|(_, chain)| {
            Some(Self::new(
                chain.certs().first()?.as_der(),
                RsaKeyPair::from_pkcs8(chain.key().as_der()).ok()?,
            ))
        });
        found.ok_or_else(|| Error::permanent("the PFX must hold a certificate and its RSA key"))
    }

    fn new(certificate: &[u8], key: RsaKeyPair) -> Self {
        Self {
            thumbprint: BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, certificate)),
            key,
        }
    }

    pub fn assertion(&self, token_url: &str, client: &str, now: Timestamp) -> Result<String> {
        let claims = json!({
            "aud": token_url, "iss": client, "sub": client, "jti": nonce()?,
            "nbf": now.as_second(), "exp": now.as_second() + ASSERTION_SECONDS,
        });
        jwt::sign(&self.key, Some(("x5t", &self.thumbprint)), &claims)
    }
}
