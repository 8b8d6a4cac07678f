//! Going back to an object that was replaced, in a run that failed before it could be deleted.

use std::time::Duration;

use steady_schema::{Change, Properties as Declarations, Property, Shape};

use super::lineage::{Lineage, Predecessor};
use super::naming::{self, GENERATED};
use super::record::RECORD;
use super::{Difference, Edit, Failure, ResourceCall, Revision, Saved, Schema};
use crate::error::Result;
use crate::resource::{Phase, Prior, Reading};
use crate::value::{Path, Properties};

impl ResourceCall<'_> {
    /// An input that a program drops, such as a name or a protection level, keeps its value and is no change.
    /// It is one if adding it made the replacement that the program now takes back.
    pub(super) async fn reverted_inputs(&self, revision: &Revision) -> Result<Vec<Difference>> {
        let Revision { id, old_outputs, old_inputs, new_inputs, .. } = revision;
        let dropped = self.dropped(old_inputs, new_inputs);
        if dropped.is_empty() || self.phase(new_inputs)? != Phase::Plan {
            return Ok(Vec::new());
        }
        let current = self.prior(id, old_outputs.clone())?;
        for predecessor in Lineage::of(old_outputs).predecessors {
            let added = dropped.iter().filter(|path| !declares(&predecessor.inputs, path));
            let reverted = |path: &Path| Difference {
                path: path.clone(),
                edit: Edit::Delete,
                change: Change::Rename,
                certain: true,
            };
            let reverted: Vec<_> = added.map(reverted).collect();
            if !reverted.is_empty()
                && self.way_back(&predecessor, &current, new_inputs, false, None).await?.is_some()
            {
                return Ok(reverted);
            }
        }
        Ok(Vec::new())
    }

    /// What the program has stopped declaring, of all that would replace the object.
    pub(super) fn dropped(&self, old: &Properties, new: &Properties) -> Vec<Path> {
        let mut paths = self.schema.replacing_paths(&self.declared.input_properties, &Path::default());
        paths.retain(|path| declares(old, path) && !declares(new, path));
        paths
    }

    /// The inputs of an entry that took its predecessor back hold a generated name that was never used.
    pub(super) fn with_names_in_use(&self, mut revision: Revision) -> Revision {
        for name in self.declared.input_properties.keys() {
            let Revision { old_outputs, new_inputs, .. } = &mut revision;
            if naming::is_generated(&new_inputs.values, name)
                && new_inputs.values.contains_key(name)
                && old_outputs.values.contains_key(name)
            {
                Path::of(name).copy(&old_outputs.values, &mut new_inputs.values);
            }
        }
        revision
    }

    pub(super) fn as_predecessor(&self, outgoing: &Prior) -> Option<Predecessor> {
        let Prior { id, inputs, outputs, .. } = outgoing;
        let identifying = |side: &Properties| {
            let mut side = side.clone();
            side.values.retain(|name, _| name == RECORD || name == GENERATED || self.identifies(name));
            side
        };
        let mut outputs = identifying(outputs);
        Lineage::default().store(&mut outputs);
        let can_be_read = !self.declared.language.steady.imports.is_empty();
        can_be_read.then(|| Predecessor { id: id.clone(), inputs: identifying(inputs), outputs })
    }

    /// Whether a read needs the input, or an update could not change all of it.
    fn identifies(&self, name: &str) -> bool {
        let is_required = || self.declared.required_inputs.iter().any(|required| required == name);
        let identifies = |input: &Property| {
            input.rules().change != Change::Update
                || !self.schema.replacing_members(input, &Path::of(name)).is_empty()
                || (!input.secret && (input.rules().local || is_required()))
        };
        self.declared.input_properties.get(name).is_some_and(identifies)
    }

    /// The update that makes a predecessor what the program declares, if the program has gone back
    /// to it and its delete is still pending. Under `replaceOnChanges` it must fit as it is.
    pub(super) async fn way_back(
        &self,
        predecessor: &Predecessor,
        current: &Prior,
        inputs: &Properties,
        as_it_is: bool,
        timeout: Option<Duration>,
    ) -> Result<Option<Revision>> {
        let revision = |old_outputs: &Properties| {
            self.with_names_in_use(Revision {
                id: predecessor.id.clone(),
                old_outputs: old_outputs.clone(),
                old_inputs: predecessor.inputs.clone(),
                new_inputs: inputs.clone(),
                ignore_changes: Vec::new(),
            })
        };
        let stored = self.read_revision(revision(&predecessor.outputs))?;
        let (prior, object) = (&stored.prior, self.object_name(&stored.prior));
        let rules_it_out =
            |it: &Difference| it.change.replaces() && it.path.top().is_some_and(|top| self.identifies(top));
        let had_a_fixed_name = self.declared.input_properties.keys().any(|name| {
            naming::is_generated(&inputs.values, name)
                && declares(&predecessor.inputs, &Path::of(name))
                && predecessor.inputs.values.get(name) != inputs.values.get(name)
        });
        if had_a_fixed_name
            || stored.differences.iter().any(rules_it_out)
            || object.may_be(&self.object_name(current))
            || self.holds()?.consult(|view| view.other_holder(self.urn.as_str(), &object))?.is_some()
        {
            return Ok(None);
        }

        let cx = self.context(timeout);
        if self.ensure_same_account(&cx, prior).await.is_err() {
            return Ok(None);
        }
        let Reading::Live(mut live) = self.observe(&cx, &prior.id, Some(prior)).await? else {
            return Ok(None);
        };
        if !prior.owns(&live.facts) {
            return Ok(None);
        }
        let account = self.account_after(&cx, prior, &mut live).await?;
        // Its delete may have begun, so it is finished as an interrupted create would be.
        let outputs = self.outputs(live, &account, true, &predecessor.outputs)?;
        let differences = self.read_revision(revision(&outputs))?.differences;
        let needs_another = |it: &Difference| it.change.replaces() || as_it_is;
        Ok((!differences.iter().any(needs_another)).then(|| revision(&outputs)))
    }

    pub(super) async fn take_back(
        &self,
        revision: Revision,
        inputs: Properties,
        timeout: Option<Duration>,
    ) -> Result<Saved, Failure> {
        let (id, found) = (revision.id.clone(), revision.old_outputs.clone());
        self.report.info(format!("{id} was replaced but not deleted yet, so it is taken back"));
        let saved = |outputs| Saved { id, inputs: self.admit(inputs), outputs };
        match self.update(revision, timeout, false).await {
            Ok(outputs) => Ok(saved(outputs)),
            Err(Failure { error, partial }) => {
                let outputs = partial.map_or(found, |partial| partial.outputs);
                Err(Failure { error, partial: Some(Box::new(saved(outputs))) })
            }
        }
    }
}

impl Schema {
    /// The inputs, and the members of their blocks, whose change replaces the object.
    fn replacing_paths(self, declared: &Declarations, at: &Path) -> Vec<Path> {
        let paths = |(name, property): (&String, &Property)| match property.rules().change.replaces() {
            true => vec![at.key(name)],
            false => self.replacing_members(property, &at.key(name)),
        };
        declared.iter().flat_map(paths).collect()
    }

    fn replacing_members(self, property: &Property, at: &Path) -> Vec<Path> {
        match self.package.shape(&property.ty) {
            Shape::Object(_, named) => self.replacing_paths(&named.properties, at),
            _ => Vec::new(),
        }
    }
}

fn declares(inputs: &Properties, path: &Path) -> bool {
    let is_generated = path.top().is_some_and(|name| naming::is_generated(&inputs.values, name));
    path.find(&inputs.values).is_some() && !is_generated
}
