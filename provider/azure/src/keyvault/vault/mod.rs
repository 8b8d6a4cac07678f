//! A vault.

mod deleted;
mod properties;
mod restore;
mod undeclared;

use http::Method;
use serde_json::json;
use steady_core::error::{Error, Result};
use steady_core::net::retry;
use steady_core::resource::{
    Change, Deletion, Facts, Found, Granting, HasDependents, Lead, Op, Prior, Problems, Reading, Recovery,
    Remains, Resource, Resumable, Review, Revivable, Roles, SoftDeleted, Standing, StateOf, Timing,
    generated,
};
use steady_core::value::Properties;

use super::policies::{self, Plan, Policy};
use super::recovery;
use crate::arm::{self, Managed, Settling, managed_as};
use crate::call::Reply;
use crate::document::Document;
use crate::errors::VAULT_IS_DELETED;
use crate::formats::Guid;
use crate::tags::{self, MOST_ON_RESOURCES, Tags};
use crate::types::Settings;
use crate::types::azure_keyvault::{KeyVaultInputs as Inputs, KeyVaultOutputs as Outputs};
use crate::{ResourceId, TIMING, ids};

/// A note in the state: the principals whose policies `accessPolicies` manages, in its order. The
/// output shows only those, so the policies of separate resources are neither drift nor removed.
const PRINCIPALS: &str = "principals";

/// A note in the state of an unfinished recovery: the date for the tag [`tags::RECOVERED`].
const DELETED_ON: &str = "deletedOn";

pub struct KeyVault;

impl Managed for KeyVault {
    fn outputs(id: &ResourceId, live: &Document) -> Outputs {
        properties::outputs(id, live)
    }
}

impl Resource for KeyVault {
    type Inputs = Inputs;
    managed_as!(ids::VAULT);

    const TIMING: Timing = TIMING;
    const ROLES: Roles<Self> =
        Roles::NONE.granting().has_dependents().soft_deleted().restorable().resumable();

    fn check(inputs: &Properties, problems: &mut Problems) {
        tags::check(inputs, MOST_ON_RESOURCES, problems);
        properties::check(inputs, problems);
    }

    fn review(review: &mut Review<'_>, _: &Settings) {
        tags::review(review);
        let Review { prior, inputs, .. } = *review;
        let one_way = |side: &Properties| {
            (side.get(Inputs::SOFT_DELETE_RETENTION_DAYS), side.get(Inputs::PURGE_PROTECTION_ENABLED))
        };
        let conflict = properties::one_way_conflict(one_way(&prior.outputs), one_way(inputs));
        review.update().refuse(conflict.map(Error::permanent));
        review.replacement().warn(format!(
            "replacing this vault deletes {} with every secret and key in it. The new vault starts empty",
            prior.id
        ));
    }

    async fn create(op: &Op<'_, Self>, want: &Inputs) -> Result<StateOf<Self>> {
        let id =
            &op.api.group(op.cx, &want.resource_group_name).await?.child(&ids::VAULT, generated(&want.name)?);
        let (location, mark) = (op.api.location(op.cx, id, &want.location).await?, op.new_mark()?);
        let facts = initial_facts(want, mark.clone());
        let tags = tags::marked(&want.tags, mark.as_deref(), MOST_ON_RESOURCES);
        let body = Document::body(
            json!({ "location": location, "tags": tags, "properties": properties::initial(want) }),
        );

        let live = retry(op.cx, || async {
            arm::ensure_free(op, id).await?;
            let settling = Settling { state: &|id, live| state(id, live, &facts), ..Settling::new(op, id) };
            match settling.put_new(body.clone(), |live| tags::mark(live) == tags::mark(&body)).await {
                Ok(reply) => settling.finish(&reply, None).await.map(|live| state(id, &live, &facts)),
                Err(error) if error.has_code(VAULT_IS_DELETED) => {
                    Err(op.name_held_by(id, deleted::holder(op, id, &location).await?))
                }
                Err(error) if error.has_code("VaultAlreadyExists") => Err(error.advise(
                    "Vault names are unique in the whole cloud, soft-deleted ones included: choose another name.",
                )),
                Err(error) => Err(error),
            }
        })
        .await?;
        if want.access_policies.is_some() {
            op.api.vault_state(id).note_new_grants();
        }
        await_host(op, &live).await?;
        Ok(live)
    }

    async fn locate(op: &Op<'_, Self>, want: &Inputs) -> Result<Vec<Lead>> {
        let group = op.api.group(op.cx, &want.resource_group_name).await?;
        Ok(vec![Lead::at(group.child(&ids::VAULT, generated(&want.name)?))])
    }

