//! Identity federation: another provider's token, exchanged at Google's STS.

use std::path::PathBuf;

use http::{HeaderMap, Method, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value as Json, json};
use steady_core::context::Context;
use steady_core::error::{Error, Result};
use steady_core::format::Endpoint;
use steady_core::issuer::{Client, Issuer, REQUEST_TIMEOUT, refusal};
use steady_core::machine::files;
use steady_core::net::Metadata;
use url::{Host, Url};

use super::aws::AwsSource;
use super::executable::Executable;
use super::{Token, oauth};
use crate::types::gcp::ExternalCredentials;

pub struct ExternalAccount {
    pub audience: String,
    pub token_url: Url,
    pub subject_type: String,
    pub subject: Subject,
    /// Where the subject token is, if it comes wrapped in JSON.
    pub json_field: Option<String>,
    pub client: Option<Client>,
    pub user_project: Option<String>,
}

/// Where the other provider's token is. It is fetched for each exchange, because it expires too.
pub enum Subject {
    Given(SecretString),
    File(PathBuf),
    Url(Url, HeaderMap),
    Executable(Executable),
    Aws(AwsSource),
}

impl ExternalAccount {
    pub fn with_token(sts: &Endpoint, given: &ExternalCredentials) -> Result<Self> {
        Ok(Self {
            audience: given.audience.trim().into(),
            token_url: sts.url().join("token").map_err(Error::bug)?,
            subject_type: "urn:ietf:params:oauth:token-type:jwt".into(),
            subject: Subject::Given(given.identity_token.as_str().into()),
            json_field: None,
            client: None,
            user_project: None,
        })
    }

    pub async fn token(&self, cx: &Context, issuer: &Issuer, scopes: &[String]) -> Result<Token> {
        let subject =
            self.subject_token(cx, issuer).await.map_err(|error| error.during("no subject token"))?;
        cx.report.conceal([&subject]);
        let scope = scopes.join(" ");
        let mut form = vec![
            ("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"),
            ("requested_token_type", "urn:ietf:params:oauth:token-type:access_token"),
            ("audience", &self.audience),
            ("scope", &scope),
            ("subject_token", &subject),
            ("subject_token_type", &self.subject_type),
        ];
        // A client's ID names a project already.
        let project = self.user_project.as_ref().filter(|_| self.client.is_none());
        let options = project.map(|project| json!({ "userProject": project }).to_string());
        form.extend(options.as_deref().map(|options| ("options", options)));
        let advice = "Check that the subject token is current, and that the identity pool accepts it.";
        oauth::exchange(cx, issuer, &self.token_url, &form, self.client.as_ref(), advice).await
    }

    async fn subject_token(&self, cx: &Context, issuer: &Issuer) -> Result<String> {
        let text = match &self.subject {
            Subject::Given(token) => token.expose_secret().into(),
            Subject::File(path) => files::read_text(path)
                .map_err(|error| Error::permanent(format!("{} cannot be read: {error}", path.display())))?,
            Subject::Url(url, headers) => download(cx, issuer, Method::GET, url, headers).await?,
            Subject::Aws(source) => source.subject_token(cx, issuer, &self.audience).await?,
            Subject::Executable(program) => program.subject_token(cx, issuer).await?,
        };
        let token = match &self.json_field {
            None => text,
            Some(field) => {
                let json: Json = serde_json::from_str(&text).unwrap_or_default();
                let missing =
                    || Error::permanent(format!("its source gives no JSON with the field `{field}`"));
                json[field].as_str().ok_or_else(missing)?.into()
            }
        };
        match token.trim() {
            "" => Err(Error::permanent("its source is empty")),
            token => Ok(token.into()),
        }
    }
}

pub async fn download(
    cx: &Context,
    issuer: &Issuer,
    method: Method,
    url: &Url,
    headers: &HeaderMap,
) -> Result<String> {
    cx.report.conceal(url.query());
    let request = http::Request::builder().method(method).uri(url.as_str());
    let mut request = headers.iter().fold(request, |request, (name, value)| request.header(name, value));
    // Such as that of an Azure machine.
    if matches!(url.host(), Some(Host::Ipv4(address)) if address.is_link_local()) {
        request = request.extension(Metadata);
    }
    let response = issuer.send(cx, request, String::new(), REQUEST_TIMEOUT).await?;
    if response.status() != StatusCode::OK {
        let message = format!("{} answers HTTP {}", url.authority(), response.status());
        return Err(refusal(cx, &response).with_message(message));
    }
    Ok(files::decode(response.body()))
}
