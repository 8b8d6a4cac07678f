//! How types, prose and code are written in Markdown.

use minijinja::Environment;
use minijinja::value::Serde;

use crate::model::Ty;
use crate::python::syntax::snake;
use crate::render::wrap;

pub fn install(engine: &mut Environment) {
    engine.add_filter("type", |ty: Serde<Ty>| describe(&ty.0));
    engine.add_filter("snake", snake);
    engine.add_filter("prose", |text: &str| wrap(text, 100).join("\n"));
    engine.add_filter("cell", |text: &str| one_line(text).replace('|', r"\|"));
    engine.add_filter("summary", summary);
    engine.add_filter("code", code);
    engine.add_filter("fenced", fenced);
}

fn describe(ty: &Ty) -> String {
    match ty {
        Ty::List(item) => format!("list of {}", describe(item)),
        Ty::Map(item) => format!("map of {}", describe(item)),
        Ty::Object(name) | Ty::Enum(name, _) => format!("[{}](#{})", name.name, name.name.to_lowercase()),
        Ty::Union(members) => match members.as_slice() {
            // The string is there so that an enum's values can be written out.
            [Ty::String, only @ Ty::Enum(..)] => describe(only),
            _ => members.iter().map(describe).collect::<Vec<_>>().join(" or "),
        },
        Ty::Resource(_) => "resource".into(),
        Ty::String => "string".into(),
        Ty::Integer => "integer".into(),
        Ty::Number => "number".into(),
        Ty::Boolean => "boolean".into(),
        Ty::Any => "any value".into(),
        Ty::Asset => "asset".into(),
        Ty::Archive => "archive".into(),
    }
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The first sentence.
fn summary(text: &str) -> String {
    let text = one_line(text);
    text.split_once(". ").map_or_else(|| text.clone(), |(first, _)| format!("{first}."))
}

/// More backticks than `text` has in a row.
fn delimiter(text: &str, at_least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}

fn code(text: &str) -> String {
    let (ticks, space) = (delimiter(text, 1), if text.contains('`') { " " } else { "" });
    format!("{ticks}{space}{text}{space}{ticks}")
}

fn fenced(text: &str, language: &str) -> String {
    let fence = delimiter(text, 3);
    format!("{fence}{language}\n{text}\n{fence}")
}
