//! What the state remembers about a key that the key itself cannot tell.

use steady_core::resource::Facts;

const INHERITED_VERSIONS: &str = "inheritedVersions";
const VERSION_DUE: &str = "versionDue";

#[derive(Clone, Copy, Default)]
pub struct Notes {
    /// Versions up to this number were dead when the stack took the key, so their being dead says
    /// nothing about it.
    pub inherited_versions: u64,
    /// An operation that was to give the key a usable version has not got that far.
    pub version_due: bool,
}

impl Notes {
    pub fn of(facts: &Facts) -> Self {
        let inherited = facts.notes.get(INHERITED_VERSIONS).and_then(|number| number.parse().ok());
        Self {
            inherited_versions: inherited.unwrap_or(0),
            version_due: facts.notes.contains_key(VERSION_DUE),
        }
    }

    pub fn added_to(self, mut facts: Facts) -> Facts {
        if self.inherited_versions > 0 {
            facts.notes.insert(INHERITED_VERSIONS.into(), self.inherited_versions.to_string());
        }
        if self.version_due {
            facts.notes.insert(VERSION_DUE.into(), "true".into());
        }
        facts
    }
}

/// The mark of a key that is reused without a new version. It ends in the number of the last dead
/// one, because nothing else would tell another stack that the key is held.
pub fn mark_after(mark: String, inherited_versions: u64) -> String {
    format!("{mark}-{inherited_versions}")
}

/// The number that [`mark_after`] put in a mark, or 0.
pub fn versions_before(mark: Option<&str>) -> u64 {
    mark.and_then(|mark| mark.split('-').nth(2)?.parse().ok()).unwrap_or(0)
}
