//! The established providers' settings: which of steady's answer to them, and the warning about
//! those that a takeover would leave behind.

use std::collections::{HashMap, HashSet};

use steady_schema::{Property, Resource};

use super::config::ENGINE_KEYS;
use super::switches::{self, Equivalent};
use super::{INTERNAL_PREFIX, Schema};
use crate::context::Reporter;
use crate::urn::Urn;
use crate::value::{Object, Path, Properties, Value};

/// In the settings of a provider that `takeover` made: the package whose keys they have.
pub const TWIN_OF: &str = "__twinOf";

/// The key by which the engine loads another plugin than a provider's type names.
pub const PLUGIN_NAME: &str = "name";

/// The package of a token or of a configuration key.
pub fn package_of(token: &str) -> &str {
    token.split(':').next().unwrap_or(token)
}

/// The setting of steady's that answers to one of an established provider's.
#[derive(Clone, Copy)]
pub struct Counterpart {
    pub name: &'static str,
    /// With its package, such as `gcp:project`.
    pub incumbent: &'static str,
    setting: &'static Property,
}

impl Counterpart {
    fn is_one_item(&self) -> bool {
        self.setting.rules().incumbent_item.as_deref() == Some(self.incumbent)
    }

    pub fn is_secret(&self) -> bool {
        self.setting.secret
    }

    pub fn carry(&self, value: &Value) -> Value {
        match value {
            _ if !self.is_one_item() => value.clone(),
            Value::String(json) => Value::String(format!("[{json}]")),
            item => Value::List(vec![item.clone()]),
        }
    }

    /// Copies the value without showing it. DiffConfig is not told which values are secret, so
    /// none is ever quoted.
    pub fn copy_command(&self, secret: bool) -> String {
        let flag = if secret || self.setting.secret { " --secret" } else { "" };
        self.setting.rules().copy_command(self.incumbent, &format!("steady:{}", self.name)) + flag
    }

    pub fn as_argument(&self) -> String {
        format!("{} (was {})", self.name, self.incumbent)
    }
}

/// An established provider's settings, without the blank ones and the engine's.
#[derive(Default)]
pub struct Sorted<'a> {
    pub matched: Vec<(&'a str, Counterpart)>,
    pub equivalents: Vec<Equivalent>,
    /// With their package.
    pub unmatched: Vec<String>,
}

impl Schema {
    pub fn sort_settings<'a>(self, package: &str, settings: &'a Object) -> Sorted<'a> {
        let mut sorted = Sorted::default();
        for (key, value) in settings.iter().filter(|(key, value)| is_setting(key) && is_set(value)) {
            let qualified = format!("{package}:{key}");
            let counterpart = self.package.config.variables.iter().find_map(|(name, setting)| {
                let incumbent = setting.rules().incumbent_keys().find(|known| *known == qualified)?;
                Some(Counterpart { name, incumbent, setting })
            });
            match counterpart {
                Some(counterpart) => sorted.matched.push((key, counterpart)),
                None => {
                    let translation = switches::translate(self, &qualified, value);
                    sorted.equivalents.extend(translation.equivalents);
                    match (translation.known, translation.unknown) {
                        (false, _) => sorted.unmatched.push(qualified),
                        (true, true) => sorted.unmatched.push(format!("the rest of {qualified}")),
                        (true, false) => {}
                    }
                }
            }
        }
        sorted
    }

    /// An established provider's settings under steady's names.
    pub fn carry_over(self, package: &str, settings: &Object) -> Object {
        let matched = self.sort_settings(package, settings).matched.into_iter();
        matched
            .map(|(key, counterpart)| (counterpart.name.into(), counterpart.carry(&settings[key])))
            .collect()
    }

    /// A twin keeps the established provider's keys, because that provider compares them with its
    /// own when an unchanged program takes the resources back.
    pub(super) fn own_settings(self, given: Properties) -> Properties {
        let Some(package) = given.values.get(TWIN_OF).and_then(Value::as_str) else { return given };
        let mut own = Properties::from(self.carry_over(package, &given.values));
        for (key, counterpart) in self.sort_settings(package, &given.values).matched {
            if given.secrets.iter().any(|path| path.top() == Some(key)) {
                own.secrets.insert(&Path::of(counterpart.name));
            }
        }
        own
    }
}

fn is_setting(key: &str) -> bool {
    !ENGINE_KEYS.contains(&key) && key != PLUGIN_NAME && !key.starts_with(INTERNAL_PREFIX)
}

fn is_set(value: &Value) -> bool {
    *value != Value::Null && !matches!(value.as_str(), Some("" | "[]" | "{}"))
}

/// Finds out whose settings DiffConfig was shown. No request names the old package, and keys such
/// as `region` occur in several, but the resource that moves has one incumbent. The engine checks
/// resources one at a time, and calls DiffConfig right after the Check of each whose provider
/// changes. For a provider that has an alias it calls DiffConfig once, before any Check.
#[derive(Default)]
pub struct Handover {
    /// The URN and the incumbent of the existing resource that was checked last.
    checked: Option<String>,
    package: Option<&'static str>,
    /// The settings of the provider that each resource is leaving; without a URN, that all are.
    former: HashMap<Option<String>, Object>,
    /// Checked and not yet diffed, and a replacement would lose something.
    undiffed: HashSet<String>,
    waiting: Option<Comparison>,
    said: HashSet<String>,
}

