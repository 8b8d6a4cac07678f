//! Secrets Manager.

mod api;
mod functions;
mod labels;
mod policy;
mod replicas;
mod revival;
mod secret;
mod version;

pub use self::functions::{GetSecret, GetSecretVersion};
pub use self::policy::SecretPolicy;
pub use self::secret::Secret;
pub use self::version::SecretVersion;
