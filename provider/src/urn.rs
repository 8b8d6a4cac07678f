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
}

impl FromStr for Urn {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let parts: Vec<&str> = text.strip_prefix("urn:pulumi:").unwrap_or_default().splitn(4, "::").collect();
        let [_stack, _project, types, name] = parts[..] else {
            return Err(Error::permanent(format!("`{text}` is not a URN")));
        };
        let token = types.rsplit('$').next().unwrap_or(types);
        Ok(Self { text: text.into(), token: token.into(), name: name.into(), has_parent: token != types })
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
