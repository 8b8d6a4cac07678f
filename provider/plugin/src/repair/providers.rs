//! The providers of a state, configured in this process as the engine would configure them.

use std::collections::HashMap;

use steady_core::catalog::Catalog;
use steady_core::context::{Reporter, Severity};
use steady_core::error::{Error, Result};
use steady_core::lifecycle::{Provider, ResourceCall};
use steady_core::platform::Platform;
use steady_core::value::{Object, Path, Value};

use super::record::Record;
use super::state::State;

pub struct Providers {
    catalog: &'static Catalog,
    platform: Platform,
    /// steady's keys in the stack's configuration.
    config: Object,
    /// By the reference that resources hold.
    configured: HashMap<String, Result<Provider>>,
    /// Is told what a resource waits for.
    pub on_status: fn(&str, &str),
}

impl Providers {
    pub fn new(catalog: &'static Catalog, platform: Platform, config: Object) -> Self {
        Self { catalog, platform, config, configured: HashMap::new(), on_status: |_, _| () }
    }

    pub(super) fn add_those_of(&mut self, state: &State) {
        for record in state.records.iter().filter(|it| it.is_provider() && it.is_served_by_steady()) {
            if !self.configured.contains_key(&record.reference()) {
                self.configured.insert(record.reference(), self.configure(record));
            }
        }
    }

    /// The stored settings say where the objects are. Credentials may have been changed since.
    fn configure(&self, record: &Record) -> Result<Provider> {
        let (mut settings, declared) =
            (record.properties("inputs")?, &self.catalog.package()?.config.variables);
        for (name, value) in self.config.iter().filter(|_| record.urn.is_default_provider()) {
            if declared.get(name).is_some_and(|setting| setting.secret) {
                settings.values.insert(name.clone(), value.clone());
            }
        }
        let mappings = Path::of("__internal").key("envVarMappings");
        let mappings = mappings.find(&settings.values).and_then(Value::as_object).into_iter().flatten();
        let mapped = mappings.filter_map(|(from, to)| to.as_str().zip(self.platform.environment.get(from)));
        let platform =
            Platform { environment: self.platform.environment.with(mapped), ..self.platform.clone() };

        let (provider, report) = (Provider::new(self.catalog, platform), Reporter::new().0);
        let configured = provider.configure(settings, Some(record.urn.to_string()), None, &report);
        configured.map(|()| provider).map_err(|error| Error::permanent(report.present(error)))
    }

    /// For questions that need no network.
    pub(super) fn call(&self, record: &Record) -> Result<ResourceCall<'_>> {
        self.call_with(record, Reporter::new().0)
    }

    fn call_with(&self, record: &Record, report: Reporter) -> Result<ResourceCall<'_>> {
        let provider = self.configured.get(record.text("provider"));
        let provider = provider.ok_or_else(|| Error::permanent("its provider is not in the state"))?;
        provider.as_ref().map_err(Clone::clone)?.call(record.urn.as_str(), report)
    }

    /// Gives the answer with the warnings on the way. Neither those nor an error hold a secret.
    pub(super) async fn ask<T>(
        &self,
        record: &Record,
        question: impl AsyncFnOnce(&ResourceCall<'_>) -> Result<T>,
    ) -> (Result<T>, Vec<String>) {
        let (report, mut messages) = Reporter::new();
        let answer = async {
            let answer = async { question(&self.call_with(record, report.clone())?).await }.await;
            report.finish();
            answer.map_err(|error| Error::permanent(report.present(error)))
        };
        let warnings = async {
            let mut warnings = Vec::new();
            while let Some(message) = messages.recv().await {
                match message.severity {
                    Severity::Status if !message.text.is_empty() => {
                        (self.on_status)(&record.urn.name, &message.text)
                    }
                    Severity::Warning if !warnings.contains(&message.text) => warnings.push(message.text),
                    _ => {}
                }
            }
            warnings
        };
        tokio::join!(answer, warnings)
    }

    /// Ends the sessions that clouds hold for this process.
    pub async fn stop(&self) {
        for provider in self.configured.values().flatten() {
            provider.stop().await;
        }
    }
}
