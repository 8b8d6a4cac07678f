//! Brings back what an earlier export had and the clouds still hold.

mod candidates;
mod merge;

use std::collections::{BTreeMap, HashSet};

use futures_util::{StreamExt, stream};
use jiff::Timestamp;
use steady_core::error::{Error, Result};
use steady_core::lifecycle::{Former, Part, Prospect, ResourceCall, Saved};

use self::candidates::Candidate;
use super::{Finding, Outcome, PARALLEL, Providers, State};

pub struct Earlier {
    pub state: State,
    /// When the stack was as the export shows it.
    pub at: Timestamp,
    /// The resources to restore. None is all.
    pub urns: Vec<String>,
}

/// A plan, which has only read.
pub struct Restoration<'a> {
    earlier: &'a Earlier,
    current: &'a State,
    providers: &'a Providers,
    /// For the commands to offer.
    stack: &'a str,
    /// Each after those that it depends on.
    candidates: Vec<Candidate>,
    /// By the index of their candidates.
    findings: BTreeMap<usize, Finding>,
}

impl<'a> Restoration<'a> {
    pub async fn plan(
        earlier: &'a Earlier,
        current: &'a State,
        providers: &'a mut Providers,
        stack: &'a str,
    ) -> Result<Self> {
        if !current.pending.is_empty() {
            return Err(Error::permanent("the stack has pending operations, which a killed run has left")
                .advise("Run `pulumi-resource-steady recover` first."));
        }
        providers.add_those_of(current);
        providers.add_those_of(&earlier.state);
        let candidates = candidates::of(earlier, current, providers)?;
        let mut plan = Self { earlier, current, providers, stack, candidates, findings: BTreeMap::new() };
        for level in plan.levels(|_| true) {
            let looks = level.into_iter().map(|index| plan.assess(index));
            let found: Vec<_> = stream::iter(looks).buffered(PARALLEL).collect().await;
            plan.findings.extend(found.into_iter().flatten());
        }
        plan.drop_needless_prerequisites();
        Ok(plan)
    }

    pub fn has_work(&self) -> bool {
        (0..self.candidates.len()).any(|index| self.is_due(index))
    }

    /// Whether it would take a key, vault or secret that is live, which another stack may hold.
    pub fn takes_the_live(&self) -> bool {
        let is_taken = |(index, finding): (&usize, &Finding)| {
            finding.outcome == Outcome::Record && self.candidates[*index].part == Part::Restorable
        };
        self.findings.iter().any(is_taken)
    }

    pub fn findings(&self) -> Vec<Finding> {
        let due = self.candidates.iter().enumerate().filter(|(index, _)| self.is_due(*index));
        let released = merge::releases(self.current, due.map(|(_, candidate)| candidate), self.stack);
        self.findings.values().cloned().chain(released).collect()
    }

    /// Gives the state to store, which has whatever came back even if something else did not.
    pub async fn carry_out(&mut self) -> Result<State> {
        let mut state = self.current.clone();
        state.complete_from(&self.earlier.state);
        let mut restored = Vec::new();
        for level in self.levels(|index| self.is_due(index)) {
            let done: Vec<_> = stream::iter(level.into_iter().map(|index| self.restore(index)))
                .buffered(PARALLEL)
                .collect()
                .await;
            for (index, finding, saved) in done {
                self.findings.insert(index, finding);
                restored.extend(saved.map(|saved| (index, saved)));
            }
        }
        // A container alone would take the place of the one that the stack uses.
        self.drop_needless_prerequisites_that_displace();
        for (index, saved) in restored.into_iter().filter(|(index, _)| self.is_due(*index)) {
            merge::enter(&mut state, &self.earlier.state, &self.candidates, index, saved)?;
        }
        Ok(state)
    }

    fn outcome(&self, index: usize) -> Option<Outcome> {
        self.findings.get(&index).map(|finding| finding.outcome)
    }

    fn is_due(&self, index: usize) -> bool {
        matches!(self.outcome(index), Some(Outcome::Restore | Outcome::Remake | Outcome::Record))
    }

