//! Refusals that a grant of this deployment may yet cure.

use std::sync::Arc;
use std::time::Duration;

use steady_core::error::{Error, Kind, Result};
use steady_core::holds::{Event, Holds, Name};

use crate::errors::PERMISSION_DENIED;
use crate::formats::Role;

/// Google says that a change of a policy usually takes 2 minutes to hold, and can take 7.
const GRANT_PATIENCE: Duration = Duration::from_mins(7);

/// What a call needs to be allowed.
#[derive(Debug, Clone, Copy)]
pub enum Need {
    Encrypt,
    Decrypt,
    PublicKey,
    Read,
    Create,
}

impl Need {
    const ALL: [Self; 5] = [Self::Encrypt, Self::Decrypt, Self::PublicKey, Self::Read, Self::Create];

    /// A role that is not Cloud KMS's own may hold anything.
    fn may_be_met_by(self, role: &Role) -> bool {
        let parts: &[&str] = match self {
            Self::Encrypt => &["Encrypter", "cryptoOperator"],
            Self::Decrypt => &["Decrypter", "cryptoOperator"],
            Self::PublicKey => &["publicKeyViewer", "erifier", "cryptoOperator"],
            Self::Read => &["admin", "viewer"],
            Self::Create => &["admin"],
        };
        let own = role.as_str().strip_prefix("roles/cloudkms.");
        own.is_none_or(|name| parts.iter().any(|part| name.contains(part)))
    }

    fn on(self, holder: &str) -> Name {
        Name::new(&format!("{self:?} {holder}"), None, None)
    }
}

/// Shared through the holds, because the provider instance that grants is often not the one that uses.
pub struct NewGrants(pub Arc<Holds>);

impl NewGrants {
    pub fn note(&self, holder: &str, role: &Role) -> Result<()> {
        let mut met = Need::ALL.into_iter().filter(|need| need.may_be_met_by(role));
        met.try_for_each(|need| self.0.note(Event::Granted { access: need.on(holder) }))
    }

    /// Makes a refusal about `name` worth waiting for, if it or what holds it has just been granted.
    pub fn excuse(&self, need: Need, name: &str, error: Error) -> Error {
        let mut holders = name.match_indices('/').filter_map(|(end, _)| name.get(..end)).chain([name]);
        let is_new =
            |holder: &str| self.0.consult(|view| view.was_granted(&need.on(holder))).unwrap_or(false);
        match error.has_code(PERMISSION_DENIED) && holders.any(is_new) {
            true => error.with_kind(Kind::NotVisibleYet).with_patience(GRANT_PATIENCE),
            false => error,
        }
    }
}
