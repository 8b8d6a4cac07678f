//! What this run has changed. A refusal that names one of those things is lag and no typo, so it is
//! waited out for as long as Azure may need.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::Mutex;
use std::time::Duration;

use steady_core::error::{Error, Kind};
use steady_core::sync::lock;
use tokio::time::Instant;

use crate::errors::VISIBILITY_PATIENCE;
use crate::scope::Scope;

/// Microsoft allows a role assignment this long to take effect, and nothing else takes longer.
pub const LONGEST_LAG: Duration = Duration::from_mins(10);

#[derive(Default)]
pub struct Recent {
    /// By ID, GUID or name, in lower case.
    changes: Mutex<HashMap<String, Instant>>,
    /// The scopes of the roles that may have been given to the caller.
    grants: Mutex<Vec<(Scope, Instant)>>,
}

impl Recent {
    pub fn note(&self, name: impl Display) {
        lock(&self.changes).insert(name.to_string().to_lowercase(), Instant::now());
    }

    pub fn has(&self, name: impl Display) -> bool {
        lock(&self.changes).get(&name.to_string().to_lowercase()).is_some_and(|at| at.elapsed() < LONGEST_LAG)
    }

    pub fn note_grant(&self, scope: &Scope) {
        lock(&self.grants).push((scope.clone(), Instant::now()));
    }

    /// Whether a role on its way to the caller may bear on the resource with this ID.
    pub fn has_grant_on(&self, id: impl Display) -> bool {
        let id = id.to_string();
        lock(&self.grants).iter().any(|(scope, at)| at.elapsed() < LONGEST_LAG && scope.may_overlap(&id))
    }

    /// Makes a refusal that is about `name` one to retry: briefly, unless this run has changed that.
    pub fn lag_of(&self, name: impl Display, refusal: Error) -> Error {
        let patience = if self.has(name) { LONGEST_LAG } else { VISIBILITY_PATIENCE };
        refusal.with_kind(Kind::NotVisibleYet).with_patience(patience)
    }

    /// Gives the not-found of a call to `path` the patience that is due if the caller waits for it.
    pub fn judge_absence(&self, path: &str, error: Error) -> Error {
        let without = |count: usize| path.rsplitn(count + 1, '/').last().unwrap_or_default().to_owned();
        let missing = match error.code.as_deref() {
            _ if error.kind != Kind::Gone => return error,
            Some("ResourceGroupNotFound") => path.split('/').take(5).collect::<Vec<_>>().join("/"),
            Some("ParentResourceNotFound") => without(2),
            Some("ResourceNotFound") => {
                path.split("/providers/Microsoft.Authorization/").next().unwrap_or(path).into()
            }
            _ => path.into(),
        };
        if self.has(missing) { error.with_patience(LONGEST_LAG) } else { error }
    }
}
