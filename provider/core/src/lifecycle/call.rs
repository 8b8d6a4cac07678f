//! One call about one resource, and what its handlers share.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::conform::{Conformer, Tolerance};
use super::{Handover, Schema, secrecy};
use crate::context::{Context, Reporter};
use crate::error::{Error, Result};
use crate::holds::Holds;
use crate::resource::erased::AnyResource;
use crate::resource::{Ledger, Phase, Prior, Problems, Scope};
use crate::run::Run;
use crate::urn::Urn;
use crate::value::{Path, Properties, Value};

pub struct ResourceCall<'a> {
    pub(super) run: Arc<Run>,
    pub(super) handover: &'a Mutex<Handover>,
    /// Always of steady's own type.
    pub(super) urn: Urn,
    /// The engine knows the resource by the established provider's type, as `takeover` leaves it.
    pub(super) has_incumbents_type: bool,
    pub(super) schema: Schema,
    pub(super) declared: &'static steady_schema::Resource,
    pub(super) resource: Box<dyn AnyResource>,
    pub(super) report: Reporter,
}

/// What the engine is to keep about a resource.
#[derive(Clone)]
pub struct Saved {
    pub id: String,
    pub inputs: Properties,
    pub outputs: Properties,
}

/// An error, and the state to keep in spite of it.
pub struct Failure {
    pub error: Error,
    pub partial: Option<Box<Saved>>,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, partial: None }
    }
}

impl ResourceCall<'_> {
    /// With steady's own type, also for an entry that has been taken over.
    pub fn urn(&self) -> &Urn {
        &self.urn
    }

    pub(super) fn context(&self, timeout: Option<Duration>) -> Context {
        Context::new(
            timeout.unwrap_or(self.resource.timing().timeout),
            self.run.cancel.clone(),
            self.report.clone(),
        )
    }

    pub(super) fn scope(&self) -> Scope<'_> {
        Scope::new(&self.run, &self.urn, self.declared)
    }

    pub(super) fn ledger(&self) -> Result<Arc<Ledger>> {
        self.run.service()
    }

    pub(super) fn holds(&self) -> Result<Arc<Holds>> {
        self.run.service()
    }

    pub(super) fn phase(&self, inputs: &Properties) -> Result<Phase> {
        Ok(self.ledger()?.phase(&self.urn, inputs.values.values().all(Value::is_known)))
    }

    pub(super) fn admit(&self, given: Properties) -> Properties {
        self.schema.admit(&self.declared.input_properties, given, &self.report)
    }

    /// The inputs in their checked form. Stored inputs go through it again, because an older
    /// release or another provider may have checked them.
    pub(super) fn conform(&self, given: Properties) -> (Properties, Problems) {
        self.conform_with(Tolerance::Nothing, given)
    }

    pub(super) fn conform_with(&self, tolerance: Tolerance<'_>, given: Properties) -> (Properties, Problems) {
        let (given, mut problems) = (self.admit(given), Problems::default());
        secrecy::log("inputs", &self.declared.input_properties, &given, &self.report);
        let settings = &self.run.configuration.values.values;
        let values = Conformer { schema: self.schema, settings, problems: &mut problems, tolerance }.object(
            &self.declared.input_properties,
            &self.declared.required_inputs,
            &given.values,
            &Path::default(),
        );
        (Properties { values, secrets: given.secrets }, problems)
    }

    /// Refuses to touch a namesake in another account.
    pub(super) async fn ensure_id_applies(&self, cx: &Context, prior: &Prior) -> Result<()> {
        if self.resource.ids_are_per_account() { self.ensure_same_account(cx, prior).await } else { Ok(()) }
    }

    /// Refuses to take another account's or server's word that an object is no more.
    pub(super) async fn ensure_same_account(&self, cx: &Context, prior: &Prior) -> Result<()> {
        let current = self.resource.account(cx, &self.run).await?;
        if self.resource.ids_are_per_account() {
            self.ledger()?.account.get_or_init(|| current.clone());
        }
        match prior.account.clone().or_else(|| self.resource.inherited_account(&prior.outputs)) {
            Some(recorded) if recorded != current => Err(Error::permanent(format!(
                "{} was made in {recorded}, but the provider now talks to {current}, which does not have it",
                prior.id
            ))
            .advise("Restore the provider's settings, or drop the resource with `pulumi state delete`.")),
            _ => Ok(()),
        }
    }
}
