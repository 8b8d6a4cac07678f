//! The record of the requests received.

use std::collections::BTreeMap;

use bytes::Bytes;
use jiff::Timestamp;
use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::Fault;
use crate::cloud::Description;
use crate::message::{Request, Response, body_as_json};

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct LogEntry {
    /// Counts from 0, and again after the log is cleared.
    pub index: usize,
    pub time: Timestamp,
    /// The API whose route this is, such as `cloudkms` or `oauth2`; empty for an unknown route.
    pub service: &'static str,
    /// For APIs that have one path: the operation, such as `CreateRole`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<String>,
    pub method: String,
    pub host: String,
    /// As sent: percent-encoded, without the query.
    pub path: String,
    pub query: Vec<(String, String)>,
    /// By lower-case name. Of a header that holds credentials, only the scheme is kept.
    pub headers: BTreeMap<String, String>,
    /// The JSON body, a form as an object, any other body as a string, or null.
    pub body: Value,
    /// Whether the route changes resources, whether or not this request did.
    pub write: bool,
    pub token_call: bool,
    /// Whom the request's token was issued to.
    pub principal: Option<String>,
    pub fault: Option<Fault>,
    /// `None` while there is no reply, and if there never is one.
    pub status: Option<u16>,
    /// The reply's body, before any truncation.
    #[serde(serialize_with = "as_json")]
    pub reply: Bytes,
}

fn as_json<S: Serializer>(body: &Bytes, serializer: S) -> Result<S::Ok, S::Error> {
    body_as_json(body).serialize(serializer)
}

impl LogEntry {
    pub(crate) fn new(index: usize, time: Timestamp, request: &Request, description: &Description) -> Self {
        let headers = request.headers.iter().map(|(name, value)| {
            let mut value = String::from_utf8_lossy(value.as_bytes()).into_owned();
            if name.as_str().ends_with("authorization") || name == crate::message::VCENTER_SESSION {
                value.truncate(value.find(' ').unwrap_or(0));
            }
            (name.to_string(), value)
        });
        Self {
            index,
            time,
            service: description.service,
            action: description.action.clone(),
            method: request.method.to_string(),
            host: request.host.clone(),
            path: request.path.clone(),
            query: request.query.clone(),
            headers: headers.collect(),
            body: request.form().map_or_else(|| body_as_json(&request.body), Value::from_iter),
            write: description.write,
            token_call: description.token_call,
            principal: description.principal.clone(),
            fault: None,
            status: None,
            reply: Bytes::new(),
        }
    }

    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.query.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(&name.to_ascii_lowercase()).map(String::as_str)
    }

    pub(crate) fn record_reply(&mut self, response: &Response) {
        self.status = Some(response.status().as_u16());
        self.reply = response.body().clone();
    }
}

#[derive(Default)]
pub(crate) struct Log {
    pub entries: Vec<LogEntry>,
    /// How often the log was cleared: a request from before must not write into a newer entry.
    pub generation: u64,
    pub in_flight: usize,
    pub peak_in_flight: usize,
}

impl Log {
    pub fn clear(&mut self) {
        self.entries.clear();
        self.generation += 1;
        self.peak_in_flight = self.in_flight;
    }
}