struct Comparison {
    provider: Option<Urn>,
    olds: Object,
    news: Object,
}

impl Handover {
    pub(super) fn former_settings(&self, urn: &Urn) -> Option<&Object> {
        self.former.get(&Some(urn.to_string())).or(self.former.get(&None))
    }

    pub(super) fn take_undiffed(&mut self, urn: &Urn) -> bool {
        self.undiffed.remove(urn.as_str())
    }

    pub(super) fn note_resource(
        &mut self,
        schema: Schema,
        urn: &Urn,
        declared: &'static Resource,
        at_risk: bool,
        report: &Reporter,
    ) {
        self.undiffed.extend(at_risk.then(|| urn.to_string()));
        self.checked = Some(urn.to_string());
        self.package = declared.aliases.first().map(|alias| package_of(&alias.token));
        self.advise(schema, report);
    }

    pub(super) fn note_settings(
        &mut self,
        schema: Schema,
        provider: Option<Urn>,
        olds: &Object,
        news: &Object,
        report: &Reporter,
    ) {
        // steady's own old settings have been through CheckConfig, which refuses other keys.
        if olds.keys().any(|key| is_setting(key) && !schema.package.config.variables.contains_key(key)) {
            self.former.insert(self.checked.clone(), olds.clone());
            self.waiting = Some(Comparison { provider, olds: olds.clone(), news: news.clone() });
            self.advise(schema, report);
        }
    }

    fn advise(&mut self, schema: Schema, report: &Reporter) {
        let Some(package) = self.package else { return };
        let Some(Comparison { provider, olds, news }) = self.waiting.take() else { return };
        let Sorted { matched, mut equivalents, unmatched } = schema.sort_settings(package, &olds);

        // The SDKs fill in an explicit provider's defaults, so a default counts as not given.
        let is_lost = |(key, Counterpart { name, setting, .. }): &(&str, Counterpart)| {
            let is_chosen = |value: &Value| {
                is_set(value) && Some(schema.decode(&setting.ty, value.clone())) != schema.default(setting)
            };
            olds.get(*key).is_some_and(is_chosen) && !news.get(*name).is_some_and(is_chosen)
        };
        let lost: Vec<_> = matched.into_iter().filter(is_lost).map(|(_, counterpart)| counterpart).collect();
        equivalents.retain(|Equivalent { name, value, .. }| {
            !news.get(*name).is_some_and(|given| given.as_str() == Some(value) || *given == Value::Bool(true))
        });
        let explicit = provider.filter(|provider| !provider.is_default_provider());
        let warning = warning(package, explicit, &lost, &equivalents);
        if !(lost.is_empty() && equivalents.is_empty()) && self.said.insert(warning.clone()) {
            report.warn(warning);
        }
        let note = format!("steady has no counterpart of {}", unmatched.join(", "));
        if !unmatched.is_empty() && self.said.insert(note.clone()) {
            report.info(note);
        }
    }
}

fn warning(package: &str, explicit: Option<Urn>, lost: &[Counterpart], equivalents: &[Equivalent]) -> String {
    let list = |copied: fn(&Counterpart) -> String, set: fn(&Equivalent) -> String| -> String {
        let lines = lost.iter().map(copied).chain(equivalents.iter().map(set));
        lines.map(|line| format!("\n    {line}")).collect()
    };
    let advice = match explicit {
        Some(provider) => {
            format!(
                "Give the provider `{}` these arguments:{}",
                provider.name,
                list(Counterpart::as_argument, Equivalent::as_argument)
            )
        }
        None => format!(
            "`pulumi-resource-steady copy-settings` copies them. By hand, add --secret to any other that you keep secret:{}\n\
             If the resource had a provider object of its own, give it a steady one with these settings instead.",
            list(|counterpart| counterpart.copy_command(false), Equivalent::command)
        ),
    };
    format!("the {package} provider had settings that steady has not been given. {advice}")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::lifecycle::fixture::{object, schema_of};

    #[test]
    fn a_key_that_two_packages_share_goes_by_the_resource_that_moves() {
        let setting = |key| json!({"type": "string", "language": {"steady": {"incumbent": key}}});
        let package = json!({
            "name": "t",
            "config": {"variables": {"aRegion": setting("a:region"), "bRegion": setting("b:region")}},
            "resources": {"t:b:R": {"aliases": [{"type": "b:m:R"}]}},
        });
        let schema = schema_of(Box::leak(serde_json::from_value(package).unwrap()));
        let (olds, news) = (object(json!({"region": "x"})), Object::new());

        for provider_has_alias in [false, true] {
            let (mut handover, (report, mut messages)) = (Handover::default(), Reporter::new());
            if provider_has_alias {
                handover.note_settings(schema, None, &olds, &news, &report);
            }
            let urn = "urn:pulumi:dev::app::t:b:R::it".parse().unwrap();
            handover.note_resource(schema, &urn, &schema.package.resources[0], false, &report);
            if !provider_has_alias {
                handover.note_settings(schema, None, &olds, &news, &report);
            }
            let warning = messages.try_recv().unwrap().text;
            assert!(warning.contains("steady:bRegion") && !warning.contains("aRegion"), "{warning}");
        }
    }
}
