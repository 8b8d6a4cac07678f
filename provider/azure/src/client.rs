//! Sends calls: paced, with a live token, and their failures sorted.

use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE};
use secrecy::ExposeSecret;
use steady_core::context::Context;
use steady_core::error::{Error, Result};
use steady_core::jwt;
use steady_core::net::{Effect, Network, Pacer, retry, sensitive};
use steady_core::resource::{Api, Designation};
use steady_core::run::{Run, Service};
use steady_core::sync::Extensions;
use steady_core::value::Properties;
use tokio::sync::OnceCell;

use super::auth::Credentials;
use super::call::{AzureCall, Reply, document, garbled};
use super::cloud::{Audience, Cloud};
use super::document::Document;
use super::errors::{self, UNANSWERED};
use super::formats::GroupName;
use super::recent::Recent;
use super::scope::Scope;
use super::{ResourceId, quotas};
use crate::types::Settings;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(120);

pub struct Azure {
    pub(super) network: Arc<Network>,
    pub(super) credentials: Credentials,
    pub(super) extensions: Extensions,
    pub(super) recent: Recent,
    pacer: Arc<Pacer>,
    environment: Option<String>,
    metadata_host: Option<String>,
    cloud: OnceCell<Cloud>,
}

impl Service for Azure {
    fn start(run: &Run) -> Result<Self> {
        let settings = run.settings::<Settings>()?;
        Ok(Self {
            network: run.service()?,
            credentials: Credentials::new(run)?,
            extensions: Extensions::default(),
            recent: Recent::default(),
            pacer: run.service()?,
            environment: settings.azure_environment.clone(),
            metadata_host: settings.azure_metadata_host.clone(),
            cloud: OnceCell::new(),
        })
    }
}

impl Api for Azure {
    type Settings = Settings;

    const ALL_LABELS: Option<&'static str> = Some(super::tags::TAGS.name);

    /// Azure ignores case. The ID of a vault's item may end in a version, and a role has one for each scope.
    fn designation(_token: &str, id: String, _: &Properties) -> Designation {
        let id = id.split('|').next().unwrap_or_default().to_lowercase();
        if let Some((_, role)) = Scope::split(&id, "roleDefinitions") {
            return role.to_string().into();
        }
        let collection =
            ["/secrets/", "/keys/", "/certificates/"].iter().find_map(|it| Some(id.find(it)? + it.len()));
        let name_start = collection.filter(|_| !id.starts_with('/'));
        let version = name_start.and_then(|start| Some(start + id[start..].find('/')?));
        id[..version.unwrap_or(id.len())].to_owned().into()
    }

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

    /// What the access token says of the caller.
    pub(super) async fn claims(&self, cx: &Context) -> Result<Document> {
        let token = self.credentials.token(cx, self.cloud(cx).await?, Audience::Arm).await?;
        Ok(Document(jwt::claims(token.expose_secret())))
    }

    /// Makes a call that is safe to repeat.
    pub(super) async fn call(&self, cx: &Context, call: &AzureCall) -> Result<Reply> {
        retry(cx, || self.attempt(cx, call)).await
    }

    /// Sends a call once.
    pub(super) async fn attempt(&self, cx: &Context, call: &AzureCall) -> Result<Reply> {
        let explain =
            |error| self.recent.judge_absence(&call.path, error).during(format!("cannot {}", call.action));
        self.exchange(cx, call).await.map_err(explain)
    }

    async fn exchange(&self, cx: &Context, call: &AzureCall) -> Result<Reply> {
        let (cloud, AzureCall { subscription, method, path, .. }) = (self.cloud(cx).await?, call);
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
        let response = response.map_err(|error| error.with_code(UNANSWERED))?;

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
        let is_verdict = call.polls && status == StatusCode::BAD_REQUEST && body.has("/error/code");
        match call.required {
            _ if !status.is_success() && !is_verdict => Err(failure()),
            Some(pointer) if !body.has(pointer) => Err(garbled(call.effect())),
            _ => Ok(Reply { status, headers: response.into_parts().0.headers, body }),
        }
    }
}
