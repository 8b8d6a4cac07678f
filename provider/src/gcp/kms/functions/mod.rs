//! Look-ups and cryptography that leave no state.

mod keys;
mod policies;
mod secrets;
mod versions;

use std::fmt::Display;

use futures_util::FutureExt;

pub use self::keys::{GetCryptoKey, GetCryptoKeys, GetKeyRing, GetKeyRings};
pub use self::policies::{GetCryptoKeyIamPolicy, GetKeyRingIamPolicy};
pub use self::secrets::{GetSecret, GetSecretAsymmetric, GetSecretCiphertext};
pub use self::versions::{GetLatestVersion, GetVersion, GetVersions};
use crate::context::Context;
use crate::error::{Kind, Result};
use crate::net::confirm;
use crate::resource::Traits;

/// Believes a not-found only once it has held: the program may have just made the object.
async fn found<T, F: Future<Output = Result<T>>>(cx: &Context, mut look: impl FnMut() -> F) -> Result<T> {
    let missing = |result: &Result<T>| result.as_ref().is_err_and(|error| error.kind == Kind::Gone);
    confirm(cx, Traits::DEFAULT.read_lag, missing, || look().map(Ok)).await?
}

/// The `id` of a look-up that takes a filter.
fn filtered_id(path: impl Display, filter: Option<&str>) -> String {
    format!("{path}{}", filter.map(|filter| format!("/filter={filter}")).unwrap_or_default())
}
