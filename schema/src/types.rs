//! The type of a property.

use serde::{Deserialize, Serialize};

use crate::rules::is_default;
use crate::{NamedType, Package};

const LOCAL_TYPES: &str = "#/types/";
const BUILT_IN: [(&str, Type); 4] = [
    ("pulumi.json#/Any", Type::Any),
    ("pulumi.json#/Json", Type::Json),
    ("pulumi.json#/Asset", Type::Asset),
    ("pulumi.json#/Archive", Type::Archive),
];

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "TypeSpec", into = "TypeSpec")]
pub enum Type {
    String,
    Integer,
    Number,
    Boolean,
    List(Box<Type>),
    Map(Box<Type>),
    /// The token of an entry in the package's `types`.
    Named(String),
    Union(Vec<Type>),
    Any,
    Json,
    Asset,
    Archive,
}

impl Type {
    /// JSON text, which a program may also give as an object.
    pub fn document() -> Self {
        Self::Union(vec![Self::String, Self::Map(Box::new(Self::Any))])
    }

    pub fn is_document(&self) -> bool {
        matches!(self, Self::Union(_)) && *self == Self::document()
    }
}

/// A type with its reference followed.
#[derive(Debug, Clone, Copy)]
pub enum Shape<'a> {
    String,
    Integer,
    Number,
    Boolean,
    List(&'a Type),
    Map(&'a Type),
    Object(&'a str, &'a NamedType),
    /// An enum, or the union of a string and an enum, by which SDKs take either.
    Enum(&'a str, &'a NamedType),
    /// Anything that the provider passes on unexamined.
    Opaque,
}

impl Package {
    pub fn shape<'a>(&'a self, ty: &'a Type) -> Shape<'a> {
        match ty {
            Type::String => Shape::String,
            Type::Integer => Shape::Integer,
            Type::Number => Shape::Number,
            Type::Boolean => Shape::Boolean,
            Type::List(item) => Shape::List(item),
            Type::Map(item) => Shape::Map(item),
            Type::Named(token) => match self.types.get(token) {
                Some(named) if named.values.is_empty() => Shape::Object(token, named),
                Some(named) => Shape::Enum(token, named),
                None => Shape::Opaque,
            },
            Type::Union(_) if ty.is_document() => Shape::String,
            Type::Union(members) => match members.as_slice() {
                [Type::String, other] if matches!(self.shape(other), Shape::Enum(..)) => self.shape(other),
                _ => Shape::Opaque,
            },
            Type::Any | Type::Json | Type::Asset | Type::Archive => Shape::Opaque,
        }
    }
}

/// A type as the schema spells it.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct TypeSpec {
    #[serde(rename = "type", skip_serializing_if = "is_default")]
    kind: Option<String>,
    #[serde(rename = "$ref", skip_serializing_if = "is_default")]
    reference: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    items: Option<Box<Type>>,
    #[serde(skip_serializing_if = "is_default")]
    additional_properties: Option<Box<Type>>,
    #[serde(skip_serializing_if = "is_default")]
    one_of: Option<Vec<Type>>,
}

impl TryFrom<TypeSpec> for Type {
    type Error = String;

    fn try_from(spec: TypeSpec) -> Result<Self, String> {
        if let Some(reference) = spec.reference {
            if let Some(token) = reference.strip_prefix(LOCAL_TYPES) {
                return Ok(Self::Named(token.replace("%2F", "/")));
            }
            let built_in = BUILT_IN.into_iter().find(|(name, _)| *name == reference);
            return built_in.map(|(_, ty)| ty).ok_or(format!("the reference `{reference}` is not supported"));
        }
        if let Some(members) = spec.one_of {
            return match members.len() {
                0 | 1 => Err("`oneOf` needs at least two types".into()),
                _ => Ok(Self::Union(members)),
            };
        }
        match spec.kind.as_deref() {
            Some("string") => Ok(Self::String),
            Some("integer") => Ok(Self::Integer),
            Some("number") => Ok(Self::Number),
            Some("boolean") => Ok(Self::Boolean),
            Some("array") => spec.items.map(Self::List).ok_or("an array needs `items`".into()),
            Some("object") => Ok(Self::Map(spec.additional_properties.unwrap_or(Box::new(Self::String)))),
            Some(other) => Err(format!("`{other}` is not a type")),
            None => Err("one of `type`, `$ref` and `oneOf` is needed".into()),
        }
    }
}

impl From<Type> for TypeSpec {
    fn from(ty: Type) -> Self {
        let kind = |name: &str| Self { kind: Some(name.into()), ..Self::default() };
        let reference = |target: Option<String>| Self { reference: target, ..Self::default() };
        match ty {
            Type::String => kind("string"),
            Type::Integer => kind("integer"),
            Type::Number => kind("number"),
            Type::Boolean => kind("boolean"),
            Type::List(item) => Self { items: Some(item), ..kind("array") },
            Type::Map(item) => Self { additional_properties: Some(item), ..kind("object") },
            Type::Named(token) => reference(Some(format!("{LOCAL_TYPES}{token}"))),
            // Languages without unions fall back on `type`.
            Type::Union(members) => Self {
                kind: members.contains(&Type::String).then(|| "string".into()),
                one_of: Some(members),
                ..Self::default()
            },
            Type::Any | Type::Json | Type::Asset | Type::Archive => {
                reference(BUILT_IN.iter().find(|(_, known)| *known == ty).map(|(name, _)| name.to_string()))
            }
        }
    }
}
