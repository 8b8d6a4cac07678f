//! A managed policy's attachment to a role. IAM keeps no count, so several resources may declare one.

use serde_json::json;

use crate::aws::Aws;
use crate::aws::client::{Client, READ_LAG};
use crate::aws::formats::{Arn, RoleName};
use crate::error::{Error, OrGone, Result};
use crate::net::create_once;
use crate::resource::{Deletion, Facts, Op, Prior, Reading, Resource, State, StateOf, Traits};
use crate::types::Settings;
use crate::types::aws_iam::{RolePolicyAttachmentInputs as Inputs, RolePolicyAttachmentOutputs as Outputs};
use crate::value::Properties;

pub struct RolePolicyAttachment;

impl Resource for RolePolicyAttachment {
    type Inputs = Inputs;
    type Api = Aws;
    /// Older releases of the established provider made IDs that say nothing.
    type Id = String;

    const TRAITS: Traits = super::TRAITS;

    fn parse_id(text: &str, _: &Settings) -> Result<String> {
        Ok(text.to_owned())
    }

    fn claims(inputs: &Properties, _: &Settings) -> Vec<String> {
        declared(inputs).iter().map(|it| claim(&it.role, &it.policy_arn)).collect()
    }

    async fn create(op: &Op<'_, Self>, want: &Inputs) -> Result<StateOf<Self>> {
        let created = state(Outputs { role: want.role.clone(), policy_arn: want.policy_arn.clone() });
        let (iam, it) = (&op.api.iam(op.cx, &created.id), &created.outputs);
        let params = json!({"RoleName": it.role, "PolicyArn": it.policy_arn});
        let send = || iam.attempt_on_role("AttachRolePolicy", &params, &it.role, Some(&it.policy_arn));
        let find = |cx| async move { look(&iam.within(cx), it).await };
        create_once(op.cx, &created.id, READ_LAG, send, find).await?;
        op.exists(&created)?;
        iam.visible(|| look(iam, it)).await?;
        Ok(created)
    }

    async fn read(op: &Op<'_, Self>, id: &String, prior: Option<&Prior>) -> Result<Reading<StateOf<Self>>> {
        let it = named_by(id, prior)?;
        Ok(look(&op.api.iam(op.cx, id), &it).await?.map_or(Reading::Absent, |()| Reading::Live(state(it))))
    }

    async fn delete(op: &Op<'_, Self>, id: &String, prior: &Prior) -> Result<Deletion> {
        let Outputs { role, policy_arn } = named_by(id, Some(prior))?;
        if op.claims_of_others()?.has(&claim(&role, &policy_arn)) {
            op.cx
                .report
                .info(format!("{policy_arn} stays attached to {role}, as another resource declares that"));
        } else {
            op.api.iam(op.cx, id).detach(&role, &policy_arn).await?;
        }
        Ok(Deletion::Done)
    }
}

pub fn claim(role: &RoleName, policy: &Arn) -> String {
    format!("aws attachment {role} {policy}").to_ascii_lowercase()
}

fn declared(properties: &Properties) -> Option<Outputs> {
    Some(Outputs { role: properties.get(Inputs::ROLE)?, policy_arn: properties.get(Inputs::POLICY_ARN)? })
}

fn named_by(id: &str, prior: Option<&Prior>) -> Result<Outputs> {
    let in_id = || {
        let (role, policy) = id.split_once('/')?;
        Some(Outputs { role: role.parse().ok()?, policy_arn: policy.parse().ok()? })
    };
    let found = prior.and_then(|prior| declared(&prior.outputs)).or_else(in_id);
    found.ok_or_else(|| Error::permanent(format!("the ID `{id}` must be `role/policyArn`")))
}

async fn look(iam: &Client<'_>, it: &Outputs) -> Result<Option<()>> {
    let attached = iam.attached_policies(&it.role).await.or_gone()?.unwrap_or_default();
    Ok(attached.iter().any(|arn| arn.as_str().eq_ignore_ascii_case(it.policy_arn.as_str())).then_some(()))
}

fn state(outputs: Outputs) -> StateOf<RolePolicyAttachment> {
    State { id: format!("{}/{}", outputs.role, outputs.policy_arn), outputs, facts: Facts::default() }
}
