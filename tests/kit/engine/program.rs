//! What a user gives the engine: resources with their options, and the flags of a command.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::Value as Json;

use crate::kit::values::texts;

/// For each input, the resources whose outputs went into it.
pub type Dependencies = BTreeMap<String, BTreeSet<String>>;

/// A resource in a program. An input `"${name.id}"` or `"${name.output}"` refers to an earlier one.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Declaration {
    pub token: String,
    pub name: String,
    pub inputs: Json,
    pub ignore_changes: Vec<String>,
    /// Names that the resource had before.
    pub aliases: Vec<String>,
    /// The `import` option.
    pub import: Option<String>,
    /// The provider instance, which is a process. The default provider is 0.
    pub provider: usize,
    pub delete_before_replace: bool,
    /// `replaceOnChanges: ["*"]`.
    pub replace_on_changes: bool,
}

impl Declaration {
    pub fn new(token: &str, name: &str, inputs: Json) -> Self {
        Self { token: token.into(), name: name.into(), inputs, ..Self::default() }
    }

    pub fn ignoring(self, paths: &[&str]) -> Self {
        Self { ignore_changes: paths.iter().map(|path| path.to_string()).collect(), ..self }
    }

    /// Under a new name, with no alias.
    pub fn renamed(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }

    pub fn dependencies(&self) -> Dependencies {
        let sources = |value: &Json| {
            texts(value).iter().filter_map(|text| Some(reference(text)?.0.to_owned())).collect()
        };
        let inputs = self.inputs.as_object().into_iter().flatten();
        inputs.map(|(input, value)| (input.clone(), sources(value))).collect()
    }
}

/// The resource and the output in `${name.output}`.
pub fn reference(text: &str) -> Option<(&str, &str)> {
    text.strip_prefix("${")?.strip_suffix('}')?.split_once('.')
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Flags {
    pub refresh: bool,
    pub continue_on_error: bool,
    /// `--target`. None is all.
    pub targets: Vec<String>,
    /// `--replace`.
    pub replace: Vec<String>,
    /// The program fails once it has registered this many resources, so that nothing is deleted.
    pub crash_after: Option<usize>,
}

impl Flags {
    pub fn is_target(&self, name: &str) -> bool {
        self.targets.is_empty() || self.targets.iter().any(|target| target == name)
    }
}
