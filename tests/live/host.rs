//! The user's machine: its variables, its network rules, and the plugin as it runs there.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};
use steady_core::context::{Context, Reporter};
use steady_core::lifecycle::Provider;
use steady_core::platform::Platform;
use steady_core::run::Run;
use steady_core::value::Object;
use steady_proto::pulumirpc::LogRequest;
use steady_sim::Simulator;
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use super::journal::Journal;
use super::terms::Given;
use crate::kit::engine::{Launcher, Session, Setup};
use crate::kit::values::revealed;

pub struct Host {
    /// Begins every name. Letters and digits suit every cloud, and a vault's name has room for it.
    pub prefix: String,
    /// The settings and the network that the user's variables give the provider.
    pub provider: Arc<Run>,
    pub launcher: Launcher,
    pub scratch: TempDir,
}

impl Host {
    pub fn new(plugin: PathBuf, cancel: CancellationToken, journal: &Journal) -> Result<Self, String> {
        let (provider, (report, _)) =
            (Provider::new(steady_provider::catalog(), Platform::real()), Reporter::new());
        let configured = provider.configure(Object::new().into(), None, None, &report);
        let journal = journal.clone();
        let hear = move |said: LogRequest| journal.say(format!("      {}", said.message));
        Ok(Self {
            prefix: format!("steady{}", random_word(8)),
            provider: configured.and_then(|_| provider.run(&report)).map_err(|error| error.to_string())?,
            launcher: Launcher::new(plugin, cancel, hear),
            scratch: TempDir::new().map_err(|error| format!("cannot make a temporary folder: {error}"))?,
        })
    }

    /// The settings of one cloud.
    pub fn settings<S: DeserializeOwned + Send + Sync + 'static>(&self) -> Arc<S> {
        self.provider.settings().expect("Configure has accepted them")
    }

    pub fn variable(&self, name: &str) -> Given {
        self.provider.platform.environment.get(name).map(String::from).ok_or(format!("{name} is not set"))
    }

    pub fn has_any(&self, variables: &[&str]) -> bool {
        variables.iter().any(|name| self.variable(name).is_ok())
    }

    pub fn name(&self, ending: &str) -> String {
        format!("{}{ending}", self.prefix)
    }

    /// The plugin as Pulumi would start it here.
    pub fn setup(&self) -> Setup {
        let variables = self.provider.platform.environment.variables();
        Setup {
            config: json!({}),
            environment: variables.map(|(name, value)| (name.clone(), value.clone())).collect(),
            launcher: Some(self.launcher.clone()),
            ..Setup::new(&Simulator::new())
        }
    }

    pub async fn look_up(&self, function: &str, arguments: Json) -> Result<Json, String> {
        look_up(&self.setup(), function, &arguments).await
    }
}

pub async fn look_up(setup: &Setup, function: &str, arguments: &Json) -> Result<Json, String> {
    let found = async { Session::start(setup).await?.invoke(function, arguments).await };
    found.await.map(|found| revealed(&found)).map_err(|rejection| rejection.message)
}

/// For the suite's own use of the provider's network.
pub fn context(timeout: Duration) -> Context {
    Context::new(timeout, CancellationToken::new(), Reporter::new().0)
}

pub fn random_word(length: usize) -> String {
    let mut bytes = vec![0; length];
    aws_lc_rs::rand::fill(&mut bytes).expect("the system has randomness");
    bytes.iter().filter_map(|byte| char::from_digit(u32::from(byte % 36), 36)).collect()
}
