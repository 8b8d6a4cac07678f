//! Creating and updating. A PUT does either, so a read comes before each.

use std::sync::atomic::{AtomicU32, Ordering};

use http::Method;
use serde_json::{Value as Json, json};
use steady_core::context::Context;
use steady_core::error::{Error, Kind, Result};
use steady_core::net::{Progress, confirm, create_once, retry};
use steady_core::resource::{Op, StateOf};

use super::{Managed, Operation, Status, has_failed, is_busy, state};
use crate::call::{AzureCall, Reply};
use crate::document::Document;
use crate::errors::{VISIBILITY_PATIENCE, not_visible_yet};
use crate::tags::{self, MOST_ON_RESOURCES, Tags};
use crate::{READ_LAG, ResourceId};

/// How many polls may fail before a resource that hides its failures is believed.
const MOST_SILENCES: u32 = 20;

/// The way from a write to its end. Whatever is seen on it goes into the checkpoint.
pub struct Settling<'a, R: Managed> {
    pub op: &'a Op<'a, R>,
    pub id: &'a ResourceId,
    pub state: &'a (dyn Fn(&ResourceId, &Document) -> StateOf<R> + Sync),
    /// Whether the resource has come far enough, although its operation may not have ended.
    pub enough: &'a (dyn Fn(&Document) -> bool + Sync),
}

impl<'a, R: Managed> Settling<'a, R> {
    pub fn new(op: &'a Op<'a, R>, id: &'a ResourceId) -> Self {
        Self { op, id, state: &state::<R>, enough: &|_| false }
    }

    /// Sends a PUT that makes the resource once, whatever becomes of the reply.
    pub async fn put_new(&self, body: Document, is_ours: impl Fn(&Document) -> bool + Sync) -> Result<Reply> {
        let (Self { op, id, .. }, is_ours) = (self, &is_ours);
        let call = &AzureCall::about(id, "create").send(Method::PUT, body.clone());
        let mut sent = false;
        let send = || {
            let again = std::mem::replace(&mut sent, true);
            async move {
                // Someone may have taken the name during the wait, and a PUT would overwrite their resource.
                if again {
                    ensure_free(op, id).await?;
                }
                op.api.write(op.cx, id, call).await.map_err(not_visible_yet)
            }
        };
        let find = |cx: Context| async move {
            Ok(op.api.get(&cx, id).await?.filter(is_ours).map(|body| Reply { body, ..Reply::default() }))
        };
        let reply = create_once(op.cx, id, READ_LAG, send, find).await?;
        op.api.recent.note(id);
        op.exists(&(self.state)(id, if reply.body.has("/id") { &reply.body } else { &body }))?;
        Ok(reply)
    }

    /// Sends a write to a resource that exists.
    pub async fn change(&self, method: Method, body: Document) -> Result<Reply> {
        let (Self { op, id, .. }, call) = (self, &AzureCall::about(self.id, "update").send(method, body));
        retry(op.cx, || async { op.api.write(op.cx, id, call).await.map_err(not_visible_yet) }).await
    }

    /// Follows the write that got `reply`. A read that equals `before` may be older than the write.
    pub async fn finish(&self, reply: &Reply, before: Option<&Document>) -> Result<Document> {
        let (Self { op, id, .. }, operation, silences) =
            (self, &Operation::begun_by(reply), &AtomicU32::new(0));
        let judge = |status| async move {
            let live =
                confirm(op.cx, READ_LAG, |live| Some(live) == before, || op.api.expect(op.cx, id)).await?;
            op.exists(&(self.state)(id, &live))?;
            let failure = R::failure(&live).unwrap_or_default();
            match status {
                Status::Failed(error) if failure.is_empty() => Err(error),
                _ if (self.enough)(&live) => Ok(Progress::Done(live)),
                Status::Failed(error) => Err(error.advise(format!("In detail, {failure}."))),
                _ if matches!(status, Status::Running) || is_busy(&live) => {
                    Ok(Progress::Waiting(R::progress(&live)))
                }
                Status::Untold
                    if R::HIDES_FAILURE
                        && operation.is_monitored()
                        && silences.fetch_add(1, Ordering::Relaxed) < MOST_SILENCES =>
                {
                    Ok(Progress::Waiting("Azure to say how the operation ended".into()))
                }
                _ if has_failed(&live) => Err(Error::permanent(format!("{id} is not usable: {failure}"))),
                _ => Ok(Progress::Done(live)),
            }
        };
        operation.follow(&op.api, op.cx, id, judge).await
    }

