//! A vault's soft deletion: into it, out of it, and on to the purge.

use std::time::Duration;

use http::Method;
use serde_json::json;

use super::{Inputs, KeyVault, Outputs, properties, state};
use crate::azure::arm::{self, Operation, Settling, Status};
use crate::azure::call::Call;
use crate::azure::document::Document;
use crate::azure::errors::AUTHORIZATION_FAILED;
use crate::azure::formats::{AzureDate, AzureRegion};
use crate::azure::keyvault::recovery;
use crate::azure::{ResourceId, ids, tags};
use crate::error::{Error, Kind, OrGone, Result};
use crate::net::Progress;
use crate::resource::{Deletion, Facts, Op, Prior, Reading, StateOf};
use crate::types::azure::RecoveryPolicy;

const SECONDS_PER_DAY: i64 = 86_400;

/// How long a name may be held by a deleted vault that cannot be seen yet, or is being purged.
const DELETION_PATIENCE: Duration = Duration::from_mins(2);
const PURGE_PATIENCE: Duration = Duration::from_mins(15);

fn about(id: &ResourceId, location: &AzureRegion, verb: &str) -> Call {
    let (subscription, name) = (&id.subscription, id.name::<String>());
    let path = format!(
        "/subscriptions/{subscription}/providers/Microsoft.KeyVault/locations/{location}/deletedVaults/{name}"
    );
    Call::arm(subscription, path, ids::VAULT.api_version, format!("{verb} the deleted vault {name}"))
}

/// The deleted vault's `properties`. Reading them takes rights over the whole subscription.
async fn find(op: &Op<'_, KeyVault>, id: &ResourceId, location: &AzureRegion) -> Result<Option<Document>> {
    let reply = op.api.call(op.cx, &about(id, location, "read").requiring("/properties")).await.or_gone()?;
    Ok(reply.and_then(|reply| reply.body.part("/properties")))
}

/// The deleted vault that was the one in state, as far as can be told.
async fn find_ours(op: &Op<'_, KeyVault>, id: &ResourceId, prior: &Prior) -> Result<Option<Document>> {
    let Some(location) = prior.outputs.get(Outputs::LOCATION) else { return Ok(None) };
    match find(op, id, &location).await {
        Err(error) if error.has_code(AUTHORIZATION_FAILED) => Ok(None),
        found => Ok(found?
            .filter(|deleted| was_at(deleted, id) && prior.owns(&recovery::facts(deleted, Some(prior))))),
    }
}

fn was_at(deleted: &Document, id: &ResourceId) -> bool {
    ResourceId::parse(deleted.text("/vaultId"), &ids::VAULT).is_ok_and(|its| its == *id)
}

pub async fn read(
    op: &Op<'_, KeyVault>,
    id: &ResourceId,
    prior: Option<&Prior>,
) -> Result<Reading<StateOf<KeyVault>>> {
    // A vault that is being recovered may still look deleted, and only an absence is read again.
    let Some(prior) = prior.filter(|prior| !prior.unfinished) else { return Ok(Reading::Absent) };
    let deleted = find_ours(op, id, prior).await?;
    Ok(deleted.map_or(Reading::Absent, |deleted| {
        Reading::Ended(recovery::what_stays(id, deleted.get("/scheduledPurgeDate")))
    }))
}

