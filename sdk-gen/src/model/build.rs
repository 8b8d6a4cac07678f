//! Sorts a schema's members into modules.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use steady_schema::{NamedType, Package, SchemaError};

use super::fields::{Fields, enum_base, fits, is_identifier, parse_token};
use super::{
    Enum, EnumValue, Field, Function, Member, Module, Name, Object, Resource, Sdk, guards, supported,
};
use crate::Result;

impl Sdk {
    /// Reads a schema, and refuses one that no correct SDK can be made from.
    pub fn from_json(json: &str) -> Result<Self> {
        let package = Package::parse(json)?;
        supported::check(json)?;
        if !is_identifier(&package.name.replace('-', "_")) || package.name == "pulumi" {
            return Err(SchemaError::new("name", format!("`{}` cannot name a package", package.name)));
        }
        let mut sdk = Sdk {
            name: package.name.clone(),
            version: version(&package)?,
            description: package.description.clone(),
            keywords: package.keywords.clone(),
            download_url: package.plugin_download_url.clone(),
            python_package: package_name(&package, "python", "_", "")?,
            node_package: package_name(&package, "nodejs", "-", "@/.-")?,
            incumbents: BTreeSet::new(),
            settings: Fields::new(&package, "config.variables")
                .inputs(&package.config.variables, &package.config.required)?,
            watched: guards::watched(&package)?,
            modules: modules(&package)?,
        };
        sdk.note_uses();
        sdk.note_incumbents();
        sdk.note_unsupported()?;
        Ok(sdk)
    }

    fn note_uses(&mut self) {
        let resources = || self.modules.iter().flat_map(|module| &module.resources);
        let functions = || self.modules.iter().flat_map(|module| &module.functions);
        let reach = |fields: Vec<&Field>| self.reachable(fields).into_iter().cloned().collect::<Vec<_>>();
        let arguments = reach(functions().flat_map(|function| &function.inputs).collect());
        let inputs = reach(resources().flat_map(|it| it.inputs.iter().chain(&it.state)).collect());
        let results = functions().flat_map(|function| &function.outputs).chain(&self.settings);
        let outputs = reach(resources().flat_map(|resource| &resource.outputs).chain(results).collect());
        for module in &mut self.modules {
            for object in &mut module.objects {
                let name = Name { module: module.path.clone(), name: object.member.name.clone() };
                object.in_function_inputs = arguments.contains(&name);
                object.in_inputs = object.in_function_inputs || inputs.contains(&name);
                object.in_outputs = outputs.contains(&name);
            }
        }
    }

    fn note_incumbents(&mut self) {
        let mut by_top_level: BTreeMap<Option<String>, BTreeSet<String>> = BTreeMap::new();
        for module in &self.modules {
            let aliases = module.resources.iter().flat_map(|resource| &resource.aliases);
            let packages = aliases.filter_map(|alias| alias.split(':').next());
            let others = packages.filter(|package| *package != self.name && *package != "pulumi");
            by_top_level.entry(module.path.first().cloned()).or_default().extend(others.map(String::from));
        }
        for module in &mut self.modules {
            module.incumbents = by_top_level.get(&module.path.first().cloned()).cloned().unwrap_or_default();
        }
        self.incumbents = by_top_level.into_values().flatten().collect();
    }
}

fn version(package: &Package) -> Result<String> {
    let version = package.version.as_deref().unwrap_or_default();
    let version = version.strip_prefix('v').unwrap_or(version);
    let numbers: Vec<_> = version.split(['-', '+']).next().unwrap_or_default().split('.').collect();
    let valid = numbers.len() == 3
        && numbers.iter().all(|number| number.parse::<u64>().is_ok())
        && version.chars().all(|c| c.is_ascii_alphanumeric() || ".-+".contains(c));
    valid.then(|| version.into()).ok_or(SchemaError::new("version", "a version such as 1.2.3 is needed"))
}

/// The name from the language's block, or `pulumi` and the package's name joined by `separator`.
fn package_name(package: &Package, language: &str, separator: &str, punctuation: &str) -> Result<String> {
    let Some(given) = package.language.get(language).and_then(|block| block.get("packageName")) else {
        return Ok(format!("pulumi-{}", package.name).replace('-', separator));
    };
    let valid = given.as_str().filter(|name| is_identifier(&name.replace(|c| punctuation.contains(c), "x")));
    valid.map(String::from).ok_or_else(|| {
        SchemaError::new(format!("language.{language}.packageName"), format!("{given} cannot name a package"))
    })
}

#[derive(Default)]
struct Modules(BTreeMap<Vec<String>, Module>);

impl Modules {
    /// The module at `path`, made along with those that enclose it.
    fn at(&mut self, path: &[String]) -> &mut Module {
        if let Some((name, parent)) = path.split_last() {
            self.at(parent).children.insert(name.clone());
        }
        let token = if path.is_empty() { "index".into() } else { path.join("/") };
        self.0.entry(path.to_vec()).or_insert(Module { path: path.to_vec(), token, ..Module::default() })
    }
}

