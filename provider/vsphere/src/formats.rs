//! vSphere's strings with a meaning.

use std::fmt::{self, Display};
use std::str::FromStr;

use steady_core::format::{Endpoint, Text, checked_string, serde_as_text};
use url::Url;
use uuid::Uuid;

pub use crate::checksum::Checksum;

serde_as_text!(VcenterAddress, ContentId, ItemType, FileSource, Checksum, Machine, PublisherUrl, Thumbprint);

/// A host, which is reached over https unless the text says otherwise.
#[derive(Debug, Clone, PartialEq)]
pub struct VcenterAddress(pub Url);

impl Text for VcenterAddress {}

impl FromStr for VcenterAddress {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let scheme = if text.contains("://") { "" } else { "https://" };
        let url = format!("{scheme}{text}").parse::<Endpoint>().ok().map(|endpoint| endpoint.url().clone());
        // What people copy from a browser or from govc's settings.
        let mut url = url
            .filter(|url| matches!(url.path(), "/" | "/sdk/" | "/ui/"))
            .ok_or("must be a host name or address, with a port if it is not 443")?;
        url.set_path("");
        Ok(Self(url))
    }
}

impl Display for VcenterAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.origin().ascii_serialization())
    }
}

/// The ID of a library or an item.
#[derive(Debug, Clone, PartialEq)]
pub struct ContentId(String);

impl Text for ContentId {}

impl FromStr for ContentId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let id = text.trim().to_ascii_lowercase();
        match !id.is_empty() && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
            true => Ok(Self(id)),
            false => Err("must be the UUID that vCenter gave the object".into()),
        }
    }
}

impl Display for ContentId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum ItemType {
    Ovf,
    Iso,
    VmTemplate,
    /// vCenter may or may not keep the word.
    File(String),
}

impl Default for ItemType {
    fn default() -> Self {
        Self::File("file".into())
    }
}

impl Text for ItemType {
    fn same(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other)
    }

    fn is_complete(&self) -> bool {
        !matches!(self, Self::File(_))
    }
}

impl FromStr for ItemType {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Ok(match text.trim().to_lowercase().as_str() {
            "ovf" => Self::Ovf,
            "iso" => Self::Iso,
            "vm-template" => Self::VmTemplate,
            "" => Self::default(),
            other => Self::File(other.into()),
        })
    }
}

impl Display for ItemType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Ovf => "ovf",
            Self::Iso => "iso",
            Self::VmTemplate => "vm-template",
            Self::File(word) => word,
        })
    }
}

/// Where an item's content comes from. Its text may hold credentials.
#[derive(Clone)]
pub struct FileSource {
    text: String,
    pub place: Place,
}

#[derive(Clone, PartialEq)]
pub enum Place {
    Web(Url),
    Local(String),
    /// A `ds://` address, which only vCenter can read.
    Datastore(Url),
}

/// A parameter of this length is taken for a token, whatever its name.
const TOKEN_LENGTH: usize = 24;
const CREDENTIAL_WORDS: [&str; 7] = ["auth", "credential", "key", "pass", "secret", "sig", "token"];

impl Text for FileSource {
    fn is_secret(text: &str) -> bool {
        let Ok(url) = Url::parse(text) else { return text.contains("://") && text.contains(['@', '?']) };
        let is_credential = |parameter: &str| {
            let name = parameter.split('=').next().unwrap_or_default().to_ascii_lowercase();
            parameter.len() >= TOKEN_LENGTH || CREDENTIAL_WORDS.iter().any(|word| name.contains(word))
        };
        url.authority().contains('@') || url.query().is_some_and(|query| query.split('&').any(is_credential))
    }
}

impl PartialEq for FileSource {
    fn eq(&self, other: &Self) -> bool {
        self.place == other.place
    }
}

impl FromStr for FileSource {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (text, problem) = (text.trim().to_owned(), "must be an http or https URL, or a local path");
        if !text.contains("://") && !text.is_empty() {
            return Ok(Self { place: Place::Local(text.clone()), text });
        }
        let url = Url::parse(&text).map_err(|_| problem)?;
        let place = match url.scheme() {
            "http" | "https" => Place::Web(url),
            "ds" => Place::Datastore(url),
            "file" => Place::Local(url.to_file_path().map_err(|()| problem)?.to_string_lossy().into_owned()),
            _ => return Err(problem.into()),
        };
        Ok(Self { text, place })
    }
}

impl Display for FileSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// The address of a published library, which vCenter may give back in another spelling.
#[derive(Debug, Clone, PartialEq)]
pub struct PublisherUrl(String);

impl Text for PublisherUrl {
    fn same(&self, other: &Self) -> bool {
        self == other || Url::parse(&self.0).is_ok_and(|url| Url::parse(&other.0) == Ok(url))
    }
}

// vCenter is the judge of it.
checked_string!(PublisherUrl, str::to_owned, |_| true, "");

/// The digest of a certificate, as vCenter writes it.
#[derive(Debug, Clone, PartialEq)]
pub struct Thumbprint(String);

impl Text for Thumbprint {}

checked_string!(
    Thumbprint,
    |text| {
        let digits: Vec<_> =
            text.to_ascii_uppercase().chars().filter(|c| *c != ':' && !c.is_whitespace()).collect();
        digits.chunks(2).map(String::from_iter).collect::<Vec<_>>().join(":")
    },
    |text| {
        let is_byte = |pair: &str| pair.len() == 2 && pair.chars().all(|c| c.is_ascii_hexdigit());
        matches!(text.split(':').count(), 20 | 32) && text.split(':').all(is_byte)
    },
    "must be the SHA-1 or SHA-256 thumbprint of a certificate in hex, such as `0A:1B:…`"
);

/// A virtual machine.
#[derive(Debug, Clone, PartialEq)]
pub enum Machine {
    /// The BIOS UUID.
    Uuid(Uuid),
    /// Such as `vm-42`.
    Id(String),
}

impl Text for Machine {}

impl FromStr for Machine {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().to_ascii_lowercase();
        if text.strip_prefix("vm-").is_some_and(|number| number.parse::<u64>().is_ok()) {
            return Ok(Self::Id(text));
        }
        text.parse()
            .map(Self::Uuid)
            .map_err(|_| "must be a virtual machine's UUID, or its ID, such as `vm-42`".into())
    }
}

impl Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Uuid(uuid) => uuid.fmt(f),
            Self::Id(id) => f.write_str(id),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_is_secret_if_it_holds_a_credential() {
        for (text, secret) in [
            ("https://me:pw@a.example/a.ova", true),
            ("https://t0ken@a.example/a.ova", true),
            ("https://a.example/a.ova?v=2&X-Amz-Signature=1", true),
            ("https://a.example/a.ova?h=0123456789abcdef0123456789", true),
            ("https://me:p/w@a.example/a.ova", true),
            ("https://a.example/a@2.ova?version=2", false),
            ("images/a@2.ova", false),
        ] {
            assert_eq!(FileSource::is_secret(text), secret, "{text}");
        }
    }

    #[test]
    fn a_server_may_be_written_as_people_copy_it() {
        for text in ["vc.example", " VC.example:443 ", "https://vc.example/", "https://vc.example/sdk"] {
            assert_eq!(text.parse::<VcenterAddress>().unwrap().to_string(), "https://vc.example");
        }
        for text in ["", "user:pw@vc.example", "ftp://vc.example", "vc.example/folder"] {
            assert!(text.parse::<VcenterAddress>().is_err(), "{text}");
        }
    }
}
