//! The formats that Azure's properties declare.

mod documents;

use std::fmt::{self, Display};
use std::net::Ipv4Addr;
use std::str::FromStr;

use jiff::{Span, Timestamp};
use serde::{Deserialize, Serialize};
use steady_core::format::{Text, checked_string, is_made_of, serde_as_text};

pub use self::documents::{CertificateFile, JsonObject, ReleaseRules};

/// Text whose case means nothing. A program's is checked by `$valid`, and the cloud's is taken as
/// it comes. Both go through `$normal`.
macro_rules! caseless {
    ($(#[$doc:meta])* $name:ident, $normal:expr, $valid:expr, $expected:literal $(, $extra:item)?) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Serialize, Deserialize)]
        #[serde(from = "String")]
        pub struct $name(String);

        impl Text for $name { $($extra)? }

        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                self.0.to_lowercase() == other.0.to_lowercase()
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self($normal(text.trim()))
            }
        }

        impl From<String> for $name {
            fn from(text: String) -> Self {
                text.as_str().into()
            }
        }

        checked_string!($name, |text| $name::from(text).0, $valid, $expected);
    };
}

/// The same, with punctuation only inside.
fn is_name(text: &str, longest: usize, punctuation: &str) -> bool {
    is_made_of(text, longest, punctuation) && text.trim_matches(|c| punctuation.contains(c)) == text
}

fn is_ip_rule(text: &str) -> bool {
    let (address, length) = text.split_once('/').unwrap_or((text, "32"));
    address.parse::<Ipv4Addr>().is_ok() && length.parse::<u8>().is_ok_and(|length| length <= 32)
}

/// A period's months and its seconds, which cannot be converted into each other.
fn length(period: &str) -> Option<(i64, i64)> {
    let span: Span = period.parse().ok()?;
    let days = i64::from(span.get_weeks()) * 7 + i64::from(span.get_days());
    let minutes = (days * 24 + i64::from(span.get_hours())) * 60 + span.get_minutes();
    Some((i64::from(span.get_years()) * 12 + i64::from(span.get_months()), minutes * 60 + span.get_seconds()))
}

caseless!(
    GroupName,
    str::to_owned,
    |text: &str| {
        (1..=90).contains(&text.chars().count())
            && text.chars().all(|c| c.is_alphanumeric() || "_-.()".contains(c))
            && !text.ends_with('.')
    },
    "must be 1 to 90 letters, digits and `_-.()`, and not end in a dot"
);
caseless!(
    VaultName,
    str::to_owned,
    |text: &str| is_name(text, 24, "-")
        && text.len() >= 3
        && text.starts_with(char::is_alphabetic)
        && !text.contains("--"),
    "must be 3 to 24 letters, digits and single hyphens, begin with a letter and not end in a hyphen"
);
caseless!(
    /// The name of a secret, key or certificate, or of one of its versions.
    VaultItemName,
    str::to_owned,
    |text: &str| is_made_of(text, 127, "-"),
    "must be 1 to 127 letters, digits and hyphens"
);
caseless!(
    GalleryName,
    str::to_owned,
    |text: &str| is_name(text, 80, "_."),
    "must be 1 to 80 letters and digits, with `_` and `.` between them but no hyphen"
);
caseless!(
    GalleryImageName,
    str::to_owned,
    |text: &str| is_name(text, 80, "_.-"),
    "must be 1 to 80 letters and digits, with `_`, `.` and `-` between them"
);
caseless!(
    ImageVersionName,
    str::to_owned,
    |text: &str| is_made_of(text, 32, ".")
        && text.split('.').map(|part| part.parse::<i32>().is_ok()).eq([true; 3]),
    "must be three numbers, such as `1.0.0`"
);
caseless!(
    Guid,
    str::to_ascii_lowercase,
    |text: &str| text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text.chars().all(|c| c.is_ascii_hexdigit() || c == '-'),
    "must be a GUID"
);
caseless!(
    /// `West US` is `westus`.
    AzureRegion,
    |text: &str| text.replace(' ', "").to_ascii_lowercase(),
    |text: &str| is_made_of(text, 63, ""),
    "must be a region such as `westeurope` or `West Europe`"
);
caseless!(
    IpRule,
    |text: &str| text.trim_end_matches("/32").to_owned(),
    is_ip_rule,
    "must be an IPv4 address, or a range such as `203.0.113.0/24`"
);
caseless!(
    /// A period in ISO 8601.
    Period,
    str::to_ascii_uppercase,
    |text: &str| text.starts_with('P') && text.parse::<Span>().is_ok(),
    "must be a period in ISO 8601, such as `P90D`",
    fn same(&self, other: &Self) -> bool {
        length(&self.0) == length(&other.0)
    }
);
caseless!(
    /// The ID of a resource that is only referred to. It comes back in any case.
    ForeignId,
    str::to_owned,
    |text: &str| text.starts_with('/'),
    "must be a resource ID, such as `/subscriptions/...`",
    fn is_complete(&self) -> bool {
        false
    }
);

