//! The formats that AWS's part of the schema names.

use std::fmt::{self, Display};
use std::net::Ipv6Addr;
use std::str::FromStr;

use aws_lc_rs::digest;
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use steady_core::format::{Base64, Text, checked_string, hex, is_made_of, serde_as_text};

pub use super::policy::{OptionalPolicy, PolicyDocument};

/// A string that keeps its spelling, with what makes it valid and what makes two the same.
macro_rules! spelt {
    ($(#[$doc:meta])* $name:ident, $valid:expr, $expected:expr, $same:expr) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq)]
        pub struct $name(String);

        impl Text for $name {
            fn same(&self, other: &Self) -> bool {
                let same: fn(&str, &str) -> bool = $same;
                same(&self.0, &other.0)
            }
        }

        checked_string!($name, str::to_owned, $valid, $expected);

        serde_as_text!($name);
    };
}

/// The name in an ARN such as `arn:aws:iam::1:role/path/name`. A bare name is its own.
pub fn last_part(text: &str) -> &str {
    text.rsplit('/').next().unwrap_or(text)
}

spelt!(
    IamName,
    |text| is_made_of(text, 128, "+=,.@_-"),
    "must be a name, not an ARN: up to 128 letters, digits and `+=,.@_-`",
    str::eq_ignore_ascii_case
);
spelt!(
    RoleName,
    |text| is_made_of(text, 64, "+=,.@_-"),
    "must be a role's name, not an ARN: up to 64 letters, digits and `+=,.@_-`",
    str::eq_ignore_ascii_case
);
spelt!(
    IamPath,
    |text| text.starts_with('/') && text.ends_with('/') && text.chars().all(|c| c.is_ascii_graphic()),
    "must begin and end with `/`, and have no spaces",
    str::eq
);
spelt!(
    /// The ARN of something in IAM, whose names ignore case.
    Arn,
    |text| ArnParts::of(text).is_some(),
    "must be an ARN such as `arn:aws:iam::123456789012:policy/name`",
    str::eq_ignore_ascii_case
);
spelt!(
    AliasName,
    |text| is_made_of(text, 256, "/_-")
        && text.strip_prefix("alias/").is_some_and(|own| !own.is_empty() && !own.starts_with("aws/")),
    "must be `alias/` and then letters, digits and `/_-`, and not begin with `alias/aws/`",
    str::eq
);
spelt!(
    /// A KMS key's ID, ARN or alias.
    KeyReference,
    |text| is_made_of(text, 2048, ":/_-"),
    "must be a key's ID or ARN",
    |a, b| [a, b].map(|text| text.rsplit(":key/").next()).windows(2).all(|ids| ids[0] == ids[1])
);
spelt!(
    SecretName,
    |text| is_made_of(text, 512, "/_+=.@-"),
    "must be up to 512 letters, digits and `/_+=.@-`",
    str::eq
);
spelt!(
    SecretArn,
    |text| ArnParts::of(text).is_some_and(|arn| arn.resource.starts_with("secret:")),
    "must be a secret's whole ARN, such as `arn:aws:secretsmanager:eu-west-1:123456789012:secret:app-AbCdEf`",
    str::eq
);
spelt!(Ipv6Address, |text| text.parse::<Ipv6Addr>().is_ok(), "must be an IPv6 address", |a, b| a
    .parse::<Ipv6Addr>()
    == b.parse::<Ipv6Addr>());
spelt!(
    /// It counts only by being there.
    Presence,
    |_| true,
    "",
    |_, _| true
);
spelt!(
    Price,
    |text| text.parse::<f64>().is_ok_and(f64::is_finite),
    "must be a price such as `0.05`",
    |a, b| a.parse::<f64>() == b.parse::<f64>()
);
spelt!(
    /// What a user gives as `userData`: the script, or as the established provider has it, the
    /// script in base64. That provider's state may hold a SHA-1 hash instead.
    UserData,
    |_| true,
    "",
    |a, b| script(a) == script(b) || sha1(&script(a)) == b || sha1(&script(b)) == a
);

fn script(text: &str) -> Vec<u8> {
    BASE64_STANDARD.decode(text.replace(['\r', '\n'], "")).unwrap_or_else(|_| text.into())
}

fn sha1(bytes: &[u8]) -> String {
    hex(digest::digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, bytes).as_ref())
}

impl UserData {
    pub fn encoded(&self) -> Base64 {
        Base64(script(&self.0))
    }

    /// `None` for binary data.
    pub fn decode(data: &Base64) -> Option<Self> {
        let text = String::from_utf8(data.0.clone()).ok()?;
        // A script that looks like base64 has to be written in base64.
        Some(Self(if script(&text) == data.0 { text } else { data.to_string() }))
    }
}

pub struct ArnParts<'a> {
    pub partition: &'a str,
    pub region: &'a str,
    pub account: &'a str,
    pub resource: &'a str,
}

impl<'a> ArnParts<'a> {
    pub fn of(text: &'a str) -> Option<Self> {
        let ["arn", partition, _, region, account, resource] = text.splitn(6, ':').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        (!partition.is_empty() && !resource.is_empty()).then_some(Self {
            partition,
            region,
            account,
            resource,
        })
    }
}

/// A value that has one spelling, however it was given.
macro_rules! normalised {
    ($(#[$doc:meta])* $name:ident($inner:ty), $parse:expr, $expected:literal) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq)]
        pub struct $name(pub(super) $inner);

        impl Text for $name {}

        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                let parse: fn(String) -> Option<$inner> = $parse;
                parse(text.trim().to_ascii_lowercase()).map(Self).ok_or_else(|| $expected.into())
            }
        }

        impl Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        serde_as_text!($name);
    };
}

normalised!(
    /// It becomes part of a host name.
    AwsRegion(String),
    |text| (is_made_of(&text, 63, "-") && text.contains('-') && text.ends_with(|c: char| c.is_ascii_digit()))
        .then_some(text),
    "must be a region such as `eu-west-1`"
);
normalised!(Flag(bool), |text| text.parse().ok(), "must be `true` or `false`");
normalised!(Moment(Timestamp), |text| text.parse().ok(), "must be a time such as `2030-01-31T00:00:00Z`");

#[cfg(test)]
mod tests {
    use steady_core::format::Format;

    use super::*;

    #[test]
    fn user_data_equals_its_base64_and_its_hash() {
        let same = Format::of::<UserData>().same;
        assert!(same("echo hi\n", "ZWNobyBoaQo="));
        assert!(same("a9993e364706816aba3e25717850c26c9cd0d89d", "abc"));
        assert!(!same("echo hi\n", "echo hi"));
        let looks_encoded = Base64(b"true".to_vec());
        assert_eq!(UserData::decode(&looks_encoded).unwrap().encoded().0, looks_encoded.0);
    }

    #[test]
    fn a_region_cannot_redirect_a_request() {
        assert_eq!(" EU-West-1 ".parse::<AwsRegion>().unwrap().to_string(), "eu-west-1");
        for wrong in ["example.com/us-east-1", "a@b-1", "us-east-1a", ""] {
            assert!(wrong.parse::<AwsRegion>().is_err(), "{wrong}");
        }
    }
}
