//! Finds a repeated key in JSON text. Parsers keep one of the two, which can make a policy grant more.

use std::collections::HashSet;
use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};

/// How the problem's text begins.
pub const REPEATS_A_KEY: &str = "repeats a key";

/// Text that is not JSON passes: its parser says so.
pub fn refuse_repeated_keys(text: &str) -> Result<(), String> {
    match serde_json::from_str::<Distinct>(text.trim_start_matches('\u{feff}').trim()) {
        Err(error) if error.is_data() => Err(format!(
            "{REPEATS_A_KEY} at line {}, column {}, and only one of the two would count. Merge them",
            error.line(),
            error.column()
        )),
        _ => Ok(()),
    }
}

/// Any JSON value whose objects have distinct keys.
struct Distinct;

impl<'de> Deserialize<'de> for Distinct {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

macro_rules! accept {
    ($($method:ident($($ty:ty)?)),+) => {$(
        fn $method<E: Error>(self $(, _: $ty)?) -> Result<Self, E> {
            Ok(self)
        }
    )+};
}

impl<'de> Visitor<'de> for Distinct {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    accept!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self, A::Error> {
        let mut seen = HashSet::new();
        while let Some(key) = members.next_key::<String>()? {
            if !seen.insert(key) {
                return Err(A::Error::custom(REPEATS_A_KEY));
            }
            members.next_value::<Self>()?;
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_repeated_only_within_one_object_and_in_any_spelling() {
        assert_eq!(refuse_repeated_keys(r#"{"a": [{"a": null}, {"a": -1.5, "A": true}], "b": 1}"#), Ok(()));
        let problem = refuse_repeated_keys("\u{feff}{\"a\": [{\"b\": 1,\n\"\\u0062\": 1}]}").unwrap_err();
        assert!(problem.starts_with("repeats a key at line 2, column 8"), "{problem}");
    }
}
