//! The managed policies, inline policies and permissions boundary of a role.

use serde_json::json;
use steady_core::error::{Error, Kind, Result};
use steady_core::format::Text;
use steady_core::net::retry;
use steady_core::resource::{Change, Facts, Op, Prior, StateOf};

use super::{Inputs, Outputs, Role};
use crate::client::Client;
use crate::errors::lag;
use crate::formats::{Arn, IamName, RoleName};
use crate::iam::history::Tie;
use crate::iam::lag::{GRACE, held};
use crate::iam::{attachment, role_policy};
use crate::known::{Known, in_order_of};
use crate::optional::{Optional, needs};
use crate::types::aws_iam::RoleInlinePolicy;

/// A note in the state of an unfinished update: the ARNs and inline names that it was to add.
pub const BEING_ADDED: &str = "policiesBeingAdded";

/// For all of a role's inline policies together, not counting white space.
const MOST_INLINE_CHARACTERS: usize = 10_240;

/// A list that the program leaves alone, and the caller may not read, stays as it is in the state.
pub async fn read(iam: &Client<'_>, prior: Option<&Prior>, role: &mut Outputs) -> Result<()> {
    let known = Known::stored(prior);
    let stored = known.get(Inputs::MANAGED_POLICY_ARNS).unwrap_or_default();
    let attached =
        iam.attached_policies(&role.name).await.optional(needs(prior, Inputs::MANAGED_POLICY_ARNS))?;
    role.managed_policy_arns = attached.map_or(stored.clone(), |live| as_stored(&stored, live, Arn::same));

    let stored = known.get(Inputs::INLINE_POLICIES).unwrap_or_default();
    let inline = inline_policies(iam, &role.name).await.optional(needs(prior, Inputs::INLINE_POLICIES))?;
    let inline = inline.map_or(stored.clone(), |live| as_stored(&stored, live, is_same));
    role.inline_policies = in_order_of(&stored, inline, |a, b| a.name.same(&b.name));
    Ok(())
}

async fn inline_policies(iam: &Client<'_>, role: &RoleName) -> Result<Vec<RoleInlinePolicy>> {
    let mut inline = Vec::new();
    for name in iam.inline_policy_names(role).await? {
        inline.extend(iam.inline_policy(role, &name).await?.map(|policy| RoleInlinePolicy { name, policy }));
    }
    Ok(inline)
}

/// In the spelling and the order that the state has.
fn as_stored<T: Clone>(stored: &[T], live: Vec<T>, same: fn(&T, &T) -> bool) -> Vec<T> {
    let spelt = |live: T| stored.iter().find(|stored| same(stored, &live)).cloned().unwrap_or(live);
    in_order_of(stored, live.into_iter().map(spelt).collect(), same)
}

/// Gives a new role the policies that it declares.
pub async fn give(
    op: &Op<'_, Role>,
    iam: &Client<'_>,
    role: &mut StateOf<Role>,
    want: &Inputs,
) -> Result<()> {
    for arn in &want.managed_policy_arns {
        attach(iam, &role.id, arn).await?;
        role.outputs.managed_policy_arns.push(arn.clone());
        op.exists(role)?;
    }
    for policy in &want.inline_policies {
        put(iam, &role.id, policy).await?;
        role.outputs.inline_policies.push(policy.clone());
        op.exists(role)?;
    }
    Ok(())
}

