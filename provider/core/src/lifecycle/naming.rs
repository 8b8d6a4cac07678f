//! Names for objects that the program leaves unnamed.

use steady_schema::AutoName;

use crate::error::Result;
use crate::ownership::{nonce, short_hash};
use crate::value::{Object, Value};

/// Lists the inputs that were generated. The established providers use the same key.
pub const GENERATED: &str = "__defaults";

const SUFFIX_LENGTH: usize = 7;

/// What the engine says about naming.
#[derive(Default)]
pub struct Naming {
    pub seed: Vec<u8>,
    pub autonaming: Option<Autonaming>,
}

/// The stack's `pulumi:autonaming` setting, for one resource.
pub enum Autonaming {
    Propose(String),
    Enforce(String),
    Disable,
}

impl Naming {
    /// `None` if the stack forbids generated names.
    pub fn generate(&self, resource: &str, rule: AutoName) -> Result<Option<String>> {
        Ok(match &self.autonaming {
            Some(Autonaming::Disable) => None,
            Some(Autonaming::Enforce(name)) => Some(name.clone()),
            // Cutting it short could cut off its random part.
            Some(Autonaming::Propose(name)) => Some(acceptable(name, usize::MAX, rule)),
            None => {
                let mut suffix = if self.seed.is_empty() { nonce()? } else { short_hash(&self.seed) };
                suffix.truncate(SUFFIX_LENGTH);
                let separator = if rule.alphanumeric { "" } else { "-" };
                let room = rule.max_length.saturating_sub(SUFFIX_LENGTH + separator.len());
                Some(format!("{}{separator}{suffix}", acceptable(resource, room, rule)))
            }
        })
    }

    /// Whether a replacement would get a name other than `current`.
    pub fn would_rename(&self, current: &str, resource: &str, rule: AutoName) -> Result<bool> {
        Ok(self.autonaming.is_none() || self.generate(resource, rule)?.is_some_and(|name| name != current))
    }
}

/// Whether a replacement will get a fresh name from Check.
pub fn is_generated(inputs: &Object, name: &str) -> bool {
    let generated = inputs.get(GENERATED).and_then(Value::as_list).unwrap_or_default();
    generated.iter().any(|listed| listed.as_str() == Some(name))
}

fn acceptable(name: &str, length: usize, rule: AutoName) -> String {
    if rule.alphanumeric {
        let kept: String = name.chars().filter(char::is_ascii_alphanumeric).collect();
        let letter = (!kept.starts_with(char::is_alphabetic)).then_some('n');
        return letter.into_iter().chain(kept.chars()).take(length).collect();
    }
    name.chars().map(|c| if c.is_ascii_alphanumeric() || c == '_' { c } else { '-' }).take(length).collect()
}
