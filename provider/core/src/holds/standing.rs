//! What a parent's dependents are told about it.

use serde::{Deserialize, Serialize};

use crate::ownership;

/// One life of an object. It is blank for an object that bears no mark, which could be any.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Life(String);

impl Life {
    /// For an object that has a new identity in each life.
    pub fn of_identity(identity: &str) -> Self {
        Self(identity.into())
    }

    /// For an object that outlasts its delete, and has a new nonce in each life.
    pub fn of_mark(mark: Option<&str>) -> Self {
        Self(mark.map(ownership::nonce_of).unwrap_or_default().into())
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether what the cloud shows is certainly not the `recorded` life.
    pub(crate) fn rules_out(&self, recorded: &Self) -> bool {
        !self.is_blank() && self != recorded
    }
}

/// What a resource's dependents learn about it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    pub life: Life,
    /// It refuses to be deleted.
    pub protected: bool,
}
