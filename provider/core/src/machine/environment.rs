//! Environment variables.

use std::borrow::Cow;
use std::collections::BTreeMap;

#[derive(Clone, Default)]
pub struct Environment(BTreeMap<String, String>);

impl Environment {
    /// The value without surrounding blanks; `None` if nothing else is there.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0
            .get(key(name, cfg!(windows)).as_ref())
            .map(|value| value.trim())
            .filter(|value| !value.is_empty())
    }

    /// With these set too.
    pub fn with<'a>(&self, variables: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        Self(self.0.clone().into_iter().chain(Self::from_iter(variables).0).collect())
    }

    /// All of them, for a child process.
    pub fn variables(&self) -> impl Iterator<Item = (&String, &String)> {
        self.0.iter()
    }

    /// Every variable that has a value, as [`Self::get`] gives it.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.keys().filter_map(|name| Some((name.as_str(), self.get(name)?)))
    }

    /// Whether the variable is there at all, even empty.
    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(key(name, cfg!(windows)).as_ref())
    }
}

impl<K: Into<String>, V: Into<String>> FromIterator<(K, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(variables: I) -> Self {
        let entry = |(name, value): (K, V)| (key(&name.into(), cfg!(windows)).into_owned(), value.into());
        Self(variables.into_iter().map(entry).collect())
    }
}

/// Windows ignores the case of a variable's name.
fn key(name: &str, windows: bool) -> Cow<'_, str> {
    if windows { name.to_ascii_uppercase().into() } else { name.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_windows_ignores_the_case_of_a_name() {
        assert_eq!(key("Https_Proxy", true), key("https_proxy", true));
        assert_ne!(key("HTTPS_PROXY", false), key("https_proxy", false));
    }
}
