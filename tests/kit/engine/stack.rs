//! Pulumi's commands, and the state that they work on.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use steady_core::context::Severity;
use steady_proto::pulumirpc::diff_response::DiffChanges;
use steady_sim::Simulator;

use super::deployment::Deployment;
use super::processes::Processes;
use super::program::Dependencies;
use super::{Declaration, Flags, Operation, Outcome, Rejection, Session, Setup, Step, Stored};

#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    pub name: String,
    pub urn: String,
    pub stored: Stored,
    pub provider: usize,
    pub dependencies: Dependencies,
    /// The last create or update failed with partial state, so the next `up` updates regardless.
    pub init_failed: bool,
    /// Replaced, and not deleted yet.
    pub condemned: bool,
    /// Deleted first, and not replaced yet.
    pub pending_replacement: bool,
    /// A delete failed, which leaves the entry as it was whatever the delete had done.
    pub delete_failed: bool,
}

impl Entry {
    pub fn new(name: &str, urn: String, stored: Stored) -> Self {
        Self {
            name: name.into(),
            urn,
            stored,
            provider: 0,
            dependencies: Dependencies::new(),
            init_failed: false,
            condemned: false,
            pending_replacement: false,
            delete_failed: false,
        }
    }

    pub fn token(&self) -> &str {
        self.urn.split("::").nth(2).expect("a URN has a type")
    }

    pub(super) fn depends_on(&self, name: &str) -> bool {
        self.dependencies.values().any(|sources| sources.contains(name))
    }
}

/// Whose ways to follow, where releases of the CLI differ.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Release {
    /// An import fails on any difference.
    Oldest,
    /// An update follows an import that differs.
    Newest,
}

pub struct Stack {
    pub setup: Setup,
    pub name: String,
    pub entries: Vec<Entry>,
    pub pending: Vec<Operation>,
    pub timeout: Option<Duration>,
    pub release: Release,
    /// Those of the running or the last command.
    processes: Arc<Mutex<Option<Arc<Processes>>>>,
    pub(super) interrupted: Arc<AtomicBool>,
}

impl Stack {
    pub fn new(sim: &Simulator) -> Self {
        Self::with(Setup::new(sim))
    }

    pub fn with(setup: Setup) -> Self {
        Self {
            setup,
            name: "dev".into(),
            entries: Vec::new(),
            pending: Vec::new(),
            timeout: None,
            release: Release::Newest,
            processes: Arc::default(),
            interrupted: Arc::default(),
        }
    }

    #[track_caller]
    pub fn get(&self, name: &str) -> &Stored {
        let entry = self.entries.iter().find(|entry| entry.name == name && !entry.condemned);
        &entry.unwrap_or_else(|| panic!("`{name}` is not in the state")).stored
    }

    pub fn urn(&self, token: &str, name: &str) -> String {
        format!("urn:pulumi:{}::app::{token}::{name}", self.name)
    }

    /// The last command's default provider.
    pub fn session(&self) -> Session {
        self.processes.lock().unwrap().clone().expect("a command has run").running().remove(0)
    }

    /// What the last command said at one severity.
    pub fn said(&self, severity: Severity) -> String {
        self.session().said(severity)
    }

