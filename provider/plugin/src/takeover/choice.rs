//! Which resources move, and why the others stay.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value as Json};
use steady_core::error::{Error, Result};
use steady_core::lifecycle::{GENERATED, INTERNAL_PREFIX, Schema, package_of};
use steady_core::urn::Urn;
use steady_core::value::Path;
use steady_core::value::SIGNATURE;
use steady_schema::{Properties as Declarations, Resource, Shape, Type};

use super::providers::Sources;
use crate::export::Entry;

/// The resources of these types and those with these URNs; all, if there are neither.
#[derive(Default)]
pub struct Selection {
    pub types: Vec<String>,
    pub urns: Vec<String>,
    /// The unchanged program will not run again, so what an old engine would replace may move too.
    pub split: bool,
}

/// By URN, because entries that share one move or stay together.
#[derive(Default)]
pub struct Choice<'e> {
    pub moving: IndexSet<&'e str>,
    /// Selected, but left where they are, with the reason.
    pub held: IndexMap<&'e str, String>,
}

impl<'e> Choice<'e> {
    pub fn hold(&mut self, held: impl IntoIterator<Item = (&'e str, String)>) {
        self.held.extend(held);
        self.moving.retain(|urn| !self.held.contains_key(urn));
    }
}

pub fn choose<'e>(
    schema: Schema,
    entries: &'e [Entry],
    sources: &Sources,
    selection: &Selection,
) -> Result<Choice<'e>> {
    let types: Vec<_> = selection.types.iter().map(|token| named(schema, token)).collect::<Result<_>>()?;
    let urns: HashSet<_> = selection.urns.iter().map(|urn| find(urn, entries)).collect::<Result<_>>()?;
    let everything = types.is_empty() && urns.is_empty();

    let (mut choice, mut held) = (Choice::default(), Vec::new());
    for entry in entries.iter().filter(|entry| !has_moved(entry, sources)) {
        let urn = entry.urn.as_str();
        match schema.successor(&entry.urn.token) {
            Some((successor, declared)) if everything || types.contains(&successor) || urns.contains(urn) => {
                choice.moving.insert(urn);
                held.extend(obstacle(schema, entry, declared, sources).map(|reason| (urn, reason)));
            }
            None if urns.contains(urn) => held.push((urn, "steady has no such type".into())),
            _ => {}
        }
    }
    choice.hold(held);
    Ok(choice)
}

pub fn has_moved(entry: &Entry, sources: &Sources) -> bool {
    sources.get(&entry.provider).is_some_and(|source| source.is_steady)
}

/// steady's token for a type that the user named by either token.
fn named(schema: Schema, token: &str) -> Result<&'static str> {
    let is_meant = |known: &str| known.eq_ignore_ascii_case(token.trim());
    let found = schema.successions().find(|(incumbent, own)| is_meant(incumbent) || is_meant(own));
    found.map(|(_, own)| own).ok_or_else(|| {
        let known: String = schema.successions().map(|(known, _)| format!("\n    {known}")).collect();
        Error::permanent(format!("steady cannot take over the type `{token}`. It can take over:{known}"))
    })
}

fn find<'e>(text: &str, entries: &'e [Entry]) -> Result<&'e str> {
    let urn: Urn = text.trim().parse()?;
    entries.iter().find(|entry| entry.urn == urn).map(|entry| entry.urn.as_str()).ok_or_else(|| {
        Error::permanent(format!("the export has no resource {urn}"))
            .advise("`pulumi stack --show-urns` lists them.")
    })
}

fn obstacle(schema: Schema, entry: &Entry, declared: &Resource, sources: &Sources) -> Option<String> {
    if let Some(field) = entry.defined_elsewhere {
        return Some(format!("it has `{field}`, so the program does not define it"));
    }
    let package = package_of(&entry.urn.token);
    let Some(source) = sources.get(&entry.provider).filter(|source| source.package == package) else {
        return Some(format!("the export does not have its {package} provider"));
    };
    if let Some(problem) = &source.problem {
        return Some(format!("steady cannot use its provider's settings: {problem}"));
    }
    let Some(mut inputs) = entry.inputs.as_ref()?.read::<Map<String, Json>>() else {
        return Some("its inputs are unreadable".into());
    };
    // pulumi-aws copies its output `tagsAll` into the inputs.
    inputs.retain(|name, _| {
        declared.input_properties.contains_key(name) || !declared.properties.contains_key(name)
    });
    let lacking = Lacking(schema).members(&declared.input_properties, &inputs, &Path::default());
    let lacking: Vec<_> = lacking.iter().map(|path| format!("`{path}`")).collect();
    (!lacking.is_empty()).then(|| format!("steady has no input {}", lacking.join(", no ")))
}

/// Finds the inputs that a program set and steady does not declare.
struct Lacking(Schema);

impl Lacking {
    fn members(&self, declared: &Declarations, given: &Map<String, Json>, at: &Path) -> Vec<Path> {
        let defaulted = given.get(GENERATED).and_then(Json::as_array).map(Vec::as_slice).unwrap_or_default();
        let member = |(name, value): (&String, &Json)| match declared.get(name) {
            Some(property) => self.inside(&property.ty, value, &at.key(name)),
            None if name.starts_with(INTERNAL_PREFIX) || is_empty(value) => Vec::new(),
            None if defaulted.iter().any(|listed| listed == name) => Vec::new(),
            None => vec![at.key(name)],
        };
        given.iter().flat_map(member).collect()
    }

    fn inside(&self, ty: &Type, value: &Json, at: &Path) -> Vec<Path> {
        match (self.0.package.shape(ty), value) {
            // A secret, which is encrypted in most exports.
            (_, Json::Object(members)) if members.contains_key(SIGNATURE) => Vec::new(),
            (Shape::Object(_, named), Json::Object(members)) => self.members(&named.properties, members, at),
            (Shape::Map(item), Json::Object(entries)) => {
                entries.iter().flat_map(|(key, entry)| self.inside(item, entry, &at.key(key))).collect()
            }
            (Shape::List(item), Json::Array(items)) => items
                .iter()
                .enumerate()
                .flat_map(|(i, entry)| self.inside(item, entry, &at.index(i)))
                .collect(),
            _ => Vec::new(),
        }
    }
}

/// What an import or a refresh writes for an input that nobody set. `false` may be a choice.
fn is_empty(value: &Json) -> bool {
    value.is_null()
        || value == ""
        || value.as_array().is_some_and(Vec::is_empty)
        || value.as_object().is_some_and(Map::is_empty)
}
