//! The grants on projects and on service accounts.

use std::fmt::{self, Display};

use serde_json::json;
use steady_core::context::Context;
use steady_core::error::{Error, Kind, Result};
use steady_core::resource::{Bond, Life, Parent};

use super::account::{Live, may_be_lag};
use crate::GcpCall;
use crate::errors::PERMISSION_DENIED;
use crate::formats::names::ObjectName;
use crate::formats::{AccountRef, ProjectId};
use crate::iam::{Grant, GrantInputs, Holder, POLICY_VERSION, Policy, PolicyApi};
use crate::newcomers::{NEWCOMER_PATIENCE, Newcomer};
use crate::rest::{Iam, Projects, unless_denied};
use crate::types::gcp_serviceaccount::AccountInputs;
use crate::types::{Settings, gcp_projects, gcp_serviceaccount};

pub type ProjectMember = Grant<gcp_projects::IamMemberInputs>;
pub type AccountMember = Grant<gcp_serviceaccount::IamMemberInputs>;

impl GrantInputs for gcp_projects::IamMemberInputs {
    type Holder = ProjectId;
    const IS_BINDING: bool = false;
}

impl Holder for ProjectId {
    type Api = Projects;
    const INPUT: &'static str = gcp_projects::IamMemberInputs::PROJECT.name;

    fn recognise(text: &str, _: &Settings) -> Option<Result<Self>> {
        text.parse().ok().map(Ok)
    }

    fn full_name(&self) -> String {
        format!("projects/{self}")
    }
}

impl PolicyApi for Projects {
    const HARMLESS_ROLE: &'static str = "roles/iam.roleViewer";

    async fn read_policy(&self, cx: &Context, holder: &str) -> Result<Policy> {
        let body = json!({"options": {"requestedPolicyVersion": POLICY_VERSION}});
        self.attempt(cx, &self.verb(holder, "getIamPolicy", body).harmless()).await
    }

    async fn write_policy(&self, cx: &Context, holder: &str, policy: &Policy) -> Result<Policy> {
        self.attempt(cx, &self.verb(holder, "setIamPolicy", json!({"policy": policy}))).await
    }
}

impl GrantInputs for gcp_serviceaccount::IamMemberInputs {
    type Holder = AccountName;
    const IS_BINDING: bool = false;
}

#[derive(Clone)]
pub struct AccountName(ObjectName);

impl Display for AccountName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Holder for AccountName {
    type Api = Iam;
    const INPUT: &'static str = gcp_serviceaccount::IamMemberInputs::SERVICE_ACCOUNT_ID.name;

    fn recognise(text: &str, settings: &Settings) -> Option<Result<Self>> {
        Some(text.parse::<AccountRef>().ok()?.0.resolve(None, settings).map(Self))
    }

    /// An undelete brings the policy back, and a namesake has none.
    fn as_parent(&self) -> Option<Parent> {
        Some(Parent::new::<AccountInputs>(self, Bond::Part))
    }

    async fn life(&self, cx: &Context, api: &Iam) -> Result<Option<Life>> {
        Ok(unless_denied(api.get::<Live>(cx, self).await)?
            .flatten()
            .map(|live| Life::of_identity(&live.unique_id)))
    }
}

impl PolicyApi for Iam {
    const HARMLESS_ROLE: &'static str = "roles/iam.serviceAccountViewer";

    async fn read_policy(&self, cx: &Context, holder: &str) -> Result<Policy> {
        let call = self.verb(holder, "getIamPolicy", json!({})).harmless().without_body();
        self.on_account(cx, holder, &call.query("options.requestedPolicyVersion", Some(POLICY_VERSION))).await
    }

    async fn write_policy(&self, cx: &Context, holder: &str, policy: &Policy) -> Result<Policy> {
        self.on_account(cx, holder, &self.verb(holder, "setIamPolicy", json!({"policy": policy}))).await
    }
}

impl Iam {
    /// The policy of an account that is new, or deleted, is forbidden. Only the account's own 404 says that it is gone.
    async fn on_account(&self, cx: &Context, account: &str, call: &GcpCall) -> Result<Policy> {
        let refusal = match self.attempt(cx, call).await {
            Err(refusal) if may_be_lag(&refusal) => refusal,
            other => return other,
        };
        if self.newcomers.has(&Newcomer::Account(account.rsplit('/').next().unwrap_or_default().into())) {
            return Err(refusal
                .without_code()
                .with_kind(Kind::NotVisibleYet)
                .with_patience(NEWCOMER_PATIENCE)
                .promptly());
        }
        let is_gone = refusal.has_code(PERMISSION_DENIED)
            && matches!(unless_denied(self.get::<Live>(cx, account).await)?, Some(None));
        Err(if is_gone { Error::new(Kind::Gone, format!("{account} does not exist")) } else { refusal })
    }
}
