//! Google's error envelope.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Settings;
use crate::message::{Response, json_response};

pub(super) type Result<T, E = Error> = std::result::Result<T, E>;

/// The `status` of an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Code {
    InvalidArgument,
    FailedPrecondition,
    Unauthenticated,
    PermissionDenied,
    NotFound,
    AlreadyExists,
    Aborted,
    ResourceExhausted,
    Internal,
    Unimplemented,
}

impl Code {
    fn http_status(self) -> u16 {
        match self {
            Self::InvalidArgument | Self::FailedPrecondition => 400,
            Self::Unauthenticated => 401,
            Self::PermissionDenied => 403,
            Self::NotFound => 404,
            Self::AlreadyExists | Self::Aborted => 409,
            Self::ResourceExhausted => 429,
            Self::Internal => 500,
            Self::Unimplemented => 501,
        }
    }
}

#[derive(Debug)]
pub(crate) struct Error {
    code: Code,
    http_status: u16,
    pub message: String,
    details: Vec<Value>,
    wording_is_guessed: bool,
}

impl Error {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        let http_status = code.http_status();
        Self { code, http_status, message: message.into(), details: Vec::new(), wording_is_guessed: false }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Code::InvalidArgument, message)
    }

    pub fn precondition(message: impl Into<String>) -> Self {
        Self::new(Code::FailedPrecondition, message)
    }

    pub fn internal() -> Self {
        Self::new(Code::Internal, "Internal error encountered.")
    }

    pub fn not_found(kind: &str, name: &str) -> Self {
        Self::new(Code::NotFound, format!("{kind} {name} not found."))
    }

    pub fn already_exists(kind: &str, name: &str) -> Self {
        Self::new(Code::AlreadyExists, format!("{kind} {name} already exists."))
    }

    pub fn denied(permission: &str, resource: &str) -> Self {
        let message =
            format!("Permission '{permission}' denied on resource '{resource}' (or it may not exist).");
        Self::new(Code::PermissionDenied, message)
    }

    pub fn org_policy(constraint: &str, resource: &str, settings: &Settings) -> Self {
        let constraint = format!("constraints/cloudkms.{constraint}");
        let message = format!("The request for {resource} violates the constraint {constraint}.");
        Self::new(settings.variations.org_policy_status, message).violation(&constraint, resource).guessed()
    }

    pub fn custom_policy(constraint: &str, settings: &Settings) -> Self {
        let message = format!("Operation denied by custom org policy: [\"customConstraints/{constraint}\"].");
        Self::new(settings.variations.org_policy_status, message).guessed()
    }

    /// The request reached a location that does not hold what it is about.
    pub fn misrouted(wanted: &str, reached: &str) -> Self {
        let message = format!(
            "The request concerns location '{wanted}' but was sent to location '{reached}'. Either Cloud KMS \
             is not available in '{wanted}' or the request was misrouted."
        );
        let reason = "KMS_RESOURCE_NOT_FOUND_IN_LOCATION";
        Self::new(Code::NotFound, message).reason(reason, "cloudkms.googleapis.com", json!({}))
    }

    pub fn with_http_status(self, http_status: u16) -> Self {
        Self { http_status, ..self }
    }

    /// Marks an error whose real message and details are not known.
    pub fn guessed(self) -> Self {
        Self { wording_is_guessed: true, ..self }
    }

    pub fn violation(mut self, kind: &str, subject: &str) -> Self {
        self.details.push(json!({
            "@type": "type.googleapis.com/google.rpc.PreconditionFailure",
            "violations": [{ "type": kind, "subject": subject }],
        }));
        self
    }

    pub fn retry_after(mut self, delay: &str) -> Self {
        self.details.push(json!({"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay}));
        self
    }

    pub fn reason(mut self, reason: &str, domain: &str, metadata: Value) -> Self {
        self.details.push(json!({
            "@type": "type.googleapis.com/google.rpc.ErrorInfo",
            "reason": reason,
            "domain": domain,
            "metadata": metadata,
        }));
        self
    }

    /// The error as it is told under these settings.
    pub fn under(self, settings: &Settings) -> Self {
        if self.wording_is_guessed && settings.variations.opaque_errors {
            return Self { message: "The request was refused.".to_owned(), details: Vec::new(), ..self };
        }
        self
    }

    pub fn response(self) -> Response {
        let mut error = json!({ "code": self.http_status, "message": self.message, "status": self.code });
        if !self.details.is_empty() {
            error["details"] = self.details.into();
        }
        json_response(self.http_status, &json!({ "error": error }))
    }
}

impl From<aws_lc_rs::error::Unspecified> for Error {
    fn from(_: aws_lc_rs::error::Unspecified) -> Self {
        Self::internal()
    }
}

pub(super) fn not_updatable(path: &str) -> Error {
    Error::invalid(format!("The path '{path}' in update_mask is not that of a field that can be updated."))
        .guessed()
}

/// Fails with INVALID_ARGUMENT unless the condition holds.
pub(super) fn require(condition: bool, message: impl Into<String>) -> Result<()> {
    if condition { Ok(()) } else { Err(Error::invalid(message)) }
}
