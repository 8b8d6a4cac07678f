//! Check: validates a program's inputs, and completes them.

use steady_schema::{Change, Property};

use super::ResourceCall;
use super::conform::Tolerance;
use super::naming::{GENERATED, Naming};
use crate::error::Result;
use crate::holds::Event;
use crate::ownership::NONCE;
use crate::resource::{LastCall, Objections, Problems};
use crate::value::{Path, Properties, Value};

impl ResourceCall<'_> {
    pub fn check(
        &self,
        olds: &Properties,
        mut news: Properties,
        naming: &Naming,
    ) -> Result<(Properties, Problems)> {
        let left_open = self.check_handover(&olds.values, &news.values)?;
        let (mut generated, mut unnamed) = (Vec::new(), Vec::new());
        for (name, property) in &self.declared.input_properties {
            let unset = news.values.get(name).is_none_or(|value| self.schema.is_blank(&property.ty, value));
            let Some(rule) = property.rules().auto_name.filter(|_| unset) else { continue };
            if rule.deferred || self.name_source(property, &news).is_some() {
                generated.push(Value::String(name.clone()));
                continue;
            }
            let stem = property.rules().name_stem.as_deref().unwrap_or_default();
            let (chosen, renews) = match olds.values.get(name).and_then(Value::as_str) {
                Some(old) => {
                    let own = old.strip_prefix(stem).unwrap_or(old);
                    (Some(old.to_owned()), naming.would_rename(own, &self.urn.name, rule)?)
                }
                None => (naming.generate(&self.urn.name, rule)?.map(|own| format!("{stem}{own}")), true),
            };
            match chosen {
                Some(chosen) => drop(news.values.insert(name.clone(), Value::String(chosen))),
                None => unnamed.push(Path::of(name)),
            }
            generated.extend(renews.then(|| Value::String(name.clone())));
        }

        let (mut inputs, mut problems) = self.conform_with(Tolerance::ValuesIn(&olds.values), news);
        for path in &unnamed {
            problems.at(
                path,
                "is required, because the stack's `pulumi:autonaming` setting turns generated names off",
            );
        }
        for (name, property) in &self.declared.input_properties {
            if let Some(source) =
                self.name_source(property, &inputs).filter(|_| inputs.values.contains_key(name))
            {
                problems.at(&Path::of(name), format!("cannot be given together with `{source}`"));
            }
        }
        self.check_rules(olds, &inputs, &mut problems);
        if !generated.is_empty() {
            inputs.values.insert(GENERATED.into(), Value::List(generated));
        }
        let nonce = if olds.values.is_empty() { Some(naming.nonce()?) } else { olds.get(NONCE) };
        inputs.values.extend(nonce.map(|nonce| (NONCE.name.into(), Value::String(nonce))));
        self.warn_of_secrets_in_the_id(&inputs);
        inputs.values.retain(|name, _| !left_open.contains(&name.as_str()));
        self.ledger()?.note_grants(&self.urn, self.resource.grants(&inputs));
        self.note_wish(olds)?;
        Ok((inputs, problems))
    }

    /// An object may break a rule that a new one must keep, as a key of a retired size does. A replacement
    /// is checked again without `olds`.
    fn check_rules(&self, olds: &Properties, inputs: &Properties, problems: &mut Problems) {
        let (mut found, mut standing) = (Problems::default(), Problems::default());
        self.resource.check(inputs, &mut found);
        if !found.is_empty() && !olds.values.is_empty() {
            self.resource.check(&self.conform(olds.clone()).0, &mut standing);
        }
        for entry @ (path, problem) in found.iter() {
            let is_unchanged = path.find(&olds.values) == path.find(&inputs.values);
            if !(is_unchanged && standing.iter().any(|old| old == entry)) {
                problems.at(path, problem);
            }
        }
    }

    /// The engine gives no old inputs before a create, which may be one half of a replacement.
    fn note_wish(&self, olds: &Properties) -> Result<()> {
        let (ledger, urn) = (self.ledger()?, self.urn.to_string());
        let is_import = ledger.last_call(&self.urn) == Some(LastCall::Import);
        ledger.note(&self.urn, if is_import { LastCall::CheckOfImport } else { LastCall::Check });
        if !is_import && !olds.values.is_empty() {
            return Ok(());
        }
        if let Some(outgoing) = self.outgoing()?.filter(|outgoing| !outgoing.is_replaced_by_its_diff) {
            let Objections { refusal, warning } = outgoing.replacement;
            let cause = format!(
                "`replaceOnChanges` asks for a replacement, and {} was not touched",
                outgoing.prior.id
            );
            refusal.map_or(Ok(()), |refusal| Err(refusal.during(cause)))?;
            warning.into_iter().for_each(|text| self.report.warn(text));
        }
        let (token, irreplaceable) = (self.urn.token.clone(), self.declared.language.steady.irreplaceable);
        self.holds()?.note(Event::Wants { urn: urn.clone(), token, irreplaceable })?;
        if is_import { self.holds()?.note(Event::Creates { urn }) } else { Ok(()) }
    }

    /// The input, if it is set, from which the resource makes this name itself.
    fn name_source<'a>(&self, name: &'a Property, inputs: &Properties) -> Option<&'a str> {
        let source = name.rules().name_from.as_deref()?;
        let value = inputs.values.get(source)?;
        (!self.schema.is_blank(&name.ty, value)).then_some(source)
    }

    fn warn_of_secrets_in_the_id(&self, inputs: &Properties) {
        for (name, property) in &self.declared.input_properties {
            if property.rules().change == Change::Rename
                && inputs.secrets.iter().any(|path| path.top() == Some(name))
            {
                self.report
                    .warn(format!("`{name}` is secret, but is part of the ID, which Pulumi stores in clear"));
            }
        }
    }
}
