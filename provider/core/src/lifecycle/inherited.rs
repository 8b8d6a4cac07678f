//! State that an established provider wrote: what of it lasts although the program is silent.

use std::collections::BTreeSet;

use steady_schema::Decides;

use super::compare::Sides;
use super::naming::{self, GENERATED};
use super::{ResourceCall, package_of};
use crate::error::{Error, Result};
use crate::resource::Prior;
use crate::sync::lock;
use crate::value::{Object, Path, Properties, Value};

/// How the established providers rebuild their own state from the outputs as they wrote them.
const RAW_STATE_DELTA: &str = "__pulumi_raw_state_delta";

/// An input such as `deletionPolicy`, which guards the object and which a setting can supply.
struct Protection {
    input: &'static str,
    setting: &'static str,
    /// The value that protects nothing.
    none: Value,
    /// What the setting says, if it protects.
    chosen: Option<Value>,
}

impl Protection {
    fn of<'a>(&self, values: &'a Object) -> Option<&'a Value> {
        given(values, self.input).filter(|value| **value != self.none)
    }

    /// Whether the program named a value, as opposed to a provider filling one in.
    fn is_stated(&self, inputs: &Object) -> bool {
        given(inputs, self.input).is_some() && !naming::is_generated(inputs, self.input)
    }
}

