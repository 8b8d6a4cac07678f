//! Delete: succeeds once the object is gone, and leaves alone what is not this resource's.

use std::time::Duration;

use super::Call;
use crate::error::Result;
use crate::net::confirm;
use crate::resource::{Deletion, Prior, Scope};
use crate::value::Properties;

impl Call<'_> {
    pub async fn delete(
        &self,
        id: &str,
        outputs: Properties,
        inputs: Properties,
        timeout: Option<Duration>,
    ) -> Result<()> {
        let prior = Prior { inputs: self.admit(inputs), ..self.prior(id, outputs)? };
        let canonical = self.resource.canonical_id(id, &self.run.settings)?;
        let scoped = |id| self.scoped_id(id, &prior.outputs.values);
        if self.ledger()?.was_created(&self.urn, &scoped(&canonical)) {
            self.report
                .warn(format!("{id} was left in place, because a resource created in this run now holds it"));
            return Ok(());
        }
        if self.ledger()?.is_kept_by_another(&self.urn, scoped(id), &prior.facts) {
            self.report
                .warn(format!("{id} was left in place, because another resource of the stack holds it"));
            return Ok(());
        }

        let (cx, scope) = (self.context(timeout), Scope::new(&self.run, &self.urn));
        self.ensure_id_applies(&cx, &prior).await?;
        let doubtful = |deletion: &Deletion| *deletion != Deletion::Done;
        let lag = self.resource.traits().read_lag;
        let deletion = confirm(&cx, lag, doubtful, || self.resource.delete(&cx, &scope, &prior)).await?;
        if deletion != Deletion::Done {
            self.ensure_same_account(&cx, &prior).await?;
        }
        if deletion == Deletion::Foreign {
            self.report.warn(format!(
                "{id} was left in place, because it is no longer the object that this stack made"
            ));
        }
        Ok(())
    }
}
