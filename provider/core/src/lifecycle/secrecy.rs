//! Keeps secrets secret: the engine does not, beyond top-level inputs that come back by name.

use steady_schema::{Properties as Declarations, Shape, Type};

use super::{INTERNAL_PREFIX, Schema};
use crate::context::Reporter;
use crate::value::{Object, Path, Properties, SecretPaths, SecretTexts, Step, Value};

impl Schema {
    /// Takes in values from the engine: adds the secrets that the schema declares, and keeps all
    /// of them out of what the call says.
    pub(super) fn admit(
        self,
        declared: &Declarations,
        mut given: Properties,
        report: &Reporter,
    ) -> Properties {
        self.find_secrets(declared, &given.values, &Path::default(), &mut given.secrets);
        report.conceal(declared.keys().flat_map(|name| given.secret_texts(name)));
        given
    }

    /// Marks as secret whatever the schema declares so, whatever is secret at the same path in
    /// `inputs`, and any other output that repeats a secret input.
    pub(super) fn protect(self, declared: &Declarations, values: Object, inputs: &Properties) -> Properties {
        let mut secrets = inputs.secrets.clone();
        self.find_secrets(declared, &values, &Path::default(), &mut secrets);

        let mut texts = SecretTexts::default();
        texts.extend(inputs.values.keys().flat_map(|name| inputs.secret_texts(name)));
        for (name, value) in &values {
            let repeats = || value.descendants().filter_map(Value::as_str).any(|text| texts.occur_in(text));
            if !inputs.values.contains_key(name) && repeats() {
                secrets.insert(&Path::of(name));
            }
        }
        Properties { values, secrets }
    }

    pub(super) fn find_secrets(
        self,
        declared: &Declarations,
        values: &Object,
        at: &Path,
        found: &mut SecretPaths,
    ) {
        for (name, property) in declared {
            match values.get(name) {
                Some(Value::String(text)) if self.format(property).is_some_and(|it| (it.is_secret)(text)) => {
                    found.insert(&at.key(name));
                }
                Some(_) if property.secret => found.insert(&at.key(name)),
                Some(value @ (Value::List(_) | Value::Object(_))) => {
                    self.find_secrets_in(&property.ty, value, &at.key(name), found)
                }
                _ => {}
            }
        }
    }

    fn find_secrets_in(self, ty: &Type, value: &Value, at: &Path, found: &mut SecretPaths) {
        match (self.package.shape(ty), value) {
            // It is about to become one string.
            (_, Value::Object(_)) if ty.is_document() => found.widen_to(at),
            (Shape::Object(_, named), Value::Object(members)) => {
                self.find_secrets(&named.properties, members, at, found)
            }
            (Shape::Map(item), Value::Object(entries)) => {
                entries
                    .iter()
                    .for_each(|(key, entry)| self.find_secrets_in(item, entry, &at.key(key), found));
            }
            (Shape::List(item), Value::List(items)) => {
                items
                    .iter()
                    .enumerate()
                    .for_each(|(i, entry)| self.find_secrets_in(item, entry, &at.index(i), found));
            }
            _ => {}
        }
    }
}

/// The outputs that show an entry of a secret setting, such as a default tag.
pub(super) fn repeating_settings(outputs: &Object, settings: &Properties) -> SecretPaths {
    fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
        value.descendants().filter_map(Value::as_object).flatten().filter(|(_, it)| it.as_str().is_some())
    }
    let mut secret = Vec::new();
    for path in settings.secrets.iter() {
        let Some(value) = path.find(&settings.values) else { continue };
        secret.extend(entries(value));
        if let [_, .., Step::Key(key)] = path.steps() {
            secret.push((key, value));
        }
    }
    let mut found = SecretPaths::default();
    for (name, value) in outputs.iter().filter(|(name, _)| !name.starts_with(INTERNAL_PREFIX)) {
        if entries(value).any(|entry| secret.contains(&entry)) {
            found.insert(&Path::of(name));
        }
    }
    found
}

/// Logs the declared properties, without their secrets. An undeclared one may be a misspelt secret.
pub(super) fn log(what: &str, declared: &Declarations, properties: &Properties, report: &Reporter) {
    fn shown(value: &Value, at: &Path, secrets: &SecretPaths) -> serde_json::Value {
        match value {
            _ if secrets.contains(at) => "[secret]".into(),
            Value::Object(members) => members
                .iter()
                .map(|(key, member)| (key.clone(), shown(member, &at.key(key), secrets)))
                .collect(),
            other => other.to_json().unwrap_or("[unknown]".into()),
        }
    }
    if tracing::enabled!(tracing::Level::DEBUG) {
        let mut values = properties.values.clone();
        values.retain(|name, _| declared.contains_key(name));
        let json = shown(&Value::Object(values), &Path::default(), &properties.secrets);
        tracing::debug!("{what} {}", report.redact(json));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::lifecycle::fixture::{fixture, object};

    #[test]
    fn outputs_are_secret_by_declaration_by_path_and_by_content() {
        let (schema, resource) = fixture();
        let mut inputs = Properties::from(object(json!({"tags": {"a": "hunter2", "b": "open"}})));
        inputs.secrets.insert(&"tags.a".parse().unwrap());
        let outputs = json!({
            "tags": {"a": "hunter2", "b": "open"}, "names": ["x/hunter2/y"], "id": "open",
            "disk": {"password": "p", "size": 1}, "disks": [{"password": "p"}],
        });
        let protected = schema.protect(&resource.input_properties, object(outputs), &inputs);
        let secrets: Vec<_> = protected.secrets.iter().map(Path::to_string).collect();
        assert_eq!(secrets, ["disk.password", "disks", "names", "tags.a"]);
    }
}
