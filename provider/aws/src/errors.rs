//! Sorts AWS's refusals by their codes: its statuses say little.

use std::time::Duration;

use http::StatusCode;
use serde_json::Value as Json;
use steady_core::error::{Error, Kind, quote};
use steady_core::net::{Effect, Response, retry_after};
use steady_core::xml::Element;

/// How long EC2 may miss something that a request names before it is taken for a mistake.
pub const REFERENCE_LAG: Duration = Duration::from_secs(30);

/// The refusals of what a request names, which another provider may have made just now.
const UNKNOWN_REFERENCES: [&str; 7] = [
    "InvalidAMIID.NotFound",
    "InvalidGroup.NotFound",
    "InvalidKeyPair.NotFound",
    "InvalidNetworkInterfaceID.NotFound",
    "InvalidSecurityGroupID.NotFound",
    "InvalidSnapshot.NotFound",
    "InvalidSubnetID.NotFound",
];

struct Refusal {
    code: String,
    message: String,
    request_id: Option<String>,
}

impl Refusal {
    fn of(body: &[u8]) -> Option<Self> {
        if let Ok(json) = serde_json::from_slice::<Json>(body) {
            let code = json["__type"].as_str()?.rsplit('#').next()?.to_owned();
            let message = json["message"].as_str().or(json["Message"].as_str()).unwrap_or_default();
            return Some(Self { code, message: message.to_owned(), request_id: None });
        }
        let root = Element::parse(body)?;
        let error = root.find("error")?;
        Some(Self {
            code: error.text_of("code")?,
            message: error.text_of("message").unwrap_or_default(),
            request_id: root.text_of("requestId").or_else(|| root.text_of("requestID")),
        })
    }
}

pub fn classify(response: &Response, effect: Effect) -> Error {
    let (status, refusal) = (response.status(), Refusal::of(response.body()));
    let header = |name| response.headers().get(name)?.to_str().ok();
    let kind = refusal.as_ref().and_then(|refusal| kind_of(&refusal.code, effect)).unwrap_or(match status {
        StatusCode::TOO_MANY_REQUESTS => Kind::Throttled,
        StatusCode::NOT_IMPLEMENTED => Kind::Permanent,
        _ if status.is_server_error() || status == StatusCode::REQUEST_TIMEOUT => effect.unclear(),
        _ => Kind::Permanent,
    });
    let mut error = match refusal {
        None => Error::new(kind, format!("HTTP {status}, in a reply that is not one of AWS's")),
        Some(Refusal { code, message, request_id }) => {
            let request_id = request_id.as_deref().or(header("x-amzn-requestid"));
            let request = request_id.map(|id| format!(", request ID {id}")).unwrap_or_default();
            let message = format!("{} ({})", quote(&message), quote(&format!("{code}{request}")));
            Error::new(kind, message).with_code(code)
        }
    };
    let milliseconds = header("x-amz-retry-after").and_then(|text| text.trim().parse().ok());
    error.retry_after = milliseconds.map(Duration::from_millis).or_else(|| retry_after(response.headers()));
    if is_one_of(&error, &UNKNOWN_REFERENCES) {
        return lag(error, REFERENCE_LAG);
    }
    if is_denied(&error) { error.advise("Check the caller's permissions.") } else { error }
}

/// `LimitExceeded` and `LimitExceededException` are quotas in these services, not throttling.
fn kind_of(code: &str, effect: Effect) -> Option<Kind> {
    Some(match code {
        "Throttling"
        | "ThrottlingException"
        | "ThrottledException"
        | "RequestThrottled"
        | "RequestThrottledException"
        | "TooManyRequestsException"
        | "RequestLimitExceeded"
        | "EC2ThrottledException"
        | "BandwidthLimitExceeded"
        | "SlowDown"
        | "PriorRequestNotComplete" => Kind::Throttled,
        "ConcurrentModification"
        | "EntityTemporarilyUnmodifiable"
        | "ResourceContention"
        | "InsufficientInstanceCapacity"
        | "InsufficientVolumeCapacity"
        | "IDPCommunicationError" => Kind::Transient,
        "RequestTimeout"
        | "RequestTimeoutException"
        | "KMSInternalException"
        | "InternalServiceError"
        | "DependencyTimeoutException"
        | "KeyUnavailableException" => effect.unclear(),
        "NoSuchEntity"
        | "NotFoundException"
        | "ResourceNotFoundException"
        | "InvalidInstanceID.NotFound"
        | "InvalidAssociationID.NotFound"
        | "InvalidVolume.NotFound"
        | "InvalidVolumeModification.NotFound"
        | "InvalidSpotInstanceRequestID.NotFound"
        | "InvalidLaunchTemplateId.NotFound"
        | "InvalidLaunchTemplateId.VersionNotFound"
        | "InvalidLaunchTemplateName.NotFoundException" => Kind::Gone,
        "DeleteConflict"
        | "ResourceInUse"
        | "IncorrectState"
        | "IncorrectInstanceState"
        | "IncorrectSpotRequestState"
        | "KMSInvalidStateException" => Kind::Conflict,
        _ if code.contains("AlreadyExists") => Kind::Conflict,
        _ => return None,
    })
}

fn is_one_of(error: &Error, codes: &[&str]) -> bool {
    codes.iter().any(|code| error.has_code(code))
}

pub fn is_denied(error: &Error) -> bool {
    is_one_of(error, &["AccessDenied", "AccessDeniedException", "UnauthorizedOperation"])
}

pub fn is_expiry(error: &Error) -> bool {
    is_one_of(error, &["ExpiredToken", "ExpiredTokenException", "RequestExpired"])
}

/// Whether a wrong clock would explain it.
pub fn may_be_skew(error: &Error) -> bool {
    is_one_of(error, &["SignatureDoesNotMatch", "InvalidSignatureException", "AuthFailure", "RequestExpired"])
}

pub fn is_name_clash(error: &Error) -> bool {
    error
        .code
        .as_ref()
        .is_some_and(|code| code.contains("AlreadyExists") || code == "ResourceExistsException")
}

/// For the refusals that only their wording tells apart.
pub fn says(error: &Error, words: &str) -> bool {
    error.code.is_some() && error.message.to_ascii_lowercase().contains(&words.to_ascii_lowercase())
}

/// Takes a refusal for lag, until the operation's deadline.
pub fn certain_lag(error: Error) -> Error {
    error.with_kind(Kind::NotVisibleYet).promptly()
}

/// Takes a refusal for lag, until it has lasted for `patience`.
pub fn lag(error: Error, patience: Duration) -> Error {
    certain_lag(error).with_patience(patience)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kind(status: u16, body: &str) -> Kind {
        let response = http::Response::builder().status(status).body(body.to_owned().into()).unwrap();
        classify(&response, Effect::Write).kind
    }

    #[test]
    fn only_the_api_can_say_gone_and_quotas_are_not_throttling() {
        assert_eq!(kind(404, "<html><p>Not Found</p></html>"), Kind::Permanent);
        assert_eq!(kind(400, r#"{"__type": "com.amazonaws.kms#NotFoundException"}"#), Kind::Gone);
        assert_eq!(kind(400, r#"{"__type": "LimitExceededException"}"#), Kind::Permanent);
        assert_eq!(kind(502, "Bad Gateway"), Kind::OutcomeUnknown);
        let ec2 = "<Response><Errors><Error><Code>RequestLimitExceeded</Code></Error></Errors></Response>";
        assert_eq!(kind(503, ec2), Kind::Throttled);
    }
}
