//! What became of an operation whose run was killed. Nothing here writes to a cloud.

use super::extent::CHANGING;
use super::lineage::Lineage;
use super::{ResourceCall, Revision, Saved, naming};
use crate::context::Context;
use crate::error::{OrGone, Result};
use crate::net::confirm;
use crate::ownership::{self, NONCE};
use crate::resource::erased::RawState;
use crate::resource::{Facts, Lead, Prior, Reading};
use crate::value::{Properties, Value};

/// What a killed create has left.
pub enum Trace {
    /// Its own object, as an unfinished entry.
    Made(Saved),
    /// Objects that it may have made, by the IDs that import them.
    Unproven(Vec<String>),
    /// The same, of a kind that the next create takes as it is.
    Shared(String),
    /// The state has the object already.
    Held,
    /// It made nothing in this account.
    Nothing(String),
}

/// What a killed update or delete has left.
pub enum Ending {
    /// The outputs of the object, which is unfinished.
    Live(Properties),
    /// It is as gone as its cloud allows, in these words.
    Gone(String),
}

impl ResourceCall<'_> {
    /// `replaced` is the entry that the create was to replace, and `held` are all those of this type.
    pub async fn trace_create(
        &self,
        inputs: &Properties,
        replaced: Option<&Saved>,
        held: &[Saved],
    ) -> Result<Trace> {
        let (mut placed, mut lineage) = (inputs.clone(), Lineage::default());
        if let Some(replaced) = replaced {
            let outgoing = self.read_revision(revision(replaced, inputs))?;
            lineage = Lineage::of(&replaced.outputs);
            lineage.succeed(
                self.as_predecessor(&outgoing.prior).filter(|_| !outgoing.verdict.retains_on_delete),
            );
            self.keep_place(&outgoing.prior, &outgoing.differences, &mut placed);
        }
        lineage.never_finished = true;
        // Under `--replace`, the create was not told of the old object's place.
        let mut elsewhere = (placed.values != inputs.values).then(|| inputs.clone());
        loop {
            let trace = self.trace_at(self.conform(placed).0, inputs, &lineage, held).await?;
            match (&trace, elsewhere.take()) {
                (Trace::Nothing(_), Some(unplaced)) => placed = unplaced,
                _ => return Ok(trace),
            }
        }
    }

    async fn trace_at(
        &self,
        wanted: Properties,
        inputs: &Properties,
        lineage: &Lineage,
        held: &[Saved],
    ) -> Result<Trace> {
        let (cx, scope) = (self.context(None), self.scope().creating(inputs));
        let account = self.resource.account(&cx, &self.run).await?;
        let locate = || async {
            Ok(self.resource.locate(&cx, &scope, &wanted.values).await.or_gone()?.unwrap_or_default())
        };
        let held =
            held.iter().map(|it| self.prior(&it.id, it.outputs.clone())).collect::<Result<Vec<_>>>()?;

        let mut unproven = Vec::new();
        for lead in confirm(&cx, self.resource.timing().read_lag, Vec::is_empty, locate).await? {
            let Some(live) = self.follow(&cx, &lead, &wanted).await? else { continue };
            let (is_proven, facts) = (self.is_proven(&lead, inputs, &live.facts), live.facts.clone());
            let (id, mut outputs) = (live.id.clone(), self.outputs(live, &account, true, &wanted)?);
            let object = self.object_name(&self.prior(&id, outputs.clone())?);
            let is_held = held.iter().any(|it| self.object_name(it).may_be(&object) && it.owns(&facts));
            match (is_proven, is_held) {
                (true, true) => return Ok(Trace::Held),
                (true, false) => {
                    self.link(&cx, &mut outputs).await;
                    lineage.store(&mut outputs);
                    return Ok(Trace::Made(Saved { id, inputs: self.admit(inputs.clone()), outputs }));
                }
                // A revival has the mark of an earlier life for a while, and so has a stack of the same name.
                (false, false) if facts.owner.is_none_or(|mark| ownership::is_for(&mark, &self.urn)) => {
                    unproven.push(lead.id)
                }
                (false, _) => {}
            }
        }
        Ok(match unproven.first() {
            None => Trace::Nothing(account),
            Some(id) if self.may_be_shared(&wanted) => Trace::Shared(id.clone()),
            Some(_) => Trace::Unproven(unproven),
        })
    }

    /// Reads a lead as if the create had put it in the state.
    async fn follow(&self, cx: &Context, lead: &Lead, wanted: &Properties) -> Result<Option<RawState>> {
        let (scope, id) = (self.scope(), &lead.id);
        let supposed = Prior {
            id: id.clone(),
            outputs: wanted.clone(),
            inputs: wanted.clone(),
            facts: Facts { notes: lead.notes.clone(), ..Facts::default() },
            unfinished: true,
            account: Some(self.resource.account(cx, &self.run).await?),
            ..Prior::default()
        };
        let read = || self.resource.read(cx, &scope, id, Some(&supposed));
        let is_absent = |reading: &Reading<RawState>| matches!(reading, Reading::Absent);
        Ok(match confirm(cx, self.resource.timing().read_lag, is_absent, read).await? {
            Reading::Live(live) => Some(live),
            _ => None,
        })
    }

    fn is_proven(&self, lead: &Lead, inputs: &Properties, live: &Facts) -> bool {
        let Some(nonce) = inputs.get(NONCE) else { return false };
        let bears_it = |(name, value): (&String, &Value)| {
            naming::is_generated(&inputs.values, name)
                && value.as_str().is_some_and(|it| naming::bears(it, &nonce))
        };
        match &live.owner {
            Some(mark) => ownership::has_nonce(mark, &nonce),
            None => lead.is_proven || inputs.values.iter().any(bears_it),
        }
    }

    /// Fails unless the provider talks to the account that holds this entry's object.
    pub async fn ensure_account_of(&self, entry: &Saved) -> Result<()> {
        self.ensure_same_account(&self.context(None), &self.prior_of(entry)?).await
    }

    /// Gives what an update to `inputs` would have left in the state, had it failed instead.
    pub async fn trace_update(&self, entry: &Saved, inputs: &Properties) -> Result<Ending> {
        let cx = self.context(None);
        let comparison = self.read_revision(self.with_names_in_use(revision(entry, inputs)))?;
        let mut begun = Prior { unfinished: true, ..comparison.prior.clone() };
        begun.outputs.secrets.extend(&comparison.inputs.secrets);
        // A read shows only the keys of a map that are the resource's, and the new ones are too.
        for (name, value) in &comparison.inputs.values {
            if let Some(added) = value.as_object().filter(|_| comparison.is_map(name))
                && let Value::Object(had) =
                    begun.outputs.values.entry(name.clone()).or_insert(Value::Object(Default::default()))
            {
                had.extend(added.clone());
            }
        }
        self.resource.note_begun(&mut begun, &comparison.inputs);
        let mut live = match self.if_ours(&cx, &begun).await? {
            Ok(live) => live,
            Err(fate) => return Ok(Ending::Gone(fate)),
        };
        let extent = self.extent(&comparison, &live.outputs);
        live.facts.notes.extend(Self::note_of(&comparison, &extent).map(|note| (CHANGING.into(), note)));
        self.leave_to_refresh(&comparison, &extent, true, &mut live.outputs);
        self.outputs_in_place(&cx, entry, &begun, live).await.map(Ending::Live)
    }

    pub async fn trace_delete(&self, entry: &Saved) -> Result<Ending> {
        let (cx, prior) = (self.context(None), self.prior_of(entry)?);
        match self.if_ours(&cx, &prior).await? {
            Ok(live) => {
                let begun = Prior { unfinished: true, ..prior };
                self.outputs_in_place(&cx, entry, &begun, live).await.map(Ending::Live)
            }
            Err(fate) => Ok(Ending::Gone(fate)),
        }
    }

    /// The entry's object, or else what became of it.
    pub(super) async fn if_ours(&self, cx: &Context, prior: &Prior) -> Result<Result<RawState, String>> {
        let fate = match self.observe(cx, &prior.id, Some(prior)).await? {
            Reading::Live(live) if prior.owns(&live.facts) => return Ok(Ok(live)),
            Reading::Live(_) => format!("{} is no longer the object that this stack made", prior.id),
            Reading::Absent => format!("{} no longer exists", prior.id),
            Reading::Ended(remains) => remains.fate,
        };
        self.ensure_same_account(cx, prior).await?;
        Ok(Err(fate))
    }

    /// The outputs of an entry that stays, with all that it remembers.
    pub(super) async fn outputs_in_place(
        &self,
        cx: &Context,
        entry: &Saved,
        prior: &Prior,
        mut live: RawState,
    ) -> Result<Properties> {
        live.facts.link.clone_from(&prior.facts.link);
        let mut outputs = self.outputs_as_read(cx, prior, &prior.inputs, live).await?;
        Lineage::of(&entry.outputs).store(&mut outputs);
        Ok(outputs)
    }
}

fn revision(entry: &Saved, inputs: &Properties) -> Revision {
    Revision {
        id: entry.id.clone(),
        old_outputs: entry.outputs.clone(),
        old_inputs: entry.inputs.clone(),
        new_inputs: inputs.clone(),
        ignore_changes: Vec::new(),
    }
}
