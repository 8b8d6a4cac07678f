//! Google's long-running operations.

use serde::Deserialize;
use serde_json::Value as Json;
use steady_core::context::Context;
use steady_core::error::{Error, Kind, Result, quote};
use steady_core::format::Endpoint;
use steady_core::net::{Progress, retry, wait_until};

use crate::errors::OPERATION_FAILED;
use crate::{Gcp, GcpCall};

#[derive(Deserialize)]
pub struct Operation {
    name: String,
    #[serde(default)]
    done: bool,
    error: Option<Failure>,
    #[serde(default)]
    response: Json,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Failure {
    code: i64,
    message: String,
}

impl Gcp {
    /// Polls an operation until it is done, and gives its response. `action` completes "cannot ...".
    pub async fn complete(
        &self,
        cx: &Context,
        endpoint: &Endpoint,
        mut operation: Operation,
        action: &str,
    ) -> Result<Json> {
        if !operation.done {
            let call = &GcpCall::get(endpoint, &operation.name, format!("follow the operation to {action}"));
            let look = || async {
                let latest: Operation = retry(cx, || self.attempt(cx, call)).await?;
                Ok(if latest.done {
                    Progress::Done(latest)
                } else {
                    Progress::Waiting(format!("Google to {action}"))
                })
            };
            // An operation that is not found says nothing about its object.
            operation = wait_until(cx, look).await.map_err(|error| match error.kind {
                Kind::Gone => Error::permanent(error),
                _ => error,
            })?;
        }
        let Some(Failure { code, message }) = operation.error else { return Ok(operation.response) };
        let failure = format!("{} (code {code}, operation {})", quote(&message), operation.name);
        Err(Error::permanent(failure).with_code(OPERATION_FAILED).during(format!("cannot {action}")))
    }
}
