//! Calls to Resource Manager and to vaults.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use http::header::{ACCEPT, AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE};
use http::{HeaderMap, Method, StatusCode};
use secrecy::ExposeSecret;
use tokio::sync::OnceCell;
use url::Url;

use super::auth::Credentials;
use super::cloud::{Audience, Cloud};
use super::document::Document;
use super::errors::{self, UNANSWERED};
use super::formats::{GroupName, Guid};
use super::keyvault::Vaults;
use super::{ResourceId, quotas};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::net::{Effect, Network, Pacer, Page, Response, retry, sensitive};
use crate::resource::Api;
use crate::run::{Run, Service};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(120);
const VAULT_API_VERSION: &str = "7.4";

/// How long unreadable replies may come before they are put down to something other than the API.
const GARBLED_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Call {
    method: Method,
    subscription: Guid,
    /// The vault that answers, if Resource Manager does not.
    vault: Option<ResourceId>,
    path: String,
    query: Vec<(&'static str, String)>,
    /// A URL from an earlier reply, which stands in for the path and the query.
    link: Option<String>,
    body: Option<Document>,
    /// What a reply must have, to be the API's.
    required: Option<&'static str>,
    /// Completes "cannot ...".
    action: String,
}

impl Call {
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

    pub fn requiring(self, pointer: &'static str) -> Self {
        Self { required: Some(pointer), ..self }
    }

    fn effect(&self) -> Effect {
        if self.method == Method::GET { Effect::Read } else { Effect::Write }
    }

    /// Links are signed, so they are sent as they came, and only to the origin that the token is for.
    fn url(&self, mut base: Url) -> Result<String> {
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
    let body = response.body();
    Document(
        serde_json::from_slice(body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body)).unwrap_or_default(),
    )
}

/// The reply itself is not quoted, because it may hold a secret.
pub fn garbled(effect: Effect) -> Error {
    Error::new(effect.unclear(), "the reply is not what the API sends").with_patience(GARBLED_PATIENCE)
}

pub struct Azure {
    pub(super) network: Arc<Network>,
    pub(super) credentials: Credentials,
    pub(super) vaults: Vaults,
    pacer: Arc<Pacer>,
    environment: Option<String>,
    metadata_host: Option<String>,
    cloud: OnceCell<Cloud>,
}

impl Service for Azure {
    fn start(run: &Run) -> Result<Self> {
        Ok(Self {
            network: run.service()?,
            credentials: Credentials::new(run)?,
            vaults: Vaults::default(),
            pacer: run.service()?,
            environment: run.settings.azure_environment.clone(),
            metadata_host: run.settings.azure_metadata_host.clone(),
            cloud: OnceCell::new(),
        })
    }
}

impl Api for Azure {
    /// An ID names its subscription, so only another cloud could take it for a missing one.
    async fn account(&self, cx: &Context) -> Result<String> {
        Ok(self.cloud(cx).await?.arm.authority().into())
    }
}

impl Azure {
    pub(super) async fn cloud(&self, cx: &Context) -> Result<&Cloud> {
        let find = async || match &self.metadata_host {
            Some(host) => Cloud::discover(cx, &self.credentials.issuer, host).await,
            None => Cloud::named(self.environment.as_deref()),
        };
        cx.until_stopped(self.cloud.get_or_try_init(find)).await?
    }

    /// A group in the provider's subscription.
    pub(super) async fn group(&self, cx: &Context, name: &GroupName) -> Result<ResourceId> {
        Ok(ResourceId::group(self.credentials.subscription(cx).await?, name))
    }

    /// Makes a call that is safe to repeat.
    pub(super) async fn call(&self, cx: &Context, call: &Call) -> Result<Reply> {
        retry(cx, || self.attempt(cx, call)).await
    }

    /// Sends a call once.
    pub(super) async fn attempt(&self, cx: &Context, call: &Call) -> Result<Reply> {
        self.exchange(cx, call).await.map_err(|error| error.during(format!("cannot {}", call.action)))
    }

    async fn exchange(&self, cx: &Context, call: &Call) -> Result<Reply> {
        let (cloud, Call { subscription, method, path, .. }) = (self.cloud(cx).await?, call);
        let (audience, base, scope, quotas) = match &call.vault {
            Some(vault) => {
                let base = cloud.vault(&vault.name())?;
                let host = base.authority().to_owned();
                let quotas = quotas::vault(subscription, &host, method, path);
                (Audience::Vaults, base, host, quotas)
            }
            None => {
                let scope = format!("subscription {subscription}");
                (Audience::Arm, cloud.arm.clone(), scope, quotas::arm(subscription, method, path))
            }
        };
        let url = call.url(base)?;

        // Calls that were admitted and then waited for a token would all leave at once.
        self.credentials.token(cx, cloud, audience).await?;
        let pass = self.pacer.admit(cx, &scope, &quotas).await?;
        let token = self.credentials.token(cx, cloud, audience).await?;

        let body = call.body.as_ref().map(|body| body.0.to_string()).unwrap_or_default();
        let mut request = http::Request::builder()
            .method(method)
            .uri(url)
            .header(AUTHORIZATION, sensitive(format!("Bearer {}", token.expose_secret()))?)
            .header(ACCEPT, "application/json");
        if call.effect() == Effect::Write {
            // Azure answers 411 to a POST that does not say that it is empty.
            request = request.header(CONTENT_TYPE, "application/json").header(CONTENT_LENGTH, body.len());
        }
        let request = request.body(body.into()).map_err(Error::permanent)?;
        let response = self.network.send(cx, request, call.effect(), REQUEST_TIMEOUT).await;
        let response = response.map_err(|error| Error { code: Some(UNANSWERED.into()), ..error })?;

        for (quota, left) in quotas.iter().zip(quotas::remaining(method, response.headers())) {
            left.into_iter().for_each(|left| pass.remaining(quota, left));
        }
        let (status, body) = (response.status(), document(&response));
        let failure = || errors::classify(&response, &body, call.effect());
        if status == StatusCode::TOO_MANY_REQUESTS {
            pass.throttled(failure().retry_after);
            return Err(failure());
        }
        pass.answered();
        if status == StatusCode::UNAUTHORIZED {
            return Err(self.credentials.refused(audience, &token, failure()));
        }
        self.credentials.accepted(audience);
        match call.required {
            _ if !status.is_success() => Err(failure()),
            Some(pointer) if !body.has(pointer) => Err(garbled(call.effect())),
            _ => Ok(Reply { status, headers: response.into_parts().0.headers, body }),
        }
    }
}
