//! The error reply that Resource Manager and Key Vault share.

use std::fmt::Display;

use serde_json::json;

use super::with_header;
use crate::message::{Response, json_response};

pub type Result<T> = std::result::Result<T, Error>;

pub struct Error {
    status: u16,
    code: &'static str,
    message: String,
    inner: Option<&'static str>,
    header: Option<(&'static str, String)>,
}

impl Error {
    pub fn new(status: u16, code: &'static str, message: impl Display) -> Self {
        Self { status, code, message: message.to_string(), inner: None, header: None }
    }

    pub fn inner(self, code: &'static str) -> Self {
        Self { inner: Some(code), ..self }
    }

    pub fn header(self, name: &'static str, value: impl Display) -> Self {
        Self { header: Some((name, value.to_string())), ..self }
    }

    pub fn response(self) -> Response {
        let mut error = json!({ "code": self.code, "message": self.message });
        if let Some(inner) = self.inner {
            error["innererror"] = json!({ "code": inner });
        }
        let response = json_response(self.status, &json!({ "error": error }));
        self.header.into_iter().fold(response, |response, (name, value)| with_header(response, name, value))
    }
}

/// A 400 with this code, unless the rule `holds`.
pub fn require(holds: bool, code: &'static str, message: impl Display) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::new(400, code, message)) }
}
