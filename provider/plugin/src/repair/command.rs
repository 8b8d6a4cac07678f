//! The two commands as a user meets them: a plan, a question, a backup, and the new state.

use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use jiff::Timestamp;
use serde_json::json;
use steady_core::error::{Error, Result};
use steady_core::platform::Platform;

use super::{Earlier, Finding, Outcome, Providers, Restoration, State, origin};
use crate::pulumi::Pulumi;

#[derive(Args)]
pub struct Options {
    /// The stack [default: the selected one]
    #[arg(short, long)]
    stack: Option<String>,
    /// Go ahead without asking
    #[arg(short, long)]
    yes: bool,
    /// Print the result as JSON; the plan then goes to stderr
    #[arg(short, long)]
    json: bool,
}

#[derive(Args)]
pub struct Restore {
    /// What `pulumi stack export` wrote before the mistake, or a backend's checkpoint from then
    file: PathBuf,
    /// Restore only this resource; repeatable [default: all]
    #[arg(long = "urn", value_name = "URN")]
    urns: Vec<String>,
    /// Leave the key versions that were retired before this time [default: the time of the export]
    #[arg(long, value_name = "2026-01-31T09:00:00Z")]
    as_of: Option<Timestamp>,
    /// Take live objects although the export is not from this stack's history
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    options: Options,
}

pub async fn recover(options: Options) -> Result<()> {
    let (mut session, mut state, mut providers) = Session::open(options)?;
    if state.pending.is_empty() {
        return session.conclude(&[], "The stack has no pending operations.");
    }
    let findings = super::recover(&mut state, &mut providers, &session.pulumi.stack).await;
    providers.stop().await;
    session.show("The plan", &findings);
    if has_failure(&findings) {
        return session.fail(&findings, Error::permanent("an operation could not be settled, so nothing was changed").advise(
            "Mend the cause, and run this command again. To give up instead, run `pulumi refresh --clear-pending-creates`.",
        ));
    }
    match session.begin().and_then(|()| session.store(&state)) {
        Ok(()) => {
            session.conclude(&findings, "No operation is pending any more. Run the killed command again.")
        }
        Err(error) => session.fail(&findings, error),
    }
}

pub async fn restore(Restore { file, urns, as_of, force, options }: Restore) -> Result<()> {
    let (mut session, current, mut providers) = Session::open(options)?;
    let (pulumi, stack) = (&session.pulumi, &session.pulumi.stack.clone());
    let origin = origin::read(&file, pulumi, &current)?;
    let earlier = Earlier { state: origin.state, at: as_of.unwrap_or(origin.at), urns };
    let done = async {
        let mut plan = Restoration::plan(&earlier, &current, &mut providers, stack).await?;
        if plan.takes_the_live() && !origin.is_in_history && !force {
            return Err(Error::permanent(format!(
                "{} is not from the history of {stack}, and its objects are live, so they are probably those of a \
                 stack of the same name in another backend",
                file.display()
            ))
            .advise("Nothing was touched. Only if no other stack holds them, add --force."));
        }
        let planned = plan.findings();
        session.show(&format!("The plan, from the stack as it was at {:.0}", earlier.at), &planned);
        if !plan.has_work() {
            return session.end(&planned, "There is nothing to restore.");
        }
        if let Err(error) = session.begin() {
            return session.fail(&planned, error);
        }
        let stored = plan.carry_out().await.and_then(|state| session.store(&state));
        let findings = plan.findings();
        session.show("The result", &findings);
        match stored {
            Ok(()) => session.end(&findings, NEXT_AFTER_RESTORE),
            Err(error) => session.fail(
                &findings,
                error.advise("What came back is live, and this command records it when it is run again."),
            ),
        }
    };
    let done = done.await;
    providers.stop().await;
    done
}

const NEXT_AFTER_RESTORE: &str = "Put the program back as it was, or the next `up` repeats the mistake. Then read \
    `pulumi preview`, and run `pulumi up` to make the rest again.";

fn has_failure(findings: &[Finding]) -> bool {
    findings.iter().any(|finding| finding.outcome == Outcome::Fail)
}

struct Session {
    options: Options,
    pulumi: Pulumi,
    /// The state as it was found, with its secrets encrypted.
    found: Vec<u8>,
    backup: Option<PathBuf>,
    is_applied: bool,
}