    /// Ctrl-C, for a simulator's hook to press.
    pub fn interrupter(&self) -> impl Fn() + Send + 'static {
        // A process holds the simulator, so a hook that held the process would keep both for ever.
        let (processes, interrupted) = (Arc::downgrade(&self.processes), self.interrupted.clone());
        move || {
            interrupted.store(true, Ordering::Relaxed);
            let processes = processes.upgrade().expect("the stack exists");
            let processes = processes.lock().unwrap().clone().expect("a command is running");
            for session in processes.running() {
                // Cancel does not wait, so one poll completes it.
                let mut waker = std::task::Context::from_waker(std::task::Waker::noop());
                assert!(std::pin::pin!(session.cancel()).poll(&mut waker).is_ready());
            }
        }
    }

    /// `kill -9`, for a simulator's hook to send. The Cancel stands for the end of the provider's tasks.
    pub fn killer(&self) -> impl Fn() + Send + 'static {
        let (processes, interrupt) = (Arc::downgrade(&self.processes), self.interrupter());
        move || {
            processes
                .upgrade()
                .and_then(|it| it.lock().unwrap().clone())
                .expect("a command is running")
                .killed
                .cancel();
            interrupt();
        }
    }

    pub async fn up(&mut self, program: &[Declaration]) -> Result<Vec<Step>, Rejection> {
        self.up_with(program, &Flags::default()).await.into_result()
    }

    pub async fn up_with(&mut self, program: &[Declaration], flags: &Flags) -> Outcome {
        let failed = |rejection| Outcome { errors: vec![(String::new(), rejection)], ..Outcome::default() };
        let processes = match self.start().await {
            Ok(processes) => processes,
            Err(rejection) => return failed(rejection),
        };
        if flags.refresh
            && let Err(rejection) = self.refresh_with(&processes, flags).await
        {
            return failed(rejection);
        }
        let mut outcome;
        (outcome, self.entries) = Deployment::new(self, &processes, flags, false).run(program).await;
        self.pending.retain(|operation| operation.kind == "creating");
        self.pending.extend(outcome.killed.take());
        outcome
    }

    /// The steps, and the state that they are expected to lead to.
    pub async fn preview(&self, program: &[Declaration]) -> Result<(Vec<Step>, Vec<Entry>), Rejection> {
        let (processes, flags) = (self.start().await?, Flags::default());
        let (outcome, entries) = Deployment::new(self, &processes, &flags, true).run(program).await;
        Ok((outcome.into_result()?, entries))
    }

    pub async fn destroy(&mut self) -> Result<Vec<Step>, Rejection> {
        self.up(&[]).await
    }

    pub async fn refresh(&mut self) -> Result<Vec<Step>, Rejection> {
        let processes = self.start().await?;
        self.refresh_with(&processes, &Flags::default()).await
    }

    /// `pulumi import`. False if there is no such object.
    pub async fn import(&mut self, token: &str, name: &str, id: &str) -> Result<bool, Rejection> {
        let urn = self.urn(token, name);
        let Some(stored) = self.start().await?.of(0).await?.import(&urn, id).await? else { return Ok(false) };
        self.entries.push(Entry::new(name, urn, stored));
        Ok(true)
    }

    /// `pulumi stack rename`.
    pub fn rename(&mut self, name: &str) {
        self.name = name.into();
        let urns: Vec<_> = self.entries.iter().map(|entry| self.urn(entry.token(), &entry.name)).collect();
        self.entries.iter_mut().zip(urns).for_each(|(entry, urn)| entry.urn = urn);
    }

    async fn refresh_with(&mut self, processes: &Processes, flags: &Flags) -> Result<Vec<Step>, Rejection> {
        let (mut steps, mut index) = (Vec::new(), 0);
        while let Some(entry) = self.entries.get_mut(index) {
            index += 1;
            if entry.pending_replacement || !flags.is_target(&entry.name) {
                continue;
            }
            let session = processes.of(entry.provider).await?;
            let Some(read) = session.read(&entry.urn, &entry.stored).await? else {
                index -= 1;
                self.entries.remove(index);
                steps.push(Step::Delete);
                continue;
            };
            let diff = session.diff(&entry.urn, &read, &entry.stored.inputs, &[]).await?;
            steps.push(if diff.changes() == DiffChanges::DiffSome { Step::Update } else { Step::Same });
            (entry.stored, entry.init_failed, entry.delete_failed) = (read, false, false);
        }
        Ok(steps)
    }

    async fn start(&self) -> Result<Arc<Processes>, Rejection> {
        let processes = Arc::new(Processes::new(&self.setup, self.timeout));
        self.interrupted.store(false, Ordering::Relaxed);
        *self.processes.lock().unwrap() = Some(processes.clone());
        processes.of(0).await?;
        Ok(processes)
    }
}