    async fn read(
        op: &Op<'_, Self>,
        id: &ResourceId,
        prior: Option<&Prior>,
    ) -> Result<Reading<StateOf<Self>>> {
        let Some(live) = op.api.get_unless_going(op.cx, id).await? else {
            return deleted::read(op, id, prior).await;
        };
        let mut held = policies::all(&live);
        let managed = match prior {
            Some(prior) => last_managed(prior),
            None if held.is_empty() => None,
            // An import declares all that a program can.
            None => {
                held.retain(|policy| policy.object_id.as_str().parse::<Guid>().is_ok());
                Some(principals(&held))
            }
        };
        // Under roles, policies grant nothing.
        if op.is_refresh()? && !live.flag("/properties/enableRbacAuthorization") {
            held.retain(|policy| !managed.iter().flatten().any(|it| *it == policy.principal()));
            undeclared::report(op, id, held).await?;
        }
        let mut facts = with_principals(tags::facts(&live), managed);
        facts.notes.extend(prior.and_then(|prior| prior.unfinished_note(DELETED_ON)));
        Ok(Reading::Live(state(id, &live, &facts)))
    }

    async fn update(
        op: &Op<'_, Self>,
        live: StateOf<Self>,
        change: &Change<'_, Inputs>,
    ) -> Result<StateOf<Self>> {
        let Change { want, prior, .. } = change;
        let (mut want, facts) = (want.clone(), live.facts);
        if !change.touches(Inputs::RBAC_AUTHORIZATION_ENABLED)
            && change.touches(Inputs::ENABLE_RBAC_AUTHORIZATION)
        {
            want.rbac_authorization_enabled = want.enable_rbac_authorization;
        }
        let recovered = facts.is_reviving();
        let is_due = |input: &str| recovered || change.touched.contains(input);
        let updated = converge(op, &live.id, &want, facts, &is_due).await?;
        if prior.unfinished {
            await_host(op, &updated).await?;
        }
        Ok(updated)
    }

    async fn find(op: &Op<'_, Self>, id: &ResourceId, prior: &Prior) -> Result<Option<Found>> {
        deleted::find(op, id, prior).await
    }

    async fn delete(op: &Op<'_, Self>, id: &ResourceId, prior: &Prior) -> Result<Deletion> {
        deleted::delete(op, id, &prior.found).await
    }
}

impl Granting for KeyVault {
    fn grants(inputs: &Properties, _settings: &Settings) -> Vec<String> {
        let Some((name, principals)) = inputs.get(Inputs::NAME).zip(policies::declared_in(inputs)) else {
            return Vec::new();
        };
        principals.iter().map(|principal| policies::grant_key(&name, principal)).collect()
    }
}

impl Resumable for KeyVault {
    fn note_begun(prior: &mut Prior, inputs: &Properties) {
        let either = either(policies::declared_in(inputs), last_managed(prior).as_ref());
        prior.facts = with_principals(prior.facts.clone(), either);
    }
}

impl HasDependents for KeyVault {
    fn standing(facts: &Facts, _inputs: &Properties) -> Option<Standing> {
        Some(Standing::by_mark(facts))
    }
}

impl Revivable for KeyVault {
    async fn revive(
        op: &Op<'_, Self>,
        id: &ResourceId,
        remains: &Remains,
        want: &Inputs,
    ) -> Result<StateOf<Self>> {
        let facts = initial_facts(want, op.new_mark()?);
        let recovered = deleted::recover(op, id, remains.seen.get()?, want, &facts).await?;
        let live = converge(op, id, want, recovered, &|_| true).await?;
        await_host(op, &live).await?;
        Ok(live)
    }
}

impl SoftDeleted for KeyVault {
    fn recovery(settings: &Settings) -> Recovery {
        recovery::policy(settings)
    }

    async fn set_mark(op: &Op<'_, Self>, id: &ResourceId, prior: &Prior, mark: &str) -> Result<()> {
        let body = Document(json!({ "tags": tags::remarked(prior.found.seen.get()?, mark) }));
        Settling::new(op, id).change(Method::PATCH, body).await.map(drop)
    }
}

fn initial_facts(want: &Inputs, owner: Option<String>) -> Facts {
    with_principals(Facts { owner, ..Facts::default() }, want.access_policies.as_deref().map(principals))
}

/// The declared tags, and those of steady's own that there is room for.
fn all_tags(want: &Inputs, facts: &Facts, live: &Document) -> Tags {
    let mut all = tags::marked(&want.tags, facts.owner.as_deref(), MOST_ON_RESOURCES);
    let noted = facts.notes.get(DELETED_ON).filter(|_| facts.owner.is_some()).cloned();
    let deleted_on = noted.or_else(|| tags::deletion_date(live).map(|date| date.to_string()));
    if let Some(date) = deleted_on.filter(|_| all.len() < MOST_ON_RESOURCES) {
        all.insert(tags::RECOVERED.into(), date);
    }
    all
}

fn principals(policies: &[Policy]) -> Vec<String> {
    policies.iter().map(Policy::principal).collect()
}