/// Brings the vault back as it was, and gives the facts to record until it is as declared.
pub async fn recover(
    op: &Op<'_, KeyVault>,
    id: &ResourceId,
    want: &Inputs,
    location: &AzureRegion,
    facts: &Facts,
) -> Result<Facts> {
    match find(op, id, location).await {
        Ok(Some(deleted)) => ensure_suitable(op, id, want, &deleted)?,
        Ok(None) => {
            let problem =
                format!("a soft-deleted vault holds the name of {id}, but there is none in {location}");
            let error = Error::new(Kind::NotVisibleYet, problem).with_patience(DELETION_PATIENCE);
            return Err(error.advise("Declare it in its old region, purge it, or choose another name."));
        }
        Err(error) if !error.has_code(AUTHORIZATION_FAILED) => return Err(error),
        Err(_) if op.settings().azure_recover_soft_deleted == RecoveryPolicy::Always => {}
        Err(error) => {
            return Err(error.during(format!("{id} is soft-deleted")).advise(
                "Recovery needs Microsoft.KeyVault/locations/deletedVaults/read on the subscription to tell whose \
                 vault it was, unless `azureRecoverSoftDeleted` is `always`.",
            ));
        }
    }

    let recovered = |live: &Document| {
        let mut recovered = recovery::facts_on_recovery(live, facts.owner.as_deref());
        recovered.notes.extend(facts.notes.clone());
        recovered
    };
    let mut properties = properties::initial(want);
    properties["createMode"] = "recover".into();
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

fn ensure_suitable(op: &Op<'_, KeyVault>, id: &ResourceId, want: &Inputs, deleted: &Document) -> Result<()> {
    recovery::ensure_reusable(op, id, tags::mark(deleted).as_deref())?;
    let second = |at| deleted.get::<AzureDate>(at).map(AzureDate::as_second);
    let days = second("/scheduledPurgeDate").zip(second("/deletionDate"));
    let had = (
        days.map(|(end, start)| (end - start + SECONDS_PER_DAY / 2) / SECONDS_PER_DAY),
        deleted.get("/purgeProtectionEnabled"),
    );
    let obstacle = match was_at(deleted, id) {
        true => properties::one_way_conflict(
            had,
            (Some(want.soft_delete_retention_days), want.purge_protection_enabled),
        ),
        false => Some(format!("it can come back only as {}", deleted.text("/vaultId"))),
    };
    obstacle.map_or(Ok(()), |obstacle| {
        Err(Error::permanent(format!("a soft-deleted vault holds the name of {id}, but {obstacle}"))
            .advise("Declare it as it was, purge it, or choose another name."))
    })
}

pub async fn delete(op: &Op<'_, KeyVault>, id: &ResourceId, prior: &Prior) -> Result<Deletion> {
    let purges = op.settings().azure_purge_on_destroy;
    let (location, protected, until) = match op.api.get(op.cx, id).await? {
        Some(live) if !prior.owns(&recovery::facts(&live, Some(prior))) => return Ok(Deletion::Foreign),
        Some(live) => {
            arm::remove(&op.api, op.cx, id, None).await?;
            let vault = properties::outputs(id, &live);
            let retention = vault.soft_delete_retention_days.saturating_mul(SECONDS_PER_DAY);
            (
                vault.location,
                vault.purge_protection_enabled,
                AzureDate::from_second(op.run.now().as_second().saturating_add(retention)),
            )
        }
        None if prior.unfinished => return Ok(Deletion::Absent),
        None => match find_ours(op, id, prior).await? {
            Some(it) => {
                (it.word("/location"), it.flag("/purgeProtectionEnabled"), it.get("/scheduledPurgeDate"))
            }
            None => return Ok(Deletion::Absent),
        },
    };
    let purged = match (purges, protected) {
        (false, _) => None,
        (true, true) => Some(Err(recovery::purge_protected())),
        (true, false) => Some(purge(op, id, &location).await),
    };
    recovery::report(op, recovery::what_stays(id, until), purged)?;
    Ok(Deletion::Done)
}

async fn purge(op: &Op<'_, KeyVault>, id: &ResourceId, location: &AzureRegion) -> Result<()> {
    let call = &about(id, location, "purge").below("purge").method(Method::POST);
    let Some(reply) = recovery::purge(op.cx, || op.api.attempt(op.cx, call)).await? else { return Ok(()) };
    let judge = |status| async move {
        match status {
            Status::Failed(error) => Err(error),
            Status::Succeeded => Ok(Progress::Done(())),
            Status::Untold if find(op, id, location).await?.is_none() => Ok(Progress::Done(())),
            _ => Ok(Progress::Waiting("the purge to end".into())),
        }
    };
    Operation::begun_by(&reply).follow(&op.api, op.cx, id, judge).await
}
