//! The package schema: a model of Pulumi's schema format, and the assembler that turns the
//! declarations beside this crate into `schema.json`.

mod distant_enums;
mod guard;
mod model;
mod rules;
mod slices;
mod source;
mod types;

pub use guard::{Decides, Guard, Unmatched, Use};
pub use model::{
    Alias, Config, DefaultInfo, EnumValue, Function, NamedType, ObjectType, Package, Properties, Property,
    Resource,
};
pub use rules::{Accepts, AutoName, BlankItems, Change, Language, Manual, Removed, Rules, Switches, Unset};
pub use slices::Slices;
pub use source::{assemble, assemble_cloud};
pub use types::{Shape, Type};

/// What is wrong with a schema, and where.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{path}: {problem}")]
pub struct SchemaError {
    pub path: String,
    pub problem: String,
}

impl SchemaError {
    pub fn new(path: impl ToString, problem: impl ToString) -> Self {
        Self { path: path.to_string(), problem: problem.to_string() }
    }
}