impl ResourceCall<'_> {
    /// Check's part in a takeover. Gives the inputs to leave out of its result: only Diff sees the
    /// outputs, and it has to know that nothing asks for an end to their protection.
    pub(super) fn check_handover(&self, olds: &Object, news: &Object) -> Result<Vec<&'static str>> {
        if olds.is_empty() {
            return self.refuse_replacement_by_provider().map(|()| Vec::new());
        }
        let at_risk = olds.contains_key(GENERATED) || self.declared.language.steady.irreplaceable;
        lock(self.handover).note_resource(self.schema, &self.urn, self.declared, at_risk, &self.report);
        let open = self.protections().filter(|protection| {
            let was_off = protection.is_stated(olds) && protection.of(olds).is_none();
            given(news, protection.input).is_none() && protection.chosen.is_none() && !was_off
        });
        Ok(open.map(|protection| protection.input).collect())
    }

    /// Before 3.151 the engine replaces a resource whose explicit provider changes, with no Diff
    /// between the two Checks. Those engines also send Configure no URN.
    fn refuse_replacement_by_provider(&self) -> Result<()> {
        if !lock(self.handover).take_undiffed(&self.urn) || self.run.configuration.urn.is_some() {
            return Ok(());
        }
        let old = self.incumbent().unwrap_or_default();
        Err(Error::permanent(
            "this release of Pulumi would replace the resource because its provider changes",
        )
        .advise(format!(
            "It was not touched. Use Pulumi 3.151 or later, or give the new provider the old one's name \
                 and an alias for it. For a takeover, that is an alias of the type `pulumi:providers:{old}`."
        )))
    }

    /// Reads inherited state for a refresh or a delete.
    pub(super) fn inherit(&self, mut prior: Prior) -> Prior {
        for protection in self.protections().filter(|_| prior.is_inherited()).collect::<Vec<_>>() {
            let outputs = &mut prior.outputs.values;
            if protection.of(outputs).is_none() && !protection.is_stated(&prior.inputs.values) {
                outputs.extend(protection.chosen.map(|chosen| (protection.input.into(), chosen)));
            }
        }
        self.drop_merged_defaults(&mut prior, None);
        prior
    }

    /// Reads inherited state for a Diff or an Update. `checked` is what Check returned, and
    /// `inputs` is that with its defaults.
    pub(super) fn inherit_into(&self, prior: &mut Prior, checked: &Object, inputs: &mut Object) {
        lock(self.handover).take_undiffed(&self.urn);
        for protection in self.protections() {
            let is_open = |inputs: &Object| given(inputs, protection.input).is_none();
            let lasts = prior.is_inherited() || is_open(&prior.inputs.values);
            if !lasts || !is_open(checked) || protection.chosen.is_some() {
                continue;
            }
            let former = self.former_setting(protection.setting);
            let former =
                former.filter(|_| prior.is_inherited() && !protection.is_stated(&prior.inputs.values));
            let kept = protection.of(&prior.outputs.values).cloned().or(former);
            inputs.extend(kept.map(|value| (protection.input.into(), value)));
        }
        self.drop_merged_defaults(prior, Some(inputs));
    }

    /// The outputs to store after the refresh of an entry that has the established provider's type.
    /// That provider may read them next, so they keep its spelling wherever nothing has changed.
    pub(super) fn in_incumbents_shape(&self, prior: &Prior, fresh: Properties) -> Properties {
        if !self.has_incumbents_type || !prior.is_inherited() || prior.facts.owner.is_some() {
            return fresh;
        }
        let mut kept = prior.outputs.clone();
        let old = Some(&prior.outputs.values);
        let sides = Sides { have: old, want: Some(&fresh.values), had_declared: old };
        let differences = self.schema.compare(&self.declared.properties, &sides);
        for name in differences.iter().filter_map(|it| it.path.top()).collect::<BTreeSet<_>>() {
            Path::of(name).copy(&fresh.values, &mut kept.values);
            kept.values.remove(RAW_STATE_DELTA);
        }
        kept.secrets.extend(&fresh.secrets);
        kept
    }

    /// pulumi-aws 6 stores default tags among a resource's own. Without them there, they are left
    /// alone like any other default. A refresh has no `inputs`, and goes by the stored ones.
    fn drop_merged_defaults(&self, prior: &mut Prior, inputs: Option<&Object>) {
        let Some(package) = self.incumbent().filter(|_| prior.is_inherited()) else { return };
        for (name, setting) in &self.schema.package.config.variables {
            let rules = setting.rules();
            let applies = rules.incumbent.as_deref().map(package_of) == Some(package);
            let Some(map) = rules.merged_into.as_deref().filter(|_| applies) else { continue };
            let Some(Value::Object(stored)) = prior.outputs.values.get_mut(map) else { continue };
            let sources =
                [self.run.configuration.values.values.get(name).cloned(), self.former_setting(name)];
            stored.retain(|key, value| {
                let entry = Path::of(map).key(key);
                let mut defaults = sources.iter().flatten().filter_map(Value::as_object);
                let is_default = defaults.any(|defaults| entry.find(defaults) == Some(&*value));
                let was_declared = entry.find(&prior.inputs.values).is_some();
                inputs.map_or(was_declared, |inputs| {
                    entry.find(inputs).is_some() || (was_declared && !is_default)
                })
            });
        }
    }

    fn protections(&self) -> impl Iterator<Item = Protection> {
        let (schema, settings) = (self.schema, &self.run.configuration.values.values);
        self.declared.input_properties.iter().filter_map(move |(input, property)| {
            let setting = property.rules().setting.as_deref()?;
            let guard = schema.package.config.variables.get(setting)?.rules().guard.as_ref()?;
            let none = schema.default(property).filter(|_| guard.decides == Decides::Protection)?;
            let chosen = settings.get(setting).filter(|value| **value != none).cloned();
            Some(Protection { input, setting, none, chosen })
        })
    }

    /// What the provider that this resource is leaving had for one of steady's settings.
    fn former_setting(&self, name: &str) -> Option<Value> {
        let handover = lock(self.handover);
        let former = self.schema.carry_over(self.incumbent()?, handover.former_settings(&self.urn)?);
        self.schema.settings(&former).0.remove(name)
    }

    fn incumbent(&self) -> Option<&'static str> {
        self.declared.aliases.first().map(|alias| package_of(&alias.token))
    }
}

fn given<'a>(values: &'a Object, name: &str) -> Option<&'a Value> {
    values.get(name).filter(|value| **value != Value::Null && value.as_str() != Some(""))
}
