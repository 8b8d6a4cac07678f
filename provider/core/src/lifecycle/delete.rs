//! Delete: succeeds once the object is gone, and leaves alone what is not this resource's.

use std::time::Duration;

use super::ResourceCall;
use super::read::LAST_LOOK;
use crate::context::Context;
use crate::error::{Error, Result, catch_panic};
use crate::net::{confirm, retry};
use crate::ownership;
use crate::resource::{Deletion, Found, Prior, Reading, Scope};
use crate::value::Properties;

impl ResourceCall<'_> {
    /// An `objection` stops it only if there is a live object of this resource's to delete.
    pub(super) async fn delete(
        &self,
        id: &str,
        outputs: Properties,
        inputs: Properties,
        timeout: Option<Duration>,
        objection: Option<Error>,
    ) -> Result<()> {
        let prior = self.inherit(Prior { inputs: self.admit(inputs), ..self.prior(id, outputs)? });
        let (cx, scope) = (self.context(timeout), self.scope());
        self.ensure_id_applies(&cx, &prior).await?;
        if !self.link_allows_delete(&cx, &prior).await? {
            return Ok(());
        }
        let doubtful = |deletion: &Deletion| *deletion != Deletion::Done;
        let lag = self.resource.timing().read_lag;
        let attempt = || retry(&cx, || self.delete_if_ours(&cx, &scope, &prior, objection.as_ref()));
        let deletion = match confirm(&cx, lag, doubtful, attempt).await {
            Err(error) if cx.may_have_written() => self.judge_failure(&cx, &prior, error).await?,
            other => other?,
        };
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

    async fn delete_if_ours(
        &self,
        cx: &Context,
        scope: &Scope<'_>,
        prior: &Prior,
        objection: Option<&Error>,
    ) -> Result<Deletion> {
        let found = match self.resource.find(cx, scope, prior).await? {
            Some(found) if prior.owns(&found.facts) => found,
            Some(Found { ended: false, .. }) => return Ok(Deletion::Foreign),
            _ => return Ok(Deletion::Absent),
        };
        if let Some(objection) = objection.filter(|_| !found.ended) {
            return Err(objection.clone());
        }
        let verified = Prior { found, ..prior.clone() };
        self.update_tombstone(cx, scope, &verified).await?;
        self.resource.delete(cx, scope, &verified).await
    }

    /// The mark that an object ends with says who may recover it. After a rename or an import it is
    /// still made for an earlier URN.
    async fn update_tombstone(&self, cx: &Context, scope: &Scope<'_>, verified: &Prior) -> Result<()> {
        let Found { facts, ended, .. } = &verified.found;
        let outdated = facts.owner.as_deref().filter(|mark| !ended && !ownership::is_for(mark, &self.urn));
        let Some((mark, recovery)) = outdated.zip(self.resource.recovery()) else {
            return Ok(());
        };
        if let Err(error) =
            self.resource.set_mark(cx, scope, verified, &ownership::moved(mark, &self.urn)).await
        {
            cx.ensure_running()?;
            self.report.warn(format!(
                "{} keeps the owner mark of an earlier URN, so recovering it will need `{}` set to `always`: {error}",
                verified.id, recovery.setting
            ));
        }
        Ok(())
    }

    /// The engine keeps the state as it was after a failed delete, and the next `up` would see
    /// nothing to do. So a delete that has ended its object succeeds, whatever failed afterwards.
    async fn judge_failure(&self, cx: &Context, prior: &Prior, error: Error) -> Result<Deletion> {
        // A refusal can be about something that outlives the object, such as a request for another.
        let may_count = cx.ensure_running().is_err() || self.declared.language.steady.irreplaceable;
        let look = Context::new(LAST_LOOK, Default::default(), self.report.clone());
        match catch_panic(self.observe(&look, &prior.id, Some(prior))).await {
            Ok(Reading::Absent) => Ok(Deletion::Absent),
            Ok(Reading::Ended(remains)) if may_count => {
                let rest = format!("The delete got that far before it failed: {error}");
                self.report.warn(Error::permanent(remains.fate).advise(rest));
                Ok(Deletion::Done)
            }
            _ => Err(error.advise(
                "To keep the resource instead, run `pulumi up --refresh`: a plain `up` cannot see how far \
                 this delete came.",
            )),
        }
    }
}
