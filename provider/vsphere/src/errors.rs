//! Sorts vCenter's error replies into steady's vocabulary. Their type counts, not their status.

use std::time::Duration;

use serde_json::Value as Json;
use steady_core::error::{Error, Kind};
use steady_core::net::{Effect, Response, retry_after};

use super::wire::Message;

pub const ALREADY_EXISTS: &str = "ALREADY_EXISTS";
pub const INVALID_ARGUMENT: &str = "INVALID_ARGUMENT";
pub const RESOURCE_BUSY: &str = "RESOURCE_BUSY";
pub const RESOURCE_INACCESSIBLE: &str = "RESOURCE_INACCESSIBLE";

/// vcsim's not-found, which any other server written in Go may send too.
pub const BARE_NOT_FOUND: &str = "404 page not found";

/// Begins the messages of the layer that routes requests, which knows no library or item.
const ROUTER: &str = "com.vmware.vapi.rest.";

/// A publisher that has only just been set up looks like a wrong address.
const INACCESSIBLE_PATIENCE: Duration = Duration::from_secs(15);

const REQUEST_ID_HEADER: &str = "x-request-id";

pub fn classify(response: &Response, effect: Effect) -> Error {
    let body: Json = serde_json::from_slice(response.body()).unwrap_or_default();
    let details = body.get("value").unwrap_or(&body);
    let named = body["type"].as_str().and_then(|name| name.strip_prefix("com.vmware.vapi.std.errors."));
    let code = details["error_type"].as_str().or(named).map(str::to_ascii_uppercase);
    let messages: Vec<Message> = serde_json::from_value(details["messages"].clone()).unwrap_or_default();

    let mut error = Error::permanent(describe(response, code.as_deref(), &messages));
    (error.code, error.retry_after) = (code.clone(), retry_after(response.headers()));
    match (response.status().as_u16(), code.as_deref().unwrap_or_default()) {
        (429, _) => error.with_kind(Kind::Throttled),
        (_, RESOURCE_BUSY | "CONCURRENT_CHANGE") => error.with_kind(Kind::Transient),
        (_, RESOURCE_INACCESSIBLE) => {
            error.with_kind(Kind::NotVisibleYet).with_patience(INACCESSIBLE_PATIENCE)
        }
        (_, "NOT_FOUND") if messages.iter().any(|message| message.id.starts_with(ROUTER)) => {
            error.advise("Before vCenter 7.0 Update 2, set `vsphereDialect` to `rest`.")
        }
        (_, "NOT_FOUND") => error.with_kind(Kind::Gone),
        (_, ALREADY_EXISTS | "NOT_ALLOWED_IN_CURRENT_STATE") => error.with_kind(Kind::Conflict),
        (_, "UNAUTHORIZED") => error.advise("Check the user's privileges."),
        (_, "UNABLE_TO_ALLOCATE_RESOURCE") | (401, _) => error,
        (408 | 500 | 502..=504, _) => error.with_kind(effect.unclear()),
        (status, "") => {
            let bare = status == 404 && response.body().trim_ascii() == BARE_NOT_FOUND.as_bytes();
            error.code = bare.then(|| BARE_NOT_FOUND.into());
            error.advise("Check the server and proxy settings.")
        }
        _ => error,
    }
}

/// Whether the user or the server lacks a call, or it has no answer about this object.
pub fn is_unavailable(error: &Error) -> bool {
    let codes = ["UNAUTHORIZED", "NOT_FOUND", "OPERATION_NOT_FOUND", "UNSUPPORTED", BARE_NOT_FOUND];
    codes.iter().any(|code| error.has_code(code))
}

fn describe(response: &Response, code: Option<&str>, messages: &[Message]) -> String {
    let Some(code) = code else {
        return format!("HTTP {}, with no error of vCenter's API", response.status());
    };
    let request = response.headers().get(REQUEST_ID_HEADER).and_then(|id| id.to_str().ok());
    let request = request.map(|id| format!(", request {id}")).unwrap_or_default();
    let mut parts: Vec<_> = messages.iter().map(Message::to_string).collect();
    parts.push(format!("(HTTP {} {code}{request})", response.status().as_u16()));
    parts.join(" ").replace(char::is_control, " ")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn kind(status: u16, body: impl ToString) -> Kind {
        let reply = http::Response::builder().status(status).body(body.to_string().into()).unwrap();
        classify(&reply, Effect::Write).kind
    }

    #[test]
    fn only_the_api_itself_can_say_that_something_is_gone() {
        assert_eq!(kind(404, json!({"error_type": "NOT_FOUND"})), Kind::Gone);
        assert_eq!(kind(404, json!({"type": "com.vmware.vapi.std.errors.not_found"})), Kind::Gone);
        let no_route =
            json!({"error_type": "NOT_FOUND", "messages": [{"id": format!("{ROUTER}httpNotFound")}]});
        for other in ["<html>".into(), BARE_NOT_FOUND.into(), no_route.to_string()] {
            assert_eq!(kind(404, other), Kind::Permanent);
        }
    }

    #[test]
    fn a_busy_object_leaves_no_write_in_doubt_under_either_status() {
        for status in [400, 500] {
            assert_eq!(kind(status, json!({"error_type": RESOURCE_BUSY})), Kind::Transient);
        }
        assert_eq!(kind(500, json!({"error_type": "ERROR"})), Kind::OutcomeUnknown);
    }
}
