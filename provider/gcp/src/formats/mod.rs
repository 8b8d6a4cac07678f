//! The formats that Google's properties declare. Whatever ends up in a URL's path is parsed
//! here, so that it can hold nothing but itself.

pub mod iam;
pub mod kms;
pub mod names;

use std::fmt::{self, Display};
use std::str::FromStr;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value as Json;
use steady_core::error::{Error, Result};
use steady_core::format::{Endpoint, Text, checked_string, is_made_of, serde_as_text};

pub use self::iam::{Member, Role};
pub use self::kms::{CryptoKeyRef, KeyRingRef};
pub use self::names::{AccountRef, SecretRef};

serde_as_text!(ProjectId, Location, KmsId, Seconds);
serde_as_text!(ServiceAccountId, UniverseDomain);
serde_as_text!(PoolId, RoleId, AccountId, SecretId, Time, KeySet);

/// A name with a fixed alphabet, which `$valid` checks after `$normal` has been applied.
macro_rules! identifier {
    ($(#[$doc:meta])* $name:ident, $normal:expr, $valid:expr, $expected:literal) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, Hash)]
        pub struct $name(String);

        impl Text for $name {}

        checked_string!($name, |text| $normal(text.trim()), $valid, $expected);
    };
}

identifier!(
    /// A project's ID or number, perhaps with a domain in front: `example.com:app`.
    ProjectId,
    |text: &str| text.trim_start_matches("projects/").to_ascii_lowercase(),
    |text: &str| is_made_of(text, 255, "-.:") && text.starts_with(|c: char| c.is_ascii_alphanumeric()),
    "must be a project's ID or number"
);
identifier!(
    Location,
    str::to_ascii_lowercase,
    |text: &str| is_made_of(text, 63, "-"),
    "must be a location such as `global`, `us` or `europe-west1`"
);
identifier!(
    /// The last part of a ring's or key's name.
    KmsId,
    str::to_owned,
    |text: &str| is_made_of(text, 63, "-_"),
    "must be 1 to 63 letters, digits, `_` and `-`"
);

identifier!(
    /// A service account's address or number, which may be given as its full name.
    ServiceAccountId,
    |text: &str| text.trim_start_matches(ServiceAccountId::COLLECTION).to_ascii_lowercase(),
    |text: &str| is_made_of(text, 255, "-_.@") && (text.contains('@') || text.parse::<u128>().is_ok()),
    "must be a service account's e-mail address"
);
identifier!(
    UniverseDomain,
    str::to_ascii_lowercase,
    |text: &str| text.len() < 200 && text.split('.').all(|label| is_made_of(label, 63, "-")),
    "must be a domain such as `googleapis.com`"
);

identifier!(
    /// The last part of a pool's or a provider's name.
    PoolId,
    str::to_owned,
    |text: &str| is_lower_case(text, 4, 32) && !text.starts_with("gcp-"),
    "must be 4 to 32 lower-case letters, digits and `-`, and not begin with `gcp-`"
);
identifier!(
    RoleId,
    str::to_owned,
    |text: &str| text.len() >= 3 && is_made_of(text, 64, "_."),
    "must be 3 to 64 letters, digits, `_` and `.`"
);
identifier!(
    AccountId,
    str::to_owned,
    |text: &str| is_lower_case(text, 6, 30) && text.starts_with(char::is_alphabetic) && !text.ends_with('-'),
    "must be 6 to 30 lower-case letters, digits and `-`, with a letter first and no `-` last"
);
identifier!(
    SecretId,
    str::to_owned,
    |text: &str| is_made_of(text, 255, "-_"),
    "must be 1 to 255 letters, digits, `_` and `-`"
);

fn is_lower_case(text: &str, shortest: usize, longest: usize) -> bool {
    text.len() >= shortest && is_made_of(text, longest, "-") && !text.contains(char::is_uppercase)
}

impl ServiceAccountId {
    pub const COLLECTION: &str = "projects/-/serviceAccounts/";
}

impl UniverseDomain {
    /// An ID names its own project, so only the server can be the wrong one. Google's regional
    /// and private endpoints are all the same server.
    pub fn server_at(&self, endpoint: &Endpoint) -> String {
        let url = endpoint.url();
        let is_googles = url
            .host_str()
            .and_then(|host| host.strip_suffix(&self.0))
            .is_some_and(|rest| rest.ends_with('.'));
        if is_googles { &self.0 } else { url.authority() }.into()
    }

    /// Where a service is, unless a setting says otherwise.
    pub fn endpoint(&self, service: &str, custom: Option<&Endpoint>) -> Result<Endpoint> {
        let standard = || format!("https://{service}.{self}/v1/").parse();
        custom.cloned().map_or_else(standard, Ok).map_err(|_: String| {
            Error::permanent(format!("`gcpUniverseDomain` is not a domain that can hold {service}.{self}"))
        })
    }
}

/// A duration as Google's APIs write it: seconds with up to nine decimals, then `s`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Seconds(pub Duration);

impl Text for Seconds {}

impl FromStr for Seconds {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = || {
            let number = text.trim().strip_suffix(['s', 'S'])?;
            let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
            if fraction.len() > 9 || !whole.chars().chain(fraction.chars()).all(|c| c.is_ascii_digit()) {
                return None;
            }
            Some(Duration::new(whole.parse().ok()?, format!("{fraction:0<9}").parse().ok()?))
        };
        parse()
            .map(Self)
            .ok_or_else(|| "must be a number of seconds followed by `s`, such as `86400s`".into())
    }
}

impl Display for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let number = format!("{}.{:09}", self.0.as_secs(), self.0.subsec_nanos());
        write!(f, "{}s", number.trim_end_matches('0').trim_end_matches('.'))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub struct Time(pub Timestamp);

impl Text for Time {}

impl FromStr for Time {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.trim().parse().map(Self).map_err(|_| "must be a time such as `2030-01-31T12:00:00Z`".into())
    }
}

impl Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// An issuer's public keys. Google lays the JSON out anew.
#[derive(Clone, PartialEq)]
pub struct KeySet(Json);

impl Text for KeySet {}

impl FromStr for KeySet {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut keys: Json =
            serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|_| "must be JSON")?;
        keys.sort_all_objects();
        Ok(Self(keys))
    }
}

impl Display for KeySet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seconds_are_read_by_meaning() {
        for (text, canonical) in
            [("86400.0s", "86400s"), (" 100S ", "100s"), ("0s", "0s"), ("1.050s", "1.05s")]
        {
            assert_eq!(text.parse::<Seconds>().unwrap().to_string(), canonical);
        }
        for text in
            ["", "s", "86400", "24h", "-1s", "+1s", "1e3s", ".5s", "1.0000000001s", "99999999999999999999s"]
        {
            assert!(text.parse::<Seconds>().is_err(), "{text}");
        }
    }
}
