//! Policy documents, compared by meaning.

use std::fmt::{self, Display};
use std::str::FromStr;

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value as Json, json};
use steady_core::format::{Text, serde_as_text};

use super::formats::ArnParts;

const VERSION: &str = "Version";

/// What AWS writes into a document that has none.
const DEFAULT_VERSION: &str = "2008-10-17";

#[derive(Clone, PartialEq)]
pub struct PolicyDocument {
    text: String,
    pub(super) members: Map<String, Json>,
}

serde_as_text!(PolicyDocument);

impl Default for PolicyDocument {
    fn default() -> Self {
        Self { text: "{}".into(), members: Map::new() }
    }
}

impl PolicyDocument {
    /// As AWS takes it: beginning with the brace, with `Version` first, and in Latin-1.
    pub fn to_wire(&self) -> String {
        let escaped = |c: char| match u8::try_from(c) {
            Ok(_) => c.to_string(),
            Err(_) => c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect(),
        };
        self.with_version_first().chars().map(escaped).collect()
    }

    /// IAM's older parser refuses some documents that have it later, and the engine sorts an
    /// object's members.
    fn with_version_first(&self) -> String {
        let Some(version) = self.members.get(VERSION).filter(|_| !self.begins_with_version()) else {
            return trimmed(&self.text).into();
        };
        let mut members = Map::from_iter([(VERSION.into(), version.clone())]);
        members.extend(self.members.clone());
        Json::Object(members).to_string()
    }

    fn begins_with_version(&self) -> bool {
        self.members.keys().next().is_some_and(|name| name == VERSION)
    }

    /// Reads a document in one of IAM's replies.
    pub fn percent_encoded<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        percent_decode_str(&String::deserialize(deserializer)?)
            .decode_utf8_lossy()
            .parse()
            .map_err(serde::de::Error::custom)
    }

    pub fn statements(&self) -> &[Json] {
        self.members.get("Statement").map(items).unwrap_or_default()
    }

    /// The accounts, roles and users among the principals.
    pub fn principals(&self) -> impl Iterator<Item = &str> {
        let named = self.statements().iter().flat_map(|it| [&it["Principal"], &it["NotPrincipal"]]);
        named.flat_map(|by_type| items(&by_type["AWS"])).filter_map(Json::as_str)
    }

    fn meaning(&self) -> Json {
        let mut members = self.members.clone();
        members.insert("Statement".into(), set(self.statements().iter().map(statement)));
        members.entry(VERSION).or_insert(DEFAULT_VERSION.into());
        without_blanks(members)
    }
}

fn trimmed(text: &str) -> &str {
    text.trim_start_matches('\u{feff}').trim()
}

/// One value stands for a list of one.
fn items(value: &Json) -> &[Json] {
    match value {
        Json::Array(items) => items,
        Json::Null => &[],
        one => std::slice::from_ref(one),
    }
}

fn set(values: impl Iterator<Item = Json>) -> Json {
    let mut values: Vec<_> = values.collect();
    values.sort_by_cached_key(Json::to_string);
    values.dedup();
    values.into()
}

fn without_blanks(mut members: Map<String, Json>) -> Json {
    members
        .retain(|_, value| !(value.is_null() || value == "" || *value == json!([]) || *value == json!({})));
    members.sort_keys();
    members.into()
}

fn each_member(value: &Json, convert: impl Fn(&str, &Json) -> Json) -> Json {
    let Some(members) = value.as_object() else { return value.clone() };
    without_blanks(members.iter().map(|(key, member)| (key.clone(), convert(key, member))).collect())
}

fn strings(value: &Json, convert: fn(&str) -> String) -> Json {
    set(items(value)
        .iter()
        .map(|item| item.as_str().map_or_else(|| item.to_string().into(), |s| convert(s).into())))
}

fn statement(statement: &Json) -> Json {
    each_member(statement, |key, value| match key {
        "Effect" => value.as_str().map(str::to_ascii_lowercase).into(),
        "Action" | "NotAction" | "Resource" | "NotResource" => strings(value, str::to_owned),
        "Principal" | "NotPrincipal" => each_member(value, |_, names| strings(names, principal)),
        // An empty list of values is a condition that never holds, and not the lack of one.
        "Condition" => {
            each_member(value, |_, tests| each_member(tests, |_, it| json!([strings(it, str::to_owned)])))
        }
        _ => value.clone(),
    })
}

