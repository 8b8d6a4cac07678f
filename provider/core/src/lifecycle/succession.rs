//! What a replacement takes from the entry that it replaces. The engine tells Create nothing about
//! that entry, so Diff leaves it here.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use steady_schema::Change;

use super::lineage::Lineage;
use super::{Difference, Failure, ResourceCall, Saved};
use crate::error::Result;
use crate::resource::{Objections, Prior};
use crate::run::{Run, Service};
use crate::sync::lock;
use crate::value::{Properties, Value};

/// An entry whose Diff found a change. `replaceOnChanges` can make a replacement of any change.
#[derive(Clone)]
pub(super) struct Outgoing {
    pub prior: Prior,
    pub differences: Vec<Difference>,
    pub is_replaced_by_its_diff: bool,
    pub replacement: Objections,
    /// Its delete would leave the object for others to take.
    pub retains_on_delete: bool,
}

/// By URN.
#[derive(Default)]
struct Outgoings(Mutex<HashMap<String, Outgoing>>);

impl Service for Outgoings {
    fn start(_run: &Run) -> Result<Self> {
        Ok(Self::default())
    }
}

impl ResourceCall<'_> {
    pub(super) fn note_outgoing(&self, outgoing: Option<Outgoing>) -> Result<()> {
        let outgoings = self.run.service::<Outgoings>()?;
        let mut outgoings = lock(&outgoings.0);
        outgoings.remove(self.urn.as_str());
        outgoings.extend(outgoing.map(|outgoing| (self.urn.to_string(), outgoing)));
        Ok(())
    }

    pub(super) fn outgoing(&self) -> Result<Option<Outgoing>> {
        Ok(lock(&self.run.service::<Outgoings>()?.0).get(self.urn.as_str()).cloned())
    }

    pub(super) async fn create_or_replace(
        &self,
        mut inputs: Properties,
        timeout: Option<Duration>,
        preview: bool,
    ) -> Result<Saved, Failure> {
        let (mut lineage, mut taken_back, declared) = (Lineage::default(), None, inputs.clone());
        if let Some(outgoing) = self.outgoing()? {
            lineage.predecessors = Lineage::of(&outgoing.prior.outputs).predecessors;
            // Of several that would do, the program means one that it declares exactly as before.
            let (exact, others): (Vec<_>, Vec<_>) = (0..lineage.predecessors.len())
                .partition(|index| self.dropped(&lineage.predecessors[*index].inputs, &inputs).is_empty());
            for index in exact.into_iter().chain(others).filter(|_| !preview) {
                let (candidate, as_it_is) = (&lineage.predecessors[index], !outgoing.is_replaced_by_its_diff);
                taken_back = self.way_back(candidate, &outgoing.prior, &inputs, as_it_is, timeout).await?;
                if taken_back.is_some() {
                    lineage.predecessors.remove(index);
                    break;
                }
            }
            lineage.succeed(self.as_predecessor(&outgoing.prior).filter(|_| !outgoing.retains_on_delete));
            self.keep_place(&outgoing.prior, &outgoing.differences, &mut inputs);
        }

        let is_new = taken_back.is_none();
        let mut created = match taken_back {
            Some(revision) => self.take_back(revision, inputs, timeout).await,
            None => self.create(inputs, timeout, preview).await,
        };
        lineage.never_finished = is_new && created.is_err();
        let saved = created.as_mut().map_or_else(|failure| failure.partial.as_deref_mut(), Some);
        if let Some(saved) = saved {
            lineage.store(&mut saved.outputs);
            // The place that was kept is not the program's, and must not look dropped in the next run.
            saved.inputs = self.admit(declared);
        }
        created
    }

    /// What a setting filled in when the old object was made stays, whatever the setting is today.
    pub(super) fn keep_place(&self, outgoing: &Prior, differences: &[Difference], inputs: &mut Properties) {
        // A short name is completed by the place, so it moves with that.
        let places = self.declared.having(|rules| rules.place);
        let stays = !differences.iter().any(|difference| difference.is_among(&places));
        for (name, property) in &self.declared.input_properties {
            let is_left_to_a_setting = match inputs.values.get(name) {
                None => property.rules().place,
                Some(Value::String(text)) if stays && property.rules().change == Change::Rename => {
                    self.schema.format(property).is_some_and(|format| (format.output)(text).is_none())
                }
                Some(_) => false,
            };
            let differs = differences.iter().any(|difference| difference.path.top() == Some(name));
            let had = outgoing.outputs.values.get(name).filter(|it| !self.schema.is_blank(&property.ty, it));
            if is_left_to_a_setting && !differs && property.rules().auto_name.is_none() {
                inputs.values.extend(had.map(|value| (name.clone(), value.clone())));
            }
        }
    }
}
