//! The one way to run a program, such as a credential helper. It does its own networking.

use std::io;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;
use tokio::time::timeout;

use super::{Environment, files};
use crate::context::{Context, in_words};
use crate::error::{Error, Result};

const LONGEST_OUTPUT: u64 = 1 << 20;

pub struct Output {
    pub status: ExitStatus,
    pub stdout: String,
    /// Empty after a success, when something that the program has started may keep the stream open.
    pub stderr: String,
}

/// No shell sees the arguments, and no error quotes them or the output, which may hold secrets. The
/// program gets `environment` alone, and is ended when the call ends.
pub async fn run(
    cx: &Context,
    program: &str,
    arguments: &[&str],
    environment: &Environment,
    limit: Duration,
) -> Result<Output> {
    let failed = |problem: String| Error::permanent(format!("{program} {problem}"));
    let mut command = Command::new(program);
    command.args(arguments).env_clear().envs(environment.variables()).kill_on_drop(true);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().map_err(|error| failed(format!("cannot be started: {error}")))?;
    let (stdout, stderr) = (text_of(child.stdout.take()), tokio::spawn(text_of(child.stderr.take())));
    let finished = async {
        let (status, stdout) = tokio::try_join!(child.wait(), stdout)?;
        let stderr = if status.success() { String::new() } else { stderr.await?? };
        Ok::<_, io::Error>(Output { status, stdout, stderr })
    };
    match cx.until_stopped(timeout(limit, finished)).await? {
        Ok(Ok(output)) => Ok(output),
        Ok(Err(error)) => Err(failed(format!("cannot be read: {error}"))),
        Err(_) => Err(failed(format!("did not finish within {}", in_words(limit)))),
    }
}

async fn text_of(pipe: Option<impl AsyncRead + Unpin>) -> io::Result<String> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe
        && pipe.take(LONGEST_OUTPUT).read_to_end(&mut bytes).await? as u64 == LONGEST_OUTPUT
    {
        return Err(io::Error::other("it printed 1 MiB or more"));
    }
    Ok(files::decode(&bytes))
}
