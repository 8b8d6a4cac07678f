//! What this run has taken from roles, which IAM's lists can go on showing for minutes.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;

use crate::aws::formats::{IamName, RoleName};
use crate::sync::lock;

/// Names are kept in lower case, as IAM ignores theirs.
#[derive(Default)]
pub struct History {
    /// Roles, each with the ARN or inline name of a policy that it no longer has.
    released: Mutex<HashSet<(String, String)>>,
    /// For each deleted role, the profiles that it was taken out of.
    emptied: Mutex<HashMap<String, Vec<IamName>>>,
}

impl History {
    pub fn note_released(&self, role: &str, policy: &str) {
        lock(&self.released).insert((role.to_lowercase(), policy.to_lowercase()));
    }

    pub fn has_released(&self, role: &str, policy: &str) -> bool {
        lock(&self.released).contains(&(role.to_lowercase(), policy.to_lowercase()))
    }

    /// False if that is known already.
    pub fn note_emptied(&self, profile: &IamName, role: &RoleName) -> bool {
        let mut emptied = lock(&self.emptied);
        let profiles = emptied.entry(role.as_str().to_lowercase()).or_default();
        let is_news = !profiles.contains(profile);
        profiles.extend(is_news.then(|| profile.clone()));
        is_news
    }

    pub fn take_emptied(&self, role: &RoleName) -> Vec<IamName> {
        lock(&self.emptied).remove(&role.as_str().to_lowercase()).unwrap_or_default()
    }
}
