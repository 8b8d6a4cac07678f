//! What every back end works from: the schema with its references checked and followed, its
//! members sorted into modules, and nothing particular to a language.

mod build;
mod fields;
mod guards;
mod lacking;
mod supported;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use self::fields::{fits, is_identifier};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use steady_schema::{Accepts, Manual, Rules};

#[derive(Debug, Serialize)]
pub struct Sdk {
    pub name: String,
    pub version: String,
    pub description: String,
    pub keywords: Vec<String>,
    pub download_url: Option<String>,
    pub python_package: String,
    pub node_package: String,
    /// The packages whose resources this one takes over.
    pub incumbents: BTreeSet<String>,
    pub settings: Vec<Field>,
    pub watched: Vec<guards::Watched>,
    /// Parents before their children. The first is the root, which holds the provider.
    pub modules: Vec<Module>,
}

#[derive(Debug, Default, Serialize)]
pub struct Module {
    /// Empty for the root.
    pub path: Vec<String>,
    /// The middle part of its members' tokens.
    pub token: String,
    pub children: BTreeSet<String>,
    /// The packages that are taken over anywhere under the same top-level module.
    pub incumbents: BTreeSet<String>,
    pub resources: Vec<Resource>,
    pub functions: Vec<Function>,
    pub objects: Vec<Object>,
    pub enums: Vec<Enum>,
}

/// What resources, functions and types have in common.
#[derive(Debug, Serialize)]
pub struct Member {
    pub token: String,
    /// Where the schema declares it, for errors.
    pub origin: String,
    pub name: String,
    pub description: String,
    pub deprecation: Option<String>,
}

impl Module {
    pub fn name_of(&self, member: &Member) -> Name {
        Name { module: self.path.clone(), name: member.name.clone() }
    }
}

#[derive(Debug, Serialize)]
pub struct Resource {
    #[serde(flatten)]
    pub member: Member,
    pub is_provider: bool,
    pub aliases: Vec<String>,
    pub inputs: Vec<Field>,
    pub outputs: Vec<Field>,
    /// The extra arguments of `get`.
    pub state: Vec<Field>,
    pub manual: Manual,
}

#[derive(Debug, Serialize)]
pub struct Function {
    #[serde(flatten)]
    pub member: Member,
    pub inputs: Vec<Field>,
    pub outputs: Vec<Field>,
    pub manual: Manual,
}

#[derive(Debug, Serialize)]
pub struct Object {
    #[serde(flatten)]
    pub member: Member,
    pub fields: Vec<Field>,
    /// Whether any input, a function's input or an output can hold it.
    pub in_inputs: bool,
    pub in_function_inputs: bool,
    pub in_outputs: bool,
    /// The fields that only the established provider has, each with the reason.
    pub unsupported: BTreeMap<String, String>,
}

#[derive(Debug, Serialize)]
pub struct Enum {
    #[serde(flatten)]
    pub member: Member,
    pub base: Ty,
    pub values: Vec<EnumValue>,
}

#[derive(Debug, Serialize)]
pub struct EnumValue {
    pub name: String,
    pub value: Value,
    pub description: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Field {
    /// The name on the wire.
    pub name: String,
    pub origin: String,
    pub ty: Ty,
    pub description: String,
    pub deprecation: Option<String>,
    /// An input that a program must give, or an output that is always there.
    pub required: bool,
    pub secret: bool,
    pub plain: bool,
    pub replace_on_changes: bool,
    pub default: Option<Value>,
    /// Variables that the SDK reads before it falls back on the default.
    pub environment: Vec<String>,
    /// As in `rules`, with the aliases added.
    pub accepts: Option<Accepts>,
    pub rules: Rules,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Ty {
    String,
    Integer,
    Number,
    Boolean,
    List(Box<Ty>),
    Map(Box<Ty>),
    Object(Name),
    Enum(Name, Box<Ty>),
    Union(Vec<Ty>),
    /// A resource object, which stands for the named output of its own.
    Resource(String),
    Any,
    Asset,
    Archive,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Name {
    pub module: Vec<String>,
    pub name: String,
}

impl Ty {
    /// The type itself and all that it is made of, without looking inside objects.
    pub fn parts(&self) -> Vec<&Ty> {
        let inner = match self {
            Ty::List(item) | Ty::Map(item) => item.parts(),
            Ty::Union(members) => members.iter().flat_map(Ty::parts).collect(),
            _ => Vec::new(),
        };
        std::iter::once(self).chain(inner).collect()
    }

    /// The primitive that every value of this type is on the wire, if there is one.
    pub fn primitive(&self) -> Option<&Ty> {
        match self {
            Ty::String | Ty::Integer | Ty::Number | Ty::Boolean => Some(self),
            Ty::Enum(_, base) => Some(base),
            Ty::Union(members) => {
                let first = members.first()?.primitive()?;
                members.iter().all(|member| member.primitive() == Some(first)).then_some(first)
            }
            _ => None,
        }
    }

    pub fn is_text(&self) -> bool {
        self.primitive() == Some(&Ty::String)
    }
}

impl Sdk {
    pub fn object(&self, wanted: &Name) -> Option<&Object> {
        self.module(wanted)?.objects.iter().find(|object| object.member.name == wanted.name)
    }

    pub fn enumeration(&self, wanted: &Name) -> Option<&Enum> {
        self.module(wanted)?.enums.iter().find(|found| found.member.name == wanted.name)
    }

    /// Whether the object, or one that is directly inside it at any depth, has a default.
    pub fn has_defaults(&self, name: &Name) -> bool {
        let mut seen = vec![name];
        let mut pending = vec![name];
        while let Some(object) = pending.pop().and_then(|name| self.object(name)) {
            for field in &object.fields {
                match &field.ty {
                    _ if field.default.is_some() || !field.environment.is_empty() => return true,
                    Ty::Object(inner) if !seen.contains(&inner) => {
                        seen.push(inner);
                        pending.push(inner);
                    }
                    _ => {}
                }
            }
        }
        false
    }

    fn module(&self, of: &Name) -> Option<&Module> {
        self.modules.iter().find(|module| module.path == of.module)
    }

    /// The objects and enums that these fields can hold at any depth, nearest first.
    pub fn reachable<'a>(&'a self, fields: impl IntoIterator<Item = &'a Field>) -> Vec<&'a Name> {
        let mut pending: std::collections::VecDeque<&Field> = fields.into_iter().collect();
        let mut found = Vec::new();
        while let Some(field) = pending.pop_front() {
            for part in field.ty.parts() {
                if let Ty::Object(name) | Ty::Enum(name, _) = part
                    && !found.contains(&name)
                {
                    found.push(name);
                    pending.extend(self.object(name).into_iter().flat_map(|object| &object.fields));
                }
            }
        }
        found
    }
}