/// AWS stores an account's number as the ARN of its root, and a role or user in its own case.
fn principal(given: &str) -> String {
    match ArnParts::of(given) {
        Some(arn) if arn.resource == "root" => arn.account.into(),
        Some(arn) if arn.resource.starts_with("role/") || arn.resource.starts_with("user/") => {
            given.to_ascii_lowercase()
        }
        _ => given.into(),
    }
}

impl Text for PolicyDocument {
    fn vet(text: &str) -> Result<(), String> {
        steady_core::json::refuse_repeated_keys(text)
    }

    fn same(&self, other: &Self) -> bool {
        self.meaning() == other.meaning()
    }
}

impl FromStr for PolicyDocument {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match serde_json::from_str(trimmed(text)) {
            Ok(Json::Object(members)) => Ok(Self { text: text.to_owned(), members }),
            Ok(_) => Err("must be a JSON object".into()),
            Err(error) => {
                Err(format!("must be JSON, but is not at line {}, column {}", error.line(), error.column()))
            }
        }
    }
}

impl Display for PolicyDocument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// A policy, or `{}` for none.
#[derive(Clone, PartialEq)]
pub struct OptionalPolicy(pub Option<PolicyDocument>);

serde_as_text!(OptionalPolicy);

impl Text for OptionalPolicy {
    fn same(&self, other: &Self) -> bool {
        self.0.as_ref().zip(other.0.as_ref()).map_or(self == other, |(one, other)| one.same(other))
    }
}

impl FromStr for OptionalPolicy {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_none = serde_json::from_str::<serde_json::Value>(text).is_ok_and(|json| json == json!({}));
        (!is_none).then(|| text.parse()).transpose().map(Self)
    }
}

impl Display for OptionalPolicy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.clone().unwrap_or_default().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use steady_core::format::Format;

    use super::*;

    fn same(a: Json, b: Json) -> bool {
        let [a, b] = [a, b].map(|statement| json!({"Statement": statement}));
        (Format::of::<PolicyDocument>().same)(&a.to_string(), &format!("\u{feff} {b:#}\r\n"))
    }

    #[test]
    fn what_aws_treats_alike_is_the_same() {
        for (a, b) in [
            (json!({"Action": "a"}), json!([{"Action": ["a"]}])),
            (json!([{"Sid": "1"}, {"Sid": "2"}]), json!([{"Sid": "2"}, {"Sid": "1"}])),
            (
                json!({"NotResource": ["a", "b"], "Effect": "allow"}),
                json!({"Effect": "Allow", "NotResource": ["b", "a"]}),
            ),
            (json!({"Sid": "", "Resource": [], "Action": "a"}), json!({"Action": "a"})),
            (
                json!({"Condition": {"Bool": {"k": true, "n": [5]}}}),
                json!({"Condition": {"Bool": {"n": "5", "k": "true"}}}),
            ),
            (
                json!({"Principal": {"AWS": "123"}}),
                json!({"Principal": {"AWS": ["arn:aws-cn:iam::123:root"]}}),
            ),
        ] {
            assert!(same(a.clone(), b.clone()), "{a} and {b}");
        }
    }

    #[test]
    fn a_document_goes_out_with_its_version_first_and_in_latin_1() {
        let sent = |text: &str| text.parse::<PolicyDocument>().unwrap().to_wire();
        assert_eq!(
            sent(r#"{"Id": "é\u65e5🙂", "Version": "1"}"#),
            r#"{"Version":"1","Id":"é\u65e5\ud83d\ude42"}"#
        );
        assert_eq!(sent(r#" {"Version": "1", "Id": "a"}"#), r#"{"Version": "1", "Id": "a"}"#);
    }

    #[test]
    fn what_may_matter_differs() {
        for (a, b) in [
            (json!({"Action": "s3:Get"}), json!({"Action": "s3:get"})),
            (json!({"Action": "a"}), json!({"NotAction": "a"})),
            (json!({"Sid": "1"}), json!({"Sid": "2"})),
            (json!({"Principal": "*"}), json!({"Principal": {"AWS": "*"}})),
            (
                json!({"Principal": {"AWS": "AROAEXAMPLE"}}),
                json!({"Principal": {"AWS": "arn:aws:iam::1:role/a"}}),
            ),
            (json!({"Condition": {"StringEquals": {"k": []}}}), json!({})),
            (json!({"Condition": {"StringEquals": {"k": ""}}}), json!({})),
        ] {
            assert!(!same(a.clone(), b.clone()), "{a} and {b}");
        }
    }
}
