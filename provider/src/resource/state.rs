//! What passes between the lifecycle layer and a resource.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::value::{Field, Properties};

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
    /// The resource's own.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub notes: BTreeMap<String, String>,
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
}

impl Prior {
    /// Whether a live object is the one that this state describes. An unmarked object can be.
    pub fn owns(&self, live: &Facts) -> bool {
        let identities = self.facts.identity.as_ref().zip(live.identity.as_ref());
        (live.owner.is_none() || live.owner == self.facts.owner)
            && identities.is_none_or(|(ours, its)| ours == its)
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
    /// The object is as gone as its cloud allows. The text says how, and until when it can be
    /// restored.
    Ended(String),
}

impl<S> Reading<S> {
    pub fn map<T>(self, change: impl FnOnce(S) -> T) -> Reading<T> {
        match self {
            Self::Live(live) => Reading::Live(change(live)),
            Self::Absent => Reading::Absent,
            Self::Ended(how) => Reading::Ended(how),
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
    /// The inputs, with the live values wherever `ignoreChanges` applies.
    pub want: Inputs,
    /// The inputs without those values.
    pub declared: &'a Properties,
    pub prior: &'a Prior,
    pub(crate) touched: &'a BTreeSet<String>,
}

impl<Inputs> Change<'_, Inputs> {
    /// Whether the input differs in meaning from the live object, or from the state. The second
    /// counts because the read may have been stale.
    pub fn touches<T>(&self, field: Field<T>) -> bool {
        self.touched.contains(field.name)
    }
}
