//! One `up` or preview, one resource at a time, with the engine's order of calls and its rules for
//! what is stored.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering;
use std::time::Duration;

use serde_json::{Value as Json, json};
use steady_proto::pulumirpc::diff_response::DiffChanges;

use super::export::created;
use super::processes::Processes;
use super::program::reference;
use super::{Declaration, Entry, Flags, Operation, Rejection, Release, Session, Stack, Stored};
use crate::kit::values::{UNKNOWN, rewrite};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Same,
    Create,
    Import,
    Update,
    Replace,
    Delete,
}

#[derive(Debug, Default)]
pub struct Outcome {
    pub steps: Vec<Step>,
    /// The ID that the program was given for each resource that came up.
    pub ids: BTreeMap<String, String>,
    /// Each with the name of its resource, or none.
    pub errors: Vec<(String, Rejection)>,
    /// What was pending when the run was killed.
    pub killed: Option<Operation>,
}

impl Outcome {
    pub fn into_result(self) -> Result<Vec<Step>, Rejection> {
        self.errors.into_iter().next().map_or(Ok(self.steps), |(_, rejection)| Err(rejection))
    }
}

pub(super) enum Setback {
    /// `--continue-on-error` goes on after it.
    Step(Rejection),
    /// Check, Diff or the engine itself refused, which ends any run.
    Plan(Rejection),
}

pub(super) struct Deployment<'a> {
    pub stack: &'a Stack,
    pub processes: &'a Processes,
    pub flags: &'a Flags,
    pub preview: bool,
    pub entries: Vec<Entry>,
    pub outcome: Outcome,
    /// The names of the resources registered so far, with their aliases.
    pub registered: BTreeSet<String>,
    /// Those whose step failed or was skipped.
    pub failed: BTreeSet<String>,
    /// Those deleted in this run ahead of something that they depend on.
    pub deleted_first: BTreeSet<String>,
    /// The name that each was found under. Its other aliases count for nothing.
    former_names: BTreeMap<String, String>,
}

impl<'a> Deployment<'a> {
    pub fn new(stack: &'a Stack, processes: &'a Processes, flags: &'a Flags, preview: bool) -> Self {
        Self {
            stack,
            processes,
            flags,
            preview,
            entries: stack.entries.clone(),
            outcome: Outcome::default(),
            registered: BTreeSet::new(),
            failed: BTreeSet::new(),
            deleted_first: BTreeSet::new(),
            former_names: BTreeMap::new(),
        }
    }

    pub async fn run(mut self, program: &[Declaration]) -> (Outcome, Vec<Entry>) {
        let reached = &program[..self.flags.crash_after.unwrap_or(usize::MAX).min(program.len())];
        let (mut goes_on, mut seen) = (true, 0);
        while let Some(declaration) = reached.get(seen).filter(|_| goes_on) {
            seen += 1;
            let result = self.register(declaration).await;
            goes_on = self.note(&declaration.name, result);
        }
        if goes_on && self.flags.crash_after.is_some() {
            self.note("", Err(refusal("the program failed")));
        } else if goes_on {
            self.delete_the_rest().await;
        }
        // Until the state is saved, a replaced entry goes by its old name.
        reached[..seen].iter().for_each(|declaration| self.apply_aliases(declaration));
        (self.outcome, self.entries)
    }

    /// Says whether the run goes on.
    pub fn note(&mut self, name: &str, result: Result<Option<Step>, Setback>) -> bool {
        let (rejection, goes_on) = match result {
            Ok(step) => {
                self.outcome.steps.extend(step);
                return true;
            }
            Err(Setback::Step(rejection)) => (rejection, self.flags.continue_on_error),
            Err(Setback::Plan(rejection)) => (rejection, false),
        };
        self.failed.insert(name.into());
        self.outcome.errors.push((name.into(), rejection));
        goes_on && !self.stack.interrupted.load(Ordering::Relaxed)
    }

    /// Makes a call that the engine notes as pending until it returns.
    pub(super) async fn operate<T>(
        &mut self,
        operation: Operation,
        call: impl Future<Output = Result<T, Rejection>>,
    ) -> Result<T, Rejection> {
        // No two calls of a real run share a moment, as they would on a paused clock.
        self.stack.setup.sim.advance(Duration::from_micros(1));
        let returned = self.processes.killed.run_until_cancelled(call).await;
        returned.filter(|_| !self.processes.killed.is_cancelled()).unwrap_or_else(|| {
            self.outcome.killed.get_or_insert(operation);
            Err(Rejection { message: "killed".into(), partial: None })
        })
    }

