//! vAPI's standard errors, in the words of each dialect.

use serde_json::{Value, json};

use super::route::Dialect;
use crate::message::{Response, json_response};

pub(super) type Result<T> = std::result::Result<T, Error>;

pub(super) struct Error {
    status: u16,
    kind: &'static str,
    id: &'static str,
    message: String,
}

impl Error {
    pub fn new(status: u16, kind: &'static str, message: impl ToString) -> Self {
        Self { status, kind, id: "com.vmware.vdcs.cls-main.error", message: message.to_string() }
    }

    pub fn with_id(self, id: &'static str) -> Self {
        Self { id, ..self }
    }

    pub fn invalid(message: impl ToString) -> Self {
        Self::new(400, "INVALID_ARGUMENT", message)
    }

    pub fn wrong_state(message: impl ToString) -> Self {
        Self::new(400, "NOT_ALLOWED_IN_CURRENT_STATE", message)
    }

    pub fn wrong_type(message: impl ToString) -> Self {
        Self::new(400, "INVALID_ELEMENT_TYPE", message)
    }

    pub fn not_found(what: &str, id: &str) -> Self {
        Self::new(404, "NOT_FOUND", format!("{what} {id} was not found."))
    }

    pub fn no_route() -> Self {
        Self::new(404, "NOT_FOUND", "No operations were found for this URL.")
            .with_id("com.vmware.vapi.rest.operationsForUrlNotFound")
    }

    pub fn unauthenticated() -> Self {
        Self::new(401, "UNAUTHENTICATED", "Authentication required.")
    }

    pub fn response(&self, dialect: Dialect) -> Response {
        let messages = [message(self.id, &self.message)];
        let body = match dialect {
            Dialect::Api => json!({ "error_type": self.kind, "messages": messages }),
            // As the older servers do, without `error_type`.
            Dialect::Rest => json!({
                "type": format!("com.vmware.vapi.std.errors.{}", self.kind.to_lowercase()),
                "value": { "messages": messages },
            }),
        };
        json_response(self.status, &body)
    }
}

pub(super) fn message(id: &str, text: &str) -> Value {
    json!({ "id": id, "default_message": text, "args": [] })
}
