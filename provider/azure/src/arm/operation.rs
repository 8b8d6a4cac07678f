//! The one poller of long-running operations.
//!
//! An operation's own URL knows why it failed, but a principal may be refused it, and it may not
//! exist. So it only advises: the resource has the last word.

use std::sync::Mutex;
use std::time::Duration;

use http::StatusCode;
use steady_core::context::Context;
use steady_core::error::{Error, Kind, Result, quote};
use steady_core::net::{Progress, retry_after, wait_until};
use steady_core::sync::lock;

use crate::call::{AzureCall, Reply};
use crate::errors::{self, AUTHORIZATION_FAILED};
use crate::{Azure, ResourceId};

#[derive(Clone)]
enum Monitor {
    /// `Azure-AsyncOperation`: the body tells.
    Status(String),
    /// `Location`: the HTTP status tells.
    Location(String),
}

pub enum Status {
    Running,
    Succeeded,
    Failed(Error),
    /// Only the resource can tell.
    Untold,
}

#[derive(Default)]
pub struct Operation {
    monitor: Mutex<Option<Monitor>>,
    /// What the reply that began it asked for.
    first_pause: Mutex<Option<Duration>>,
}

fn location(reply: &Reply) -> Option<Monitor> {
    header(reply, "location").filter(|_| reply.status != StatusCode::OK).map(Monitor::Location)
}

fn header(reply: &Reply, name: &str) -> Option<String> {
    reply.headers.get(name)?.to_str().ok().map(String::from)
}

impl Operation {
    pub fn begun_by(reply: &Reply) -> Self {
        let monitor = header(reply, "azure-asyncoperation").map(Monitor::Status).or_else(|| location(reply));
        let first_pause = retry_after(&reply.headers).filter(|pause| monitor.is_some() && !pause.is_zero());
        Self { monitor: monitor.into(), first_pause: first_pause.into() }
    }

    /// Whether there is a URL that can still tell how it ends.
    pub fn is_monitored(&self) -> bool {
        lock(&self.monitor).is_some()
    }

    /// Polls until `judge` is satisfied. Each poll takes a live token, however long this lasts.
    pub async fn follow<T, F>(
        &self,
        azure: &Azure,
        cx: &Context,
        id: &ResourceId,
        judge: impl Fn(Status) -> F,
    ) -> Result<T>
    where
        F: Future<Output = Result<Progress<T>>>,
    {
        wait_until(cx, || async {
            let (status, pause) = self.poll(azure, cx, id).await;
            Ok(match (judge(status).await?, pause) {
                (Progress::Waiting(subject), Some(pause)) => Progress::Deferred(subject, pause),
                (progress, _) => progress,
            })
        })
        .await
    }

    async fn poll(&self, azure: &Azure, cx: &Context, id: &ResourceId) -> (Status, Option<Duration>) {
        let Some(monitor) = lock(&self.monitor).clone() else { return (Status::Untold, None) };
        if let Some(pause) = lock(&self.first_pause).take() {
            return (Status::Running, Some(pause));
        }
        let (Monitor::Status(link) | Monitor::Location(link)) = &monitor;
        let call = AzureCall::about(id, "complete the operation on").polling(link);
        let reply = match (azure.attempt(cx, &call).await, &monitor) {
            (Ok(reply), _) => reply,
            (Err(error), Monitor::Location(_)) if error.kind == Kind::Conflict => {
                return (Status::Failed(error), None);
            }
            (Err(error), _) => {
                lock(&self.monitor).take_if(|_| error.has_code(AUTHORIZATION_FAILED));
                return (Status::Untold, error.retry_after);
            }
        };
        let is = |word| reply.body.is("/status", word);
        let status = match monitor {
            Monitor::Location(_) if reply.status == StatusCode::ACCEPTED => {
                *lock(&self.monitor) = location(&reply).or(Some(monitor));
                Status::Running
            }
            Monitor::Location(_) if reply.status.is_success() => Status::Succeeded,
            Monitor::Location(_) => Status::Failed(failure(id, &reply)),
            Monitor::Status(_) if is("Succeeded") => Status::Succeeded,
            Monitor::Status(_) if is("Failed") || is("Canceled") => Status::Failed(failure(id, &reply)),
            Monitor::Status(_) if reply.body.has("/status") => Status::Running,
            Monitor::Status(_) => Status::Untold,
        };
        (status, retry_after(&reply.headers))
    }
}

fn failure(id: &ResourceId, reply: &Reply) -> Error {
    let error = reply.body.part("/error").unwrap_or_default();
    let word = |at| reply.body.optional::<String>(at).map(|word| quote(&word));
    let (status, code) =
        (word("/status").unwrap_or("Failed".into()), word("/error/code").unwrap_or_default());
    let name = word("/name").map(|name| format!(", operation {name}")).unwrap_or_default();
    let message =
        format!("the operation on {id} ended as {status}: {} ({code}{name})", errors::describe(&error));
    Error::permanent(message).with_code(code)
}
