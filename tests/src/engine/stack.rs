//! Pulumi's commands, one resource at a time, with the engine's rules for what is stored.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value as Json, json};
use steady_proto::pulumirpc::diff_response::DiffChanges;
use steady_provider::context::Severity;
use steady_sim::Simulator;

use super::{Rejection, Session, Setup, Stored};
use crate::values::{UNKNOWN, rewrite};

/// A resource in a program. An input `"${name.id}"` or `"${name.output}"` refers to an earlier one.
#[derive(Debug, Clone)]
pub struct Declaration {
    pub token: String,
    pub name: String,
    pub inputs: Json,
    pub ignore_changes: Vec<String>,
}

impl Declaration {
    pub fn new(token: &str, name: &str, inputs: Json) -> Self {
        Self { token: token.into(), name: name.into(), inputs, ignore_changes: Vec::new() }
    }

    pub fn ignoring(self, paths: &[&str]) -> Self {
        Self { ignore_changes: paths.iter().map(|path| path.to_string()).collect(), ..self }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    pub name: String,
    pub urn: String,
    pub stored: Stored,
    /// The last create or update failed with partial state, so the next `up` updates regardless.
    pub init_failed: bool,
    /// Replaced, and not deleted yet.
    pub condemned: bool,
    /// A delete failed, which leaves the entry as it was whatever the delete had done.
    pub delete_failed: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Same,
    Create,
    Update,
    Replace,
    Delete,
}

pub struct Stack {
    pub setup: Setup,
    pub entries: Vec<Entry>,
    pub timeout: Option<Duration>,
    /// The provider process of the running or the last command.
    session: Arc<Mutex<Option<Session>>>,
}

impl Stack {
    pub fn new(sim: &Simulator) -> Self {
        Self::with(Setup::new(sim))
    }

    pub fn with(setup: Setup) -> Self {
        Self { setup, entries: Vec::new(), timeout: None, session: Arc::default() }
    }

    #[track_caller]
    pub fn get(&self, name: &str) -> &Stored {
        let entry = self.entries.iter().find(|entry| entry.name == name && !entry.condemned);
        &entry.unwrap_or_else(|| panic!("`{name}` is not in the state")).stored
    }

    /// The last command's process.
    pub fn session(&self) -> Session {
        self.session.lock().unwrap().clone().expect("a command has run")
    }

    /// What the last command said at one severity.
    pub fn said(&self, severity: Severity) -> String {
        self.session().said(severity)
    }

    /// Ctrl-C, for a simulator's hook to press.
    pub fn interrupter(&self) -> impl Fn() + Send + 'static {
        // The session holds the simulator, so a hook that held the session would keep both for ever.
        let session = Arc::downgrade(&self.session);
        move || {
            let session = session.upgrade().expect("the stack exists");
            let session = session.lock().unwrap().clone().expect("a command is running");
            // Cancel does not wait, so one poll completes it.
            let mut waker = std::task::Context::from_waker(std::task::Waker::noop());
            assert!(std::pin::pin!(session.cancel()).poll(&mut waker).is_ready());
        }
    }

    pub async fn up(&mut self, program: &[Declaration]) -> Result<Vec<Step>, Rejection> {
        let session = self.start().await?;
        Deployment { session, entries: &mut self.entries, preview: false }.run(program).await
    }

    /// The steps, and the state that they are expected to lead to.
    pub async fn preview(&self, program: &[Declaration]) -> Result<(Vec<Step>, Vec<Entry>), Rejection> {
        let (session, mut entries) = (self.start().await?, self.entries.clone());
        let steps = Deployment { session, entries: &mut entries, preview: true }.run(program).await?;
        Ok((steps, entries))
    }

    pub async fn destroy(&mut self) -> Result<Vec<Step>, Rejection> {
        self.up(&[]).await
    }

    pub async fn refresh(&mut self) -> Result<Vec<Step>, Rejection> {
        let (session, mut steps) = (self.start().await?, Vec::new());
        let mut index = 0;
        while let Some(entry) = self.entries.get_mut(index) {
            let Some(read) = session.read(&entry.urn, &entry.stored).await? else {
                self.entries.remove(index);
                steps.push(Step::Delete);
                continue;
            };
            let diff = session.diff(&entry.urn, &read, &entry.stored.inputs, &[]).await?;
            steps.push(if diff.changes() == DiffChanges::DiffSome { Step::Update } else { Step::Same });
            (entry.stored, entry.init_failed, entry.delete_failed) = (read, false, false);
            index += 1;
        }
        Ok(steps)
    }

