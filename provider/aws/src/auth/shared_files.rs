//! AWS's shared `config` and `credentials` files. They are read here because aws-config takes a
//! file that it cannot read or decode for an empty one, and goes on to the machine's own identity.

use std::path::PathBuf;

use aws_config::profile::{Profile, ProfileSet};
use aws_runtime::env_config::file::{EnvConfigFileKind, EnvConfigFiles};
use steady_core::error::{Error, Result, causes};
use steady_core::format::Endpoint;
use steady_core::machine::{Environment, files};

const FILES: [(EnvConfigFileKind, &str, &str); 2] = [
    (EnvConfigFileKind::Config, "AWS_CONFIG_FILE", "~/.aws/config"),
    (EnvConfigFileKind::Credentials, "AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"),
];

/// A profile with any of these supplies credentials.
const LOGIN_KEYS: [&str; 6] = [
    "aws_access_key_id",
    "aws_secret_access_key",
    "credential_process",
    "role_arn",
    "sso_session",
    "sso_start_url",
];

const KEYS: [&str; 2] = ["aws_access_key_id", "aws_secret_access_key"];

/// A profile with any of these does not use its keys.
const BEFORE_KEYS: [&str; 5] =
    ["credential_process", "credential_source", "sso_session", "sso_start_url", "web_identity_token_file"];

pub struct SharedFiles {
    pub contents: EnvConfigFiles,
    /// The name of the profile in use.
    pub profile: String,
    profiles: ProfileSet,
}

impl SharedFiles {
    /// The profile in use, if it supplies credentials.
    pub fn login(&self) -> Result<Option<&str>> {
        let supplies = |profile: &&Profile| LOGIN_KEYS.iter().any(|key| profile.get(key).is_some());
        let Some(profile) = self.profiles.get_profile(&self.profile).filter(supplies) else {
            return Ok(None);
        };
        check_keys(key_holder(&self.profiles, profile)?)?;
        Ok(Some(&self.profile))
    }
}

/// Those that can be seen. Containers often have a home folder that their user may not enter.
pub fn present(environment: &Environment) -> impl Iterator<Item = (EnvConfigFileKind, PathBuf)> {
    let path = |variable, usual| files::expand(environment.get(variable).unwrap_or(usual), environment);
    FILES
        .map(|(kind, variable, usual)| (kind, path(variable, usual)))
        .into_iter()
        .filter(|(_, path)| path.exists())
}

/// Fails unless they can be parsed, and have the profile that is `named`. `sts` is where that profile
/// assumes its role.
pub async fn read(
    environment: &Environment,
    named: Option<&str>,
    sts: Option<&Endpoint>,
) -> Result<SharedFiles> {
    let mut contents = EnvConfigFiles::builder().with_contents(EnvConfigFileKind::Config, "");
    for (kind, path) in present(environment) {
        let in_file = |error: Error| error.during(path.display());
        let text = files::read_text(&path).map_err(Error::permanent).map_err(in_file)?;
        parse(&EnvConfigFiles::builder().with_contents(kind, &text).build()).await.map_err(in_file)?;
        contents = contents.with_contents(kind, text);
    }
    let name = named.unwrap_or("default");
    let profiles = parse(&contents.clone().build()).await?;
    if named.is_some() && profiles.get_profile(name).is_none() {
        return Err(missing(name).advise("Check `awsProfile` and AWS_PROFILE."));
    }
    // aws-config takes this endpoint from nowhere but the files and the process's variables.
    if let Some(sts) = sts {
        let section =
            format!("[profile {name}]\nservices = steady\n[services steady]\nsts =\n  endpoint_url = {sts}");
        contents = contents.with_contents(EnvConfigFileKind::Config, section);
    }
    Ok(SharedFiles { contents: contents.build(), profile: name.into(), profiles })
}

async fn parse(contents: &EnvConfigFiles) -> Result<ProfileSet> {
    let parsed = aws_config::profile::load(&Default::default(), &Default::default(), contents, None).await;
    parsed.map_err(|error| Error::permanent(causes(&error)))
}

fn missing(name: &str) -> Error {
    Error::permanent(format!("AWS's shared files have no profile `{name}`"))
}

/// Follows `source_profile`, as aws-config takes a missing one for a reason to try the next source.
fn key_holder<'a>(profiles: &'a ProfileSet, mut profile: &'a Profile) -> Result<&'a Profile> {
    // aws-config reports a loop itself.
    for _ in profiles.profiles() {
        let Some(name) = profile.get("role_arn").and(profile.get("source_profile")) else { break };
        let advice = format!("Check `source_profile` in the profile `{}`.", profile.name());
        profile = profiles.get_profile(name).ok_or_else(|| missing(name).advise(advice))?;
        if profile.get(KEYS[0]).is_some() {
            break;
        }
    }
    Ok(profile)
}

/// AWS would answer such a key with a wrong signature or an unknown token, and not say why.
fn check_keys(profile: &Profile) -> Result<()> {
    if BEFORE_KEYS.iter().any(|name| profile.get(name).is_some()) {
        return Ok(());
    }
    let is_garbled =
        |key: &str| key.is_empty() || !key.chars().all(|c| c.is_ascii_graphic() && !"\"'".contains(c));
    match KEYS.iter().find(|name| profile.get(name).is_some_and(is_garbled)) {
        Some(name) => Err(Error::permanent(format!(
            "`{name}` in the profile `{}` is empty, or has quotes or spaces in it",
            profile.name()
        ))),
        None => Ok(()),
    }
}
