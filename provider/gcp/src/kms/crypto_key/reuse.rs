//! Reuses the key that a destroy left under its name.

use std::time::Duration;

use serde_json::json;
use steady_core::context::Context;
use steady_core::error::{Error, OrGone, Result};
use steady_core::net::{confirm, create_once, retry};
use steady_core::resource::{Facts, Op, Remains, Resource, StateOf};

use super::create::{Creation, starts_empty};
use super::update::{make_usable, set_rotation};
use super::{CryptoKey, Inputs, Notes, mark, notes, state};
use crate::errors::{PERMISSION_DENIED, is_refusal};
use crate::formats::Seconds;
use crate::formats::kms::CryptoKeyName;
use crate::kms::census::Census;
use crate::kms::wire::{Fields, Key, Version};
use crate::types::gcp_kms::{Algorithm, ProtectionLevel};

const MOST_GRANTS_SHOWN: usize = 10;
const READ_LAG: Duration = CryptoKey::TIMING.read_lag;

/// How long past a deadline or Cancel a version in another's key may be taken back.
const WITHDRAWAL_OVERTIME: Duration = Duration::from_secs(15);

/// Cloud KMS has no preconditions, but it gives each version number once. So the version comes
/// first, and decides between two runs that want the key. Rotation comes last: until the key has a
/// live version, an interrupted run then leaves it as reusable as it was.
pub async fn reuse(
    op: &Op<'_, CryptoKey>,
    id: &CryptoKeyName,
    remains: &Remains,
    want: &Inputs,
) -> Result<StateOf<CryptoKey>> {
    let (found, census) = remains.seen.get::<(Key, Census)>()?;
    ensure_same_immutables(id, found, want)?;
    let grants = describe_grants(op, id).await?;
    let fresh = op.new_mark()?;
    let fresh = fresh.map(|it| if starts_empty(want) { notes::mark_after(it, census.highest) } else { it });
    let creation = &Creation::new(op, id, want, fresh);
    let describe = |key: &Key, version_due| {
        state(id, key, &creation.selection, Notes { inherited_versions: census.highest, version_due })
    };

    let mut version = None;
    if !starts_empty(want) {
        version = Some(add_first_version(creation, found, census.highest).await?);
        let (mut held, former) = (describe(found, true), remains.mark.as_deref());
        held.facts.inherit_ownership(&Facts::reviving(former, creation.mark.as_deref()));
        op.exists(&held)?;
    }
    let mut key = match take_ownership(creation, found, None).await {
        // An organisation policy may refuse any update that leaves the key without a rotation period.
        Err(error) if is_refusal(&error) && want.rotation_period.is_some() => {
            take_ownership(creation, found, want.rotation_period).await?
        }
        other => other?,
    };
    op.exists(&describe(&key, version.is_some()))?;
    census.tell(&op.cx.report, format!("{id} was left by an earlier destroy, and is reused. Its old versions stay as they are, and no new one can decrypt or verify what they protect."));
    grants.into_iter().for_each(|grants| op.cx.report.warn(grants));

    match version {
        Some(version) => {
            // A version that rotation has made since the destroy gives way too.
            key.primary.take_if(|primary| primary.number <= census.highest);
            key = make_usable(op, id, key, version).await?;
            op.exists(&describe(&key, false))?;
        }
        None => ensure_mark_holds(creation, found).await?,
    }
    if want.rotation_period.is_some() || found.rotates() {
        let mut fields = Fields::default();
        set_rotation(&mut fields, want.rotation_period, op.run.now())?;
        let send = || op.api.attempt_patch(op.cx, id, &fields);
        let find = |cx: Context| async move {
            Ok(Some(op.api.key(&cx, id).await?).filter(|key| key.rotation_period == want.rotation_period))
        };
        key = create_once(op.cx, format!("The schedule of {id}"), READ_LAG, send, find).await?;
    }
    Ok(describe(&key, false))
}

fn algorithm(want: &Inputs) -> &Algorithm {
    want.version_template.as_ref().map_or(&Algorithm::GoogleSymmetricEncryption, |it| &it.algorithm)
}

/// Adds a version, and takes it back unless it is the first live one after `highest`.
async fn add_first_version(creation: &Creation<'_>, found: &Key, highest: u64) -> Result<Version> {
    let Creation { op, id, want, .. } = *creation;
    if *algorithm(want) != found.version_template.algorithm {
        let mut fields = Fields::default();
        fields.set("versionTemplate.algorithm", Some(algorithm(want)));
        op.api.patch_key(op.cx, id, fields).await?;
    }
    let version = op.api.add_version(op.cx, id, &json!({}), &drop).await?;
    let (name, cx) = (&id.version(version.number), &op.cx.with_overtime(WITHDRAWAL_OVERTIME));
    let stranded = |error: Error| error.advise(format!("{name} may exist without being in the stack."));

    // The numbers between may also be those of versions that were deleted for good.
    let skipped = highest.saturating_add(1)..version.number;
    let has_rival = || async {
        for number in skipped.clone().rev() {
            if op.api.version(cx, &id.version(number)).await.or_gone()?.is_some_and(|it| !it.is_dead()) {
                return Ok(true);
            }
        }
        Ok(false)
    };
    let doubtful = |seen: &bool| !seen && !skipped.is_empty();
    if version.algorithm == algorithm(want).to_string()
        && !confirm(cx, READ_LAG, doubtful, has_rival).await.map_err(stranded)?
    {
        return Ok(version);
    }
    op.api.settled(cx, name, Some(version)).await.map_err(stranded)?;
    op.api.end_version(cx, name).await.map_err(stranded)?;
    Err(taken_meanwhile(op, id, None))
}

