//! The schema, as the lifecycle layer consults it.

use steady_schema::{Package, Property};

use crate::catalog::{Catalog, Cloud};
use crate::error::Result;
use crate::format::Format;
use crate::value::Value;

#[derive(Clone, Copy)]
pub struct Schema {
    pub package: &'static Package,
    pub(super) clouds: &'static [Cloud],
}

impl Schema {
    pub fn of(catalog: &'static Catalog) -> Result<Self> {
        Ok(Self { package: catalog.package()?, clouds: &catalog.clouds })
    }

    pub(super) fn format(self, property: &Property) -> Option<Format> {
        let name = property.rules().format.as_deref()?;
        let mut formats = self.clouds.iter().flat_map(|cloud| cloud.formats);
        formats.find(|(known, _)| *known == name).map(|(_, format)| *format)
    }

    /// The value of a property that neither the program nor a setting supplies.
    pub(super) fn default(self, property: &Property) -> Option<Value> {
        let setting =
            property.rules().setting.as_ref().and_then(|name| self.package.config.variables.get(name));
        setting.unwrap_or(property).default.clone().map(Value::from)
    }
}
