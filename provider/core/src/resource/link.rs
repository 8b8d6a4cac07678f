//! What ties a dependent to its parent. A parent can end and come back under the same ID, so the
//! tie is to one of its lives.

use serde::{Deserialize, Serialize};

use super::{Declared, Facts};
use crate::holds::{Life, Standing};

impl Standing {
    pub fn by_identity(facts: &Facts) -> Option<Self> {
        Some(Self { life: Life::of_identity(facts.identity.as_ref()?), protected: false })
    }

    pub fn by_mark(facts: &Facts) -> Self {
        Self { life: Life::of_mark(facts.owner.as_deref()), protected: false }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bond {
    /// It ends with its parent's life, as a role's policy does.
    Part,
    /// It can come back with its parent, as a grant on a key does.
    Grant,
    /// It has a life of its own, and loses its hold on a parent that ends. This input names that.
    Use(&'static str),
    /// It is what its parent holds. It shares a protection from deletion, as the engine deletes it first.
    Content,
}

pub struct Parent {
    pub token: &'static str,
    pub id: String,
    pub bond: Bond,
    /// Where an ID names a different object in each account.
    pub(crate) account: Option<String>,
    pub(crate) is_read_in_refresh: bool,
}

impl Parent {
    pub fn new<I: Declared>(id: impl ToString, bond: Bond) -> Self {
        Self { token: I::TOKEN, id: id.to_string(), bond, account: None, is_read_in_refresh: true }
    }

    /// Saves a refresh its read of the parent. Only an update or a delete then notices a new life.
    pub fn unread_in_refresh(self) -> Self {
        Self { is_read_in_refresh: false, ..self }
    }
}

/// What a dependent's state holds about its parent.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Link {
    #[serde(skip_serializing_if = "Life::is_blank")]
    pub(crate) life: Life,
    /// The parent's life according to the same stack, if that held the parent too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) declared: Option<Life>,
    /// A refresh has found that the stack's own parent has passed to another.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) lapsed: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) protected: bool,
}

impl Link {
    pub(crate) fn is_to_own_parent(&self) -> bool {
        self.declared.as_ref() == Some(&self.life)
    }
}
