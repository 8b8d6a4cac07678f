//! Sorts Google's error replies into steady's vocabulary.

use std::time::Duration;

use serde::Deserialize;
use steady_core::error::{Error, Kind, quote};
use steady_core::net::{Effect, Response, retry_after};

use super::formats::Seconds;

pub const ABORTED: &str = "ABORTED";
pub const ALREADY_EXISTS: &str = "ALREADY_EXISTS";
pub const FAILED_PRECONDITION: &str = "FAILED_PRECONDITION";
pub const INVALID_ARGUMENT: &str = "INVALID_ARGUMENT";
/// Without [`Kind::Gone`], it is a not-found that does not say what is missing.
pub const NOT_FOUND: &str = "NOT_FOUND";
pub const PERMISSION_DENIED: &str = "PERMISSION_DENIED";
/// steady's own, for a long-running operation that has ended in an error.
pub const OPERATION_FAILED: &str = "OPERATION_FAILED";

/// An API goes on refusing for a while after it is enabled, just as if it never had been.
const API_ENABLING_PATIENCE: Duration = Duration::from_secs(120);

const REQUEST_ID_HEADERS: [&str; 2] = ["x-goog-request-id", "x-debug-tracking-id"];

#[derive(Deserialize)]
struct Envelope {
    error: Status,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    status: String,
    message: String,
    details: Vec<serde_json::Value>,
}

impl Status {
    fn detail(&self, field: &str) -> Option<&str> {
        self.details.iter().find_map(|detail| detail.get(field)?.as_str())
    }

    fn is_misrouted(&self) -> bool {
        self.detail("reason") == Some("KMS_RESOURCE_NOT_FOUND_IN_LOCATION")
            || self.message.contains("was sent to location")
    }

    /// Whether it names the object at `path`, or one that holds it. The project may be spelt as
    /// its number.
    fn is_about(&self, path: &str) -> bool {
        // Only Cloud KMS always says what is missing. The others do if it is the project.
        if !path.contains("/locations/") || path.contains("/workloadIdentityPools") {
            return !self
                .message
                .split_whitespace()
                .any(|word| word.trim_matches(['.', ':']).eq_ignore_ascii_case("project"));
        }
        let below_project = |name: &str| Some(name.split_once("/locations/")?.1.to_owned());
        let (path, words) = (below_project(path).unwrap_or_default(), self.message.split_whitespace());
        let names = words.filter_map(|word| below_project(word.trim_end_matches(['.', ',', '\'', '"', ']'])));
        names.filter(|name| name.contains('/')).any(|name| {
            path.strip_prefix(&name).is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', ':']))
        })
    }

    fn mentions(&self, words: [&str; 2]) -> bool {
        let message = self.message.to_lowercase();
        words.iter().any(|word| message.contains(word))
    }
}

/// Whether a well-formed write was refused for what it asks, as by an organisation policy.
pub fn is_refusal(error: &Error) -> bool {
    error.has_code(FAILED_PRECONDITION) || error.has_code(INVALID_ARGUMENT)
}

/// `path` is that of the request.
pub fn classify(response: &Response, effect: Effect, path: &str) -> Error {
    let envelope = serde_json::from_slice::<Envelope>(response.body());
    let status = envelope.map(|envelope| envelope.error).unwrap_or_default();
    let http = response.status().as_u16();
    let reason = status.detail("reason").unwrap_or_default();
    // The second form of this refusal has no details to go by.
    let api_off = reason == "SERVICE_DISABLED" || status.message.contains("API has not been used in");

    let mut error = Error::permanent(describe(response, &status));
    error.code = Some(status.status.clone()).filter(|code| !code.is_empty());
    let asked = status.detail("retryDelay").and_then(|delay| delay.parse().ok()).map(|Seconds(delay)| delay);
    error.retry_after = retry_after(response.headers()).or(asked);
    match (http, status.status.as_str()) {
        (429, _) => error.with_kind(Kind::Throttled),
        (408 | 499 | 500 | 502..=504, _) => error.with_kind(effect.unclear()),
        (_, "") => error.advise("Check the endpoint and proxy settings."),
        (400 | 403, _) if api_off => {
            error.without_code().with_kind(Kind::NotVisibleYet).with_patience(API_ENABLING_PATIENCE)
        }
        (404, NOT_FOUND) if status.is_misrouted() => error.without_code().advise(
            "Check the location, and that `gcpKmsCustomEndpoint` is not another location's endpoint.",
        ),
        (404, NOT_FOUND) if status.is_about(path) => error.with_kind(Kind::Gone),
        (404, NOT_FOUND) if status.mentions(["project", "location"]) => {
            error.without_code().advise("Check the project, the quota project and the endpoint.")
        }
        (403, _) if status.mentions(["org policy", "constraints/"]) => {
            error.with_code(FAILED_PRECONDITION).with_kind(Kind::Conflict)
        }
        (409 | 412, _) | (400, FAILED_PRECONDITION) => error.with_kind(Kind::Conflict),
        (403, _) => error.advise("Check the name, and that the identity in use has this permission."),
        _ if reason == "RESOURCE_DELETED" => error.advise("A deleted name is lost for good: choose another."),
        _ => error,
    }
}

