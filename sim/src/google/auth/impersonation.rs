//! `generateAccessToken` of the IAM Credentials API.

use std::time::Duration;

use serde::Deserialize;
use serde_json::json;

use super::Auth;
use crate::clock::after;
use crate::google::Env;
use crate::google::error::{Error, Result, require};
use crate::google::wire::{Input, Seconds};
use crate::message::{Request, Response};

const ACCOUNTS: &str = "projects/-/serviceAccounts/";
const LONGEST_LIFETIME: Duration = Duration::from_hours(1);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Body {
    scope: Vec<String>,
    delegates: Vec<String>,
    lifetime: Option<Seconds>,
}

impl Auth {
    pub(super) fn impersonate(&mut self, account: &str, request: &Request, env: Env) -> Result<Response> {
        self.authenticate(request, "iam", env.now)?;
        let input = Input::new(request)?;
        let body: Body = input.body()?;
        require(!body.scope.is_empty(), "Scope required.")?;
        let asked = body.lifetime.map_or(LONGEST_LIFETIME, |lifetime| lifetime.0);
        require(
            !asked.is_zero() && asked <= LONGEST_LIFETIME,
            "The lifetime must be positive and at most 3600s.",
        )?;

        for delegate in &body.delegates {
            let malformed = || Error::invalid(format!("The delegate {delegate} must start with {ACCOUNTS}."));
            let delegate = delegate.strip_prefix(ACCOUNTS).ok_or_else(malformed)?;
            may_act_as(delegate, "iam.serviceAccounts.implicitDelegation", env)?;
        }
        may_act_as(account, "iam.serviceAccounts.getAccessToken", env)?;

        let lifetime = asked.min(env.settings.token_lifetime);
        let token = self.issue(account, &body.scope.join(" "), lifetime, env.now);
        // Google's own libraries read this time only without a fraction.
        let expires = format!("{:.0}", after(env.now, lifetime));
        Ok(input.reply(json!({ "accessToken": token, "expireTime": expires })))
    }
}

fn may_act_as(account: &str, permission: &str, env: Env) -> Result<()> {
    let is_unique_id = account.parse::<u128>().is_ok();
    require(account.contains('@') || is_unique_id, format!("Invalid form of account ID {account}."))?;
    if env.settings.denied_permissions.contains(permission) || !env.settings.sees_account(account, env.now) {
        return Err(Error::denied(permission, &format!("{ACCOUNTS}{account}")));
    }
    Ok(())
}
