//! One call to vCenter, and its form in each of the two dialects.

use std::fmt::Display;

use aws_lc_rs::rand;
use bytes::Bytes;
use http::Method;
use http::header::{ACCEPT, CONTENT_TYPE};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use super::formats::VcenterAddress;
use crate::error::{Error, Result};
use crate::net::{Effect, Request};
use crate::types::vsphere::Dialect;

/// The IDs of update sessions hold a colon.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b':');

pub struct Call {
    method: Method,
    api: String,
    rest: String,
    /// With the key that `/rest` wraps it in.
    body: Option<(&'static str, Json)>,
    client_token: Option<String>,
    /// Whether a reply without a body is a whole reply.
    may_be_empty: bool,
    pub effect: Effect,
    /// Completes "cannot ...".
    pub action: String,
}

fn escaped(text: impl Display) -> String {
    utf8_percent_encode(&text.to_string(), ESCAPED).to_string()
}

impl Call {
    fn new(method: Method, api: String, rest: String, action: impl Display) -> Self {
        let effect = if method == Method::GET { Effect::Read } else { Effect::Write };
        let (may_be_empty, action) = (effect == Effect::Write, action.to_string());
        Self { method, api, rest, body: None, client_token: None, may_be_empty, effect, action }
    }

    /// A content library call. `route` is that of `/api`, with `{}` for the ID.
    pub fn content(method: Method, route: &str, action: impl Display) -> Self {
        let rest = route.replace("/{}", "/id:{}").replace("?action=", "?~action=");
        Self::new(method, format!("/api/content/{route}"), String::new(), action).on_rest(&rest)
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
        Self::new(Method::GET, path("api", ""), path("rest", "filter."), action)
    }

    pub fn login(action: impl Display) -> Self {
        let (api, rest) = ("/api/session".into(), "/rest/com/vmware/cis/session".into());
        Self { effect: Effect::Read, may_be_empty: false, ..Self::new(Method::POST, api, rest, action) }
    }

    /// For a `/rest` route that does not follow from the other.
    pub fn on_rest(self, route: &str) -> Self {
        Self { rest: format!("/rest/com/vmware/content/{route}"), ..self }
    }

    pub fn id(self, id: impl Display) -> Self {
        let id = escaped(id);
        Self { api: self.api.replace("{}", &id), rest: self.rest.replace("{}", &id), ..self }
    }

    /// Nulls are left out.
    pub fn body(self, key: &'static str, mut body: Json) -> Self {
        prune(&mut body);
        Self { body: Some((key, body)), ..self }
    }

    /// A create, with a token by which vCenter recognises a repeat.
    pub fn creating(self, spec: Json) -> Result<Self> {
        let mut random = [0; 16];
        rand::fill(&mut random).map_err(|_| Error::permanent("the system gave no random numbers"))?;
        let token = uuid::Builder::from_random_bytes(random).into_uuid().to_string();
        Ok(Self { client_token: Some(token), may_be_empty: false, ..self.body("create_spec", spec) })
    }

    pub fn searching(self, spec: Json) -> Self {
        Self { may_be_empty: false, ..self.body("spec", spec).harmless() }
    }

    /// A POST that changes nothing.
    pub fn harmless(self) -> Self {
        Self { effect: Effect::Read, ..self }
    }

    pub fn request(&self, server: &VcenterAddress, dialect: &Dialect) -> Result<Request> {
        let path = if *dialect == Dialect::Rest { &self.rest } else { &self.api };
        let mut request = http::Request::builder()
            .method(&self.method)
            .uri(format!("{server}{path}"))
            .header(ACCEPT, "application/json");
        let Some((key, spec)) = &self.body else {
            return request.body(Bytes::new()).map_err(Error::permanent);
        };
        let mut body = spec.clone();
        if *dialect == Dialect::Rest {
            body = json!({ *key: spec, "client_token": self.client_token });
            prune(&mut body);
        } else if let Some(token) = &self.client_token {
            // The header's name changed between releases.
            request = request.header("client_token", token).header("client-token", token);
        }
        request
            .header(CONTENT_TYPE, "application/json")
            .body(body.to_string().into())
            .map_err(Error::permanent)
    }

    /// `None` if the reply is not the API's.
    pub fn result<T: DeserializeOwned>(&self, reply: &[u8], dialect: &Dialect) -> Option<T> {
        let json = match serde_json::from_slice::<Json>(reply) {
            Ok(mut json) if *dialect == Dialect::Rest => {
                json.get_mut("value").map(Json::take).or(self.may_be_empty.then_some(Json::Null))?
            }
            Ok(json) => json,
            Err(_) => (self.may_be_empty && reply.trim_ascii().is_empty()).then_some(Json::Null)?,
        };
        serde_json::from_value(json).ok()
    }
}

fn prune(json: &mut Json) {
    if let Some(members) = json.as_object_mut() {
        members.retain(|_, value| !value.is_null());
        members.values_mut().for_each(prune);
    }
}
