//! Generates code and documentation from a Pulumi package schema.
//!
//! [`model::Sdk`] is the schema checked and sorted into modules. Each back end renders it through
//! its templates into [`Files`], which reach the disk only when all of them exist.

pub mod compatibility;
pub mod docs;
mod files;
pub mod model;
pub mod nodejs;
pub mod python;
mod render;
pub mod rust;

pub use files::{Files, WriteError};

type Result<T> = std::result::Result<T, steady_schema::SchemaError>;
