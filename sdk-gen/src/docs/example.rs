//! Checks the example inputs of a resource or function against their types, and writes them as a
//! program in each language.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::{Map, Value};
use steady_schema::{Manual, SchemaError};

use crate::Result;
use crate::model::{Field, Member, Module, Name, Sdk, Ty, fits, is_identifier};
use crate::python::syntax::{literal, member_name, parameter, snake};
use crate::render::{json, lower_first, upper_first};

/// A nested value that is longer than this gets a line for each entry.
const ONE_LINE: usize = 60;

#[derive(Serialize)]
pub struct Code {
    python: String,
    typescript: String,
}

/// A value with what its type says about how to write it.
enum Sample {
    Scalar(Value),
    /// An enum, the member's name, and its value.
    Member(Name, String, Value),
    List(Vec<Sample>),
    Map(Entries),
    Object(Entries),
}

type Entries = Vec<(String, Sample)>;

pub struct Example<'a> {
    sdk: &'a Sdk,
    target: Name,
    inputs: Entries,
}

impl<'a> Example<'a> {
    /// None if the schema gives no example and one without inputs would not run.
    pub fn new(
        sdk: &'a Sdk,
        module: &Module,
        member: &Member,
        inputs: &[Field],
        manual: &Manual,
    ) -> Result<Option<Self>> {
        if manual.example.is_empty() && inputs.iter().any(|input| input.required) {
            return Ok(None);
        }
        let inputs =
            object(sdk, inputs, &manual.example, &format!("{}.language.steady.example", member.origin))?;
        Ok(Some(Self { sdk, target: module.name_of(member), inputs }))
    }

