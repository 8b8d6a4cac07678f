//! The life cycle that Resource Manager's resources share.

mod delete;
mod operation;
mod turns;
mod upsert;

use std::time::Duration;

use futures_util::{Stream, TryStreamExt};
use http::Method;
use steady_core::context::Context;
use steady_core::error::{Error, Kind, OrGone, Result};
use steady_core::net::{Progress, confirm, paged, retry, wait_until};
use steady_core::resource::{Facts, Op, OutputsOf, Reading, Resource, State, StateOf};

pub use self::delete::{MOST_NAMED, delete, find, lingering_children, remove};
pub use self::operation::{Operation, Status};
pub use self::upsert::{Settling, clash, create, ensure_free, update};
use super::call::{AzureCall, Reply};
use super::document::Document;
use super::errors::{AUTHORIZATION_FAILED, CHILDREN_REMAIN, UNREGISTERED, not_visible_yet};
use super::formats::AzureRegion;
use super::recent::LONGEST_LAG;
use super::{Azure, READ_LAG, ResourceId, ids, tags};

const STATE: &str = "/properties/provisioningState";
const REGISTRATION_PATIENCE: Duration = Duration::from_mins(10);

/// A resource of Resource Manager.
pub trait Managed: Resource<Api = Azure, Id = ResourceId> {
    /// It reads as succeeded after an operation that has failed, so only the operation can tell.
    const HIDES_FAILURE: bool = false;

    fn outputs(id: &ResourceId, live: &Document) -> OutputsOf<Self::Inputs>;

    /// What tells the object from a later namesake, besides its mark.
    fn identity(_live: &Document) -> Option<String> {
        None
    }

    /// What is under way, for the status line.
    fn progress(live: &Document) -> String {
        format!("Azure to finish ({})", live.text(STATE))
    }

    /// What has gone wrong with the object, that writing it again may repair.
    fn failure(live: &Document) -> Option<String> {
        has_failed(live).then(|| "its provisioning failed".into())
    }
}

/// Members of [`Resource`] that are the same for each [`Managed`] one of this kind.
macro_rules! managed_as {
    ($kind:expr) => {
        type Api = $crate::Azure;
        type Id = $crate::ResourceId;

        fn parse_id(text: &str, _settings: &$crate::types::Settings) -> Result<Self::Id> {
            Self::Id::parse(text, &$kind)
        }
    };
}
pub(super) use managed_as;

pub fn has_failed(live: &Document) -> bool {
    live.is(STATE, "Failed") || live.is(STATE, "Canceled")
}

/// Any state but the terminal ones means that an operation is running. None means success.
pub fn is_busy(live: &Document) -> bool {
    live.has(STATE) && !live.is(STATE, "Succeeded") && !has_failed(live)
}

fn is_going(live: &Document) -> bool {
    live.is(STATE, "Deleting")
}

pub fn state<R: Managed>(id: &ResourceId, live: &Document) -> StateOf<R> {
    let mut facts = Facts { identity: R::identity(live), ..tags::facts(live) };
    facts.drift = R::failure(live).map(|failure| format!("{failure}. The next `pulumi up` tries again"));
    State { id: id.clone(), outputs: R::outputs(id, live), facts }
}

pub async fn read<R: Managed>(op: &Op<'_, R>, id: &ResourceId) -> Result<Reading<StateOf<R>>> {
    let live = op.api.get_unless_going(op.cx, id).await?;
    Ok(live.map_or(Reading::Absent, |live| Reading::Live(state::<R>(id, &live))))
}

pub fn reading(id: &ResourceId) -> AzureCall {
    AzureCall::about(id, "read").query("$expand", id.kind.expand).requiring("/id")
}

impl Azure {
    pub(super) async fn get(&self, cx: &Context, id: &ResourceId) -> Result<Option<Document>> {
        Ok(self.call(cx, &reading(id)).await.or_gone()?.map(|reply| reply.body))
    }

    /// Reads a resource that must exist, although it may be too new to show.
    pub(super) async fn expect(&self, cx: &Context, id: &ResourceId) -> Result<Document> {
        let call = &reading(id);
        Ok(retry(cx, || async { self.attempt(cx, call).await.map_err(not_visible_yet) }).await?.body)
    }

