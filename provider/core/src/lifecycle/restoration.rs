//! Brings back the object of an entry in an earlier export. Nothing here deletes.

use std::time::Duration;

use jiff::Timestamp;

use super::{ResourceCall, Saved};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::net::confirm;
use crate::ownership::{self, NONCE};
use crate::resource::{Found, Past, Prior, Survey};
use crate::value::{Path, Value};

/// How long reads may go on missing what has just been restored.
const RETURN_LAG: Duration = Duration::from_mins(2);

/// The part that a kind of resource plays in a restore.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Restorable,
    /// It is made again, as it was, for a restorable object that depends on it.
    Prerequisite,
    /// Nothing brings it back, and no program can make it again.
    Irreplaceable,
    /// `pulumi up` makes it again.
    Ordinary,
}

pub struct Former<'a> {
    /// As the export has it.
    pub entry: &'a Saved,
    /// When the stack was as the export shows it.
    pub at: Timestamp,
    /// The entry that has the same ID in today's state.
    pub holder: Option<&'a Saved>,
}

pub enum Prospect {
    /// It is live, and the export's.
    Live { lost: Option<String> },
    /// What can be brought back, and until when.
    Due { what: String, deadline: Option<Timestamp>, lost: Option<String> },
    /// Says what became of it.
    Gone(String),
    /// It has another's owner mark.
    Taken,
}

impl ResourceCall<'_> {
    pub fn part(&self) -> Part {
        match (self.resource.is_restorable(), self.resource.is_prerequisite()) {
            (true, _) => Part::Restorable,
            (_, true) => Part::Prerequisite,
            _ if self.declared.language.steady.irreplaceable => Part::Irreplaceable,
            _ => Part::Ordinary,
        }
    }

    /// Whether a newer object cannot stand in for it.
    pub fn is_irreplaceable_kind(&self) -> bool {
        self.declared.language.steady.irreplaceable
    }

    /// Whether nothing inside the object can be seen while it is deleted.
    pub fn hides_contents(&self) -> bool {
        self.resource.recovery().is_some()
    }

    /// Only reads.
    pub async fn prospect(&self, former: &Former<'_>) -> Result<Prospect> {
        let (cx, past) = (self.context(None), self.past(former)?);
        if self.part() != Part::Restorable {
            let found = self.if_ours(&cx, past.keeper()).await?;
            return Ok(found.map_or_else(Prospect::Gone, |_| Prospect::Live { lost: None }));
        }
        Ok(match self.survey(&cx, &past).await? {
            Err(obstacle) => obstacle,
            Ok(Survey { due: Some(what), deadline, lost, .. }) => Prospect::Due { what, deadline, lost },
            Ok(Survey { lost, .. }) => Prospect::Live { lost },
        })
    }

    /// Does what is due, and gives the entry for the state: the holder if there is one.
    pub async fn restore(&self, former: &Former<'_>) -> Result<Saved> {
        let (cx, past, entry) =
            (self.context(None), self.past(former)?, former.holder.unwrap_or(former.entry));
        let mut keeper = past.keeper().clone();
        if self.part() == Part::Restorable {
            let survey = self.survey(&cx, &past).await?.map_err(|obstacle| match obstacle {
                Prospect::Gone(fate) => Error::permanent(fate),
                _ => Error::permanent(format!("{} has passed to another owner", keeper.id)),
            })?;
            if survey.due.is_some() {
                let had = self.conform(past.entry.inputs.clone()).0;
                self.resource.restore(&cx, &self.scope(), &past, &survey, &had.values).await?;
            }
            keeper.facts.owner = keeper.facts.owner.or(survey.found.facts.owner);
        } else if self.if_ours(&cx, &keeper).await?.is_err() {
            return self.make_again(&cx, &keeper).await;
        }
        let read = confirm(&cx, RETURN_LAG, Result::is_err, || self.if_ours(&cx, &keeper)).await?;
        let outputs = self.outputs_in_place(&cx, entry, &keeper, read.map_err(Error::permanent)?).await?;
        Ok(Saved { outputs, ..entry.clone() })
    }

    fn past(&self, former: &Former<'_>) -> Result<Past> {
        let holder = former.holder.map(|holder| self.prior_of(holder)).transpose()?;
        Ok(Past { entry: self.prior_of(former.entry)?, at: former.at, holder })
    }

    /// What the cloud holds, if it is this stack's to restore.
    async fn survey(&self, cx: &Context, past: &Past) -> Result<Result<Survey, Prospect>> {
        let (entry, scope) = (&past.entry, self.scope());
        self.ensure_id_applies(cx, entry).await?;
        let look = || self.resource.survey(cx, &scope, past);
        let survey = confirm(cx, self.resource.timing().read_lag, Option::is_none, look).await?;
        let is_the_same = |it: &Survey| {
            entry
                .facts
                .identity
                .as_ref()
                .zip(it.found.facts.identity.as_ref())
                .is_none_or(|(was, is)| was == is)
        };
        let Some(survey) = survey.filter(is_the_same) else {
            self.ensure_same_account(cx, entry).await?;
            return Ok(Err(Prospect::Gone(format!("{} no longer exists", entry.id))));
        };
        let Found { facts, ended, .. } = &survey.found;
        // A later `up` gave it a new nonce, and a later destroy has ended it again.
        let ended_as_ours = *ended && facts.owner.as_ref().is_some_and(|it| ownership::is_for(it, &self.urn));
        Ok(match survey {
            Survey { due: None, lost, .. } if *ended => Err(Prospect::Gone(
                lost.unwrap_or_else(|| format!("nothing of {} can be restored", entry.id)),
            )),
            _ if past.keeper().owns(facts) || ended_as_ours => Ok(survey),
            _ => Err(Prospect::Taken),
        })
    }

    /// Under its old name, in its old place and with its old nonce, so that a repeat knows it again.
    async fn make_again(&self, cx: &Context, was: &Prior) -> Result<Saved> {
        let mut inputs = was.inputs.clone();
        self.keep_place(was, &[], &mut inputs);
        for name in self.declared.having(|rules| rules.auto_name.is_some()) {
            Path::of(name).copy(&was.outputs.values, &mut inputs.values);
        }
        let nonce = was.facts.owner.as_deref().map(ownership::nonce_of);
        inputs.values.extend(nonce.map(|nonce| (NONCE.name.into(), Value::String(nonce.into()))));
        let (wanted, scope) = (self.conform(inputs.clone()).0, self.scope().creating(&inputs));
        let account = self.resource.account(cx, &self.run).await?;
        let made = self.create_or_revive(cx, &scope, &wanted.values).await?;
        let (id, mut outputs) = (made.id.clone(), self.outputs(made, &account, false, &wanted)?);
        self.link(cx, &mut outputs).await;
        Ok(Saved { id, inputs: was.inputs.clone(), outputs })
    }
}
