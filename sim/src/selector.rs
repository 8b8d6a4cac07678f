//! Picks the requests that a fault or a hook applies to.

use serde::{Deserialize, Serialize};

use crate::LogEntry;

/// A request matches if it meets every condition given. The first `skip` matches pass, and the
/// next `times` are picked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Selector {
    /// The request's position in the log, from 0.
    pub index: Option<usize>,
    pub method: Option<String>,
    /// Text that the path contains. The query is not part of the path.
    pub path: Option<String>,
    /// The operation, for APIs that have one path.
    pub action: Option<String>,
    pub skip: usize,
    /// `None` is for ever.
    pub times: Option<usize>,
}

impl Default for Selector {
    fn default() -> Self {
        Self { index: None, method: None, path: None, action: None, skip: 0, times: Some(1) }
    }
}

impl Selector {
    /// The next request.
    pub fn any() -> Self {
        Self::default()
    }

    /// The request at this position in the log.
    pub fn index(index: usize) -> Self {
        Self { index: Some(index), ..Self::default() }
    }

    /// The next request whose path contains `path`.
    pub fn path(path: &str) -> Self {
        Self { path: Some(path.to_owned()), ..Self::default() }
    }

    /// The next request with this method whose path contains `path`.
    pub fn matching(method: &str, path: &str) -> Self {
        Self { method: Some(method.to_owned()), ..Self::path(path) }
    }

    /// The next request for this operation.
    pub fn action(action: &str) -> Self {
        Self { action: Some(action.to_owned()), ..Self::default() }
    }

    #[must_use]
    pub fn skip(self, skip: usize) -> Self {
        Self { skip, ..self }
    }

    #[must_use]
    pub fn times(self, times: usize) -> Self {
        Self { times: Some(times), ..self }
    }

    #[must_use]
    pub fn forever(self) -> Self {
        Self { times: None, ..self }
    }

    /// Counts the request if it matches, and says whether it is picked.
    pub(crate) fn picks(&mut self, entry: &LogEntry) -> bool {
        let matches = self.index.is_none_or(|index| index == entry.index)
            && self.method.as_ref().is_none_or(|method| method.eq_ignore_ascii_case(&entry.method))
            && (self.action.is_none() || self.action == entry.action)
            && self.path.as_ref().is_none_or(|path| entry.path.contains(path));
        if !matches || self.times == Some(0) {
            return false;
        }
        if self.skip > 0 {
            self.skip -= 1;
            return false;
        }
        self.times = self.times.map(|times| times - 1);
        true
    }
}
