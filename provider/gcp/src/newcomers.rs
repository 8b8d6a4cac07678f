//! What this deployment has just made, and other calls may not see yet. It is shared through the holds,
//! because the provider instance that makes is often not the one that uses.

use std::fmt::{self, Display};
use std::sync::Arc;
use std::time::Duration;

use steady_core::error::{Error, Kind, Result};
use steady_core::holds::{Event, Holds, Name};
use steady_core::run::Run;

/// Google says that a change can take 7 minutes or more to reach everywhere.
pub const NEWCOMER_PATIENCE: Duration = Duration::from_mins(15);

/// Without its project, which has two spellings.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Newcomer {
    Account(String),
    Role(String),
    Pool(String),
    Secret(String),
    /// It has brought back its providers.
    UndeletedPool(String),
}

impl Display for Newcomer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Account(email) => write!(f, "serviceAccount:{email}"),
            Self::Role(id) => write!(f, "the role {id}"),
            Self::Pool(id) => write!(f, "the pool {id}"),
            Self::Secret(id) => write!(f, "the secret {id}"),
            Self::UndeletedPool(id) => write!(f, "the undeleted pool {id}"),
        }
    }
}

pub struct Newcomers(Arc<Holds>);

impl Newcomers {
    pub fn of(run: &Run) -> Result<Self> {
        run.service().map(Self)
    }

    pub fn note(&self, newcomer: &Newcomer) -> Result<()> {
        self.0.note(Event::Granted { access: Name::new(&newcomer.to_string(), None, None) })
    }

    pub fn has(&self, newcomer: &Newcomer) -> bool {
        self.0
            .consult(|view| view.was_granted(&Name::new(&newcomer.to_string(), None, None)))
            .unwrap_or(false)
    }

    /// Makes a not-found worth waiting for, if what it is about is new.
    pub fn excuse(&self, newcomer: &Newcomer, error: Error) -> Error {
        if error.kind == Kind::Gone && self.has(newcomer) {
            error.maybe_lag(Duration::from_secs(30))
        } else {
            error
        }
    }
}
