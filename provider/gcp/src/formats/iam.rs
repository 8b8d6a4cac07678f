//! The names of members and roles.

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::str::FromStr;

use steady_core::format::{Text, serde_as_text};

serde_as_text!(Member, Role);

const SERVICE_ACCOUNT: &str = "serviceAccount";
const DELETED: &str = "deleted:";
const EVERYONE: [&str; 2] = ["allUsers", "allAuthenticatedUsers"];
/// The kinds of member whose addresses compare without case.
const CASELESS: [&str; 4] = ["user", "group", "domain", SERVICE_ACCOUNT];
const WITH_ALIASES: [&str; 3] = ["user", "group", "domain"];
const EXACT: [&str; 3] = ["principal", "principalSet", "principalHierarchy"];

/// Someone who can be granted a role, in the spelling under which equals are equal.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Member(String);

impl Member {
    /// An entry of a policy, unless it stands for a deleted account.
    pub fn in_policy(entry: &str) -> Option<Self> {
        (!entry.starts_with(DELETED)).then(|| entry.parse().unwrap_or_else(|_| Self(entry.into())))
    }

    /// The member that an entry for a deleted account used to be.
    pub fn before_deletion(entry: &str) -> Option<Self> {
        entry.strip_prefix(DELETED)?.split("?uid=").next()?.parse().ok()
    }

    /// Whether IAM may have stored this member as one of these entries.
    pub fn may_be_alias_among(&self, entries: &BTreeSet<Self>) -> bool {
        WITH_ALIASES.contains(&self.kind()) && entries.iter().any(|entry| entry.kind() == self.kind())
    }

    fn kind(&self) -> &str {
        self.0.split_once(':').map_or("", |(kind, _)| kind)
    }

    /// The part after the kind.
    pub fn address(&self) -> &str {
        self.0.split_once(':').map_or(&self.0, |(_, address)| address)
    }

    /// The ID of the workload identity pool that it comes from.
    pub fn pool(&self) -> Option<&str> {
        self.0.split_once("/workloadIdentityPools/")?.1.split('/').next()
    }

    pub fn is_service_account(&self) -> bool {
        self.kind() == SERVICE_ACCOUNT
    }

    /// Whether a message is about this member, and not about one with a longer address.
    pub fn is_named_in(&self, message: &str) -> bool {
        let words = message.split(|c: char| c.is_whitespace() || "\"'`(),;".contains(c));
        words
            .map(|word| word.trim_end_matches(['.', ':']))
            .any(|word| word.eq_ignore_ascii_case(self.address()) || word.eq_ignore_ascii_case(&self.0))
    }
}

impl Text for Member {}

impl FromStr for Member {
    type Err = String;

    /// A kind that is new to us is left for the API to judge.
    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let spelt = |known: &[&'static str], word: &str| {
            known.iter().copied().find(|known| known.eq_ignore_ascii_case(word))
        };
        if let Some(everyone) = spelt(&EVERYONE, text) {
            return Ok(Self(everyone.into()));
        }
        let parts = text.split_once(':').map(|(kind, address)| (kind.trim(), address.trim()));
        let well_formed = |(kind, address): &(&str, &str)| {
            let is_word = !kind.is_empty() && kind.chars().all(|c| c.is_ascii_alphabetic());
            is_word && !address.is_empty() && !address.contains(char::is_control)
        };
        let (kind, address) = parts
            .filter(well_formed)
            .ok_or("must be a kind and an address, such as `user:ana@example.com`, or `allUsers`")?;
        match spelt(&CASELESS, kind) {
            _ if format!("{kind}:").eq_ignore_ascii_case(DELETED) => {
                Err("must not be a deleted account".into())
            }
            Some(_) if address.contains(char::is_whitespace) => {
                Err("must have no spaces in its address".into())
            }
            Some(kind) => Ok(Self(format!("{kind}:{}", address.to_lowercase()))),
            None => Ok(Self(format!("{}:{address}", spelt(&EXACT, kind).unwrap_or(kind)))),
        }
    }
}

impl Display for Member {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Role(String);

impl Role {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The role with which a path begins.
    pub fn leading(path: &str) -> Option<Self> {
        let parts: Vec<_> = path.splitn(5, '/').collect();
        let length = match parts[..] {
            ["roles", _, ..] => 2,
            ["projects" | "organizations", _, "roles", _, ..] => 4,
            _ => return None,
        };
        let is_word = |part: &&str| {
            !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-:".contains(c))
        };
        let parts = parts.get(..length)?;
        parts.iter().all(is_word).then(|| Self(parts.join("/")))
    }
}

impl Text for Role {}

impl FromStr for Role {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::leading(text.trim()).filter(|role| role.0 == text.trim()).ok_or_else(|| {
            "must be `roles/{name}`, `projects/{project}/roles/{name}` or `organizations/{id}/roles/{name}`".into()
        })
    }
}

impl Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_lose_their_case_and_principals_keep_it() {
        for (text, canonical) in [
            (" serviceaccount: App@Example.com ", "serviceAccount:app@example.com"),
            ("ALLUSERS", "allUsers"),
            ("PrincipalSet://iam/Pool/*", "principalSet://iam/Pool/*"),
            ("projectOwner:Demo", "projectOwner:Demo"),
        ] {
            assert_eq!(text.parse::<Member>().unwrap().to_string(), canonical);
        }
        for text in ["", "ana@example.com", "user:", "user:a b@c.d", "deleted:user:a@b.c?uid=1", "user:a\0"] {
            assert!(text.parse::<Member>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_message_names_only_whole_addresses() {
        let member: Member = "serviceAccount:a@b.com".parse().unwrap();
        assert!(member.is_named_in("Service account A@b.com does not exist."));
        assert!(member.is_named_in("Invalid member (serviceAccount:a@b.com)."));
        assert!(!member.is_named_in("Service accounts aa@b.com and a@b.com.au do not exist."));
    }
}