    /// `body` lacks its tags.
    pub async fn create(&self, body: Json, declared: &Tags) -> Result<StateOf<R>> {
        ensure_free(self.op, self.id).await?;
        let body = tagged(body, declared, self.op.new_mark()?.as_deref());
        let mark = tags::mark(&body);
        let reply = self.put_new(body, |live| tags::mark(live) == mark).await?;
        Ok((self.state)(self.id, &self.finish(&reply, None).await?))
    }

    /// Writes the live resource back with the members that `body` gives, if something is to change or
    /// has failed, and otherwise only waits for what is under way.
    pub async fn update(
        &self,
        changes: bool,
        owner: Option<&str>,
        declared: &Tags,
        body: impl Fn(&Document) -> Json,
    ) -> Result<StateOf<R>> {
        let live = self.op.api.expect(self.op.cx, self.id).await?;
        let settled = if changes || R::failure(&live).is_some() {
            let whole = writable(&live).merged(body(&live));
            let reply = self.change(Method::PUT, tagged(whole, declared, owner)).await?;
            self.finish(&reply, Some(&live)).await?
        } else {
            self.finish(&Reply::default(), None).await?
        };
        Ok((self.state)(self.id, &settled))
    }
}

/// A PUT replaces all of a resource, so it repeats what steady has no input for.
fn writable(live: &Document) -> Document {
    let progress = json!({ "provisioningState": null, "replicationStatus": null, "sharingStatus": null });
    let reports =
        json!({ "id": null, "name": null, "type": null, "systemData": null, "properties": progress });
    Document(live.clone().merged(reports))
}

fn tagged(mut body: Json, declared: &Tags, mark: Option<&str>) -> Document {
    body["tags"] = Json::from_iter(tags::marked(declared, mark, MOST_ON_RESOURCES));
    Document::body(body)
}

/// Fails if a live resource has this ID. One that has just been deleted may still show.
pub async fn ensure_free<R: Managed>(op: &Op<'_, R>, id: &ResourceId) -> Result<()> {
    match confirm(op.cx, READ_LAG, Option::is_some, || op.api.get_unless_going(op.cx, id)).await? {
        Some(live) => Err(op.name_taken(id, tags::mark(&live).as_deref())),
        None => Ok(()),
    }
}

/// Explains a refusal for having what a sibling has. That may be about to change or go, in this very run.
pub async fn clash<R: Managed>(
    op: &Op<'_, R>,
    id: &ResourceId,
    refusal: Error,
    is_rival: impl Fn(&Document) -> bool,
) -> Error {
    let siblings = op.api.children(op.cx, &id.parent(), id.kind).await.unwrap_or_default();
    let rivals =
        siblings.iter().filter(|it| is_rival(it)).map(|it| id.parent().child(id.kind, it.text("/name")));
    let error = match rivals.into_iter().find(|rival| rival != id) {
        Some(rival) => op.name_taken(rival, None).during(refusal),
        None => refusal,
    };
    error.with_kind(Kind::NotVisibleYet).with_patience(VISIBILITY_PATIENCE)
}

pub async fn create<R: Managed>(
    op: &Op<'_, R>,
    id: &ResourceId,
    body: Json,
    declared: &Tags,
) -> Result<StateOf<R>> {
    Settling::new(op, id).create(body, declared).await
}

pub async fn update<R: Managed>(
    op: &Op<'_, R>,
    live: &StateOf<R>,
    declared: &Tags,
    body: impl Fn(&Document) -> Json,
) -> Result<StateOf<R>> {
    Settling::new(op, &live.id).update(true, live.facts.owner.as_deref(), declared, body).await
}
