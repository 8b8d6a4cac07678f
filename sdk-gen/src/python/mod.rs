//! The Python package.

pub(crate) mod syntax;

use minijinja::context;
use minijinja::value::Serde;
use serde::Serialize;

use self::syntax::{member_name, snake};
use crate::model::{Field, Module, Sdk};
use crate::render::{Names, Renderer, path_in, templates, upper_first};
use crate::{Files, Result};

const TEMPLATES: &[(&str, &str)] = templates!("python":
    "README.md", "pyproject.toml", "pulumi-plugin.json", "py.typed", "__init__.py", "_enums.py", "_inputs.py",
    "_uncopied.py", "_utilities.py", "config.py", "function.py", "outputs.py", "parts.py", "resource.py",
);

/// What generated files import under a name that a schema could ask for too.
const IMPORTED: &[&str] = &[
    "Any",
    "Enum",
    "Generator",
    "Mapping",
    "NotRequired",
    "Optional",
    "Sequence",
    "TypedDict",
    "Union",
    "annotations",
    "outputs",
    "overload",
];

pub fn generate(sdk: &Sdk) -> Result<Files> {
    let mut out = Renderer::new(sdk, TEMPLATES)?;
    syntax::install(&mut out.engine, sdk);
    for name in ["README.md", "pyproject.toml"] {
        out.add(name.into(), "the package", name, context! {})?;
    }
    for name in ["pulumi-plugin.json", "py.typed", "_uncopied.py", "_utilities.py", "config.py"] {
        out.add(format!("{}/{name}", sdk.python_package), "the package", name, context! {})?;
    }
    distinct(&sdk.settings)?;
    for module in &sdk.modules {
        add_module(&mut out, sdk, module)?;
    }
    Ok(out.finish())
}

/// A file of a module, and the names that the module takes from it.
#[derive(Serialize)]
struct Export {
    file: String,
    names: Vec<String>,
}

fn add_module(out: &mut Renderer, sdk: &Sdk, module: &Module) -> Result<()> {
    let folder: Vec<_> =
        [sdk.python_package.clone()].into_iter().chain(module.path.iter().map(|it| snake(it))).collect();
    let here = format!("the module {}", module.token);
    let mut scope = Names::reserving(IMPORTED);
    let mut exports: Vec<Export> = Vec::new();
    let mut export = |file: &str, origin: &str, names: Vec<String>| {
        names.iter().try_for_each(|name| scope.claim(name.clone(), origin))?;
        match exports.iter_mut().find(|export| export.file == file) {
            Some(export) => export.names.extend(names),
            None => exports.push(Export { file: file.into(), names }),
        }
        Ok(())
    };
    let mut add = |file: &str, origin: &str, template: &str, item| {
        out.add(
            path_in(&folder, &format!("{file}.py")),
            origin,
            template,
            context! { module => Serde(module), item },
        )
    };

    for item in &module.enums {
        let mut members = Names::default();
        for value in &item.values {
            members.claim(member_name(&value.name, &item.member.name), &item.member.origin)?;
        }
        export("_enums", &item.member.origin, vec![upper_first(&item.member.name)])?;
    }
    for object in &module.objects {
        distinct(&object.fields)?;
        let mut suffixes = if object.in_inputs { vec!["Args", "ArgsDict"] } else { Vec::new() };
        suffixes.extend(["", "Dict"].into_iter().filter(|_| object.in_function_inputs));
        let names = suffixes.iter().map(|suffix| upper_first(&object.member.name) + suffix);
        if object.in_inputs {
            export("_inputs", &object.member.origin, names.collect())?;
        }
    }
    for resource in &module.resources {
        [&resource.inputs, &resource.outputs, &resource.state].into_iter().try_for_each(|it| distinct(it))?;
        let (file, class) = (snake(&resource.member.name), upper_first(&resource.member.name));
        add(&file, &resource.member.origin, "resource.py", minijinja::Value::from(Serde(resource)))?;
        export(&file, &resource.member.origin, vec![class.clone(), class + "Args"])?;
    }
    for function in &module.functions {
        [&function.inputs, &function.outputs].into_iter().try_for_each(|it| distinct(it))?;
        let (file, result) = (snake(&function.member.name), upper_first(&function.member.name) + "Result");
        add(&file, &function.member.origin, "function.py", Serde(function).into())?;
        let names = vec![format!("Awaitable{result}"), result, file.clone(), format!("{file}_output")];
        export(&file, &function.member.origin, names)?;
    }

    let has_outputs = module.objects.iter().any(|object| object.in_outputs);
    let has_inputs = module.objects.iter().any(|object| object.in_inputs);
    let shared = [("_enums", !module.enums.is_empty()), ("_inputs", has_inputs), ("outputs", has_outputs)];
    for (file, _) in shared.into_iter().filter(|(_, needed)| *needed) {
        add(file, &here, &format!("{file}.py"), ().into())?;
    }

    let mut lazy: Vec<_> = module.children.iter().map(|child| snake(child)).collect();
    lazy.extend(module.path.is_empty().then(|| "config".into()));
    // A folder hides a file of the same name.
    let mut modules = Names::reserving(&["outputs"]);
    for name in exports.iter().map(|export| &export.file).chain(&lazy) {
        modules.claim(name.clone(), &here)?;
    }
    lazy.extend(has_outputs.then(|| "outputs".into()));
    let context = context! { module => Serde(module), exports => Serde(&exports), lazy };
    out.add(path_in(&folder, "__init__.py"), &here, "__init__.py", context)
}

/// Two names on the wire can have one name in Python.
fn distinct(fields: &[Field]) -> Result<()> {
    let mut names = Names::default();
    fields.iter().try_for_each(|field| names.claim(snake(&field.name), &field.origin))
}
