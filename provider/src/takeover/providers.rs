//! The providers in an export, and the steady provider that is made from each.

use std::collections::HashMap;

use super::export::Entry;
use super::json::{Members, Node};
use crate::grpc::wire::SIGNATURE;
use crate::lifecycle::{Counterpart, Equivalent, Schema};
use crate::value::{Object, Value};

const TYPE_PREFIX: &str = "pulumi:providers:";
pub const STEADY_TYPE: &str = "pulumi:providers:steady";

/// The engine's own part of a provider's inputs. All else in it describes the old plugin.
const INTERNAL: &str = "__internal";
const VARIABLE_MAPPINGS: &str = "envVarMappings";

/// By the reference that resources hold.
pub type Sources = HashMap<String, Source>;

/// One provider entry.
pub struct Source {
    pub index: usize,
    pub package: String,
    /// The names of all its inputs.
    pub keys: Vec<String>,
    pub carried: Vec<Carried>,
    /// What the user may set to get the same behaviour. None of it goes into the state.
    pub equivalents: Vec<&'static Equivalent>,
    /// The settings that have no counterpart.
    pub dropped: Vec<String>,
    /// Why Configure would refuse what is carried.
    pub problem: Option<String>,
}

pub struct Carried {
    key: String,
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
        let sorted = schema.sort_settings(package, &inputs);

        let (mut carried, mut readable) = (Vec::new(), Object::new());
        for (key, counterpart) in sorted.matched {
            let mut parts = inputs[key].descendants().filter_map(Value::as_object);
            let secret = parts.any(|part| part.contains_key(SIGNATURE));
            readable.extend((!secret).then(|| (counterpart.name.into(), inputs[key].clone())));
            carried.push(Carried { key: key.into(), counterpart, secret });
        }
        let problem = schema.settings(&readable).1.into_result().err().map(|error| error.message);
        let keys = inputs.keys().cloned().collect();
        Self {
            index,
            package: package.into(),
            keys,
            carried,
            equivalents: sorted.equivalents,
            dropped: sorted.unmatched,
            problem,
        }
    }

    /// Turns a copy of this provider's record into steady's. The ID stays, by which a later
    /// takeover finds it again. Values are not touched, so encrypted ones still decrypt.
    pub fn convert<'a>(&self, schema: Schema, record: &mut Members<'a>, urn: &str) {
        record.insert("urn".into(), Node::Text(urn.into()));
        record.insert("type".into(), Node::Text(STEADY_TYPE.into()));
        // Two resources must not claim the same former URN.
        record.shift_remove("aliases");
        if let Some(dependencies) = record.get_mut("propertyDependencies").and_then(Node::members) {
            *dependencies = self.renamed(dependencies);
        }
        if let Some(names) = record.get_mut("additionalSecretOutputs").and_then(Node::items) {
            let listed: Vec<String> = names.iter().filter_map(Node::read).collect();
            let kept = self.carried.iter().filter(|carried| listed.contains(&carried.key));
            *names = kept.map(|carried| Node::Text(carried.counterpart.name.into())).collect();
        }

        let mut old = record.get_mut("inputs").and_then(Node::members).cloned().unwrap_or_default();
        let mut settings = self.renamed(&old);
        let download_url = schema.package.plugin_download_url.clone();
        settings.extend(download_url.map(|url| ("pluginDownloadURL".into(), Node::Text(url))));
        settings.insert("version".into(), Node::Text(crate::VERSION.into()));
        let mut inputs = settings.clone();
        if let Some(mappings) = old.get_mut(INTERNAL).and_then(|internal| internal.member(VARIABLE_MAPPINGS))
        {
            let internal = Members::from([(VARIABLE_MAPPINGS.into(), mappings.clone())]);
            inputs.insert(INTERNAL.into(), Node::Object(internal));
        }
        record.insert("inputs".into(), Node::Object(inputs));
        record.insert("outputs".into(), Node::Object(settings));
    }

    fn renamed<'a>(&self, by_old_key: &Members<'a>) -> Members<'a> {
        let renamed = |carried: &Carried| {
            Some((carried.counterpart.name.into(), by_old_key.get(&carried.key)?.clone()))
        };
        self.carried.iter().filter_map(renamed).collect()
    }
}
