//! Look-ups of versions and their public keys.

use futures_util::{StreamExt, TryStreamExt, stream};
use steady_core::context::Context;
use steady_core::error::{Error, Result};
use steady_core::resource::Function;
use steady_core::value::{from_typed, to_typed};

use super::{filtered_id, found, listed};
use crate::formats::kms::{CryptoKeyName, CryptoKeyRef, VERSION_ID_PREFIX};
use crate::kms::Kms;
use crate::kms::api::Collection;
use crate::kms::versions::ensure_alive;
use crate::kms::wire::Version;
use crate::types::Settings;
use crate::types::gcp_kms::{
    GetCryptoKeyLatestVersionArgs, GetCryptoKeyLatestVersionResult, GetCryptoKeyVersionsArgs,
    GetCryptoKeyVersionsResult, GetCryptoKeyVersionsVersion as Described, GetKmsCryptoKeyVersionArgs,
    GetKmsCryptoKeyVersionResult,
};

const PUBLIC_KEYS_AT_ONCE: usize = 8;

pub struct GetVersion;

impl Function for GetVersion {
    type Args = GetKmsCryptoKeyVersionArgs;
    type Api = Kms;

    async fn call(
        cx: &Context,
        api: &Kms,
        settings: &Settings,
        args: Self::Args,
    ) -> Result<GetKmsCryptoKeyVersionResult> {
        let number = u64::try_from(args.version).ok().filter(|number| *number > 0);
        let number = number.ok_or_else(|| Error::permanent("`version` must be 1 or more"))?;
        let lookup = Lookup::new(cx, api, settings, &args.crypto_key)?;
        let name = lookup.key.version(number);
        let version = found(cx, api, &name.to_string(), || api.version(cx, &name)).await?;
        let version = lookup.with_public_key(version).await?;
        to_typed(&from_typed(&Described { id: format!("{VERSION_ID_PREFIX}{name}"), ..version })?)
    }
}

pub struct GetLatestVersion;

impl Function for GetLatestVersion {
    type Args = GetCryptoKeyLatestVersionArgs;
    type Api = Kms;

    async fn call(
        cx: &Context,
        api: &Kms,
        settings: &Settings,
        args: Self::Args,
    ) -> Result<GetCryptoKeyLatestVersionResult> {
        let (lookup, filter) = (Lookup::new(cx, api, settings, &args.crypto_key)?, args.filter.as_deref());
        let latest = lookup.versions(filter).await?.pop().ok_or_else(|| {
            let matching = if filter.is_some() { " that matches `filter`" } else { "" };
            Error::permanent(format!("{} has no version{matching}", lookup.key))
        })?;
        let id = filtered_id(format!("{}/latestCryptoKeyVersion", lookup.key), filter);
        let version = to_typed(&from_typed(&Described { id, ..lookup.with_public_key(latest).await? })?)?;
        Ok(GetCryptoKeyLatestVersionResult { filter: args.filter, ..version })
    }
}

pub struct GetVersions;

impl Function for GetVersions {
    type Args = GetCryptoKeyVersionsArgs;
    type Api = Kms;

    async fn call(
        cx: &Context,
        api: &Kms,
        settings: &Settings,
        args: Self::Args,
    ) -> Result<GetCryptoKeyVersionsResult> {
        let (lookup, filter) = (Lookup::new(cx, api, settings, &args.crypto_key)?, args.filter.as_deref());
        let listed = lookup.versions(filter).await?;
        let asymmetric = listed.iter().any(Version::is_asymmetric);
        let described = stream::iter(listed).map(|version| lookup.describe(version));
        let versions: Vec<_> =
            described.buffered(PUBLIC_KEYS_AT_ONCE).map_ok(|(described, _)| described).try_collect().await?;
        let public_keys: Vec<_> =
            versions.iter().flat_map(|version| &version.public_keys).take(1).cloned().collect();
        if asymmetric && public_keys.is_empty() {
            cx.report.warn(format!(
                "none of these versions of {} is enabled, so no public key can be read",
                lookup.key
            ));
        }
        let id = filtered_id(Collection::versions(&lookup.key), filter);
        Ok(GetCryptoKeyVersionsResult {
            id,
            versions,
            public_keys,
            crypto_key: args.crypto_key,
            filter: args.filter,
        })
    }
}

struct Lookup<'a> {
    cx: &'a Context,
    api: &'a Kms,
    named: CryptoKeyRef,
    key: CryptoKeyName,
}

impl<'a> Lookup<'a> {
    fn new(cx: &'a Context, api: &'a Kms, settings: &Settings, named: &CryptoKeyRef) -> Result<Self> {
        Ok(Self { cx, api, named: named.clone(), key: named.resolve(settings)? })
    }

    /// Lowest number first, which the API does not promise.
    async fn versions(&self, filter: Option<&str>) -> Result<Vec<Version>> {
        let mut versions: Vec<Version> =
            listed(self.cx, self.api, &Collection::versions(&self.key).matching(filter)).await?;
        versions.sort_by_key(|version| version.number);
        Ok(versions)
    }

    /// Waits while a version is pending. Gives it as it then is, too.
    async fn describe(&self, version: Version) -> Result<(Described, Version)> {
        let name = self.key.version(version.number);
        let version = self.api.settled(self.cx, &name, Some(version)).await?;
        let public_keys = match version.is_asymmetric() && version.is_enabled() {
            true => vec![self.api.public_key(self.cx, &name, &version.algorithm).await?],
            false => Vec::new(),
        };
        let described = Described {
            id: name.to_string(),
            name: name.to_string(),
            crypto_key: self.named.clone(),
            version: name.number.try_into().map_err(Error::permanent)?,
            state: version.state.clone(),
            algorithm: version.algorithm.clone(),
            protection_level: version.protection_level.clone(),
            public_keys,
        };
        Ok((described, version))
    }

    /// An empty list in place of a public key would reach dependents unnoticed.
    async fn with_public_key(&self, version: Version) -> Result<Described> {
        let (described, version) = self.describe(version).await?;
        if !version.is_asymmetric() || version.is_enabled() {
            return Ok(described);
        }
        let name = self.key.version(version.number);
        let error = ensure_alive(&name, &version).err();
        Err(error.unwrap_or_else(|| Error::permanent(format!("{name} is {}", version.state))).advise(
            "Only an enabled version has a public key to read; the filter `state=ENABLED` finds those.",
        ))
    }
}
