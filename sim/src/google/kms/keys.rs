//! Creating, reading and changing rings and keys.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::model::{CryptoKey, KeyRing, VersionId};
use super::render::{self, View};
use super::route::check_id;
use super::store::Store;
use super::versions::{VersionBody, wrong_state};
use super::{KmsCall, not_updatable};
use crate::clock::after;
use crate::google::error::{Error, Result, require};
use crate::google::wire::{Seconds, Time};
use crate::google::{Env, ProtectionLevel, Purpose, VersionState};

const DAY: Duration = Duration::from_hours(24);
const DEFAULT_DESTROY_DURATION: Duration = Duration::from_hours(30 * 24);
const LONGEST_DESTROY_DURATION: Duration = Duration::from_hours(120 * 24);
const ROTATION_PERIODS: RangeInclusive<Duration> = DAY..=Duration::from_hours(876_000);
const MOST_LABELS: usize = 64;
const SYMMETRIC: &str = "GOOGLE_SYMMETRIC_ENCRYPTION";
const EXTERNAL_SYMMETRIC: &str = "EXTERNAL_SYMMETRIC_ENCRYPTION";

/// Fields that start with an underscore are output only: Google parses and ignores them.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct RingBody {
    #[serde(rename = "name")]
    _name: String,
    #[serde(rename = "createTime")]
    _create_time: Option<Time>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct KeyBody {
    purpose: Option<Purpose>,
    version_template: Template,
    labels: BTreeMap<String, String>,
    rotation_period: Option<Seconds>,
    next_rotation_time: Option<Time>,
    destroy_scheduled_duration: Option<Seconds>,
    import_only: bool,
    crypto_key_backend: String,
    key_access_justifications_policy: Option<Justifications>,
    #[serde(rename = "name")]
    _name: String,
    #[serde(rename = "createTime")]
    _create_time: Option<Time>,
    #[serde(rename = "primary")]
    _primary: Option<VersionBody>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Template {
    algorithm: Option<String>,
    protection_level: Option<ProtectionLevel>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Justifications {
    allowed_access_reasons: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct PrimaryBody {
    crypto_key_version_id: String,
}

pub fn create_ring(store: &mut Store, call: &mut KmsCall) -> Result<Value> {
    let id = call.input.text("keyRingId");
    call.input.body::<RingBody>()?;
    check_id("key_ring_id", id)?;
    let name = format!("{}/keyRings/{id}", call.name);
    if store.rings.contains_key(&name) {
        return Err(Error::already_exists("KeyRing", &name));
    }
    if store.held_ring_names.get(&name).is_some_and(|until| call.env.now < *until) {
        let message = format!("KeyRing {name} was deleted recently, and its name cannot be used yet.");
        return Err(Error::new(call.env.settings.variations.ring_name_held_status, message).guessed());
    }
    store.rings.put(name.clone(), KeyRing { create_time: call.env.now });
    Ok(render::ring(&name, store.ring(&name)?))
}

pub fn get_ring(store: &Store, call: &KmsCall) -> Result<Value> {
    call.input.no_body()?;
    Ok(render::ring(call.name, store.ring(call.name)?))
}

pub fn create(store: &mut Store, call: &mut KmsCall) -> Result<Value> {
    let env = call.env;
    let id = call.input.text("cryptoKeyId");
    let skip_version: bool = call.input.scalar("skipInitialVersionCreation")?;
    let key = new_key(call.input.body()?, env)?;
    check_id("crypto_key_id", id)?;
    require(
        !key.import_only || skip_version || env.settings.variations.import_only_implies_skip,
        "An import-only key must be created with skip_initial_version_creation.",
    )?;

    let name = format!("{}/cryptoKeys/{id}", call.name);
    store.ring(call.name)?;
    check_name_is_free(store, &name)?;
    if env
        .settings
        .minimum_destroy_scheduled_duration
        .is_some_and(|least| key.destroy_scheduled_duration < least)
    {
        return Err(Error::org_policy("minimumDestroyScheduledDuration", &name, env.settings));
    }

    let with_version = !skip_version && !key.import_only;
    let primary = (with_version && key.purpose == Purpose::EncryptDecrypt).then_some(1);
    store.put_key(&name, CryptoKey { primary, ..key }, env.now);
    if with_version {
        store.add_version(&name, env)?;
    }
    show(store, &name)
}

fn check_name_is_free(store: &Store, name: &str) -> Result<()> {
    if store.keys.contains_key(name) {
        return Err(Error::already_exists("CryptoKey", name));
    }
    let Some(record) = store.retired.get(name) else { return Ok(()) };
    let message = format!(
        "CryptoKey {name} has already been deleted and has the following RetiredResource name: {}.",
        record.name
    );
    let metadata = json!({ "resource_name": name, "retired_resource_name": record.name });
    Err(Error::invalid(message).reason("RESOURCE_DELETED", "cloudkms.googleapis.com", metadata))
}

fn new_key(body: KeyBody, env: Env) -> Result<CryptoKey> {
    let purpose = body.purpose.ok_or_else(|| Error::invalid("The field crypto_key.purpose is required."))?;
    let key = CryptoKey {
        create_time: env.now,
        purpose,
        algorithm: algorithm_for(purpose, &body.version_template)?,
        protection_level: body.version_template.protection_level.unwrap_or(ProtectionLevel::Software),
        labels: body.labels,
        primary: None,
        rotation_period: body.rotation_period.map(|period| period.0),
        next_rotation_time: body.next_rotation_time.map(|time| time.0),
        destroy_scheduled_duration: body
            .destroy_scheduled_duration
            .map_or(DEFAULT_DESTROY_DURATION, |given| given.0),
        import_only: body.import_only,
        crypto_key_backend: body.crypto_key_backend,
        allowed_access_reasons: body
            .key_access_justifications_policy
            .map(|policy| policy.allowed_access_reasons),
        last_version: 0,
        lagging_primary: None,
    };
    let shortest = if key.import_only { Duration::ZERO } else { DAY };
    require(
        (shortest..=LONGEST_DESTROY_DURATION).contains(&key.destroy_scheduled_duration),
        "The field crypto_key.destroy_scheduled_duration must be from 24 hours to 120 days.",
    )?;
    let needs_backend =
        matches!(key.protection_level, ProtectionLevel::ExternalVpc | ProtectionLevel::HsmSingleTenant);
    require(
        needs_backend != key.crypto_key_backend.is_empty(),
        "The field crypto_key.crypto_key_backend is required for EXTERNAL_VPC and HSM_SINGLE_TENANT, and only for them.",
    )?;
    check_changeable_fields(&key, env)?;
    Ok(key)
}

fn algorithm_for(purpose: Purpose, template: &Template) -> Result<String> {
    let algorithm = template.algorithm.as_deref().unwrap_or(SYMMETRIC);
    let message = format!("The purpose {purpose} needs one of its algorithms in version_template.algorithm.");
    require(purpose.allows(algorithm), message)?;
    Ok(algorithm.to_owned())
}

fn check_changeable_fields(key: &CryptoKey, env: Env) -> Result<()> {
    require(
        key.purpose != Purpose::EncryptDecrypt
            || (key.algorithm == EXTERNAL_SYMMETRIC) == key.protection_level.is_external(),
        format!(
            "The algorithm {} does not go with the protection level {}.",
            key.algorithm, key.protection_level
        ),
    )?;
    check_labels(&key.labels)?;
    require(
        key.rotation_period.is_none_or(|period| ROTATION_PERIODS.contains(&period)),
        "Invalid rotation period.",
    )?;
    if env.settings.require_rotation
        && key.purpose == Purpose::EncryptDecrypt
        && key.rotation_period.is_none()
    {
        return Err(Error::custom_policy("custom.requireRotation", env.settings));
    }
    let Some(next) = key.next_rotation_time else {
        return require(key.rotation_period.is_none(), "A rotation_period requires a next_rotation_time.");
    };
    let variations = &env.settings.variations;
    require(
        key.purpose == Purpose::EncryptDecrypt,
        "Only keys with the purpose ENCRYPT_DECRYPT can rotate.",
    )?;
    require(!key.import_only, "An import-only key cannot rotate.")?;
    require(next >= env.now || !variations.refuse_past_rotation, "The next_rotation_time is in the past.")?;
    require(
        key.rotation_period.is_some() || !variations.refuse_single_rotation,
        "A next_rotation_time requires a rotation_period.",
    )
}

fn check_labels(labels: &BTreeMap<String, String>) -> Result<()> {
    let is_letter = |letter: char| letter.is_alphabetic() && !letter.is_uppercase();
    let is_valid = |text: &str| {
        text.chars().count() <= 63
            && text
                .chars()
                .all(|letter| is_letter(letter) || letter.is_numeric() || matches!(letter, '_' | '-'))
    };
    require(labels.len() <= MOST_LABELS, format!("A key can have at most {MOST_LABELS} labels."))?;
    labels.iter().try_for_each(|(name, value)| {
        require(name.starts_with(is_letter) && is_valid(name), format!("Invalid label key '{name}'."))?;
        require(is_valid(value), format!("Invalid value '{value}' of the label '{name}'."))
    })
}

fn show(store: &Store, name: &str) -> Result<Value> {
    Ok(render::key(store, name, store.key(name)?, View::Full))
}

pub fn get(store: &Store, call: &KmsCall) -> Result<Value> {
    call.input.no_body()?;
    show(store, call.name)
}

pub fn update(store: &mut Store, call: &mut KmsCall) -> Result<Value> {
    let mask = call.update_mask()?;
    let body: KeyBody = call.input.body()?;
    let mut key = store.key(call.name)?.clone();
    for path in mask {
        match path.as_str() {
            "labels" => key.labels.clone_from(&body.labels),
            "rotationPeriod" => key.rotation_period = body.rotation_period.as_ref().map(|period| period.0),
            "nextRotationTime" => {
                key.next_rotation_time = body.next_rotation_time.as_ref().map(|time| time.0)
            }
            "versionTemplate.algorithm" => {
                key.algorithm = algorithm_for(key.purpose, &body.version_template)?
            }
            "keyAccessJustificationsPolicy" | "keyAccessJustificationsPolicy.allowedAccessReasons" => {
                let policy = body.key_access_justifications_policy.as_ref();
                key.allowed_access_reasons = policy.map(|policy| policy.allowed_access_reasons.clone());
            }
            _ => return Err(not_updatable(&path)),
        }
    }
    check_changeable_fields(&key, call.env)?;
    store.put_key(call.name, key, call.env.now);
    show(store, call.name)
}

pub fn update_primary(store: &mut Store, call: &KmsCall) -> Result<Value> {
    let env = call.env;
    let body: PrimaryBody = call.input.body()?;
    let id = VersionId::within(call.name, &body.crypto_key_version_id)
        .ok_or_else(|| Error::invalid("The field crypto_key_version_id must be the number of a version."))?;
    let key = store.key(call.name)?.clone();
    if key.purpose != Purpose::EncryptDecrypt {
        return Err(Error::precondition(
            "Only keys with the purpose ENCRYPT_DECRYPT have a primary version.",
        )
        .guessed());
    }
    let state = store.version(&id)?.state;
    if state != VersionState::Enabled && env.settings.variations.primary_must_be_enabled {
        return Err(wrong_state(&id, state));
    }
    let lag = env.settings.primary_lag;
    let lagging_primary = (!lag.is_zero()).then(|| (key.primary, after(env.now, lag)));
    store.put_key(call.name, CryptoKey { primary: Some(id.number), lagging_primary, ..key }, env.now);
    show(store, call.name)
}
