//! One call to vCenter, and its form in each of the two dialects.

use std::fmt::Display;
use std::time::Duration;

use bytes::Bytes;
use http::Method;
use http::header::{ACCEPT, CONTENT_TYPE};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};
use steady_core::error::{Error, Result};
use steady_core::net::{Effect, Request};
use steady_core::ownership::random_bytes;
use steady_core::typed;

use super::formats::VcenterAddress;
use crate::types::vsphere::Dialect;

/// The IDs of update sessions hold a colon.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b':');

#[derive(Clone)]
pub struct VcenterCall {
    method: Method,
    /// Empty for a call that is known on `/rest` only.
    api: String,
    /// `None` for a call that has one form only.
    rest: Option<String>,
    /// `None` if both dialects have the same.
    rest_method: Option<Method>,
    /// As `/api` and as `/rest` take it. Null is none.
    body: (Json, Json),
    client_token: Option<String>,
    /// Whether a reply without a body is a whole reply.
    may_be_empty: bool,
    pub effect: Effect,
    /// How long vCenter may work on it before answering, if longer than on others.
    pub duration: Duration,
    /// Completes "cannot ...".
    pub action: String,
}

fn escaped(text: impl Display) -> String {
    utf8_percent_encode(&text.to_string(), ESCAPED).to_string()
}

impl VcenterCall {
    fn new(method: Method, api: String, rest: Option<String>, action: impl Display) -> Self {
        let effect = if method == Method::GET { Effect::Read } else { Effect::Write };
        let (may_be_empty, action) = (effect == Effect::Write, action.to_string());
        Self {
            method,
            api,
            rest,
            rest_method: None,
            body: Default::default(),
            client_token: None,
            may_be_empty,
            effect,
            duration: Duration::ZERO,
            action,
        }
    }

    /// A content library call. `route` is that of `/api`, with `{}` for the ID.
    pub fn content(method: Method, route: &str, action: impl Display) -> Self {
        let rest = route.replace("/{}", "/id:{}").replace("?action=", "?~action=");
        Self::new(method, format!("/api/content/{route}"), None, action).on_rest(&rest)
    }

    pub fn inventory(kind: &str, filters: &[(&str, Option<&str>)], action: impl Display) -> Self {
        let path = |root: &str, prefix: &str| {
            let pairs = filters
                .iter()
                .filter_map(|(name, value)| Some(format!("{prefix}{name}={}", escaped((*value)?))));
            format!("/{root}/vcenter/{kind}?{}", pairs.collect::<Vec<_>>().join("&"))
                .trim_end_matches('?')
                .into()
        };
        Self::new(Method::GET, path("api", ""), Some(path("rest", "filter.")), action)
    }

    /// POST logs in, and DELETE out.
    pub fn login(method: Method, action: impl Display) -> Self {
        let (api, rest) = ("/api/session".into(), "/rest/com/vmware/cis/session".into());
        Self {
            may_be_empty: method == Method::DELETE,
            ..Self::new(method, api, Some(rest), action).harmless()
        }
    }

    /// Saves a virtual machine as an OVF package.
    pub fn capture(arguments: Json, duration: Duration, action: impl Display) -> Result<Self> {
        let (api, rest) = ("/api/vcenter/ovf/library-item", "/rest/com/vmware/vcenter/ovf/library-item");
        let call = Self::new(Method::POST, api.into(), Some(rest.into()), action);
        Self { body: (arguments.clone(), arguments), duration, ..call }.with_client_token()
    }

    /// A search in the Virtual Infrastructure JSON API, which takes the REST API's login.
    pub fn search_index(method: &str, arguments: Json, action: impl Display) -> Self {
        let path = format!("/sdk/vim25/8.0.1.0/SearchIndex/SearchIndex/{method}");
        let call = Self::new(Method::POST, path, None, action).harmless();
        Self { body: (arguments, Json::Null), ..call }
    }

    /// For a `/rest` route that does not follow from the other.
    pub fn on_rest(self, route: &str) -> Self {
        Self { rest: Some(format!("/rest/com/vmware/content/{route}")), ..self }
    }

    pub fn only_on_rest(self) -> Self {
        Self { api: String::new(), ..self }
    }

