//! An inline policy. PutRolePolicy overwrites in silence, so a create reads first.

use std::fmt::{self, Display};

use serde_json::json;
use steady_core::error::{Error, Result};
use steady_core::format::Text;
use steady_core::net::{create_once, retry};
use steady_core::resource::{
    Bond, Change, Deletion, Dependent, Facts, Lead, Life, Op, Parent, Prior, Reading, Resource, Roles, State,
    StateOf, Timing,
};
use steady_core::value::Properties;

use super::lives;
use crate::Aws;
use crate::client::{Client, READ_LAG};
use crate::formats::{IamName, PolicyDocument, RoleName};
use crate::known::Known;
use crate::named;
use crate::types::Settings;
use crate::types::aws_iam::{RolePolicyInputs as Inputs, RolePolicyOutputs as Outputs};

#[derive(Clone)]
pub struct RolePolicyId {
    role: RoleName,
    name: IamName,
}

impl Display for RolePolicyId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.role, self.name)
    }
}

pub struct RolePolicy;

impl Resource for RolePolicy {
    type Inputs = Inputs;
    type Api = Aws;
    type Id = RolePolicyId;

    const TIMING: Timing = super::TIMING;
    const ROLES: Roles<Self> = Roles::NONE.dependent();

    fn parse_id(text: &str, _: &Settings) -> Result<RolePolicyId> {
        let parts = text.split_once(':').and_then(|(role, name)| role.parse().ok().zip(name.parse().ok()));
        let (role, name) =
            parts.ok_or_else(|| Error::permanent(format!("the ID `{text}` must be `role:name`")))?;
        Ok(RolePolicyId { role, name })
    }

    async fn create(op: &Op<'_, Self>, want: &Inputs) -> Result<StateOf<Self>> {
        let name = named::choose(op, &want.name, want.name_prefix.as_ref())?;
        let id = &RolePolicyId { role: want.role.clone(), name };
        let iam = op.api.iam(op.cx, id);
        let send = || async { put(&iam, id, &want.policy).await.map(|()| want.policy.clone()) };
        let look = |iam| async move { Client::inline_policy(&iam, &id.role, &id.name).await };
        match op.take_over(&grant_key(&id.role, &id.name)).await? {
            true => {
                // The role has let go of it, so it must reach the state even if the write fails.
                if let Some(found) = look(iam.clone()).await? {
                    op.exists(&state(id, found))?;
                }
                let find = |cx| {
                    let found = look(iam.within(cx));
                    async move { Ok(found.await?.filter(|found| found.same(&want.policy))) }
                };
                create_once(op.cx, id, READ_LAG, send, find).await?
            }
            false => named::create(op, &iam, (None, |_| None), send, look, |_| id.to_string()).await?,
        };
        let created = state(id, want.policy.clone());
        op.exists(&created)?;
        iam.visible(|| look(iam.clone())).await?;
        Ok(created)
    }

    async fn locate(op: &Op<'_, Self>, want: &Inputs) -> Result<Vec<Lead>> {
        let all = async {
            let names = op.api.iam(op.cx, &want.role).inline_policy_names(&want.role).await?;
            Ok(names.iter().map(ToString::to_string).collect())
        };
        Ok(named::identified(named::locate(op, &want.name, want.name_prefix.as_ref(), all).await?, |name| {
            format!("{}:{name}", want.role)
        }))
    }

    async fn read(
        op: &Op<'_, Self>,
        id: &RolePolicyId,
        prior: Option<&Prior>,
    ) -> Result<Reading<StateOf<Self>>> {
        let live = op.api.iam(op.cx, id).inline_policy(&id.role, &id.name).await?;
        let spelt = live.map(|policy| Known::stored(prior).spelling(Outputs::POLICY, policy));
        Ok(spelt.map_or(Reading::Absent, |policy| Reading::Live(state(id, policy))))
    }

    async fn update(
        op: &Op<'_, Self>,
        live: StateOf<Self>,
        change: &Change<'_, Inputs>,
    ) -> Result<StateOf<Self>> {
        if change.touches(Inputs::POLICY) || change.parent_is_new {
            let iam = op.api.iam(op.cx, &live.id);
            retry(op.cx, || put(&iam, &live.id, &change.want.policy)).await?;
        }
        Ok(state(&live.id, change.want.policy.clone()))
    }

    async fn delete(op: &Op<'_, Self>, id: &RolePolicyId, _: &Prior) -> Result<Deletion> {
        if op.grants_of_others()?.has(&grant_key(&id.role, &id.name)) {
            op.cx.report.info(format!("{id} stays, because the role's `inlinePolicies` declares it"));
            return Ok(Deletion::Done);
        }
        op.api.iam(op.cx, id).delete_inline_policy(&id.role, &id.name).await.map(|()| Deletion::Done)
    }
}

impl Dependent for RolePolicy {
    fn parent(outputs: &Properties, _: &Settings) -> Option<Parent> {
        lives::role_in(outputs, Outputs::ROLE, Bond::Part)
    }

    async fn parent_life(op: &Op<'_, Self>, role: &str) -> Result<Option<Life>> {
        lives::role_life(&op.api, op.cx, role).await
    }
}

pub fn grant_key(role: &RoleName, name: &IamName) -> String {
    format!("aws inline policy {role} {name}").to_ascii_lowercase()
}

async fn put(iam: &Client<'_>, id: &RolePolicyId, policy: &PolicyDocument) -> Result<()> {
    let params = json!({"RoleName": id.role, "PolicyName": id.name, "PolicyDocument": policy.to_wire()});
    iam.attempt_on_role("PutRolePolicy", &params, &id.role, None).await
}

fn state(id: &RolePolicyId, policy: PolicyDocument) -> StateOf<RolePolicy> {
    let outputs = Outputs { name: id.name.clone(), role: id.role.clone(), policy };
    State { id: id.clone(), outputs, facts: Facts::default() }
}
