//! Between AWS's wire and the form of a recording, where an action is named like `iam:GetRole` and
//! bodies are as botocore parses them.

use bytes::Bytes;
use serde_json::{Value, json};

use super::aws::Admin;
use crate::aws::{is_write, operation};
use crate::message::body_as_json;

impl Admin<'_> {
    /// A request's action and parameters. `None` if it is no call to AWS.
    pub fn parse_request(&self, request: &http::Request<Bytes>) -> Option<(String, Result<Value, String>)> {
        let (service, action) = operation(&request.clone().into())?;
        let action = format!("{service}:{action}");
        let params =
            self.translate("parse request", &action, 0, String::from_utf8_lossy(request.body()).into());
        Some((action, params))
    }

    /// A refusal is under `Error`.
    pub fn parse_reply(&self, action: &str, status: u16, body: &[u8]) -> Result<Value, String> {
        self.translate("parse reply", action, status, String::from_utf8_lossy(body).into())
    }

    /// The body that AWS sends for a parsed reply, unless that does not fit botocore's model.
    pub fn write_reply(&self, action: &str, status: u16, parsed: &Value) -> Result<Bytes, String> {
        let parsed = if parsed.is_object() { parsed.clone() } else { json!({}) };
        let written = self.translate("write reply", action, status, parsed)?;
        Ok(written["body"].as_str().unwrap_or_default().to_owned().into())
    }

    /// Like [`Self::call`], in this form, with the status.
    pub fn call_as_recorded(&self, action: &str, params: &Value) -> (u16, Value) {
        let write = is_write(action.rsplit(':').next().unwrap_or_default());
        let reply = self.send(
            json!({"ask": "recorded", "write": write, "action": action, "params": params, "region": self.region}),
        );
        (reply.status().as_u16(), body_as_json(reply.body()))
    }

    fn translate(&self, what: &str, action: &str, status: u16, body: Value) -> Result<Value, String> {
        self.ask(json!({"ask": "bridge", "what": what, "action": action, "status": status, "body": body}))
            .map_err(|problem| problem.as_str().map_or_else(|| problem.to_string(), String::from))
    }
}