    async fn register(&mut self, declaration: &Declaration) -> Result<Option<Step>, Setback> {
        let name = &declaration.name;
        let old = self.old_entry(declaration);
        let former = old.map(|old| self.entries[old].name.clone());
        self.registered.extend(former.iter().chain([name]).cloned());
        self.former_names.extend(former.map(|former| (name.clone(), former)));
        let sources: BTreeSet<_> = declaration.dependencies().into_values().flatten().collect();
        if !sources.is_disjoint(&self.failed) {
            self.failed.insert(name.clone());
            return Ok(None);
        }
        if !self.flags.is_target(name) && !old.is_some_and(|old| self.was_deleted_first(old)) {
            self.apply_aliases(declaration);
            return Ok(None);
        }
        if let Some(missing) = sources.iter().find(|source| self.current(source).is_none()) {
            return Err(refusal(&format!("`{name}` depends on `{missing}`, which is not a target")));
        }

        let session = self.processes.of(declaration.provider).await.map_err(Setback::Plan)?;
        let is_imported = |id: &&String| old.is_some_and(|old| self.entries[old].stored.id == **id);
        let step = match (declaration.import.as_ref().filter(|id| !is_imported(id)), old) {
            (Some(id), _) => self.import(&session, declaration, id).await?,
            (None, Some(old)) if !self.was_deleted_first(old) => {
                self.revise(&session, declaration, old).await?
            }
            (None, _) => {
                let inputs = self.check(&session, declaration, &json!({})).await?;
                self.create(&session, declaration, &inputs).await?;
                if old.is_some() { Step::Replace } else { Step::Create }
            }
        };
        let id = self.current(name).expect("it has come up").id.clone();
        self.outcome.ids.insert(name.clone(), id);
        Ok(Some(step))
    }

    async fn revise(
        &mut self,
        session: &Session,
        declaration: &Declaration,
        index: usize,
    ) -> Result<Step, Setback> {
        let (old, urn) = (self.entries[index].clone(), self.urn(declaration));
        let mut delete_first = declaration.delete_before_replace;
        if !self.flags.replace.contains(&declaration.name) {
            let inputs = self.check(session, declaration, &old.stored.inputs).await?;
            let diff = session.diff(&urn, &old.stored, &inputs, &declaration.ignore_changes).await;
            let diff = diff.map_err(Setback::Plan)?;
            let changed = diff.changes() != DiffChanges::DiffNone || old.init_failed;
            let forced = declaration.replace_on_changes && (!diff.diffs.is_empty() || old.init_failed);
            if diff.replaces.is_empty() && !forced && !old.pending_replacement {
                return self.keep(session, declaration, index, inputs, changed).await;
            }
            delete_first |= diff.delete_before_replace;
        }
        if declaration.import.is_some() {
            return Err(refusal("a resource that still has the `import` option may not be replaced"));
        }
        let inputs = self.check(session, declaration, &json!({})).await?;
        if delete_first {
            self.delete_first(index).await?;
        }
        self.create(session, declaration, &inputs).await.map(|()| Step::Replace)
    }

    async fn keep(
        &mut self,
        session: &Session,
        declaration: &Declaration,
        index: usize,
        inputs: Json,
        changed: bool,
    ) -> Result<Step, Setback> {
        let old = self.entries[index].stored.clone();
        if !changed {
            self.entries[index] = self.entry(declaration, Stored { inputs, ..old });
            return Ok(Step::Same);
        }
        let urn = self.urn(declaration);
        let entry = self.entry(declaration, Stored { inputs: inputs.clone(), ..old.clone() });
        let call = session.update(&urn, &old, &inputs, &declaration.ignore_changes, self.preview);
        let updated =
            self.operate(Operation { kind: "updating", created: created(&entry), entry }, call).await;
        match &updated {
            Ok(stored) => self.entries[index] = self.entry(declaration, stored.clone()),
            // The engine keeps the old inputs.
            Err(Rejection { partial: Some(partial), .. }) => {
                let stored = Stored { outputs: partial.outputs.clone(), ..old };
                self.entries[index] = Entry { init_failed: true, ..self.entry(declaration, stored) };
            }
            Err(_) => {}
        }
        updated.map(|_| Step::Update).map_err(Setback::Step)
    }

