//! A vault's soft deletion: into it, out of it, and on to the purge.

use std::time::Duration;

use http::Method;
use serde_json::json;
use steady_core::error::{Error, Kind, OrGone, Result};
use steady_core::net::Progress;
use steady_core::resource::{Deletion, Facts, Found, Op, Prior, Reading, Recoverable, Remains, StateOf};

use super::{DELETED_ON, Inputs, KeyVault, Outputs, properties, state};
use crate::arm::{self, Operation, Settling, Status};
use crate::call::AzureCall;
use crate::document::Document;
use crate::errors::is_withheld;
use crate::formats::{AzureDate, AzureRegion};
use crate::keyvault::recovery;
use crate::{ResourceId, ids, tags};

const SECONDS_PER_DAY: i64 = 86_400;

/// How long a name may be held by a deleted vault that cannot be seen yet, or is being purged.
const DELETION_PATIENCE: Duration = Duration::from_mins(2);
const PURGE_PATIENCE: Duration = Duration::from_mins(15);

fn about(id: &ResourceId, location: &AzureRegion, verb: &str) -> AzureCall {
    let (subscription, name) = (&id.subscription, id.name::<String>());
    let path = format!(
        "/subscriptions/{subscription}/providers/Microsoft.KeyVault/locations/{location}/deletedVaults/{name}"
    );
    AzureCall::arm(subscription, path, ids::VAULT.api_version, format!("{verb} the deleted vault {name}"))
}

/// The deleted vault's `properties`. Reading them takes rights over the whole subscription.
pub async fn find_in(
    op: &Op<'_, KeyVault>,
    id: &ResourceId,
    location: &AzureRegion,
) -> Result<Option<Document>> {
    let reply = op.api.call(op.cx, &about(id, location, "read").requiring("/properties")).await.or_gone()?;
    Ok(reply.and_then(|reply| reply.body.part("/properties")))
}

/// The deleted vault that had the ID in state, as far as can be told.
async fn find_at(op: &Op<'_, KeyVault>, id: &ResourceId, prior: &Prior) -> Result<Option<Document>> {
    // A vault that is being recovered may still look deleted, and only an absence is read again.
    let location = prior.outputs.get(Outputs::LOCATION).filter(|_| !prior.unfinished);
    let Some(location) = location else { return Ok(None) };
    match find_in(op, id, &location).await {
        Err(error) if is_withheld(&error) => Ok(None),
        found => Ok(found?.filter(|deleted| former_id(deleted).as_ref() == Some(id))),
    }
}

pub fn former_id(deleted: &Document) -> Option<ResourceId> {
    ResourceId::parse(deleted.text("/vaultId"), &ids::VAULT).ok()
}

fn remains(id: &ResourceId, deleted: Document) -> Remains {
    let (until, protected) = (deleted.get("/scheduledPurgeDate"), deleted.flag("/purgeProtectionEnabled"));
    let former = former_id(&deleted);
    recovery::remains(former.as_ref().unwrap_or(id), deleted, until, !protected)
}

pub async fn read(
    op: &Op<'_, KeyVault>,
    id: &ResourceId,
    prior: Option<&Prior>,
) -> Result<Reading<StateOf<KeyVault>>> {
    let Some(prior) = prior else { return Ok(Reading::Absent) };
    Ok(find_at(op, id, prior).await?.map_or(Reading::Absent, |deleted| Reading::Ended(remains(id, deleted))))
}

/// What a create was told holds the name, with the region that it is in.
pub async fn holder(op: &Op<'_, KeyVault>, id: &ResourceId, location: &AzureRegion) -> Result<Remains> {
    match find_in(op, id, location).await {
        Ok(Some(deleted)) => Ok(remains(id, deleted)),
        Ok(None) => {
            let problem =
                format!("a soft-deleted vault holds the name of {id}, but there is none in {location}");
            let error = Error::new(Kind::NotVisibleYet, problem).with_patience(DELETION_PATIENCE);
            Err(error.advise(
                "Choose another name, or declare it in its old region, which `az keyvault list-deleted` shows.",
            ))
        }
        Err(error) if !is_withheld(&error) => Err(error),
        Err(_) if recovery::policy(op.settings()).of == Recoverable::All => {
            Ok(remains(id, Document(json!({ "vaultId": id.to_string(), "location": location }))))
        }
        Err(error) => Err(error.during(format!("{id} is soft-deleted")).advise(
            "Recovery needs Microsoft.KeyVault/locations/deletedVaults/read on the subscription to tell whose \
             vault it was, unless `azureRecoverSoftDeleted` is `always`.",
        )),
    }
}

