//! A string that takes the values of another module's enum is a plain string in `schema.json`,
//! with the enum named in its rules. Given the union, Pulumi's Go generator writes an unused import,
//! which does not compile, and its Python generator sends such a setting in JSON's quotes.

use crate::{Package, Properties, Resource, Type};

/// Moves those enums from the types into the rules.
pub fn hide(package: &mut Package) {
    for (module, properties) in tables(package) {
        for property in properties.values_mut() {
            let ty = innermost(&mut property.ty);
            if let Type::Union(members) = ty
                && let [Type::String, Type::Named(token)] = members.as_slice()
                && module_of(token) != module
            {
                property.language.steady.values_of = Some(token.clone());
                *ty = Type::String;
            }
        }
    }
}

/// The inverse of [`hide`].
pub fn restore(package: &mut Package) {
    for property in tables(package).into_iter().flat_map(|(_, properties)| properties.values_mut()) {
        if let Some(token) = property.language.steady.values_of.take() {
            *innermost(&mut property.ty) = Type::Union(vec![Type::String, Type::Named(token)]);
        }
    }
}

fn innermost(ty: &mut Type) -> &mut Type {
    match ty {
        Type::List(item) | Type::Map(item) => innermost(item),
        other => other,
    }
}

fn module_of(token: &str) -> &str {
    token.split(':').nth(1).unwrap_or_default()
}

/// Every table of properties, with its module.
fn tables(package: &mut Package) -> Vec<(&str, &mut Properties)> {
    let mut found = vec![("index", &mut package.config.variables)];
    found.extend(tables_of(&mut package.provider).map(|table| ("index", table)));
    for (token, resource) in &mut package.resources {
        found.extend(tables_of(resource).map(|table| (module_of(token), table)));
    }
    for (token, function) in &mut package.functions {
        let objects = [&mut function.inputs, &mut function.outputs];
        found.extend(objects.map(|object| (module_of(token), &mut object.properties)));
    }
    found.extend(package.types.iter_mut().map(|(token, named)| (module_of(token), &mut named.properties)));
    found
}

fn tables_of(resource: &mut Resource) -> impl Iterator<Item = &mut Properties> {
    let objects = resource.state_inputs.iter_mut().chain(&mut resource.list_inputs);
    let own = [&mut resource.input_properties, &mut resource.properties];
    own.into_iter().chain(objects.map(|object| &mut object.properties))
}
