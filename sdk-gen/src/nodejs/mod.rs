//! The TypeScript package.

pub(crate) mod syntax;

use minijinja::value::Serde;
use minijinja::{Value, context};
use steady_schema::SchemaError;

use self::syntax::{is_reserved, member_name};
use crate::model::{Module, Sdk};
use crate::render::{Names, Renderer, lower_first, path_in, templates, upper_first};
use crate::{Files, Result};

const TEMPLATES: &[(&str, &str)] = templates!("nodejs":
    "README.md", "package.json", "tsconfig.json", "config.ts", "enums.d.ts", "enums.js", "function.ts",
    "index.d.ts", "index.js", "input.ts", "output.ts", "parts.ts", "references.ts", "resource.ts",
    "types.d.ts", "types.js", "uncopied.ts", "utilities.ts",
);

/// Names that generated files import, or rely on, beside those from the schema.
const IN_SCOPE: &[&str] = &["Promise", "enums", "inputs", "outputs", "pulumi", "uncopied", "utilities"];

pub fn generate(sdk: &Sdk) -> Result<Files> {
    let mut out = Renderer::new(sdk, TEMPLATES)?;
    syntax::install(&mut out.engine, sdk);
    let shared = [
        ("README.md", "README.md"),
        ("package.json", "package.json"),
        ("tsconfig.json", "tsconfig.json"),
        ("src/config/index.ts", "config.ts"),
        ("src/references.ts", "references.ts"),
        ("src/types/index.d.ts", "types.d.ts"),
        ("src/types/index.js", "types.js"),
        ("src/types/input.ts", "input.ts"),
        ("src/types/output.ts", "output.ts"),
        ("src/uncopied.ts", "uncopied.ts"),
        ("src/utilities.ts", "utilities.ts"),
    ];
    for (path, template) in shared {
        out.add(path.into(), "the package", template, context! {})?;
    }
    if let Some(setting) =
        sdk.settings.iter().find(|it| is_reserved(&it.name) || IN_SCOPE.contains(&&*it.name))
    {
        return Err(SchemaError::new(&setting.origin, "this cannot name a setting in TypeScript"));
    }
    for module in &sdk.modules {
        check_names(module)?;
        add_module(&mut out, module)?;
    }
    Ok(out.finish())
}

fn add_module(out: &mut Renderer, module: &Module) -> Result<()> {
    let here = format!("the module {}", module.token);
    let root = if module.path.is_empty() { "./".into() } else { "../".repeat(module.path.len()) };
    let mut add = |folder: &str, file: &str, origin: &str, template: &str, item: Value| {
        let suffix = template.split_once('.').map_or("", |(_, suffix)| suffix);
        let path = format!("{folder}/{}.{suffix}", path_in(&module.path, &lower_first(file)));
        out.add(path, origin, template, context! { module => Serde(module), root => root.clone(), item })
    };
    for suffix in ["d.ts", "js"] {
        add("src", "index", &here, &format!("index.{suffix}"), ().into())?;
        add("src/types/enums", "index", &here, &format!("enums.{suffix}"), ().into())?;
    }
    for resource in &module.resources {
        add("src", &resource.member.name, &resource.member.origin, "resource.ts", Serde(resource).into())?;
    }
    for function in &module.functions {
        add("src", &function.member.name, &function.member.origin, "function.ts", Serde(function).into())?;
    }
    Ok(())
}

fn check_names(module: &Module) -> Result<()> {
    let here = format!("the module {}", module.token);
    let mut exported = Names::reserving(IN_SCOPE);
    // A file hides a folder of the same name.
    let taken: &[&str] = if module.path.is_empty() { &["config", "references", "types"] } else { &[] };
    let mut files = Names::reserving(taken);
    files.claim("index".into(), "the generated code")?;
    for child in &module.children {
        if is_reserved(child) {
            return Err(SchemaError::new(&here, format!("`{child}` cannot name a module in TypeScript")));
        }
        exported.claim(child.clone(), &here)?;
        files.claim(child.to_lowercase(), &here)?;
    }
    let resources = module.resources.iter().map(|it| (&it.member, &["", "Args"][..]));
    let functions = module.functions.iter().map(|it| (&it.member, &["Args", "OutputArgs", "Result"][..]));
    for (member, suffixes) in resources.chain(functions) {
        files.claim(member.name.to_lowercase(), &member.origin)?;
        for suffix in suffixes {
            exported.claim(upper_first(&member.name) + suffix, &member.origin)?;
        }
    }
    for resource in module.resources.iter().filter(|resource| !resource.state.is_empty()) {
        // The interface can share its name with an enum's constant.
        let state = upper_first(&resource.member.name) + "State";
        if !module.enums.iter().any(|item| upper_first(&item.member.name) == state) {
            exported.claim(state, &resource.member.origin)?;
        }
    }
    for function in &module.functions {
        for suffix in ["", "Output"] {
            exported.claim(lower_first(&function.member.name) + suffix, &function.member.origin)?;
        }
    }
    for item in &module.enums {
        exported.claim(upper_first(&item.member.name), &item.member.origin)?;
        let mut members = Names::default();
        for value in &item.values {
            members.claim(member_name(&value.name, &item.member.name), &item.member.origin)?;
        }
    }
    let mut interfaces = Names::default();
    for object in &module.objects {
        for suffix in ["", "Args"] {
            interfaces.claim(upper_first(&object.member.name) + suffix, &object.member.origin)?;
        }
    }
    Ok(())
}
