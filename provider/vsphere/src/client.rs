//! Calls to vCenter, under one login for the whole run.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use futures_util::Stream;
use http::header::{AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE};
use http::{HeaderValue, Method, StatusCode};
use serde::de::DeserializeOwned;
use steady_core::context::Context;
use steady_core::error::{Error, Result};
use steady_core::net::{
    Effect, Issued, Network, Request, Response, TokenCache, Unverified, basic_login, retry, sensitive,
};
use steady_core::resource::Api;
use steady_core::run::{Run, Service};
use url::{Position, Url};

use super::call::VcenterCall;
use super::errors::classify;
use super::formats::VcenterAddress;
use crate::types::Settings;
use crate::types::vsphere::Dialect;

const TOKEN_HEADER: &str = "vmware-api-session-id";
const DEFAULT_TIMEOUT: Duration = Duration::from_mins(5);

/// Enough for vCenter to restart. An import's own deadline is hours away.
const PATIENCE: Duration = Duration::from_mins(15);

pub struct Vcenter {
    pub(super) server: VcenterAddress,
    pub(super) user: String,
    /// How long vCenter may be silent.
    pub(super) timeout: Duration,
    password: HeaderValue,
    pub(super) unverified: bool,
    dialect: Option<Dialect>,
    network: Arc<Network>,
    logins: TokenCache<Login>,
    /// A refused password is not tried again, because that locks the account.
    refusal: OnceLock<Error>,
}

pub(super) struct Login {
    token: String,
    pub dialect: Dialect,
}

impl Service for Vcenter {
    fn start(run: &Run) -> Result<Self> {
        let settings = run.settings::<Settings>()?;
        let missing = |setting, variable| {
            Error::permanent(format!("`{setting}` is not set"))
                .advise(format!("Run `pulumi config set steady:{setting}`, or set {variable}."))
        };
        let server =
            settings.vsphere_server.clone().ok_or_else(|| missing("vsphereServer", "VSPHERE_SERVER"))?;
        let user = settings.vsphere_user.clone().ok_or_else(|| missing("vsphereUser", "VSPHERE_USER"))?;
        let password = settings
            .vsphere_password
            .as_ref()
            .ok_or_else(|| missing("vspherePassword", "VSPHERE_PASSWORD"))?;
        let timeout = match settings.vsphere_api_timeout.map(u16::try_from) {
            None => DEFAULT_TIMEOUT,
            Some(Ok(minutes @ 1..)) => Duration::from_mins(minutes.into()),
            Some(_) => return Err(Error::permanent("`vsphereApiTimeout` must be from 1 to 65535 minutes")),
        };
        Ok(Self {
            password: basic_login(user.as_bytes(), password.as_bytes())?,
            server,
            user,
            timeout,
            unverified: settings.vsphere_allow_unverified_ssl == Some(true),
            dialect: settings.vsphere_dialect.clone(),
            network: run.service()?,
            logins: TokenCache::new(run.platform.clock.clone()),
            refusal: OnceLock::new(),
        })
    }

    async fn stop(&self, cx: &Context) {
        if let Some(login) = self.logins.live() {
            self.log_out(cx, &login).await;
        }
    }
}

impl Api for Vcenter {
    type Settings = Settings;

    async fn account(&self, _cx: &Context) -> Result<String> {
        Ok(format!("vCenter {}", self.server.0.authority()))
    }
}

impl Vcenter {
    /// Makes a call that is safe to repeat.
    pub(super) async fn call<T: DeserializeOwned>(&self, cx: &Context, call: VcenterCall) -> Result<T> {
        retry(cx, || self.attempt(cx, &call)).await
    }

    /// vcsim gives null for an empty list.
    pub(super) async fn list<T: DeserializeOwned>(&self, cx: &Context, call: VcenterCall) -> Result<Vec<T>> {
        Ok(self.call::<Option<_>>(cx, call).await?.unwrap_or_default())
    }

    /// Sends a call once.
    pub(super) async fn attempt<T: DeserializeOwned>(&self, cx: &Context, call: &VcenterCall) -> Result<T> {
        let login = self.login(cx).await?;
        let exchange = async {
            let response = self.send(cx, call, &login).await?;
            parse(call, &self.judge(response, &login, call.effect)?, &login.dialect)
        };
        exchange.await.map_err(|error| failed(call, error))
    }

