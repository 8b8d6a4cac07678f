//! How names, types and prose are written in TypeScript.

use std::collections::BTreeSet;

use minijinja::Environment;
use minijinja::value::Serde;
use serde::Deserialize;

use crate::model::{Field, Name, Sdk, Ty};
use crate::render::{enum_member, lower_first, upper_first, wrap};

const RESERVED: &str = "arguments await break case catch class const continue debugger default delete do else \
    enum eval export exports extends false finally for function if implements import in instanceof interface let \
    new null package private protected public require return static super switch this throw true try typeof var \
    void while with yield";

pub fn install(engine: &mut Environment, sdk: &Sdk) {
    let objects =
        sdk.modules.iter().flat_map(|module| module.objects.iter().map(|it| module.name_of(&it.member)));
    let with_defaults: BTreeSet<Name> = objects.filter(|name| sdk.has_defaults(name)).collect();
    engine.add_filter("defaults", move |ty: Serde<Ty>| match &ty.0 {
        Ty::Object(name) if with_defaults.contains(name) => {
            Some(format!("inputs.{}{}ArgsProvideDefaults", namespace(name), lower_first(&name.name)))
        }
        _ => None,
    });
    engine.add_filter("type", |field: Serde<Field>, role: Serde<Role>| of_field(&field.0, role.0));
    engine.add_filter("primitive", |ty: Serde<Ty>| ty.0.primitive().map(|found| bare(found, Role::Output)));
    engine.add_filter("class", upper_first);
    engine.add_filter("camel", lower_first);
    engine.add_filter("member", member_name);
    engine.add_filter("comment", comment);
    engine.add_test("reserved", is_reserved);
}

pub fn is_reserved(name: &str) -> bool {
    RESERVED.split(' ').any(|word| word == name)
}

pub fn member_name(name: &str, owner: &str) -> String {
    enum_member(&upper_first(name), &upper_first(owner))
}

/// A doc comment whose lines after the first are indented by `indent` spaces.
fn comment(text: &str, indent: usize) -> String {
    let margin = " ".repeat(indent);
    // The compiler drops the declaration of anything whose comment says `@internal`.
    match wrap(&text.replace("*/", r"*\/").replace("@internal", "&#64;internal"), 93 - indent).as_slice() {
        [line] => format!("/** {line} */"),
        lines => format!("/**\n{margin} * {}\n{margin} */", lines.join(&format!("\n{margin} * "))),
    }
}

/// Where a type stands.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Role {
    /// What a program may pass.
    Argument,
    /// What it may pass to a function's plain form.
    Plain,
    Output,
    /// The same, where the property is there even if its value is not.
    Property,
}

fn of_field(field: &Field, role: Role) -> String {
    let ty = bare(&field.ty, role);
    match role {
        Role::Argument if field.plain => ty,
        Role::Argument | Role::Property if !field.required && field.ty != Ty::Any => {
            input(format!("{ty} | undefined"), role)
        }
        _ => input(ty, role),
    }
}

fn bare(ty: &Ty, role: Role) -> String {
    match ty {
        Ty::String => "string".into(),
        Ty::Integer | Ty::Number => "number".into(),
        Ty::Boolean => "boolean".into(),
        Ty::List(item) if role != Role::Argument && matches!(**item, Ty::Union(_) | Ty::Asset) => {
            format!("({})[]", bare(item, role))
        }
        Ty::List(item) => format!("{}[]", input(bare(item, role), role)),
        Ty::Map(item) => format!("{{ [key: string]: {} }}", input(bare(item, role), role)),
        Ty::Object(name) => {
            let (side, suffix) = match role {
                Role::Argument => ("inputs", "Args"),
                Role::Plain => ("inputs", ""),
                Role::Output | Role::Property => ("outputs", ""),
            };
            format!("{side}.{}{}{suffix}", namespace(name), upper_first(&name.name))
        }
        Ty::Enum(name, _) => format!("enums.{}{}", namespace(name), upper_first(&name.name)),
        Ty::Union(members) => members.iter().map(|member| bare(member, role)).collect::<Vec<_>>().join(" | "),
        Ty::Resource(output) => format!("utilities.ResourceWith<\"{output}\">"),
        Ty::Any => "any".into(),
        Ty::Asset => "pulumi.asset.Asset | pulumi.asset.Archive".into(),
        Ty::Archive => "pulumi.asset.Archive".into(),
    }
}

fn input(ty: String, role: Role) -> String {
    if role == Role::Argument && ty != "any" { format!("pulumi.Input<{ty}>") } else { ty }
}

fn namespace(name: &Name) -> String {
    name.module.iter().map(|module| format!("{module}.")).collect()
}