caseless!(
    /// The name of a managed identity, or of one of its credentials.
    IdentityName,
    str::to_owned,
    |text: &str| is_made_of(text, 128, "-_") && text.len() >= 3 && text.starts_with(char::is_alphanumeric),
    "must be 3 to 128 letters, digits, `-` and `_`, and begin with a letter or a digit"
);
caseless!(
    /// The name of a scale set, of an extension, or of an extension's publisher or type.
    ComputeName,
    str::to_owned,
    |text: &str| is_made_of(text, 260, "_.-() ") && text.contains(char::is_alphanumeric),
    "must be letters, digits, spaces and `_.-()`"
);
caseless!(
    AzureRoleName,
    str::to_owned,
    |text: &str| (1..=512).contains(&text.chars().count()),
    "must be 1 to 512 characters",
    fn is_complete(&self) -> bool {
        false
    }
);
caseless!(
    RoleAction,
    str::to_owned,
    |text: &str| text.matches('*').count() <= 1,
    "must be an action such as `Microsoft.KeyVault/vaults/read`, with at most one `*`",
    fn is_complete(&self) -> bool {
        false
    }
);

serde_as_text!(AzureDate, DistinguishedName);

/// A certificate's subject. Key Vault may change the spaces between its parts.
#[derive(Clone)]
pub struct DistinguishedName(pub String);

impl Text for DistinguishedName {
    fn is_complete(&self) -> bool {
        false
    }
}

impl PartialEq for DistinguishedName {
    fn eq(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|name| name.0.split([',', '=']).map(str::trim));
        ours.eq(theirs)
    }
}

impl FromStr for DistinguishedName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Ok(Self(text.into()))
    }
}

impl Display for DistinguishedName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A time, to the second.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct AzureDate(Timestamp);

impl AzureDate {
    pub fn from_second(second: i64) -> Option<Self> {
        Timestamp::from_second(second).ok().map(Self)
    }

    pub fn time(self) -> Timestamp {
        self.0
    }

    pub fn as_second(self) -> i64 {
        self.0.as_second()
    }
}

impl Text for AzureDate {}

impl FromStr for AzureDate {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let date = text.trim().parse::<Timestamp>().ok().and_then(|date| Self::from_second(date.as_second()));
        date.ok_or_else(|| "must be a time in RFC 3339, such as `2030-01-31T12:00:00Z`".into())
    }
}

impl Display for AzureDate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use steady_core::format::Format;

    use super::*;

    #[test]
    fn spellings_of_one_thing_are_the_same() {
        assert!((Format::of::<AzureRegion>().same)("West US 2", "westus2"));
        assert!((Format::of::<GroupName>().same)("Équipe", "éQUIPE"));
        assert!((Format::of::<IpRule>().same)("203.0.113.7", "203.0.113.7/32"));
        assert!((Format::of::<AzureDate>().same)("2030-01-01T01:00:00.5+01:00", "2030-01-01T00:00:00Z"));
        assert!((Format::of::<ReleaseRules>().same)(r#"{"a": 1, "b": 2}"#, r#"{"b":2,"a":1}"#));
    }

    #[test]
    fn a_name_cannot_leave_its_place_in_a_url() {
        for text in ["", "..", "a/b", "a?b", "a%2Fb", "a@b", "a:1"] {
            assert!(text.parse::<GroupName>().is_err() && text.parse::<VaultName>().is_err(), "{text}");
            assert!(
                text.parse::<VaultItemName>().is_err() && text.parse::<GalleryImageName>().is_err(),
                "{text}"
            );
        }
    }
}
