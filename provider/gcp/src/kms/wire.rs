//! Cloud KMS's JSON. It leaves out whatever is false, zero or empty.

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value as Json, json};
use steady_core::format::Base64;

use crate::formats::kms::split_version;
use crate::formats::{KmsId, Seconds};
use crate::labels::Labels;
use crate::types::gcp_kms::{
    CryptoKeyKeyAccessJustificationsPolicy, CryptoKeyPurpose, CryptoKeyVersionAttestation,
    CryptoKeyVersionExternalProtectionLevelOptions, CryptoKeyVersionTemplate,
};

#[derive(Deserialize)]
pub struct Ring {
    #[serde(deserialize_with = "last_part")]
    pub name: KmsId,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Key {
    #[serde(deserialize_with = "last_part")]
    pub name: KmsId,
    pub purpose: CryptoKeyPurpose,
    pub create_time: Timestamp,
    pub primary: Option<Version>,
    pub rotation_period: Option<Seconds>,
    pub next_rotation_time: Option<Timestamp>,
    pub version_template: CryptoKeyVersionTemplate,
    pub destroy_scheduled_duration: Seconds,
    pub key_access_justifications_policy: Option<CryptoKeyKeyAccessJustificationsPolicy>,
    #[serde(default)]
    pub labels: Labels,
    #[serde(default)]
    pub import_only: bool,
    #[serde(default)]
    pub crypto_key_backend: String,
}

impl Key {
    pub fn has_live_primary(&self) -> bool {
        self.primary.as_ref().is_some_and(|primary| !primary.is_dead())
    }

    pub fn rotates(&self) -> bool {
        self.rotation_period.is_some() || self.next_rotation_time.is_some()
    }
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Version {
    /// The rest of the name may spell the project differently than we do.
    #[serde(rename = "name", deserialize_with = "version_number")]
    pub number: u64,
    pub state: String,
    pub create_time: Option<Timestamp>,
    pub destroy_time: Option<Timestamp>,
    pub destroy_event_time: Option<Timestamp>,
    pub attestation: Option<CryptoKeyVersionAttestation>,
    pub external_protection_level_options: Option<CryptoKeyVersionExternalProtectionLevelOptions>,
    pub import_job: Option<String>,
    pub generation_failure_reason: Option<String>,
    pub import_failure_reason: Option<String>,
    #[serde(default)]
    pub algorithm: String,
    #[serde(default)]
    pub protection_level: String,
    #[serde(default)]
    pub generate_time: String,
}

fn last_part<'de, D: Deserializer<'de>>(deserializer: D) -> Result<KmsId, D::Error> {
    let name = String::deserialize(deserializer)?;
    name.rsplit('/').next().unwrap_or_default().parse().map_err(serde::de::Error::custom)
}

fn version_number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    let name = String::deserialize(deserializer)?;
    split_version(&name)
        .map(|(_, number)| number)
        .ok_or_else(|| serde::de::Error::custom("not a version's name"))
}

/// What a state means for a version's material.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// On its way to being live; it cannot be destroyed yet.
    Pending,
    Live,
    /// Destroyed, or scheduled to be.
    Destroyed,
    /// It never had material, and never will.
    Failed,
}

impl Version {
    /// A state that is new to us counts as live, so that no delete overlooks it.
    pub fn stage(&self) -> Stage {
        match self.state.as_str() {
            "PENDING_GENERATION" | "PENDING_IMPORT" => Stage::Pending,
            "GENERATION_FAILED" | "IMPORT_FAILED" => Stage::Failed,
            "DESTROY_SCHEDULED"
            | "DESTROYED"
            | "PENDING_EXTERNAL_DESTRUCTION"
            | "EXTERNAL_DESTRUCTION_FAILED" => Stage::Destroyed,
            _ => Stage::Live,
        }
    }

    pub fn is_scheduled(&self) -> bool {
        self.state == "DESTROY_SCHEDULED"
    }

    pub fn is_enabled(&self) -> bool {
        self.state == "ENABLED"
    }

    /// An algorithm that is new to us counts as asymmetric, so that no public key is left out.
    pub fn is_asymmetric(&self) -> bool {
        !["_SYMMETRIC_", "AES_", "HMAC_"].iter().any(|family| self.algorithm.contains(family))
    }

    pub fn is_dead(&self) -> bool {
        matches!(self.stage(), Stage::Destroyed | Stage::Failed)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Listing<T> {
    #[serde(default = "Vec::new", rename = "keyRings", alias = "cryptoKeys", alias = "cryptoKeyVersions")]
    pub items: Vec<T>,
    pub next_page_token: Option<String>,
}

/// The body of a write, and the mask that goes with it in a PATCH.
#[derive(Clone)]
pub struct Fields {
    pub mask: Vec<&'static str>,
    pub body: Json,
}

impl Default for Fields {
    fn default() -> Self {
        Self { mask: Vec::new(), body: json!({}) }
    }
}

impl Fields {
    /// `None` clears the field. `path` may have dots.
    pub fn set(&mut self, path: &'static str, value: Option<impl Serialize>) {
        self.mask.push(path);
        if let Some(value) = value {
            *path.split('.').fold(&mut self.body, |object, name| &mut object[name]) = json!(value);
        }
    }
}

/// A CRC32C, in decimal.
#[derive(Deserialize)]
pub struct Checksum(pub String);

impl Default for Checksum {
    fn default() -> Self {
        Self("0".into())
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Encrypted {
    #[serde(rename = "name", deserialize_with = "version_number")]
    pub version: u64,
    pub ciphertext: Base64,
    #[serde(default)]
    pub ciphertext_crc32c: Checksum,
    #[serde(default)]
    pub verified_plaintext_crc32c: bool,
    #[serde(default)]
    pub verified_additional_authenticated_data_crc32c: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Decrypted {
    #[serde(default)]
    pub plaintext: Base64,
    /// Required, or any `{}` would pass for an empty plaintext.
    pub plaintext_crc32c: Checksum,
    #[serde(default)]
    pub verified_ciphertext_crc32c: bool,
}

/// It is in `public_key` if a format was asked for, and otherwise in `pem`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ExportedKey {
    pub pem: String,
    pub pem_crc32c: Checksum,
    pub public_key: Option<ChecksummedData>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ChecksummedData {
    pub data: Base64,
    pub crc32c_checksum: Checksum,
}
