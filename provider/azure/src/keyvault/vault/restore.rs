//! Recovers a vault as it was.

use http::Method;
use serde_json::json;
use steady_core::error::{Error, Result};
use steady_core::resource::{Op, Past, Restorable, Survey};

use super::{DELETED_ON, Inputs, KeyVault, Outputs, await_host, deleted, state};
use crate::ResourceId;
use crate::arm::{self, Settling};
use crate::document::Document;
use crate::formats::AzureDate;
use crate::keyvault::policies;
use crate::tags::{self, MOST_ON_RESOURCES};

impl Restorable for KeyVault {
    async fn survey(op: &Op<'_, Self>, id: &ResourceId, past: &Past) -> Result<Option<Survey>> {
        if let Some(live) = op.api.get_unless_going(op.cx, id).await? {
            let due = arm::is_busy(&live).then(|| "the vault, which is on its way".into());
            return Ok(Some(Survey { due, ..Survey::of(tags::found(live, false)) }));
        }
        let Some(location) = past.entry.outputs.get(Outputs::LOCATION) else { return Ok(None) };
        let found = deleted::find_in(op, id, &location).await?;
        Ok(found.filter(|it| deleted::former_id(it).as_ref() == Some(id)).map(|found| Survey {
            due: Some("the vault with all that it held".into()),
            deadline: found.get("/scheduledPurgeDate").map(AzureDate::time),
            ..Survey::of(tags::found(found, true))
        }))
    }

    async fn restore(
        op: &Op<'_, Self>,
        id: &ResourceId,
        past: &Past,
        survey: &Survey,
        had: &Inputs,
    ) -> Result<()> {
        let (found, settling, mut deleted_on) = (survey.found.seen.get()?, Settling::new(op, id), None);
        if survey.found.ended {
            ensure_group(op, id).await?;
            // The vault's one-way switches may have been turned on since the export.
            let protected = Document::flag(found, "/purgeProtectionEnabled").then_some(true);
            let had = Inputs {
                purge_protection_enabled: protected.or(had.purge_protection_enabled),
                ..had.clone()
            };
            deleted_on =
                deleted::recover(op, id, found, &had, &past.keeper().facts).await?.notes.remove(DELETED_ON);
        }
        let live = settling.finish(&Default::default(), None).await?;
        let shared = op.api.vault_state(id);
        shared.note_recovered();
        shared.note_new_grants();

        let mark = tags::mark(&live);
        if let Some(mark) = mark.as_deref().map(|mark| past.mark_due(Some(mark)).unwrap_or(mark)) {
            let mut all = tags::remarked(&live, mark);
            let has_room = all.len() < MOST_ON_RESOURCES;
            all.extend(deleted_on.filter(|_| has_room).map(|date| (tags::RECOVERED.into(), date)));
            settling
                .finish(&settling.change(Method::PATCH, Document(json!({ "tags": all }))).await?, None)
                .await?;
        }
        if let count @ 1.. = policies::all(&live).len() {
            op.cx
                .report
                .warn(format!("It came back with {count} of its access policies, which are in force again."));
        }
        await_host(op, &state(id, &live, &past.keeper().facts)).await
    }
}

/// `restore` has made the group again if it was steady's.
async fn ensure_group(op: &Op<'_, KeyVault>, id: &ResourceId) -> Result<()> {
    let group: String = id.name_at(0);
    op.api.look_up(op.cx, &id.own_group()).await.map(drop).map_err(|error: Error| {
        error.advise(format!(
            "A vault comes back only in its old group. Give the program's resource group the `name` `{group}`, \
             create it with `pulumi up --target`, and run this command again."
        ))
    })
}
