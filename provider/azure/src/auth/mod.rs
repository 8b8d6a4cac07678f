//! Azure credentials.
//!
//! `azure_identity` cannot honour the settings: it fixes the address and the API version of a machine's
//! identity, which `azureMsiEndpoint` and `azureMsiApiVersion` choose, and needs OpenSSL for
//! certificates. For `az` it would supply one command line, and run that through a shell.

mod assertion;
mod certificate;
mod cli;
mod file;
mod managed;
mod pfx;
mod source;

use std::sync::{Arc, OnceLock};

use secrecy::{ExposeSecret, SecretString};
use steady_core::context::Context;
use steady_core::error::{Error, Result};
use steady_core::issuer::Issuer;
use steady_core::net::{Issued, TokenCache};
use steady_core::run::Run;
use tokio::sync::OnceCell;

use self::source::Source;
use super::cloud::{Audience, Cloud};
use super::formats::Guid;
use crate::types::Settings;

pub struct Credentials {
    pub issuer: Issuer,
    settings: Arc<Settings>,
    source: OnceLock<Result<Source>>,
    subscription: OnceCell<Guid>,
    arm: TokenCache<SecretString>,
    vaults: TokenCache<SecretString>,
}

impl Credentials {
    pub fn new(run: &Run) -> Result<Self> {
        let clock = &run.platform.clock;
        Ok(Self {
            issuer: Issuer::new(run)?,
            settings: run.settings::<Settings>()?,
            source: OnceLock::new(),
            subscription: OnceCell::new(),
            arm: TokenCache::new(clock.clone()),
            vaults: TokenCache::new(clock.clone()),
        })
    }

    pub fn source(&self) -> Result<&Source> {
        let source = self.source.get_or_init(|| Source::choose(&self.settings, &self.issuer.environment));
        source.as_ref().map_err(|error| error.clone().during("cannot use the Azure credentials"))
    }

    pub async fn subscription(&self, cx: &Context) -> Result<Guid> {
        let find = async || {
            let text = match (&self.settings.azure_subscription_id, self.source()) {
                (Some(text), _) => text.clone(),
                (None, Ok(Source::Cli(cli))) => cli.default_subscription(cx, &self.issuer).await?,
                (None, _) => {
                    return Err(Error::permanent("no Azure subscription is set")
                        .advise("Set `azureSubscriptionId` or ARM_SUBSCRIPTION_ID."));
                }
            };
            text.parse().map_err(|problem| Error::permanent(format!("`azureSubscriptionId` {problem}")))
        };
        cx.until_stopped(self.subscription.get_or_try_init(find)).await?.cloned()
    }

    pub async fn token(&self, cx: &Context, cloud: &Cloud, audience: Audience) -> Result<Arc<SecretString>> {
        let token = self.cache(audience).get(cx, || self.fetch(cx, cloud, audience)).await?;
        cx.report.conceal([token.expose_secret()]);
        Ok(token)
    }

    /// One attempt at a new token.
    pub async fn fetch(
        &self,
        cx: &Context,
        cloud: &Cloud,
        audience: Audience,
    ) -> Result<Issued<SecretString>> {
        let source = self.source()?;
        let issued = source.fetch(cx, &self.issuer, cloud, &cloud.resource(audience)).await;
        issued.map_err(|error| error.during(format!("cannot sign in to Azure with {source}")))
    }

    /// A new token can carry a new role sooner than the one in hand.
    pub fn renew_early(&self) {
        [&self.arm, &self.vaults].into_iter().for_each(TokenCache::renew_early);
    }

    pub fn accepted(&self, audience: Audience) {
        self.cache(audience).accepted();
    }

    /// Takes note that the API refused a token, and says whether another attempt can help.
    pub fn refused(&self, audience: Audience, token: &Arc<SecretString>, error: Error) -> Error {
        // The token is sound, and other vaults go on taking it.
        if error.message.contains("AKV10032") {
            return error.advise("The vault belongs to another tenant than the identity in use.");
        }
        self.cache(audience).refused(token, error)
    }

    fn cache(&self, audience: Audience) -> &TokenCache<SecretString> {
        match audience {
            Audience::Arm => &self.arm,
            Audience::Vaults => &self.vaults,
        }
    }
}
