//! Switches deep inside an established provider's settings that one setting of steady's answers to.
//!
//! They are only ever advised. Some make a delete irreversible, so none is carried over by itself.

use serde_json::Value as Json;
use steady_schema::Switches;

use super::Schema;
use super::conform::folded;
use crate::value::Value;

/// A value for one of steady's settings, and the switches that call for it.
#[derive(Clone, Copy)]
pub struct Equivalent {
    pub name: &'static str,
    pub value: &'static str,
    switches: &'static Switches,
}

/// What one setting comes to.
pub struct Translation {
    pub equivalents: Vec<Equivalent>,
    /// Whether it has switches that steady knows, and whether it has any others.
    pub known: bool,
    pub unknown: bool,
}

/// `incumbent` is the setting's key, with its package.
pub fn translate(schema: Schema, incumbent: &str, value: &Value) -> Translation {
    let parsed = value.as_str().map_or_else(|| value.to_json(), |text| serde_json::from_str(text).ok());
    let parsed = parsed.unwrap_or_default();
    let switches: Vec<_> = members(&parsed)
        .flat_map(|(group, inner)| members(inner).map(move |(name, on)| (group.clone(), name, on)))
        .collect();
    let declared = schema.package.config.variables.iter().flat_map(|(name, setting)| {
        let all = setting.rules().incumbent_switches.iter();
        all.map(move |switches| Equivalent { name, value: &switches.value, switches })
    });
    let candidates = || declared.clone().filter(|equivalent| equivalent.switches.setting == incumbent);
    let applies = |equivalent: &Equivalent| {
        let own = switches.iter().filter(|(group, name, _)| equivalent.covers(group, name));
        let states: Vec<_> = own.map(|(.., on)| **on == true || **on == "true").collect();
        !states.is_empty() && states.iter().all(|on| *on) == equivalent.switches.when
    };
    let known =
        switches.iter().filter(|(group, name, _)| candidates().any(|it| it.covers(group, name))).count();
    Translation {
        equivalents: candidates().filter(applies).collect(),
        known: known > 0,
        unknown: known < switches.len(),
    }
}

/// Without those that are unset, and with names that hide whether they were in snake case.
fn members(json: &Json) -> impl Iterator<Item = (String, &Json)> {
    let members = json.as_object().into_iter().flatten();
    members.filter(|(_, member)| !member.is_null()).map(|(name, member)| (folded(name), member))
}

impl Equivalent {
    fn covers(&self, group: &str, name: &str) -> bool {
        folded(&self.switches.group) == group
            && self.switches.names.iter().any(|switch| folded(switch) == name)
    }

    pub fn command(&self) -> String {
        format!("pulumi config set steady:{} {}  # {}", self.name, self.value, self.origin())
    }

    pub fn as_argument(&self) -> String {
        format!("{} = {} ({})", self.name, self.value, self.origin())
    }

    fn origin(&self) -> String {
        let caution = if self.switches.irreversible {
            "; optional, and what it deletes cannot be recovered"
        } else {
            ""
        };
        format!("was in {}.{}{caution}", self.switches.setting, self.switches.group)
    }
}
