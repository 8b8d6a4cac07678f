//! The proto3 JSON mapping, and query parameters.

use std::collections::BTreeMap;
use std::time::Duration;

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use jiff::Timestamp;
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use super::enums::Enum;
use super::error::{Error, Result, require};
use crate::message::{Request, Response, json_response};

/// The map fields. Their keys and values are the user's, so no rule for fields applies to them.
const MAPS: [&str; 7] = [
    "additionalTrustBundles",
    "annotations",
    "attributeMapping",
    "caPools",
    "labels",
    "tags",
    "versionAliases",
];

/// Serde would also read a list into a struct, so lists are allowed only where they belong.
const REPEATED: &[&str] = &[
    "allowedAccessReasons",
    "allowedAudiences",
    "attestationRules",
    "auditConfigs",
    "auditLogConfigs",
    "bindings",
    "caviumCerts",
    "delegates",
    "exemptedMembers",
    "googleCardCerts",
    "googlePartitionCerts",
    "includedPermissions",
    "intermediateCas",
    "members",
    "permissions",
    "replicas",
    "scope",
    "topics",
    "trustAnchors",
];

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// A request's parameters and body. A handler reads what its route takes, then calls `body` or
/// `no_body`, which refuse whatever is left.
pub struct Input<'a> {
    request: &'a Request,
    parameters: BTreeMap<String, &'a str>,
    numeric_enums: bool,
}

impl<'a> Input<'a> {
    pub fn new(request: &'a Request) -> Result<Self> {
        let mut parameters = BTreeMap::new();
        for (name, value) in &request.query {
            let repeated = parameters.insert(camel_case(name), value.as_str()).is_some();
            require(!repeated, format!("The query parameter '{name}' is given more than once."))?;
        }
        for without_effect in ["prettyPrint", "$prettyPrint", "quotaUser", "$.xgafv"] {
            parameters.remove(without_effect);
        }
        let numeric_enums = match parameters.remove("$alt").or_else(|| parameters.remove("alt")) {
            None | Some("json") => false,
            Some("json;enum-encoding=int") => true,
            Some(other) => return Err(invalid_value("alt", other)),
        };
        Ok(Self { request, parameters, numeric_enums })
    }

    /// Empty if absent, as in proto3.
    pub fn text(&mut self, name: &str) -> &'a str {
        self.parameters.remove(name).unwrap_or_default()
    }

    /// A number or a boolean.
    pub fn scalar<T: std::str::FromStr + Default>(&mut self, name: &str) -> Result<T> {
        let Some(text) = self.parameters.remove(name) else { return Ok(T::default()) };
        text.to_ascii_lowercase().parse().map_err(|_| invalid_value(name, text))
    }

    pub fn enumeration<T: DeserializeOwned>(&mut self, name: &str) -> Result<Option<T>> {
        let text = self.parameters.remove(name).map_or(Value::Null, Value::from);
        serde_json::from_value(normalize_field(name, text)?)
            .map_err(|error| Error::invalid(error.to_string()))
    }

    pub fn body<T: DeserializeOwned>(&self) -> Result<T> {
        self.no_more_parameters()?;
        let invalid =
            |why: &dyn std::fmt::Display| Error::invalid(format!("Invalid JSON payload received. {why}"));
        if self.request.body.is_empty() {
            return serde_json::from_value(Map::new().into()).map_err(|error| invalid(&error));
        }
        if self.request.form().is_some() {
            return Err(invalid(&"The content type is that of a form."));
        }
        let message = serde_json::from_slice(&self.request.body).map_err(|error| invalid(&error))?;
        serde_path_to_error::deserialize(normalize_message(message)?).map_err(|error| invalid(&error))
    }

    pub fn no_body(&self) -> Result<()> {
        self.no_more_parameters()?;
        require(self.request.body.is_empty(), format!("A {} request takes no body.", self.request.method))
    }

    fn no_more_parameters(&self) -> Result<()> {
        self.parameters.keys().next().map_or(Ok(()), |name| {
            Err(Error::invalid(format!(
                "Invalid JSON payload received. Unknown name \"{name}\": Cannot bind query parameter."
            )))
        })
    }

    pub fn reply(&self, mut message: Value) -> Response {
        finish(&mut message, self.numeric_enums);
        json_response(200, &message)
    }
}

fn invalid_value(name: &str, value: impl std::fmt::Display) -> Error {
    Error::invalid(format!("Invalid value at '{name}': {value}"))
}

pub fn camel_case(name: &str) -> String {
    let mut words = name.split('_');
    let mut camel = words.next().unwrap_or_default().to_owned();
    for word in words {
        let mut letters = word.chars();
        camel.push(letters.next().map_or('_', |first| first.to_ascii_uppercase()));
        camel.extend(letters);
    }
    camel
}

/// Reduces the spellings that proto3 accepts to one: camelCase fields, enums by name, no nulls.
fn normalize_message(message: Map<String, Value>) -> Result<Value> {
    let mut normal = Map::new();
    for (name, value) in message {
        let name = camel_case(&name);
        let value = match value {
            Value::Array(items) if REPEATED.contains(&name.as_str()) => {
                items.into_iter().map(|item| normalize_field(&name, item)).collect::<Result<_>>()?
            }
            value => normalize_field(&name, value)?,
        };
        require(!normal.contains_key(&name), format!("The field '{name}' is given more than once."))?;
        if !value.is_null() {
            normal.insert(name, value);
        }
    }
    Ok(normal.into())
}

