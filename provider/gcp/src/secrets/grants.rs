//! The grants on secrets.

use std::fmt::{self, Display};

use serde_json::{Value as Json, json};
use steady_core::context::Context;
use steady_core::error::Result;
use steady_core::resource::{Bond, Life, Parent, Review};
use steady_core::value::Properties;

use super::secret::facts;
use crate::formats::SecretRef;
use crate::formats::names::ObjectName;
use crate::iam::{Grant, GrantInputs, Holder, POLICY_VERSION, Policy, PolicyApi};
use crate::newcomers::Newcomer;
use crate::rest::{Secrets, unless_denied};
use crate::types::Settings;
use crate::types::gcp_secretmanager::{SecretIamMemberInputs as Inputs, SecretInputs};
use crate::{GcpCall, project};

pub type SecretMember = Grant<Inputs>;

impl GrantInputs for Inputs {
    type Holder = SecretName;
    const IS_BINDING: bool = false;
}

#[derive(Clone)]
pub struct SecretName(ObjectName);

impl Display for SecretName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Holder for SecretName {
    type Api = Secrets;
    const INPUT: &'static str = Inputs::SECRET_ID.name;

    fn recognise(text: &str, settings: &Settings) -> Option<Result<Self>> {
        Some(text.parse::<SecretRef>().ok()?.0.resolve(None, settings).map(Self))
    }

    fn named_in(properties: &Properties, settings: &Settings) -> Option<Result<Self>> {
        let project = properties.get(Inputs::PROJECT);
        Some(properties.get(Inputs::SECRET_ID)?.0.resolve(project.as_ref(), settings).map(Self))
    }

    fn show_in(&self, outputs: &mut Json) {
        (outputs[Self::INPUT], outputs[Inputs::PROJECT.name]) =
            (self.to_string().into(), json!(self.0.project));
    }

    fn review(review: &mut Review<'_>) {
        project::ignore_if_named(review, review.inputs.get(Inputs::SECRET_ID));
    }

    fn as_parent(&self) -> Option<Parent> {
        Some(Parent::new::<SecretInputs>(self, Bond::Part))
    }

    async fn life(&self, cx: &Context, api: &Secrets) -> Result<Option<Life>> {
        let live = unless_denied(api.get::<Json>(cx, self).await)?.flatten();
        Ok(live.and_then(|live| facts(&live).identity).map(|created| Life::of_identity(&created)))
    }
}

impl PolicyApi for Secrets {
    const HARMLESS_ROLE: &'static str = "roles/secretmanager.viewer";

    async fn read_policy(&self, cx: &Context, holder: &str) -> Result<Policy> {
        let call = self
            .reading(format!("{holder}:getIamPolicy"))
            .query("options.requestedPolicyVersion", Some(POLICY_VERSION));
        self.on_secret(cx, holder, &call).await
    }

    async fn write_policy(&self, cx: &Context, holder: &str, policy: &Policy) -> Result<Policy> {
        self.on_secret(cx, holder, &self.verb(holder, "setIamPolicy", json!({"policy": policy}))).await
    }
}

impl Secrets {
    async fn on_secret(&self, cx: &Context, secret: &str, call: &GcpCall) -> Result<Policy> {
        let newcomer = Newcomer::Secret(secret.rsplit('/').next().unwrap_or_default().into());
        self.attempt(cx, call).await.map_err(|error| self.newcomers.excuse(&newcomer, error))
    }
}
