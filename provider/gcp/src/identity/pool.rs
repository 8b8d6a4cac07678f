//! A workload identity pool.

use serde_json::{Map, Value as Json, json};
use steady_core::context::Context;
use steady_core::error::{OrGone, Result};
use steady_core::resource::{Op, Prior};
use steady_core::value::Value;

use super::Pool;
use super::undeletable::{Due, UndeletableInputs, is_deleted};
use crate::GcpCall;
use crate::formats::names::{Collections, ObjectName, POOL};
use crate::newcomers::Newcomer;
use crate::rest::{Iam, fill_in, unless_denied};
use crate::types::gcp_iam::WorkloadIdentityPoolInputs as Inputs;

/// What a pool without a mode is.
const USUAL_MODE: &str = "FEDERATION_ONLY";
/// A map by trust domain in the API, and a list in the schema.
const BUNDLES: &str = "/inlineTrustConfig/additionalTrustBundles";
const RULES: &str = Inputs::ATTESTATION_RULES.name;

impl UndeletableInputs for Inputs {
    const COLLECTIONS: Collections = POOL;
    const ID_INPUTS: &[&str] = &[Self::WORKLOAD_IDENTITY_POOL_ID.name];
    const MASKS: &[(&str, &str)] = &[
        (Self::DISPLAY_NAME.name, "displayName"),
        (Self::DESCRIPTION.name, "description"),
        (Self::DISABLED.name, "disabled"),
        (Self::INLINE_CERTIFICATE_ISSUANCE_CONFIG.name, "inlineCertificateIssuanceConfig"),
        (Self::INLINE_TRUST_CONFIG.name, "inlineTrustConfig"),
    ];

    fn normalize_state(prior: &mut Prior) {
        if prior.outputs.get(Self::MODE).is_none_or(|mode| mode.is_empty()) {
            prior.outputs.values.insert(Self::MODE.name.into(), Value::String(USUAL_MODE.into()));
        }
    }

    fn to_wire(fields: &mut Json) {
        fields
            .as_object_mut()
            .into_iter()
            .for_each(|all| all.retain(|name, value| name != Self::MODE.name || value != USUAL_MODE));
        if let Some(bundles) = fields.pointer_mut(BUNDLES) {
            let keyed = |bundle: &mut Json| {
                Some((
                    bundle.as_object_mut()?.shift_remove("trustDomain")?.as_str()?.to_owned(),
                    bundle.take(),
                ))
            };
            *bundles =
                bundles.as_array_mut().into_iter().flatten().filter_map(keyed).collect::<Map<_, _>>().into();
        }
    }

    fn from_wire(live: &mut Json, _: &Json) {
        fill_in(live, json!({"disabled": false, "mode": USUAL_MODE, "state": "ACTIVE"}));
        if let Some(issuance) = live.get_mut(Self::INLINE_CERTIFICATE_ISSUANCE_CONFIG.name) {
            fill_in(
                issuance,
                json!({"keyAlgorithm": "ECDSA_P256", "lifetime": "86400s", "rotationWindowPercentage": 50, "useDefaultSharedCa": false}),
            );
        }
        if let Some(bundles) = live.pointer_mut(BUNDLES) {
            let listed = |(domain, bundle): (&String, &mut Json)| {
                fill_in(bundle, json!({"trustDomain": domain, "trustDefaultSharedCa": false}));
                bundle.take()
            };
            *bundles = bundles.as_object_mut().into_iter().flatten().map(listed).collect();
        }
    }

    fn fixed(properties: &Json) -> Option<(&'static str, &str)> {
        Some((Self::MODE.name, properties[Self::MODE.name].as_str()?))
    }

    fn creation(api: &Iam, name: &ObjectName, fields: Json) -> GcpCall {
        GcpCall::post(&api.endpoint, name.collection(), format!("create {name}"), fields)
            .query("workloadIdentityPoolId", Some(name.id()))
    }

    fn newcomer(name: &ObjectName) -> Option<Newcomer> {
        Some(Newcomer::Pool(name.id().into()))
    }

    async fn fetch(cx: &Context, api: &Iam, name: &ObjectName) -> Result<Option<Json>> {
        let Some(mut pool) = api.get::<Json>(cx, name).await? else { return Ok(None) };
        if pool["mode"] == "TRUST_DOMAIN" && !is_deleted(&pool) {
            let Some(rules) =
                api.list::<Json>(cx, &format!("{name}:listAttestationRules"), RULES).await.or_gone()?
            else {
                return Ok(None);
            };
            pool[RULES] = rules.into();
        }
        Ok(Some(pool))
    }

    async fn write_more(op: &Op<'_, Pool>, name: &ObjectName, want: &Json, is_due: Due<'_>) -> Result<()> {
        if !is_due(RULES) {
            return Ok(());
        }
        let call = op.api.verb(
            name,
            "setAttestationRules",
            json!({RULES: want[RULES].as_array().cloned().unwrap_or_default()}),
        );
        Pool::complete(
            op,
            Some(op.api.call(op.cx, &call).await?),
            &format!("set the attestation rules of {name}"),
        )
        .await
    }

    async fn companions(cx: &Context, api: &Iam, name: &ObjectName) -> Result<Vec<String>> {
        let listed = api
            .list::<Json>(cx, &format!("{name}/providers"), "workloadIdentityPoolProviders")
            .await
            .or_gone();
        let providers = unless_denied(listed)?.flatten().unwrap_or_default();
        Ok(providers
            .iter()
            .filter_map(|it| Some(format!("the provider `{}`", it["name"].as_str()?.rsplit('/').next()?)))
            .collect())
    }
}
