//! Which values are secret, and how they are kept out of text.

use std::collections::BTreeSet;

use super::{Path, Step};

const MASK: &str = "[secret]";

/// Masking anything shorter would garble messages, and give the secret away by doing so.
const SHORTEST_MASKED: usize = 3;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct SecretPaths(BTreeSet<Path>);

impl SecretPaths {
    /// A secret inside a list makes the whole list secret, because clouds reorder lists.
    pub fn insert(&mut self, path: &Path) {
        self.0.insert(path.steps().iter().take_while(|step| matches!(step, Step::Key(_))).cloned().collect());
    }

    /// Makes the value at `path` secret if any part of it is.
    pub fn widen_to(&mut self, path: &Path) {
        if self.0.iter().any(|secret| secret.steps().starts_with(path.steps())) {
            self.insert(path);
        }
    }

    pub fn extend(&mut self, other: &Self) {
        self.0.extend(other.0.iter().cloned());
    }

    pub fn iter(&self) -> impl Iterator<Item = &Path> {
        self.0.iter()
    }

    pub fn contains(&self, path: &Path) -> bool {
        self.0.contains(path)
    }

    /// The outermost secret that is at `path` or holds it.
    pub fn enclosing(&self, path: &Path) -> Option<&Path> {
        (1..=path.steps().len())
            .find_map(|length| self.0.get(&path.steps()[..length].iter().cloned().collect()))
    }

    /// As much of `path` as can be shown: the keys inside a secret are secret too.
    pub fn visible(&self, path: &Path) -> Path {
        self.enclosing(path).unwrap_or(path).clone()
    }
}

#[derive(Default)]
pub struct SecretTexts(BTreeSet<String>);

impl SecretTexts {
    pub fn extend<T: AsRef<str>>(&mut self, texts: impl IntoIterator<Item = T>) {
        for text in texts {
            let text = text.as_ref().trim();
            if text.len() >= SHORTEST_MASKED {
                self.0.insert(text.to_owned());
            }
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    pub fn occur_in(&self, text: &str) -> bool {
        self.0.iter().any(|secret| text.contains(secret))
    }

    pub fn redact(&self, text: &str) -> String {
        // Secrets can overlap, so find them all before masking any.
        let found = self.0.iter().flat_map(|secret| text.match_indices(secret.as_str()));
        let spans: BTreeSet<_> = found.map(|(start, secret)| (start, start + secret.len())).collect();
        let (mut redacted, mut copied) = (String::new(), 0);
        for (start, end) in spans {
            if start >= copied {
                redacted.extend([&text[copied..start], MASK]);
            }
            copied = copied.max(end);
        }
        redacted + &text[copied..]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_secrets_leave_nothing_behind() {
        let mut secrets = SecretTexts::default();
        secrets.extend(["abcd", "cdefg", "bcd", "x"]);
        assert_eq!(secrets.redact("x abcdefg é abcd"), "x [secret] é [secret]");
    }

    #[test]
    fn a_secret_item_makes_its_list_secret() {
        let mut secrets = SecretPaths::default();
        secrets.insert(&"a.b[1].c".parse().unwrap());
        assert_eq!(secrets.visible(&"a.b[0].d".parse().unwrap()).to_string(), "a.b");
        assert_eq!(secrets.visible(&"a.c".parse().unwrap()).to_string(), "a.c");
    }
}
