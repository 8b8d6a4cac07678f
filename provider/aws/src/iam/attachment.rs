//! A managed policy's attachment to a role. IAM keeps no count, so several resources may declare one.

use serde_json::json;
use steady_core::error::{Error, OrGone, Result};
use steady_core::format::Text;
use steady_core::net::{create_once, retry};
use steady_core::resource::{
    Bond, Change, Deletion, Dependent, Facts, Granting, Lead, Life, Op, Parent, Prior, Reading, Resource,
    Roles, State, StateOf, Timing,
};
use steady_core::value::Properties;

use super::history::Tie;
use super::lives;
use crate::Aws;
use crate::client::{Client, READ_LAG};
use crate::formats::{Arn, RoleName};
use crate::types::Settings;
use crate::types::aws_iam::{RolePolicyAttachmentInputs as Inputs, RolePolicyAttachmentOutputs as Outputs};

/// A note in the state: the policy was attached before this resource was created.
const TAKEN: &str = "taken";

pub struct RolePolicyAttachment;

impl Resource for RolePolicyAttachment {
    type Inputs = Inputs;
    type Api = Aws;
    /// Older releases of the established provider made IDs that say nothing.
    type Id = String;

    const TIMING: Timing = super::TIMING;
    const ROLES: Roles<Self> = Roles::NONE.granting().dependent();

    fn parse_id(text: &str, _: &Settings) -> Result<String> {
        Ok(text.to_owned())
    }

    async fn create(op: &Op<'_, Self>, want: &Inputs) -> Result<StateOf<Self>> {
        let mut created = state(Outputs { role: want.role.clone(), policy_arn: want.policy_arn.clone() });
        let (iam, it) = (&op.api.iam(op.cx, &created.id), &created.outputs);
        let was_cut = op.api.iam_history().was_cut(it.role.as_str(), Tie::Policy, it.policy_arn.as_str());
        let moves_out = op.take_over(&grant_key(&it.role, &it.policy_arn)).await?;
        if !was_cut && !moves_out && look(iam, it).await?.is_some() {
            created.facts.notes.insert(TAKEN.into(), "true".into());
            op.cx.report.warn(format!(
                "{} was attached to {} already. Deleting this resource will detach it; \
                 if something else relies on it, give this resource the `retainOnDelete` option",
                it.policy_arn, it.role
            ));
        }
        let send = || attach(iam, it);
        let find = |cx| async move { look(&iam.within(cx), it).await };
        create_once(op.cx, &created.id, READ_LAG, send, find).await?;
        op.exists(&created)?;
        iam.visible(|| look(iam, it)).await?;
        Ok(created)
    }

    async fn locate(_op: &Op<'_, Self>, want: &Inputs) -> Result<Vec<Lead>> {
        Ok(vec![Lead::at(format!("{}/{}", want.role, want.policy_arn))])
    }

    async fn read(op: &Op<'_, Self>, id: &String, prior: Option<&Prior>) -> Result<Reading<StateOf<Self>>> {
        let it = named_by(id, prior)?;
        let found = look(&op.api.iam(op.cx, id), &it).await?;
        let mut live = state(it);
        live.facts.notes = prior.map(|prior| prior.facts.notes.clone()).unwrap_or_default();
        Ok(found.map_or(Reading::Absent, |()| Reading::Live(live)))
    }

    async fn update(
        op: &Op<'_, Self>,
        live: StateOf<Self>,
        change: &Change<'_, Inputs>,
    ) -> Result<StateOf<Self>> {
        if change.parent_is_new {
            let iam = op.api.iam(op.cx, &live.id);
            retry(op.cx, || attach(&iam, &live.outputs)).await?;
            iam.visible(|| look(&iam, &live.outputs)).await?;
        }
        Ok(live)
    }

    async fn delete(op: &Op<'_, Self>, id: &String, prior: &Prior) -> Result<Deletion> {
        let Outputs { role, policy_arn } = named_by(id, Some(prior))?;
        if op.grants_of_others()?.has(&grant_key(&role, &policy_arn)) {
            op.cx
                .report
                .info(format!("{policy_arn} stays attached to {role}, as another resource declares that"));
        } else {
            op.api.iam(op.cx, id).detach(&role, &policy_arn).await?;
            if prior.facts.notes.contains_key(TAKEN) {
                op.cx.report.warn(format!(
                    "{policy_arn} was detached from {role}, which had it before this resource was created. \
                     If something else relies on it, attach it again"
                ));
            }
        }
        Ok(Deletion::Done)
    }
}

impl Granting for RolePolicyAttachment {
    fn grants(inputs: &Properties, _: &Settings) -> Vec<String> {
        declared(inputs).iter().map(|it| grant_key(&it.role, &it.policy_arn)).collect()
    }
}

impl Dependent for RolePolicyAttachment {
    fn parent(outputs: &Properties, _: &Settings) -> Option<Parent> {
        lives::role_in(outputs, Outputs::ROLE, Bond::Part)
    }

    async fn parent_life(op: &Op<'_, Self>, role: &str) -> Result<Option<Life>> {
        lives::role_life(&op.api, op.cx, role).await
    }
}

pub fn grant_key(role: &RoleName, policy: &Arn) -> String {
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

/// One attempt.
async fn attach(iam: &Client<'_>, it: &Outputs) -> Result<()> {
    let params = json!({"RoleName": it.role, "PolicyArn": it.policy_arn});
    iam.attempt_on_role("AttachRolePolicy", &params, &it.role, Some(&it.policy_arn)).await
}

async fn look(iam: &Client<'_>, it: &Outputs) -> Result<Option<()>> {
    let attached = iam.attached_policies(&it.role).await.or_gone()?.unwrap_or_default();
    Ok(attached.iter().any(|arn| arn.same(&it.policy_arn)).then_some(()))
}

fn state(outputs: Outputs) -> StateOf<RolePolicyAttachment> {
    State { id: format!("{}/{}", outputs.role, outputs.policy_arn), outputs, facts: Facts::default() }
}
