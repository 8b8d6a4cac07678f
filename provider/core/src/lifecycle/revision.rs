//! A program's new inputs beside a resource's state, which Diff, Update and its preview go by.

use steady_schema::{Change, Property, Type, Unset};

use super::compare::{Difference, Edit, Sides};
use super::naming::GENERATED;
use super::removal::{Finder, IMPORTED, Removals};
use super::{ResourceCall, naming};
use crate::error::{Error, Result};
use crate::resource::{Action, Phase, Prior, Review, Verdict};
use crate::value::{Object, Path, Properties, Value};

/// What Diff and Update are told.
pub struct Revision {
    pub id: String,
    pub old_outputs: Properties,
    pub old_inputs: Properties,
    pub new_inputs: Properties,
    pub ignore_changes: Vec<String>,
}

/// A [`Revision`], read.
pub(super) struct Comparison {
    pub prior: Prior,
    pub inputs: Properties,
    pub differences: Vec<Difference>,
    pub verdict: Verdict,
    removals: Removals,
    /// Whether a replacement would be given a new name.
    pub fresh_name: bool,
    ignored: Vec<Path>,
    /// The maps among the inputs, of which an unset one is the same as an empty one.
    maps: Vec<&'static str>,
}

impl Comparison {
    /// The inputs, with the defaults of those that were removed, and with what the object has
    /// wherever changes are ignored.
    pub fn want(&self, have: &Object) -> Object {
        let mut want = self.inputs.values.clone();
        self.removals.resets.iter().for_each(|(path, default)| path.set(Some(default.clone()), &mut want));
        for path in &self.ignored {
            if let Some(map) = path.top().filter(|name| self.maps.contains(name)) {
                want.entry(map.into()).or_insert_with(|| Value::Object(Object::new()));
            }
            path.copy(have, &mut want);
        }
        want
    }

    /// Whether something in this input goes back to its default.
    pub fn resets(&self, input: &str) -> bool {
        self.removals.resets.iter().any(|(path, _)| path.top() == Some(input))
    }

    pub fn is_map(&self, input: &str) -> bool {
        self.maps.contains(&input)
    }

    /// As much of `path` as can be shown.
    pub fn visible(&self, path: &Path) -> Path {
        self.prior.outputs.secrets.visible(&self.inputs.secrets.visible(path))
    }

    /// Why an update is due although no input differs.
    pub fn other_reason(&self) -> Option<&str> {
        self.prior.repair().or(self.verdict.due)
    }
}

