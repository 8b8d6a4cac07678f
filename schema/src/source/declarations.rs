//! The TOML in which the schema is written. `schema/README.md` describes it.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::Rules;

pub type Declared = IndexMap<String, PropertyDecl>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct File {
    pub package: Option<PackageDecl>,
    pub config: Declared,
    pub resources: IndexMap<String, ResourceDecl>,
    pub functions: IndexMap<String, FunctionDecl>,
    pub types: IndexMap<String, TypeDecl>,
    pub enums: IndexMap<String, EnumDecl>,
    /// Properties that several declarations of one module share.
    pub groups: IndexMap<String, Declared>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PackageDecl {
    pub name: String,
    pub description: String,
    pub keywords: Vec<String>,
    pub provider: String,
    pub language: IndexMap<String, Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ResourceDecl {
    pub description: String,
    pub incumbent: Option<String>,
    #[serde(default)]
    pub older_incumbents: Vec<String>,
    pub imports: Vec<String>,
    pub delete: String,
    #[serde(default)]
    pub permissions: IndexMap<String, Vec<String>>,
    #[serde(default)]
    pub unsupported: IndexMap<String, String>,
    #[serde(default)]
    pub irreplaceable: bool,
    #[serde(default)]
    pub unnamed: bool,
    #[serde(default)]
    pub name_outlives_delete: bool,
    #[serde(default)]
    pub versioned_id: bool,
    pub example: Map<String, Value>,
    #[serde(default)]
    pub inputs: Members,
    #[serde(default)]
    pub outputs: Members,
    pub list: Option<Members>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FunctionDecl {
    pub description: String,
    #[serde(default)]
    pub offline: bool,
    #[serde(default)]
    pub permissions: IndexMap<String, Vec<String>>,
    pub example: Map<String, Value>,
    #[serde(default)]
    pub inputs: Members,
    pub outputs: Members,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TypeDecl {
    pub description: String,
    pub properties: Members,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EnumDecl {
    pub description: String,
    pub values: Vec<String>,
}

/// Properties, after those of the groups that `include` names.
#[derive(Default, Deserialize)]
pub struct Members {
    #[serde(default)]
    pub include: Vec<String>,
    #[serde(flatten)]
    pub own: Declared,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PropertyDecl {
    #[serde(rename = "type")]
    pub ty: String,
    pub description: String,
    #[serde(default)]
    pub required: bool,
    pub default: Option<Value>,
    #[serde(default)]
    pub secret: bool,
    /// Whatever else is declared: the fields of [`Rules`].
    #[serde(flatten)]
    rules: Map<String, Value>,
}

impl PropertyDecl {
    pub fn rules(&self) -> Result<Rules, serde_json::Error> {
        serde_json::from_value(Value::Object(self.rules.clone()))
    }
}
