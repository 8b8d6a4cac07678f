//! Runs the user's command.

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::{ExitCode, ExitStatus};

use tokio::process::{Child, Command};

use crate::{Result, Variables, fence};

/// As a shell has them.
const NOT_FOUND: u8 = 127;
const NOT_RUNNABLE: u8 = 126;

pub async fn run(words: &[OsString], variables: &Variables) -> Result<ExitCode> {
    let (program, arguments) = words.split_first().ok_or("name a command after `--`")?;
    let kept = std::env::vars_os().filter(|(name, _)| !fence::is_withheld(name));
    let mut command = Command::new(program);
    command.args(arguments).env_clear().envs(kept).envs(variables);
    match supervise(&mut command).await {
        Ok(status) => Ok(code_of(status).into()),
        Err(error) => {
            let _ = writeln!(io::stderr(), "steady-sim: cannot run {}: {error}", program.display());
            Ok(if error.kind() == io::ErrorKind::NotFound { NOT_FOUND } else { NOT_RUNNABLE }.into())
        }
    }
}

/// The terminal sends Ctrl-C to the command too, which needs the simulator until it has finished.
#[cfg(unix)]
async fn supervise(command: &mut Command) -> io::Result<ExitStatus> {
    use rustix::process::{Pid, Signal, kill_process};
    use tokio::signal::unix::{SignalKind, signal};

    let (_interrupts, mut terminations) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let mut child: Child = command.spawn()?;
    loop {
        tokio::select! {
            status = child.wait() => return status,
            _ = terminations.recv() => {
                if let Some(pid) = child.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
                    // It fails only if the command has just ended.
                    let _ = kill_process(pid, Signal::TERM);
                }
            }
        }
    }
}

#[cfg(windows)]
async fn supervise(command: &mut Command) -> io::Result<ExitStatus> {
    let _interrupts = tokio::signal::windows::ctrl_c()?;
    let mut child: Child = command.spawn()?;
    child.wait().await
}

fn code_of(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return u8::try_from(128 + signal).unwrap_or(u8::MAX);
    }
    status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1)
}
