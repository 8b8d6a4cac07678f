//! What passes between the lifecycle layer and a resource.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Found, Link, Remains};
use crate::ownership;
use crate::value::{Field, Properties};

/// A note in the state of an unfinished revival: the mark that the object came back with, which is
/// not another's although it is not yet this resource's.
const REVIVED_WITH: &str = "recoveredWith";

/// An object as the cloud has it.
#[derive(Clone)]
pub struct State<Id, Outputs> {
    pub id: Id,
    pub outputs: Outputs,
    pub facts: Facts,
}

/// What is kept in state about an object, out of the program's sight.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Facts {
    /// The owner mark.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// What tells the object from a later namesake, such as its creation time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub identity: Option<String>,
    /// Why the object needs an update although its properties are as declared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub drift: Option<String>,
    /// Kept by the lifecycle layer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<Link>,
    /// For each grant that the cloud stores under another name, the hashes of the two keys. The
    /// second is declared along with the first.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub synonyms: BTreeMap<String, String>,
    /// The resource's own.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub notes: BTreeMap<String, String>,
}

impl Facts {
    /// For an object that has just been taken back with the mark `former`, and is to get `owner`.
    pub fn reviving(former: Option<&str>, owner: Option<&str>) -> Self {
        let notes = [(REVIVED_WITH.into(), former.unwrap_or_default().into())].into();
        Self { owner: owner.map(String::from), notes, ..Self::default() }
    }

    /// Whether the object was taken back, and is not as declared yet.
    pub fn is_reviving(&self) -> bool {
        self.notes.contains_key(REVIVED_WITH)
    }

    /// A read never changes whose an object is.
    pub fn inherit_ownership(&mut self, stored: &Self) {
        self.owner.clone_from(&stored.owner);
        self.notes.extend(stored.notes.get(REVIVED_WITH).map(|former| (REVIVED_WITH.into(), former.clone())));
    }
}

/// What the stack's state says about an object. The established provider may have written it.
#[derive(Clone, Default)]
pub struct Prior {
    pub id: String,
    pub outputs: Properties,
    /// What the program last declared.
    pub inputs: Properties,
    pub facts: Facts,
    /// A create or update was interrupted, and no update has completed since.
    pub unfinished: bool,
    /// The account that held the object; `None` in state that steady did not write.
    pub account: Option<String>,
    /// In a delete: the object, as it has just been found and shown to be this one.
    pub found: Found,
}

impl Prior {
    /// Whether a live object is the one that this state describes. An unmarked object can be.
    pub fn owns(&self, live: &Facts) -> bool {
        let identities = self.facts.identity.as_ref().zip(live.identity.as_ref());
        self.owns_mark(live.owner.as_deref()) && identities.is_none_or(|(ours, its)| ours == its)
    }

    pub(crate) fn owns_mark(&self, mark: Option<&str>) -> bool {
        let mut ours = self.facts.owner.iter().chain(self.facts.notes.get(REVIVED_WITH));
        mark.is_none_or(|mark| ours.any(|ours| ownership::is_same(ours, mark)))
    }

    pub fn is_inherited(&self) -> bool {
        self.account.is_none()
    }

    /// A note that lasts until an interrupted operation has been finished.
    pub fn unfinished_note(&self, name: &str) -> Option<(String, String)> {
        self.facts.notes.get(name).filter(|_| self.unfinished).map(|note| (name.into(), note.clone()))
    }

    /// Why an update is due whatever the inputs say.
    pub fn repair(&self) -> Option<&str> {
        self.facts.drift.as_deref().or(self.unfinished.then_some("an earlier operation was interrupted"))
    }
}

pub enum Reading<S> {
    Live(S),
    /// The API said that there is no such object.
    Absent,
    /// The object is as gone as its cloud allows.
    Ended(Remains),
}

impl<S> Reading<S> {
    pub fn map<T>(self, change: impl FnOnce(S) -> T) -> Reading<T> {
        match self {
            Self::Live(live) => Reading::Live(change(live)),
            Self::Absent => Reading::Absent,
            Self::Ended(remains) => Reading::Ended(remains),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Deletion {
    Done,
    /// The API said that there is no such object.
    Absent,
    /// What has the ID now is not the object in state, and was not touched.
    Foreign,
}

/// What an update is to bring about.
pub struct Change<'a, Inputs> {
    /// The inputs, with the live values wherever `ignoreChanges` applies, and wherever the object
    /// was changed outside Pulumi and the preview showed nothing.
    pub want: Inputs,
    /// The inputs without those values.
    pub declared: &'a Properties,
    pub prior: &'a Prior,
    /// The object has to be given to, or take hold of, a parent that has been created again.
    pub parent_is_new: bool,
    pub touched: &'a BTreeSet<String>,
}

type Entries = BTreeMap<String, String>;

impl<Inputs> Change<'_, Inputs> {
    /// Whether the input is to be written: the preview showed it, or an interrupted operation has
    /// left it undone. The live object may seem to have it already, as the read may have been stale.
    pub fn touches<T>(&self, field: Field<T>) -> bool {
        self.touched.contains(field.name)
    }

    /// A map of `want` as the preview showed it, and the keys in which `want` has live values instead.
    pub fn previewed(&self, map: &'static str, want: &Entries) -> (Entries, BTreeSet<String>) {
        let [mut previewed, recorded] = [self.declared, &self.prior.outputs]
            .map(|side| side.get::<Entries>(Field::new(map)).unwrap_or_default());
        let keys = previewed.keys().chain(want.keys()).chain(recorded.keys());
        let spared: BTreeSet<_> = keys.filter(|key| previewed.get(*key) != want.get(*key)).cloned().collect();
        previewed.retain(|key, _| !spared.contains(key));
        previewed.extend(recorded.into_iter().filter(|(key, _)| spared.contains(key)));
        (previewed, spared)
    }
}
