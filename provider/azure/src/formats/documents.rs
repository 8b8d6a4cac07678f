//! The formats whose text is a whole file.

use std::fmt::{self, Display};
use std::str::FromStr;

use serde_json::Value as Json;
use steady_core::format::{Base64, Text, serde_as_text};
use steady_core::machine::files;

serde_as_text!(CertificateFile, JsonObject, ReleaseRules);

/// A key's release policy: JSON, which Key Vault may lay out afresh.
#[derive(Clone)]
pub struct ReleaseRules(pub Json);

impl ReleaseRules {
    /// Key Vault may return `true` as `"true"`, and add the only version that there is.
    fn meaning(&self) -> Json {
        fn as_text(json: &Json) -> Json {
            match json {
                Json::Object(members) => {
                    members.iter().map(|(name, it)| (name.clone(), as_text(it))).collect()
                }
                Json::Array(items) => items.iter().map(as_text).collect(),
                Json::Bool(_) | Json::Number(_) => json.to_string().into(),
                Json::String(_) | Json::Null => json.clone(),
            }
        }
        let mut rules = as_text(&self.0);
        if let Some(members) = rules.as_object_mut() {
            members.entry("version").or_insert("1.0.0".into());
        }
        rules
    }
}

impl PartialEq for ReleaseRules {
    fn eq(&self, other: &Self) -> bool {
        self.meaning() == other.meaning()
    }
}

impl Text for ReleaseRules {
    fn vet(text: &str) -> Result<(), String> {
        steady_core::json::refuse_repeated_keys(text)
    }

    fn is_complete(&self) -> bool {
        false
    }
}

impl FromStr for ReleaseRules {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        serde_json::from_str(text.trim_start_matches('\u{feff}')).map(Self).map_err(|_| "must be JSON".into())
    }
}

impl Display for ReleaseRules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// An extension's settings.
#[derive(Clone, PartialEq)]
pub struct JsonObject(pub Json);

impl Text for JsonObject {
    fn vet(text: &str) -> Result<(), String> {
        steady_core::json::refuse_repeated_keys(text)
    }

    fn is_complete(&self) -> bool {
        false
    }
}

impl FromStr for JsonObject {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let json = serde_json::from_str(text.trim_start_matches('\u{feff}')).ok().filter(Json::is_object);
        json.map(Self).ok_or_else(|| "must be a JSON object".into())
    }
}

impl Display for JsonObject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A certificate and its key, as Key Vault takes them: PEM with LF line ends, or a PFX in one line of base64.
#[derive(Clone, PartialEq)]
pub struct CertificateFile(String);

const PEM_START: &str = "-----BEGIN ";

impl CertificateFile {
    pub fn is_pem(&self) -> bool {
        self.0.contains(PEM_START)
    }
}

impl Text for CertificateFile {}

impl FromStr for CertificateFile {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim_start_matches('\u{feff}');
        let decoded = text.parse::<Base64>();
        let pem = decoded.as_ref().map_or_else(|_| text.into(), |Base64(bytes)| files::decode(bytes));
        match decoded {
            _ if pem.contains(PEM_START) => {
                Ok(Self(pem.trim().lines().flat_map(|line| [line.trim(), "\n"]).collect()))
            }
            Ok(pfx) => Ok(Self(pfx.to_string())),
            Err(_) => Err("must be the text of a PEM file, or a PFX file in base64".into()),
        }
    }
}

impl Display for CertificateFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