impl ResourceCall<'_> {
    pub(super) fn read_revision(&self, revision: Revision) -> Result<Comparison> {
        let ignored = revision.ignore_changes.iter().map(|path| path.parse());
        let ignored = ignored
            .collect::<Result<_, String>>()
            .map_err(|e| Error::permanent(e).during("`ignoreChanges`"))?;
        let inputs = &self.declared.input_properties;
        let is_map =
            |input: &Property| matches!(input.ty, Type::Map(_)) && input.rules().unset == Unset::Clear;
        let generated = revision.new_inputs.values.get(GENERATED).cloned();
        let fresh_name = inputs.iter().any(|(name, property)| {
            property.rules().auto_name.is_some() && naming::is_generated(&revision.new_inputs.values, name)
        });
        let mut comparison = Comparison {
            prior: Prior {
                inputs: self.admit(revision.old_inputs),
                ..self.prior(&revision.id, revision.old_outputs)?
            },
            inputs: self.conform(revision.new_inputs.clone()).0,
            differences: Vec::new(),
            verdict: Verdict::default(),
            removals: Removals::default(),
            fresh_name,
            ignored,
            maps: inputs.iter().filter(|(_, input)| is_map(input)).map(|(name, _)| name.as_str()).collect(),
        };
        self.inherit_into(&mut comparison.prior, &revision.new_inputs.values, &mut comparison.inputs.values);
        comparison.removals = self.removals(&comparison, generated);
        let mut want: Properties = comparison.want(&comparison.prior.outputs.values).into();
        self.resource.normalize_state(&mut comparison.prior, &want);
        // Only what is ignored comes from the state, which has just changed.
        if !comparison.ignored.is_empty() {
            want = comparison.want(&comparison.prior.outputs.values).into();
        }
        comparison.differences =
            self.differences(&comparison, &comparison.prior.outputs.values, &want.values);
        self.review(&mut comparison, &want)?;
        self.review_link(&mut comparison)?;
        self.explain_removals(&mut comparison);
        Ok(comparison)
    }

    fn removals(&self, comparison: &Comparison, generated: Option<Value>) -> Removals {
        let (prior, mut new) = (&comparison.prior, comparison.inputs.values.clone());
        new.extend(generated.map(|names| (GENERATED.into(), names)));
        let mut finder = Finder {
            schema: self.schema,
            recorded: &prior.outputs.values,
            imported: prior.inputs.values.contains_key(IMPORTED),
            inherited: prior.is_inherited(),
            found: Removals::default(),
        };
        finder.members(&self.declared.input_properties, [&prior.inputs.values, &new], &Path::default(), None);
        finder.found.forget(&comparison.ignored);
        finder.found
    }

    fn explain_removals(&self, comparison: &mut Comparison) {
        let provenance = &self.declared.having(|rules| rules.provenance);
        let Comparison { differences, removals, .. } = comparison;
        for difference in differences {
            if removals.resets.iter().any(|(path, _)| *path == difference.path) {
                difference.edit = Edit::Delete;
            } else if difference.edit == Edit::Delete && difference.is_among(provenance) {
                removals
                    .staying
                    .push((difference.path.clone(), "it says only where the content came from".into()));
            }
        }
        if let Some(text) = comparison.removals.warning(|path| comparison.visible(path)) {
            let update = &mut comparison.verdict.update;
            let all: Vec<_> = update.warning.take().into_iter().chain([text]).collect();
            update.warn(all.join("\n"));
        }
    }

    fn review(&self, comparison: &mut Comparison, want: &Properties) -> Result<()> {
        let mut review = Review {
            prior: &comparison.prior,
            inputs: want,
            differing: comparison.differences.iter().filter_map(|difference| difference.path.top()).collect(),
            fresh_name: comparison.fresh_name,
            verdict: Verdict::default(),
        };
        self.resource.review(&mut review);
        let mut verdict = review.verdict;
        if self.phase(&comparison.inputs)? == Phase::Dependent {
            let blocking = self.declared.having(|rules| rules.blocks_delete);
            verdict.actions.extend(blocking.into_iter().map(|name| (name, Action::Replace)));
        }
        comparison.differences.retain_mut(|difference| {
            match difference.path.top().and_then(|name| verdict.actions.get(name)) {
                Some(Action::Ignore) => return false,
                Some(Action::Update) => difference.change = Change::Update,
                Some(Action::Replace) => difference.change = Change::Replace,
                None => {}
            }
            true
        });
        let ignored = verdict.actions.iter().filter(|(_, action)| **action == Action::Ignore);
        comparison.ignored.extend(ignored.map(|(name, _)| Path::of(name)));
        comparison.verdict = verdict;
        Ok(())
    }

    pub(super) fn differences(
        &self,
        comparison: &Comparison,
        have: &Object,
        want: &Object,
    ) -> Vec<Difference> {
        let sides =
            Sides { have: Some(have), want: Some(want), had_declared: Some(&comparison.prior.inputs.values) };
        let mut differences = self.schema.compare(&self.declared.input_properties, &sides);
        let provenance = &self.declared.having(|rules| rules.provenance);
        let has = |edit| differences.iter().any(|d| d.edit == edit && d.is_among(provenance));
        let exchanged = has(Edit::Add) && has(Edit::Delete);
        for difference in &mut differences {
            if difference.edit != Edit::Update && difference.is_among(provenance) && !exchanged {
                difference.change = Change::Update;
            }
        }
        differences
    }
}
