//! What this run has taken from roles, which IAM's lists can go on showing for minutes.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use steady_core::sync::lock;

use crate::Aws;
use crate::formats::{IamName, RoleName};

/// How a role is tied to something.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Tie {
    /// A managed policy by its ARN, or an inline one by its name.
    Policy,
    Boundary,
    Profile,
}

/// Names are kept in lower case, as IAM ignores theirs.
#[derive(Default)]
pub struct History {
    cut: Mutex<HashSet<(String, Tie, String)>>,
    /// For each deleted role, the profiles that its delete took it out of.
    emptied: Mutex<HashMap<String, Vec<IamName>>>,
}

impl Aws {
    pub(super) fn iam_history(&self) -> Arc<History> {
        self.extensions.get()
    }
}

impl History {
    pub fn note_cut(&self, role: &str, tie: Tie, other: &str) {
        lock(&self.cut).insert((role.to_lowercase(), tie, other.to_lowercase()));
    }

    pub fn was_cut(&self, role: &str, tie: Tie, other: &str) -> bool {
        lock(&self.cut).contains(&(role.to_lowercase(), tie, other.to_lowercase()))
    }

    pub fn note_emptied(&self, profile: IamName, role: &RoleName) {
        lock(&self.emptied).entry(role.as_str().to_lowercase()).or_default().push(profile);
    }

    pub fn take_emptied(&self, role: &RoleName) -> Vec<IamName> {
        lock(&self.emptied).remove(&role.as_str().to_lowercase()).unwrap_or_default()
    }
}
