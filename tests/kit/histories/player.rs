//! Plays a history, and then checks that the stack can still be brought up and destroyed.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;
use steady_sim::Simulator;

use super::advice::KEEPING;
use super::census::{Census, Watch};
use super::draft::{Draft, Resource};
use super::history::{History, Move, Options, Strike};
use super::oracle::Oracle;
use super::pulumi::{Listed, Pulumi};
use super::repairs::Kept;
use crate::kit::conformance::Case;
use crate::kit::engine::{Entry, Flags, Outcome, Setup, Stack, Step};

/// The program has imported one project's object by number, and declares it in another project.
const ANOTHER_PROJECT: &str = "is not the project of";
/// Each resource may need an alias, a refresh and a new name.
const MOST_TRIES: usize = 16;

pub fn world(family: &[Case]) -> Simulator {
    let sim = Simulator::new();
    family.last().into_iter().for_each(|case| (case.prepare)(&sim));
    sim
}

pub fn model(history: &History, sim: &Simulator) -> Stack {
    let mut stack = Stack::with(Setup { catalog: history.family[0].catalog, ..Setup::new(sim) });
    stack.release = history.release;
    stack
}

pub struct Player<'a, P> {
    pub history: &'a History,
    pub pulumi: P,
    pub draft: Draft,
    /// What was done and what came of it, for a reader.
    pub log: Vec<String>,
    /// For each command, whether it succeeded and the names in the state.
    pub results: Vec<String>,
    pub sim: Simulator,
    watch: Watch,
    pub oracle: Oracle,
    /// The program at each command.
    commits: Vec<Vec<Resource>>,
    ids: BTreeMap<String, String>,
    in_state: Vec<String>,
    pub errors: String,
    /// The names and IDs for which `recover` has advised an import.
    pub unproven: BTreeSet<(String, String)>,
    /// A delete has failed, and said that the next `up` needs a refresh.
    pub is_refresh_due: bool,
    old_copy: Option<Vec<Entry>>,
    pub kept: Option<Kept>,
}

impl<'a, P: Pulumi> Player<'a, P> {
    pub fn new(history: &'a History, sim: &Simulator, pulumi: P) -> Self {
        let watch = Watch::new(sim, &history.family);
        watch.take();
        Self {
            history,
            pulumi,
            draft: Draft::new(&history.family),
            log: Vec::new(),
            results: Vec::new(),
            sim: sim.clone(),
            watch,
            oracle: Oracle::new(sim, &history.family),
            commits: Vec::new(),
            ids: BTreeMap::new(),
            in_state: Vec::new(),
            errors: String::new(),
            unproven: BTreeSet::new(),
            is_refresh_due: false,
            old_copy: None,
            kept: None,
        }
    }

    /// The error is the violation.
    pub async fn play(&mut self) -> Result<(), String> {
        for step in &self.history.moves {
            self.make(step).await?;
        }
        if self.settle().await? {
            let again = self.up(&Flags::default(), None).await?;
            if !again.errors.is_empty() || again.steps.iter().any(|step| *step != Step::Same) {
                return Err("a second up still has work to do".into());
            }
        }
        while let Some((_, error)) = self.destroy(&Flags::default(), None).await.errors.first() {
            if self.empty_the_library(&error.message).await {
                continue;
            }
            let is_excused = self.holds_the_released(&error.message);
            return is_excused.then_some(()).ok_or(format!("the last destroy fails: {error}"));
        }
        self.oracle.judge_leftovers(&self.sim, &self.errors)
    }

    async fn make(&mut self, step: &Move) -> Result<(), String> {
        match step {
            Move::Edit { resource, edit } => {
                if let Some(index) = resource.checked_rem(self.draft.resources.len()) {
                    let id = self.ids.get(&self.draft.resources[index].identity.name).cloned();
                    self.draft.edit(index, *edit, id);
                }
            }
            Move::Revert { commands, names_too } => {
                if let Some(earlier) = self.commits.iter().nth_back(*commands) {
                    self.draft.revert(earlier, *names_too);
                }
            }
            Move::Up { options, fault } => drop(self.up(&self.flags(options), fault.as_ref()).await?),
            Move::Refresh => self.refresh().await?,
            Move::Destroy { continue_on_error, fault } => {
                let before = self.pulumi.model().map(|stack| stack.entries.clone());
                let flags = Flags { continue_on_error: *continue_on_error, ..Flags::default() };
                let is_complete = self.destroy(&flags, fault.as_ref()).await.errors.is_empty();
                self.old_copy = before.filter(|_| is_complete);
            }
            Move::RenameStack => {
                self.log.push("stack rename".into());
                self.kept = None;
                self.pulumi.model().into_iter().for_each(|stack| stack.rename(&format!("{}2", stack.name)));
            }
            Move::DestroyOldCopy => self.destroy_old_copy().await?,
            Move::FollowAdvice => drop(self.settle().await?),
            Move::Export => self.export().await?,
            Move::Restore { fault } => self.restore(fault.as_ref()).await?,
        }
        Ok(())
    }

