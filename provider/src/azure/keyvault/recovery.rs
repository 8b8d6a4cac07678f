//! What soft-deleted vaults, secrets and keys have in common.

use std::fmt::Display;
use std::time::Duration;

use crate::azure::document::Document;
use crate::azure::formats::AzureDate;
use crate::azure::tags;
use crate::context::Context;
use crate::error::{Error, Kind, Result};
use crate::net::Retry;
use crate::resource::{Facts, Op, Prior, Resource, StateOf};
use crate::types::azure::RecoveryPolicy;

/// A note in the state of an unfinished create that recovered its object: the mark that the
/// object came back with, which is not another's although it is not yet this resource's.
const RECOVERED: &str = "recoveredWith";

/// How long what was just deleted may not be there to purge.
const PURGE_PATIENCE: Duration = Duration::from_mins(5);

const LAST_LOOK: Duration = Duration::from_secs(15);

/// Fails unless `azureRecoverSoftDeleted` lets this resource have an object with this mark.
pub fn ensure_reusable<R: Resource>(op: &Op<'_, R>, object: impl Display, mark: Option<&str>) -> Result<()> {
    let why = match op.settings().azure_recover_soft_deleted {
        RecoveryPolicy::Always => return Ok(()),
        RecoveryPolicy::Own if mark.is_none_or(|mark| op.has_our_urn(mark)) => return Ok(()),
        RecoveryPolicy::Own => "it was another resource's",
        _ => "`azureRecoverSoftDeleted` is `never`",
    };
    Err(Error::permanent(format!(
        "{object} is soft-deleted and holds the name, and was not recovered because {why}"
    ))
    .advise("Choose another name, purge it, or set `azureRecoverSoftDeleted` to `always`."))
}

/// The facts of an object that has just been taken back, and is to get the mark `owner`.
pub fn facts_on_recovery(object: &Document, owner: Option<&str>) -> Facts {
    let notes = [(RECOVERED.into(), tags::mark(object).unwrap_or_default())].into();
    Facts { owner: owner.map(String::from), notes, ..Facts::default() }
}

pub fn is_unfinished(facts: &Facts) -> bool {
    facts.notes.contains_key(RECOVERED)
}

/// The facts of a live object, given what the state says of it.
pub fn facts(object: &Document, prior: Option<&Prior>) -> Facts {
    let mut facts = tags::facts(object);
    if let Some(old) = prior.and_then(|prior| prior.facts.notes.get(RECOVERED)) {
        facts.owner.take_if(|mark| mark == old);
        facts.notes.insert(RECOVERED.into(), old.clone());
    }
    facts
}

/// After `work` on a recovered object has failed, records what it left: a write whose reply was
/// lost may have landed.
pub async fn recording_failure<R: Resource, T, F>(
    op: &Op<'_, R>,
    work: Result<T>,
    look: impl FnOnce(Context) -> F,
) -> Result<T>
where
    F: Future<Output = Result<Option<StateOf<R>>>>,
{
    if work.is_err()
        && let Ok(Some(seen)) = look(op.cx.with_overtime(LAST_LOOK)).await
    {
        op.exists(&seen)?;
    }
    work
}

pub fn what_stays(object: impl Display, until: Option<AzureDate>) -> String {
    let until = until.map(|date| format!(" until {date}")).unwrap_or_default();
    format!("{object} is soft-deleted: it keeps its name and can be recovered{until}")
}

/// Says how a deletion ended. `purge` is `None` if none was asked for.
pub fn report<R: Resource>(op: &Op<'_, R>, stays: String, purge: Option<Result<()>>) -> Result<()> {
    match purge {
        None => op.cx.report.info(stays),
        Some(Ok(())) => {}
        Some(Err(refusal)) => {
            op.cx.ensure_running()?;
            op.cx.report.warn(format!("{stays}. It was not purged: {refusal}"));
        }
    }
    Ok(())
}

/// Repeats a purge until what was deleted can be seen. `None` means that it never could, after an
/// attempt whose reply was lost and which must have purged it.
pub async fn purge<T, F>(cx: &Context, mut attempt: impl FnMut() -> F) -> Result<Option<T>>
where
    F: Future<Output = Result<T>>,
{
    let (mut retry, mut in_doubt) = (Retry::default(), false);
    loop {
        let error = match attempt().await {
            Ok(reply) => return Ok(Some(reply)),
            Err(error) => error,
        };
        in_doubt |= error.kind == Kind::OutcomeUnknown;
        let missing = error.kind == Kind::Gone;
        let error =
            if missing { error.with_kind(Kind::NotVisibleYet).with_patience(PURGE_PATIENCE) } else { error };
        match retry.after(cx, error).await {
            Err(_) if missing && in_doubt => return cx.ensure_running().map(|()| None),
            waited => waited?,
        }
    }
}

pub fn purge_protected() -> Error {
    Error::permanent("the vault has purge protection")
}
