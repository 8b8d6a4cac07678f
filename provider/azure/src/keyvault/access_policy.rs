//! One principal's access policy.

use std::fmt::{self, Display};
use std::slice;

use steady_core::context::Context;
use steady_core::error::{Error, Result};
use steady_core::net::{confirm, create_once};
use steady_core::resource::{
    Bond, Change, Deletion, Dependent, Facts, Lead, Life, Op, Parent, Prior, Reading, Resource, Roles, State,
    StateOf, Timing,
};
use steady_core::value::Properties;

use super::policies::{self, Plan, Policy};
use crate::formats::Guid;
use crate::ids::VaultId;
use crate::types::Settings;
use crate::types::azure_keyvault::{
    AccessPolicyInputs as Inputs, AccessPolicyOutputs as Outputs, KeyVaultInputs,
};
use crate::{Azure, READ_LAG, ResourceId, TIMING, ids, tags};

#[derive(Clone)]
pub struct PolicyId {
    vault: ResourceId,
    object: Guid,
    application: Option<Guid>,
}

impl PolicyId {
    fn of(want: &Inputs) -> Self {
        Self {
            vault: want.key_vault_id.0.clone(),
            object: want.object_id.clone(),
            application: want.application_id.clone(),
        }
    }

    fn principal(&self) -> String {
        policies::principal(&self.object, self.application.as_ref())
    }
}

impl Display for PolicyId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/objectId/{}", self.vault, self.object)?;
        self.application.iter().try_for_each(|application| write!(f, "/applicationId/{application}"))
    }
}

pub struct AccessPolicy;

impl Resource for AccessPolicy {
    type Inputs = Inputs;
    type Api = Azure;
    type Id = PolicyId;

    const TIMING: Timing = TIMING;
    const ROLES: Roles<Self> = Roles::NONE.dependent().prerequisite();

    fn parse_id(text: &str, _settings: &Settings) -> Result<PolicyId> {
        let id = ResourceId::begin(text, &ids::VAULT).and_then(|(vault, rest)| {
            let rest = rest.join("/").to_lowercase();
            let (object, application) = match rest.split('/').collect::<Vec<_>>()[..] {
                ["objectid", object] => (object, None),
                ["objectid", object, "applicationid", application] => {
                    (object, Some(application.parse().ok()?))
                }
                _ => return None,
            };
            Some(PolicyId { vault, object: object.parse().ok()?, application })
        });
        id.ok_or_else(|| {
            Error::permanent(format!(
                "the ID must have the form {}/objectId/GUID[/applicationId/GUID]",
                ids::VAULT.form()
            ))
        })
    }

    async fn create(op: &Op<'_, Self>, want: &Inputs) -> Result<StateOf<Self>> {
        let vault = &want.key_vault_id.0;
        let id = &PolicyId::of(want);
        let (shared, wanted) = (op.api.vault_state(vault), policy(want));
        let turn = op.cx.until_stopped(shared.writing.lock()).await?;
        let held = || async { Ok(policies::find(&op.api.expect(op.cx, vault).await?, &id.principal())) };
        let moves_out = op.take_over(&policies::grant_key(&vault.name(), &id.principal())).await?;
        match confirm(op.cx, READ_LAG, Option::is_some, held).await? {
            Some(held) if moves_out || shared.was_recovered() => op.exists(&state(id, held))?,
            Some(_) => return Err(op.name_taken(id, None)),
            None => {
                let entry = [wanted.wire()];
                let send = || async { policies::write(&op.api, op.cx, vault, "add", &entry).await.map(drop) };
                let find = |cx: Context| async move { Ok(look(op, &cx, id).await?.map(drop)) };
                create_once(op.cx, id, READ_LAG, send, find).await?;
                op.exists(&state(id, wanted.clone()))?;
            }
        }
        drop(turn);
        Plan { grant: slice::from_ref(&wanted), revoke: &|_| false }.verify(&op.api, op.cx, vault).await?;
        Ok(state(id, wanted))
    }

    async fn locate(_op: &Op<'_, Self>, want: &Inputs) -> Result<Vec<Lead>> {
        Ok(vec![Lead::at(PolicyId::of(want))])
    }

    async fn read(
        op: &Op<'_, Self>,
        id: &PolicyId,
        _prior: Option<&Prior>,
    ) -> Result<Reading<StateOf<Self>>> {
        if op.is_refresh()? {
            op.declare_grant(&policies::refreshed(&id.vault.name(), &id.principal()))?;
        }
        Ok(look(op, op.cx, id).await?.map_or(Reading::Absent, |held| Reading::Live(state(id, held))))
    }

    async fn update(
        op: &Op<'_, Self>,
        live: StateOf<Self>,
        change: &Change<'_, Inputs>,
    ) -> Result<StateOf<Self>> {
        let wanted = policy(&change.want);
        Plan { grant: slice::from_ref(&wanted), revoke: &|_| false }
            .apply(&op.api, op.cx, &live.id.vault)
            .await?;
        Ok(state(&live.id, wanted))
    }

    async fn delete(op: &Op<'_, Self>, id: &PolicyId, _prior: &Prior) -> Result<Deletion> {
        if op.grants_of_others()?.has(&policies::grant_key(&id.vault.name(), &id.principal())) {
            op.cx.report.info(format!("{id} stays, because the vault's `accessPolicies` declares it too"));
            return Ok(Deletion::Done);
        }
        if look(op, op.cx, id).await?.is_none() {
            return Ok(Deletion::Absent);
        }
        Plan { grant: &[], revoke: &|principal| principal == id.principal() }
            .apply(&op.api, op.cx, &id.vault)
            .await?;
        Ok(Deletion::Done)
    }
}

impl Dependent for AccessPolicy {
    fn parent(outputs: &Properties, _settings: &Settings) -> Option<Parent> {
        Some(Parent::new::<KeyVaultInputs>(outputs.get(Outputs::KEY_VAULT_ID)?.0, Bond::Grant))
    }

    async fn parent_life(op: &Op<'_, Self>, vault: &str) -> Result<Option<Life>> {
        let live = op.api.get(op.cx, &ResourceId::parse(vault, &ids::VAULT)?).await?;
        Ok(live.map(|live| Life::of_mark(tags::mark(&live).as_deref())))
    }
}

async fn look(op: &Op<'_, AccessPolicy>, cx: &Context, id: &PolicyId) -> Result<Option<Policy>> {
    Ok(op.api.get(cx, &id.vault).await?.and_then(|vault| policies::find(&vault, &id.principal())))
}

fn policy(want: &Inputs) -> Policy {
    let Inputs {
        tenant_id,
        object_id,
        application_id,
        certificate_permissions,
        key_permissions,
        secret_permissions,
        storage_permissions,
        ..
    } = want.clone();
    Policy {
        tenant_id,
        object_id,
        application_id,
        certificate_permissions,
        key_permissions,
        secret_permissions,
        storage_permissions,
    }
}

fn state(id: &PolicyId, held: Policy) -> StateOf<AccessPolicy> {
    let outputs = Outputs {
        key_vault_id: VaultId(id.vault.clone()),
        tenant_id: held.tenant_id,
        object_id: held.object_id,
        application_id: held.application_id,
        certificate_permissions: held.certificate_permissions,
        key_permissions: held.key_permissions,
        secret_permissions: held.secret_permissions,
        storage_permissions: held.storage_permissions,
    };
    State { id: id.clone(), outputs, facts: Facts::default() }
}