    /// The chosen candidates in groups, none of which depends on its own or a later one.
    fn levels(&self, is_chosen: impl Fn(usize) -> bool) -> Vec<Vec<usize>> {
        let mut levels = BTreeMap::<_, Vec<_>>::new();
        for (index, candidate) in self.candidates.iter().enumerate().filter(|(index, _)| is_chosen(*index)) {
            levels.entry(candidate.ancestors.len()).or_default().push(index);
        }
        levels.into_values().collect()
    }

    /// An ancestor with one of these outcomes, without which the candidate cannot be reached.
    fn obstacle(&self, candidate: &Candidate, outcomes: [Outcome; 2]) -> Option<&str> {
        let has_outcome = |index: &&usize| self.outcome(**index).is_some_and(|it| outcomes.contains(&it));
        Some(&self.candidates[*candidate.gates.iter().rfind(has_outcome)?].record.urn.name)
    }

    async fn ask<T>(
        &self,
        index: usize,
        question: impl AsyncFnOnce(&ResourceCall<'_>, &Former<'_>) -> Result<T>,
    ) -> (Result<T>, Vec<String>) {
        let Candidate { record, holder, .. } = &self.candidates[index];
        let question = async |call: &ResourceCall<'_>| {
            let holder = holder.as_ref().map(|holder| holder.saved()).transpose()?;
            question(call, &Former { entry: &record.saved()?, at: self.earlier.at, holder: holder.as_ref() })
                .await
        };
        self.providers.ask(record, question).await
    }

    /// `None` if the object is in place, and in the state.
    async fn assess(&self, index: usize) -> Option<(usize, Finding)> {
        let candidate = &self.candidates[index];
        // What is inside a deleted vault cannot be seen, and a refusal would be waited out.
        if let Some(name) =
            self.obstacle(candidate, [Outcome::Lost; 2]).filter(|_| candidate.part == Part::Restorable)
        {
            return Some((
                index,
                Finding::new(Outcome::Lost, &candidate.record, format!("It ended with `{name}`")),
            ));
        }
        let needs_it = |inner: &Candidate| {
            inner.gates.contains(&index) && inner.part == Part::Restorable && !inner.is_superseded()
        };
        if candidate.is_superseded()
            && !candidate.gates.iter().any(|gate| self.is_due(*gate))
            && !self.candidates.iter().any(needs_it)
        {
            return None;
        }
        let awaited = self.obstacle(candidate, [Outcome::Restore, Outcome::Remake]);
        if let Some(name) = awaited.filter(|_| candidate.part == Part::Restorable) {
            let detail = format!("It comes back after `{name}`, if the cloud still holds it");
            return Some((index, Finding::new(Outcome::Restore, &candidate.record, detail)));
        }
        let (prospect, remarks) = self.ask(index, async |call, former| call.prospect(former).await).await;
        Some((index, self.finding(candidate, prospect, remarks)?))
    }

    fn finding(
        &self,
        candidate: &Candidate,
        prospect: Result<Prospect>,
        remarks: Vec<String>,
    ) -> Option<Finding> {
        let Candidate { record, part, holder, .. } = candidate;
        let said = |outcome, detail: &str| Finding::new(outcome, record, detail);
        let importing = |detail| {
            said(Outcome::Unproven, detail).importing(record, &record.urn.name, record.text("id"), self.stack)
        };
        let past_saving = |lost: Option<String>| lost.map(|lost| format!("Past saving: {lost}."));
        let finding = match (prospect, part) {
            (Err(error), _) => said(Outcome::Fail, &error.message),
            (Ok(Prospect::Due { what, deadline, lost }), _) => Finding {
                deadline,
                ..said(Outcome::Restore, &format!("Brings back {what}")).noting(past_saving(lost))
            },
            (Ok(Prospect::Gone(_)), Part::Prerequisite) => {
                said(Outcome::Remake, "What is restored needs it as it was")
            }
            (Ok(Prospect::Gone(fate)), _) => said(Outcome::Lost, &fate),
            (Ok(Prospect::Taken), _) => importing(
                "It has another owner mark now, so it was not touched. Only if no stack holds it, import it",
            ),
            (Ok(Prospect::Live { lost: Some(lost) }), _) if holder.is_some() => said(Outcome::Lost, &lost),
            (Ok(Prospect::Live { .. }), _) if holder.is_some() && remarks.is_empty() => return None,
            (Ok(Prospect::Live { .. }), _) if holder.is_some() => {
                said(Outcome::Clear, "It is live, and in the state")
            }
            (Ok(Prospect::Live { .. }), Part::Irreplaceable) => {
                importing("It is still live. Only if no stack holds it, import it")
            }
            (Ok(Prospect::Live { lost }), _) => {
                said(Outcome::Record, "It is live, and not in the state").noting(past_saving(lost))
            }
        };
        Some(finding.noting(remarks))
    }

    async fn restore(&self, index: usize) -> (usize, Finding, Option<Saved>) {
        let candidate = &self.candidates[index];
        if let Some(name) = self.obstacle(candidate, [Outcome::Fail, Outcome::Lost]) {
            let detail = format!("It needs `{name}`, which has not come back");
            return (index, Finding::new(Outcome::Fail, &candidate.record, detail), None);
        }
        // The plan could not see all, and may be hours old.
        let (prospect, remarks) = self.ask(index, async |call, former| call.prospect(former).await).await;
        let was_hidden =
            self.outcome(index) == Some(Outcome::Restore) && matches!(prospect, Ok(Prospect::Live { .. }));
        let finding = match self.finding(candidate, prospect, remarks).filter(|_| !was_hidden) {
            Some(finding)
                if !matches!(finding.outcome, Outcome::Restore | Outcome::Remake | Outcome::Record) =>
            {
                return (index, finding, None);
            }
            Some(finding) => finding,
            None => Finding::new(Outcome::Restore, &candidate.record, "It is live again"),
        };
        let failed = candidate.ancestors.iter().find(|it| self.outcome(**it) == Some(Outcome::Fail));
        match (self.ask(index, async |call, former| call.restore(former).await).await, failed) {
            // Beside a newer container, the next `up` would replace it.
            ((Ok(_), _), Some(failed)) if candidate.holder.is_none() => {
                let name = &self.candidates[*failed].record.urn.name;
                let detail = format!("It is live, and goes into the state once `{name}` has");
                (index, Finding::new(Outcome::Fail, &candidate.record, detail), None)
            }
            ((Ok(saved), mut remarks), _) => {
                remarks.retain(|remark| !finding.details.contains(remark));
                (index, Finding { deadline: None, ..finding.noting(remarks) }, Some(saved))
            }
            ((Err(error), _), _) => (
                index,
                Finding {
                    deadline: finding.deadline,
                    ..Finding::new(Outcome::Fail, &candidate.record, error)
                },
                None,
            ),
        }
    }

    /// The prerequisites on which nothing depends that is to come back.
    fn needless(&self) -> Vec<usize> {
        let is_wanted = |index: &usize| self.is_due(*index) && !self.candidates[*index].is_only_for_others();
        let wanted = (0..self.candidates.len()).filter(is_wanted);
        let needed: HashSet<_> = wanted.flat_map(|index| &self.candidates[index].ancestors).collect();
        let is_needless =
            |index: &usize| self.candidates[*index].is_only_for_others() && !needed.contains(index);
        (0..self.candidates.len()).filter(is_needless).collect()
    }

    fn drop_needless_prerequisites(&mut self) {
        self.needless().iter().for_each(|index| drop(self.findings.remove(index)));
    }

    fn drop_needless_prerequisites_that_displace(&mut self) {
        for index in self.needless() {
            let Candidate { record, displaced, .. } = &self.candidates[index];
            if displaced.is_some() && self.is_due(index) {
                let detail = "It is live, and stays out of the state until what needs it has come back";
                self.findings.insert(index, Finding::new(Outcome::Skip, record, detail));
            }
        }
    }
}
