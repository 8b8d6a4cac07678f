//! How names, types, values and prose are written in Python.

use minijinja::Environment;
use minijinja::value::Serde;
use serde::Deserialize;
use serde_json::Value;

use crate::model::{Field, Name, Sdk, Ty};
use crate::render::{enum_member, json, upper_first, wrap};

/// Python's keywords, and two of Python 2's that Pulumi's generator still avoids.
const KEYWORDS: &str = "and as assert async await break class continue def del elif else except exec finally \
    for from global if import in is lambda nonlocal not or pass print raise return try while with yield";

pub fn install(engine: &mut Environment, sdk: &Sdk) {
    let root = format!("_{}", sdk.name.replace('-', "_"));
    engine.add_global("root", root.clone());
    let types = Types { root };
    let named = types.clone();
    engine.add_filter("type", move |field: Serde<Field>, role: Serde<Role>| types.of_field(&field.0, role.0));
    engine.add_filter("nested", move |field: Serde<Field>| {
        minijinja::Value::from(Serde(named.nested_object(&field.0.ty)))
    });
    engine.add_filter("snake", snake);
    engine.add_filter("class", upper_first);
    engine.add_filter("member", member_name);
    engine.add_filter("parameter", parameter);
    engine.add_filter("docstring", docstring);
    engine.add_filter("literal", |value: Serde<Value>| literal(&value.0));
    engine.add_filter("builtin", |ty: Serde<Ty>| ty.0.primitive().map(builtin));
}

/// Snake case by Pulumi's rules, which keep `ipv6`, `SHA256` and `podIPs` in one word each.
pub fn snake(name: &str) -> String {
    let chars: Vec<char> = name.chars().collect();
    let mut result = String::new();
    for (index, c) in chars.iter().enumerate() {
        if let Some(before) = index.checked_sub(1).map(|before| chars[before]) {
            let next = chars.get(index + 1);
            let word_follows =
                next.is_some_and(|c| !c.is_ascii_uppercase() && !c.is_ascii_digit() && *c != 's');
            if c.is_ascii_uppercase() && (!before.is_ascii_uppercase() || word_follows) {
                result.push('_');
            }
        }
        result.push(c.to_ascii_lowercase());
    }
    if KEYWORDS.split(' ').any(|keyword| keyword == result) {
        result.push('_');
    }
    result
}

/// The name of a keyword argument beside a call's own `resource_name` and `opts`.
pub fn parameter(name: &str) -> String {
    let name = snake(name);
    if name == "resource_name" || name == "opts" { name + "_" } else { name }
}

pub fn member_name(name: &str, owner: &str) -> String {
    enum_member(&snake(name), &snake(owner)).to_ascii_uppercase()
}

pub fn literal(value: &Value) -> String {
    match value {
        Value::Null => "None".into(),
        Value::Bool(true) => "True".into(),
        Value::Bool(false) => "False".into(),
        other => json(other),
    }
}

/// A docstring whose lines after the first are indented by `indent` spaces.
fn docstring(text: &str, indent: usize) -> String {
    let lines = wrap(&text.replace('\\', r"\\").replace(r#""""#, r#"\"\""#), 94 - indent);
    let margin = " ".repeat(indent);
    match lines.as_slice() {
        [line] if !line.ends_with('"') => format!(r#""""{line}""""#),
        _ => format!("\"\"\"\n{margin}{}\n{margin}\"\"\"", lines.join(&format!("\n{margin}"))),
    }
}

fn builtin(primitive: &Ty) -> &'static str {
    match primitive {
        Ty::Integer => "int",
        Ty::Number => "float",
        Ty::Boolean => "bool",
        _ => "str",
    }
}

/// Where an annotation stands.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Role {
    /// What a program may pass.
    Argument,
    /// What it may pass to a function's plain form.
    Plain,
    /// A getter of an args class. The runtime reads it to translate the keys of a dict, and
    /// understands only the args class there.
    Stored,
    Output,
}

#[derive(Clone)]
struct Types {
    /// What generated files call the package, through which they name every type.
    root: String,
}

impl Types {
    fn of_field(&self, field: &Field, role: Role) -> String {
        let inner = self.bare(&field.ty, role);
        let optional =
            |ty: String| if field.required || ty == "Any" { ty } else { format!("Optional[{ty}]") };
        match role {
            _ if field.plain => optional(inner),
            Role::Argument => input(optional(inner), role),
            _ => optional(input(inner, role)),
        }
    }

    fn bare(&self, ty: &Ty, role: Role) -> String {
        match ty {
            Ty::String | Ty::Integer | Ty::Number | Ty::Boolean => format!("_builtins.{}", builtin(ty)),
            Ty::List(item) => format!("Sequence[{}]", input(self.bare(item, role), role)),
            Ty::Map(item) => format!("Mapping[_builtins.str, {}]", input(self.bare(item, role), role)),
            Ty::Enum(name, _) => self.qualified(name, ""),
            Ty::Object(name) => match role {
                Role::Output => self.qualified(name, "outputs."),
                Role::Stored => self.qualified(name, "") + "Args",
                Role::Argument | Role::Plain => {
                    format!("Union[{0}Args, {0}ArgsDict]", self.qualified(name, ""))
                }
            },
            Ty::Union(members) => self.union(ty, members, role),
            Ty::Resource(_) => "pulumi.CustomResource".into(),
            Ty::Any => "Any".into(),
            Ty::Asset => "Union[pulumi.Asset, pulumi.Archive]".into(),
            Ty::Archive => "pulumi.Archive".into(),
        }
    }

    fn union(&self, ty: &Ty, members: &[Ty], role: Role) -> String {
        // The runtime fails on a list whose declared type is a union.
        let has_list = members.iter().any(|member| matches!(member, Ty::List(_)));
        match ty.primitive() {
            Some(primitive) if role == Role::Output => self.bare(primitive, role),
            _ if has_list && matches!(role, Role::Stored | Role::Output) => "Any".into(),
            _ => {
                let members: Vec<_> = members.iter().map(|member| self.bare(member, role)).collect();
                format!("Union[{}]", members.join(", "))
            }
        }
    }

    fn qualified(&self, name: &Name, namespace: &str) -> String {
        let modules: String = name.module.iter().map(|module| snake(module) + ".").collect();
        format!("{}.{modules}{namespace}{}", self.root, upper_first(&name.name))
    }

    /// The args class at the bottom of any lists and maps, and how many of those there are.
    fn nested_object(&self, ty: &Ty) -> Option<(String, usize)> {
        match ty {
            Ty::Object(_) => Some((self.bare(ty, Role::Stored), 0)),
            Ty::List(item) | Ty::Map(item) => {
                self.nested_object(item).map(|(class, depth)| (class, depth + 1))
            }
            _ => None,
        }
    }
}

fn input(ty: String, role: Role) -> String {
    match role {
        Role::Argument | Role::Stored if ty != "Any" => format!("pulumi.Input[{ty}]"),
        _ => ty,
    }
}