    /// Runs `up` and follows its advice. False if the program is one that no stack could bring up.
    async fn settle(&mut self) -> Result<bool, String> {
        for resource in &mut self.draft.resources {
            (resource.import, resource.delete_before_replace, resource.replace_on_changes) =
                (None, false, false);
        }
        let mut last = String::new();
        for _ in 0..MOST_TRIES {
            let outcome = self.up(&Flags::default(), None).await?;
            let Some((name, error)) = outcome.errors.first() else { return Ok(true) };
            if self.holds_the_released(&error.message) || error.message.contains(ANOTHER_PROJECT) {
                return Ok(false);
            }
            last.clone_from(&error.message);
            if !self.follow(name, &error.message).await? {
                break;
            }
        }
        if self.oracle.has_a_parent_away(&self.draft) {
            return Ok(false);
        }
        let mut newcomer = model(self.history, &world(&self.history.family));
        match newcomer.up(&self.draft.program()).await {
            Ok(_) => Err(format!("a new stack takes this program, but this one is stuck: {last}")),
            Err(_) => Ok(false),
        }
    }

    async fn up(&mut self, flags: &Flags, fault: Option<&Strike>) -> Result<Outcome, String> {
        if self.is_refresh_due {
            self.refresh().await?;
        }
        let program = self.draft.program();
        self.commits.push(self.draft.resources.clone());
        self.log.push(format!("up {}", brief(json!(flags))));
        self.log.extend(program.iter().map(|declaration| format!("    {}", brief(json!(declaration)))));
        self.begin(fault);
        let outcome = self.pulumi.up(&program, flags).await;
        let census = self.end(&outcome).await;
        self.oracle.judge_up(&self.draft, flags, &outcome, &census)?;
        for resource in &mut self.draft.resources {
            resource.import.take_if(|_| outcome.ids.contains_key(&resource.identity.name));
        }
        self.ids.extend(outcome.ids.clone());
        Ok(outcome)
    }

    pub async fn destroy(&mut self, flags: &Flags, fault: Option<&Strike>) -> Outcome {
        self.log.push(format!("destroy {}", brief(json!(flags))));
        self.begin(fault);
        let before = self.pulumi.list().await;
        let outcome = self.pulumi.destroy(flags).await;
        // One entry's delete has ended the object, and no provider can tell the other entry so.
        let object = |entry: &Listed| (self.history.case().object_id)(&entry.id).to_owned();
        let objects: BTreeSet<_> = before.iter().map(object).collect();
        self.is_refresh_due |= !outcome.errors.is_empty() && objects.len() < before.len();
        let census = self.end(&outcome).await;
        self.oracle.judge_destroy(&census);
        outcome
    }

    pub async fn refresh(&mut self) -> Result<(), String> {
        self.log.push("refresh".into());
        self.is_refresh_due = false;
        self.begin(None);
        self.pulumi.refresh().await.map_err(|error| format!("a refresh fails: {error}"))?;
        let census = self.end(&Outcome::default()).await;
        self.oracle.judge_harmless(&census)
    }

    async fn destroy_old_copy(&mut self) -> Result<(), String> {
        let Some(entries) = self.old_copy.take() else { return Ok(()) };
        self.log.push("destroy an old copy of the state".into());
        let mut copy = model(self.history, &self.sim);
        copy.entries = entries;
        self.begin(None);
        let outcome = copy.up_with(&[], &Flags { continue_on_error: true, ..Flags::default() }).await;
        let census = self.end(&outcome).await;
        self.oracle.judge_old_copy(&self.draft, &census)?;
        // Whoever has destroyed the wrong copy looks at what is left.
        self.refresh().await
    }

    fn flags(&self, options: &Options) -> Flags {
        let resources = &self.draft.resources;
        let pick = |choice: Option<usize>| {
            let index = choice.and_then(|number| number.checked_rem(resources.len()));
            Vec::from_iter(index.map(|index| resources[index].identity.name.clone()))
        };
        let after =
            |number| if number == usize::MAX { resources.len() } else { number % (resources.len() + 1) };
        Flags {
            refresh: options.refresh,
            continue_on_error: options.continue_on_error,
            targets: pick(options.target),
            // The CLI refuses to replace what is not in the state.
            replace: pick(options.replace).into_iter().filter(|name| self.in_state.contains(name)).collect(),
            crash_after: options.crash_after.map(after),
        }
    }

    pub fn begin(&mut self, fault: Option<&Strike>) {
        self.watch.begin();
        if let Some((Strike { trouble, request }, stack)) = fault.zip(self.pulumi.model()) {
            self.log.push(format!("    with {} at request {request}", trouble.name));
            trouble.arm(stack, self.sim.request_count() + request);
        }
    }

    pub async fn end(&mut self, outcome: &Outcome) -> Census {
        self.sim.clear_faults();
        self.recover().await;
        for (name, error) in &outcome.errors {
            self.log
                .push(format!("  error of `{name}`: {}", error.message.lines().next().unwrap_or_default()));
            self.errors += &error.message;
            self.is_refresh_due |= error.message.contains(KEEPING);
        }
        let mut listed = self.pulumi.list().await;
        listed.sort_by_key(|entry| (entry.name.clone(), entry.condemned));
        self.in_state = listed.iter().map(|entry| entry.name.clone()).collect();
        let pending = |condemned| if condemned { " (to delete)" } else { "" };
        self.log
            .extend(listed.iter().map(|it| format!("  = {}{} {}", it.name, pending(it.condemned), it.id)));
        let names: Vec<_> = listed.iter().map(|it| format!("{}{}", it.name, pending(it.condemned))).collect();
        self.results
            .push(format!("{} {names:?}", if outcome.errors.is_empty() { "succeeds" } else { "fails" }));
        self.watch.take()
    }
}

/// Without the members that are at their defaults.
fn brief(mut value: serde_json::Value) -> serde_json::Value {
    let defaults = [json!(null), json!(false), json!([])];
    value.as_object_mut().into_iter().for_each(|members| members.retain(|_, it| !defaults.contains(it)));
    value
}
