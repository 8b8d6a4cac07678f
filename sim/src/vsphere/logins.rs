//! Login sessions.

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use serde_json::Value;

use super::error::{Error, Result};
use super::{Env, PASSWORD, USER, VCENTER_SESSION};
use crate::clock::after;
use crate::message::Request;

#[derive(Default)]
pub(super) struct Logins {
    open: BTreeMap<String, Login>,
    issued: u64,
    pub revoked: BTreeSet<String>,
}

struct Login {
    began: Timestamp,
    used: Timestamp,
}

impl Logins {
    pub fn log_in(&mut self, request: &Request, env: Env) -> Result<Value> {
        let expected = format!("Basic {}", BASE64_STANDARD.encode(format!("{USER}:{PASSWORD}")));
        if request.header("authorization") != Some(&expected) {
            return Err(Error::unauthenticated());
        }
        self.issued += 1;
        let token = format!("5e5510{:026x}", self.issued);
        self.open.insert(token.clone(), Login { began: env.now, used: env.now });
        Ok(token.into())
    }

    pub fn log_out(&mut self, request: &Request) {
        self.open.remove(request.header(VCENTER_SESSION).unwrap_or_default());
    }

    /// Admits an API call, which resets the idle clock.
    pub fn admit(&mut self, request: &Request, env: Env) -> Result<()> {
        self.valid_at(request, env)?.used = env.now;
        Ok(())
    }

    /// Admits an upload that has been under way since `env.now`. It does not reset the idle clock.
    pub fn admit_upload(&mut self, request: &Request, env: Env) -> Result<()> {
        self.valid_at(request, env).map(drop)
    }

    fn valid_at(&mut self, request: &Request, Env { now, settings }: Env) -> Result<&mut Login> {
        let token = request.header(VCENTER_SESSION).filter(|token| !self.revoked.contains(*token));
        token
            .and_then(|token| self.open.get_mut(token))
            .filter(|login| now < after(login.used, settings.login_idle))
            .filter(|login| now < after(login.began, settings.login_lifetime))
            .ok_or_else(Error::unauthenticated)
    }
}
