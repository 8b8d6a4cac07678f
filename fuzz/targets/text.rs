//! Paths, URNs, names and formats: what parses must print as text that means the same.
#![no_main]

use std::fmt::{Debug, Display};
use std::str::{FromStr};

use steady_core::format::{Endpoint, Timeout};
use steady_gcp::formats::{CryptoKeyRef, KeyRingRef, KmsId, Location, Member, ProjectId, Role, Seconds, ServiceAccountId, UniverseDomain};
use steady_gcp::formats::kms::{split_version};
use steady_core::urn::{Urn};
use steady_core::value::{Path};

fn round_trip<T: FromStr + Display + Debug + PartialEq>(text: &str) -> Option<String> {
    let parsed: T = text.parse().ok()?;
    let printed = parsed.to_string();
    assert_eq!(printed.parse().ok(), Some(parsed), "{text:?} prints as {printed:?}");
    Some(printed)
}

/// A name goes into a URL as it is, so it must not be able to address anything else.
fn name<T: FromStr + Display + Debug + PartialEq>(text: &str) {
    if let Some(printed) = round_trip::<T>(text) {
        assert!(printed.chars().all(|c| c.is_ascii_alphanumeric() || "/-_.:".contains(c)), "{printed:?}");
        assert!(printed.split('/').all(|part| !["", ".", ".."].contains(&part)), "{printed:?}");
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    round_trip::<Path>(text);
    round_trip::<Urn>(text);
    round_trip::<Seconds>(text);
    round_trip::<Endpoint>(text);
    round_trip::<Timeout>(text);
    name::<ProjectId>(text);
    name::<Location>(text);
    name::<KmsId>(text);
    name::<KeyRingRef>(text);
    name::<CryptoKeyRef>(text);
    name::<UniverseDomain>(text);
    round_trip::<ServiceAccountId>(text);
    round_trip::<Member>(text);
    round_trip::<Role>(text);
    split_version(text);
});
