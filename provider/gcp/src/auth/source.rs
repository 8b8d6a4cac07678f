//! The kinds of credential.

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use secrecy::{ExposeSecret, SecretString};
use steady_core::context::Context;
use steady_core::error::Result;
use steady_core::issuer::{Client, Issuer};
use url::Url;

use super::external::ExternalAccount;
use super::impersonation::Impersonation;
use super::metadata::MetadataServer;
use super::service_account::ServiceAccount;
use super::{Token, oauth};
use crate::formats::ProjectId;

const DEFAULT_SCOPES: [&str; 2] =
    ["https://www.googleapis.com/auth/cloud-platform", "https://www.googleapis.com/auth/userinfo.email"];

pub struct Source {
    /// The setting, variable or file that it came from.
    pub origin: String,
    /// For calls made as this identity.
    pub quota_project: Option<ProjectId>,
    pub(super) grant: Grant,
}

pub(super) enum Grant {
    AccessToken(SecretString),
    ServiceAccount(ServiceAccount),
    User(User),
    External(Box<ExternalAccount>),
    Impersonation(Box<Impersonation>),
    Metadata(MetadataServer),
}

/// A person's login, as gcloud stores it.
pub(super) struct User {
    pub account: Option<String>,
    pub token_url: Url,
    pub client: Client,
    /// Whether the client goes in a header, as STS wants it, or else in the form.
    pub federated: bool,
    pub refresh_token: SecretString,
}

impl Grant {
    /// One attempt. With no `scopes`, the usual ones apply.
    pub fn token<'a>(
        &'a self,
        cx: &'a Context,
        issuer: &'a Issuer,
        scopes: &'a [String],
    ) -> BoxFuture<'a, Result<Token>> {
        let usual = DEFAULT_SCOPES.map(String::from);
        async move {
            let wanted = if scopes.is_empty() { &usual } else { scopes };
            match self {
                Self::AccessToken(token) => Ok(Token { token: token.clone(), lifetime: None }),
                Self::ServiceAccount(account) => account.token(cx, issuer, wanted).await,
                Self::User(user) => user.token(cx, issuer).await,
                Self::External(account) => account.token(cx, issuer, wanted).await,
                Self::Impersonation(impersonation) => impersonation.token(cx, issuer, wanted).await,
                // A machine has usual scopes of its own.
                Self::Metadata(server) => server.token(cx, issuer, scopes).await,
            }
        }
        .boxed()
    }

    pub fn is_renewable(&self) -> bool {
        !matches!(self, Self::AccessToken(_))
    }

    pub async fn identity(&self, cx: &Context, issuer: &Issuer) -> String {
        match self {
            Self::AccessToken(_) => "whoever the access token was issued to".into(),
            Self::ServiceAccount(account) => account.email.clone(),
            Self::User(user) => user.account.clone().unwrap_or("the user who logged in with gcloud".into()),
            Self::External(account) => format!("a federated identity of {}", account.audience),
            Self::Impersonation(impersonation) => {
                let caller = Box::pin(impersonation.caller.identity(cx, issuer)).await;
                format!("{}, impersonated by {caller}", impersonation.account())
            }
            Self::Metadata(server) => {
                server.email(cx, issuer).await.unwrap_or("this machine's service account".into())
            }
        }
    }
}

impl User {
    /// The scopes are those that the user agreed to when logging in.
    async fn token(&self, cx: &Context, issuer: &Issuer) -> Result<Token> {
        let (refresh_token, secret) =
            (self.refresh_token.expose_secret(), self.client.secret.expose_secret());
        cx.report.conceal([refresh_token, secret]);
        let mut form = vec![("grant_type", "refresh_token"), ("refresh_token", refresh_token)];
        if !self.federated {
            form.extend([("client_id", self.client.id.as_str()), ("client_secret", secret)]);
        }
        let advice = "Log in again with `gcloud auth application-default login`.";
        oauth::exchange(cx, issuer, &self.token_url, &form, self.federated.then_some(&self.client), advice)
            .await
    }
}
