//! A program that prints a subject token. It does its own networking.

use std::io::Read;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde::Deserialize;
use steady_core::context::{Context, in_words};
use steady_core::error::{Error, Result, quote};
use steady_core::machine::files;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::issuer::Issuer;

/// A credentials file may come from anywhere, so running what it names takes the user's consent.
const CONSENT_VARIABLE: &str = "GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES";

const USUAL_TIMEOUT: Duration = Duration::from_secs(30);
const LONGEST_OUTPUT: u64 = 1 << 20;

pub struct Executable {
    /// Words between blanks. No shell sees them.
    pub command: String,
    pub timeout: Option<Duration>,
    /// Where the program keeps its last answer.
    pub output_file: Option<PathBuf>,
    pub variables: Vec<(&'static str, String)>,
}

#[derive(Deserialize)]
struct Answer {
    version: u32,
    success: bool,
    #[serde(alias = "saml_response")]
    id_token: Option<String>,
    expiration_time: Option<i64>,
    message: Option<String>,
}

/// Ends the program when its call ends.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

impl Executable {
    pub async fn subject_token(&self, cx: &Context, issuer: &Issuer) -> Result<String> {
        if issuer.environment.get(CONSENT_VARIABLE) != Some("1") {
            return Err(Error::permanent("it comes from a program")
                .advise(format!("Set {CONSENT_VARIABLE}=1 to let that run.")));
        }
        let now = (issuer.clock)().as_second();
        let kept = self.output_file.as_deref().and_then(|path| files::read_text(path).ok());
        if let Some(token) = kept.and_then(|text| token_in(&text, now).ok()) {
            return Ok(token);
        }
        // The arguments may hold a secret.
        let mut words = self.command.split_whitespace();
        let program = words.next().unwrap_or_default();
        let output = cx.until_stopped(self.run(Command::new(program).args(words))).await?;
        let token = output.and_then(|text| token_in(&text, now));
        token.map_err(|problem| Error::permanent(format!("{program} {problem}")))
    }

    async fn run(&self, command: &mut Command) -> Result<String, String> {
        command.envs(self.variables.clone()).env("GOOGLE_EXTERNAL_ACCOUNT_INTERACTIVE", "0");
        command.envs(self.output_file.iter().map(|path| ("GOOGLE_EXTERNAL_ACCOUNT_OUTPUT_FILE", path)));
        let child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
        let mut running = Running(child.map_err(|error| format!("cannot be started: {error}"))?);
        let stdout = running.0.stdout.take().ok_or("has no output")?;

        let limit = self.timeout.unwrap_or(USUAL_TIMEOUT);
        match timeout(limit, spawn_blocking(|| std::io::read_to_string(stdout.take(LONGEST_OUTPUT)))).await {
            Ok(Ok(Ok(output))) => Ok(output),
            Ok(_) => Err("printed something other than text".into()),
            Err(_) => Err(format!("did not finish within {}", in_words(limit))),
        }
    }
}

fn token_in(output: &str, now: i64) -> Result<String, String> {
    let answer = serde_json::from_str::<Answer>(output).ok().filter(|answer| answer.version == 1);
    let answer = answer.ok_or("printed no answer in version 1 of Google's format")?;
    if !answer.success {
        return Err(format!("failed: {}", quote(answer.message.as_deref().unwrap_or("it gave no reason"))));
    }
    match answer.expiration_time.is_some_and(|expiry| expiry <= now) {
        true => Err("gave a token that has expired".into()),
        false => answer.id_token.ok_or("gave no token".into()),
    }
}