/// Adds before it removes, so that the role keeps a permission that only moves. What the state has
/// counts as well as what was read, which may be stale.
pub async fn update(
    op: &Op<'_, Role>,
    iam: &Client<'_>,
    live: &mut StateOf<Role>,
    change: &Change<'_, Inputs>,
) -> Result<()> {
    note_additions(&mut live.facts, &change.want.managed_policy_arns, &change.want.inline_policies);
    op.exists(live)?;
    live.facts.notes.remove(BEING_ADDED);

    let role = &mut live.outputs;
    let (name, want, known) = (&role.name, &change.want, Known::stored(Some(change.prior)));
    let others = op.grants_of_others()?;
    // A list that is declared for the first time may not have been read.
    if change.touches(Inputs::MANAGED_POLICY_ARNS) && !needs(Some(change.prior), Inputs::MANAGED_POLICY_ARNS)
    {
        role.managed_policy_arns = iam.attached_policies(name).await?;
    }
    if change.touches(Inputs::INLINE_POLICIES) && !needs(Some(change.prior), Inputs::INLINE_POLICIES) {
        role.inline_policies = inline_policies(iam, name).await?;
    }
    if change.touches(Inputs::MANAGED_POLICY_ARNS) {
        let (live, stored) =
            (&role.managed_policy_arns, known.get(Inputs::MANAGED_POLICY_ARNS).unwrap_or_default());
        let mut surplus: Vec<_> = live.iter().chain(stored.iter().filter(|arn| !has(live, arn))).collect();
        surplus.retain(|arn| !has(&want.managed_policy_arns, arn));
        for arn in want.managed_policy_arns.iter().filter(|arn| !(has(live, arn) && has(&stored, arn))) {
            while let Err(error) = attach(iam, name, arn).await {
                let makes_room = surplus.pop().filter(|_| error.has_code("LimitExceeded"));
                iam.detach(name, makes_room.ok_or(error)?).await?;
            }
        }
        for arn in surplus.into_iter().filter(|arn| !others.has(&attachment::grant_key(name, arn))) {
            iam.detach(name, arn).await?;
        }
        role.managed_policy_arns = want.managed_policy_arns.clone();
    }
    if change.touches(Inputs::INLINE_POLICIES) {
        let (live, stored) = (&role.inline_policies, known.get(Inputs::INLINE_POLICIES).unwrap_or_default());
        let mut surplus: Vec<_> =
            live.iter().chain(stored.iter().filter(|policy| !names(live, &policy.name))).collect();
        surplus.retain(|policy| !names(&want.inline_policies, &policy.name));
        let is_there =
            |policy| [live, &stored].iter().all(|side| side.iter().any(|had| is_same(had, policy)));
        for policy in want.inline_policies.iter().filter(|policy| !is_there(policy)) {
            while let Err(error) = put(iam, name, policy).await {
                let makes_room = surplus.pop().filter(|_| error.has_code("LimitExceeded") && would_fit(want));
                iam.delete_inline_policy(name, &makes_room.ok_or(error)?.name).await?;
            }
        }
        for policy in surplus.into_iter().filter(|it| !others.has(&role_policy::grant_key(name, &it.name))) {
            iam.delete_inline_policy(name, &policy.name).await?;
        }
        role.inline_policies = want.inline_policies.clone();
    }
    Ok(())
}

pub async fn set_boundary(iam: &Client<'_>, role: &RoleName, boundary: Option<&Arn>) -> Result<()> {
    let params = json!({"RoleName": role, "PermissionsBoundary": boundary});
    if boundary.is_none() {
        return iam.remove("DeleteRolePermissionsBoundary", params).await;
    }
    retry(&iam.cx, || iam.attempt_on_role("PutRolePermissionsBoundary", &params, role, boundary)).await
}

pub fn note_boundary_released(iam: &Client<'_>, role: &RoleName, prior: &Prior) {
    if let Some(boundary) = prior.outputs.get(Inputs::PERMISSIONS_BOUNDARY) {
        iam.aws.iam_history().note_cut(role.as_str(), Tie::Boundary, boundary.as_str());
    }
}

/// The only thing that the creation of a role can miss is its boundary.
pub fn boundary_may_lag(error: Error) -> Error {
    if error.kind == Kind::Gone { lag(error.advise("Check `permissionsBoundary`."), GRACE) } else { error }
}