    pub fn of_resource(self) -> Code {
        let class = upper_first(&self.target.name);
        let (imports, path) = self.typescript_head();
        let inputs = self.typescript_inputs();
        Code {
            python: self.python("example", &class, Some(r#""example""#)),
            typescript: format!("{imports}\n\nconst example = new {path}.{class}(\"example\", {inputs});"),
        }
    }

    pub fn of_function(self) -> Code {
        let name = lower_first(&self.target.name);
        let (imports, path) = self.typescript_head();
        let inputs = if self.inputs.is_empty() { String::new() } else { self.typescript_inputs() };
        Code {
            python: self.python("result", &format!("{}_output", snake(&name)), None),
            typescript: format!("{imports}\n\nconst result = {path}.{name}Output({inputs});"),
        }
    }

    fn python(&self, variable: &str, callee: &str, first: Option<&str>) -> String {
        let mut imports = BTreeSet::new();
        let callee = python_path(&self.target.module, callee, &mut imports);
        let keywords =
            self.inputs.iter().map(|(name, it)| format!("{}={}", parameter(name), python(it, &mut imports)));
        let arguments = enclose("(", first.map(String::from).into_iter().chain(keywords), ")", 0);
        let imports = imports.into_iter().collect::<Vec<_>>().join(", ");
        format!("from {} import {imports}\n\n{variable} = {callee}{arguments}", self.sdk.python_package)
    }

    /// The import, and the path of the target's module.
    fn typescript_head(&self) -> (String, String) {
        let root = self.sdk.name.replace('-', "_");
        let (imported, path) = match self.target.module.first() {
            Some(top) => (format!("{{ {top} }}"), self.target.module.join(".")),
            None => (format!("* as {root}"), root),
        };
        (format!("import {imported} from \"{}\";", self.sdk.node_package), path)
    }

    fn typescript_inputs(&self) -> String {
        typescript_entries(&self.inputs, 0)
    }
}

fn object(sdk: &Sdk, fields: &[Field], given: &Map<String, Value>, path: &str) -> Result<Entries> {
    if let Some(missing) = fields.iter().find(|field| field.required && !given.contains_key(&field.name)) {
        return Err(SchemaError::new(path, format!("the required `{}` is missing", missing.name)));
    }
    let entry = |(name, value): (&String, &Value)| {
        let path = format!("{path}.{name}");
        let field = fields.iter().find(|field| field.name == *name);
        let field = field.ok_or_else(|| SchemaError::new(&path, "there is no such property"))?;
        Ok((name.clone(), sample(sdk, &field.ty, value, &path)?))
    };
    given.iter().map(entry).collect()
}

fn sample(sdk: &Sdk, ty: &Ty, value: &Value, path: &str) -> Result<Sample> {
    let mismatch = || SchemaError::new(path, format!("{value} is not of the property's type"));
    match (ty, value) {
        (Ty::Union(members), _) => {
            members.iter().find_map(|member| sample(sdk, member, value, path).ok()).ok_or_else(mismatch)
        }
        (Ty::Enum(name, _), _) => {
            let member =
                sdk.enumeration(name).and_then(|found| found.values.iter().find(|it| it.value == *value));
            Ok(Sample::Member(name.clone(), member.ok_or_else(mismatch)?.name.clone(), value.clone()))
        }
        (Ty::Object(name), Value::Object(given)) => {
            object(sdk, &sdk.object(name).ok_or_else(mismatch)?.fields, given, path).map(Sample::Object)
        }
        (Ty::List(_) | Ty::Any, Value::Array(items)) => {
            let each = |(index, item)| sample(sdk, element(ty), item, &format!("{path}[{index}]"));
            items.iter().enumerate().map(each).collect::<Result<_>>().map(Sample::List)
        }
        (Ty::Map(_) | Ty::Any, Value::Object(given)) => {
            let each = |(key, item): (&String, _)| {
                Ok((key.clone(), sample(sdk, element(ty), item, &format!("{path}.{key}"))?))
            };
            given.iter().map(each).collect::<Result<_>>().map(Sample::Map)
        }
        _ if *ty == Ty::Any || fits(value, ty) => Ok(Sample::Scalar(value.clone())),
        _ => Err(mismatch()),
    }
}

fn element(container: &Ty) -> &Ty {
    match container {
        Ty::List(item) | Ty::Map(item) => item,
        any => any,
    }
}

fn python(sample: &Sample, imports: &mut BTreeSet<String>) -> String {
    match sample {
        // As Python's formatters would have it, and JSON reads better without escapes.
        Sample::Scalar(text @ Value::String(it)) if it.contains('"') && !it.contains(['\'', '\\']) => {
            let escaped = literal(text).replace("\\\"", "\"");
            format!("'{}'", &escaped[1..escaped.len() - 1])
        }
        Sample::Scalar(value) => literal(value),
        Sample::Member(of, member, _) => {
            let class = python_path(&of.module, &upper_first(&of.name), imports);
            format!("{class}.{}", member_name(member, &of.name))
        }
        Sample::List(items) => enclose("[", items.iter().map(|item| python(item, imports)), "]", ONE_LINE),
        Sample::Map(entries) | Sample::Object(entries) => {
            let key =
                |key: &String| if matches!(sample, Sample::Object(_)) { snake(key) } else { key.clone() };
            let entry = |(name, item): &(String, Sample)| {
                format!("{}: {}", json(&key(name).into()), python(item, imports))
            };
            enclose("{", entries.iter().map(entry), "}", ONE_LINE)
        }
    }
}

/// The dotted name of a module's member, whose first part is added to `imports`.
fn python_path(module: &[String], member: &str, imports: &mut BTreeSet<String>) -> String {
    let parts: Vec<_> = module.iter().map(|part| snake(part)).chain([member.into()]).collect();
    imports.extend(parts.first().cloned());
    parts.join(".")
}

fn typescript(sample: &Sample) -> String {
    match sample {
        Sample::Scalar(value) | Sample::Member(_, _, value) => json(value),
        Sample::List(items) => enclose("[", items.iter().map(typescript), "]", ONE_LINE),
        Sample::Map(entries) | Sample::Object(entries) => typescript_entries(entries, ONE_LINE),
    }
}

fn typescript_entries(entries: &Entries, one_line: usize) -> String {
    let key = |key: &String| if is_identifier(key) { key.clone() } else { json(&key.as_str().into()) };
    enclose(
        "{ ",
        entries.iter().map(|(name, item)| format!("{}: {}", key(name), typescript(item))),
        " }",
        one_line,
    )
}

fn enclose(open: &str, items: impl Iterator<Item = String>, close: &str, one_line: usize) -> String {
    let items: Vec<_> = items.collect();
    let joined = items.join(", ");
    if items.is_empty() {
        return format!("{}{}", open.trim(), close.trim());
    }
    if joined.len() <= one_line && !joined.contains('\n') {
        return format!("{open}{joined}{close}");
    }
    let lines: String = items.iter().map(|item| format!("    {},\n", item.replace('\n', "\n    "))).collect();
    format!("{}\n{lines}{}", open.trim(), close.trim())
}
