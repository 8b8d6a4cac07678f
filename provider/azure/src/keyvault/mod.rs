//! Key Vault.

mod access_policy;
mod certificate;
mod functions;
mod item;
mod key;
mod material;
mod policies;
mod public_key;
mod reach;
mod recovery;
mod rotation;
mod secret;
mod vault;

pub use self::access_policy::AccessPolicy;
pub use self::certificate::{Certificate, GetCertificate};
pub use self::functions::{GetAccessPolicy, GetKey, GetKeyVault, GetSecret, GetSecrets};
pub use self::key::Key;
pub use self::secret::Secret;
pub use self::vault::KeyVault;
