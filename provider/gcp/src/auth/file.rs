//! Credentials files. Their fields are picked out by hand, because serde's errors quote values.

use std::str::FromStr;
use std::time::Duration;

use http::{HeaderMap, HeaderName};
use serde_json::Value as Json;
use steady_core::error::Error;
use steady_core::issuer::Client;
use steady_core::jwt;
use steady_core::net::sensitive;
use url::Url;

use super::aws::AwsSource;
use super::executable::Executable;
use super::external::{ExternalAccount, Subject};
use super::impersonation::{Impersonation, account_in};
use super::service_account::ServiceAccount;
use super::source::{Grant, Source, User};
use crate::formats::{ProjectId, UniverseDomain};

const PUBLIC_UNIVERSE: &str = "googleapis.com";
const OAUTH_URL: &str = "https://oauth2.googleapis.com/token";
const IMPERSONATION_URL: &str = "service_account_impersonation_url";

/// The error names the field at fault.
type Result<T> = std::result::Result<T, String>;

pub fn parse(text: &str, origin: String, universe: &UniverseDomain) -> steady_core::error::Result<Source> {
    let read = || {
        let json = serde_json::from_str(text).map_err(|error| format!("it is not JSON: {error}"))?;
        let file = Fields { json: &json, path: String::new() };
        let (grant, universe) = (file.grant(&universe.to_string())?, universe.to_string());
        let belongs_to = file.universe();
        if !belongs_to.eq_ignore_ascii_case(&universe) {
            return Err(format!(
                "it belongs to {}, but `gcpUniverseDomain` is {universe}",
                belongs_to.escape_debug()
            ));
        }
        Ok((grant, file.quota_project()?))
    };
    let (grant, quota_project) = read().map_err(|problem: String| {
        Error::permanent(format!("{origin} holds no usable Google credentials: {problem}"))
    })?;
    Ok(Source { origin, quota_project, grant })
}

struct Fields<'a> {
    json: &'a Json,
    /// Of this object within the file, with a dot at its end.
    path: String,
}

impl<'a> Fields<'a> {
    fn grant(&self, universe: &str) -> Result<Grant> {
        match self.text("type")? {
            "service_account" => self.service_account(universe).map(Grant::ServiceAccount),
            "authorized_user" => self.user(self.url("token_uri", Some(OAUTH_URL))?, false),
            "external_account_authorized_user" => self
                .user(self.url("token_url", Some(&format!("https://sts.{universe}/v1/oauthtoken")))?, true),
            "external_account" => self.external_account(universe),
            "impersonated_service_account" => {
                let caller = self.object("source_credentials");
                self.impersonation(caller.grant(universe)?, caller.quota_project()?)
            }
            _ => Err(self.problem(
                "type",
                "must be service_account, authorized_user, external_account, \
                 external_account_authorized_user or impersonated_service_account",
            )),
        }
    }

