//! Cloud KMS.

mod api;
mod crypto_key;
mod crypto_key_version;
mod key_ring;
pub mod names;
mod versions;
pub mod wire;

pub use self::api::Kms;
pub use self::crypto_key::CryptoKey;
pub use self::crypto_key_version::CryptoKeyVersion;
pub use self::key_ring::KeyRing;
