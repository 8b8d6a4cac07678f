//! The other packages' settings that the SDKs look for, and what each one matters to.

use std::collections::BTreeMap;

use serde::Serialize;
use steady_schema::{Decides, Guard, Package, Properties, Property, SchemaError, Use};

use crate::Result;

const UNSET: &str = "^$";

/// One key of another package, in the form in which the SDKs get it.
#[derive(Debug, Clone, Serialize)]
pub struct Watched {
    key: String,
    decides: Decides,
    /// Keys of this package. If one is set, nothing is left to copy.
    settled: Vec<String>,
    /// The first of these that is set, or else `otherwise`, applies in its place.
    variables: Vec<String>,
    otherwise: String,
    /// Whether it can be copied. If not, any value of a variable will do.
    copyable: bool,
    /// The command that copies it, or else what to do.
    remedy: String,
    secret: bool,
    /// For each token, the inputs and the patterns of those values that rely on the setting. With
    /// no tokens, everything in its cloud does.
    uses: BTreeMap<String, BTreeMap<String, String>>,
}

pub fn watched(package: &Package) -> Result<Vec<Watched>> {
    let mut watched = Vec::new();
    for (name, setting) in &package.config.variables {
        let rules = setting.rules();
        let Some(guard) = &rules.guard else { continue };
        let problem = |text| SchemaError::new(format!("config.variables.{name}.guard"), text);
        let own = format!("{}:{name}", package.name);
        let common = Watched {
            key: rules.incumbent.clone().ok_or_else(|| problem("a guard needs `incumbent`"))?,
            decides: guard.decides,
            settled: alternatives(package, name, guard),
            variables: [rules.environment.clone(), guard.variables.clone()].concat(),
            otherwise: otherwise(setting, guard),
            copyable: true,
            remedy: String::new(),
            secret: setting.secret,
            uses: uses(package, guard).ok_or_else(|| problem("one of its `uses` matches nothing"))?,
        };
        watched.extend(rules.incumbent_keys().map(|key| Watched {
            key: key.into(),
            remedy: rules.copy_command(key, &own),
            ..common.clone()
        }));
        watched.extend(guard.unmatched.iter().map(|unmatched| Watched {
            key: unmatched.key.clone(),
            settled: Vec::new(),
            variables: vec![unmatched.variable.clone()],
            copyable: false,
            remedy: unmatched.advice.clone(),
            ..common.clone()
        }));
    }
    Ok(watched)
}

fn alternatives(package: &Package, name: &str, guard: &Guard) -> Vec<String> {
    let settings = package.config.variables.iter().filter(|(other, setting)| {
        let group = setting.rules().guard.as_ref().and_then(|guard| guard.group.as_ref());
        *other == name || (group.is_some() && group == guard.group.as_ref())
    });
    settings.map(|(other, _)| format!("{}:{other}", package.name)).collect()
}

fn otherwise(setting: &Property, guard: &Guard) -> String {
    let default = setting.default.as_ref().map(|it| it.as_str().map_or_else(|| it.to_string(), String::from));
    guard.otherwise.clone().or(default).unwrap_or_default()
}

fn uses(package: &Package, guard: &Guard) -> Option<BTreeMap<String, BTreeMap<String, String>>> {
    let resources = package.resources.iter().map(|(token, it)| (token, &it.input_properties, true));
    let functions = package.functions.iter().map(|(token, it)| (token, &it.inputs.properties, false));
    let members: Vec<(&String, &Properties, bool)> = resources.chain(functions).collect();
    let mut found: BTreeMap<String, BTreeMap<String, String>> = BTreeMap::new();
    for Use { inputs, only, matching, id } in &guard.uses {
        let mut used = false;
        for (token, declared, has_id) in &members {
            let wanted = only.is_empty() || only.contains(token);
            for input in inputs.iter().filter(|input| wanted && declared.contains_key(*input)) {
                let patterns = found.entry((*token).clone()).or_default();
                patterns.insert(input.clone(), matching.as_deref().unwrap_or(UNSET).into());
                patterns.extend(id.clone().filter(|_| *has_id).map(|id| ("id".into(), id)));
                used = true;
            }
        }
        used.then_some(())?;
    }
    Some(found)
}
