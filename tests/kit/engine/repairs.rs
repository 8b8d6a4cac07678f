//! `recover` and `restore` on the model's state.

use steady_provider::repair::{self, Earlier, Finding, Outcome, Providers, Restoration, State};

use super::{Entry, Export, Rejection, Stack};

impl Stack {
    pub async fn recover(&mut self) -> Result<Vec<Finding>, Rejection> {
        let (mut state, mut providers) = (state_of(&self.export()), self.providers());
        let findings = unless_failed(repair::recover(&mut state, &mut providers, &self.name).await)?;
        self.import_state(&state.to_json());
        Ok(findings)
    }

    /// The same, for a user who knows that no other stack holds what is unproven, and imports it.
    pub async fn recover_and_import(&mut self) -> Result<Vec<Finding>, Rejection> {
        let (pending, findings) = (self.pending.clone(), self.recover().await?);
        let offers_an_import =
            |it: &&Finding| it.outcome == Outcome::Unproven && it.details[0].contains("import");
        for finding in findings.iter().filter(offers_an_import) {
            let entry = &pending.iter().find(|it| it.entry.urn == finding.urn).expect("it was pending").entry;
            self.entries.retain(|old| !(old.urn == entry.urn && old.pending_replacement));
            self.entries.iter_mut().filter(|old| old.urn == entry.urn).for_each(|old| old.condemned = true);
            assert!(
                self.import(entry.token(), &entry.name, finding.id.as_ref().expect("it has an ID")).await?
            );
            let imported = self.entries.pop().expect("it was imported");
            self.entries.push(Entry { stored: imported.stored, ..entry.clone() });
        }
        Ok(findings)
    }

    /// What has come back is stored also after a failure.
    pub async fn restore(&mut self, export: &Export) -> Result<Vec<Finding>, Rejection> {
        let (state, findings) = self.restore_without_storing(export).await?;
        self.import_state(&state.to_json());
        unless_failed(findings)
    }

    pub async fn restore_without_storing(&self, export: &Export) -> Result<(State, Vec<Finding>), Rejection> {
        let earlier = Earlier { state: state_of(export), at: export.at, urns: Vec::new() };
        let (current, mut providers) = (state_of(&self.export()), self.providers());
        let rejected =
            |error: steady_core::error::Error| Rejection { message: error.to_string(), partial: None };
        let mut plan =
            Restoration::plan(&earlier, &current, &mut providers, &self.name).await.map_err(rejected)?;
        Ok((plan.carry_out().await.map_err(rejected)?, plan.findings()))
    }

    fn providers(&self) -> Providers {
        Providers::new(self.setup.catalog, self.setup.platform(), Default::default())
    }
}

fn state_of(export: &Export) -> State {
    State::parse(export.document.to_string().as_bytes()).expect("the model's export is one")
}

fn unless_failed(findings: Vec<Finding>) -> Result<Vec<Finding>, Rejection> {
    match findings.iter().find(|finding| finding.outcome == Outcome::Fail) {
        Some(failure) => Err(Rejection { message: failure.to_string(), partial: None }),
        None => Ok(findings),
    }
}
