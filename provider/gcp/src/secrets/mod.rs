//! Secret Manager.

mod adding;
mod consent;
mod fields;
mod grants;
mod lookup;
mod secret;
mod version;
mod wire;

pub use self::grants::SecretMember;
pub use self::lookup::GetSecretVersion;
pub use self::secret::Secret;
pub use self::version::SecretVersion;
