//! Strings with a meaning. A property's `format` names a type that implements [`Text`].

use std::fmt::{self, Display};
use std::str::FromStr;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use jiff::SignedDuration;
use url::Url;

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Parsing says what is expected and never quotes the text, which may be secret.
pub trait Text: FromStr<Err = String> + Display + PartialEq {
    fn same(&self, other: &Self) -> bool {
        self == other
    }

    /// Whether this is already what the cloud will report.
    fn is_complete(&self) -> bool {
        true
    }

    /// Refuses in a program what parsing has to accept from a cloud or from an old state.
    fn vet(_text: &str) -> Result<(), String> {
        Ok(())
    }

    /// Whether a text, valid or not, holds a credential. It is then a secret, declared so or not.
    fn is_secret(_text: &str) -> bool {
        false
    }
}

/// A [`Text`] type, for code that knows it only by name.
#[derive(Clone, Copy)]
pub struct Format {
    pub type_name: fn() -> &'static str,
    pub validate: fn(&str) -> Result<(), String>,
    pub same: fn(&str, &str) -> bool,
    /// How the output will be spelt, if that follows from the input alone.
    pub output: fn(&str) -> Option<String>,
    pub is_secret: fn(&str) -> bool,
}

impl Format {
    pub const fn of<T: Text>() -> Self {
        Self {
            type_name: std::any::type_name::<T>,
            validate: |text| text.parse::<T>().and_then(|_| T::vet(text)),
            same: |a, b| a == b || matches!((a.parse::<T>(), b.parse::<T>()), (Ok(a), Ok(b)) if a.same(&b)),
            output: |text| text.parse().ok().filter(T::is_complete).map(|value| value.to_string()),
            is_secret: T::is_secret,
        }
    }
}

/// Serialises types as their text.
#[macro_export]
macro_rules! serde_as_text {
    ($($ty:ty),+) => {$(
        impl serde::Serialize for $ty {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $ty {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    )+};
}
pub use serde_as_text;

/// Gives a struct that wraps a `String` its parsing and display. `$valid` sees what `$normal` made.
#[macro_export]
macro_rules! checked_string {
    ($name:ident, $normal:expr, $valid:expr, $expected:expr) => {
        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> std::result::Result<Self, String> {
                let (normal, valid): (fn(&str) -> String, fn(&str) -> bool) = ($normal, $valid);
                Some(normal(text)).filter(|text| valid(text)).map(Self).ok_or_else(|| $expected.into())
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(&self.0)
            }
        }
    };
}
pub use checked_string;

/// Whether a text has from 1 to `longest` ASCII letters, digits and marks of `punctuation`.
pub fn is_made_of(text: &str, longest: usize, punctuation: &str) -> bool {
    (1..=longest).contains(&text.len())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

serde_as_text!(Base64, Endpoint, Timeout);

/// Bytes, read from either alphabet of base64, with or without padding and line breaks.
#[derive(Clone, Default, PartialEq)]
pub struct Base64(pub Vec<u8>);

impl Text for Base64 {}

impl FromStr for Base64 {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.split_whitespace().collect::<String>().replace('-', "+").replace('_', "/");
        STANDARD_NO_PAD.decode(text.trim_end_matches('=')).map(Self).map_err(|_| "must be base64".into())
    }
}

impl Display for Base64 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&STANDARD.encode(&self.0))
    }
}

/// The base URL of an API. Its path ends in a slash.
#[derive(Debug, Clone, PartialEq)]
pub struct Endpoint(Url);

impl Endpoint {
    pub fn url(&self) -> &Url {
        &self.0
    }
}

impl Text for Endpoint {}

impl FromStr for Endpoint {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let plain = |url: &Url| {
            let credentials = !url.username().is_empty() || url.password().is_some();
            matches!(url.scheme(), "http" | "https")
                && !credentials
                && url.query().is_none()
                && url.fragment().is_none()
        };
        let mut url = Url::parse(text)
            .ok()
            .filter(plain)
            .ok_or("must be an http or https URL with no login or query")?;
        url.set_path(&format!("{}/", url.path().trim_end_matches('/')));
        Ok(Self(url))
    }
}

impl Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A positive duration such as `90s` or `1m30s`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Timeout(pub Duration);

impl Text for Timeout {}

impl FromStr for Timeout {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let duration = text.trim().parse::<SignedDuration>().ok().filter(SignedDuration::is_positive);
        Ok(Self(duration.ok_or("must be a positive duration such as `30s` or `2m`")?.unsigned_abs()))
    }
}

impl Display for Timeout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#}", SignedDuration::try_from(self.0).unwrap_or(SignedDuration::MAX))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timeout_is_printed_without_rounding() {
        for text in ["1m30.5s", "500us"] {
            let timeout: Timeout = text.parse().unwrap();
            assert_eq!(timeout.to_string().parse(), Ok(timeout));
        }
    }
}
