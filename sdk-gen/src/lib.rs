//! Generates code and documentation from a Pulumi package schema.

pub mod rust;
