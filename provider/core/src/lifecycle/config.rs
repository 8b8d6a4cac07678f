//! The provider's own settings: CheckConfig, DiffConfig and Configure.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use steady_schema::{Shape, Type};

use super::conform::{Conformer, Tolerance, folded};
use super::{Handover, Provider, Schema, secrecy};
use crate::context::Reporter;
use crate::error::Result;
use crate::resource::Problems;
use crate::run::{Configuration, Run};
use crate::sync::lock;
use crate::value::{Object, Path, Properties, Value};

pub(super) const ENGINE_KEYS: [&str; 2] = ["version", "pluginDownloadURL"];

impl Provider {
    /// Gives the settings back as they came. Nothing from the environment is added, because the
    /// result is stored in the state.
    pub fn check_config(&self, news: Properties, report: &Reporter) -> Result<(Properties, Problems)> {
        let schema = self.schema(report)?;
        let news = schema.admit(&schema.package.config.variables, news, report);
        let problems = schema.settings(&news.values).1;
        *lock(&self.handover) = Handover::default();
        Ok((news, problems))
    }

    /// The keys that differ. No setting ever replaces the provider, which would replace every
    /// resource. In a takeover, `olds` are the established provider's.
    pub fn diff_config(
        &self,
        urn: &str,
        olds: &Properties,
        news: &Properties,
        report: &Reporter,
    ) -> Result<Vec<String>> {
        lock(&self.handover).note_settings(
            self.schema(report)?,
            urn.parse().ok(),
            &olds.values,
            &news.values,
            report,
        );
        let keys: BTreeSet<&String> = olds.values.keys().chain(news.values.keys()).collect();
        Ok(keys.into_iter().filter(|key| olds.values.get(*key) != news.values.get(*key)).cloned().collect())
    }

    /// Begins a run. Refresh and destroy come straight here, with the settings stored in the state.
    pub fn configure(
        &self,
        given: Properties,
        urn: Option<String>,
        engine: Option<String>,
        report: &Reporter,
    ) -> Result<()> {
        let schema = self.schema(report)?;
        let (declared, mut given) = (&schema.package.config.variables, schema.own_settings(given));
        let mut variables = BTreeMap::new();
        for (name, setting) in declared {
            let set = given
                .values
                .get(name)
                .is_some_and(|value| *value != Value::Null && value.as_str() != Some(""));
            let mut candidates = setting.rules().environment.iter().filter(|_| !set);
            if let Some((variable, text)) =
                candidates.find_map(|v| Some((v, self.platform.environment.get(v)?)))
            {
                given.values.insert(name.clone(), Value::String(text.into()));
                variables.insert(name.clone(), variable.clone());
            }
        }

        let (values, found) = schema.settings(&given.values);
        let mut problems = Problems::default();
        // CheckConfig refuses a repeated key, and a state that has one must still open.
        for (path, problem) in found.iter().filter(|(_, it)| !it.starts_with(crate::json::REPEATS_A_KEY)) {
            let variable = path.top().and_then(|name| variables.get(name));
            problems.at(
                &variable.map_or_else(|| given.secrets.visible(path), |variable| Path::of(variable)),
                problem,
            );
        }
        problems.into_result().map_err(|error| error.during("invalid settings"))?;

        let values = schema.admit(declared, Properties { values, secrets: given.secrets }, report);
        secrecy::log("settings", declared, &values, report);
        let run = Run::new(Configuration { values, variables, urn, engine }, self.platform.clone());
        *lock(&self.run) = Some(Arc::new(run));
        Ok(())
    }
}

impl Schema {
    pub fn settings(self, given: &Object) -> (Object, Problems) {
        let declared = &self.package.config.variables;
        let decoded =
            given.iter().filter(|(name, _)| !ENGINE_KEYS.contains(&name.as_str())).map(|(name, value)| {
                let decoded = declared.get(name).map(|setting| self.decode(&setting.ty, value.clone()));
                (name.clone(), decoded.unwrap_or_else(|| value.clone()))
            });
        let mut problems = Problems::default();
        let mut conformer = Conformer {
            schema: self,
            settings: &Object::new(),
            problems: &mut problems,
            tolerance: Tolerance::Nothing,
        };
        let values =
            conformer.object(declared, &self.package.config.required, &decoded.collect(), &Path::default());
        (values, problems)
    }

    /// Settings arrive as text, structures as JSON, and that JSON may have snake_case keys. What
    /// cannot be decoded is left for the check to report.
    pub(super) fn decode(self, ty: &Type, value: Value) -> Value {
        match (self.package.shape(ty), value) {
            (Shape::String | Shape::Enum(..), Value::Bool(flag)) => Value::String(flag.to_string()),
            (Shape::String | Shape::Enum(..), Value::Number(number)) => Value::String(number.to_string()),
            (Shape::String | Shape::Enum(..) | Shape::Opaque, value) => value,
            (Shape::Boolean, Value::String(text)) => match text.trim().to_ascii_lowercase().as_str() {
                "true" | "1" => Value::Bool(true),
                "false" | "0" => Value::Bool(false),
                _ => Value::String(text),
            },
            (_, Value::String(text)) => match serde_json::from_str::<serde_json::Value>(&text) {
                Ok(json) if !json.is_string() => self.decode(ty, json.into()),
                _ => Value::String(text),
            },
            (Shape::List(item), Value::List(items)) => {
                Value::List(items.into_iter().map(|v| self.decode(item, v)).collect())
            }
            (Shape::Map(item), Value::Object(entries)) => Value::Object(
                entries.into_iter().map(|(key, entry)| (key, self.decode(item, entry))).collect(),
            ),
            (Shape::Object(_, named), Value::Object(members)) => {
                let member = |(key, value): (String, Value)| match named
                    .properties
                    .iter()
                    .find(|(name, _)| folded(name) == folded(&key))
                {
                    Some((name, property)) => (name.clone(), self.decode(&property.ty, value)),
                    None => (key, value),
                };
                Value::Object(members.into_iter().map(member).collect())
            }
            (_, value) => value,
        }
    }
}
