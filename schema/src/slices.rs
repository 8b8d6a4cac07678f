//! The schema in pieces and without its prose, so that the plugin parses only what a run uses.

use std::collections::BTreeMap;

use crate::{Function, Manual, Package, Properties, Resource, SchemaError, Type, distant_enums};

/// Each piece is the JSON of a [`Package`].
pub struct Slices {
    /// The settings, and every resource's aliases.
    pub base: String,
    /// For each resource and function, itself and the types that it uses.
    pub by_token: BTreeMap<String, String>,
}

impl Package {
    pub fn slices(&self) -> Result<Slices, SchemaError> {
        let mut bare = self.clone();
        bare.drop_prose();
        let empty = || Self { name: self.name.clone(), ..Self::default() };
        let only_aliases = |(token, it): (&String, &Resource)| {
            (token.clone(), Resource { aliases: it.aliases.clone(), ..Resource::default() })
        };
        let base = Self {
            version: bare.version.clone(),
            plugin_download_url: bare.plugin_download_url.clone(),
            config: bare.config.clone(),
            resources: bare.resources.iter().map(only_aliases).collect(),
            ..empty()
        };
        let resources = bare
            .resources
            .iter()
            .map(|(token, it)| (token, Self { resources: [(token.clone(), it.clone())].into(), ..empty() }));
        let functions = bare
            .functions
            .iter()
            .map(|(token, it)| (token, Self { functions: [(token.clone(), it.clone())].into(), ..empty() }));
        let by_token = resources
            .chain(functions)
            .map(|(token, slice)| Ok((token.clone(), slice.with_types_from(&bare)?)));
        Ok(Slices { by_token: by_token.collect::<Result<_, _>>()?, base: base.with_types_from(&bare)? })
    }

    /// For a slice, or a schema that the build has parsed. Errors with a path take far more code.
    pub fn from_checked(json: &str) -> Result<Self, SchemaError> {
        let mut package = serde_json::from_str(json).map_err(|error| SchemaError::new(".", error))?;
        distant_enums::restore(&mut package);
        Ok(package)
    }

    /// This package, with what another slice declares.
    pub fn joined(&self, slice: Self) -> Self {
        let mut whole = self.clone();
        whole.resources.extend(slice.resources);
        whole.functions.extend(slice.functions);
        whole.types.extend(slice.types);
        whole
    }

    fn property_tables(&mut self) -> Vec<&mut Properties> {
        let mut tables = vec![&mut self.config.variables];
        for resource in self.resources.values_mut() {
            tables.extend([&mut resource.input_properties, &mut resource.properties]);
            tables.extend(resource.list_inputs.iter_mut().map(|it| &mut it.properties));
        }
        for Function { inputs, outputs, .. } in self.functions.values_mut() {
            tables.extend([&mut inputs.properties, &mut outputs.properties]);
        }
        tables.extend(self.types.values_mut().map(|it| &mut it.properties));
        tables
    }

    fn drop_prose(&mut self) {
        let shorten = |description: &mut String, manual: &mut Manual| {
            description.clear();
            (manual.example, manual.delete, manual.permissions) = Default::default();
        };
        for resource in self.resources.values_mut() {
            shorten(&mut resource.description, &mut resource.language.steady);
            resource.state_inputs = None;
        }
        self.functions.values_mut().for_each(|it| shorten(&mut it.description, &mut it.language.steady));
        self.types.values_mut().for_each(|it| it.description.clear());
        for property in self.property_tables().into_iter().flat_map(Properties::values_mut) {
            (property.description, property.will_replace_on_changes, property.default_info) =
                Default::default();
        }
    }

    /// As JSON, with every type that it refers to, at any depth.
    fn with_types_from(mut self, whole: &Self) -> Result<String, SchemaError> {
        let properties = self.property_tables().into_iter().flat_map(|table| table.values());
        let mut waiting: Vec<Type> = properties.map(|property| property.ty.clone()).collect();
        while let Some(ty) = waiting.pop() {
            match ty {
                Type::List(item) | Type::Map(item) => waiting.push(*item),
                Type::Union(members) => waiting.extend(members),
                Type::Named(token) if !self.types.contains_key(&token) => {
                    let named =
                        whole.types.get(&token).ok_or_else(|| SchemaError::new(&token, "is not declared"))?;
                    waiting.extend(named.properties.values().map(|property| property.ty.clone()));
                    self.types.insert(token, named.clone());
                }
                _ => {}
            }
        }
        serde_json::to_string(&self).map_err(|error| SchemaError::new(".", error))
    }
}