/// Removes the policies of a role that is to be deleted, or none of them if others' are among them.
/// False if the caller may not list them all.
pub async fn release(iam: &Client<'_>, role: &RoleName, prior: &Prior) -> Result<bool> {
    let (own_arns, own_inline) = own_policies(prior);
    let attached = iam.attached_policies(role).await.optional(!own_arns.is_empty())?;
    let inline = iam.inline_policy_names(role).await.optional(!own_inline.is_empty())?;
    let listed = attached.is_some() && inline.is_some();
    let (attached, inline) = (attached.unwrap_or_default(), inline.unwrap_or_default());
    if prior.outputs.get(Inputs::FORCE_DETACH_POLICIES) != Some(true) {
        let is_released = |policy: &str| iam.aws.iam_history().was_cut(role.as_str(), Tie::Policy, policy);
        let others = attached.iter().filter(|arn| !has(&own_arns, arn) && !is_released(arn.as_str()));
        let mut holders: Vec<_> = others.map(|arn| format!("the attached policy {arn}")).collect();
        let others = inline.iter().filter(|name| !own_inline.iter().any(|own| own.same(name)));
        let others = others.filter(|name| !is_released(name.as_str()));
        holders.extend(others.map(|name| format!("the inline policy `{name}`")));
        if !holders.is_empty() {
            let advice = "Remove them, or set `forceDetachPolicies` and run `pulumi up` first.";
            return Err(held(&format!("the role {role}"), &holders, advice));
        }
    }
    for arn in &attached {
        iam.detach(role, arn).await?;
    }
    for name in &inline {
        iam.delete_inline_policy(role, name).await?;
    }
    Ok(listed)
}

pub fn note_additions(facts: &mut Facts, attached: &[Arn], inline: &[RoleInlinePolicy]) {
    let inline: Vec<_> = inline.iter().map(|policy| &policy.name).collect();
    facts.notes.insert(BEING_ADDED.into(), json!([attached, inline]).to_string());
}

/// The policies that the role declares. An interrupted update leaves the old inputs in the state,
/// so it notes what it is about to add.
fn own_policies(prior: &Prior) -> (Vec<Arn>, Vec<IamName>) {
    let declared = Known::declared(prior);
    let noted = prior.facts.notes.get(BEING_ADDED).and_then(|note| serde_json::from_str(note).ok());
    let (mut arns, mut inline): (Vec<Arn>, Vec<IamName>) = noted.unwrap_or_default();
    arns.extend(declared.get(Inputs::MANAGED_POLICY_ARNS).unwrap_or_default());
    inline.extend(declared.get(Inputs::INLINE_POLICIES).into_iter().flatten().map(|policy| policy.name));
    (arns, inline)
}

async fn attach(iam: &Client<'_>, role: &RoleName, arn: &Arn) -> Result<()> {
    let params = json!({"RoleName": role, "PolicyArn": arn});
    retry(&iam.cx, || iam.attempt_on_role("AttachRolePolicy", &params, role, Some(arn))).await
}

async fn put(iam: &Client<'_>, role: &RoleName, policy: &RoleInlinePolicy) -> Result<()> {
    let params =
        json!({"RoleName": role, "PolicyName": policy.name, "PolicyDocument": policy.policy.to_wire()});
    iam.write("PutRolePolicy", params).await
}

/// Nothing is removed for the sake of policies that IAM would refuse even on their own.
fn would_fit(want: &Inputs) -> bool {
    let size = |it: &RoleInlinePolicy| it.policy.to_wire().chars().filter(|c| !c.is_whitespace()).count();
    want.inline_policies.iter().map(size).sum::<usize>() <= MOST_INLINE_CHARACTERS
}

fn is_same(a: &RoleInlinePolicy, b: &RoleInlinePolicy) -> bool {
    a.name.same(&b.name) && a.policy.same(&b.policy)
}

fn has(arns: &[Arn], arn: &Arn) -> bool {
    arns.iter().any(|one| one.same(arn))
}

fn names(policies: &[RoleInlinePolicy], name: &IamName) -> bool {
    policies.iter().any(|policy| policy.name.same(name))
}