    /// Sends a file once. Whatever host `address` names, it goes to the configured one: vCenter
    /// may call itself by a name that only it can resolve, and the token is for no one else.
    pub(super) async fn upload(
        &self,
        cx: &Context,
        address: &str,
        length: u64,
        content: impl Stream<Item = Result<Bytes>> + Send,
    ) -> Result<()> {
        let address: Url =
            self.server.0.join(address).map_err(|_| Error::permanent("vCenter gave no upload address"))?;
        let request = http::Request::put(format!(
            "{}{}",
            self.server,
            &address[Position::BeforePath..Position::AfterQuery]
        ))
        .header(CONTENT_TYPE, "application/octet-stream")
        .header(CONTENT_LENGTH, length);
        let login = self.login(cx).await?;
        let request = self.signed(request.body(Bytes::new()).map_err(Error::permanent)?, &login)?;
        let response = self.network.upload(cx, request, content, self.timeout).await?;
        self.judge(response, &login, Effect::Write).map(drop).map_err(|error| error.or_patience(PATIENCE))
    }

    /// Tries the password once.
    pub(super) async fn log_in(&self, cx: &Context) -> Result<Login> {
        if let Some(refusal) = self.refusal.get() {
            return Err(refusal.clone());
        }
        let call = VcenterCall::login(
            Method::POST,
            format!("log in to {} as {}", self.server.0.authority(), self.user),
        );
        let send = |dialect: Dialect| {
            let request = call.request(&self.server, &dialect);
            async move {
                let mut request = self.secured(request?);
                request.headers_mut().insert(AUTHORIZATION, self.password.clone());
                Ok::<_, Error>((self.network.send(cx, request, Effect::Read, self.timeout).await?, dialect))
            }
        };
        let failed = |error| failed(&call, error);
        let (mut response, mut dialect) =
            send(self.dialect.clone().unwrap_or(Dialect::Api)).await.map_err(failed)?;
        if response.status() == StatusCode::NOT_FOUND && self.dialect.is_none() {
            (response, dialect) = send(Dialect::Rest).await.map_err(failed)?;
        }
        match response.status() {
            status if status.is_success() => {
                Ok(Login { token: parse(&call, &response, &dialect).map_err(failed)?, dialect })
            }
            StatusCode::UNAUTHORIZED => {
                let refusal = failed(Error::permanent("vCenter refused the user or the password (HTTP 401)"));
                Err(self
                    .refusal
                    .get_or_init(|| refusal.advise("Check `vsphereUser` and `vspherePassword`."))
                    .clone())
            }
            // The caller must not take this for news of its own object.
            StatusCode::NOT_FOUND => Err(failed(Error::permanent(classify(&response, Effect::Read)))),
            _ => Err(failed(classify(&response, Effect::Read))),
        }
    }

    /// vCenter has room for a few thousand logins in all. If this fails, it ends this one when idle.
    pub(super) async fn log_out(&self, cx: &Context, login: &Login) {
        let _ = self.send(cx, &VcenterCall::login(Method::DELETE, "log out"), login).await;
    }

    async fn send(&self, cx: &Context, call: &VcenterCall, login: &Login) -> Result<Response> {
        let request = self.signed(call.request(&self.server, &login.dialect)?, login)?;
        self.network.send(cx, request, call.effect, self.timeout.max(call.duration)).await
    }

    async fn login(&self, cx: &Context) -> Result<Arc<Login>> {
        let fetch = || async { Ok(Issued { token: self.log_in(cx).await?, lifetime: None }) };
        let login = self.logins.get(cx, fetch).await?;
        cx.report.conceal([&login.token]);
        Ok(login)
    }

    fn signed(&self, mut request: Request, login: &Login) -> Result<Request> {
        request.headers_mut().insert(TOKEN_HEADER, sensitive(login.token.clone())?);
        Ok(self.secured(request))
    }

    fn secured(&self, mut request: Request) -> Request {
        if self.unverified {
            request.extensions_mut().insert(Unverified);
        }
        request
    }

    fn judge(&self, response: Response, login: &Arc<Login>, effect: Effect) -> Result<Response> {
        if response.status() == StatusCode::UNAUTHORIZED {
            return Err(self.logins.refused(login, classify(&response, effect)));
        }
        self.logins.accepted();
        if response.status().is_success() { Ok(response) } else { Err(classify(&response, effect)) }
    }
}

fn parse<T: DeserializeOwned>(call: &VcenterCall, response: &Response, dialect: &Dialect) -> Result<T> {
    call.result(response.body(), dialect)
        .ok_or_else(|| call.effect.garbled("the reply is not what the API sends"))
}

fn failed(call: &VcenterCall, error: Error) -> Error {
    error.or_patience(PATIENCE).during(format!("cannot {}", call.action))
}