    async fn import(
        &mut self,
        session: &Session,
        declaration: &Declaration,
        id: &str,
    ) -> Result<Step, Setback> {
        let failure = |message: &str| Setback::Step(Rejection { message: message.into(), partial: None });
        let urn = self.urn(declaration);
        let read = session.import(&urn, id).await.map_err(Setback::Step)?;
        let read = read.ok_or_else(|| failure("what the `import` option names does not exist"))?;
        let news = self.resolve(&declaration.inputs);
        let inputs = session.check(&urn, &read.inputs, &news).await.map_err(Setback::Step)?;
        let diff = session.diff(&urn, &read, &inputs, &declaration.ignore_changes).await;
        let diff = diff.map_err(Setback::Step)?;
        let changed = diff.changes() != DiffChanges::DiffNone;
        if !diff.replaces.is_empty() || (changed && self.stack.release == Release::Oldest) {
            return Err(failure("the inputs do not match what the `import` option names"));
        }
        self.supersede(declaration, self.entry(declaration, read));
        self.keep(session, declaration, self.entries.len() - 1, inputs, changed).await.map(|_| Step::Import)
    }

    async fn check(
        &self,
        session: &Session,
        declaration: &Declaration,
        olds: &Json,
    ) -> Result<Json, Setback> {
        let news = self.resolve(&declaration.inputs);
        session.check(&self.urn(declaration), olds, &news).await.map_err(Setback::Plan)
    }

    async fn create(
        &mut self,
        session: &Session,
        declaration: &Declaration,
        inputs: &Json,
    ) -> Result<(), Setback> {
        let entry =
            self.entry(declaration, Stored { id: String::new(), inputs: inputs.clone(), outputs: json!({}) });
        let created = self.old_entry(declaration).map(|old| created(&self.entries[old])).into();
        let urn = self.urn(declaration);
        let call = session.create(&urn, inputs, self.preview);
        let created = self.operate(Operation { kind: "creating", entry, created }, call).await;
        let stored = created.as_ref().map_or_else(|rejection| rejection.partial.as_deref(), Some);
        if let Some(stored) = stored {
            assert!(self.preview || !stored.id.is_empty(), "a create returned no ID");
            let entry = Entry { init_failed: created.is_err(), ..self.entry(declaration, stored.clone()) };
            self.supersede(declaration, entry);
        }
        created.map(drop).map_err(Setback::Step)
    }

    fn supersede(&mut self, declaration: &Declaration, entry: Entry) {
        match self.old_entry(declaration) {
            Some(old) if self.entries[old].pending_replacement => drop(self.entries.remove(old)),
            Some(old) => self.entries[old].condemned = true,
            None => {}
        }
        self.entries.push(entry);
    }

    fn apply_aliases(&mut self, declaration: &Declaration) {
        let Some(former) = self.former_names.get(&declaration.name) else { return };
        let urn = self.urn(declaration);
        for entry in &mut self.entries {
            if entry.name == *former {
                (entry.name, entry.urn) = (declaration.name.clone(), urn.clone());
            }
            for sources in entry.dependencies.values_mut() {
                if sources.remove(former) {
                    sources.insert(declaration.name.clone());
                }
            }
        }
    }

    fn old_entry(&self, declaration: &Declaration) -> Option<usize> {
        [&declaration.name].into_iter().chain(&declaration.aliases).find_map(|name| {
            let urn = self.stack.urn(&declaration.token, name);
            self.entries.iter().position(|entry| entry.urn == urn && !entry.condemned)
        })
    }

    fn was_deleted_first(&self, index: usize) -> bool {
        self.deleted_first.contains(&self.entries[index].name)
    }

    fn current(&self, name: &str) -> Option<&Stored> {
        self.entries.iter().find(|entry| entry.name == name && !entry.condemned).map(|entry| &entry.stored)
    }

    fn entry(&self, declaration: &Declaration, stored: Stored) -> Entry {
        Entry {
            provider: declaration.provider,
            dependencies: declaration.dependencies(),
            ..Entry::new(&declaration.name, self.urn(declaration), stored)
        }
    }

    fn urn(&self, declaration: &Declaration) -> String {
        self.stack.urn(&declaration.token, &declaration.name)
    }

    fn resolve(&self, inputs: &Json) -> Json {
        rewrite(inputs, &|part| {
            let (name, output) = reference(part.as_str()?)?;
            let stored = self.current(name)?;
            let value = if output == "id" { json!(stored.id) } else { stored.outputs[output].clone() };
            Some(if self.preview && (value.is_null() || value == "") { UNKNOWN.into() } else { value })
        })
    }
}

fn refusal(message: &str) -> Setback {
    Setback::Plan(Rejection { message: message.into(), partial: None })
}
