//! Reading and writing the IAM policies of rings and keys.

use std::collections::{BTreeMap, HashSet};

use serde::Deserialize;
use serde_json::{Value, json};

use super::policy::{AuditConfig, Binding, Policy};
use super::store::Store;
use super::{KmsCall, members, not_updatable};
use crate::google::error::{Code, Error, Result, require};
use crate::google::wire::{self, Binary, Integer, camel_case};
use crate::google::{Env, Variations};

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

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct TestBody {
    permissions: Vec<String>,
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

fn current(store: &Store, name: &str) -> Result<Policy> {
    store.ring_or_key(name)?;
    Ok(store.policies.get(name).cloned().unwrap_or_default())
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

pub fn get(store: &Store, call: &mut KmsCall) -> Result<Value> {
    let version = call.input.scalar("options.requestedPolicyVersion")?;
    call.input.no_body()?;
    check_version(version)?;
    Ok(show(current(store, call.name)?, version, &call.env.settings.variations))
}

pub fn set(store: &mut Store, call: &KmsCall) -> Result<Value> {
    let variations = &call.env.settings.variations;
    let body: SetBody = call.input.body()?;
    let given = body.policy.ok_or_else(|| Error::invalid("The field policy is required."))?;
    let version = given.version.0;
    check_version(version)?;

    let mut policy = current(store, call.name)?;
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
            "bindings" => policy.bindings = accept_bindings(&given.bindings, &policy.bindings, call.env)?,
            "auditConfigs" => policy.audit_configs.clone_from(&given.audit_configs),
            "etag" | "version" => {}
            _ => return Err(not_updatable(&path)),
        }
    }
    policy.revision = store.next_serial();
    store.policies.put(call.name.to_owned(), policy.clone());
    Ok(show(policy, version, variations))
}

/// Checks the bindings, and merges those with the same role and condition.
fn accept_bindings(given: &[Binding], existing: &[Binding], env: Env) -> Result<Vec<Binding>> {
    let known: HashSet<String> = existing
        .iter()
        .flat_map(|binding| &binding.members)
        .map(|member| members::canonical(member))
        .collect();
    let mut merged = BTreeMap::<_, BTreeMap<String, String>>::new();
    for binding in given {
        members::check_role(&binding.role)?;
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
                members::check_exists(member, env)?;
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

pub fn test_permissions(store: &Store, call: &KmsCall) -> Result<Value> {
    let TestBody { mut permissions } = call.input.body()?;
    let exists = store.ring_or_key(call.name).is_ok();
    permissions.retain(|permission| exists && !call.env.settings.denied_permissions.contains(permission));
    Ok(json!({ "permissions": permissions }))
}

impl Store {
    pub fn mark_account_deleted(&mut self, email: &str) {
        let account = members::canonical(&format!("serviceAccount:{email}"));
        let deleted = format!("deleted:{account}?uid=1{:020}", self.next_serial());
        for (name, before) in self.policies.clone() {
            let mut policy = before.clone();
            for member in policy.bindings.iter_mut().flat_map(|binding| &mut binding.members) {
                if members::canonical(member) == account {
                    member.clone_from(&deleted);
                }
            }
            if policy != before {
                policy.revision = self.next_serial();
                self.policies.put(name, policy);
            }
        }
    }
}
