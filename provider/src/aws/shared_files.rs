//! AWS's shared `config` and `credentials` files. They are read here because aws-config takes a
//! file that it cannot read or decode for an empty one, and goes on to the machine's own identity.

use std::path::PathBuf;

use aws_runtime::env_config::file::{EnvConfigFileKind, EnvConfigFiles};
use aws_types::os_shim_internal::{Env, Fs};

use crate::error::{Error, Result, causes};
use crate::files;
use crate::platform::Environment;

const FILES: [(EnvConfigFileKind, &str, &str); 2] = [
    (EnvConfigFileKind::Config, "AWS_CONFIG_FILE", "~/.aws/config"),
    (EnvConfigFileKind::Credentials, "AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"),
];

/// A profile with any of these supplies credentials.
const LOGIN_KEYS: [&str; 5] =
    ["aws_access_key_id", "credential_process", "role_arn", "sso_session", "sso_start_url"];

pub struct SharedFiles {
    pub contents: EnvConfigFiles,
    /// The profile in use, if it supplies credentials.
    pub login: Option<String>,
}

/// Those that can be seen. Containers often have a home folder that their user may not enter.
pub fn present(environment: &Environment) -> impl Iterator<Item = (EnvConfigFileKind, PathBuf)> {
    let path = |variable, usual| files::expand(environment.get(variable).unwrap_or(usual), environment);
    FILES
        .map(|(kind, variable, usual)| (kind, path(variable, usual)))
        .into_iter()
        .filter(|(_, path)| path.exists())
}

/// Fails unless they can be parsed, and have the profile that the environment names.
pub async fn read(environment: &Environment) -> Result<SharedFiles> {
    let named = environment.get("AWS_PROFILE");
    let name = named.unwrap_or("default");
    let mut contents = EnvConfigFiles::builder().with_contents(EnvConfigFileKind::Config, "");
    let (mut has_profile, mut has_login) = (false, false);
    for (kind, path) in present(environment) {
        let problem = |problem| Error::permanent(problem).during(path.display());
        let text = files::read_text(&path).map_err(|error| problem(error.to_string()))?;
        let alone = EnvConfigFiles::builder().with_contents(kind, &text).build();
        let parsed = aws_config::profile::load(&Fs::real(), &Env::from_slice(&[]), &alone, None).await;
        if let Some(profile) = parsed.map_err(|error| problem(causes(&error)))?.get_profile(name) {
            has_profile = true;
            has_login |= LOGIN_KEYS.iter().any(|key| profile.get(key).is_some());
        }
        contents = contents.with_contents(kind, text);
    }
    if named.is_some() && !has_profile {
        return Err(Error::permanent(format!("AWS's shared files have no profile `{name}`"))
            .advise("Check `awsProfile` and AWS_PROFILE."));
    }
    Ok(SharedFiles { contents: contents.build(), login: has_login.then(|| name.into()) })
}
