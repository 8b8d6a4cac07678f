//! The providers in an export, and the steady provider that is made from each.

use std::collections::HashMap;

use steady_core::context::Reporter;
use steady_core::lifecycle::{Counterpart, Equivalent, PLUGIN_NAME, Schema, TWIN_OF};
use steady_core::urn::Urn;
use steady_core::value::SIGNATURE;
use steady_core::value::Value;

use crate::export::Entry;
use crate::export::json::{Members, Node};

const TYPE_PREFIX: &str = "pulumi:providers:";
pub const STEADY_TYPE: &str = "pulumi:providers:steady";

/// The engine's own part of a provider's inputs. All else in it describes the old plugin.
const INTERNAL: &str = "__internal";
const VARIABLE_MAPPINGS: &str = "envVarMappings";
const URL: &str = "pluginDownloadURL";

/// By the reference that resources hold.
pub type Sources = HashMap<String, Source>;

/// One provider entry.
pub struct Source {
    pub index: usize,
    pub package: String,
    /// steady's plugin serves it, whatever its type.
    pub is_steady: bool,
    pub carried: Vec<Carried>,
    /// What the user may set to get the same behaviour. None of it goes into the state.
    pub equivalents: Vec<Equivalent>,
    /// The settings that have no counterpart.
    pub dropped: Vec<String>,
    /// Why Configure would refuse what is carried.
    pub problem: Option<String>,
}

pub struct Carried {
    pub counterpart: Counterpart,
    pub secret: bool,
}

pub fn sources(schema: Schema, entries: &[Entry]) -> Sources {
    let source = |(index, entry): (usize, &Entry)| {
        let package = entry.urn.token.strip_prefix(TYPE_PREFIX).filter(|_| !entry.pending)?;
        Some((entry.reference(), Source::new(schema, index, package, entry)))
    };
    entries.iter().enumerate().filter_map(source).collect()
}

impl Source {
    fn new(schema: Schema, index: usize, package: &str, entry: &Entry) -> Self {
        let inputs = entry.inputs.as_ref().and_then(Node::read::<serde_json::Value>).map(Value::from);
        let inputs = inputs.as_ref().and_then(Value::as_object).cloned().unwrap_or_default();
        let is_secret = |value: &Value| {
            value.descendants().filter_map(Value::as_object).any(|part| part.contains_key(SIGNATURE))
        };
        let mut readable = inputs.clone();
        readable.retain(|_, value| !is_secret(value));
        let problems = schema.settings(&schema.carry_over(package, &readable)).1;

        let report = Reporter::new().0;
        report.know_settings(&schema.package.config.variables);
        let sorted = schema.sort_settings(package, &inputs);
        let carried = sorted.matched.into_iter();
        let carried =
            carried.map(|(key, counterpart)| Carried { counterpart, secret: is_secret(&inputs[key]) });
        Self {
            index,
            package: package.into(),
            is_steady: entry.urn.token == STEADY_TYPE || inputs.contains_key(TWIN_OF),
            carried: carried.collect(),
            equivalents: sorted.equivalents,
            dropped: sorted.unmatched,
            problem: problems.into_result().err().map(|error| report.present(error)),
        }
    }

    /// Turns a copy of this provider's record into a steady provider.
    pub fn make_twin(&self, schema: Schema, record: &mut Members, urn: &Urn) {
        record.insert("urn".into(), Node::Text(urn.to_string()));
        record.insert("type".into(), Node::Text(STEADY_TYPE.into()));
        // No program declares a twin, so it must be free to leave the state.
        for field in ["aliases", "protect", "delete"] {
            record.shift_remove(field);
        }
        self.change_plugin(schema, record, Members::new());
    }

    /// Has the engine load steady for this provider, until a program declares it again.
    pub fn lend(&self, schema: Schema, record: &mut Members) {
        let plugin = Members::from([(PLUGIN_NAME.into(), Node::Text(schema.package.name.clone()))]);
        self.change_plugin(schema, record, plugin);
    }

    /// Values are not touched, so encrypted ones still decrypt.
    fn change_plugin<'a>(&self, schema: Schema, record: &mut Members<'a>, mut plugin: Members<'a>) {
        plugin.extend(schema.package.plugin_download_url.clone().map(|url| (URL.into(), Node::Text(url))));
        let mut settings = record.get_mut("inputs").and_then(Node::members).cloned().unwrap_or_default();
        let mappings =
            settings.shift_remove(INTERNAL).and_then(|mut old| old.member(VARIABLE_MAPPINGS).cloned());
        settings.shift_remove(URL);
        // Older engines look for the plugin beside the settings, and newer ones in their own part.
        settings.extend(plugin.clone());
        settings.insert("version".into(), Node::Text(steady_core::VERSION.into()));
        settings.insert(TWIN_OF.into(), Node::Text(self.package.clone()));

        let mut inputs = settings.clone();
        plugin.extend(mappings.map(|mappings| (VARIABLE_MAPPINGS.into(), mappings)));
        inputs.extend((!plugin.is_empty()).then(|| (INTERNAL.into(), Node::Object(plugin))));
        record.insert("inputs".into(), Node::Object(inputs));
        record.insert("outputs".into(), Node::Object(settings));
    }
}