fn describe(response: &Response, status: &Status) -> String {
    if status.status.is_empty() {
        return format!("HTTP {}, in a reply that is not from Google's API", response.status());
    }
    let header = || REQUEST_ID_HEADERS.iter().find_map(|name| response.headers().get(*name)?.to_str().ok());
    let request =
        status.detail("requestId").or_else(header).map(|id| format!(", request {id}")).unwrap_or_default();
    let message = quote(&status.message);
    let text = format!("{message} (HTTP {} {}{request})", response.status().as_u16(), status.status);
    text.replace(char::is_control, " ")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const KEY: &str = "projects/p/locations/l/keyRings/r/cryptoKeys/key";

    fn classify(response: &Response, effect: Effect) -> Error {
        super::classify(response, effect, &format!("/v1/{KEY}:getIamPolicy"))
    }

    fn reply(http: u16, body: impl ToString) -> Response {
        http::Response::builder().status(http).body(body.to_string().into()).unwrap()
    }

    fn google(http: u16, status: &str, message: &str) -> Response {
        reply(http, json!({"error": {"code": http, "status": status, "message": message}}))
    }

    #[test]
    fn only_the_api_itself_can_say_that_something_is_gone() {
        let missing = |name: &str| google(404, NOT_FOUND, &format!("Thing {name} not found."));
        for name in [KEY, "projects/1/locations/l/keyRings/r"] {
            assert_eq!(classify(&missing(name), Effect::Read).kind, Kind::Gone);
        }
        for other in [
            missing(KEY.trim_end_matches('y')),
            missing("projects/p/locations/l"),
            google(404, NOT_FOUND, ""),
            reply(404, "<html>"),
            reply(404, "{}"),
            reply(404, r#"{"error": {}}"#),
            google(403, PERMISSION_DENIED, ""),
        ] {
            assert_eq!(classify(&other, Effect::Read).kind, Kind::Permanent);
        }
    }

    #[test]
    fn a_server_error_leaves_a_write_in_doubt() {
        assert_eq!(classify(&reply(503, "<html>"), Effect::Write).kind, Kind::OutcomeUnknown);
        assert_eq!(classify(&reply(503, "<html>"), Effect::Read).kind, Kind::Transient);
    }

    #[test]
    fn a_disabled_api_is_not_taken_for_a_refusal_about_state() {
        let message = "Google Cloud KMS API has not been used in this project before, or it is disabled.";
        let error = classify(&google(400, FAILED_PRECONDITION, message), Effect::Write);
        assert_eq!((error.kind, error.code.as_deref()), (Kind::NotVisibleYet, None));
    }

    #[test]
    fn the_message_carries_the_request_id_and_no_control_characters() {
        let details = json!([{"requestId": "r-1"}, {"retryDelay": "7s"}]);
        let body =
            json!({"error": {"status": "RESOURCE_EXHAUSTED", "message": "a\u{1b}[2Jb", "details": details}});
        let error = classify(&reply(429, body), Effect::Read);
        assert_eq!(error.message, "a [2Jb (HTTP 429 RESOURCE_EXHAUSTED, request r-1)");
        assert_eq!(error.retry_after, Some(Duration::from_secs(7)));
    }
}
