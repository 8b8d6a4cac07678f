//! Deleting. It is over when the resource is not found, whatever any reply said.

use std::time::Duration;

use http::Method;
use steady_core::context::Context;
use steady_core::error::{Error, Kind, OrGone, Result};
use steady_core::net::{Progress, confirm, retry};
use steady_core::resource::{Deletion, Found, Op, Prior};

use super::{Managed, Operation, Status, is_going};
use crate::call::AzureCall;
use crate::document::Document;
use crate::errors::{CHILDREN_REMAIN, not_visible_yet};
use crate::ids::Kind as ResourceKind;
use crate::{Azure, READ_LAG, ResourceId, tags};

/// How long a parent may go on counting children that have gone. It is 10 to 20 seconds as a rule.
const LINGER_PATIENCE: Duration = Duration::from_mins(10);

/// How long a resource may look untouched after its deletion was accepted.
const ACCEPTED_PATIENCE: Duration = Duration::from_mins(2);

/// How many children an error names.
pub const MOST_NAMED: usize = 10;

pub async fn find(azure: &Azure, cx: &Context, id: &ResourceId) -> Result<Option<Found>> {
    Ok(azure.get(cx, id).await?.map(|live| tags::found(live, false)))
}

/// Deletes the resource that [`find`] found, once `prepare` has succeeded with it.
pub async fn delete<R: Managed, F: Future<Output = Result<()>>>(
    op: &Op<'_, R>,
    id: &ResourceId,
    prior: &Prior,
    children: Option<&'static ResourceKind>,
    prepare: impl Fn(Document) -> F,
) -> Result<Deletion> {
    let live: &Document = prior.found.seen.get()?;
    if !is_going(live) {
        prepare(live.clone()).await.map_err(not_visible_yet)?;
    }
    remove(&op.api, op.cx, id, children).await.map(|()| Deletion::Done)
}

/// Deletes a resource, waiting out `children` that have just gone.
pub async fn remove(
    azure: &Azure,
    cx: &Context,
    id: &ResourceId,
    children: Option<&'static ResourceKind>,
) -> Result<()> {
    retry(cx, || async {
        match (attempt(azure, cx, id).await, children) {
            (Err(error), Some(kind)) if error.has_code(CHILDREN_REMAIN) => {
                Err(blocked(azure, cx, id, kind, error).await?)
            }
            (other, _) => other,
        }
    })
    .await
}

async fn attempt(azure: &Azure, cx: &Context, id: &ResourceId) -> Result<()> {
    let call = AzureCall::about(id, "delete").method(Method::DELETE);
    let reply = azure.write(cx, id, &call).await.or_gone()?.unwrap_or_default();
    let judge = |status| async move {
        match (azure.get(cx, id).await?, status) {
            // A read can miss a new resource, so it is not believed against the operation.
            (None, Status::Succeeded | Status::Untold | Status::Failed(_)) => Ok(Progress::Done(())),
            (_, Status::Failed(error)) => Err(error),
            (Some(live), Status::Succeeded | Status::Untold) if !is_going(&live) => {
                let error = Error::new(Kind::Transient, format!("{id} is still there after its deletion"));
                Err(error.with_patience(ACCEPTED_PATIENCE))
            }
            _ => Ok(Progress::Waiting("Azure to finish deleting".into())),
        }
    };
    Operation::begun_by(&reply).follow(azure, cx, id, judge).await
}

/// Says whether waiting can cure a refusal to delete a parent.
async fn blocked(
    azure: &Azure,
    cx: &Context,
    id: &ResourceId,
    kind: &'static ResourceKind,
    error: Error,
) -> Result<Error> {
    let listed = azure.child_ids(cx, id, kind).await.or_gone()?.unwrap_or_default();
    Ok(match lingering_children(azure, cx, id, &listed).await? {
        true => error.with_kind(Kind::Transient),
        false => error.with_kind(Kind::Transient).with_patience(LINGER_PATIENCE),
    })
}

/// Lists go on showing what was deleted, so each child is read. Fails with the names of those that
/// really remain, and otherwise says whether any is still being deleted.
pub async fn lingering_children(
    azure: &Azure,
    cx: &Context,
    parent: &ResourceId,
    listed: &[ResourceId],
) -> Result<bool> {
    let sort = || async {
        let (mut remaining, mut going) = (Vec::new(), false);
        for child in listed {
            match azure.get(cx, child).await? {
                Some(live) if is_going(&live) => going = true,
                Some(_) if remaining.len() == MOST_NAMED => {
                    remaining.push("and more".into());
                    break;
                }
                Some(_) => remaining.push(child.to_string()),
                None => {}
            }
        }
        Ok((remaining, going))
    };
    match confirm(cx, READ_LAG, |(remaining, _)| !Vec::is_empty(remaining), sort).await? {
        (remaining, going) if remaining.is_empty() => Ok(going),
        (remaining, _) => Err(Error::permanent(format!(
            "{parent} was not deleted, because it still holds {}",
            remaining.join(", ")
        ))
        .advise("They were not touched. Delete or move them, then run the command again. In a replacement, give it a \
             new name instead, so that the new one is made and filled first.")),
    }
}