    /// Reads a resource for a function, which fails if there is none.
    pub(super) async fn look_up(&self, cx: &Context, id: &ResourceId) -> Result<Document> {
        let lag = if self.recent.has(id) { LONGEST_LAG } else { READ_LAG };
        let live = confirm(cx, lag, Option::is_none, || self.get(cx, id)).await?;
        live.ok_or_else(|| Error::permanent(format!("{id} does not exist")))
    }

    /// A deletion that is under way can still fail, so only its end tells whether a resource exists.
    pub(super) async fn get_unless_going(&self, cx: &Context, id: &ResourceId) -> Result<Option<Document>> {
        wait_until(cx, || async {
            Ok(match self.get(cx, id).await? {
                Some(live) if is_going(&live) => Progress::Waiting(format!("the deletion of {id} to end")),
                live => Progress::Done(live),
            })
        })
        .await
    }

    pub(super) fn list(&self, cx: &Context, call: AzureCall) -> impl Stream<Item = Result<Document>> {
        paged(move |link| {
            let call = call.clone().at_link(link).requiring("/value");
            async move { Ok(self.call(cx, &call).await?.page()) }
        })
    }

    pub(super) async fn children(
        &self,
        cx: &Context,
        parent: &ResourceId,
        kind: &ids::Kind,
    ) -> Result<Vec<Document>> {
        let path = parent.collection(kind);
        self.list(cx, AzureCall::arm(&parent.subscription, &path, kind.api_version, format!("list {path}")))
            .try_collect()
            .await
    }

    pub(super) async fn child_ids(
        &self,
        cx: &Context,
        parent: &ResourceId,
        kind: &'static ids::Kind,
    ) -> Result<Vec<ResourceId>> {
        let children = self.children(cx, parent, kind).await?;
        Ok(children.iter().map(|child| parent.child(kind, child.text("/name"))).collect())
    }

    /// The region that was declared, or else that of the resource's group.
    pub(super) async fn location(
        &self,
        cx: &Context,
        id: &ResourceId,
        declared: &Option<AzureRegion>,
    ) -> Result<AzureRegion> {
        match declared {
            Some(region) => Ok(region.clone()),
            None => Ok(self.expect(cx, &id.own_group()).await?.word("/location")),
        }
    }

    /// Sends a write once. Its refusal is one to retry if this run has given the caller a role there.
    pub(super) async fn attempt_write(&self, cx: &Context, call: &AzureCall) -> Result<Reply> {
        self.attempt(cx, call).await.map_err(|error| {
            match error.has_code(AUTHORIZATION_FAILED) && self.recent.has_grant_on(&call.path) {
                true => error.with_kind(Kind::NotVisibleYet).with_patience(LONGEST_LAG),
                false => error,
            }
        })
    }

    /// One attempt at a write to `id`. Refusals that will pass are marked so.
    pub(super) async fn write(&self, cx: &Context, id: &ResourceId, call: &AzureCall) -> Result<Reply> {
        let error = match self.attempt_write(cx, call).await {
            Err(error) if error.kind == Kind::Conflict && !error.has_code(CHILDREN_REMAIN) => error,
            other => return other,
        };
        if let Some(namespace) = id.namespace().filter(|_| error.has_code(UNREGISTERED)) {
            let path = format!("/subscriptions/{}/providers/{namespace}/register", id.subscription);
            let register = AzureCall::arm(
                &id.subscription,
                path,
                ids::GROUP.api_version,
                format!("register {namespace}"),
            );
            self.call(cx, &register.method(Method::POST)).await?;
            return Err(error.with_kind(Kind::NotVisibleYet).with_patience(REGISTRATION_PATIENCE));
        }
        if !error.has_code("Conflict") && !error.has_code("OperationNotAllowed") {
            return Err(error);
        }
        // A rolling upgrade shows in no read of the extension, and can take as long as any deadline.
        if error.message.to_lowercase().contains("rolling upgrade") {
            return Err(error.with_kind(Kind::Transient));
        }
        if std::ptr::eq(id.kind, &ids::EXTENSION) {
            return Err(error.with_kind(Kind::Transient).with_patience(LONGEST_LAG));
        }
        Err(match self.get(cx, id).await? {
            Some(live) if is_busy(&live) && !is_going(&live) => error.with_kind(Kind::Transient),
            // The operation in the way may have ended just now.
            _ => error.with_kind(Kind::Transient).with_patience(READ_LAG),
        })
    }
}
