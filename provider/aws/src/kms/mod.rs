//! Key Management Service.

mod alias;
mod key;
mod settling;

pub use self::alias::Alias;
pub use self::key::Key;
