//! An edit and its history, over all the times that it is submitted.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard};

use steady_core::context::Context;
use steady_core::sync::lock;

use super::Member;
use super::edit::{Amendment, Edit};

pub struct Ticket {
    pub cx: Context,
    edit: Mutex<Edit>,
    /// `None` until a write that held the edit may have been applied.
    writes: Mutex<Option<Writes>>,
}

#[derive(Default)]
struct Writes {
    /// Who had the role before the first.
    before: BTreeSet<Member>,
    added: BTreeSet<Member>,
    removed: BTreeSet<Member>,
}

impl Ticket {
    pub fn new(cx: &Context, edit: Edit) -> Arc<Self> {
        Arc::new(Self { cx: cx.clone(), edit: Mutex::new(edit), writes: Mutex::default() })
    }

    pub fn edit(&self) -> MutexGuard<'_, Edit> {
        lock(&self.edit)
    }

    /// Says whether it is the first.
    pub fn note_write(&self, amendment: &Amendment) -> bool {
        self.cx.note_write();
        let mut writes = lock(&self.writes);
        let is_first = writes.is_none();
        let writes =
            writes.get_or_insert_with(|| Writes { before: amendment.present.clone(), ..Writes::default() });
        writes.added.extend(amendment.added.iter().cloned());
        writes.removed.extend(amendment.removed.iter().cloned());
        is_first
    }

    /// For a first write that was refused.
    pub fn forget_writes(&self) {
        lock(&self.writes).take();
    }

    pub fn may_have_applied(&self) -> bool {
        lock(&self.writes).is_some()
    }

    pub fn has_added(&self) -> bool {
        lock(&self.writes).as_ref().is_some_and(|writes| !writes.added.is_empty())
    }

    /// Of an edit that is in effect, the members that had the role without it.
    pub fn found(&self) -> BTreeSet<Member> {
        let (edit, writes) = (self.edit(), lock(&self.writes));
        let was_given = |member: &Member, writes: &Writes| {
            writes.added.contains(member) && edit.aliases.entry_for(member, &writes.before).is_none()
        };
        edit.grant
            .iter()
            .filter(|it| !writes.as_ref().is_some_and(|writes| was_given(it, writes)))
            .cloned()
            .collect()
    }

    /// Without the entries that came back through an alias.
    pub fn removed(&self) -> BTreeSet<Member> {
        let removed = lock(&self.writes).as_ref().map(|writes| writes.removed.clone()).unwrap_or_default();
        let edit = self.edit();
        &removed - &edit.aliases.entries_for(&edit.grant, &removed)
    }
}
