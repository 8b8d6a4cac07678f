//! The parts of Pulumi's package schema that steady reads and writes.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::rules::{Language, Manual, Rules, is_default};
use crate::{SchemaError, Type, distant_enums};

pub type Properties = IndexMap<String, Property>;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Package {
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub version: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub keywords: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default", rename = "pluginDownloadURL")]
    pub plugin_download_url: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub language: IndexMap<String, Value>,
    #[serde(default)]
    pub config: Config,
    #[serde(default)]
    pub provider: Resource,
    #[serde(default)]
    pub resources: IndexMap<String, Resource>,
    #[serde(default)]
    pub functions: IndexMap<String, Function>,
    #[serde(default)]
    pub types: IndexMap<String, NamedType>,
}

impl Package {
    pub fn parse(json: &str) -> Result<Self, SchemaError> {
        let json = json.strip_prefix('\u{feff}').unwrap_or(json);
        let mut reader = serde_json::Deserializer::from_str(json);
        let mut package = serde_path_to_error::deserialize(&mut reader)
            .map_err(|error| SchemaError::new(error.path(), error.inner()))?;
        reader.end().map_err(|error| SchemaError::new(".", error))?;
        distant_enums::restore(&mut package);
        Ok(package)
    }

    /// The text of `schema.json`.
    pub fn to_json(&self) -> Result<String, SchemaError> {
        let mut package = self.clone();
        distant_enums::hide(&mut package);
        let json = serde_json::to_string_pretty(&package).map_err(|error| SchemaError::new(".", error));
        Ok(json? + "\n")
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Config {
    #[serde(default)]
    pub variables: Properties,
    /// Pulumi calls the list of required settings `defaults`.
    #[serde(default, skip_serializing_if = "is_default", rename = "defaults")]
    pub required: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Resource {
    #[serde(skip_serializing_if = "is_default")]
    pub description: String,
    #[serde(skip_serializing_if = "is_default")]
    pub deprecation_message: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub aliases: Vec<Alias>,
    #[serde(skip_serializing_if = "is_default")]
    pub input_properties: Properties,
    #[serde(skip_serializing_if = "is_default")]
    pub required_inputs: Vec<String>,
    /// The outputs.
    #[serde(skip_serializing_if = "is_default")]
    pub properties: Properties,
    #[serde(skip_serializing_if = "is_default")]
    pub required: Vec<String>,
    /// The extra arguments of `.get()`.
    #[serde(skip_serializing_if = "is_default")]
    pub state_inputs: Option<ObjectType>,
    /// The query of the List call; absent when the resource cannot be listed.
    #[serde(skip_serializing_if = "is_default")]
    pub list_inputs: Option<ObjectType>,
    #[serde(skip_serializing_if = "is_default")]
    pub language: Language<Manual>,
}

impl Resource {
    /// The names of the inputs and outputs that have a rule.
    pub fn having(&self, rule: fn(&Rules) -> bool) -> Vec<&str> {
        let outputs = self.properties.iter().filter(|(name, _)| !self.input_properties.contains_key(*name));
        let all = self.input_properties.iter().chain(outputs);
        all.filter(|(_, property)| rule(property.rules())).map(|(name, _)| name.as_str()).collect()
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Alias {
    #[serde(rename = "type")]
    pub token: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Function {
    #[serde(skip_serializing_if = "is_default")]
    pub description: String,
    #[serde(skip_serializing_if = "is_default")]
    pub deprecation_message: Option<String>,
    pub inputs: ObjectType,
    pub outputs: ObjectType,
    #[serde(skip_serializing_if = "is_default")]
    pub language: Language<Manual>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ObjectType {
    #[serde(skip_serializing_if = "is_default")]
    pub properties: Properties,
    #[serde(skip_serializing_if = "is_default")]
    pub required: Vec<String>,
}

/// An entry of `types`: an object, or an enum when it has `values`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NamedType {
    /// `object`, or the type of an enum's values.
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(skip_serializing_if = "is_default")]
    pub description: String,
    #[serde(skip_serializing_if = "is_default")]
    pub properties: Properties,
    #[serde(skip_serializing_if = "is_default")]
    pub required: Vec<String>,
    #[serde(skip_serializing_if = "is_default", rename = "enum")]
    pub values: Vec<EnumValue>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct EnumValue {
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: Option<String>,
    pub value: Value,
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Property {
    #[serde(flatten)]
    pub ty: Type,
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub deprecation_message: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub default: Option<Value>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub default_info: Option<DefaultInfo>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub secret: bool,
    /// The input takes no `Output`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub plain: bool,
    /// Makes an SDK pass the `replaceOnChanges` option. steady decides in Diff instead.
    #[serde(default, skip_serializing_if = "is_default")]
    pub replace_on_changes: bool,
    /// For documentation; the provider goes by [`Rules::change`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub will_replace_on_changes: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub language: Language<Rules>,
}

impl Property {
    pub fn rules(&self) -> &Rules {
        &self.language.steady
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct DefaultInfo {
    #[serde(default)]
    pub environment: Vec<String>,
}
