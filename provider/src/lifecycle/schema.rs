//! The schema, as the lifecycle layer consults it.

use std::sync::LazyLock;

use steady_schema::{Package, Property, SCHEMA_JSON, SchemaError};

use crate::error::{Error, Result};
use crate::format::Format;
use crate::types::FORMATS;
use crate::value::Value;

#[derive(Clone, Copy)]
pub struct Schema {
    pub package: &'static Package,
}

impl Schema {
    /// Parsed on first use, to keep it out of the plugin's start-up.
    pub fn own() -> Result<Self> {
        static PACKAGE: LazyLock<Result<Package, SchemaError>> =
            LazyLock::new(|| Package::parse(SCHEMA_JSON));
        Ok(Self { package: PACKAGE.as_ref().map_err(Error::bug)? })
    }

    pub(super) fn format(self, property: &Property) -> Option<Format> {
        let name = property.rules().format.as_deref()?;
        FORMATS.iter().find(|(known, _)| *known == name).map(|(_, format)| *format)
    }

    /// The value of a property that neither the program nor a setting supplies.
    pub(super) fn default(self, property: &Property) -> Option<Value> {
        let setting =
            property.rules().setting.as_ref().and_then(|name| self.package.config.variables.get(name));
        setting.unwrap_or(property).default.clone().map(Value::from)
    }
}