/// Gives the key its new mark, and what else is declared. The schedule changes only if a `period` is given.
async fn take_ownership(creation: &Creation<'_>, found: &Key, period: Option<Seconds>) -> Result<Key> {
    let Creation { op, id, want, .. } = *creation;
    let mut fields = Fields::default();
    fields.set("labels", Some(&creation.labels));
    if *algorithm(want) != found.version_template.algorithm {
        fields.set("versionTemplate.algorithm", Some(algorithm(want)));
    }
    if want.key_access_justifications_policy.is_some() || found.key_access_justifications_policy.is_some() {
        fields.set("keyAccessJustificationsPolicy", want.key_access_justifications_policy.as_ref());
    }
    if period.is_some() {
        set_rotation(&mut fields, period, op.run.now())?;
    }
    // The new mark takes the key from the reusable ones, so this write must not go unnoticed.
    let send = || op.api.attempt_patch(op.cx, id, &fields);
    match creation.mark {
        Some(_) => create_once(op.cx, id, READ_LAG, send, |cx| creation.find(cx)).await,
        None => retry(op.cx, send).await,
    }
}

/// With no version to decide, the key goes to the run whose mark stays on it.
async fn ensure_mark_holds(creation: &Creation<'_>, found: &Key) -> Result<()> {
    let Creation { op, id, .. } = *creation;
    let Some(ours) = creation.mark.as_deref() else { return Ok(()) };
    let unrivalled = |key: &Key| mark(key) == Some(ours) || mark(key) == mark(found);
    let key = confirm(op.cx, READ_LAG, unrivalled, || op.api.key(op.cx, id)).await?;
    if unrivalled(&key) {
        return Ok(());
    }
    op.forget();
    Err(taken_meanwhile(op, id, mark(&key)))
}

fn taken_meanwhile(op: &Op<'_, CryptoKey>, id: &CryptoKeyName, mark: Option<&str>) -> Error {
    op.name_taken(id, mark).during("another run has just reused the key")
}

/// An unset `destroyScheduledDuration` fits any, because its default has changed over the years.
fn ensure_same_immutables(id: &CryptoKeyName, key: &Key, want: &Inputs) -> Result<()> {
    let protection =
        want.version_template.as_ref().map_or(&ProtectionLevel::Software, |t| &t.protection_level);
    let duration = want.destroy_scheduled_duration.unwrap_or(key.destroy_scheduled_duration);
    let backend = want.crypto_key_backend.as_deref().unwrap_or_default();
    let fields: [(&str, &dyn ToString, &dyn ToString); 5] = [
        (Inputs::PURPOSE.name, &key.purpose, &want.purpose),
        ("versionTemplate.protectionLevel", &key.version_template.protection_level, protection),
        (Inputs::DESTROY_SCHEDULED_DURATION.name, &key.destroy_scheduled_duration, &duration),
        (Inputs::IMPORT_ONLY.name, &key.import_only, &want.import_only.unwrap_or(false)),
        (Inputs::CRYPTO_KEY_BACKEND.name, &key.crypto_key_backend, &backend),
    ];
    let differing = fields.iter().filter(|(_, has, wanted)| has.to_string() != wanted.to_string());
    let differing: Vec<_> =
        differing.map(|(name, has, _)| format!("`{name}` is `{}`", has.to_string())).collect();
    if differing.is_empty() {
        return Ok(());
    }
    let problem = format!(
        "{id} was left by an earlier destroy, but cannot be reused: its {}",
        differing.join(", its ")
    );
    Err(Error::permanent(problem)
        .advise("That cannot change. Declare the same, or give the key another name."))
}

/// Grants outlive a destroy, and apply to the new version too.
async fn describe_grants(op: &Op<'_, CryptoKey>, id: &CryptoKeyName) -> Result<Option<String>> {
    let bindings = match op.api.policy(op.cx, &id.to_string()).await {
        Err(error) if error.has_code(PERMISSION_DENIED) => {
            return Ok(Some(format!("earlier IAM grants may still apply to the key: {error}")));
        }
        other => other?.bindings,
    };
    let grants =
        bindings.iter().flat_map(|b| b.members.iter().map(|member| format!("{} to {member}", b.role)));
    let mut grants: Vec<_> = grants.collect();
    if grants.len() > MOST_GRANTS_SHOWN {
        let more = grants.split_off(MOST_GRANTS_SHOWN).len();
        grants.push(format!("and {more} more"));
    }
    Ok((!grants.is_empty()).then(|| format!("earlier IAM grants still apply to {id}: {}", grants.join(", "))))
}