/// Brings the vault back as it was, and gives the facts to record until it is as declared.
pub async fn recover(
    op: &Op<'_, KeyVault>,
    id: &ResourceId,
    deleted: &Document,
    want: &Inputs,
    facts: &Facts,
) -> Result<Facts> {
    ensure_suitable(id, want, deleted)?;
    let deleted_on = deleted.get("/deletionDate").or(AzureDate::from_second(op.run.now().as_second()));
    let recovered = |live: &Document| {
        let mut recovered = Facts::reviving(tags::mark(live).as_deref(), facts.owner.as_deref());
        recovered.notes.extend(facts.notes.clone());
        recovered.notes.extend(deleted_on.map(|date| (DELETED_ON.into(), date.to_string())));
        recovered
    };
    let mut properties = properties::initial(want);
    properties["createMode"] = "recover".into();
    let location: AzureRegion = deleted.word("/location");
    let settling = Settling { state: &|id, live| state(id, live, &recovered(live)), ..Settling::new(op, id) };
    let reply = match settling
        .put_new(Document::body(json!({ "location": location, "properties": properties })), |_| true)
        .await
    {
        Err(error) if error.has_code("SoftDeletedVaultDoesNotExist") => {
            return Err(error
                .during("it is being purged")
                .with_kind(Kind::NotVisibleYet)
                .with_patience(PURGE_PATIENCE));
        }
        reply => reply?,
    };
    op.cx.report.info(format!("{id} was soft-deleted, and has been recovered with its contents"));
    Ok(recovered(&settling.finish(&reply, None).await?))
}

/// The advice leaves out a purge, which loses the contents and which purge protection forbids.
fn ensure_suitable(id: &ResourceId, want: &Inputs, deleted: &Document) -> Result<()> {
    let refusal = |obstacle: String, advice: String| {
        let until = deleted.get::<AzureDate>("/scheduledPurgeDate").map(|date| format!(" until {date}"));
        let held = format!("a soft-deleted vault holds the name of {id}{}", until.unwrap_or_default());
        Err(Error::permanent(format!("{held}, but {obstacle}")).advise(format!(
            "To get it back with its contents, {advice}. For an empty vault, choose another name."
        )))
    };
    if let Some(former) = former_id(deleted).filter(|former| former != id) {
        let group: String = former.name_at(0);
        return refusal(
            format!("it can come back only as {former}"),
            format!("declare a resource group with the `name` `{group}`, and put the vault in it"),
        );
    }
    let second = |at| deleted.get::<AzureDate>(at).map(AzureDate::as_second);
    let days = second("/scheduledPurgeDate").zip(second("/deletionDate"));
    let had = (
        days.map(|(end, start)| (end - start + SECONDS_PER_DAY / 2) / SECONDS_PER_DAY),
        deleted.get("/purgeProtectionEnabled"),
    );
    properties::one_way_conflict(had, (Some(want.soft_delete_retention_days), want.purge_protection_enabled))
        .map_or(Ok(()), |obstacle| refusal(obstacle, "declare it as it was".into()))
}

pub async fn find(op: &Op<'_, KeyVault>, id: &ResourceId, prior: &Prior) -> Result<Option<Found>> {
    match arm::find(&op.api, op.cx, id).await? {
        None => Ok(find_at(op, id, prior).await?.map(|deleted| tags::found(deleted, true))),
        live => Ok(live),
    }
}

pub async fn delete(op: &Op<'_, KeyVault>, id: &ResourceId, found: &Found) -> Result<Deletion> {
    let purges = op.settings().azure_purge_on_destroy;
    let it: &Document = found.seen.get()?;
    let (location, protected, until) = if found.ended {
        (it.word("/location"), it.flag("/purgeProtectionEnabled"), it.get("/scheduledPurgeDate"))
    } else {
        // An old vault would be gone for good, with all that it holds.
        if !it.flag("/properties/enableSoftDelete") {
            let body = Document(json!({ "properties": { "enableSoftDelete": true } }));
            Settling::new(op, id).change(Method::PATCH, body).await?;
        }
        arm::remove(&op.api, op.cx, id, None).await?;
        let vault = properties::outputs(id, it);
        let retention = vault.soft_delete_retention_days.saturating_mul(SECONDS_PER_DAY);
        let until = AzureDate::from_second(op.run.now().as_second().saturating_add(retention));
        (vault.location, vault.purge_protection_enabled, until)
    };
    let purged = match (purges, protected) {
        (false, _) => None,
        (true, true) => Some(Err(recovery::purge_protected())),
        (true, false) => Some(purge(op, id, &location).await),
    };
    let group: String = id.name_at(0);
    let stays = recovery::what_stays(id, until, &format!(", in a resource group named `{group}` only"));
    recovery::report(op, stays, purged)?;
    Ok(Deletion::Done)
}

async fn purge(op: &Op<'_, KeyVault>, id: &ResourceId, location: &AzureRegion) -> Result<()> {
    let call = &about(id, location, "purge").below("purge").method(Method::POST);
    let Some(reply) = recovery::purge(op.cx, || op.api.attempt(op.cx, call)).await? else { return Ok(()) };
    let operation = &Operation::begun_by(&reply);
    let is_gone = || async {
        match find_in(op, id, location).await {
            // Then only the operation can tell, if anything can.
            Err(error) if is_withheld(&error) => Ok(!operation.is_monitored()),
            found => Ok(found?.is_none()),
        }
    };
    let judge = |status| async move {
        match status {
            Status::Failed(error) => Err(error),
            Status::Succeeded => Ok(Progress::Done(())),
            Status::Untold if is_gone().await? => Ok(Progress::Done(())),
            _ => Ok(Progress::Waiting("the purge to end".into())),
        }
    };
    operation.follow(&op.api, op.cx, id, judge).await
}
