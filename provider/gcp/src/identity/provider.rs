//! A provider of a workload identity pool.

use serde_json::{Value as Json, json};
use steady_core::context::Context;
use steady_core::error::{Error, Result};
use steady_core::resource::{Action, Bond, Parent, Problems, Review};
use steady_core::value::{Field, Properties};

use super::undeletable::{UndeletableInputs, is_deleted};
use crate::GcpCall;
use crate::formats::names::{Collections, ObjectName, POOL, PROVIDER};
use crate::newcomers::Newcomer;
use crate::rest::{Iam, fill_in, unless_denied};
use crate::types::gcp_iam::{
    WorkloadIdentityPoolInputs, WorkloadIdentityPoolProviderInputs as Inputs,
    WorkloadIdentityPoolProviderOutputs as Outputs,
};

const KINDS: [&str; 4] = [Inputs::OIDC.name, Inputs::AWS.name, Inputs::SAML.name, Inputs::X509.name];
const MAPPING: &str = Inputs::ATTRIBUTE_MAPPING.name;

fn kinds(properties: &Properties) -> Vec<&'static str> {
    KINDS.into_iter().filter(|kind| !properties.is_unset(Field::<()>::new(kind))).collect()
}

impl UndeletableInputs for Inputs {
    const COLLECTIONS: Collections = PROVIDER;
    const ID_INPUTS: &[&str] =
        &[Self::WORKLOAD_IDENTITY_POOL_ID.name, Self::WORKLOAD_IDENTITY_POOL_PROVIDER_ID.name];
    const MASKS: &[(&str, &str)] = &[
        (Self::DISPLAY_NAME.name, "displayName"),
        (Self::DESCRIPTION.name, "description"),
        (Self::DISABLED.name, "disabled"),
        (MAPPING, "attributeMapping"),
        (Self::ATTRIBUTE_CONDITION.name, "attributeCondition"),
        // It has more members than steady knows.
        (Self::OIDC.name, "oidc.issuerUri,oidc.allowedAudiences,oidc.jwksJson"),
        (Self::AWS.name, "aws"),
        (Self::SAML.name, "saml"),
        (Self::X509.name, "x509"),
    ];

    fn check(inputs: &Properties, problems: &mut Problems) {
        let is_known = KINDS.iter().filter_map(|kind| inputs.values.get(*kind)).all(|value| value.is_known());
        if is_known && kinds(inputs).len() != 1 {
            problems.with(Self::OIDC, "or `aws`, `saml` or `x509` must be set, and only one of them");
        }
    }

    fn review(review: &mut Review<'_>) {
        if let [kind] = kinds(review.inputs)[..]
            && !kinds(&review.prior.outputs).contains(&kind)
        {
            review.treat_as(Field::<()>::new(kind), Action::Replace);
        }
    }

    fn from_wire(live: &mut Json, known: &Json) {
        fill_in(live, json!({"disabled": false, "state": "ACTIVE"}));
        let is_declared =
            known.is_null() || known[MAPPING].as_object().is_some_and(|mapping| !mapping.is_empty());
        let is_default = live[MAPPING]["google.subject"] == "assertion.arn"
            && live[MAPPING]
                .as_object()
                .is_some_and(|all| all.keys().all(|it| it == "google.subject" || it == "attribute.aws_role"));
        if live["aws"].is_object() && is_default && !is_declared {
            live[MAPPING] = json!({});
        }
    }

    fn fixed(properties: &Json) -> Option<(&'static str, &str)> {
        KINDS.into_iter().find(|kind| properties[kind].is_object()).map(|kind| (kind, ""))
    }

    fn parent(outputs: &Properties) -> Option<Parent> {
        let pool = [outputs.get(Outputs::WORKLOAD_IDENTITY_POOL_ID)?];
        let pool = ObjectName::new(outputs.get(Outputs::PROJECT)?, POOL, pool);
        Some(Parent::new::<WorkloadIdentityPoolInputs>(pool, Bond::Part))
    }

    fn creation(api: &Iam, name: &ObjectName, fields: Json) -> GcpCall {
        GcpCall::post(&api.endpoint, name.collection(), format!("create {name}"), fields)
            .query("workloadIdentityPoolProviderId", Some(name.id()))
    }

    /// What Google says of the providers of a deleted pool is not documented, so the pool is asked too.
    async fn fetch(cx: &Context, api: &Iam, name: &ObjectName) -> Result<Option<Json>> {
        let Some(mut provider) = api.get::<Json>(cx, name).await? else { return Ok(None) };
        if !is_deleted(&provider)
            && let Some(pool) = unless_denied(api.get(cx, name.parent()).await)?.flatten().filter(is_deleted)
        {
            (provider["state"], provider["expireTime"]) = (pool["state"].clone(), pool["expireTime"].clone());
        }
        Ok(Some(provider))
    }

    fn explain(api: &Iam, name: &ObjectName, refusal: Error) -> Error {
        if refusal.message.contains("must reference one of the provider's claims") {
            return refusal.advise("An issuer that many share, such as GitHub's, needs an `attributeCondition` that admits only your own tokens.");
        }
        api.newcomers.excuse(&Newcomer::Pool(name.parent().id().into()), refusal)
    }

    fn has_returned(api: &Iam, name: &ObjectName) -> bool {
        api.newcomers.has(&Newcomer::UndeletedPool(name.parent().id().into()))
    }
}
