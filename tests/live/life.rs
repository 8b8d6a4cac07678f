//! A case's clean life, judged by what the provider itself sees, as there is no simulator to ask.

use std::time::Duration;

use serde_json::Value as Json;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::journal::Journal;
use super::report::Report;
use crate::kit::conformance::{Case, Command, Footprint, life};
use crate::kit::engine::{Declaration, Entry, Rejection, Session, Stack, Step};

/// How long a cloud may go on showing what was before a write.
const LAG: Duration = Duration::from_mins(3);
const POLL: Duration = Duration::from_secs(5);

pub struct Life<'a> {
    pub case: &'a Case,
    pub name: &'a str,
    pub stack: &'a mut Stack,
    pub report: &'a mut Report,
    pub journal: &'a Journal,
    pub interrupted: &'a CancellationToken,
}

/// What is wrong, if anything. Unlike a rejection, it may pass.
type Look = Result<Option<String>, Rejection>;

impl Life<'_> {
    /// Whatever happens, the stack holds all that is still to be deleted.
    pub async fn live(&mut self) -> Result<(), String> {
        let replaced = self.case.replacements.first().map(|change| self.case.changed(change));
        for command in life(self.case) {
            let (began, before) = (Instant::now(), self.stack.entries.clone());
            let (label, result) = match &command {
                Command::Up(inputs) if before.is_empty() => {
                    ("create", self.up(inputs, &[Step::Create]).await)
                }
                Command::Up(inputs) if Some(inputs) == replaced.as_ref() => {
                    ("replace", self.up(inputs, &[Step::Replace]).await)
                }
                // An input that is removed may keep its value.
                Command::Up(inputs) if *inputs == self.case.inputs => {
                    ("undo", self.up(inputs, &[Step::Update, Step::Same]).await)
                }
                Command::Up(inputs) => ("update", self.up(inputs, &[Step::Update]).await),
                Command::Refresh(inputs) => {
                    ("refresh", self.settle(async |life| life.refresh(inputs).await).await)
                }
                Command::Import => ("import", self.settle(async |life| life.import().await).await),
                Command::Destroy => {
                    ("delete", self.stack.destroy().await.map(drop).map_err(|error| error.message))
                }
            };
            result.map_err(|why| format!("{label}: {why}"))?;
            if matches!(label, "replace" | "delete") {
                self.see_gone(before).await.map_err(|why| format!("after the {label}: {why}"))?;
            }
            self.journal.say(format!("    {label:<8} {:.1} s", began.elapsed().as_secs_f64()));
        }
        Ok(())
    }

    fn program(&self, inputs: &Json) -> [Declaration; 1] {
        [Declaration::new(self.case.token, self.name, inputs.clone())]
    }

    async fn up(&mut self, inputs: &Json, expected: &[Step]) -> Result<(), String> {
        let program = self.program(inputs);
        let steps = self.stack.up(&program).await.map_err(|error| error.message)?;
        if !expected.contains(&steps[0]) {
            return Err(format!("the step was {:?}, not {:?}", steps[0], expected[0]));
        }
        changes(self.stack, &program).await.map_err(|error| error.message)?.map_or(Ok(()), Err)
    }

    /// Works on a copy, so that a wrong "gone" cannot hide the object from the clean-up.
    async fn refresh(&mut self, inputs: &Json) -> Look {
        let mut copy = Stack::with(self.stack.setup.clone());
        copy.entries.clone_from(&self.stack.entries);
        copy.refresh().await?;
        if copy.entries.is_empty() {
            return Ok(Some("the object is taken for gone".into()));
        }
        let changes = changes(&copy, &self.program(inputs)).await?;
        if changes.is_none() {
            self.stack.entries = copy.entries;
        }
        Ok(changes)
    }

    async fn import(&self) -> Look {
        let mut other = Stack::with(self.stack.setup.clone());
        if !other.import(self.case.token, self.name, &self.stack.get(self.name).id).await? {
            return Ok(Some("the object is not found".into()));
        }
        changes(&other, &self.program(&other.get(self.name).inputs)).await
    }

    async fn see_gone(&mut self, mut deleted: Vec<Entry>) -> Result<(), String> {
        let is_held = |old: &Entry| self.stack.entries.iter().any(|entry| entry.stored.id == old.stored.id);
        deleted.retain(|old| self.case.footprint == Footprint::Object && !is_held(old));
        for old in deleted {
            let look = async |life: &mut Self| {
                let found = Session::start(&life.stack.setup).await?.read(&old.urn, &old.stored).await?;
                Ok(found.map(|found| format!("{} is still there", found.id)))
            };
            let gone = self.settle(look).await;
            if gone.is_err() && !self.interrupted.is_cancelled() {
                self.report.leave(&old);
            }
            gone?;
        }
        Ok(())
    }

    async fn settle(&mut self, look: impl AsyncFn(&mut Self) -> Look) -> Result<(), String> {
        let deadline = Instant::now() + LAG;
        while let Some(problem) = look(self).await.map_err(|error| error.message)? {
            self.journal.say(format!("      {problem}"));
            if Instant::now() > deadline || self.interrupted.run_until_cancelled(sleep(POLL)).await.is_none()
            {
                return Err(problem);
            }
        }
        Ok(())
    }
}

/// What a preview shows, by the names of the inputs only, since values may be secret.
async fn changes(stack: &Stack, program: &[Declaration; 1]) -> Look {
    let (steps, entries) = stack.preview(program).await?;
    let (Some(old), Some(new), false) = (stack.entries.last(), entries.last(), steps == [Step::Same]) else {
        return Ok(None);
    };
    let diff = stack.session().diff(&old.urn, &old.stored, &new.stored.inputs, &[]).await?;
    Ok(Some(format!("a preview shows {steps:?}, for {:?}", diff.diffs)))
}