    fn universe(&self) -> &'a str {
        let of_caller = || self.object("source_credentials").optional("universe_domain");
        self.optional("universe_domain").or_else(of_caller).unwrap_or(PUBLIC_UNIVERSE)
    }

    fn quota_project(&self) -> Result<Option<ProjectId>> {
        self.optional("quota_project_id").map(|text| self.parsed("quota_project_id", text)).transpose()
    }

    fn service_account(&self, universe: &str) -> Result<ServiceAccount> {
        let key = jwt::rsa_key(self.text("private_key")?);
        Ok(ServiceAccount {
            email: self.text("client_email")?.into(),
            key_id: self.optional("private_key_id").map(String::from),
            key: key.ok_or_else(|| self.problem("private_key", "is not an RSA private key in PEM form"))?,
            token_url: (universe == PUBLIC_UNIVERSE)
                .then(|| self.url("token_uri", Some(OAUTH_URL)))
                .transpose()?,
        })
    }

    fn user(&self, token_url: Url, federated: bool) -> Result<Grant> {
        Ok(Grant::User(User {
            account: self.optional("account").map(String::from),
            token_url,
            client: Client { id: self.text("client_id")?.into(), secret: self.text("client_secret")?.into() },
            federated,
            refresh_token: self.text("refresh_token")?.into(),
        }))
    }

    fn external_account(&self, universe: &str) -> Result<Grant> {
        let client = self.optional("client_id").zip(self.optional("client_secret"));
        let source = self.object("credential_source");
        let format = source.object("format");
        let json_field = match format.optional("type") {
            None | Some("text") => None,
            Some("json") => Some(format.text("subject_token_field_name")?.into()),
            Some(_) => return Err(format.problem("type", "must be text or json")),
        };
        let account = Grant::External(Box::new(ExternalAccount {
            audience: self.text("audience")?.into(),
            token_url: self.url("token_url", Some(&format!("https://sts.{universe}/v1/token")))?,
            subject_type: self.text("subject_token_type")?.into(),
            subject: match source.json["executable"].is_null() {
                true => source.subject()?,
                false => Subject::Executable(self.executable(&source.object("executable"))?),
            },
            json_field,
            client: client.map(|(id, secret)| Client { id: id.into(), secret: secret.into() }),
            user_project: self.optional("workforce_pool_user_project").map(String::from),
        }));
        match self.optional(IMPERSONATION_URL) {
            Some(_) => self.impersonation(account, None),
            None => Ok(account),
        }
    }

    fn executable(&self, program: &Self) -> Result<Executable> {
        let mut variables = vec![
            ("GOOGLE_EXTERNAL_ACCOUNT_AUDIENCE", self.text("audience")?.into()),
            ("GOOGLE_EXTERNAL_ACCOUNT_TOKEN_TYPE", self.text("subject_token_type")?.into()),
        ];
        if let Some(url) = self.optional(IMPERSONATION_URL) {
            variables.push(("GOOGLE_EXTERNAL_ACCOUNT_IMPERSONATED_EMAIL", account_in(url).into()));
        }
        Ok(Executable {
            command: program.text("command")?.into(),
            timeout: program.json["timeout_millis"].as_u64().map(Duration::from_millis),
            output_file: program.optional("output_file").map(Into::into),
            variables,
        })
    }

    fn subject(&self) -> Result<Subject> {
        if !self.json["certificate"].is_null() {
            return Err(self.problem(
                "certificate",
                "is not supported: the token must come from a `file`, a `url`, an `executable` or AWS",
            ));
        }
        if let Some(environment) = self.optional("environment_id") {
            return if environment == "aws1" {
                self.aws_source()
            } else {
                Err(self.problem("environment_id", "must be aws1"))
            };
        }
        if let Some(path) = self.optional("file") {
            return Ok(Subject::File(path.into()));
        }
        let header = |(name, value): (&String, &Json)| {
            Some((HeaderName::try_from(name).ok()?, sensitive(value.as_str()?.into()).ok()?))
        };
        let headers: Option<HeaderMap> =
            self.json["headers"].as_object().into_iter().flatten().map(header).collect();
        let headers = headers.ok_or_else(|| self.problem("headers", "are not HTTP headers"))?;
        Ok(Subject::Url(self.url("url", None)?, headers))
    }

    fn aws_source(&self) -> Result<Subject> {
        let url = |name| self.optional(name).map(|_| self.url(name, None)).transpose();
        Ok(Subject::Aws(AwsSource {
            region_url: url("region_url")?,
            roles_url: url("url")?,
            session_url: url("imdsv2_session_token_url")?,
            verification_url: self.text("regional_cred_verification_url")?.into(),
        }))
    }

    fn impersonation(&self, caller: Grant, quota_project: Option<ProjectId>) -> Result<Grant> {
        let delegates = self.json["delegates"].as_array().into_iter().flatten();
        let delegates = delegates.map(|name| self.parsed("delegates", name.as_str().unwrap_or_default()));
        let lifetime = self.json["service_account_impersonation"]["token_lifetime_seconds"].as_u64();
        Ok(Grant::Impersonation(Box::new(Impersonation {
            caller,
            quota_project,
            url: self.url(IMPERSONATION_URL, None)?,
            delegates: delegates.collect::<Result<_>>()?,
            lifetime: lifetime.map(Duration::from_secs),
        })))
    }

    fn object(&self, name: &str) -> Self {
        Self { json: &self.json[name], path: format!("{}{name}.", self.path) }
    }

    fn optional(&self, name: &str) -> Option<&'a str> {
        self.json[name].as_str().map(str::trim).filter(|text| !text.is_empty())
    }

    fn text(&self, name: &str) -> Result<&'a str> {
        self.optional(name).ok_or_else(|| self.problem(name, "is missing"))
    }

    fn parsed<T: FromStr<Err = String>>(&self, name: &str, text: &str) -> Result<T> {
        text.parse().map_err(|problem: String| self.problem(name, &problem))
    }

    fn url(&self, name: &str, default: Option<&str>) -> Result<Url> {
        let text = default.filter(|_| self.optional(name).is_none()).map_or_else(|| self.text(name), Ok)?;
        let plain = |url: &Url| matches!(url.scheme(), "http" | "https") && !url.authority().contains('@');
        let url = Url::parse(text).ok().filter(plain);
        url.ok_or_else(|| self.problem(name, "must be an http or https URL with no login"))
    }

    fn problem(&self, name: &str, problem: &str) -> String {
        format!("`{}{name}` {problem}", self.path)
    }
}
