//! What soft-deleted vaults, secrets and keys have in common.

use std::fmt::Display;
use std::time::Duration;

use steady_core::context::Context;
use steady_core::error::{Error, Kind, Result};
use steady_core::net::Retry;
use steady_core::resource::{HOW_TO_RESTORE, Op, Recoverable, Recovery, Remains, Resource, Seen};

use crate::document::Document;
use crate::formats::AzureDate;
use crate::tags;
use crate::types::Settings;
use crate::types::azure::RecoveryPolicy;

/// How long what was just deleted may not be there to purge.
const PURGE_PATIENCE: Duration = Duration::from_mins(5);

pub fn policy(settings: &Settings) -> Recovery {
    let of = match settings.azure_recover_soft_deleted {
        RecoveryPolicy::Always => Recoverable::All,
        RecoveryPolicy::Own => Recoverable::Own,
        _ => Recoverable::Nothing,
    };
    Recovery { setting: "azureRecoverSoftDeleted", of }
}

pub fn remains(
    object: impl Display,
    deleted: Document,
    until: Option<AzureDate>,
    purgeable: bool,
) -> Remains {
    Remains {
        fate: what_stays(object, until, ""),
        mark: tags::mark(&deleted),
        deadline: until.map(AzureDate::time),
        purgeable,
        returned: None,
        seen: Seen::new(deleted),
    }
}

pub fn what_stays(object: impl Display, until: Option<AzureDate>, condition: &str) -> String {
    let until = until.map(|date| format!(" until {date}")).unwrap_or_default();
    format!(
        "{object} is soft-deleted: it keeps its name and can be recovered{until}{condition}. {HOW_TO_RESTORE}"
    )
}

/// Says how a deletion ended. `purge` is `None` if none was asked for.
pub fn report<R: Resource>(op: &Op<'_, R>, stays: String, purge: Option<Result<()>>) -> Result<()> {
    match purge {
        None => op.cx.report.warn(stays),
        Some(Ok(())) => {}
        Some(Err(refusal)) => {
            op.cx.ensure_running()?;
            op.cx.report.warn(format!("{stays} It was not purged: {refusal}"));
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