fn normalize_field(name: &str, value: Value) -> Result<Value> {
    match (Enum::of_field(name), value) {
        (_, Value::Null) => Ok(Value::Null),
        (_, Value::Array(_)) => Err(invalid_value(name, "the field is not repeated")),
        (Some(values), value) => match values.name(&as_text(&value)) {
            Some(known) if known == values.unspecified && !REPEATED.contains(&name) => Ok(Value::Null),
            Some(known) => Ok(known.into()),
            None => Err(invalid_value(name, value)),
        },
        (None, Value::Object(message)) if !MAPS.contains(&name) => normalize_message(message),
        (None, value) => Ok(value),
    }
}

/// A string without its quotes, or any other value as JSON.
pub fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Leaves out default values, and writes enums as numbers if asked to.
fn finish(value: &mut Value, numeric_enums: bool) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| finish(item, numeric_enums)),
        Value::Object(message) => message.retain(|name, value| {
            if MAPS.contains(&name.as_str()) {
                let entries = value.as_object_mut().into_iter().flat_map(Map::values_mut);
                entries.for_each(|entry| finish(entry, numeric_enums));
                return value.as_object().is_some_and(|labels| !labels.is_empty());
            }
            finish(value, numeric_enums);
            if numeric_enums && let Some(values) = Enum::of_field(name) {
                number_enum(&values, value);
            }
            !is_default(value)
        }),
        _ => {}
    }
}

fn number_enum(values: &Enum, value: &mut Value) {
    if let Value::Array(items) = value {
        items.iter_mut().for_each(|item| number_enum(values, item));
    } else if let Some(number) = value.as_str().and_then(|name| values.number(name)) {
        *value = number.into();
    }
}

fn is_default(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_i64() == Some(0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(_) => false,
    }
}

/// Proto3 writes 0, 3, 6 or 9 decimals.
fn decimals(nanoseconds: u32) -> usize {
    [(1_000_000_000, 0), (1_000_000, 3), (1000, 6)]
        .into_iter()
        .find_map(|(unit, decimals)| nanoseconds.is_multiple_of(unit).then_some(decimals))
        .unwrap_or(9)
}

pub fn time(time: Timestamp) -> String {
    format!("{time:.0$}", decimals(time.subsec_nanosecond().unsigned_abs()))
}

pub fn duration(duration: Duration) -> String {
    let fraction = format!("{:09}", duration.subsec_nanos());
    match &fraction[..decimals(duration.subsec_nanos())] {
        "" => format!("{}s", duration.as_secs()),
        fraction => format!("{}.{fraction}s", duration.as_secs()),
    }
}

pub fn bytes(bytes: impl AsRef<[u8]>) -> String {
    BASE64.encode(bytes)
}

fn parse_with<'de, D: Deserializer<'de>, T>(
    deserializer: D,
    expected: &str,
    parse: impl FnOnce(&str) -> Option<T>,
) -> Result<T, D::Error> {
    parse(&String::deserialize(deserializer)?).ok_or_else(|| D::Error::custom(format!("expected {expected}")))
}

/// A message with no fields.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Empty {}

/// A `google.protobuf.Duration`. No field of these APIs takes a negative one.
pub struct Seconds(pub Duration);

impl<'de> Deserialize<'de> for Seconds {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        parse_with(deserializer, "a duration such as \"3.5s\"", |text| {
            let number = text.strip_suffix('s')?;
            let (whole, fraction) = number.split_once('.').unwrap_or((number, "0"));
            let digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
            if !digits(whole) || !digits(fraction) || fraction.len() > 9 {
                return None;
            }
            Some(Self(Duration::new(whole.parse().ok()?, format!("{fraction:0<9}").parse().ok()?)))
        })
    }
}

/// A `google.protobuf.Timestamp`.
pub struct Time(pub Timestamp);

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        parse_with(deserializer, "an RFC 3339 time", |text| {
            // Jiff also reads forms that RFC 3339 lacks, such as a time without seconds.
            let shaped = matches!(text.as_bytes().get(10..17), Some([b'T', _, _, b':', _, _, b':']));
            text.parse().ok().filter(|_| shaped && !text.contains(['[', ','])).map(Self)
        })
    }
}

/// Bytes, in either base64 alphabet, padded or not.
#[derive(Default)]
pub struct Binary(pub Vec<u8>);

impl<'de> Deserialize<'de> for Binary {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        parse_with(deserializer, "base64", |text| {
            BASE64.decode(text.replace('-', "+").replace('_', "/")).ok().map(Self)
        })
    }
}

/// An integer, as a number or in a string.
#[derive(Default)]
pub struct Integer(pub i64);

impl<'de> Deserialize<'de> for Integer {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = as_text(&Value::deserialize(deserializer)?);
        text.parse().map(Self).map_err(|_| D::Error::custom("expected an integer"))
    }
}
