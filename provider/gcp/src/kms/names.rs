//! Full names from what a program or an import gives, with the provider's project where it has none.

use steady_core::error::{Error, Result};

use crate::formats::ProjectId;
use crate::formats::kms::{
    CryptoKeyName, CryptoKeyRef, KeyRingName, KeyRingRef, VERSION_ID_PREFIX, VersionName, split_version,
};
use crate::types::Settings;

const VERSION_FORM: &str = "must be a key's ID followed by `/cryptoKeyVersions/{number}`";

impl KeyRingName {
    pub fn parse(text: &str, settings: &Settings) -> Result<Self> {
        text.parse::<KeyRingRef>().map_err(|forms| not_an_id(text, &forms))?.resolve(settings)
    }
}

impl CryptoKeyName {
    pub fn parse(text: &str, settings: &Settings) -> Result<Self> {
        text.parse::<CryptoKeyRef>().map_err(|forms| not_an_id(text, &forms))?.resolve(settings)
    }
}

impl VersionName {
    pub fn parse(text: &str, settings: &Settings) -> Result<Self> {
        let parts = split_version(text.trim().trim_start_matches(VERSION_ID_PREFIX))
            .and_then(|(key, number)| Some((key.parse::<CryptoKeyRef>().ok()?, number)));
        let (key, number) = parts.ok_or_else(|| not_an_id(text, VERSION_FORM))?;
        Ok(Self { key: key.resolve(settings)?, number })
    }
}

fn not_an_id(text: &str, forms: &str) -> Error {
    Error::permanent(format!("the ID `{}` {forms}", text.escape_debug()))
}

impl KeyRingRef {
    pub fn resolve(&self, settings: &Settings) -> Result<KeyRingName> {
        let project = ProjectId::or_default(self.project.as_ref(), settings)?;
        Ok(KeyRingName { project, location: self.location.clone(), ring: self.ring.clone() })
    }
}

impl CryptoKeyRef {
    pub fn resolve(&self, settings: &Settings) -> Result<CryptoKeyName> {
        Ok(CryptoKeyName { ring: self.ring.resolve(settings)?, key: self.key.clone() })
    }
}
