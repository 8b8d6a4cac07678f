//! What tests can do to Google's side beyond its API, from Rust and through `/_sim/google/`.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::control::{Problem, read};
use crate::Simulator;
use crate::clock::after;
use crate::google::error::Error;
use crate::google::kms::model::VersionId;
use crate::google::{Account, Env, Google, KeySnapshot, VersionState};
use crate::message::Request;

const MOST_SEEDED_VERSIONS: usize = 1_000_000;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct AdminError(String);

impl From<Error> for AdminError {
    fn from(error: Error) -> Self {
        Self(error.message)
    }
}

/// Resources go by their full names, such as `projects/p/locations/l/keyRings/r/cryptoKeys/k`.
/// Nothing done here is logged, or counts as the latest write for a stale read.
pub struct Admin<'a> {
    sim: &'a Simulator,
}

impl Simulator {
    /// Seeds and manipulates Google's side in ways that its API does not offer.
    pub fn google(&self) -> Admin<'_> {
        Admin::new(self)
    }
}

impl<'a> Admin<'a> {
    pub(crate) fn new(sim: &'a Simulator) -> Self {
        Self { sim }
    }

    fn read<T>(&self, action: impl FnOnce(&mut Google, Env) -> T) -> T {
        let world = &mut *self.sim.world();
        let env = Env { now: world.catch_up(), settings: &world.settings.google };
        action(&mut world.clouds.google, env)
    }

    fn rewrite<T>(&self, action: impl FnOnce(&mut Google, Env) -> T) -> T {
        self.read(|google, env| {
            let result = action(google, env);
            google.kms.store.forget_history();
            result
        })
    }

    /// One key with its versions, without the cost of a whole snapshot.
    pub fn key(&self, name: &str) -> Option<KeySnapshot> {
        self.read(|google, _| google.kms.store.key_snapshot(name))
    }

    /// Adds `count` versions in `state` to a key. The primary stays as it is.
    pub fn seed_versions(&self, key: &str, count: usize, state: VersionState) -> Result<(), AdminError> {
        if count > MOST_SEEDED_VERSIONS {
            return Err(AdminError(format!(
                "at most {MOST_SEEDED_VERSIONS} versions can be seeded at a time"
            )));
        }
        self.rewrite(|google, env| {
            let store = &mut google.kms.store;
            for _ in 0..count {
                let id = store.add_version(key, env)?;
                store.enter_state(&id, state, env.now)?;
            }
            Ok(())
        })
    }

    /// Puts a version in any state. DESTROY_SCHEDULED runs its course; a pending state lasts until
    /// this or [`Self::force_state_after`] ends it.
    pub fn force_state(&self, version: &str, state: VersionState) -> Result<(), AdminError> {
        let id = VersionId::parse(version)?;
        Ok(self.rewrite(|google, env| google.kms.store.enter_state(&id, state, env.now))?)
    }

    /// Lets a version enter a state after a delay, unless its state is changed before that.
    pub fn force_state_after(
        &self,
        version: &str,
        state: VersionState,
        delay: Duration,
    ) -> Result<(), AdminError> {
        let id = VersionId::parse(version)?;
        Ok(self.rewrite(|google, env| google.kms.store.plan_state(&id, state, after(env.now, delay)))?)
    }

    /// Removes a ring, a key or a version with all that is in it. The name of a ring or key is
    /// free again at once.
    pub fn erase(&self, name: &str) -> Result<(), AdminError> {
        Ok(self.rewrite(|google, _| google.kms.erase(name))?)
    }

    /// Erases a key and retires its name, as permanent deletion does.
    pub fn retire(&self, key: &str) -> Result<(), AdminError> {
        self.rewrite(|google, env| {
            google.kms.store.key(key)?;
            google.kms.erase(key)?;
            google.kms.store.retire(key, env.now);
            Ok(())
        })
    }

    /// Makes the account unknown, and turns its grants into `deleted:` members.
    pub fn delete_service_account(&self, email: &str) {
        self.sim.configure(|settings| {
            settings.google.service_accounts.insert(email.to_owned(), Account::Unknown);
        });
        self.rewrite(|google, _| google.mark_account_deleted(email));
    }

    /// A new key file for a service account. In memory, `token_uri` is [`crate::google::TOKEN_URI`].
    pub fn service_account_key(&self, email: &str, token_uri: &str) -> Result<Value, AdminError> {
        Ok(self.read(|google, _| google.auth.mint_key_file(email, token_uri))?)
    }

    /// An `authorized_user` file with a new refresh token.
    pub fn user_credentials(&self, email: &str) -> Value {
        self.read(|google, _| google.auth.mint_user_file(email))
    }

    /// A token of an outside identity provider, which STS exchanges for one of this principal.
    pub fn subject_token(&self, principal: &str) -> String {
        self.read(|google, _| google.auth.mint_subject_token(principal))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Action {
    SeedVersions {
        key: String,
        count: usize,
        state: VersionState,
    },
    ForceState {
        version: String,
        state: VersionState,
        #[serde(default, with = "crate::seconds::optional")]
        after_seconds: Option<Duration>,
    },
    Erase {
        name: String,
    },
    Retire {
        key: String,
    },
    DeleteServiceAccount {
        email: String,
    },
    ServiceAccountKey {
        email: String,
    },
    UserCredentials {
        email: String,
    },
    SubjectToken {
        principal: String,
    },
}

pub(super) fn control(admin: &Admin, action: &str, request: &Request) -> Result<Value, Problem> {
    match serde_path_to_error::deserialize(json!({ action: read::<Value>(request)? }))? {
        Action::SeedVersions { key, count, state } => admin.seed_versions(&key, count, state)?,
        Action::ForceState { version, state, after_seconds: None } => admin.force_state(&version, state)?,
        Action::ForceState { version, state, after_seconds: Some(delay) } => {
            admin.force_state_after(&version, state, delay)?;
        }
        Action::Erase { name } => admin.erase(&name)?,
        Action::Retire { key } => admin.retire(&key)?,
        Action::DeleteServiceAccount { email } => admin.delete_service_account(&email),
        Action::ServiceAccountKey { email } => {
            return Ok(admin.service_account_key(&email, &format!("http://{}/token", request.host))?);
        }
        Action::UserCredentials { email } => return Ok(admin.user_credentials(&email)),
        Action::SubjectToken { principal } => return Ok(json!({ "token": admin.subject_token(&principal) })),
    }
    Ok(json!({}))
}
