//! An application's certificate, and the assertions that it signs.

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use aws_lc_rs::signature::{KeyPair, RsaKeyPair};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jiff::Timestamp;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::json;
use steady_core::error::{Error, Result};
use steady_core::format::Base64;
use steady_core::jwt;
use steady_core::machine::{Environment, files};
use steady_core::ownership::nonce;

use super::file::File;
use super::pfx;
use crate::types::Settings;

const ASSERTION_SECONDS: i64 = 600;
const PEM_START: &str = "-----BEGIN ";

pub struct Certificate {
    thumbprint: String,
    key: RsaKeyPair,
}

impl Certificate {
    pub fn find(settings: &Settings, environment: &Environment) -> Result<Option<Self>> {
        let path = settings.azure_client_certificate_path.as_deref();
        let bytes = match (
            &settings.azure_client_certificate,
            File::named(path, "azureClientCertificatePath", environment),
        ) {
            (Some(text), _) => text.clone().into_bytes(),
            (None, Some(file)) => file.bytes()?,
            (None, None) => return Ok(None),
        };
        // Key Vault hands out a PFX in base64 too. Neither form is itself valid base64.
        let bytes = files::decode(&bytes).parse().map_or(bytes, |Base64(decoded)| decoded);
        let text = files::decode(&bytes);
        let password = settings.azure_client_certificate_password.as_deref().unwrap_or_default();
        if text.contains(PEM_START) { Self::from_pem(&text) } else { Self::from_pfx(&bytes, password) }
            .map(Some)
    }

    fn from_pem(pem: &str) -> Result<Self> {
        let certificates: Vec<_> = CertificateDer::pem_slice_iter(pem.as_bytes()).flatten().collect();
        let found = jwt::rsa_key(pem).and_then(|key| Self::of(key, certificates.iter().map(AsRef::as_ref)));
        found
            .ok_or_else(|| Error::permanent("the PEM must hold the certificate and its RSA key, unencrypted"))
    }

    fn from_pfx(bytes: &[u8], password: &str) -> Result<Self> {
        let archive = pfx::open(bytes, password).ok_or_else(|| {
            Error::permanent("the certificate is neither PEM nor a PFX that its password opens")
                .advise("Check `azureClientCertificatePassword`.")
        })?;
        let mut keys = archive.keys.iter().filter_map(|key| RsaKeyPair::from_pkcs8(key).ok());
        let found = keys.find_map(|key| Self::of(key, archive.certificates.iter().map(Vec::as_slice)));
        found.ok_or_else(|| Error::permanent("the PFX must hold a certificate and its RSA key"))
    }

    /// A chain comes in any order, so the key picks its own certificate.
    fn of<'a>(key: RsaKeyPair, mut chain: impl Iterator<Item = &'a [u8]>) -> Option<Self> {
        let public = key.public_key().as_ref();
        let own = chain.find(|certificate| certificate.windows(public.len()).any(|part| part == public))?;
        Some(Self { thumbprint: BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, own)), key })
    }

    pub fn assertion(&self, token_url: &str, client: &str, now: Timestamp) -> Result<String> {
        let claims = json!({
            "aud": token_url, "iss": client, "sub": client, "jti": nonce()?,
            "nbf": now.as_second(), "exp": now.as_second() + ASSERTION_SECONDS,
        });
        jwt::sign(&self.key, Some(("x5t", &self.thumbprint)), &claims)
    }
}
