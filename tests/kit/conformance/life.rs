//! A case's life, from the first up to the last destroy: recorded once, then lived with a fault.

use std::fmt;
use std::time::Duration;

use serde_json::Value as Json;
use steady_sim::LogEntry;

use super::{Case, Effect, Footprint, NAME, Trial, Trouble};
use crate::kit::engine::Rejection;

pub enum Command {
    Up(Json),
    /// `pulumi up --refresh`: a stale read may mislead a refresh, but not past the next up.
    Refresh(Json),
    Import,
    Destroy,
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Up(inputs) => write!(f, "up with {inputs}"),
            Self::Refresh(_) => f.write_str("refresh"),
            Self::Import => f.write_str("import"),
            Self::Destroy => f.write_str("destroy"),
        }
    }
}

impl Command {
    async fn run(&self, trial: &mut Trial) -> Result<(), Rejection> {
        match self {
            Self::Up(inputs) => trial.up(inputs).await.map(drop),
            Self::Refresh(inputs) => {
                let id = trial.stored().id.clone();
                trial.stack.refresh().await?;
                let object = trial.case.object_id;
                if trial.stack.entries.iter().all(|entry| object(&entry.stored.id) != object(&id)) {
                    return Err(Rejection { message: format!("refresh dropped {id}"), partial: None });
                }
                trial.up(inputs).await.map(drop)
            }
            Self::Import => {
                let (id, held) = (trial.stored().id.clone(), std::mem::take(&mut trial.stack.entries));
                let found = trial.stack.import(trial.case.token, NAME, &id).await;
                trial.stack.entries = held;
                found?
                    .then_some(())
                    .ok_or(Rejection { message: format!("import did not find {id}"), partial: None })
            }
            Self::Destroy => trial.stack.destroy().await.map(drop),
        }
    }
}

pub fn life(case: &Case) -> Vec<Command> {
    let (first, updated) = (case.inputs.clone(), case.fully_updated());
    let mut life = vec![Command::Up(first.clone()), Command::Refresh(first.clone())];
    life.extend((!case.declared().language.steady.imports.is_empty()).then_some(Command::Import));
    if !case.updates.is_empty() {
        life.extend([
            Command::Up(updated.clone()),
            Command::Refresh(updated.clone()),
            Command::Up(first.clone()),
        ]);
    }
    life.extend(case.replacements.first().map(|change| Command::Up(case.changed(change))));
    life.extend([Command::Destroy, Command::Up(updated), Command::Destroy]);
    life
}

/// A case's life without faults.
pub struct Recording {
    pub case: Case,
    /// Each command, and the objects that it leaves.
    life: Vec<(Command, Vec<String>)>,
    pub requests: Vec<Recorded>,
}

pub struct Recorded {
    command: usize,
    since_command_began: Duration,
    pub line: String,
}

/// AWS has one path for all its operations.
pub(super) fn request_line(request: &LogEntry) -> String {
    request.action.clone().unwrap_or_else(|| format!("{} {}", request.method, request.path))
}

impl Recording {
    pub async fn of(case: &Case) -> Result<Self, String> {
        let mut trial = Trial::new(case);
        let mut recording = Self { case: case.clone(), life: Vec::new(), requests: Vec::new() };
        for (number, command) in life(case).into_iter().enumerate() {
            let began = trial.sim.now();
            let ran = command.run(&mut trial).await.map_err(|rejection| rejection.message);
            ran.and_then(|()| trial.verify())
                .map_err(|why| format!("{} fails with no fault at {command}: {why}", case.name))?;
            let requests =
                trial.sim.requests().into_iter().skip(recording.requests.len()).map(|request| Recorded {
                    command: number,
                    since_command_began: request.time.duration_since(began).unsigned_abs(),
                    line: request_line(&request),
                });
            recording.requests.extend(requests);
            recording.life.push((command, trial.made()));
        }
        Ok(recording)
    }

    /// False if the fault cannot strike that request, as a stale read cannot strike a write.
    pub async fn relive(&self, trial: &mut Trial, request: usize, trouble: &Trouble) -> Result<bool, String> {
        let struck = &self.requests[request];
        if let (Some([first, second]), Some(before)) = (self.case.unprovable_after, request.checked_sub(1))
            && trouble.name == "kill-applied"
            && self.requests[before].line.contains(first)
            && struck.line.contains(second)
        {
            return Ok(false);
        }
        trouble.arm(&trial.stack, request);
        for (number, (command, expected)) in self.life.iter().enumerate() {
            let troubled = number == struck.command;
            let deadline = struck.since_command_began + Duration::from_secs(1);
            trial.stack.timeout = (troubled && trouble.effect == Effect::Deadline).then_some(deadline);
            let result = command.run(trial).await;
            trial.stack.timeout = None;
            if troubled
                && trouble.fault.is_some()
                && trial.sim.requests().get(request).is_none_or(|r| r.fault.is_none())
            {
                return Ok(false);
            }

            let at = |why: String| format!("at {command}: {why}");
            match result {
                Ok(()) => {}
                Err(error) if !troubled || trouble.effect == Effect::Transient => {
                    return Err(at(error.message));
                }
                Err(error) => recover(trial, command, trouble)
                    .await
                    .map_err(|why| at(format!("after `{error}`: {why}")))?,
            }
            trial.verify().map_err(at)?;
            if trial.case.footprint != Footprint::None && trial.made() != *expected {
                return Err(at(format!(
                    "the cloud has {:?}, and without the fault {expected:?}",
                    trial.made()
                )));
            }
        }
        Ok(true)
    }
}

async fn recover(trial: &mut Trial, command: &Command, trouble: &Trouble) -> Result<(), String> {
    let mut is_accounted_for = true;
    if trouble.effect == Effect::Kill {
        let writes = trial.writes();
        let findings =
            trial.stack.recover_and_import().await.map_err(|error| format!("recover failed: {error}"))?;
        if trial.writes() != writes {
            return Err("recover has written to a cloud".into());
        }
        // A grant or a key ring is left for the next `up` to take.
        is_accounted_for =
            !findings.iter().any(|it| it.command.as_ref().is_some_and(|it| it.starts_with("pulumi up")));
        trial.note_held();
    }
    if is_accounted_for {
        trial.verify()?;
    }
    if trouble.refresh {
        trial.stack.refresh().await.map_err(|error| format!("refresh failed: {error}"))?;
        trial.verify().map_err(|why| format!("after a refresh, {why}"))?;
    }
    command.run(trial).await.map_err(|error| format!("the second try failed: {error}"))
}
