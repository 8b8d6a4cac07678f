//! Requests and responses as the simulated clouds see them.

use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE, HOST};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use serde_json::Value;

/// The header that carries a token where others use `Authorization`.
pub(crate) const VCENTER_SESSION: &str = "vmware-api-session-id";

pub(crate) type Response = http::Response<Bytes>;

pub(crate) struct Request {
    pub method: Method,
    pub host: String,
    /// Still percent-encoded, so that an escaped `/` stays inside its segment.
    pub path: String,
    pub query: Vec<(String, String)>,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl From<http::Request<Bytes>> for Request {
    fn from(request: http::Request<Bytes>) -> Self {
        let (head, body) = request.into_parts();
        let authority = head.uri.authority().map(http::uri::Authority::as_str);
        Self {
            method: head.method,
            host: authority.or_else(|| head.headers.get(HOST)?.to_str().ok()).unwrap_or_default().to_owned(),
            path: head.uri.path().to_owned(),
            query: pairs(head.uri.query().unwrap_or_default().as_bytes()),
            headers: head.headers,
            body,
        }
    }
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn bearer_token(&self) -> Option<&str> {
        let (scheme, token) = self.header(AUTHORIZATION.as_str())?.split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then_some(token)
    }

    /// The fields of the body, if it is a form.
    pub fn form(&self) -> Option<Vec<(String, String)>> {
        let content_type = self.header(CONTENT_TYPE.as_str())?;
        content_type.starts_with("application/x-www-form-urlencoded").then(|| pairs(&self.body))
    }
}

fn pairs(encoded: &[u8]) -> Vec<(String, String)> {
    url::form_urlencoded::parse(encoded).into_owned().collect()
}

/// Null for no body, the JSON value if it is one, and otherwise the text.
pub(crate) fn body_as_json(body: &[u8]) -> Value {
    if body.is_empty() {
        return Value::Null;
    }
    serde_json::from_slice(body).unwrap_or_else(|_| String::from_utf8_lossy(body).into())
}

pub(crate) fn response(status: u16, content_type: &'static str, body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(body.into());
    *response.status_mut() = StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

pub(crate) const JSON: &str = "application/json; charset=UTF-8";
pub(crate) const HTML: &str = "text/html; charset=UTF-8";

pub(crate) fn json_response(status: u16, body: &Value) -> Response {
    response(status, JSON, body.to_string())
}

/// What a front end serves in place of the API behind it.
pub(crate) fn error_page(status: StatusCode) -> Response {
    let page =
        format!("<!DOCTYPE html>\n<html lang=en><title>Error {status}</title><p>{status}</p></html>\n");
    response(status.as_u16(), HTML, page)
}