fn managed_principals(facts: &Facts) -> Option<Vec<String>> {
    Some(facts.notes.get(PRINCIPALS)?.split_whitespace().map(String::from).collect())
}

/// The state of another provider has no note, and a note outlives the input that it was made for.
fn last_managed(prior: &Prior) -> Option<Vec<String>> {
    let (noted, declared) = (managed_principals(&prior.facts), policies::declared_in(&prior.inputs));
    noted.filter(|_| declared.is_some() || prior.unfinished).or(declared)
}

/// While an update is under way, the old principals and the new are both managed.
fn either(mut wanted: Option<Vec<String>>, had: Option<&Vec<String>>) -> Option<Vec<String>> {
    for principal in had.into_iter().flatten() {
        wanted.iter_mut().filter(|all| !all.contains(principal)).for_each(|all| all.push(principal.clone()));
    }
    wanted
}

fn with_principals(mut facts: Facts, principals: Option<Vec<String>>) -> Facts {
    facts.notes.extend(principals.map(|principals| (PRINCIPALS.into(), principals.join(" "))));
    facts
}

fn state(id: &ResourceId, live: &Document, facts: &Facts) -> StateOf<KeyVault> {
    let mut state = StateOf::<KeyVault> { facts: facts.clone(), ..arm::state::<KeyVault>(id, live) };
    if let Some(managed) = managed_principals(facts) {
        state.outputs.access_policies =
            managed.iter().filter_map(|principal| policies::find(live, principal)).collect();
    }
    state
}

/// Brings a vault that exists to what is declared. A PATCH leaves its access policies alone.
async fn converge(
    op: &Op<'_, KeyVault>,
    id: &ResourceId,
    want: &Inputs,
    facts: Facts,
    is_due: &properties::IsDue<'_>,
) -> Result<StateOf<KeyVault>> {
    let (shared, recovered, had) = (op.api.vault_state(id), facts.is_reviving(), managed_principals(&facts));
    if recovered {
        shared.note_recovered();
    }
    let wanted = want.access_policies.as_deref();
    let interim = with_principals(facts.clone(), either(wanted.map(principals), had.as_ref()));

    let settling = Settling { state: &|id, live| state(id, live, &interim), ..Settling::new(op, id) };
    let before = op.api.expect(op.cx, id).await?;
    op.exists(&state(id, &before, &interim))?;
    let tags = all_tags(want, &facts, &before);
    let body =
        Document::body(json!({ "tags": tags, "properties": properties::changed(want, &before, is_due) }));
    let sets = |names: [&str; 2]| names.iter().any(|name| body.has(&format!("/properties/{name}")));
    if sets(["enableRbacAuthorization", "accessPolicies"]) {
        shared.note_new_grants();
    }
    if sets(["networkAcls", "publicNetworkAccess"]) {
        shared.note_new_firewall();
    }
    let reply = {
        let _turn = op.cx.until_stopped(shared.writing.lock()).await?;
        settling.change(Method::PATCH, body).await?
    };
    let mut live = settled(&settling, reply, &before).await?;

    op.exists(&state(id, &live, &interim))?;

    if let Some(grant) = wanted.filter(|_| is_due(Inputs::ACCESS_POLICIES.name)) {
        let clears = recovered || (grant.is_empty() && had.is_none());
        let others = op.grants_of_others()?;
        let revoke = |principal: &str| {
            (clears || had.iter().flatten().any(|managed| managed == principal))
                && !others.has(&policies::grant_key(&id.name(), principal))
        };
        let mut granted = Plan { grant, revoke: &revoke }.apply(&op.api, op.cx, id).await?;
        // For all else, that read may be older than the PATCH.
        if let Some((old, new)) =
            live.0.pointer_mut(policies::POLICIES).zip(granted.0.pointer_mut(policies::POLICIES))
        {
            *old = new.take();
        } else {
            live = granted;
        }
    } else if recovered && let kept @ 1.. = policies::all(&live).len() {
        op.cx
            .report
            .warn(format!("{id} came back with {kept} of its old access policies, which are in force again"));
    }
    let facts =
        with_principals(Facts { owner: facts.owner, ..Facts::default() }, wanted.map(principals).or(had));
    Ok(state(id, &live, &facts))
}

/// A PATCH that is over answers with the vault, which no read can then be older than.
async fn settled(settling: &Settling<'_, KeyVault>, reply: Reply, before: &Document) -> Result<Document> {
    match reply.body.0["properties"].is_object() && !arm::is_busy(&reply.body) {
        true => Ok(reply.body),
        false => settling.finish(&reply, Some(before)).await,
    }
}

/// A vault without public access may never be reachable from here.
async fn await_host(op: &Op<'_, KeyVault>, vault: &StateOf<KeyVault>) -> Result<()> {
    op.exists(vault)?;
    match vault.outputs.public_network_access_enabled {
        true => op.api.await_host(op.cx, &vault.id).await,
        false => Ok(()),
    }
}
