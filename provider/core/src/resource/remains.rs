//! What a resource reports about an object, for the lifecycle layer to judge whose it is.

use std::any::Any;
use std::sync::Arc;

use jiff::Timestamp;

use super::Facts;
use crate::error::{Error, Result};

/// What is left of an object that is as gone as its cloud allows.
#[derive(Clone, Default)]
pub struct Remains {
    /// Says how it ended, and until when it can be restored.
    pub fate: String,
    /// The owner mark that it ended with.
    pub mark: Option<String>,
    /// When it can no longer be restored, and gives up its name.
    pub deadline: Option<Timestamp>,
    /// Whether the cloud lets someone free the name before the deadline.
    pub purgeable: bool,
    pub returned: Option<Return>,
    pub seen: Seen,
}

/// When an object that ended inside another came back with it. It is live, yet nobody has claimed it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Return {
    ThisRun,
    EarlierRun,
}

/// For a kind that nothing revives.
impl From<String> for Remains {
    fn from(fate: String) -> Self {
        Self { fate, ..Self::default() }
    }
}

/// What has an ID when a delete begins.
#[derive(Clone, Default)]
pub struct Found {
    pub facts: Facts,
    /// It is as gone as its cloud allows already.
    pub ended: bool,
    pub seen: Seen,
}

impl Found {
    pub fn live(facts: Facts) -> Self {
        Self { facts, ..Self::default() }
    }
}

/// What one hook has read, kept so that the next need not read it again.
#[derive(Clone, Default)]
pub struct Seen(Option<Arc<dyn Any + Send + Sync>>);

impl Seen {
    pub fn new<T: Any + Send + Sync>(object: T) -> Self {
        Self(Some(Arc::new(object)))
    }

    pub fn get<T: Any>(&self) -> Result<&T> {
        let object = self.0.as_deref().and_then(|object| object.downcast_ref());
        object.ok_or_else(|| Error::bug("a resource was handed an object that it had not read"))
    }
}

/// Which soft-deleted objects a create may recover.
#[derive(Clone, Copy)]
pub struct Recovery {
    /// The name of the setting that says so.
    pub setting: &'static str,
    pub of: Recoverable,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Recoverable {
    /// Those with this resource's mark, or with none.
    Own,
    All,
    Nothing,
}