impl Session {
    fn open(options: Options) -> Result<(Self, State, Providers)> {
        let pulumi = Pulumi::open(options.stack.as_deref())?;
        pulumi.ensure_idle()?;
        let (found, state) = (pulumi.export()?, State::parse(&pulumi.export_in_clear()?)?);
        let mut providers = Providers::new(crate::catalog(), Platform::real(), pulumi.settings()?.values);
        providers.on_status = |name, status| drop(writeln!(std::io::stderr(), "{name}: {status}"));
        Ok((Self { options, pulumi, found, backup: None, is_applied: false }, state, providers))
    }

    /// A reader that has gone away does not stop the work.
    fn say(&self, text: &str) {
        let _ = if self.options.json {
            writeln!(std::io::stderr(), "{text}")
        } else {
            writeln!(std::io::stdout(), "{text}")
        };
    }

    fn show(&self, title: &str, findings: &[Finding]) {
        if !findings.is_empty() {
            self.say(&format!("{title}:\n\n{}", findings.iter().map(Finding::to_string).collect::<String>()));
        }
    }

    /// Asks, and keeps the backup.
    fn begin(&mut self) -> Result<()> {
        if !self.options.yes {
            self.ask()?;
            self.pulumi.ensure_idle()?;
            self.ensure_unchanged()?;
        }
        let prefix = format!(
            "steady-backup-{}-{}-",
            self.pulumi.names().0,
            Timestamp::now().strftime("%Y%m%dT%H%M%SZ")
        );
        let write = || {
            let mut file = tempfile::Builder::new().prefix(&prefix).suffix(".json").tempfile_in(".")?;
            file.write_all(&self.found)?;
            file.as_file().sync_all()?;
            Ok(file.keep()?.1)
        };
        let path = write().map_err(|error: std::io::Error| {
            Error::permanent(error).during("the backup cannot be written")
        })?;
        self.say(&format!(
            "The state as it was is in {}.",
            path.file_name().map_or(&*path, Path::new).display()
        ));
        self.backup = Some(path);
        Ok(())
    }

    fn ask(&self) -> Result<()> {
        let refusal = Error::permanent("nothing was changed");
        if !std::io::stdin().is_terminal() {
            return Err(refusal.advise("To go ahead without a terminal, add --yes."));
        }
        let _ = write!(std::io::stderr(), "Go ahead with {}? [y/N] ", self.pulumi.stack);
        let answer = std::io::stdin().lines().next().and_then(std::result::Result::ok).unwrap_or_default();
        matches!(&*answer.trim().to_lowercase(), "y" | "yes").then_some(()).ok_or(refusal)
    }

    fn ensure_unchanged(&self) -> Result<()> {
        (self.pulumi.export()? == self.found).then_some(()).ok_or_else(|| {
            Error::permanent("the stack's state has changed meanwhile, so it was not overwritten")
                .advise("Run this command again.")
        })
    }

    fn store(&mut self, state: &State) -> Result<()> {
        self.ensure_unchanged()?;
        self.pulumi.import(&state.to_json())?;
        self.is_applied = true;
        Ok(())
    }

    fn end(&self, findings: &[Finding], next: &str) -> Result<()> {
        match has_failure(findings) {
            true => self.fail(
                findings,
                Error::permanent("not everything could be restored")
                    .advise("Mend the cause, and run this command again before any `up`."),
            ),
            false => self.conclude(findings, next),
        }
    }

    fn conclude(&self, findings: &[Finding], next: &str) -> Result<()> {
        self.say(next);
        self.print_json(findings, None);
        Ok(())
    }

    fn fail(&self, findings: &[Finding], error: Error) -> Result<()> {
        self.print_json(findings, Some(&error));
        Err(error)
    }

    fn print_json(&self, findings: &[Finding], error: Option<&Error>) {
        let Self { options, pulumi, backup, is_applied, .. } = self;
        let (backup, error) = (backup.as_ref().map(|it| it.to_string_lossy()), error.map(|it| &it.message));
        let whole = json!({ "stack": pulumi.stack, "applied": is_applied, "backup": backup, "resources": findings, "error": error });
        if options.json {
            let _ = writeln!(std::io::stdout(), "{whole:#}");
        }
    }
}
