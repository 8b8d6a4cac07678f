//! Resources as the API shows them. Default values are left out later, for all replies at once.

use serde::Deserialize;
use serde_json::{Value, json};

use super::model::{CryptoKey, KeyRing, RetiredKey, Version, VersionId, location_of};
use super::store::Store;
use crate::google::wire::{self, time};
use crate::google::{VersionState, pem};

/// Lists leave out attestations unless they are asked for the full view.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum View {
    #[default]
    Basic,
    Full,
}

pub fn ring(name: &str, ring: &KeyRing) -> Value {
    json!({ "name": name, "createTime": time(ring.create_time) })
}

pub fn key(store: &Store, name: &str, key: &CryptoKey, view: View) -> Value {
    let primary = key.primary.map(|number| VersionId::new(name, number));
    json!({
        "name": name,
        "primary": primary.and_then(|id| Some(version(&id, store.versions.get(&id)?, view))),
        "purpose": key.purpose,
        "createTime": time(key.create_time),
        "nextRotationTime": key.next_rotation_time.map(time),
        "rotationPeriod": key.rotation_period.map(wire::duration),
        "versionTemplate": { "protectionLevel": key.protection_level, "algorithm": key.algorithm },
        "labels": key.labels,
        "importOnly": key.import_only,
        "destroyScheduledDuration": wire::duration(key.destroy_scheduled_duration),
        "cryptoKeyBackend": key.crypto_key_backend,
        "keyAccessJustificationsPolicy":
            key.allowed_access_reasons.as_ref().map(|reasons| json!({ "allowedAccessReasons": reasons })),
    })
}

pub fn version(id: &VersionId, version: &Version, view: View) -> Value {
    use VersionState::*;
    let reason = |state, text| (version.state == state).then_some(text);
    let had_material = version.generate_time.or(version.import_time).is_some();
    let is_attested = view == View::Full && version.protection_level.is_hsm() && had_material;
    let import_job = || format!("{}/keyRings/imports/importJobs/simulated", location_of(&id.key));
    json!({
        "name": id.to_string(),
        "state": version.state,
        "createTime": time(version.create_time),
        "destroyTime": version.destroy_time.map(time),
        "destroyEventTime": version.destroy_event_time.map(time),
        "protectionLevel": version.protection_level,
        "attestation": is_attested.then(|| attestation(id)),
        "algorithm": version.algorithm,
        "generateTime": version.generate_time.map(time),
        "importJob": version.import_time.map(|_| import_job()),
        "importTime": version.import_time.map(time),
        "importFailureReason": reason(ImportFailed, "The wrapped key material could not be unwrapped."),
        "generationFailureReason": reason(GenerationFailed, "The key material could not be generated."),
        "externalDestructionFailureReason":
            reason(ExternalDestructionFailed, "The external key manager could not be reached."),
        "externalProtectionLevelOptions": version.external_options,
        "reimportEligible": version.import_time.is_some(),
    })
}

/// Has the shape of an attestation, but no hardware signed it.
fn attestation(id: &VersionId) -> Value {
    let chain = |name: &str| [pem::encode("CERTIFICATE", format!("simulated {name} certificate").as_bytes())];
    json!({
        "format": "CAVIUM_V2_COMPRESSED",
        "content": wire::bytes(format!("simulated attestation of {id}")),
        "certChains": {
            "caviumCerts": chain("manufacturer"),
            "googleCardCerts": chain("card"),
            "googlePartitionCerts": chain("partition"),
        },
    })
}

pub fn retired(key: &str, record: &RetiredKey) -> Value {
    json!({
        "name": record.name,
        "originalResource": key,
        "resourceType": "cloudkms.googleapis.com/CryptoKey",
        "deleteTime": time(record.delete_time),
    })
}
