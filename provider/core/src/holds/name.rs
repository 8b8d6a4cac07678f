//! How the journal tells one object, or one grant, from another.

use std::num::{NonZeroU64, ParseIntError};

use serde::{Deserialize, Serialize};

use crate::ownership::short_digest;

/// What an ID says of its object, however it is spelt.
pub struct Designation {
    /// The same in all the IDs that the object can have.
    pub text: String,
    /// Where the object is, if `text` leaves that out because the place has two names that only the cloud
    /// can convert. It has those that are known, always in the same order.
    pub home: [Option<String>; 2],
}

impl From<String> for Designation {
    fn from(text: String) -> Self {
        Self { text, home: [None, None] }
    }
}

/// Names an object or a grant. It is hashed, because a name can be made from a secret.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Name {
    pub(super) hash: Digest,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    account: Option<Digest>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    scope: Option<Digest>,
    /// The two names of its home, and its identity. The first that both sides know decides.
    #[serde(default, skip_serializing_if = "is_blank")]
    signs: [Option<Digest>; 3],
}

fn is_blank(signs: &[Option<Digest>; 3]) -> bool {
    signs.iter().all(Option::is_none)
}

/// A short hash. It is a number in memory, where a run keeps several for each resource, and hex in a line.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(super) struct Digest(NonZeroU64);

impl Digest {
    fn of(text: &str) -> Self {
        Self::new(short_digest(text.as_bytes()))
    }

    fn new(number: u64) -> Self {
        Self(NonZeroU64::new(number).unwrap_or(NonZeroU64::MAX))
    }
}

impl From<Digest> for String {
    fn from(digest: Digest) -> Self {
        format!("{:016x}", digest.0)
    }
}

impl TryFrom<String> for Digest {
    type Error = ParseIntError;

    fn try_from(hex: String) -> Result<Self, ParseIntError> {
        u64::from_str_radix(&hex, 16).map(Self::new)
    }
}

impl Name {
    /// The account and the scope tell namesakes apart. One that is not known could be any.
    pub fn new(text: &str, account: Option<&str>, scope: Option<&str>) -> Self {
        let (account, scope) = (account.map(Digest::of), scope.map(Digest::of));
        Self { hash: Digest::of(text), account, scope, signs: [None; 3] }
    }

    pub(crate) fn of_object(
        token: &str,
        Designation { text, home: [first, second] }: &Designation,
        account: Option<&str>,
        scope: Option<&str>,
        identity: Option<&str>,
    ) -> Self {
        let identity = identity.filter(|_| first.is_some() || second.is_some());
        let signs = [first.as_deref(), second.as_deref(), identity].map(|sign| sign.map(Digest::of));
        Self { signs, ..Self::new(&format!("{token} {text}"), account, scope) }
    }

    pub fn may_be(&self, other: &Self) -> bool {
        self.compare(other) == Some(true)
    }

    /// Also if each side knows the home by another name, and nothing else tells.
    pub(super) fn is_not_ruled_out_by(&self, other: &Self) -> bool {
        self.compare(other) != Some(false)
    }

    fn compare(&self, other: &Self) -> Option<bool> {
        let agree = |a: Option<Digest>, b: Option<Digest>| a.is_none() || b.is_none() || a == b;
        if self.hash != other.hash || !agree(self.account, other.account) || !agree(self.scope, other.scope) {
            return Some(false);
        }
        let shared = self.signs.iter().zip(other.signs).find_map(|(own, its)| Some((*own)? == its?));
        shared.or((is_blank(&self.signs) && is_blank(&other.signs)).then_some(true))
    }
}