    pub fn id(self, id: impl Display) -> Self {
        let id = escaped(id);
        Self { api: self.api.replace("{}", &id), rest: self.rest.map(|rest| rest.replace("{}", &id)), ..self }
    }

    /// `/rest` wraps it in `key`. Nulls are left out.
    pub fn body(self, key: &'static str, mut body: Json) -> Self {
        prune(&mut body);
        Self { body: (body.clone(), json!({ key: body })), ..self }
    }

    /// `/api` has a file's name at the end of the path, and `/rest` has it posted.
    pub fn of_file(self, name: &str) -> Self {
        let (api, body) = (format!("{}/{}", self.api, escaped(name)), json!({ "file_name": name }));
        Self { api, rest_method: Some(Method::POST), body: (Json::Null, body), ..self }
    }

    pub fn creating(self, spec: Json) -> Result<Self> {
        self.body("create_spec", spec).with_client_token()
    }

    /// By the token, vCenter recognises a repeat and gives the first result again.
    fn with_client_token(self) -> Result<Self> {
        let token = uuid::Builder::from_random_bytes(random_bytes()?).into_uuid().to_string();
        Ok(Self { client_token: Some(token), may_be_empty: false, ..self })
    }

    pub fn searching(self, spec: Json) -> Self {
        Self { may_be_empty: false, ..self.body("spec", spec).harmless() }
    }

    /// Both dialects wrap what is probed in `key`.
    pub fn probing(self, key: &'static str, server: Json) -> Self {
        let mut call = self.body(key, server).harmless();
        (call.body.0, call.may_be_empty) = (call.body.1.clone(), false);
        call
    }

    /// The same call, under the same client token, with a change to what [`Self::body`] was given.
    pub fn amended(&self, change: impl Fn(&mut Json)) -> Self {
        let mut call = self.clone();
        let (bare, wrapped) = &mut call.body;
        wrapped.as_object_mut().into_iter().flat_map(|it| it.values_mut()).chain([bare]).for_each(change);
        call
    }

    /// A POST that changes nothing.
    pub fn harmless(self) -> Self {
        Self { effect: Effect::Read, ..self }
    }

    fn rest_path(&self, dialect: &Dialect) -> Option<&String> {
        self.rest.as_ref().filter(|_| *dialect == Dialect::Rest || self.api.is_empty())
    }

    pub fn request(&self, server: &VcenterAddress, dialect: &Dialect) -> Result<Request> {
        let rest_path = self.rest_path(dialect);
        let mut request = http::Request::builder()
            .method(rest_path.and(self.rest_method.as_ref()).unwrap_or(&self.method))
            .uri(format!("{server}{}", rest_path.unwrap_or(&self.api)))
            .header(ACCEPT, "application/json");
        let (api_body, rest_body) = &self.body;
        let mut body = rest_path.map_or(api_body, |_| rest_body).clone();
        if body.is_null() {
            return request.body(Bytes::new()).map_err(Error::permanent);
        }
        match &self.client_token {
            Some(token) if rest_path.is_some() => body["client_token"] = json!(token),
            // The header's name changed between releases.
            Some(token) => request = request.header("client_token", token).header("client-token", token),
            None => {}
        }
        request
            .header(CONTENT_TYPE, "application/json")
            .body(body.to_string().into())
            .map_err(Error::permanent)
    }

    /// `None` if the reply is not the API's.
    pub fn result<T: DeserializeOwned>(&self, reply: &[u8], dialect: &Dialect) -> Option<T> {
        let json = match serde_json::from_slice::<Json>(reply) {
            Ok(mut json) if self.rest_path(dialect).is_some() => {
                json.get_mut("value").map(Json::take).or(self.may_be_empty.then_some(Json::Null))?
            }
            Ok(json) => json,
            Err(_) => (self.may_be_empty && reply.trim_ascii().is_empty()).then_some(Json::Null)?,
        };
        typed::read(&json).ok()
    }
}

fn prune(json: &mut Json) {
    if let Some(members) = json.as_object_mut() {
        members.retain(|_, value| !value.is_null());
        members.values_mut().for_each(prune);
    }
}
