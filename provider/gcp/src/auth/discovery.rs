//! Picks the one source of credentials. If that is broken it is an error: going on to the next
//! would act as somebody else.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use steady_core::error::{Error, Result};
use steady_core::machine::{Environment, files};
use steady_core::run::Run;
use steady_core::value::Field;

use super::external::ExternalAccount;
use super::file;
use super::impersonation::Impersonation;
use super::metadata::{HOST_VARIABLE, MetadataServer};
use super::source::{Grant, Source};
use crate::formats::ServiceAccountId;
use crate::types::Settings;
use crate::types::gcp::ExternalCredentials;

const FILE_VARIABLE: &str = "GOOGLE_APPLICATION_CREDENTIALS";

/// A longer value is more likely an encoded key than a path, and is not shown.
const LONGEST_SHOWN_PATH: usize = 200;

enum Given {
    AccessToken(String),
    External(ExternalCredentials),
    PathOrJson(String),
}

struct Candidate {
    given: Given,
    origin: String,
    from_environment: bool,
}

fn candidate<T>(run: &Run, setting: Field<T>, given: Option<Given>) -> Option<Candidate> {
    Some(Candidate {
        given: given?,
        origin: run.origin(setting),
        from_environment: run.variable_behind(setting).is_some(),
    })
}

pub struct Discovery {
    given: Option<Candidate>,
    settings: Arc<Settings>,
    environment: Environment,
}

impl Discovery {
    pub fn new(run: &Run, settings: Arc<Settings>) -> Self {
        let candidates = [
            candidate(
                run,
                Settings::GCP_ACCESS_TOKEN,
                settings.gcp_access_token.clone().map(Given::AccessToken),
            ),
            candidate(
                run,
                Settings::GCP_EXTERNAL_CREDENTIALS,
                settings.gcp_external_credentials.clone().map(Given::External),
            ),
            candidate(
                run,
                Settings::GCP_CREDENTIALS,
                settings.gcp_credentials.clone().map(Given::PathOrJson),
            ),
        ];
        // Anything in the configuration beats everything in the environment.
        let given = candidates.into_iter().flatten().min_by_key(|candidate| candidate.from_environment);
        Self { given, settings, environment: run.platform.environment.clone() }
    }

    pub fn finds_something(&self) -> bool {
        let named = [FILE_VARIABLE, HOST_VARIABLE].iter().any(|name| self.environment.get(name).is_some());
        named || self.given.is_some() || self.gcloud_file().is_some_and(|path| is_there(&path))
    }

    pub fn source(&self) -> Result<Source> {
        let source = match &self.given {
            Some(Candidate { given, origin, .. }) => self.given(origin, given)?,
            None => self.application_default()?,
        };
        let delegates = &self.settings.gcp_impersonate_service_account_delegates;
        match &self.settings.gcp_impersonate_service_account {
            Some(account) => self.impersonate(source, account, delegates),
            None => Ok(source),
        }
    }

    fn given(&self, origin: &str, given: &Given) -> Result<Source> {
        let source = |grant| Source { origin: origin.into(), quota_project: None, grant };
        match given {
            Given::AccessToken(token) => Ok(source(Grant::AccessToken(token.trim().into()))),
            Given::External(external) => {
                let sts = self.settings.gcp_universe_domain.endpoint("sts", None)?;
                let account = ExternalAccount::with_token(&sts, external)?;
                self.impersonate(
                    source(Grant::External(Box::new(account))),
                    &external.service_account_email,
                    &[],
                )
            }
            // The setting is a secret, even where it is a path.
            Given::PathOrJson(text) => self.path_or_json(text, origin, format!("the file in {origin}")),
        }
    }

    fn application_default(&self) -> Result<Source> {
        if let Some(text) = self.environment.get(FILE_VARIABLE) {
            let shown = if text.len() <= LONGEST_SHOWN_PATH { text } else { "named" };
            return self.path_or_json(text, FILE_VARIABLE, format!("the file {shown} in {FILE_VARIABLE}"));
        }
        let gcloud = self.gcloud_file();
        if let Some(path) = gcloud.as_deref().filter(|path| is_there(path)) {
            return self.read(path, format!("gcloud's file {}", path.display()));
        }
        let gcloud =
            gcloud.map_or("gcloud's folder, as there is no home".into(), |path| path.display().to_string());
        let searched = format!(
            "`gcpAccessToken`, `gcpCredentials`, `gcpExternalCredentials`, GOOGLE_OAUTH_ACCESS_TOKEN, \
             GOOGLE_CREDENTIALS, {FILE_VARIABLE} or {gcloud}"
        );
        let grant = Grant::Metadata(MetadataServer::new(&self.environment, searched)?);
        Ok(Source { origin: "the metadata server".into(), quota_project: None, grant })
    }

    fn path_or_json(&self, text: &str, origin: &str, file_origin: String) -> Result<Source> {
        let text = text.trim_start_matches('\u{feff}').trim();
        match text.starts_with('{') {
            true => file::parse(text, origin.into(), &self.settings.gcp_universe_domain),
            false => self.read(&files::expand(text, &self.environment), file_origin),
        }
    }

    fn read(&self, path: &Path, origin: String) -> Result<Source> {
        let text = files::read_text(path).map_err(|error| {
            Error::permanent(format!("{origin} cannot be read: {error}"))
                .advise("Google credentials are given as the path of a JSON file, or as that JSON.")
        })?;
        file::parse(&text, origin, &self.settings.gcp_universe_domain)
    }

    fn impersonate(
        &self,
        caller: Source,
        account: &ServiceAccountId,
        delegates: &[ServiceAccountId],
    ) -> Result<Source> {
        let custom = self.settings.gcp_iam_credentials_custom_endpoint.as_ref();
        let endpoint = self.settings.gcp_universe_domain.endpoint("iamcredentials", custom)?;
        let impersonation = Impersonation {
            caller: caller.grant,
            quota_project: caller.quota_project,
            url: Impersonation::url(&endpoint, account),
            delegates: delegates.to_vec(),
            lifetime: None,
        };
        Ok(Source {
            origin: caller.origin,
            quota_project: None,
            grant: Grant::Impersonation(impersonation.into()),
        })
    }

    fn gcloud_file(&self) -> Option<PathBuf> {
        gcloud_file(&self.environment, cfg!(windows))
    }
}

fn gcloud_file(environment: &Environment, windows: bool) -> Option<PathBuf> {
    let folder = match environment.get("CLOUDSDK_CONFIG") {
        Some(folder) => files::expand(folder, environment),
        None if windows => Path::new(environment.get("APPDATA")?).join("gcloud"),
        None => files::home(environment)?.join(".config").join("gcloud"),
    };
    Some(folder.join("application_default_credentials.json"))
}

/// A dangling link is there, and broken. A home that this user cannot enter, which is common in
/// containers, holds nothing of theirs.
fn is_there(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn on_windows_gcloud_keeps_its_file_under_appdata() {
        let environment = [("APPDATA", "roaming"), ("HOME", "home")].into_iter().collect();
        let expected = Path::new("roaming/gcloud/application_default_credentials.json");
        assert_eq!(gcloud_file(&environment, true).unwrap(), expected);
    }
}