fn modules(package: &Package) -> Result<Vec<Module>> {
    let mut modules = Modules::default();
    let member = |section: &str, token: &str, description: &str, deprecation: &Option<String>| {
        let origin = format!("{section}.{token}");
        let Name { module, name } = parse_token(package, token, &origin)?;
        let (description, deprecation) = (description.into(), deprecation.clone());
        Ok((module, Member { token: token.into(), origin, name, description, deprecation }))
    };

    modules.at(&[]).resources.push(provider(package)?);
    for (token, declared) in sorted(&package.resources) {
        let (path, member) =
            member("resources", token, &declared.description, &declared.deprecation_message)?;
        modules.at(&path).resources.push(resource(package, member, declared)?);
    }
    for (token, declared) in sorted(&package.functions) {
        let (path, member) =
            member("functions", token, &declared.description, &declared.deprecation_message)?;
        let part = |name| Fields::new(package, &format!("{}.{name}.properties", member.origin));
        let inputs = part("inputs").inputs(&declared.inputs.properties, &declared.inputs.required)?;
        let outputs = part("outputs").outputs(&declared.outputs.properties, &declared.outputs.required)?;
        let manual = declared.language.steady.clone();
        modules.at(&path).functions.push(Function { member, inputs, outputs, manual });
    }
    for (token, declared) in sorted(&package.types) {
        let (path, member) = member("types", token, &declared.description, &None)?;
        match declared.values.is_empty() {
            true => modules.at(&path).objects.push(object(package, member, declared)?),
            false => modules.at(&path).enums.push(enumeration(member, declared)?),
        }
    }
    Ok(modules.0.into_values().collect())
}

fn sorted<T>(members: &indexmap::IndexMap<String, T>) -> BTreeMap<&String, &T> {
    members.iter().collect()
}

fn provider(package: &Package) -> Result<Resource> {
    if package.provider.input_properties.contains_key("version") {
        return Err(SchemaError::new("provider.inputProperties.version", "the engine reserves this name"));
    }
    let member = Member {
        token: format!("pulumi:providers:{}", package.name),
        origin: "provider".into(),
        name: "Provider".into(),
        description: package.provider.description.clone(),
        deprecation: package.provider.deprecation_message.clone(),
    };
    let mut provider = resource(package, member, &package.provider)?;
    // Other settings come back from the engine as JSON text, not as their declared type.
    provider.outputs.retain(|output| output.ty.is_text());
    // A default sent by the SDK would hide the variables that the plugin reads.
    for input in provider.inputs.iter_mut().filter(|input| !input.rules.environment.is_empty()) {
        input.default = None;
    }
    Ok(Resource { is_provider: true, ..provider })
}

fn resource(package: &Package, member: Member, declared: &steady_schema::Resource) -> Result<Resource> {
    let part = |name| Fields::new(package, &format!("{}.{name}", member.origin));
    let inputs = part("inputProperties").inputs(&declared.input_properties, &declared.required_inputs)?;
    let outputs = part("properties").outputs(&declared.properties, &declared.required)?;
    let state = declared.state_inputs.clone().unwrap_or_default();
    let state = part("stateInputs.properties").inputs(&state.properties, &[])?;
    let taken = |field: &&Field| ["id", "urn", "get", "exists"].contains(&field.name.as_str());
    if let Some(field) = inputs.iter().chain(&outputs).chain(&state).find(taken) {
        return Err(SchemaError::new(&field.origin, "every resource already has a member of this name"));
    }
    let aliases = declared.aliases.iter().map(|alias| alias.token.clone()).collect();
    let manual = declared.language.steady.clone();
    Ok(Resource { member, is_provider: false, aliases, inputs, outputs, state, manual })
}

fn object(package: &Package, member: Member, declared: &NamedType) -> Result<Object> {
    if declared.kind != "object" {
        return Err(SchemaError::new(&member.origin, "a type must be an object, or an enum with values"));
    }
    let fields = Fields::new(package, &format!("{}.properties", member.origin))
        .outputs(&declared.properties, &declared.required)?;
    if let Some(field) = fields.iter().find(|field| field.rules.accepts.is_some()) {
        return Err(SchemaError::new(&field.origin, "`accepts` is not supported inside a type"));
    }
    let unsupported = BTreeMap::new();
    Ok(Object { member, fields, in_inputs: false, in_function_inputs: false, in_outputs: false, unsupported })
}

fn enumeration(member: Member, declared: &NamedType) -> Result<Enum> {
    let base = enum_base(declared, &member.origin)?;
    let mut values = Vec::new();
    for (index, declared) in declared.values.iter().enumerate() {
        let problem = |text: &str| SchemaError::new(format!("{}.enum[{index}]", member.origin), text);
        if !fits(&declared.value, &base) {
            return Err(problem("the value is not of the enum's type"));
        }
        let name = declared.name.clone().unwrap_or_else(|| match &declared.value {
            Value::String(text) => text.clone(),
            other => other.to_string(),
        });
        if !name.contains(|c: char| c.is_ascii_alphanumeric()) {
            return Err(problem("the value needs a `name` with a letter or a digit in it"));
        }
        values.push(EnumValue {
            name,
            value: declared.value.clone(),
            description: declared.description.clone(),
        });
    }
    Ok(Enum { member, base, values })
}
