//! Getting hold of a name, which a soft-deleted object may have in any of its states.

use std::time::Duration;

use http::Method;

use super::{Item, ItemId, NewVersion};
use crate::azure::READ_LAG;
use crate::azure::document::Document;
use crate::azure::errors::{NO_POLICY, NO_ROLE, RECOVERABLE};
use crate::azure::keyvault::reach::{Grant, passing};
use crate::azure::keyvault::recovery;
use crate::azure::tags;
use crate::context::Context;
use crate::error::{Error, Kind, Result};
use crate::net::{Progress, confirm, create_once, retry, wait_until};
use crate::resource::{Op, OutputsOf, Resource, State};

/// How long writes and reads may disagree about whether a soft-deleted object is there.
const DISAGREEMENT_PATIENCE: Duration = Duration::from_mins(2);

/// The newest version under a name that is now this resource's.
pub enum Claim {
    Created(Document),
    /// As it came back. The caller brings it to what is declared.
    Recovered(Document),
}

impl Item<'_> {
    pub async fn claim<R: Resource<Id = ItemId>>(
        &self,
        op: &Op<'_, R>,
        write: &NewVersion,
        outputs: &(dyn Fn(&Document) -> OutputsOf<R::Inputs> + Sync),
    ) -> Result<Claim> {
        let mark = tags::mark(&write.body);
        // Without a version, because an ID never changes and this version may be about to be superseded.
        let hold = |found: &Document| {
            op.exists(&State {
                id: self.id(None),
                outputs: outputs(found),
                facts: recovery::facts_on_recovery(found, mark.as_deref()),
            })
        };
        self.azure.verify_vault(op.cx, &self.vault).await?;
        let claim = retry(op.cx, || async {
            if let Some(live) =
                confirm(op.cx, READ_LAG, Option::is_some, || self.newest(op.cx, Grant::Awaited)).await?
            {
                let its = tags::mark(&live);
                let came_back = self.azure.vaults.of(&self.vault).was_recovered();
                if !came_back || recovery::ensure_reusable(op, self, its.as_deref()).is_err() {
                    return Err(op.name_taken(self.addresses(&live).resource_versionless_id, its.as_deref()));
                }
                return Ok(Claim::Recovered(live));
            }
            match self.add_version(op.cx, write, None).await {
                Err(error) if error.has_code(RECOVERABLE) => hold(&self.recover(op).await?)?,
                other => return other.map(Claim::Created).map_err(passing),
            }
            let look = || async {
                let live = self.newest(op.cx, Grant::Established).await?;
                Ok(live.map_or(Progress::Waiting("the recovery to end".into()), Progress::Done))
            };
            wait_until(op.cx, look).await.map(Claim::Recovered)
        })
        .await?;
        self.azure.vaults.of(&self.vault).note_claimed(self);
        if let Claim::Recovered(live) = &claim {
            hold(live)?;
            op.cx
                .report
                .info(format!("{self} was soft-deleted, and has been recovered with its earlier versions"));
        }
        Ok(claim)
    }

    /// Begins the recovery, and gives the object as it was deleted.
    async fn recover<R: Resource>(&self, op: &Op<'_, R>) -> Result<Document> {
        let in_flux =
            |error: Error| error.with_kind(Kind::NotVisibleYet).with_patience(DISAGREEMENT_PATIENCE);
        let deleted = self.deleted(op.cx).await?;
        let deleted = deleted.ok_or_else(|| {
            in_flux(Error::permanent(format!("{self} is soft-deleted, but cannot be read yet")))
        })?;
        recovery::ensure_reusable(op, self, tags::mark(&deleted).as_deref())?;

        let call = &self.about_deleted("recover").below("recover").method(Method::POST);
        let send = || async {
            self.azure.attempt_vault(op.cx, &self.vault, call, Grant::Established).await.map(drop)
        };
        let find = |cx: Context| async move { Ok(self.deleted(&cx).await?.is_none().then_some(())) };
        match create_once(op.cx, self, READ_LAG, send, find).await {
            Ok(()) => Ok(deleted),
            Err(error) if matches!(error.kind, Kind::Gone | Kind::Conflict) => Err(in_flux(error)),
            Err(error) if error.has_code(NO_POLICY) || error.has_code(NO_ROLE) => Err(error.advise(format!(
                "A soft-deleted object holds the name, and recovering it needs the Recover permission on {0}, \
                 or a role with Microsoft.KeyVault/vaults/{0}/recover/action.",
                self.collection.name
            ))),
            Err(error) => Err(error),
        }
    }
}
