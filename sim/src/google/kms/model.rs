//! What KMS stores, which is also what a snapshot shows.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Deref;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::google::error::{Error, Result};
use crate::google::policy::Policy;
use crate::google::{ProtectionLevel, Purpose, VersionState};

/// All of KMS. Every map is by full resource name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Snapshot {
    pub rings: BTreeMap<String, KeyRing>,
    pub keys: BTreeMap<String, KeySnapshot>,
    /// By what holds them. A policy that grants and audits nothing is left out.
    pub policies: BTreeMap<String, Policy>,
    /// Pools, providers, roles, accounts, secrets and their versions, as Google shows them. Accounts go by
    /// their unique IDs.
    pub objects: BTreeMap<String, serde_json::Value>,
    /// By the name of the deleted key.
    pub retired: BTreeMap<String, RetiredKey>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct KeyRing {
    pub create_time: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CryptoKey {
    pub create_time: Timestamp,
    pub purpose: Purpose,
    pub algorithm: String,
    pub protection_level: ProtectionLevel,
    pub labels: BTreeMap<String, String>,
    /// The number of the primary version.
    pub primary: Option<u64>,
    #[serde(rename = "rotationSeconds", with = "crate::seconds::optional")]
    pub rotation_period: Option<Duration>,
    pub next_rotation_time: Option<Timestamp>,
    #[serde(rename = "destroyScheduledSeconds", with = "crate::seconds")]
    pub destroy_scheduled_duration: Duration,
    pub import_only: bool,
    /// Empty for none.
    pub crypto_key_backend: String,
    /// `None` without a key access justifications policy.
    pub allowed_access_reasons: Option<Vec<String>>,
    /// The highest version number given out, which deletion does not lower.
    pub last_version: u64,
    /// The primary that `:encrypt` still uses, and until when.
    #[serde(skip)]
    pub(super) lagging_primary: Option<(Option<u64>, Timestamp)>,
}

/// A key, whose fields it derefs to, with its versions by number.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct KeySnapshot {
    #[serde(flatten)]
    pub key: CryptoKey,
    pub versions: BTreeMap<u64, Version>,
}

impl Deref for KeySnapshot {
    type Target = CryptoKey;

    fn deref(&self) -> &CryptoKey {
        &self.key
    }
}

impl KeySnapshot {
    /// The numbers of the versions whose state [`VersionState::is_live`].
    pub fn live_versions(&self) -> Vec<u64> {
        self.versions
            .iter()
            .filter(|(_, version)| version.state.is_live())
            .map(|(number, _)| *number)
            .collect()
    }

    /// The state of each version, by ascending number.
    pub fn states(&self) -> Vec<VersionState> {
        self.versions.values().map(|version| version.state).collect()
    }

    pub fn rotates(&self) -> bool {
        self.next_rotation_time.is_some()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Version {
    pub state: VersionState,
    pub algorithm: String,
    pub protection_level: ProtectionLevel,
    pub create_time: Timestamp,
    pub generate_time: Option<Timestamp>,
    pub import_time: Option<Timestamp>,
    pub destroy_time: Option<Timestamp>,
    pub destroy_event_time: Option<Timestamp>,
    pub external_options: Option<ExternalOptions>,
    /// When the version changes its state by itself, and to which.
    #[serde(skip)]
    pub(super) next: Option<(Timestamp, VersionState)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ExternalOptions {
    pub external_key_uri: String,
    pub ekm_connection_key_path: String,
    pub ekm_connection_backend_override: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RetiredKey {
    /// The name of the record, under `retiredResources`.
    pub name: String,
    pub delete_time: Timestamp,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct VersionId {
    pub key: String,
    pub number: u64,
}

const VERSIONS: &str = "/cryptoKeyVersions/";

impl VersionId {
    pub fn new(key: &str, number: u64) -> Self {
        Self { key: key.to_owned(), number }
    }

    pub fn parse(name: &str) -> Result<Self> {
        let id = name.rsplit_once(VERSIONS).and_then(|(key, number)| Self::within(key, number));
        id.ok_or_else(|| Error::invalid(format!("{name} is not the name of a CryptoKeyVersion.")))
    }

    /// Takes a number only as the server writes it: not `01` or `+1`.
    pub fn within(key: &str, number: &str) -> Option<Self> {
        number
            .parse()
            .ok()
            .filter(|parsed: &u64| parsed.to_string() == number)
            .map(|number| Self::new(key, number))
    }
}

impl fmt::Display for VersionId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}{VERSIONS}{}", self.key, self.number)
    }
}

/// `projects/P/locations/L` of any name.
pub(super) fn location_of(name: &str) -> &str {
    name.match_indices('/').nth(3).map_or(name, |(end, _)| &name[..end])
}
