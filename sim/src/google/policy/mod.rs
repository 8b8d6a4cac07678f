//! Reading and writing IAM policies, whatever holds them.

mod members;
mod model;

use std::collections::{BTreeMap, HashSet};

use serde::Deserialize;
use serde_json::{Value, json};

pub use self::model::{AuditConfig, AuditLogConfig, Binding, Condition, Policy};
use super::error::{Code, Error, Result, not_updatable, require};
use super::wire::{self, Binary, Input, Integer, camel_case};
use super::{Env, Variations};
use crate::table::Table;

/// The policy version that knows conditions.
const CONDITIONAL: i64 = 3;
const MOST_MEMBERS: usize = 1500;
const MOST_GROUPS: usize = 250;
/// `ACAB` in base64.
const UNSET_ETAG: [u8; 3] = [0x00, 0x20, 0x01];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct SetBody {
    policy: Option<PolicyBody>,
    update_mask: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct PolicyBody {
    version: Integer,
    etag: Binary,
    bindings: Vec<Binding>,
    audit_configs: Vec<AuditConfig>,
}

fn check_version(version: i64) -> Result<()> {
    require(matches!(version, 0 | 1 | CONDITIONAL), format!("Invalid policy version {version}."))
}

fn has_conditions(bindings: &[Binding]) -> bool {
    bindings.iter().any(|binding| binding.condition.is_some())
}

fn etag(policy: &Policy, variations: &Variations) -> Vec<u8> {
    if policy.revision == 0 && !variations.ordinary_empty_etag {
        return UNSET_ETAG.to_vec();
    }
    // The first bytes put `+` and `/` into the base64, which a client has to carry unharmed.
    [[0x07, 0x0f, 0xbf].as_slice(), &policy.revision.to_be_bytes()].concat()
}

fn show(mut policy: Policy, asked_version: i64, variations: &Variations) -> Value {
    for binding in &mut policy.bindings {
        if let Some(condition) = binding.condition.take_if(|_| asked_version < CONDITIONAL) {
            let hash = crc32c::crc32c(json!(condition).to_string().as_bytes());
            binding.role = format!("{}_withcond_{hash:020x}", binding.role);
        }
    }
    if variations.reverse_policy_order {
        policy.bindings.reverse();
        policy.bindings.iter_mut().for_each(|binding| binding.members.reverse());
    }
    let version = if has_conditions(&policy.bindings) { CONDITIONAL } else { i64::from(policy.revision > 0) };
    json!({
        "version": version,
        "etag": wire::bytes(etag(&policy, variations)),
        "bindings": policy.bindings,
        "auditConfigs": policy.audit_configs,
    })
}

pub(super) fn get(policy: Policy, version: i64, env: Env) -> Result<Value> {
    check_version(version)?;
    Ok(show(policy, version, &env.settings.variations))
}

/// Gives the policy to store, and the reply.
pub(super) fn set(
    mut policy: Policy,
    input: &Input,
    revision: u64,
    identities: &dyn Identities,
    env: Env,
) -> Result<(Policy, Value)> {
    let variations = &env.settings.variations;
    let body: SetBody = input.body()?;
    let given = body.policy.ok_or_else(|| Error::invalid("The field policy is required."))?;
    let version = given.version.0;
    check_version(version)?;

    let is_blind = given.etag.0.is_empty();
    if !is_blind && given.etag.0 != etag(&policy, variations) {
        let message = "There were concurrent policy changes. Please retry the whole read-modify-write with \
                       exponential backoff.";
        let status = if variations.etag_conflict_is_412 { 412 } else { 409 };
        return Err(Error::new(Code::Aborted, message).with_http_status(status).guessed());
    }
    let involves_conditions =
        has_conditions(&given.bindings) || (!is_blind && has_conditions(&policy.bindings));
    require(
        version == CONDITIONAL || !involves_conditions,
        "A policy with conditions must be written as version 3.",
    )?;

    let mask = if body.update_mask.is_empty() { "bindings,etag" } else { &body.update_mask };
    for path in mask.split(',').map(camel_case) {
        match path.as_str() {
            "bindings" => {
                policy.bindings = accept_bindings(&given.bindings, &policy.bindings, identities, env)?
            }
            "auditConfigs" => policy.audit_configs.clone_from(&given.audit_configs),
            "etag" | "version" => {}
            _ => return Err(not_updatable(&path)),
        }
    }
    policy.revision = revision;
    Ok((policy.clone(), show(policy, version, variations)))
}

/// Checks the bindings, and merges those with the same role and condition.
fn accept_bindings(
    given: &[Binding],
    existing: &[Binding],
    identities: &dyn Identities,
    env: Env,
) -> Result<Vec<Binding>> {
    let known: HashSet<String> = existing
        .iter()
        .flat_map(|binding| &binding.members)
        .map(|member| members::canonical(member))
        .collect();
    let mut merged = BTreeMap::<_, BTreeMap<String, String>>::new();
    for binding in given {
        members::check_role(&binding.role)?;
        if existing.iter().all(|it| it.role != binding.role) {
            identities.check_role(&binding.role, env)?;
        }
        require(!binding.members.is_empty(), format!("The binding for {} has no members.", binding.role))?;
        require(
            binding
                .condition
                .as_ref()
                .is_none_or(|given| !given.title.is_empty() && !given.expression.is_empty()),
            "A condition needs a title and an expression.",
        )?;
        let spellings = merged.entry((binding.role.clone(), binding.condition.clone())).or_default();
        for member in &binding.members {
            members::check_form(member)?;
            let member = env.settings.aliases.get(&members::canonical(member)).unwrap_or(member);
            let canonical = members::canonical(member);
            if !known.contains(&canonical) {
                identities.check_member(member, env)?;
            }
            let spelling =
                if env.settings.variations.keep_email_case { member.clone() } else { canonical.clone() };
            spellings.entry(canonical).or_insert(spelling);
        }
    }

    let entries = || merged.values().flat_map(BTreeMap::keys);
    require(entries().count() <= MOST_MEMBERS, format!("A policy can have at most {MOST_MEMBERS} members."))?;
    let groups = entries().filter(|member| member.starts_with("group:")).count();
    require(groups <= MOST_GROUPS, format!("A policy can have at most {MOST_GROUPS} groups."))?;
    Ok(merged
        .into_iter()
        .map(|((role, condition), spellings)| Binding {
            role,
            condition,
            members: spellings.into_values().collect(),
        })
        .collect())
}

/// The spelling of a service account's entries while it exists, and after its deletion.
pub(super) fn spellings(email: &str, unique_id: &str) -> [String; 2] {
    let live = members::canonical(&format!("serviceAccount:{email}"));
    [live.clone(), format!("deleted:{live}?uid={unique_id}")]
}

pub(super) fn respell(policies: &mut Table<String, Policy>, [from, to]: &[String; 2], revision: u64) {
    for (name, before) in (**policies).clone() {
        let mut policy = before.clone();
        let members = policy.bindings.iter_mut().flat_map(|binding| &mut binding.members);
        members.filter(|member| members::canonical(member) == *from).for_each(|member| member.clone_from(to));
        if policy != before {
            policies.put(name, Policy { revision, ..policy });
        }
    }
}

/// Knows which roles and members exist.
pub(crate) trait Identities {
    fn check_role(&self, role: &str, env: Env) -> Result<()>;
    fn check_member(&self, member: &str, env: Env) -> Result<()>;
}
