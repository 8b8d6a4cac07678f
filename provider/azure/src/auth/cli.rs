//! The account that `az` is signed in to. The program does its own networking.

use std::process::Stdio;
use std::time::Duration;

use secrecy::SecretString;
use steady_core::context::{Context, in_words};
use steady_core::error::{Error, Result, quote};
use steady_core::machine::files;
use steady_core::net::Issued;
use tokio::process::Command;
use tokio::time::timeout;

use super::issuer::Issuer;
use super::source::plain_name;
use crate::document::Document;
use crate::types::Settings;

const PROGRAM: &str = if cfg!(windows) { "az.cmd" } else { "az" };
const TIMEOUT: Duration = Duration::from_secs(60);

pub struct Cli {
    /// The option and value that pick one of its accounts.
    account: Vec<String>,
    proxy: Option<String>,
}

impl Cli {
    pub fn new(settings: &Settings, tenant: Option<String>) -> Result<Self> {
        let account = match (&settings.azure_subscription_id, tenant) {
            (Some(id), _) => {
                vec!["--subscription".into(), plain_name(id.trim().into(), "azureSubscriptionId")?]
            }
            (None, Some(tenant)) => vec!["--tenant".into(), plain_name(tenant, "azureTenantId")?],
            (None, None) => Vec::new(),
        };
        Ok(Self { account, proxy: settings.proxy.clone() })
    }

    pub async fn fetch(&self, cx: &Context, issuer: &Issuer, scope: &str) -> Result<Issued<SecretString>> {
        let arguments =
            ["get-access-token", "--scope", scope].into_iter().chain(self.account.iter().map(String::as_str));
        let reply = self.run(cx, issuer, arguments.collect(), "/accessToken").await?;
        Ok(issuer.issued(&reply, "/accessToken"))
    }

    pub async fn default_subscription(&self, cx: &Context, issuer: &Issuer) -> Result<String> {
        let reply = self.run(cx, issuer, vec!["show"], "/id").await;
        Ok(reply.map_err(|error| error.during("no Azure subscription is set, and az has none"))?.word("/id"))
    }

    async fn run(
        &self,
        cx: &Context,
        issuer: &Issuer,
        arguments: Vec<&str>,
        required: &str,
    ) -> Result<Document> {
        let mut command = Command::new(PROGRAM);
        command
            .arg("account")
            .args(arguments)
            .args(["--output", "json"])
            .stdin(Stdio::null())
            .kill_on_drop(true);
        command.env_clear().envs(issuer.environment.variables());
        command.envs(self.proxy.iter().map(|proxy| ("https_proxy", proxy)));
        let problem = match cx.until_stopped(timeout(TIMEOUT, command.output())).await? {
            Ok(Ok(output)) if output.status.success() => {
                // On Windows, names come in the system's code page. What is read here is ASCII.
                let text = files::decode(&output.stdout);
                let reply = Document(serde_json::from_str(&text).unwrap_or_default());
                if reply.has(required) {
                    return Ok(reply);
                }
                "printed something unexpected".into()
            }
            Ok(Ok(output)) => format!("failed: {}", quote(String::from_utf8_lossy(&output.stderr).trim())),
            Ok(Err(error)) => format!("cannot be started: {error}"),
            Err(_) => format!("did not finish within {}", in_words(TIMEOUT)),
        };
        Err(Error::permanent(format!("{PROGRAM} {problem}"))
            .advise("Run `az login`, or set the ARM_* variables of another credential."))
    }
}
