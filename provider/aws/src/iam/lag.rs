//! AWS refuses a name that has not spread yet in the same words as a mistyped one. IAM's own reads
//! catch up first, so they tell the two apart: what IAM has is waited for until the deadline, and
//! what it goes on denying fails after a short grace.

use std::time::Duration;

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value as Json, json};
use steady_core::error::{Error, Kind, Result};

use super::api::ProfileReply;
use crate::client::{Client, missing_is_lag};
use crate::errors::{certain_lag, lag, says};
use crate::formats::{Arn, ArnParts, IamName, PolicyDocument, RoleName, last_part};

/// How long IAM may go on denying a name, or listing a holder, before it is believed.
pub const GRACE: Duration = Duration::from_secs(15);

/// For refusals that IAM can neither confirm as lag nor rule out.
const UNCONFIRMED: Duration = Duration::from_secs(120);

/// The look-ups are single attempts, so that trouble with them never delays the call itself. One
/// that fails says nothing, and the wait goes on.
fn is_denial<T>(answer: &Result<T>) -> bool {
    answer.as_ref().is_err_and(|error| error.kind == Kind::Gone)
}

/// KMS's refusal of a policy with an empty message, which may be about a principal or about anything.
fn is_wordless(error: &Error) -> bool {
    says(error, ":  (MalformedPolicyDocumentException")
}

