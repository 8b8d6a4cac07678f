//! Look-ups of rings and keys.

use steady_core::context::Context;
use steady_core::error::Result;
use steady_core::net::confirm;
use steady_core::resource::Function;
use steady_core::value::{from_typed, to_typed};

use super::{filtered_id, found, listed};
use crate::formats::ProjectId;
use crate::formats::kms::{CryptoKeyName, KeyRingName};
use crate::kms::Kms;
use crate::kms::api::Collection;
use crate::kms::recent::WRITE_LAG;
use crate::kms::wire::{Key, Ring};
use crate::labels;
use crate::types::Settings;
use crate::types::gcp_kms::{
    CryptoKeyPrimary, GetCryptoKeysArgs, GetCryptoKeysKey, GetCryptoKeysResult, GetKeyRingsArgs,
    GetKeyRingsKeyRing, GetKeyRingsResult, GetKmsCryptoKeyArgs, GetKmsCryptoKeyResult, GetKmsKeyRingArgs,
    GetKmsKeyRingResult,
};

pub struct GetKeyRing;

impl Function for GetKeyRing {
    type Args = GetKmsKeyRingArgs;
    type Api = Kms;

    async fn call(
        cx: &Context,
        api: &Kms,
        settings: &Settings,
        args: Self::Args,
    ) -> Result<GetKmsKeyRingResult> {
        let project = ProjectId::or_default(args.project.as_ref(), settings)?;
        let id = KeyRingName { project, location: args.location, ring: args.name };
        found(cx, api, &id.to_string(), || api.ring(cx, &id)).await?;
        Ok(GetKmsKeyRingResult {
            id: id.to_string(),
            project: Some(id.project),
            location: id.location,
            name: id.ring,
        })
    }
}

pub struct GetKeyRings;

impl Function for GetKeyRings {
    type Args = GetKeyRingsArgs;
    type Api = Kms;

    async fn call(
        cx: &Context,
        api: &Kms,
        settings: &Settings,
        args: Self::Args,
    ) -> Result<GetKeyRingsResult> {
        let GetKeyRingsArgs { location, project, filter } = args;
        let project = ProjectId::or_default(project.as_ref(), settings)?;
        let rings = Collection::rings(&project, &location).matching(filter.as_deref());
        let id = filtered_id(&rings, filter.as_deref());
        let describe = |Ring { name }| GetKeyRingsKeyRing {
            id: KeyRingName { project: project.clone(), location: location.clone(), ring: name.clone() }
                .to_string(),
            name,
        };
        let key_rings = listed(cx, api, &rings).await?.into_iter().map(describe).collect();
        Ok(GetKeyRingsResult { id, key_rings, location, project: Some(project), filter })
    }
}

pub struct GetCryptoKey;

impl Function for GetCryptoKey {
    type Args = GetKmsCryptoKeyArgs;
    type Api = Kms;

    async fn call(
        cx: &Context,
        api: &Kms,
        settings: &Settings,
        args: Self::Args,
    ) -> Result<GetKmsCryptoKeyResult> {
        let id = CryptoKeyName { ring: args.key_ring.resolve(settings)?, key: args.name };
        let name = &id.to_string();
        let is_stale = |key: &Key| api.recent.contradicts(name, key);
        let key = confirm(cx, WRITE_LAG, is_stale, || found(cx, api, name, || api.key(cx, &id))).await?;
        to_typed(&from_typed(&GetCryptoKeysKey { key_ring: args.key_ring, ..describe(&id.ring, key) })?)
    }
}

pub struct GetCryptoKeys;

impl Function for GetCryptoKeys {
    type Args = GetCryptoKeysArgs;
    type Api = Kms;

    async fn call(
        cx: &Context,
        api: &Kms,
        settings: &Settings,
        args: Self::Args,
    ) -> Result<GetCryptoKeysResult> {
        let GetCryptoKeysArgs { key_ring, filter } = args;
        let ring = key_ring.resolve(settings)?;
        let keys = Collection::keys(&ring).matching(filter.as_deref());
        let id = filtered_id(&keys, filter.as_deref());
        let keys = listed(cx, api, &keys).await?.into_iter().map(|key| describe(&ring, key)).collect();
        Ok(GetCryptoKeysResult { id, keys, key_ring, filter })
    }
}

fn describe(ring: &KeyRingName, key: Key) -> GetCryptoKeysKey {
    let id = CryptoKeyName { ring: ring.clone(), key: key.name };
    let labels = labels::with_mark(key.labels, None);
    let primary = key.primary.map(|primary| CryptoKeyPrimary {
        name: Some(id.version(primary.number).to_string()),
        state: Some(primary.state),
    });
    GetCryptoKeysKey {
        id: id.to_string(),
        name: id.key,
        key_ring: ring.into(),
        purpose: key.purpose.to_string(),
        rotation_period: key.rotation_period.map(|period| period.to_string()).unwrap_or_default(),
        destroy_scheduled_duration: key.destroy_scheduled_duration.to_string(),
        import_only: key.import_only,
        crypto_key_backend: key.crypto_key_backend,
        version_templates: vec![key.version_template],
        primaries: primary.into_iter().collect(),
        key_access_justifications_policies: key.key_access_justifications_policy.into_iter().collect(),
        pulumi_labels: labels.clone(),
        effective_labels: labels.clone(),
        labels,
    }
}
