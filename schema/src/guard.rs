//! When a setting that was not copied from the established provider must stop a program.

use serde::{Deserialize, Serialize};

use crate::rules::is_default;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Guard {
    pub decides: Decides,
    /// Settings of one group are alternatives: whoever sets one has made the choice.
    #[serde(default, skip_serializing_if = "is_default")]
    pub group: Option<String>,
    /// Variables that stand in for the setting, besides those in `environment`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub variables: Vec<String>,
    /// What applies without the setting and its variables, where that is not its `default`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub otherwise: Option<String>,
    /// Where the setting counts. With none, it counts for everything in its cloud.
    #[serde(default, skip_serializing_if = "is_default")]
    pub uses: Vec<Use>,
    /// The established provider's keys that decide the same and that no setting answers to.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unmatched: Vec<Unmatched>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Decides {
    Account,
    Project,
    Region,
    Protection,
}

/// Patterns are regular expressions that Python and JavaScript read alike.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Use {
    /// It concerns each resource and function that has one of these inputs.
    pub inputs: Vec<String>,
    /// If there are any, only these tokens.
    #[serde(skip_serializing_if = "is_default")]
    pub only: Vec<String>,
    /// The values that leave the matter to the setting. By default, only an unset input does.
    #[serde(skip_serializing_if = "is_default")]
    pub matching: Option<String>,
    /// The IDs that do so in `get`. By default, none does.
    #[serde(skip_serializing_if = "is_default")]
    pub id: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Unmatched {
    pub key: String,
    /// The variable that takes its place.
    pub variable: String,
    pub advice: String,
}