impl Client<'_> {
    /// One attempt at a call that uses an instance profile, given by name or ARN or in a template.
    pub(crate) async fn attempt_with_profile<T: DeserializeOwned>(
        &self,
        action: &str,
        params: &Json,
        profile: Option<&str>,
    ) -> Result<T> {
        let error = match self.attempt(action, params).await {
            Ok(reply) => return Ok(reply),
            Err(error) => error,
        };
        let unknown =
            says(&error, "Invalid IAM Instance Profile") || says(&error, "Invalid IamInstanceProfile");
        let unauthorised =
            profile.is_some() && error.has_code("ValidationError") && says(&error, "not authorized");
        if !unknown && !unauthorised && !says(&error, "has no associated IAM Roles") {
            return Err(error);
        }
        let quoted = error.message.split_once("Value (").and_then(|(_, rest)| Some(rest.split_once(')')?.0));
        let Some(given) = profile.or(quoted).map(String::from) else { return Err(lag(error, UNCONFIRMED)) };

        let name = last_part(&given);
        let found =
            self.ask_iam::<ProfileReply>("GetInstanceProfile", json!({"InstanceProfileName": name})).await;
        Err(match found.as_ref().map(|reply| &reply.instance_profile) {
            Err(_) if is_denial(&found) => lag(error.advise(self.likely_mistake(name).await), GRACE),
            Ok(found) if given != name && given != found.arn => lag(
                error.advise(format!("The ARN of the instance profile `{name}` is {}.", found.arn)),
                GRACE,
            ),
            Ok(found) if !unknown && found.roles.is_empty() => {
                lag(error.advise(format!("The instance profile `{name}` has no role; give it one.")), GRACE)
            }
            _ if unauthorised => {
                lag(error.advise("If this lasts, check the caller's permissions."), UNCONFIRMED)
            }
            Ok(_) => certain_lag(error).advise("IAM has the profile, so it is on its way."),
            Err(_) => certain_lag(error),
        })
    }

    /// For a step that must not be taken on the way to a mistyped profile.
    pub(crate) async fn ensure_profile_exists(&self, name: &IamName) -> Result<()> {
        let found =
            self.ask_iam::<IgnoredAny>("GetInstanceProfile", json!({"InstanceProfileName": name})).await;
        match is_denial(&found) {
            true => Err(lag(Error::permanent(self.likely_mistake(name.as_str()).await), GRACE)),
            false => Ok(()),
        }
    }

    /// One attempt at a call that sends a policy with principals.
    pub(crate) async fn attempt_with_principals<T: DeserializeOwned>(
        &self,
        action: &str,
        params: &Json,
        policy: Option<&PolicyDocument>,
    ) -> Result<T> {
        let (error, policy) = match (self.attempt(action, params).await, policy) {
            // KMS has also written "principles".
            (Err(error), Some(policy))
                if says(&error, "invalid princip")
                    || says(&error, "unsupported principal")
                    || is_wordless(&error) =>
            {
                (error, policy)
            }
            (other, _) => return other,
        };
        let account = &self.aws.caller(&self.cx).await?.account;
        // IAM quotes a service that it does not know, and no service is new.
        let principals = policy.principals().filter(|_| !says(&error, "\"SERVICE\":"));
        let (mut may_be_new, mut all_confirmed) = (false, true);
        for principal in principals.collect::<Vec<_>>() {
            let arn = ArnParts::of(principal);
            let kind = match arn.as_ref().and_then(|arn| arn.resource.split_once('/')) {
                Some(("role", _)) => "Role",
                Some(("user", _)) => "User",
                _ => {
                    all_confirmed &= [account, "*"].contains(&arn.map_or(principal, |arn| arn.account));
                    continue;
                }
            };
            may_be_new = true;
            if last_part(principal).parse::<IamName>().is_err() {
                let advice = format!("{principal} names no role or user: a principal takes no wildcard.");
                return Err(lag(error.advise(advice), GRACE));
            }
            if arn.is_some_and(|arn| arn.account != account) {
                all_confirmed = false;
            } else if let Some(mistake) = self.mistake_in(kind, principal).await {
                return Err(lag(error.advise(mistake), GRACE));
            }
        }
        Err(match (may_be_new, all_confirmed) {
            (true, true) if !is_wordless(&error) => certain_lag(error),
            (true, _) => lag(error, UNCONFIRMED),
            (false, _) => lag(error.advise("Check the policy's principals."), GRACE),
        })
    }

    /// One attempt at a call that gives a role something: a policy, or a place in a profile.
    pub(super) async fn attempt_on_role(
        &self,
        action: &str,
        params: &Json,
        role: &RoleName,
        policy: Option<&Arn>,
    ) -> Result<()> {
        let error = match self.attempt::<IgnoredAny>(action, params).await {
            Err(error) if error.kind == Kind::Gone || says(&error, "Invalid IAM Instance Profile") => error,
            other => return other.map(drop),
        };
        if is_denial(&self.ask_iam::<IgnoredAny>("GetRole", json!({"RoleName": role})).await) {
            return Err(lag(error.advise(format!("IAM has no role `{role}`. Check its name.")), GRACE));
        }
        if let Some(policy) = policy
            && is_denial(&self.ask_iam::<IgnoredAny>("GetPolicy", json!({"PolicyArn": policy})).await)
        {
            return Err(lag(
                error.advise(format!("IAM has no policy {policy}. Check its path and name.")),
                GRACE,
            ));
        }
        Err(missing_is_lag(error.with_kind(Kind::Gone)))
    }

    async fn ask_iam<T: DeserializeOwned>(&self, action: &str, params: Json) -> Result<T> {
        self.aws.iam(&self.cx, &self.subject).attempt(action, &params).await
    }

    /// What IAM has against the ARN of a role or user of the caller's account.
    async fn mistake_in(&self, kind: &str, principal: &str) -> Option<String> {
        #[derive(Deserialize)]
        struct Reply {
            #[serde(alias = "user")]
            role: Entity,
        }
        #[derive(Deserialize)]
        struct Entity {
            arn: String,
        }
        let params = json!({format!("{kind}Name"): last_part(principal)});
        let found = self.ask_iam::<Reply>(&format!("Get{kind}"), params).await;
        if is_denial(&found) {
            let hint = match principal.contains("/aws-service-role/") {
                true => "A service-linked role exists only once its service has been used.",
                false => "Check its name, and that it is created first.",
            };
            return Some(format!("IAM does not know {principal}. {hint}"));
        }
        let arn = found.ok()?.role.arn;
        (ArnParts::of(&arn).is_some() && !arn.eq_ignore_ascii_case(principal))
            .then(|| format!("IAM does not know {principal}. With its path, the ARN is {arn}."))
    }

    async fn likely_mistake(&self, name: &str) -> String {
        if self.ask_iam::<IgnoredAny>("GetRole", json!({"RoleName": name})).await.is_err() {
            return format!(
                "IAM has no instance profile `{name}`. Check its name, and that it is created first."
            );
        }
        let mistake = format!("`{name}` is the name of a role, not of an instance profile.");
        match self.aws.iam(&self.cx, name).profiles_holding(name).await.unwrap_or_default().first() {
            Some(profile) => format!("{mistake} The profile `{profile}` holds that role."),
            None => format!("{mistake} Create an `InstanceProfile` for the role, and use its name."),
        }
    }
}

/// The refusal of a delete by holders that IAM still lists. A detach may be on its way.
pub fn held(subject: &str, holders: &[String], advice: &str) -> Error {
    lag(Error::permanent(format!("{subject} is still held by {}", holders.join(", "))).advise(advice), GRACE)
}

/// IAM refuses a delete for a moment after the last holder has let go. Unless the holders were
/// `listed`, one may be left.
pub fn conflict_is_lag(error: Error, listed: bool) -> Error {
    match error.has_code("DeleteConflict") {
        true if listed => certain_lag(error),
        true => lag(error.advise("The caller may not list what holds it."), UNCONFIRMED),
        false => error,
    }
}
