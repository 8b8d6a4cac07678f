//! A resource's URN. Older engines send neither type nor name beside it.

use std::fmt;
use std::str::FromStr;

use crate::error::Error;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Urn {
    text: String,
    pub token: String,
    pub name: String,
    /// Whether the resource has a parent other than the stack.
    pub has_parent: bool,
}

impl Urn {
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The types of the resource's ancestors and its own, joined by `$`.
    pub fn types(&self) -> &str {
        self.text.split("::").nth(2).unwrap_or_default()
    }

    pub fn stack_and_project(&self) -> (&str, &str) {
        let mut parts = self.text.trim_start_matches("urn:pulumi:").split("::");
        (parts.next().unwrap_or_default(), parts.next().unwrap_or_default())
    }

    /// Another URN in the same stack and project.
    pub fn sibling(&self, types: &str, name: &str) -> Self {
        let mut parts = self.text.split("::");
        let (stack, project) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
        Self::from_parts(format!("{stack}::{project}::{types}::{name}"), types, name)
    }

    /// For a provider's URN: whether the engine made it from the stack's configuration.
    pub fn is_default_provider(&self) -> bool {
        self.name == "default" || self.name.starts_with("default_")
    }

    fn from_parts(text: String, types: &str, name: &str) -> Self {
        let token = types.rsplit('$').next().unwrap_or(types);
        Self { text, token: token.into(), name: name.into(), has_parent: token != types }
    }
}

impl FromStr for Urn {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let parts: Vec<&str> = text.strip_prefix("urn:pulumi:").unwrap_or_default().splitn(4, "::").collect();
        let [_stack, _project, types, name] = parts[..] else {
            return Err(Error::permanent(format!("`{text}` is not a URN")));
        };
        Ok(Self::from_parts(text.into(), types, name))
    }
}

impl fmt::Display for Urn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_type_follows_its_parents_and_the_name_may_hold_separators() {
        let urn: Urn = "urn:pulumi:dev::app::my:index:Parent$steady:gcp/kms:KeyRing::a::b$c".parse().unwrap();
        assert_eq!((&*urn.token, &*urn.name, urn.has_parent), ("steady:gcp/kms:KeyRing", "a::b$c", true));
        assert!("urn:pulumi:dev::app".parse::<Urn>().is_err());
    }
}
