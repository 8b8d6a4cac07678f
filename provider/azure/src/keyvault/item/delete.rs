//! Deleting a secret or key, and purging it if that is asked for.

use http::Method;
use serde_json::json;
use steady_core::context::Context;
use steady_core::error::{Error, Kind, OrGone, Result};
use steady_core::resource::{Deletion, Found, Op, Prior, Resource, shell_quote};

use super::{Item, Trace};
use crate::document::Document;
use crate::keyvault::reach::{Grant, VAULT_GONE, passing};
use crate::keyvault::recovery;
use crate::{Azure, tags};

const LEVEL: &str = "/attributes/recoveryLevel";

/// The level in an old vault without soft delete, which keeps nothing.
const ERASED: &str = "Purgeable";

impl Item<'_> {
    pub async fn find(&self, cx: &Context, prior: &Prior) -> Result<Option<Found>> {
        Ok(match self.trace(cx, Some(prior)).await? {
            Trace::Live(live) => Some(tags::found(live, false)),
            Trace::Deleted(deleted) => Some(tags::found(deleted, true)),
            Trace::None => None,
        })
    }

    pub async fn set_mark(&self, cx: &Context, found: &Found, mark: &str) -> Result<()> {
        let newest: &Document = found.seen.get()?;
        self.edit(cx, self.version_of(newest), json!({ "tags": tags::remarked(newest, mark) }))
            .await
            .map(drop)
    }

    pub async fn delete<R: Resource<Api = Azure>>(&self, op: &Op<'_, R>, found: &Found) -> Result<Deletion> {
        // Without a mark, the object may be in another vault that has since got this one's name.
        if found.facts.owner.is_none()
            && self.azure.confirm_vault(op.cx, &self.vault).await.or_gone()?.is_none()
        {
            return Ok(Deletion::Foreign);
        }
        let mut deleted = found.seen.get::<Document>()?.clone();
        if !found.ended {
            if deleted.is(LEVEL, ERASED) && !op.settings().azure_purge_on_destroy {
                return Err(Error::permanent(format!(
                    "{self} was not deleted, because its vault has no soft delete and it would be gone for good"
                ))
                .advise(format!(
                    "Run `az resource update --ids {} --set properties.enableSoftDelete=true` first. Only to erase \
                     it, set `azurePurgeOnDestroy`.",
                    shell_quote(&self.vault.to_string())
                )));
            }
            match self.call(op.cx, self.about("delete").method(Method::DELETE), Grant::Established).await {
                Err(error) if error.has_code(VAULT_GONE) => return Ok(Deletion::Absent),
                // Someone was quicker, or an attempt whose reply was lost.
                Err(error) if error.kind == Kind::Gone => {}
                reply => deleted = reply?,
            }
        }
        let level = deleted.text(LEVEL);
        let purged = match op.settings().azure_purge_on_destroy {
            _ if level == ERASED => Some(Ok(())),
            false => None,
            true if level.is_empty() || level.contains("Purgeable") => Some(self.purge(op.cx).await),
            true => Some(Err(recovery::purge_protected())),
        };
        recovery::report(op, self.remains(deleted).fate, purged)?;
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
