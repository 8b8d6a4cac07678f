//! The Pulumi CLI, through which all state, settings and secrets come and go. A secret in clear passes
//! only through a pipe.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::process::{Command, Output, Stdio};

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value as Json, json};
use steady_core::error::{Error, Result, quote};
use steady_core::value::{Path, Properties, SECRET, SIGNATURE, Value};

const CIPHERTEXT: &str = "ciphertext";

/// A stack's configuration, by package.
pub type Config = BTreeMap<String, Properties>;

pub struct Pulumi {
    /// As the CLI takes it, with the organisation and project where the backend has those.
    pub stack: String,
}

/// One run in the stack's history. Its times are rounded down to the second.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Update {
    pub start_time: Timestamp,
    pub end_time: Option<Timestamp>,
}

impl Pulumi {
    pub fn open(stack: Option<&str>) -> Result<Self> {
        let mut command = cli(&["stack", "--show-name", "--fully-qualify-stack-names"]);
        command.args(stack.map(|stack| format!("--stack={stack}")));
        let name = run(command, &[]).map_err(|error| {
            error.advise("Run this command in the project's folder, and name the stack with --stack.")
        })?;
        Ok(Self { stack: String::from_utf8_lossy(&name).trim().into() })
    }

    /// The stack's own name, and its project's.
    pub fn names(&self) -> (&str, Option<&str>) {
        let mut parts = self.stack.rsplit('/');
        (parts.next().unwrap_or_default(), parts.next())
    }

    pub fn export(&self) -> Result<Vec<u8>> {
        run(self.command(&["stack", "export"]), &[])
    }

    pub fn export_in_clear(&self) -> Result<Vec<u8>> {
        run(self.command(&["stack", "export", "--show-secrets"]), &[])
    }

    /// The CLI encrypts the secrets before it stores them.
    pub fn import(&self, state: &Json) -> Result<()> {
        run(self.command(&["stack", "import"]), state.to_string().as_bytes()).map(drop)
    }

    /// With its secrets in clear.
    pub fn config(&self) -> Result<Config> {
        let all: Map<String, Json> = read(self.command(&["config", "--json", "--show-secrets"]))?;
        let mut config = Config::new();
        for (key, entry) in &all {
            let Some(((package, name), value)) = key.split_once(':').zip(entry["value"].as_str()) else {
                continue;
            };
            let settings = config.entry(package.into()).or_default();
            settings.values.insert(name.into(), Value::String(value.into()));
            if entry["secret"] == true {
                settings.secrets.insert(&Path::of(name));
            }
        }
        Ok(config)
    }

    /// steady's own.
    pub fn settings(&self) -> Result<Properties> {
        Ok(self.config()?.remove("steady").unwrap_or_default())
    }

    pub fn set(&self, key: &str, value: &str, secret: bool) -> Result<()> {
        // The CLI takes one line end off what it reads.
        let command = self.command(&["config", "set", key, if secret { "--secret" } else { "--plaintext" }]);
        run(command, format!("{value}\n").as_bytes()).map(drop)
    }

    pub fn history(&self) -> Result<Vec<Update>> {
        let updates: Option<_> = read(self.command(&["stack", "history", "--json", "--page-size=0"]))?;
        Ok(updates.unwrap_or_default())
    }

    /// Pulumi Cloud says so in its list. Other backends show their lock only to a command that wants
    /// it. Renaming a stack to its own name takes the lock and is then refused, so it changes nothing.
    pub fn ensure_idle(&self) -> Result<()> {
        let stacks: Vec<Json> = read(cli(&["stack", "ls", "--json", "--fully-qualify-stack-names"]))?;
        let is_it = |name: &str| name == self.stack || self.stack.ends_with(&format!("/{name}"));
        let is_busy = |it: &Json| it["updateInProgress"] == true && it["name"].as_str().is_some_and(is_it);
        let backend: Json = read(cli(&["whoami", "--json"]))?;
        let is_cloud = backend["url"].as_str().is_some_and(|url| url.starts_with("http"));
        let probe = || output(self.command(&["stack", "rename", &self.stack]), &[]);
        if stacks.iter().any(is_busy)
            || (!is_cloud && String::from_utf8_lossy(&probe()?.stderr).contains("currently locked"))
        {
            return Err(Error::permanent(format!(
                "an update of {} is in progress, so nothing was touched",
                self.stack
            ))
            .advise("Wait for it. Only if its process is dead, end it with `pulumi cancel`."));
        }
        Ok(())
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = cli(arguments);
        command.arg(format!("--stack={}", self.stack));
        command
    }
}

