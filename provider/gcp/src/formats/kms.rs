//! The names of rings, keys and versions, and the shorter forms in which users write them.

use std::fmt::{self, Display};
use std::str::FromStr;

use steady_core::error::Result;
use steady_core::format::{Text, serde_as_text};

use crate::formats::{KmsId, Location, ProjectId};

serde_as_text!(KeyRingRef, CryptoKeyRef);

/// What a version's look-up puts before its name to make its `id`.
pub const VERSION_ID_PREFIX: &str = "//cloudkms.googleapis.com/v1/";

const RING_FORMS: &str = "must be `projects/{project}/locations/{location}/keyRings/{ring}`, \
    `{project}/{location}/{ring}` or `{location}/{ring}`";
const KEY_FORMS: &str = "must be `projects/{project}/locations/{location}/keyRings/{ring}/cryptoKeys/{key}`, \
    `{project}/{location}/{ring}/{key}` or `{location}/{ring}/{key}`";

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct KeyRingName {
    pub project: ProjectId,
    pub location: Location,
    pub ring: KmsId,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct CryptoKeyName {
    pub ring: KeyRingName,
    pub key: KmsId,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct VersionName {
    pub key: CryptoKeyName,
    pub number: u64,
}

/// A ring as a program names it, perhaps without its project.
#[derive(Debug, Clone, PartialEq)]
pub struct KeyRingRef {
    pub project: Option<ProjectId>,
    pub location: Location,
    pub ring: KmsId,
}

/// A key as a program names it, perhaps without its project.
#[derive(Debug, Clone, PartialEq)]
pub struct CryptoKeyRef {
    pub ring: KeyRingRef,
    pub key: KmsId,
}

impl CryptoKeyName {
    pub fn version(&self, number: u64) -> VersionName {
        VersionName { key: self.clone(), number }
    }
}

/// A version's name, as its key and its number.
pub fn split_version(name: &str) -> Option<(&str, u64)> {
    let (key, number) = name.rsplit_once("/cryptoKeyVersions/")?;
    Some((key, number.parse().ok().filter(|number| *number > 0)?))
}

impl KeyRingRef {
    fn from_parts(parts: &[&str]) -> Option<Self> {
        let (project, location, ring) = match *parts {
            ["projects", project, "locations", location, "keyRings", ring] | [project, location, ring] => {
                (Some(project.parse().ok()?), location, ring)
            }
            [location, ring] => (None, location, ring),
            _ => return None,
        };
        Some(Self { project, location: location.parse().ok()?, ring: ring.parse().ok()? })
    }
}

impl Text for KeyRingRef {
    /// The default project applies only at creation, so a name without one fits any.
    fn same(&self, other: &Self) -> bool {
        let projects = self.project.as_ref().zip(other.project.as_ref());
        self.location == other.location && self.ring == other.ring && projects.is_none_or(|(a, b)| a == b)
    }

    fn is_complete(&self) -> bool {
        self.project.is_some()
    }
}

impl Text for CryptoKeyRef {
    fn same(&self, other: &Self) -> bool {
        self.ring.same(&other.ring) && self.key == other.key
    }

    fn is_complete(&self) -> bool {
        self.ring.is_complete()
    }
}

impl FromStr for KeyRingRef {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::from_parts(&text.split('/').collect::<Vec<_>>()).ok_or_else(|| RING_FORMS.into())
    }
}

impl FromStr for CryptoKeyRef {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts: Vec<_> = text.split('/').collect();
        let (ring, key) = match parts.as_slice() {
            [ring @ .., "cryptoKeys", key] if ring.len() > 2 => (ring, key),
            [ring @ .., key] if ring.len() <= 3 => (ring, key),
            _ => return Err(KEY_FORMS.into()),
        };
        let (ring, key) = KeyRingRef::from_parts(ring).zip(key.parse().ok()).ok_or(KEY_FORMS)?;
        Ok(Self { ring, key })
    }
}

impl From<&KeyRingName> for KeyRingRef {
    fn from(name: &KeyRingName) -> Self {
        Self { project: Some(name.project.clone()), location: name.location.clone(), ring: name.ring.clone() }
    }
}

impl From<&CryptoKeyName> for CryptoKeyRef {
    fn from(name: &CryptoKeyName) -> Self {
        Self { ring: (&name.ring).into(), key: name.key.clone() }
    }
}

impl Display for KeyRingRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { project, location, ring } = self;
        match project {
            Some(project) => write!(f, "projects/{project}/locations/{location}/keyRings/{ring}"),
            None => write!(f, "{location}/{ring}"),
        }
    }
}

impl Display for CryptoKeyRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}/{}", self.ring, if self.is_complete() { "/cryptoKeys" } else { "" }, self.key)
    }
}

impl Display for KeyRingName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        KeyRingRef::from(self).fmt(f)
    }
}

impl Display for CryptoKeyName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        CryptoKeyRef::from(self).fmt(f)
    }
}

impl Display for VersionName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/cryptoKeyVersions/{}", self.key, self.number)
    }
}
