//! Which of a key's versions an export had. The state names only the primary, so the rest follows from
//! when each version was made and when its destruction was scheduled.

use jiff::Timestamp;

use crate::formats::Seconds;
use crate::kms::wire::{Key, Stage, Version};

/// A key's versions, oldest first, by what they were to an export.
#[derive(Default)]
pub struct Generation {
    /// Live in the export, or made beside those before the key was emptied.
    pub live: Vec<Version>,
    /// Destroyed, or scheduled to be, before the export.
    pub retired: Vec<Version>,
    /// Made after the key was emptied.
    pub later: Vec<Version>,
}

/// What the export itself says.
pub struct Known {
    pub at: Timestamp,
    /// The primary in the state, if that says it was live.
    pub primary: Option<u64>,
    /// Versions up to this number were dead when the stack took the key.
    pub inherited: u64,
    /// Versions after this number belong to a later life.
    pub last: Option<u64>,
}

impl Generation {
    pub fn of(key: &Key, mut versions: Vec<Version>, known: &Known) -> Self {
        versions.sort_by_key(|version| version.number);
        let (mut sorted, mut in_use_until) = (Self::default(), None);
        for version in versions.into_iter().filter(|version| version.stage() != Stage::Failed) {
            // The state may still name a primary that has been rotated away from, and retired since.
            let is_primary =
                [known.primary, key.primary.as_ref().map(|it| it.number)] == [Some(version.number); 2];
            let ended = scheduled_at(key, &version);
            let is_inherited = version.number <= known.inherited;
            let overlaps = |until: Timestamp| version.create_time.is_none_or(|made| made <= until);
            let is_later = known.last.is_some_and(|last| version.number > last)
                || !in_use_until.is_none_or(|until: Timestamp| overlaps(until.max(known.at)));
            let group = match ended {
                _ if is_primary => &mut sorted.live,
                Some(_) if is_inherited => &mut sorted.retired,
                _ if is_later => &mut sorted.later,
                Some(ended) if ended < known.at => &mut sorted.retired,
                _ => &mut sorted.live,
            };
            if !is_later && !is_inherited {
                in_use_until = in_use_until.max(ended.or(Some(known.at)));
            }
            group.push(version);
        }
        sorted
    }
}

/// By the cloud's clock.
fn scheduled_at(key: &Key, version: &Version) -> Option<Timestamp> {
    let Seconds(wait) = key.destroy_scheduled_duration;
    version.destroy_time.or(version.destroy_event_time).filter(|_| version.is_dead())?.checked_sub(wait).ok()
}
