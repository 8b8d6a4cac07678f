//! Pulumi's encoding of values in protobuf Structs.

use std::collections::HashMap;

use pbjson_types::value::Kind;
use pbjson_types::{ListValue, Struct};
use prost::Message;

use crate::error::{Error, Result};
use crate::value::{Object, Path, Properties, SECRET, SIGNATURE, SecretPaths, Value};

/// Far above real inputs, and below the depth at which protobuf decoders give up.
pub const MAX_DEPTH: usize = 20;
pub const MAX_BYTES: usize = 16 << 20;

const RESOURCE_REFERENCE: &str = "5cf8f73096256a8f31e491e813e4eb8e";

/// The unknown string, which may stand for any type.
const UNKNOWN: &str = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";
/// The unknown boolean, number, array, object, asset and archive.
const OTHER_UNKNOWNS: [&str; 6] = [
    "1c4a061d-8072-4f0a-a4cb-0ff528b18fe7",
    "3eeb2bf0-c639-47a8-9e75-3b44932eb421",
    "6a19a0b0-7e62-4c92-b797-7f8e31da9cc2",
    "dd056dcd-154b-4c76-9bd3-c8f88648b5ff",
    "030794c1-ac77-496b-92df-f27374a8bd58",
    "e48ece36-62e2-4504-bad9-02848725956a",
];

type Fields = HashMap<String, pbjson_types::Value>;

pub fn decode(wire: Option<Struct>) -> Result<Properties> {
    let wire = wire.unwrap_or_default();
    if wire.encoded_len() > MAX_BYTES {
        return Err(Error::permanent(format!("the properties are larger than {} MiB", MAX_BYTES >> 20)));
    }
    let mut secrets = SecretPaths::default();
    let values = decode_fields(wire.fields, &Path::default(), &mut secrets)?;
    Ok(Properties { values, secrets })
}

fn decode_fields(fields: Fields, at: &Path, secrets: &mut SecretPaths) -> Result<Object> {
    let decode = |(key, field): (String, pbjson_types::Value)| {
        let value = decode_value(field.kind, &at.key(&key), secrets)?;
        Ok((key, value))
    };
    fields.into_iter().map(decode).collect()
}

fn decode_value(kind: Option<Kind>, at: &Path, secrets: &mut SecretPaths) -> Result<Value> {
    if at.steps().len() > MAX_DEPTH {
        let name = at.top().unwrap_or_default();
        return Err(Error::permanent(format!("`{name}` is nested more than {MAX_DEPTH} levels deep")));
    }
    Ok(match kind {
        None | Some(Kind::NullValue(_)) => Value::Null,
        Some(Kind::BoolValue(flag)) => Value::Bool(flag),
        Some(Kind::NumberValue(number)) => Value::Number(number),
        Some(Kind::StringValue(text)) if text == UNKNOWN || OTHER_UNKNOWNS.contains(&text.as_str()) => {
            Value::Unknown
        }
        Some(Kind::StringValue(text)) => Value::String(text),
        Some(Kind::ListValue(list)) => {
            let items = list.values.into_iter().enumerate();
            Value::List(
                items
                    .map(|(i, item)| decode_value(item.kind, &at.index(i), secrets))
                    .collect::<Result<_>>()?,
            )
        }
        Some(Kind::StructValue(Struct { mut fields })) => {
            match fields.get(SIGNATURE).and_then(|s| s.kind.as_ref()) {
                Some(Kind::StringValue(signature)) if signature == SECRET => {
                    secrets.insert(at);
                    decode_value(fields.remove("value").and_then(|value| value.kind), at, secrets)?
                }
                // A resource given for a string stands for its ID, which is empty until it is known.
                Some(Kind::StringValue(signature)) if signature == RESOURCE_REFERENCE => {
                    match decode_value(
                        fields.remove("id").or(fields.remove("urn")).and_then(|id| id.kind),
                        at,
                        secrets,
                    )? {
                        Value::String(id) if id.is_empty() => Value::Unknown,
                        id => id,
                    }
                }
                _ => Value::Object(decode_fields(fields, at, secrets)?),
            }
        }
    })
}

pub fn encode(properties: Properties) -> Struct {
    encode_fields(properties.values, &Path::default(), &properties.secrets)
}

fn encode_fields(members: Object, at: &Path, secrets: &SecretPaths) -> Struct {
    let encode = |(key, member): (String, Value)| {
        let field = encode_value(member, &at.key(&key), secrets);
        (key, field)
    };
    Struct { fields: members.into_iter().map(encode).collect() }
}

fn encode_value(value: Value, at: &Path, secrets: &SecretPaths) -> pbjson_types::Value {
    let kind = match value {
        value if secrets.contains(at) => {
            let inner = encode_value(value, at, &SecretPaths::default());
            Kind::StructValue(Struct {
                fields: Fields::from([(SIGNATURE.into(), SECRET.into()), ("value".into(), inner)]),
            })
        }
        Value::Null => Kind::NullValue(0),
        Value::Unknown => Kind::StringValue(UNKNOWN.into()),
        Value::Bool(flag) => Kind::BoolValue(flag),
        Value::Number(number) => Kind::NumberValue(number),
        Value::String(text) => Kind::StringValue(text),
        Value::List(items) => {
            let items =
                items.into_iter().enumerate().map(|(i, item)| encode_value(item, &at.index(i), secrets));
            Kind::ListValue(ListValue { values: items.collect() })
        }
        Value::Object(members) => Kind::StructValue(encode_fields(members, at, secrets)),
    };
    pbjson_types::Value { kind: Some(kind) }
}
