//! Long-running operations, and the URLs at which they are followed.

use http::StatusCode;
use jiff::Timestamp;
use serde_json::json;

use super::super::error::{Error, Result, require};
use super::super::store::{Operation, Store};
use super::super::{AzureCall, empty, scrambled, with_header};
use crate::message::{Response, json_response};

const LONGEST_PAUSE: f64 = 15.0;

/// Real polling URLs carry about 3 KB of signature.
fn signature(number: u64) -> String {
    scrambled(number).repeat(96)
}

/// `route` is what comes between the subscription and the operation's name.
pub fn url(call: &AzureCall, route: &str, number: u64) -> String {
    let version = call.parameter("api-version").unwrap_or_default();
    format!("{}{}/{route}/{number}?api-version={version}&c={}", call.origin(), call.id(2), signature(number))
}

/// A 202 that sends the client to `location`.
pub fn accepted(store: &Store, call: &AzureCall, number: u64, location: &str) -> Response {
    let left = store
        .operations
        .get(&number)
        .map_or(0.0, |operation| operation.ends.duration_since(call.now).as_secs_f64());
    let response = with_header(empty(StatusCode::ACCEPTED), "location", location);
    with_header(response, "retry-after", left.floor().clamp(0.0, LONGEST_PAUSE))
}

pub fn poll(store: &Store, call: &AzureCall, name: &str) -> Result<Response> {
    let number = name.parse().ok().filter(|_| !call.settings.variations.operations_not_found);
    let found = number.and_then(|number| Some((number, store.operations.get(&number)?)));
    let (number, operation) =
        found.ok_or_else(|| Error::new(404, "NotFound", "The operation was not found."))?;
    require(call.parameter("c") == Some(&signature(number)), "InvalidSignature", "The URL was altered.")?;

    let monitor = call.parameter("monitor").is_some();
    if call.request.path.contains("/capsOperations/") && !monitor {
        let mut status = json!({ "name": name, "status": operation.status, "startTime": operation.started });
        if operation.status != "InProgress" {
            status["endTime"] = json!(operation.ends.min(call.now));
        }
        if let Some(error) = &operation.error {
            status["error"] = error.clone();
        }
        return Ok(json_response(200, &status));
    }
    let response = match operation.status {
        "InProgress" => {
            let route = call.segments[2..call.segments.len() - 1].join("/");
            accepted(
                store,
                call,
                number,
                &(url(call, &route, number) + if monitor { "&monitor=true" } else { "" }),
            )
        }
        "Succeeded" => empty(StatusCode::OK),
        _ => return Ok(json_response(409, &json!({ "error": operation.error }))),
    };
    Ok(if call.request.path.contains("/Microsoft.KeyVault/") {
        of_purge(operation, response)
    } else {
        response
    })
}

/// Key Vault's polls have a body.
fn of_purge(operation: &Operation, bare: Response) -> Response {
    let spelt = |time: Timestamp| time.strftime("%F %TZ").to_string();
    let mut body = json!({ "createdDateTime": spelt(operation.started), "status": "NotStarted" });
    if operation.status == "Succeeded" {
        (body["status"], body["lastActionDateTime"]) =
            (operation.status.into(), spelt(operation.ends).into());
    }
    let mut response = json_response(bare.status().as_u16(), &body);
    response.headers_mut().extend(bare.into_parts().0.headers);
    response
}
