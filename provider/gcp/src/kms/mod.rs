//! Cloud KMS.

mod api;
mod census;
mod crypto;
mod crypto_key;
mod crypto_key_version;
pub mod functions;
mod grants;
mod key_ring;
mod listings;
mod names;
mod recent;
mod secret_ciphertext;
mod versions;
pub mod wire;

pub use self::api::Kms;
pub use self::crypto_key::CryptoKey;
pub use self::crypto_key_version::CryptoKeyVersion;
pub use self::grants::{CryptoKeyIamBinding, CryptoKeyIamMember, KeyRingIamBinding, KeyRingIamMember};
pub use self::key_ring::KeyRing;
pub use self::secret_ciphertext::SecretCiphertext;
