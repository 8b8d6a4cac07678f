//! Encryption, decryption and public keys, with a CRC32C on everything sent and received.

use std::fmt::Display;
use std::time::Duration;

use crc32c::crc32c;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};
use steady_core::context::Context;
use steady_core::error::{Error, Kind, Result};
use steady_core::format::Base64;
use steady_core::net::retry;

use super::Kms;
use super::versions::REFUSAL_PATIENCE;
use super::wire::{Checksum, Decrypted, Encrypted};
use crate::errors::{FAILED_PRECONDITION, INVALID_ARGUMENT};
use crate::formats::kms::{CryptoKeyName, VersionName};
use crate::types::gcp_kms::PublicKey;

/// Damage in transit is rare, so it is no accident if it lasts this long.
const DAMAGE_PATIENCE: Duration = Duration::from_secs(5);

/// Encryption can keep to the former primary version for a while after a change.
const NEW_PRIMARY_PATIENCE: Duration = Duration::from_secs(120);

const ASSOCIATED: &str = "additionalAuthenticatedData";
const PEM: &str = "PEM";

impl Kms {
    pub async fn encrypt(
        &self,
        cx: &Context,
        key: &CryptoKeyName,
        plaintext: &[u8],
        associated: Option<&[u8]>,
    ) -> Result<Encrypted> {
        let body = checksummed([("plaintext", Some(plaintext)), (ASSOCIATED, associated)]);
        let intact = |reply: &Encrypted| {
            reply.verified_plaintext_crc32c
                && (associated.is_none() || reply.verified_additional_authenticated_data_crc32c)
                && reply.ciphertext_crc32c.fits(&reply.ciphertext.0)
        };
        let attempt = || async {
            match self.compute_intact(cx, key, "encrypt", &body, intact).await {
                Err(error) if error.has_code(FAILED_PRECONDITION) && self.can_encrypt(cx, key).await => {
                    Err(error.with_kind(Kind::NotVisibleYet).with_patience(NEW_PRIMARY_PATIENCE))
                }
                other => other,
            }
        };
        retry(cx, attempt).await
    }

    pub async fn decrypt(
        &self,
        cx: &Context,
        key: &CryptoKeyName,
        ciphertext: &[u8],
        associated: Option<&[u8]>,
    ) -> Result<Vec<u8>> {
        let body = checksummed([("ciphertext", Some(ciphertext)), (ASSOCIATED, associated)]);
        let reply = retry(cx, || self.compute_intact(cx, key, "decrypt", &body, Decrypted::is_intact));
        Ok(reply.await?.plaintext.0)
    }

    pub async fn decrypt_asymmetric(
        &self,
        cx: &Context,
        version: &VersionName,
        ciphertext: &[u8],
    ) -> Result<Vec<u8>> {
        let body = checksummed([("ciphertext", Some(ciphertext))]);
        let intact = |reply: &Decrypted| reply.verified_ciphertext_crc32c && reply.is_intact();
        let reply = retry(cx, || self.compute_intact(cx, version, "asymmetricDecrypt", &body, intact));
        Ok(reply.await?.plaintext.0)
    }

    /// Of a version that was just seen enabled. It is in PEM wherever the API offers that.
    pub async fn public_key(
        &self,
        cx: &Context,
        version: &VersionName,
        algorithm: &str,
    ) -> Result<PublicKey> {
        let export = |format| self.export_intact(cx, version, algorithm, format);
        // Post-quantum algorithms have no default format, and not all of them have PEM.
        if algorithm == "KEM_XWING" {
            return export(Some("XWING_RAW_BYTES")).await;
        }
        if ["EC_", "RSA_"].iter().any(|family| algorithm.starts_with(family)) {
            return export(None).await;
        }
        match export(Some(PEM)).await {
            Err(error) if error.has_code(INVALID_ARGUMENT) => export(Some("NIST_PQC")).await,
            other => other,
        }
    }

    async fn export_intact(
        &self,
        cx: &Context,
        version: &VersionName,
        algorithm: &str,
        format: Option<&str>,
    ) -> Result<PublicKey> {
        let attempt = || async {
            let reply = self.export_public_key(cx, version, format).await;
            let reply = reply.map_err(|error| error.maybe_lag(REFUSAL_PATIENCE))?;
            let (bytes, checksum) = match reply.public_key {
                Some(key) => (key.data.0, key.crc32c_checksum),
                None => (reply.pem.into_bytes(), reply.pem_crc32c),
            };
            let intact = !bytes.is_empty() && checksum.fits(&bytes);
            if intact { Ok(bytes) } else { Err(damaged(format!("cannot read the public key of {version}"))) }
        };
        let bytes = retry(cx, attempt).await?;
        let (pem, raw) = match format {
            None | Some(PEM) => (Some(String::from_utf8_lossy(&bytes).into()), None),
            Some(_) => (None, Some(Base64(bytes).to_string())),
        };
        Ok(PublicKey { algorithm: algorithm.into(), pem, raw })
    }

    /// One attempt.
    async fn compute_intact<T: DeserializeOwned>(
        &self,
        cx: &Context,
        name: &(impl Display + Sync),
        verb: &str,
        body: &Json,
        intact: impl Fn(&T) -> bool,
    ) -> Result<T> {
        match self.compute(cx, &name.to_string(), verb, body).await {
            Ok(reply) if !intact(&reply) => Err(damaged(format!("cannot {verb} with {name}"))),
            Err(error) if error.has_code(INVALID_ARGUMENT) && error.message.contains("_crc32c") => {
                Err(error.with_kind(Kind::Transient).with_patience(DAMAGE_PATIENCE))
            }
            other => other,
        }
    }

    /// Someone who may encrypt need not be allowed to read the key, so a failed read is a no.
    async fn can_encrypt(&self, cx: &Context, key: &CryptoKeyName) -> bool {
        self.key(cx, key).await.is_ok_and(|key| key.primary.is_some_and(|primary| primary.is_enabled()))
    }
}

impl Checksum {
    fn fits(&self, bytes: &[u8]) -> bool {
        self.0 == crc32c(bytes).to_string()
    }
}

impl Decrypted {
    fn is_intact(&self) -> bool {
        self.plaintext_crc32c.fits(&self.plaintext.0)
    }
}

fn checksummed<const N: usize>(fields: [(&str, Option<&[u8]>); N]) -> Json {
    let mut body = json!({});
    for (name, bytes) in fields {
        if let Some(bytes) = bytes {
            body[name] = json!(Base64(bytes.into()));
            body[format!("{name}Crc32c")] = crc32c(bytes).to_string().into();
        }
    }
    body
}

fn damaged(action: String) -> Error {
    let problem = "the checksums show that the request or the reply was damaged on the way";
    Error::new(Kind::Transient, problem).during(action).with_patience(DAMAGE_PATIENCE)
}
