//! A request to Resource Manager or to a vault, and its reply.

use std::fmt::Display;

use http::{HeaderMap, Method, StatusCode};
use steady_core::error::{Error, Result};
use steady_core::net::{Effect, Page, Response, json_of};
use url::Url;

use super::ResourceId;
use super::document::Document;
use super::formats::Guid;

const VAULT_API_VERSION: &str = "7.4";

#[derive(Clone)]
pub struct AzureCall {
    pub method: Method,
    pub subscription: Guid,
    /// The vault that answers, if Resource Manager does not.
    pub vault: Option<ResourceId>,
    pub path: String,
    query: Vec<(&'static str, String)>,
    /// A URL from an earlier reply, which stands in for the path and the query.
    link: Option<String>,
    pub body: Option<Document>,
    /// What a reply must have, to be the API's.
    pub required: Option<&'static str>,
    /// Whether a 400 is news about an operation, and so a reply like any other.
    pub polls: bool,
    /// Completes "cannot ...".
    pub action: String,
}

impl AzureCall {
    /// A GET from Resource Manager. `path` is made of parsed names.
    pub fn arm(subscription: &Guid, path: impl Display, api_version: &str, action: impl Display) -> Self {
        Self {
            method: Method::GET,
            subscription: subscription.clone(),
            vault: None,
            path: path.to_string(),
            query: vec![("api-version", api_version.into())],
            link: None,
            body: None,
            required: None,
            polls: false,
            action: action.to_string(),
        }
    }

    /// A GET of a resource. `verb` is for messages.
    pub fn about(id: &ResourceId, verb: &str) -> Self {
        Self::arm(&id.subscription, id, id.kind.api_version, format!("{verb} {id}"))
    }

    /// A GET from a vault.
    pub fn vault(vault: &ResourceId, path: impl Display, action: impl Display) -> Self {
        Self { vault: Some(vault.clone()), ..Self::arm(&vault.subscription, path, VAULT_API_VERSION, action) }
    }

    pub fn method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    pub fn send(self, method: Method, body: Document) -> Self {
        Self { method, body: Some(body), ..self }
    }

    pub fn below(self, rest: impl Display) -> Self {
        Self { path: format!("{}/{rest}", self.path), ..self }
    }

    pub fn query(mut self, name: &'static str, value: Option<impl Display>) -> Self {
        self.query.extend(value.map(|value| (name, value.to_string())));
        self
    }

    pub fn at_link(self, link: Option<String>) -> Self {
        Self { link, ..self }
    }

    pub fn polling(self, link: &str) -> Self {
        Self { link: Some(link.into()), polls: true, ..self }
    }

    pub fn requiring(self, pointer: &'static str) -> Self {
        Self { required: Some(pointer), ..self }
    }

    pub fn effect(&self) -> Effect {
        if self.method == Method::GET { Effect::Read } else { Effect::Write }
    }

    /// Links are signed, so they are sent as they came, and only to the origin that the token is for.
    pub fn url(&self, mut base: Url) -> Result<String> {
        match &self.link {
            Some(link) if Url::parse(link).is_ok_and(|url| url.origin() == base.origin()) => Ok(link.clone()),
            Some(_) => Err(Error::permanent(format!("the reply has a link that leads away from {base}"))),
            None => {
                base.set_path(&self.path);
                base.query_pairs_mut().extend_pairs(&self.query);
                Ok(base.into())
            }
        }
    }
}

#[derive(Default)]
pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Document,
}

impl Reply {
    pub fn page(self) -> Page<Document> {
        Page { items: self.body.items("/value").collect(), next: self.body.optional("/nextLink") }
    }
}

pub fn document(response: &Response) -> Document {
    Document(json_of(response))
}

pub fn garbled(effect: Effect) -> Error {
    effect.garbled("the reply is not what the API sends")
}
