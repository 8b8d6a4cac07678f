//! The account that `az` is signed in to.

use std::time::Duration;

use secrecy::SecretString;
use steady_core::context::Context;
use steady_core::error::{Error, Result, quote};
use steady_core::issuer::Issuer;
use steady_core::net::Issued;

use super::source::plain_name;
use crate::document::Document;
use crate::types::Settings;

const PROGRAM: &str = if cfg!(windows) { "az.cmd" } else { "az" };
const TIMEOUT: Duration = Duration::from_secs(60);

pub struct Cli {
    /// The option and value that pick one of its accounts.
    account: Vec<String>,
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
        Ok(Self { account })
    }

    pub async fn fetch(&self, cx: &Context, issuer: &Issuer, scope: &str) -> Result<Issued<SecretString>> {
        let arguments =
            ["get-access-token", "--scope", scope].into_iter().chain(self.account.iter().map(String::as_str));
        let reply = self.run(cx, issuer, arguments.collect(), "/accessToken").await?;
        issuer.issued(&reply.0, "accessToken")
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
        let arguments = [&["account"], &*arguments, &["--output", "json"]].concat();
        let error = match issuer.run(cx, PROGRAM, &arguments, &[], TIMEOUT).await {
            Ok(output) if output.status.success() => {
                // On Windows, names come in the system's code page. What is read here is ASCII.
                let reply = Document(serde_json::from_str(&output.stdout).unwrap_or_default());
                if reply.has(required) {
                    return Ok(reply);
                }
                Error::permanent(format!("{PROGRAM} printed something unexpected"))
            }
            Ok(output) => Error::permanent(format!("{PROGRAM} failed: {}", quote(output.stderr.trim()))),
            Err(error) => error,
        };
        cx.ensure_running()?;
        Err(error.advise("Run `az login`, or set the ARM_* variables of another credential."))
    }
}
