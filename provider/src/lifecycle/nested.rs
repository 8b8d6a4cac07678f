//! Switches deep inside an established provider's settings that one setting of steady's answers to.
//!
//! They are only ever advised. Some make a delete irreversible, so none is carried over by itself.

use serde_json::Value as Json;

use super::conform::folded;
use crate::value::Value;

/// A value for one of steady's settings, and the switches that call for it.
pub struct Equivalent {
    incumbent: &'static str,
    group: &'static str,
    switches: &'static [&'static str],
    /// If true, one switch is on and none is off. If false, one is off.
    when: bool,
    pub name: &'static str,
    pub value: &'static str,
    irreversible: bool,
}

const PURGING: [&str; 3] =
    ["purgeSoftDeleteOnDestroy", "purgeSoftDeletedSecretsOnDestroy", "purgeSoftDeletedKeysOnDestroy"];
const RECOVERY: [&str; 3] =
    ["recoverSoftDeletedKeyVaults", "recoverSoftDeletedSecrets", "recoverSoftDeletedKeys"];

const RECOVER: Equivalent = Equivalent {
    incumbent: "azure:features",
    group: "keyVault",
    switches: &RECOVERY,
    when: true,
    name: "azureRecoverSoftDeleted",
    value: "always",
    irreversible: false,
};

static EQUIVALENTS: [Equivalent; 4] = [
    RECOVER,
    Equivalent { when: false, value: "never", ..RECOVER },
    Equivalent {
        switches: &PURGING,
        name: "azurePurgeOnDestroy",
        value: "true",
        irreversible: true,
        ..RECOVER
    },
    Equivalent {
        incumbent: "azure:features",
        group: "resourceGroup",
        switches: &["preventDeletionIfContainsResources"],
        when: false,
        name: "azureDeleteGroupContents",
        value: "true",
        irreversible: true,
    },
];

/// What one setting comes to.
pub struct Translation {
    pub equivalents: Vec<&'static Equivalent>,
    /// Whether it has switches that steady knows, and whether it has any others.
    pub known: bool,
    pub unknown: bool,
}

/// `incumbent` is the setting's key, with its package.
pub fn translate(incumbent: &str, value: &Value) -> Translation {
    let parsed = value.as_str().map_or_else(|| value.to_json(), |text| serde_json::from_str(text).ok());
    let parsed = parsed.unwrap_or_default();
    let switches: Vec<_> = members(&parsed)
        .flat_map(|(group, inner)| members(inner).map(move |(name, on)| (group.clone(), name, on)))
        .collect();
    let candidates = || EQUIVALENTS.iter().filter(|equivalent| equivalent.incumbent == incumbent);
    let applies = |equivalent: &&Equivalent| {
        let own = switches.iter().filter(|(group, name, _)| equivalent.covers(group, name));
        let states: Vec<_> = own.map(|(.., on)| **on == true || **on == "true").collect();
        !states.is_empty() && states.iter().all(|on| *on) == equivalent.when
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
        folded(self.group) == group && self.switches.iter().any(|switch| folded(switch) == name)
    }

    pub fn command(&self) -> String {
        format!("pulumi config set steady:{} {}  # {}", self.name, self.value, self.origin())
    }

    pub fn as_argument(&self) -> String {
        format!("{} = {} ({})", self.name, self.value, self.origin())
    }

    fn origin(&self) -> String {
        let caution =
            if self.irreversible { "; optional, and what it deletes cannot be recovered" } else { "" };
        format!("was in {}.{}{caution}", self.incumbent, self.group)
    }
}
