//! Deleting a secret or key, and purging it if that is asked for.

use http::Method;

use super::{Item, Trace};
use crate::azure::keyvault::reach::{Grant, VAULT_GONE, passing};
use crate::azure::keyvault::recovery;
use crate::context::Context;
use crate::error::{Kind, Result};
use crate::resource::{Deletion, Op, Prior, Resource};

impl Item<'_> {
    pub async fn delete<R: Resource>(&self, op: &Op<'_, R>, prior: &Prior) -> Result<Deletion> {
        let deleted = match self.trace(op.cx, Some(prior)).await? {
            Trace::None => return Ok(Deletion::Absent),
            Trace::Deleted(deleted) => deleted,
            Trace::Live(live) if !prior.owns(&recovery::facts(&live, Some(prior))) => {
                return Ok(Deletion::Foreign);
            }
            Trace::Live(live) => {
                match self.call(op.cx, self.about("delete").method(Method::DELETE), Grant::Established).await
                {
                    Err(error) if error.has_code(VAULT_GONE) => return Ok(Deletion::Absent),
                    // Someone was quicker, or an attempt whose reply was lost.
                    Err(error) if error.kind == Kind::Gone => live,
                    deleted => deleted?,
                }
            }
        };
        let level = deleted.text("/attributes/recoveryLevel");
        let purged = match op.settings().azure_purge_on_destroy {
            // An old vault without soft delete has kept nothing.
            _ if level == "Purgeable" => Some(Ok(())),
            false => None,
            true if level.is_empty() || level.contains("Purgeable") => Some(self.purge(op.cx).await),
            true => Some(Err(recovery::purge_protected())),
        };
        recovery::report(op, self.what_stays(&deleted), purged)?;
        Ok(Deletion::Done)
    }

    async fn purge(&self, cx: &Context) -> Result<()> {
        let call = &self.about_deleted("purge").method(Method::DELETE);
        let attempt = || async {
            self.azure.attempt_vault(cx, &self.vault, call, Grant::Established).await.map_err(passing)
        };
        recovery::purge(cx, attempt).await.map(drop)
    }
}
