//! Whether programs written against the last release still work.
//!
//! A record has a heading for each resource, function and type, and under it one indented line for
//! each thing that a program can rely on: `input name: type`, with `required` or `always` after it.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use steady_schema::SchemaError;

use crate::Result;
use crate::model::{Field, Sdk, Ty};

const HEADER: &str = "# What programs can rely on, as of release";

/// The detail of each fact, by heading and fact.
type Surface = IndexMap<String, Facts>;
type Facts = IndexMap<String, String>;

pub fn record(sdk: &Sdk) -> String {
    let mut text = format!("{HEADER} {}. Written by `steady-sdk-gen record`.\n", sdk.version);
    for (heading, facts) in surface(sdk) {
        text += &format!("{heading}\n");
        text.extend(facts.iter().map(|(fact, detail)| format!("  {fact}: {detail}\n")));
    }
    text
}

pub fn is_record(text: &str) -> bool {
    text.trim_start_matches('\u{feff}').starts_with(HEADER)
}

/// One sentence for each way in which `sdk` breaks the release in `record`.
pub fn breaks(record: &str, sdk: &Sdk) -> Result<Vec<String>> {
    let current = surface(sdk);
    let mut found = Vec::new();
    for (heading, before) in parse(record)? {
        let Some(now) = current.get(&heading) else {
            found.push(format!("{heading} was removed"));
            continue;
        };
        let removed = before.keys().filter(|fact| !now.contains_key(*fact));
        found.extend(removed.map(|fact| format!("{heading}: {fact} was removed")));
        for (fact, detail) in now {
            let problem = compare(fact, before.get(fact).map(String::as_str), detail);
            found.extend(problem.map(|problem| format!("{heading}: {fact} {problem}")));
        }
    }
    Ok(found)
}

fn compare(fact: &str, before: Option<&str>, now: &str) -> Option<String> {
    let flagged = |detail, flag| str::strip_suffix(detail, flag).map_or((detail, false), |ty| (ty, true));
    let changed = |before: &str, now: &str| format!("changed from {before} to {now}");
    if fact.starts_with("input ") {
        let (now, required) = flagged(now, " required");
        let Some((before, was_required)) = before.map(|before| flagged(before, " required")) else {
            return required.then(|| "is new and required".into());
        };
        if !before.split(" | ").all(|old| now.split(" | ").any(|new| new == old)) {
            return Some(changed(before, now));
        }
        return (required && !was_required).then(|| "is now required".into());
    }
    let ((before, was_always), (now, always)) = (flagged(before?, " always"), flagged(now, " always"));
    if before != now {
        return Some(changed(before, now));
    }
    (was_always && !always).then(|| "is no longer always present".into())
}

fn parse(record: &str) -> Result<Surface> {
    if !is_record(record) {
        return Err(SchemaError::new("line 1", "this is not a record of a release"));
    }
    let mut surface = Surface::new();
    for (index, line) in record.lines().enumerate().skip(1).filter(|(_, line)| !line.trim().is_empty()) {
        if !line.starts_with(char::is_whitespace) {
            surface.entry(line.trim().into()).or_default();
            continue;
        }
        let Some(((_, facts), (fact, detail))) = surface.last_mut().zip(line.trim().split_once(": ")) else {
            return Err(SchemaError::new(
                format!("line {}", index + 1),
                "expected `fact: detail` under a heading",
            ));
        };
        facts.insert(fact.into(), detail.into());
    }
    Ok(surface)
}

fn surface(sdk: &Sdk) -> Surface {
    let names = [("python", &sdk.python_package), ("nodejs", &sdk.node_package)];
    let names = names.map(|(language, name)| (format!("name in {language}"), name.clone()));
    let mut surface = Surface::from([(format!("package {}", sdk.name), Facts::from(names))]);
    for module in &sdk.modules {
        for it in &module.resources {
            let aliases = it.aliases.iter().map(|alias| (format!("alias {alias}"), "type".into()));
            let facts = aliases.chain(inputs(&it.inputs)).chain(outputs(&it.outputs));
            surface.insert(format!("resource {}", it.member.token), facts.collect());
        }
        for it in &module.functions {
            let facts = inputs(&it.inputs).chain(outputs(&it.outputs));
            surface.insert(format!("function {}", it.member.token), facts.collect());
        }
        for it in module.objects.iter().filter(|object| object.in_inputs) {
            surface.insert(format!("input type {}", it.member.token), inputs(&it.fields).collect());
        }
        for it in module.objects.iter().filter(|object| object.in_outputs) {
            surface.insert(format!("output type {}", it.member.token), outputs(&it.fields).collect());
        }
        for it in &module.enums {
            let name = |name: &str| name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            let values = it
                .values
                .iter()
                .map(|value| (format!("value {}", name(&value.name)), value.value.to_string()));
            surface.insert(format!("enum {}", it.member.token), values.collect());
        }
    }
    surface
}

fn inputs(fields: &[Field]) -> impl Iterator<Item = (String, String)> {
    fields.iter().flat_map(|field| {
        let mut types = alternatives(&field.ty, false);
        types.extend(field.accepts.iter().flat_map(|accepts| accepts.resources.clone()));
        let input = (format!("input {}", field.name), detail(types, field.required, " required"));
        let default =
            field.default.as_ref().map(|value| (format!("default of {}", field.name), value.to_string()));
        [input].into_iter().chain(default)
    })
}

fn outputs(fields: &[Field]) -> impl Iterator<Item = (String, String)> {
    let typed = |field: &Field| detail(alternatives(&field.ty, true), field.required, " always");
    fields.iter().map(move |field| (format!("output {}", field.name), typed(field)))
}

fn detail(types: BTreeSet<String>, is_set: bool, flag: &str) -> String {
    types.into_iter().collect::<Vec<_>>().join(" | ") + if is_set { flag } else { "" }
}

/// The type with its unions moved to the outside, so that a wider type is a superset.
fn alternatives(ty: &Ty, is_output: bool) -> BTreeSet<String> {
    let each =
        |wrapper, item| alternatives(item, is_output).into_iter().map(move |it| format!("{wrapper}<{it}>"));
    match ty {
        Ty::List(item) => each("list", item).collect(),
        Ty::Map(item) => each("map", item).collect(),
        // To a program that reads it, a string that may be an enum's value is a string.
        Ty::Union(members) if is_output && ty.is_text() && members.contains(&Ty::String) => {
            alternatives(&Ty::String, is_output)
        }
        Ty::Union(members) => members.iter().flat_map(|member| alternatives(member, is_output)).collect(),
        Ty::Object(name) | Ty::Enum(name, _) => [crate::render::path_in(&name.module, &name.name)].into(),
        Ty::Resource(_) => BTreeSet::new(),
        simple => [format!("{simple:?}").to_lowercase()].into(),
    }
}
