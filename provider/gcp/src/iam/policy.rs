//! A policy as the API writes it. Whatever steady does not know in one goes back as it came.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use super::{Member, Role};

/// Earlier versions hide conditions from a read, and lose them in a write.
pub const POLICY_VERSION: u32 = 3;

#[derive(Clone, Serialize, Deserialize)]
pub struct Policy {
    /// Required, because a write without one would overwrite blindly.
    pub etag: String,
    #[serde(default)]
    version: u32,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub bindings: Vec<Binding>,
    #[serde(flatten)]
    rest: Map<String, Json>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Binding {
    pub role: String,
    #[serde(default)]
    pub members: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    condition: Option<StoredCondition>,
    #[serde(flatten)]
    rest: Map<String, Json>,
}

#[derive(Clone, Serialize, Deserialize)]
struct StoredCondition {
    #[serde(flatten)]
    known: Condition,
    #[serde(flatten)]
    rest: Map<String, Json>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Condition {
    #[serde(default)]
    pub title: String,
    #[serde(skip_serializing_if = "Option::is_none", default, deserialize_with = "unless_empty")]
    pub description: Option<String>,
    #[serde(default)]
    pub expression: String,
}

fn unless_empty<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    Ok(Option::<String>::deserialize(deserializer)?.filter(|text| !text.is_empty()))
}

/// What tells one binding from another.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Slot {
    pub role: Role,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub condition: Option<Condition>,
}

impl Binding {
    fn fills(&self, slot: &Slot) -> bool {
        self.role == slot.role.as_str()
            && self.condition.as_ref().map(|condition| &condition.known) == slot.condition.as_ref()
    }
}

impl Policy {
    /// Each slot in which a role appears, once.
    pub fn slots(&self, role: &Role) -> Vec<Slot> {
        let mut slots = Vec::new();
        for binding in self.bindings.iter().filter(|binding| binding.role == role.as_str()) {
            let condition = binding.condition.as_ref().map(|condition| condition.known.clone());
            let slot = Slot { role: role.clone(), condition };
            if !slots.contains(&slot) {
                slots.push(slot);
            }
        }
        slots
    }

    /// Without deleted accounts.
    pub fn members(&self, slot: &Slot) -> BTreeSet<Member> {
        self.entries(slot, Member::in_policy)
    }

    pub fn deleted_members(&self, slot: &Slot) -> BTreeSet<Member> {
        self.entries(slot, Member::before_deletion)
    }

    fn entries(&self, slot: &Slot, read: fn(&str) -> Option<Member>) -> BTreeSet<Member> {
        let entries = self.bindings.iter().filter(|binding| binding.fills(slot)).flat_map(|b| &b.members);
        entries.filter_map(|entry| read(entry)).collect()
    }

    pub fn amend(&mut self, slot: &Slot, added: &BTreeSet<Member>, removed: &BTreeSet<Member>) {
        self.version = POLICY_VERSION;
        let added = added.iter().map(Member::to_string);
        match self.bindings.iter_mut().find(|binding| binding.fills(slot)) {
            Some(binding) => binding.members.extend(added),
            None => self.bindings.push(Binding {
                role: slot.role.to_string(),
                members: added.collect(),
                condition: slot.condition.clone().map(|known| StoredCondition { known, rest: Map::new() }),
                rest: Map::new(),
            }),
        }
        self.retain(slot, |entry| Member::in_policy(entry).is_none_or(|member| !removed.contains(&member)));
    }

    pub fn remove_deleted(&mut self, slot: &Slot, members: &BTreeSet<Member>) {
        self.retain(slot, |entry| Member::before_deletion(entry).is_none_or(|it| !members.contains(&it)));
    }

    pub fn remove(&mut self, slot: &Slot) {
        self.retain(slot, |_| false);
    }

    fn retain(&mut self, slot: &Slot, keep: impl Fn(&str) -> bool) {
        self.bindings.retain_mut(|binding| {
            if !binding.fills(slot) {
                return true;
            }
            binding.members.retain(|entry| keep(entry));
            !binding.members.is_empty()
        });
    }

    /// What the policy says, as JSON that stays the same while that does.
    pub fn content(&self) -> String {
        let mut bindings = self.bindings.clone();
        bindings.iter_mut().for_each(|binding| binding.members.sort());
        bindings.sort_by_cached_key(|binding| serde_json::json!(binding).to_string());
        let mut content = Json::Object(self.rest.clone());
        if !bindings.is_empty() {
            content["bindings"] = serde_json::json!(bindings);
        }
        content.sort_all_objects();
        content.to_string()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_amendment_leaves_everything_else_as_it_came() {
        let condition = json!({"title": "t", "expression": "e", "location": "file:1"});
        let policy = |version: u32, members: Json| {
            json!({
                "etag": "BwX+", "version": version, "auditConfigs": [{"service": "allServices"}], "novel": 1,
                "bindings": [
                    {"role": "roles/a", "members": ["user:Old@x.com"]},
                    {"role": "roles/a", "members": members, "condition": condition, "bindingId": "7"},
                ],
            })
        };
        let deleted = "deleted:user:old@x.com?uid=1";
        let mut amended: Policy =
            serde_json::from_value(policy(1, json!(["user:Old@x.com", deleted, "user:Kept@x.com"]))).unwrap();
        let slot = serde_json::from_value(json!({"role": "roles/a", "condition": condition})).unwrap();
        let only = |member: &str| BTreeSet::from([member.parse().unwrap()]);
        amended.amend(&slot, &only("user:new@x.com"), &only("user:old@x.com"));
        assert_eq!(json!(amended), policy(3, json!([deleted, "user:Kept@x.com", "user:new@x.com"])));
    }
}
