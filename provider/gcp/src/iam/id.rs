//! The IDs of grants.

use std::fmt::{self, Display};

use steady_core::error::{Error, Result};

use super::policy::{Condition, Slot};
use super::{Holder, Member, Policy, Role};
use crate::types::Settings;

/// No holder's name has more parts.
const MOST_PARTS: usize = 12;

#[derive(Clone)]
pub struct GrantId<H> {
    pub holder: H,
    role: Role,
    form: Form,
}

#[derive(Clone)]
enum Form {
    /// As in state: what follows the holder and a slash. Members and conditions may hold slashes
    /// too, so it can be compared but not taken apart.
    Path(String),
    /// As given to import.
    Words { member: Option<Member>, title: Option<String> },
}

impl<H: Holder> GrantId<H> {
    /// A binding has no `member`.
    pub fn new(holder: H, slot: &Slot, member: Option<&Member>) -> Self {
        Self { holder, role: slot.role.clone(), form: Form::Path(path(slot, member)) }
    }

    pub fn parse(text: &str, has_member: bool, settings: &Settings) -> Result<Self> {
        let parsed = Self::from_words(text, has_member, settings).or_else(|| Self::from_path(text, settings));
        parsed.unwrap_or_else(|| {
            let member = if has_member { " {member}" } else { "" };
            Err(Error::permanent(format!(
                "the ID `{}` must be `{{{}}} {{role}}{member}`, followed by the title of its condition if it has one",
                text.escape_debug(),
                H::INPUT
            )))
        })
    }

    fn from_words(text: &str, has_member: bool, settings: &Settings) -> Option<Result<Self>> {
        let mut words = text.split_whitespace();
        let (holder, role) = (H::recognise(words.next()?, settings)?, words.next()?.parse().ok()?);
        let member = if has_member { Some(words.next()?.parse().ok()?) } else { None };
        let title = Some(words.collect::<Vec<_>>().join(" ")).filter(|title| !title.is_empty());
        Some(holder.map(|holder| Self { holder, role, form: Form::Words { member, title } }))
    }

    /// Takes the longest name that a role follows, because a name may end in `roles` itself.
    fn from_path(text: &str, settings: &Settings) -> Option<Result<Self>> {
        let text = text.trim_start();
        let slashes: Vec<_> = text.match_indices('/').take(MOST_PARTS).collect();
        slashes.into_iter().rev().find_map(|(at, _)| {
            let (holder, path) = (text.get(..at)?, text.get(at + 1..)?);
            let (role, holder) = (Role::leading(path)?, H::recognise(holder, settings)?);
            Some(holder.map(|holder| Self { holder, role, form: Form::Path(path.into()) }))
        })
    }

    /// The one grant of a policy that this ID names, if any.
    pub fn find(&self, policy: &Policy, has_member: bool) -> Result<Option<(Slot, Option<Member>)>> {
        let mut found = Vec::new();
        for slot in policy.slots(&self.role) {
            let members = policy.members(&slot).into_iter();
            let candidates: Vec<_> = match has_member {
                true => members.map(Some).collect(),
                false => members.take(1).map(|_| None).collect(),
            };
            let named = candidates.into_iter().filter(|member| self.names(&slot, member.as_ref()));
            found.extend(named.map(|member| (slot.clone(), member)));
        }
        if found.len() < 2 {
            return Ok(found.pop());
        }
        let ids = found
            .iter()
            .map(|(slot, member)| format!("\n    {}/{}", self.holder, path(slot, member.as_ref())));
        Err(Error::permanent(format!("{} grants fit `{self}`", found.len()))
            .advise(format!("Use one of their full IDs:{}", ids.collect::<String>())))
    }

    /// What to try if the member that an import names is not listed.
    pub fn alias_advice(&self, policy: &Policy) -> Option<String> {
        let Form::Words { member: Some(member), .. } = &self.form else { return None };
        let may_be_listed = |slot: &Slot| member.may_be_alias_among(&policy.members(slot));
        policy.slots(&self.role).iter().any(may_be_listed).then(|| {
            format!(
                "IAM lists an alias under its primary address. If {member} is one, declare the grant without \
                 importing it: it may exist already"
            )
        })
    }

    fn names(&self, slot: &Slot, member: Option<&Member>) -> bool {
        match &self.form {
            Form::Path(own) => *own == path(slot, member),
            Form::Words { member: own, title } => {
                let words =
                    |condition: &Condition| condition.title.split_whitespace().collect::<Vec<_>>().join(" ");
                own.as_ref() == member && *title == slot.condition.as_ref().map(words)
            }
        }
    }
}

fn path(slot: &Slot, member: Option<&Member>) -> String {
    let mut parts = vec![slot.role.to_string()];
    parts.extend(member.map(Member::to_string));
    if let Some(Condition { title, description, expression }) = slot.condition.clone() {
        parts.extend([title, description.unwrap_or_default(), expression]);
    }
    parts.join("/")
}

impl<H: Holder> Display for GrantId<H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.form {
            Form::Path(path) => write!(f, "{}/{path}", self.holder),
            Form::Words { member, title } => {
                write!(f, "{} {}", self.holder, self.role)?;
                member.iter().try_for_each(|member| write!(f, " {member}"))?;
                title.iter().try_for_each(|title| write!(f, " {title}"))
            }
        }
    }
}
