//! What `restore` tells a resource about an object of an earlier export, and what it hears back.

use jiff::Timestamp;

use super::{Found, Prior};
use crate::ownership;

/// Ends each message that gives a deadline for restoring.
pub const HOW_TO_RESTORE: &str =
    "If that was a mistake, run `pulumi-resource-steady restore` with an earlier export of the stack.";

pub struct Past {
    /// As the export has it.
    pub entry: Prior,
    /// When the stack was as the export shows it.
    pub at: Timestamp,
    /// The entry that has the same object in today's state.
    pub holder: Option<Prior>,
}

impl Past {
    /// Whether the stack has deleted the object since, even if an `up` has then taken it again.
    pub fn was_deleted(&self) -> bool {
        self.holder.as_ref().is_none_or(|holder| {
            let marks = holder.facts.owner.as_ref().zip(self.entry.facts.owner.as_ref());
            marks.is_some_and(|(now, then)| !ownership::is_same(now, then))
        })
    }

    /// The entry that the state will have.
    pub fn keeper(&self) -> &Prior {
        self.holder.as_ref().unwrap_or(&self.entry)
    }

    /// The mark that the object has to be given, if it does not have it.
    pub fn mark_due(&self, mark: Option<&str>) -> Option<&str> {
        let kept = self.keeper().facts.owner.as_deref();
        kept.filter(|kept| mark.is_none_or(|mark| !ownership::is_same(mark, kept)))
    }
}

/// What the cloud still holds of an object.
pub struct Survey {
    pub found: Found,
    /// What a restore would bring back, in words. `None` if all is in place.
    pub due: Option<String>,
    /// When the first of that can no longer be restored.
    pub deadline: Option<Timestamp>,
    /// The parts that are past saving, in words.
    pub lost: Option<String>,
}

impl Survey {
    pub fn of(found: Found) -> Self {
        Self { found, due: None, deadline: None, lost: None }
    }
}
