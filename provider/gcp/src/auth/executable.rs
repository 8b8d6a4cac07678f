//! A program that prints a subject token.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use steady_core::context::Context;
use steady_core::error::{Error, Result, quote};
use steady_core::issuer::Issuer;
use steady_core::machine::files;

/// A credentials file may come from anywhere, so running what it names takes the user's consent.
const CONSENT_VARIABLE: &str = "GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES";

const USUAL_TIMEOUT: Duration = Duration::from_secs(30);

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
        let mut words = self.command.split_whitespace();
        let (program, arguments) = (words.next().unwrap_or_default(), words.collect::<Vec<_>>());
        let output_file = self.output_file.as_deref().map(Path::to_string_lossy);
        let mut variables: Vec<_> =
            self.variables.iter().map(|(name, value)| (*name, value.as_str())).collect();
        variables.push(("GOOGLE_EXTERNAL_ACCOUNT_INTERACTIVE", "0"));
        variables.extend(output_file.as_deref().map(|path| ("GOOGLE_EXTERNAL_ACCOUNT_OUTPUT_FILE", path)));
        let output =
            issuer.run(cx, program, &arguments, &variables, self.timeout.unwrap_or(USUAL_TIMEOUT)).await?;
        let token = token_in(&output.stdout, now).and_then(|token| match output.status.success() {
            true => Ok(token),
            false => Err(format!("failed: {}", output.status)),
        });
        token.map_err(|problem| Error::permanent(format!("{program} {problem}")))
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
