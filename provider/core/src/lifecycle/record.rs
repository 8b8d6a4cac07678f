//! A resource's state: its outputs, and beside them steady's own record under `__steady`.

use serde::{Deserialize, Serialize};

use super::{ResourceCall, Saved, secrecy};
use crate::error::{Error, Result};
use crate::resource::erased::RawState;
use crate::resource::{Facts, Link, Prior};
use crate::value::{Field, Object, Path, Properties, Value, from_typed, to_typed};

pub(super) const RECORD: &str = "__steady";
const LINK: &str = "link";

/// Raise it only with a migration from every released format.
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Record {
    format: u32,
    account: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    unfinished: bool,
    #[serde(flatten)]
    facts: Facts,
}

pub(super) fn account_in(outputs: &Properties) -> Option<String> {
    Some(outputs.values.get(RECORD)?.as_object()?.get("account")?.as_str()?.into())
}

/// Changes the link in outputs that are ready to be stored.
pub(super) fn set_link(outputs: &mut Properties, link: Option<&Link>) {
    if let Some(Value::Object(record)) = outputs.values.get_mut(RECORD) {
        record.remove(LINK);
        record.extend(
            link.and_then(|link| from_typed(link).ok()).map(|link| (LINK.into(), Value::Object(link))),
        );
    }
}

impl ResourceCall<'_> {
    /// Reads stored outputs, whether steady or the established provider wrote them.
    pub(super) fn prior(&self, id: &str, mut outputs: Properties) -> Result<Prior> {
        // What is secret only as a precaution, such as a policy's name, may appear in messages.
        let precautionary = self.declared.having(|rules| rules.secret_unless_declared).into_iter();
        let precautionary: Vec<_> =
            precautionary.filter_map(|name| outputs.values.remove_entry(name)).collect();
        let mut outputs = self.admit(outputs);
        outputs.values.extend(precautionary);
        let Some(stored) = outputs.values.get(RECORD).and_then(Value::as_object) else {
            let identity = self
                .declared
                .having(|rules| rules.identity)
                .pop()
                .and_then(|name| outputs.get(Field::new(name)));
            let facts = Facts { owner: self.resource.inherited_mark(&outputs), identity, ..Facts::default() };
            return Ok(Prior { id: id.into(), outputs, facts, ..Prior::default() });
        };
        if stored.get("format").and_then(Value::as_integer).is_some_and(|format| format > FORMAT.into()) {
            return Err(
                Error::permanent("a newer steady wrote this resource's state").advise("Upgrade steady.")
            );
        }
        let record: Record =
            to_typed(stored).map_err(|error| error.during(format!("`{RECORD}` in the state is damaged")))?;
        let Record { account, unfinished, facts, .. } = record;
        Ok(Prior { id: id.into(), outputs, facts, unfinished, account: Some(account), ..Prior::default() })
    }

    /// Reads a whole entry.
    pub(super) fn prior_of(&self, entry: &Saved) -> Result<Prior> {
        let inputs = self.admit(entry.inputs.clone());
        Ok(self.inherit(Prior { inputs, ..self.prior(&entry.id, entry.outputs.clone())? }))
    }

    /// The outputs to store for what a resource reported.
    pub(super) fn outputs(
        &self,
        state: RawState,
        account: &str,
        unfinished: bool,
        inputs: &Properties,
    ) -> Result<Properties> {
        let record = Record { format: FORMAT, account: account.into(), unfinished, facts: state.facts };
        let mut outputs = self.echo_and_protect(state.outputs, inputs);
        outputs.values.insert(RECORD.into(), Value::Object(from_typed(&record)?));
        Ok(outputs)
    }

    /// Adds the inputs that the cloud does not store, and marks what is secret.
    pub(super) fn echo_and_protect(&self, mut outputs: Object, inputs: &Properties) -> Properties {
        self.copy_local(&inputs.values, &mut outputs);
        let mut outputs = self.schema.protect(&self.declared.properties, outputs, inputs);
        outputs.secrets.extend(&secrecy::repeating_settings(&outputs.values, &self.run.configuration.values));
        self.protect_undeclared(&mut outputs, |name| !inputs.values.contains_key(name));
        outputs
    }

    /// Marks as secret those `secretUnlessDeclared` values that came from the cloud, and not from the program.
    pub(super) fn protect_undeclared(&self, properties: &mut Properties, was_read: impl Fn(&str) -> bool) {
        for name in self.declared.having(|rules| rules.secret_unless_declared) {
            let shown = properties.values.get(name).filter(|value| value.is_known());
            let shows_any = shown.is_some_and(|value| value.as_list().is_none_or(|items| !items.is_empty()));
            if shows_any && was_read(name) {
                properties.secrets.insert(&Path::of(name));
            }
        }
    }

    pub(super) fn copy_local(&self, from: &Object, into: &mut Object) {
        for (name, property) in
            self.declared.input_properties.iter().filter(|(_, property)| property.rules().local)
        {
            into.remove(name);
            into.extend(
                from.get(name).cloned().or_else(|| self.schema.default(property)).map(|v| (name.clone(), v)),
            );
        }
    }
}
