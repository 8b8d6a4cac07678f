//! The engine's steps: each operation, with what it must tell and ask the rest of the deployment, so
//! that nothing is deleted while the program declares it.

use std::time::Duration;

use super::lineage::Lineage;
use super::{Failure, ResourceCall, Revision, Saved};
use crate::error::{Error, Result};
use crate::holds::{Event, Name, Occasion, View};
use crate::ownership::short_hash;
use crate::resource::{LastCall, Prior};
use crate::urn::Urn;
use crate::value::{Path, Properties, Value};

impl ResourceCall<'_> {
    pub async fn create_step(
        &self,
        inputs: Properties,
        timeout: Option<Duration>,
        preview: bool,
    ) -> Result<Saved, Failure> {
        self.holds()?.note(Event::Creates { urn: self.urn.to_string() })?;
        let conformed = self.conform(inputs.clone()).0;
        let created = async {
            self.reserve_name(&conformed, true)?;
            self.create_or_replace(inputs, timeout, preview).await
        };
        let created = created.await;
        let saved = created.as_ref().map_or_else(|failure| failure.partial.as_deref(), Some);
        let rival = saved.filter(|_| !preview).and_then(|saved| self.note_outcome(saved, &conformed));
        if saved.is_none() {
            self.release_name();
        }
        match (created, rival) {
            (Ok(saved), Some(error)) => Err(self.failed(Failure { error, partial: Some(Box::new(saved)) })),
            (created, _) => created.map_err(|failure| self.failed(failure)),
        }
    }

    /// `None` takes the resource out of the state, or fails an import.
    pub async fn read_step(
        &self,
        id: &str,
        outputs: Properties,
        inputs: Option<Properties>,
        timeout: Option<Duration>,
    ) -> Result<Option<Saved>> {
        let first_sight = super::read::is_first_sight(&outputs, inputs.as_ref());
        self.ledger()?.note(&self.urn, if first_sight { LastCall::Import } else { LastCall::Refresh });
        let lineage = Lineage::of(&outputs);
        let mut read = self.read(id, outputs, inputs, timeout).await;
        match &mut read {
            Ok(Some(saved)) => lineage.store(&mut saved.outputs),
            _ if first_sight => self.failed(()),
            _ => {}
        }
        read
    }

    pub async fn update_step(
        &self,
        revision: Revision,
        timeout: Option<Duration>,
        preview: bool,
    ) -> Result<Properties, Failure> {
        let prior = self.prior(&revision.id, revision.old_outputs.clone())?;
        let inputs = self.conform(revision.new_inputs.clone()).0;
        self.note_kept(&prior, &inputs)?;
        let lineage = Lineage::of(&revision.old_outputs);
        match self.update(self.with_names_in_use(revision), timeout, preview).await {
            Ok(mut outputs) => {
                Lineage { never_finished: false, ..lineage }.store(&mut outputs);
                let updated = self.prior(&prior.id, outputs.clone())?;
                if updated.facts.synonyms != prior.facts.synonyms {
                    self.note_grants(&updated, &inputs)?;
                }
                Ok(outputs)
            }
            Err(mut failure) => {
                failure.partial.iter_mut().for_each(|partial| lineage.store(&mut partial.outputs));
                Err(self.failed(failure))
            }
        }
    }

    pub async fn delete_step(
        &self,
        id: &str,
        outputs: Properties,
        inputs: Properties,
        timeout: Option<Duration>,
    ) -> Result<()> {
        let object = self.object_name(&self.prior(id, outputs.clone())?);
        let (urn, irreplaceable) = (&self.urn, self.is_irreplaceable(&outputs));
        let occasion = |view: &View| view.occasion(urn.as_str(), &urn.token, irreplaceable, &object);
        let objection = match self.holds()?.consult(occasion)? {
            Occasion::HeldBy(holder) => {
                self.report.warn(format!("{id} was left in place, because {} holds it", described(&holder)));
                return Ok(());
            }
            Occasion::MakingWay if irreplaceable && !self.retains_on_delete(id, &outputs, &inputs)? => {
                return Err(has_no_successor(id));
            }
            Occasion::MakingWay => None,
            Occasion::Awaiting(other) => return Err(may_still_be_meant(id, &other)),
            Occasion::Released => match self.holds()?.consult(|view| view.holder_of_a_part(&object))? {
                Some(holder) if !self.retains_on_delete(id, &outputs, &inputs)? => {
                    Some(still_needed(id, &holder))
                }
                _ => None,
            },
        };
        self.delete(id, outputs, inputs, timeout, objection).await
    }

    fn retains_on_delete(&self, id: &str, outputs: &Properties, inputs: &Properties) -> Result<bool> {
        let unchanged = Revision {
            id: id.into(),
            old_outputs: outputs.clone(),
            old_inputs: inputs.clone(),
            new_inputs: inputs.clone(),
            ignore_changes: Vec::new(),
        };
        Ok(self.read_revision(unchanged)?.verdict.retains_on_delete)
    }

    /// What tells the object from all others, in every process of the deployment.
    pub fn object_of(&self, entry: &Saved) -> Result<Name> {
        Ok(self.object_name(&self.prior(&entry.id, entry.outputs.clone())?))
    }

    pub(super) fn object_name(&self, prior: &Prior) -> Name {
        let designation = self.resource.designation(&self.urn.token, &prior.id, &prior.outputs);
        let scope = self
            .declared
            .having(|rules| rules.scopes_id)
            .pop()
            .and_then(|name| prior.outputs.values.get(name));
        let (account, identity) = (self.account_of(prior), prior.facts.identity.as_deref());
        Name::of_object(
            &self.urn.token,
            &designation,
            account.as_deref(),
            scope.and_then(Value::as_str),
            identity,
        )
    }

    /// Says that the program declares this object, and the grants in these inputs.
    pub(super) fn note_kept(&self, prior: &Prior, inputs: &Properties) -> Result<()> {
        // Check cannot know a name that the resource made from a prefix.
        let mut inputs = inputs.clone();
        for (name, property) in &self.declared.input_properties {
            if property.rules().name_from.is_some() {
                Path::of(name).copy(&prior.outputs.values, &mut inputs.values);
            }
        }
        self.note_grants(prior, &inputs)?;
        self.announce_kept(prior, &inputs)?;
        self.announce_part(prior)?;
        self.holds()?.note(Event::Holds { urn: self.urn.to_string(), object: self.object_name(prior) })
    }

    fn note_grants(&self, prior: &Prior, inputs: &Properties) -> Result<()> {
        let (holds, account) = (self.holds()?, self.account_of(prior));
        for key in self.resource.grants(inputs) {
            let synonym = prior.facts.synonyms.get(&short_hash(key.as_bytes()));
            for name in synonym.into_iter().chain([&key]) {
                let grant = Name::new(name, account.as_deref(), None);
                holds.note(Event::DeclaresGrant { urn: self.urn.to_string(), grant })?;
            }
        }
        Ok(())
    }

    /// Notes what a create has made, and gives the error if another resource has that object too.
    /// The object must reach the state even if the note fails; deletes then wait for this resource.
    fn note_outcome(&self, saved: &Saved, inputs: &Properties) -> Option<Error> {
        let prior = self.prior(&saved.id, saved.outputs.clone()).ok()?;
        self.note_kept(&prior, inputs).ok()?;
        let object = self.object_name(&prior);
        let rival =
            self.holds().ok()?.consult(|view| view.other_holder(self.urn.as_str(), &object)).ok()??;
        (!self.may_be_shared(inputs)).then(|| super::namesakes::declared_twice(&rival))
    }

    fn failed<T>(&self, outcome: T) -> T {
        if let Err(error) =
            self.holds().and_then(|holds| holds.note(Event::Failed { urn: self.urn.to_string() }))
        {
            self.report.warn(error);
        }
        outcome
    }

    /// The account, where the ID alone would name an object in each.
    pub(super) fn account_of(&self, prior: &Prior) -> Option<String> {
        let account = prior.account.clone().or_else(|| self.resource.inherited_account(&prior.outputs));
        account.filter(|_| self.resource.ids_are_per_account())
    }
}

fn has_no_successor(id: &str) -> Error {
    Error::permanent(format!(
        "{id} holds what no program can make again, so it is not deleted before its replacement exists"
    ))
    .advise(
        "It was not touched. Remove `deleteBeforeReplace`, and give the object a new name if it has a fixed one.",
    )
}

fn may_still_be_meant(id: &str, awaited: &str) -> Error {
    Error::permanent(format!(
        "{id} was not deleted, because {} has not come up, and the program may still mean this object",
        described(awaited)
    ))
    .advise(
        "If this resource was renamed or moved, add the `aliases` option. Otherwise the next run without a \
         failure deletes it, and so does `pulumi destroy --target`.",
    )
}

fn still_needed(id: &str, holder: &str) -> Error {
    Error::permanent(format!("{id} was not deleted, because {} would end with it", described(holder)))
        .advise("Take that resource out of the program too, or point it at another parent.")
}

pub(super) fn described(urn: &str) -> String {
    urn.parse::<Urn>().map_or_else(|_| urn.into(), |urn| format!("the resource `{}`", urn.name))
}
