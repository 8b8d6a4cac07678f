//! Getting hold of a name, which a soft-deleted object may have in any of its states.

use std::time::Duration;

use http::Method;
use steady_core::context::Context;
use steady_core::error::{Error, Kind, Result};
use steady_core::net::{Progress, confirm, create_once, retry, wait_until};
use steady_core::resource::{Facts, Op, OutputsOf, Remains, Resource, Seen, State};

use super::{Item, ItemId, NewVersion};
use crate::READ_LAG;
use crate::document::Document;
use crate::errors::{NO_POLICY, NO_ROLE, RECOVERABLE};
use crate::keyvault::reach::{Grant, passing};
use crate::tags;

/// How long writes and reads may disagree about whether a soft-deleted object is there.
const DISAGREEMENT_PATIENCE: Duration = Duration::from_mins(2);

impl Item<'_> {
    /// Makes the first version, or reports what holds the name.
    pub async fn create<R: Resource>(&self, op: &Op<'_, R>, write: &NewVersion) -> Result<Document> {
        self.azure.verify_vault(op.cx, &self.vault).await?;
        retry(op.cx, || async {
            let look = || self.newest(op.cx, Grant::Awaited);
            if let Some(live) = confirm(op.cx, READ_LAG, Option::is_some, look).await? {
                return Err(self.held_by_live(op, live));
            }
            match self.add_version(op.cx, write, None).await {
                Err(error) if error.has_code(RECOVERABLE) => Err(match self.deleted(op.cx).await? {
                    Some(deleted) => op.name_held_by(
                        self.addresses(&deleted).resource_versionless_id,
                        self.remains(deleted),
                    ),
                    None => {
                        in_flux(Error::permanent(format!("{self} is soft-deleted, but cannot be read yet")))
                    }
                }),
                Err(error) if error.has_code("Conflict") => Err(in_flux(error).advise(
"A certificate has a secret and a key of its own name, so it can share that with neither, even a soft-deleted one.")),
other => other.map_err(passing),
            }
        })
        .await
    }

    fn held_by_live<R: Resource>(&self, op: &Op<'_, R>, live: Document) -> Error {
        let (id, mark) = (self.addresses(&live).resource_versionless_id, tags::mark(&live));
        match self.azure.vault_state(&self.vault).brought_back(&live) {
            None => op.name_taken(id, mark.as_deref()),
            returned => {
                let fate = format!("{self} has come back with its vault");
                op.name_held_by(id, Remains { mark, returned, seen: Seen::new(live), ..fate.into() })
            }
        }
    }

    /// Gives the newest version as it came back. The caller brings it to what is declared.
    pub async fn recover<R: Resource<Id = ItemId>>(
        &self,
        op: &Op<'_, R>,
        remains: &Remains,
        mark: Option<&str>,
        outputs: &(dyn Fn(&Document) -> OutputsOf<R::Inputs> + Sync),
    ) -> Result<Document> {
        // Without a version, because an update cannot change an ID and this version may be about to be superseded.
        let hold = |found: &Document| {
            let facts = Facts::reviving(tags::mark(found).as_deref(), mark);
            op.exists(&State { id: self.id(None), outputs: outputs(found), facts })
        };
        let mut newest = remains.seen.get::<Document>()?.clone();
        if remains.returned.is_none() {
            self.begin_recovery(op.cx).await?;
            hold(&newest)?;
            newest = self.await_recovery(op.cx).await?;
        }
        hold(&newest)?;
        op.cx
            .report
            .info(format!("{self} was soft-deleted, and has been recovered with its earlier versions"));
        Ok(newest)
    }

    pub(super) async fn await_recovery(&self, cx: &Context) -> Result<Document> {
        let look = || async {
            let live = self.newest(cx, Grant::Established).await?;
            Ok(live.map_or(Progress::Waiting("the recovery to end".into()), Progress::Done))
        };
        wait_until(cx, look).await
    }

    pub(super) async fn begin_recovery(&self, cx: &Context) -> Result<()> {
        let call = &self.about_deleted("recover").below("recover").method(Method::POST);
        let send =
            || async { self.azure.attempt_vault(cx, &self.vault, call, Grant::Established).await.map(drop) };
        let find = |cx: Context| async move { Ok(self.deleted(&cx).await?.is_none().then_some(())) };
        match create_once(cx, self, READ_LAG, send, find).await {
            Err(error) if matches!(error.kind, Kind::Gone | Kind::Conflict) => Err(in_flux(error)),
            Err(error) if error.has_code(NO_POLICY) || error.has_code(NO_ROLE) => Err(error.advise(format!(
                "A soft-deleted object holds the name, and recovering it needs the Recover permission on {0}, \
                 or a role with Microsoft.KeyVault/vaults/{0}/recover/action.",
                self.collection.name
            ))),
            other => other,
        }
    }
}

fn in_flux(error: Error) -> Error {
    error.with_kind(Kind::NotVisibleYet).with_patience(DISAGREEMENT_PATIENCE)
}
