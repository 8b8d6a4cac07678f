//! The calls that move a version through its states.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::model::{ExternalOptions, Version, VersionId};
use super::render::{self, View};
use super::store::Store;
use super::{KmsCall, not_updatable};
use crate::google::ProtectionLevel;
use crate::google::VersionState::{self, DestroyScheduled, Disabled, Enabled, ExternalDestructionFailed};
use crate::google::error::{Error, Result, require};
use crate::google::wire::Empty;

/// Google ignores these in a request, so that a client can send back what it read.
#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(field_identifier, rename_all = "camelCase")]
enum OutputOnly {
    Algorithm,
    Attestation,
    CreateTime,
    DestroyEventTime,
    DestroyTime,
    ExternalDestructionFailureReason,
    GenerateTime,
    GenerationFailureReason,
    HsmTrusted,
    ImportFailureReason,
    ImportJob,
    ImportTime,
    Name,
    ProtectionLevel,
    ReimportEligible,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct VersionBody {
    state: Option<VersionState>,
    external_protection_level_options: Option<ExternalOptions>,
    #[serde(flatten)]
    _output_only: BTreeMap<OutputOnly, IgnoredAny>,
}

pub fn wrong_state(id: &VersionId, state: VersionState) -> Error {
    let message = format!(
        "The request cannot be fulfilled. Resource {id} has value {state} in field crypto_key_version.state."
    );
    Error::precondition(message).violation(&format!("KEY_{state}"), &id.to_string()).guessed()
}

fn settable(state: Option<VersionState>) -> Result<VersionState> {
    state
        .filter(|state| matches!(state, Enabled | Disabled))
        .ok_or_else(|| Error::invalid("The field crypto_key_version.state must be ENABLED or DISABLED."))
}

fn check_options(level: ProtectionLevel, options: Option<&ExternalOptions>) -> Result<()> {
    let has_uri = options.is_some_and(|options| !options.external_key_uri.is_empty());
    let has_path = options.is_some_and(|options| !options.ekm_connection_key_path.is_empty());
    let fits = match level {
        ProtectionLevel::External => has_uri && !has_path,
        ProtectionLevel::ExternalVpc => !has_uri,
        _ => options.is_none(),
    };
    require(fits, format!("The external_protection_level_options do not fit the protection level {level}."))
}

fn show(store: &Store, id: &VersionId) -> Result<Value> {
    Ok(render::version(id, store.version(id)?, View::Full))
}

pub fn create(store: &mut Store, call: &KmsCall) -> Result<Value> {
    let body: VersionBody = call.input.body()?;
    let state = settable(body.state.or(Some(Enabled)))?;
    let key = store.key(call.name)?;
    if key.import_only {
        return Err(
            Error::precondition(format!("CryptoKey {} takes only imported versions.", call.name)).guessed()
        );
    }
    let external_options = body.external_protection_level_options;
    check_options(key.protection_level, external_options.as_ref())?;

    let id = store.add_version(call.name, call.env)?;
    let mut version = Version { external_options, ..store.version(&id)?.clone() };
    match &mut version.next {
        None => version.state = state,
        Some((_, outcome @ Enabled)) => *outcome = state,
        Some(_) => {}
    }
    store.versions.put(id.clone(), version);
    show(store, &id)
}

pub fn get(store: &Store, call: &KmsCall) -> Result<Value> {
    call.input.no_body()?;
    show(store, &VersionId::parse(call.name)?)
}

pub fn update(store: &mut Store, call: &mut KmsCall) -> Result<Value> {
    let mask = call.update_mask()?;
    let body: VersionBody = call.input.body()?;
    let id = VersionId::parse(call.name)?;
    let mut version = store.version(&id)?.clone();
    let given = body.external_protection_level_options.clone().unwrap_or_default();
    let mut new_state = None;
    for path in mask {
        let options = &mut version.external_options;
        match path.as_str() {
            "state" => new_state = Some(settable(body.state)?),
            "externalProtectionLevelOptions" => options.clone_from(&body.external_protection_level_options),
            "externalProtectionLevelOptions.externalKeyUri" => {
                options.get_or_insert_default().external_key_uri.clone_from(&given.external_key_uri);
            }
            "externalProtectionLevelOptions.ekmConnectionKeyPath" => {
                options
                    .get_or_insert_default()
                    .ekm_connection_key_path
                    .clone_from(&given.ekm_connection_key_path);
            }
            _ => return Err(not_updatable(&path)),
        }
    }
    if version.external_options != store.version(&id)?.external_options {
        check_options(version.protection_level, version.external_options.as_ref())?;
    }
    let is_refused_repeat =
        new_state == Some(version.state) && call.env.settings.variations.refuse_same_state;
    if !matches!(version.state, Enabled | Disabled) || is_refused_repeat {
        return Err(wrong_state(&id, version.state));
    }
    store.versions.put(id.clone(), version);
    if let Some(state) = new_state {
        store.enter_state(&id, state, call.env.now)?;
    }
    show(store, &id)
}

pub fn destroy(store: &mut Store, call: &KmsCall) -> Result<Value> {
    call.input.body::<Empty>()?;
    let id = VersionId::parse(call.name)?;
    let settings = call.env.settings;
    match store.version(&id)?.state {
        Enabled if settings.disable_before_destroy => {
            return Err(Error::org_policy("disableBeforeDestroy", call.name, settings));
        }
        Enabled | Disabled => {}
        ExternalDestructionFailed if settings.variations.retry_external_destruction => {}
        state => return Err(wrong_state(&id, state)),
    }
    store.enter_state(&id, DestroyScheduled, call.env.now)?;
    show(store, &id)
}

pub fn restore(store: &mut Store, call: &KmsCall) -> Result<Value> {
    call.input.body::<Empty>()?;
    let id = VersionId::parse(call.name)?;
    match store.version(&id)?.state {
        DestroyScheduled => store.enter_state(&id, Disabled, call.env.now)?,
        state => return Err(wrong_state(&id, state)),
    }
    show(store, &id)
}