    /// `pulumi import`. False if there is no such object.
    pub async fn import(&mut self, token: &str, name: &str, id: &str) -> Result<bool, Rejection> {
        let urn = Session::urn(token, name);
        let Some(stored) = self.start().await?.import(&urn, id).await? else { return Ok(false) };
        self.entries.push(Entry::new(name, urn, stored));
        Ok(true)
    }

    async fn start(&self) -> Result<Session, Rejection> {
        let mut session = Session::start(&self.setup).await?;
        session.timeout = self.timeout;
        *self.session.lock().unwrap() = Some(session.clone());
        Ok(session)
    }
}

impl Entry {
    pub fn new(name: &str, urn: String, stored: Stored) -> Self {
        Self { name: name.into(), urn, stored, init_failed: false, condemned: false, delete_failed: false }
    }
}

struct Deployment<'a> {
    session: Session,
    entries: &'a mut Vec<Entry>,
    preview: bool,
}

impl Deployment<'_> {
    async fn run(&mut self, program: &[Declaration]) -> Result<Vec<Step>, Rejection> {
        let mut steps = Vec::new();
        for declaration in program {
            steps.push(self.register(declaration).await?);
        }
        for index in (0..self.entries.len()).rev() {
            let entry = &self.entries[index];
            let declared = program.iter().any(|declaration| declaration.name == entry.name);
            steps.extend((!declared && !entry.condemned).then_some(Step::Delete));
            if entry.condemned || !declared {
                self.delete(index).await?;
            }
        }
        Ok(steps)
    }

    async fn register(&mut self, declaration: &Declaration) -> Result<Step, Rejection> {
        let Declaration { name, ignore_changes, .. } = declaration;
        let (urn, news) = (Session::urn(&declaration.token, name), self.resolve(&declaration.inputs));
        let Some(index) = self.entries.iter().position(|entry| entry.urn == urn && !entry.condemned) else {
            let inputs = self.session.check(&urn, &json!({}), &news).await?;
            return self.create(name, &urn, &inputs).await.map(|()| Step::Create);
        };

        let old = self.entries[index].clone();
        let inputs = self.session.check(&urn, &old.stored.inputs, &news).await?;
        let diff = self.session.diff(&urn, &old.stored, &inputs, ignore_changes).await?;
        if !diff.replaces.is_empty() {
            let inputs = self.session.check(&urn, &json!({}), &news).await?;
            if diff.delete_before_replace {
                self.delete(index).await?;
            }
            return self.create(name, &urn, &inputs).await.map(|()| Step::Replace);
        }
        if diff.changes() == DiffChanges::DiffNone && !old.init_failed {
            self.entries[index].stored.inputs = inputs;
            return Ok(Step::Same);
        }

        let updated = self.session.update(&urn, &old.stored, &inputs, ignore_changes, self.preview).await;
        let entry = &mut self.entries[index];
        match &updated {
            Ok(stored) => (entry.stored, entry.init_failed) = (stored.clone(), false),
            // The engine keeps the old inputs.
            Err(Rejection { partial: Some(partial), .. }) => {
                (entry.stored.outputs, entry.init_failed) = (partial.outputs.clone(), true);
            }
            Err(_) => {}
        }
        updated.map(|_| Step::Update)
    }

    async fn create(&mut self, name: &str, urn: &str, inputs: &Json) -> Result<(), Rejection> {
        let created = self.session.create(urn, inputs, self.preview).await;
        let stored = created.as_ref().map_or_else(|rejection| rejection.partial.as_deref(), Some);
        if let Some(stored) = stored {
            assert!(self.preview || !stored.id.is_empty(), "a create returned no ID");
            self.entries.iter_mut().filter(|entry| entry.urn == urn).for_each(|entry| entry.condemned = true);
            self.entries.push(Entry {
                init_failed: created.is_err(),
                ..Entry::new(name, urn.into(), stored.clone())
            });
        }
        created.map(drop)
    }

    async fn delete(&mut self, index: usize) -> Result<(), Rejection> {
        let entry = &mut self.entries[index];
        if !self.preview {
            self.session
                .delete(&entry.urn, &entry.stored)
                .await
                .inspect_err(|_| entry.delete_failed = true)?;
        }
        self.entries.remove(index);
        Ok(())
    }

    fn resolve(&self, inputs: &Json) -> Json {
        rewrite(inputs, &|part| {
            let (name, output) = part.as_str()?.strip_prefix("${")?.strip_suffix('}')?.split_once('.')?;
            let stored = &self.entries.iter().find(|entry| entry.name == name && !entry.condemned)?.stored;
            let value = if output == "id" { json!(stored.id) } else { stored.outputs[output].clone() };
            Some(if self.preview && (value.is_null() || value == "") { UNKNOWN.into() } else { value })
        })
    }
}
