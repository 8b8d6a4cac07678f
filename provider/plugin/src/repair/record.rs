//! One resource in a stack's state.

use serde_json::{Map, Value as Json, json};
use steady_core::error::Result;
use steady_core::lifecycle::{Saved, TWIN_OF};
use steady_core::urn::Urn;
use steady_core::value::{Path, Properties};

/// It has been replaced, and waits for its delete.
pub const DELETE: &str = "delete";
/// It has been deleted, and waits for its replacement.
pub const PENDING_REPLACEMENT: &str = "pendingReplacement";

const STEADY_PROVIDER: &str = "pulumi:providers:steady";

#[derive(Clone, PartialEq)]
pub struct Record {
    pub urn: Urn,
    pub fields: Map<String, Json>,
}

impl Record {
    pub fn get(&self, field: &str) -> &Json {
        self.fields.get(field).unwrap_or(&Json::Null)
    }

    pub fn text(&self, field: &str) -> &str {
        self.get(field).as_str().unwrap_or_default()
    }

    pub fn is(&self, flag: &str) -> bool {
        self.get(flag) == true
    }

    pub fn set(&mut self, field: &str, value: impl Into<Json>) {
        self.fields.insert(field.into(), value.into());
    }

    pub fn unset(&mut self, field: &str) {
        self.fields.shift_remove(field);
    }

    /// Whether the stack has an object under this URN, as far as this record goes.
    pub fn is_current(&self) -> bool {
        !self.is(DELETE) && !self.is(PENDING_REPLACEMENT) && !self.is("external")
    }

    pub fn is_provider(&self) -> bool {
        self.urn.token.starts_with("pulumi:providers:")
    }

    /// For a provider.
    pub fn is_served_by_steady(&self) -> bool {
        self.urn.token == STEADY_PROVIDER || self.get("inputs").get(TWIN_OF).is_some()
    }

    /// How other records name this one as their provider.
    pub fn reference(&self) -> String {
        format!("{}::{}", self.urn, self.text("id"))
    }

    pub fn provider_urn(&self) -> &str {
        self.text("provider").rsplit_once("::").map_or("", |(urn, _)| urn)
    }

    /// The URNs that have to come before it, besides its provider's.
    pub fn sources(&self) -> impl Iterator<Item = &str> {
        let by_property = self.get("propertyDependencies").as_object().into_iter().flat_map(Map::values);
        let lists = by_property.chain(["dependencies", "replaceWith"].map(|field| self.get(field)));
        let single = ["parent", "deletedWith"].map(|field| self.get(field));
        lists.filter_map(Json::as_array).flatten().chain(single).filter_map(Json::as_str)
    }

    /// Drops the dependencies that fail the test. A parent stays.
    pub fn retain_sources(&mut self, keep: impl Fn(&str) -> bool) {
        let keep = |urn: &Json| urn.as_str().is_some_and(&keep);
        let prune = |list: &mut Json| list.as_array_mut().into_iter().for_each(|urns| urns.retain(keep));
        self.fields.retain(|field, value| {
            match field.as_str() {
                "dependencies" | "replaceWith" => prune(value),
                "propertyDependencies" => {
                    value.as_object_mut().into_iter().flat_map(Map::values_mut).for_each(prune)
                }
                _ => {}
            }
            field != "deletedWith" || keep(value)
        });
    }

    /// Moves its dependencies on one URN to another.
    pub fn redirect_sources(&mut self, from: &str, to: &str) {
        for (field, value) in &mut self.fields {
            let lists = match (field.as_str(), value) {
                ("dependencies", list) => vec![list],
                ("propertyDependencies", Json::Object(by_property)) => by_property.values_mut().collect(),
                _ => continue,
            };
            let urns = lists.into_iter().filter_map(Json::as_array_mut).flatten();
            urns.filter(|urn| *urn == from).for_each(|urn| *urn = to.into());
        }
    }

    pub fn properties(&self, side: &str) -> Result<Properties> {
        let read = self.get(side).as_object().map_or(Ok(Properties::default()), Properties::from_stored);
        read.map_err(|error| error.during(format!("the {side} of `{}`", self.urn.name)))
    }

    pub fn saved(&self) -> Result<Saved> {
        Ok(Saved {
            id: self.text("id").into(),
            inputs: self.properties("inputs")?,
            outputs: self.properties("outputs")?,
        })
    }

    /// Also keeps secret what the `additionalSecretOutputs` option names, as the engine would.
    pub fn set_outputs(&mut self, mut outputs: Properties) -> Result<()> {
        let named = self.get("additionalSecretOutputs").as_array().into_iter().flatten();
        named.filter_map(Json::as_str).for_each(|name| outputs.secrets.insert(&Path::of(name)));
        self.set("outputs", outputs.to_stored()?);
        Ok(())
    }

    /// A copy with this object. Stored aliases would make the engine rename other records.
    pub fn holding(&self, saved: Saved) -> Result<Self> {
        let mut record = self.clone();
        record.unset("aliases");
        record.set("id", json!(saved.id));
        record.set_outputs(saved.outputs)?;
        Ok(record)
    }
}
