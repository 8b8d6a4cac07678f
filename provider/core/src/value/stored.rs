//! Properties as `pulumi stack export --show-secrets` writes them, and `pulumi stack import` reads them.

use serde_json::{Map, Value as Json, json};

use super::{Object, Path, Properties, SecretPaths, Value};
use crate::error::{Error, Result};

/// The key whose value says what kind of special object this is.
pub const SIGNATURE: &str = "4dabf18193072939515e22adb298388d";
pub const SECRET: &str = "1b47061264138c4ac30d75fd1eb44270";

/// A secret's value, as JSON text.
const PLAINTEXT: &str = "plaintext";

impl Properties {
    pub fn from_stored(stored: &Map<String, Json>) -> Result<Self> {
        let mut secrets = SecretPaths::default();
        Ok(Self { values: read_members(stored, &Path::default(), &mut secrets)?, secrets })
    }

    pub fn to_stored(&self) -> Result<Json> {
        write_members(&self.values, &Path::default(), &self.secrets)
    }
}

fn read_members(members: &Map<String, Json>, at: &Path, secrets: &mut SecretPaths) -> Result<Object> {
    members.iter().map(|(key, member)| Ok((key.clone(), read(member, &at.key(key), secrets)?))).collect()
}

fn read(stored: &Json, at: &Path, secrets: &mut SecretPaths) -> Result<Value> {
    match stored {
        Json::Object(_) if stored[SIGNATURE] == SECRET => {
            secrets.insert(at);
            let inner = stored[PLAINTEXT].as_str().and_then(|text| serde_json::from_str(text).ok());
            let unread =
                || Error::permanent(format!("the secret in `{}` cannot be read", secrets.visible(at)));
            read(&inner.ok_or_else(unread)?, at, secrets)
        }
        Json::Object(members) => read_members(members, at, secrets).map(Value::Object),
        Json::Array(items) => {
            let items = items.iter().enumerate().map(|(index, item)| read(item, &at.index(index), secrets));
            items.collect::<Result<_>>().map(Value::List)
        }
        plain => Ok(plain.clone().into()),
    }
}

fn write_members(members: &Object, at: &Path, secrets: &SecretPaths) -> Result<Json> {
    members.iter().map(|(key, member)| Ok((key.clone(), write(member, &at.key(key), secrets)?))).collect()
}

/// No secret is inside a list: it would have made the whole list one.
fn write(value: &Value, at: &Path, secrets: &SecretPaths) -> Result<Json> {
    let whole = || value.to_json().ok_or_else(|| Error::bug("an unknown value cannot be stored"));
    match value {
        _ if secrets.contains(at) => Ok(json!({ SIGNATURE: SECRET, PLAINTEXT: whole()?.to_string() })),
        Value::Object(members) => write_members(members, at, secrets),
        _ => whole(),
    }
}