/// Puts an export's secrets in clear. The CLI decrypts only what a stack holds, so the ciphertexts go
/// into a stack in a temporary folder.
pub fn decrypt(export: &mut Json) -> Result<()> {
    let manager = export.pointer("/deployment/secrets_providers").cloned();
    let mut secrets = encrypted(export);
    if secrets.is_empty() {
        return Ok(());
    }
    let root = json!({
        "urn": "urn:pulumi:export::steady::pulumi:pulumi:Stack::steady-export",
        "type": "pulumi:pulumi:Stack",
        "outputs": { "secrets": secrets },
    });
    let latest = json!({ "manifest": {}, "secrets_providers": manager, "resources": [root] });
    let checkpoint =
        json!({ "version": 3, "checkpoint": { "stack": "organization/steady/export", "latest": latest } });
    let prepare = || {
        let folder = tempfile::tempdir()?;
        let stacks = folder.path().join(".pulumi/stacks/steady");
        fs::create_dir_all(&stacks)?;
        fs::write(folder.path().join(".pulumi/meta.yaml"), "version: 1\n")?;
        fs::write(stacks.join("export.json"), checkpoint.to_string()).map(|()| folder)
    };
    let folder =
        prepare().map_err(|error| Error::permanent(error).during("cannot use the temporary folder"))?;
    let mut command = cli(&["stack", "export", "--show-secrets", "--stack=organization/steady/export"]);
    command.current_dir(folder.path()).env("PULUMI_BACKEND_URL", "file://.");
    let mut opened: Json =
        read(command).map_err(|error| error.during("the export's secrets cannot be decrypted"))?;
    match opened.pointer_mut("/deployment/resources/0/outputs/secrets").map(Json::take) {
        Some(Json::Array(clear)) if clear.len() == secrets.len() => {
            secrets.iter_mut().zip(clear).for_each(|(secret, clear)| **secret = clear);
            Ok(())
        }
        _ => Err(Error::permanent("the Pulumi CLI did not give the export's secrets back")),
    }
}

fn encrypted(whole: &mut Json) -> Vec<&mut Json> {
    let (mut waiting, mut found) = (vec![whole], Vec::new());
    while let Some(value) = waiting.pop() {
        if value.get(SIGNATURE).is_some_and(|kind| kind == SECRET) && value.get(CIPHERTEXT).is_some() {
            found.push(value);
            continue;
        }
        match value {
            Json::Array(items) => waiting.extend(items),
            Json::Object(members) => waiting.extend(members.values_mut()),
            _ => {}
        }
    }
    found
}

fn cli(arguments: &[&str]) -> Command {
    let mut command = Command::new("pulumi");
    command
        .args(arguments)
        .args(["--non-interactive", "--color=never"])
        .env("PULUMI_SKIP_UPDATE_CHECK", "true")
        // It stands for `--yes`, which only steady's own question may give.
        .env_remove("PULUMI_SKIP_CONFIRMATIONS");
    // Ctrl-C must not end it while it holds the stack's lock.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    command
}

fn output(mut command: Command, input: &[u8]) -> Result<Output> {
    let unusable = |error| {
        Error::permanent(format!("`pulumi` cannot be run: {error}")).advise("Put the Pulumi CLI on PATH.")
    };
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().map_err(unusable)?;
    let stdin = child.stdin.take();
    // If the CLI stops reading, its own error says why.
    std::thread::scope(|scope| {
        scope.spawn(move || stdin.map(|mut stdin| stdin.write_all(input)));
        child.wait_with_output().map_err(unusable)
    })
}

fn run(command: Command, input: &[u8]) -> Result<Vec<u8>> {
    let words =
        command.get_args().map(|word| word.to_string_lossy()).take_while(|word| !word.starts_with('-'));
    let title = words.collect::<Vec<_>>().join(" ");
    let Output { status, stdout, stderr } = output(command, input)?;
    let complaint = quote(String::from_utf8_lossy(&stderr).trim().trim_start_matches("error: "));
    status
        .success()
        .then_some(stdout)
        .ok_or_else(|| Error::permanent(format!("`pulumi {title}` failed: {complaint}")))
}

/// The error quotes nothing, because the output may hold secrets.
fn read<T: DeserializeOwned>(command: Command) -> Result<T> {
    serde_json::from_slice(&run(command, &[])?)
        .map_err(|_| Error::permanent("the Pulumi CLI printed what steady cannot read"))
}
