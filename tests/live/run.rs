//! A run from the plan to the report.

use std::panic::AssertUnwindSafe;
use std::path::PathBuf;

use futures_util::FutureExt;
use serde_json::json;
use steady_core::VERSION;

use super::clouds::Cloud;
use super::host::Host;
use super::journal::{Journal, show};
use super::life::Life;
use super::plan::{Plan, with_parents};
use super::recorder::Recorder;
use super::report::{Report, Verdict};
use super::sign_in::Offer;
use super::signals::Signals;
use crate::kit::engine::{Flags, Setup, Stack};

/// Runs the conformance cases' clean lives in a real account. docs/internals/live.md has the variables.
#[derive(clap::Parser)]
#[command(name = "live")]
pub struct Options {
    cloud: Cloud,
    /// The plugin's binary
    #[arg(long)]
    plugin: PathBuf,
    /// Agree to the plan without being asked
    #[arg(long)]
    yes: bool,
    /// Only the case of this name; repeatable
    #[arg(long = "case", value_name = "NAME")]
    cases: Vec<String>,
    /// Where the run's folder goes
    #[arg(long, default_value = "target/live")]
    out: PathBuf,
}

const CLEAN_UP_ATTEMPTS: usize = 2;

/// Says whether all went well. An error ends a run before it has made anything, or after the clean-up.
pub async fn run(Options { cloud, plugin, yes, cases, out }: Options) -> Result<bool, String> {
    let journal = Journal::default();
    let signals = Signals::watch(&journal).map_err(|error| format!("cannot watch for Ctrl-C: {error}"))?;
    let host = Host::new(plugin, signals.interrupted.clone(), &journal)?;
    let plan = Plan::new(cloud, &host.prefix, cloud.survey(&host).await?, &cases)?;
    journal.say(format!(
        "steady {VERSION} on {cloud}, {}\n\n{plan}",
        jiff::Timestamp::now().strftime("%F %R UTC")
    ));
    if plan.lives.is_empty() {
        return Err("no case can run".into());
    }
    if !yes {
        plan.ask(&signals.interrupted).await?;
    }

    let folder = out.join(&host.prefix);
    let write = |name: &str, text: String| {
        let path = folder.join(name);
        let written = std::fs::create_dir_all(path.parent().unwrap_or(&folder))
            .and_then(|()| std::fs::write(&path, text));
        written.map_err(|error| format!("cannot write {}: {error}", path.display()))
    };
    write("report.txt", "The run has not ended.\n".into())?;
    let recorder =
        Recorder::start(cloud, &host, &journal).await.map_err(|error| format!("cannot record: {error}"))?;
    let setup = Setup { config: plan.survey.settings.clone(), ..host.setup() };
    let mut run = Run { plan: &plan, journal: &journal, signals: &signals, report: Report::default() };
    run.sign_in(&setup).await;
    run.cases(&recorder.attach(setup)).await;
    signals.abandoned.run_until_cancelled(host.launcher.all_ended()).await;

    let (report, log) = (run.report, journal.text());
    show(format!("\n{report}"));
    if !report.left_behind.is_empty() {
        write("left-behind.txt", report.left_behind.join("\n") + "\n")?;
    }
    let (mut scrubber, recording) = recorder.finish(&host, &plan.survey.private);
    write("report.txt", scrubber.text(&format!("{report}\n{log}")))?;
    write(&format!("recording/{cloud}/traffic.json"), format!("{:#}\n", json!(recording)))?;
    show(format!("The report and the recording are in {}.", folder.display()));
    Ok(report.is_clean())
}

struct Run<'a> {
    plan: &'a Plan,
    journal: &'a Journal,
    signals: &'a Signals,
    report: Report,
}

impl Run<'_> {
    async fn sign_in(&mut self, setup: &Setup) {
        let sign_ins = &self.plan.survey.sign_ins;
        for way in sign_ins.offered() {
            let subject = format!("signing in with {}", way.name);
            self.journal.say(format!("  {subject}"));
            match sign_ins.attempt(way, setup.clone()).await {
                Err(why) if way.offer == Offer::Possible => {
                    self.report.results.push((subject, Verdict::LeftOut(why)))
                }
                result => self.note(&subject, result),
            }
        }
    }

    async fn cases(&mut self, setup: &Setup) {
        let mut parents = Stack::with(setup.clone());
        self.journal.say("  creating the parents");
        for (name, error) in parents.up_with(&self.plan.parents, &persistent()).await.errors {
            self.note(&format!("the parent `{name}`"), Err(error.message));
        }
        for adapted in &self.plan.lives {
            let (mut stack, interrupted) = (Stack::with(setup.clone()), &self.signals.interrupted);
            if interrupted.is_cancelled() {
                self.note(adapted.case.name, Err("not begun".into()));
                continue;
            }
            self.journal.say(format!("  {}", adapted.case.name));
            let lived = async {
                let case = &with_parents(&adapted.case, &parents.entries)?;
                Life {
                    case,
                    name: &adapted.name,
                    stack: &mut stack,
                    report: &mut self.report,
                    journal: self.journal,
                    interrupted,
                }
                .live()
                .await
            };
            // Not even a fault of the suite's own may skip the clean-up.
            let result =
                AssertUnwindSafe(lived).catch_unwind().await.unwrap_or(Err("the suite panicked".into()));
            self.note(adapted.case.name, result);
            self.clean_up(stack).await;
        }
        self.journal.say("  deleting the parents");
        self.clean_up(parents).await;
        let left_out = self.plan.left_out.iter();
        self.report
            .results
            .extend(left_out.map(|(case, why)| (case.to_string(), Verdict::LeftOut(why.clone()))));
    }

    async fn clean_up(&mut self, mut stack: Stack) {
        if let Some(launcher) = &mut stack.setup.launcher {
            launcher.cancel = self.signals.abandoned.clone();
        }
        for _ in 0..CLEAN_UP_ATTEMPTS {
            if stack.entries.is_empty() {
                return;
            }
            for (name, error) in stack.up_with(&[], &persistent()).await.errors {
                self.journal.say(format!("    cannot delete {name}: {error}"));
            }
        }
        let standing = stack.entries.iter().filter(|entry| !entry.pending_replacement);
        standing.for_each(|entry| self.report.leave(entry));
    }

    fn note(&mut self, subject: &str, result: Result<(), String>) {
        let verdict = match result {
            Ok(()) => Verdict::Passed,
            Err(why) if self.signals.interrupted.is_cancelled() => Verdict::Interrupted(why),
            Err(why) => {
                self.journal.say(format!("    FAILED: {why}"));
                Verdict::Failed(why)
            }
        };
        self.report.results.push((subject.into(), verdict));
    }
}

fn persistent() -> Flags {
    Flags { continue_on_error: true, ..Flags::default() }
}
