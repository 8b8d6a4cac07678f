//! Read: refresh, import and `.get()`.

use std::collections::BTreeSet;
use std::time::Duration;

use super::compare::Sides;
use super::conform::INTERNAL_PREFIX;
use super::{ResourceCall, Saved};
use crate::context::Context;
use crate::error::{Result, catch_panic};
use crate::net::confirm;
use crate::resource::erased::RawState;
use crate::resource::{Prior, Reading, Scope};
use crate::value::{Object, Properties, Value};

/// How long a failed operation may take to learn what it left.
pub(super) const LAST_LOOK: Duration = Duration::from_secs(15);

/// Import sends no outputs, and `.get()` sends its arguments as both outputs and inputs.
pub(super) fn is_first_sight(outputs: &Properties, inputs: Option<&Properties>) -> bool {
    outputs.values.is_empty() || inputs.is_some_and(|inputs| inputs.values == outputs.values)
}

impl ResourceCall<'_> {
    /// `None` takes the resource out of the state, or fails an import.
    pub(super) async fn read(
        &self,
        id: &str,
        outputs: Properties,
        inputs: Option<Properties>,
        timeout: Option<Duration>,
    ) -> Result<Option<Saved>> {
        let cx = self.context(timeout);
        let first_sight = is_first_sight(&outputs, inputs.as_ref());
        let inputs = self.admit(inputs.unwrap_or_default());
        match first_sight {
            true => self.import(&cx, id, &inputs).await,
            false => self.refresh(&cx, self.inherit(Prior { inputs, ..self.prior(id, outputs)? })).await,
        }
    }

    async fn import(&self, cx: &Context, id: &str, arguments: &Properties) -> Result<Option<Saved>> {
        let Some(live) = self.if_live(self.observe(cx, id, None).await?) else { return Ok(None) };
        let mut values = self.inputs_of(&live.outputs);
        self.declared
            .having(|rules| rules.not_imported)
            .into_iter()
            .for_each(|name| drop(values.remove(name)));
        self.resource.normalize_import(&mut values);
        self.copy_local(&self.conform(arguments.clone()).0.values, &mut values);
        values.insert(super::removal::IMPORTED.into(), Value::Bool(true));
        let mut inputs = self.admit(Properties { values, secrets: arguments.secrets.clone() });
        self.protect_undeclared(&mut inputs, |_| true);
        let account = self.resource.account(cx, &self.run).await?;
        let (id, mut outputs) = (live.id.clone(), self.outputs(live, &account, false, &inputs)?);
        self.link(cx, &mut outputs).await;
        Ok(Some(Saved { id, outputs, inputs }))
    }

    async fn refresh(&self, cx: &Context, prior: Prior) -> Result<Option<Saved>> {
        let mut inputs = prior.inputs.clone();
        let reading = match self.observe(cx, &prior.id, Some(&prior)).await? {
            Reading::Live(live) => self.refresh_link(cx, &prior, live).await?,
            other => other,
        };
        let mut live = match reading {
            Reading::Live(live) if prior.owns(&live.facts) => live,
            other => {
                self.ensure_same_account(cx, &prior).await?;
                if self.if_live(other).is_none() {
                    return Ok(None);
                }
                self.report.warn(format!(
                    "{} is no longer the object that this stack made, so its state was left as it is. \
                     steady will neither update nor delete it; `pulumi state delete` forgets it.",
                    prior.id
                ));
                return Ok(Some(Saved { id: prior.id, outputs: prior.outputs, inputs }));
            }
        };
        if let Some(drift) = &live.facts.drift {
            self.report.warn(format!("{}: {drift}", prior.id));
        }
        self.record_drift(&live.outputs, &mut inputs.values);
        let drifted = inputs.values.clone();
        self.protect_undeclared(&mut inputs, |name| drifted.get(name) != prior.inputs.values.get(name));
        live.facts.notes.extend(prior.unfinished_note(super::extent::CHANGING));

        let id = if self.declared.language.steady.versioned_id { live.id.clone() } else { prior.id.clone() };
        let outputs = self.outputs_as_read(cx, &prior, &inputs, live).await?;
        Ok(Some(Saved { id, outputs, inputs: self.admit(inputs) }))
    }

    /// The outputs to store for what a read has found in the place of `prior`.
    pub(super) async fn outputs_as_read(
        &self,
        cx: &Context,
        prior: &Prior,
        inputs: &Properties,
        mut live: RawState,
    ) -> Result<Properties> {
        // Local inputs come from the outputs, which hold what the last operation went by.
        let mut source = inputs.clone();
        self.copy_local(&prior.outputs.values, &mut source.values);
        source.secrets.extend(&prior.outputs.secrets);
        source.values.retain(|name, _| !name.starts_with(INTERNAL_PREFIX));

        let account = self.account_after(cx, prior, &mut live).await?;
        Ok(self.in_incumbents_shape(prior, self.outputs(live, &account, prior.unfinished, &source)?))
    }

    /// Reads an object. That it is missing, or another's, is believed only once it has held.
    pub(super) async fn observe(
        &self,
        cx: &Context,
        id: &str,
        prior: Option<&Prior>,
    ) -> Result<Reading<RawState>> {
        if let Some(prior) = prior {
            self.ensure_id_applies(cx, prior).await?;
        }
        let scope = self.scope();
        let doubtful = |reading: &Reading<RawState>| match reading {
            Reading::Live(live) => prior.is_some_and(|prior| !prior.owns(&live.facts)),
            Reading::Absent => true,
            Reading::Ended(remains) => prior.is_some_and(|prior| !prior.owns_mark(remains.mark.as_deref())),
        };
        confirm(cx, self.resource.timing().read_lag, doubtful, || self.resource.read(cx, &scope, id, prior))
            .await
    }

    /// The object after a failure, whose last write may have landed since `outputs` were noted.
    pub(super) async fn last_look(
        &self,
        scope: &Scope<'_>,
        id: &str,
        outputs: &Properties,
    ) -> Option<RawState> {
        let interim = self.prior(id, outputs.clone()).ok()?;
        let cx = Context::new(LAST_LOOK, Default::default(), self.report.clone());
        match catch_panic(self.resource.read(&cx, scope, id, Some(&interim))).await {
            Ok(Reading::Live(mut seen)) if interim.owns(&seen.facts) => {
                seen.facts.inherit_ownership(&interim.facts);
                Some(seen)
            }
            _ => None,
        }
    }

    /// Carries the ownership in `prior` over to `live`, and gives the account to record with it.
    pub(super) async fn account_after(
        &self,
        cx: &Context,
        prior: &Prior,
        live: &mut RawState,
    ) -> Result<String> {
        live.facts.inherit_ownership(&prior.facts);
        match &prior.account {
            // Only an identity shows that the same object answers at another address.
            Some(recorded) if prior.facts.identity.is_none() => Ok(recorded.clone()),
            _ => self.resource.account(cx, &self.run).await,
        }
    }

    fn if_live(&self, reading: Reading<RawState>) -> Option<RawState> {
        match reading {
            Reading::Live(live) => return Some(live),
            Reading::Ended(remains) => self.report.warn(remains.fate),
            Reading::Absent => {}
        }
        None
    }

    /// The inputs that declare an object as it is.
    fn inputs_of(&self, outputs: &Object) -> Object {
        let declared = self.declared.input_properties.iter().filter_map(|(name, property)| {
            let is_meant = |value: &Value| property.rules().empty_matters && value.as_str() == Some("");
            let value = outputs.get(name).filter(|value| {
                property.default.is_some() || is_meant(value) || !self.schema.is_blank(&property.ty, value)
            })?;
            Some((name.clone(), value.clone()))
        });
        declared.collect()
    }

    /// Changes the inputs where the object differs in meaning; the rest keeps its spelling.
    fn record_drift(&self, outputs: &Object, inputs: &mut Object) {
        let (mut have, mut actual) = (outputs.clone(), self.inputs_of(outputs));
        self.copy_local(inputs, &mut have);
        let sides = Sides { have: Some(&have), want: Some(&*inputs), had_declared: None };
        let differences = self.schema.compare(&self.declared.input_properties, &sides);
        let drifted: BTreeSet<_> = differences.iter().filter_map(|d| d.path.top()).collect();
        for name in drifted {
            let sides = actual.get_mut(name).zip(inputs.remove(name));
            if let Some(((now, declared), property)) = sides.zip(self.declared.input_properties.get(name)) {
                self.schema.drop_undeclared(&property.ty, now, &declared);
            }
            inputs.extend(actual.remove_entry(name));
        }
    }
}
