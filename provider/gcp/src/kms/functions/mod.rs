//! Look-ups and cryptography that leave no state.

mod keys;
mod policies;
mod secrets;
mod versions;

use std::fmt::Display;

use futures_util::{FutureExt, TryStreamExt};
use serde::de::DeserializeOwned;
use steady_core::context::Context;
use steady_core::error::{Kind, Result};
use steady_core::net::{confirm, retry};
use steady_core::resource::Timing;

pub use self::keys::{GetCryptoKey, GetCryptoKeys, GetKeyRing, GetKeyRings};
pub use self::policies::{GetCryptoKeyIamPolicy, GetKeyRingIamPolicy};
pub use self::secrets::{GetSecret, GetSecretAsymmetric, GetSecretCiphertext};
pub use self::versions::{GetLatestVersion, GetVersion, GetVersions};
use super::Kms;
use super::api::{Collection, LIST_LAG};
use super::recent::{Observed, WRITE_LAG};
use crate::access::Need;

/// Believes a not-found only once it has held: the program may have just made the object.
async fn found<T, F>(cx: &Context, api: &Kms, name: &str, look: impl Fn() -> F) -> Result<T>
where
    F: Future<Output = Result<T>>,
{
    let missing = |result: &Result<T>| result.as_ref().is_err_and(|error| error.kind == Kind::Gone);
    confirm(cx, Timing::DEFAULT.read_lag, missing, || once_allowed(cx, api, name, &look).map(Ok)).await?
}

/// Waits for a list to show what this run has written, though not long if a filter may leave that out.
async fn listed<T: DeserializeOwned + Observed>(
    cx: &Context,
    api: &Kms,
    collection: &Collection,
) -> Result<Vec<T>> {
    let (name, lag) = (&collection.to_string(), if collection.is_filtered() { LIST_LAG } else { WRITE_LAG });
    let list = || api.all(cx, collection.clone()).try_collect();
    let is_stale = |items: &Vec<T>| api.recent.contradicts_list(name, items);
    confirm(cx, lag, is_stale, || once_allowed(cx, api, name, &list)).await
}

async fn once_allowed<T, F>(cx: &Context, api: &Kms, name: &str, look: &impl Fn() -> F) -> Result<T>
where
    F: Future<Output = Result<T>>,
{
    retry(cx, || async { look().await.map_err(|error| api.new_grants.excuse(Need::Read, name, error)) }).await
}

/// The `id` of a look-up that takes a filter.
fn filtered_id(path: impl Display, filter: Option<&str>) -> String {
    format!("{path}{}", filter.map(|filter| format!("/filter={filter}")).unwrap_or_default())
}
