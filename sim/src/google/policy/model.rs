//! IAM policies, as stored.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Policy {
    /// Sorted, with one binding for each role and condition.
    pub bindings: Vec<Binding>,
    pub audit_configs: Vec<AuditConfig>,
    /// Changes with every write, and makes the etag. Zero if the policy was never set.
    pub revision: u64,
}

impl Policy {
    /// Who holds a role without a condition.
    pub fn members(&self, role: &str) -> &[String] {
        let binding =
            self.bindings.iter().find(|binding| binding.role == role && binding.condition.is_none());
        binding.map_or(&[], |binding| &binding.members)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.bindings.is_empty() && self.audit_configs.is_empty()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Binding {
    pub role: String,
    pub members: Vec<String>,
    pub condition: Option<Condition>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Condition {
    pub expression: String,
    pub title: String,
    pub description: String,
    pub location: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct AuditConfig {
    pub service: String,
    pub audit_log_configs: Vec<AuditLogConfig>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct AuditLogConfig {
    pub log_type: String,
    pub exempted_members: Vec<String>,
}
