//! Finds the rings, keys and versions that can be imported.

use steady_core::context::Context;
use steady_core::error::Result;
use steady_core::net::{Page, PageRequest};
use steady_core::resource::{Listable, Listed};

use super::api::Collection;
use super::crypto_key::is_importable;
use super::wire::{Key, Ring, Version};
use super::{CryptoKey, CryptoKeyVersion, KeyRing, Kms};
use crate::formats::ProjectId;
use crate::formats::kms::{CryptoKeyName, KeyRingName};
use crate::types::Settings;
use crate::types::gcp_kms::{CryptoKeyQuery, CryptoKeyVersionQuery, KeyRingQuery};

impl Listable for KeyRing {
    type Query = KeyRingQuery;

    async fn list(
        cx: &Context,
        api: &Kms,
        settings: &Settings,
        query: KeyRingQuery,
        page: PageRequest,
    ) -> Result<Page<Listed>> {
        let (project, location) = (ProjectId::or_default(query.project.as_ref(), settings)?, query.location);
        let rings = Collection::rings(&project, &location).matching(query.filter.as_deref());
        let Page { items, next } = api.page(cx, &rings, page).await?;
        let listed = items.into_iter().map(|Ring { name }| {
            let id = KeyRingName { project: project.clone(), location: location.clone(), ring: name };
            Listed { id: id.to_string(), name: id.ring.to_string() }
        });
        Ok(Page { items: listed.collect(), next })
    }
}

impl Listable for CryptoKey {
    type Query = CryptoKeyQuery;

    async fn list(
        cx: &Context,
        api: &Kms,
        settings: &Settings,
        query: CryptoKeyQuery,
        page: PageRequest,
    ) -> Result<Page<Listed>> {
        let ring = query.key_ring.resolve(settings)?;
        let keys: Page<Key> =
            api.page(cx, &Collection::keys(&ring).matching(query.filter.as_deref()), page).await?;
        let mut items = Vec::new();
        for key in keys.items {
            let id = CryptoKeyName { ring: ring.clone(), key: key.name.clone() };
            if is_importable(cx, api, &id, &key).await? {
                items.push(Listed { id: id.to_string(), name: id.key.to_string() });
            }
        }
        Ok(Page { items, next: keys.next })
    }
}

impl Listable for CryptoKeyVersion {
    type Query = CryptoKeyVersionQuery;

    async fn list(
        cx: &Context,
        api: &Kms,
        settings: &Settings,
        query: CryptoKeyVersionQuery,
        page: PageRequest,
    ) -> Result<Page<Listed>> {
        let key = query.crypto_key.resolve(settings)?;
        let versions = Collection::versions(&key).matching(query.filter.as_deref());
        let Page { items, next } = api.page::<Version>(cx, &versions, page).await?;
        let listed = items.iter().filter(|version| !version.is_dead()).map(|Version { number, .. }| Listed {
            id: key.version(*number).to_string(),
            name: format!("{}-{number}", key.key),
        });
        Ok(Page { items: listed.collect(), next })
    }
}
