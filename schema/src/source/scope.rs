//! Turns one module's declarations into their Pulumi form.

use heck::ToUpperCamelCase;
use indexmap::IndexMap;

use super::declarations::{EnumDecl, File, FunctionDecl, Members, PropertyDecl, ResourceDecl, TypeDecl};
use crate::{
    Alias, EnumValue, Function, Language, Manual, NamedType, ObjectType, Property, Resource, SchemaError,
    Type, Unset,
};

type Result<T> = std::result::Result<T, SchemaError>;

pub struct Scope<'a> {
    pub package: &'a str,
    pub module: &'a str,
    pub modules: &'a IndexMap<String, Vec<File>>,
}

impl Scope<'_> {
    /// Converts each declaration, and gives it its token.
    pub fn each<D, T>(
        &self,
        declared: &IndexMap<String, D>,
        convert: impl Fn(&Self, &str, &D) -> Result<T>,
    ) -> impl Iterator<Item = Result<(String, T)>> {
        declared.iter().map(move |(name, declaration)| {
            let token = format!("{}:{}:{name}", self.package, self.module);
            let converted = convert(self, &token, declaration)?;
            Ok((token, converted))
        })
    }

    pub fn resource(&self, token: &str, declared: &ResourceDecl) -> Result<Resource> {
        let inputs = self.object(token, &declared.inputs)?;
        let outputs = with_inputs(&inputs, self.object(token, &declared.outputs)?);
        let manual = Manual {
            example: declared.example.clone(),
            offline: false,
            permissions: declared.permissions.clone(),
            unsupported: declared.unsupported.clone(),
            imports: declared.imports.clone(),
            delete: declared.delete.trim().into(),
            irreplaceable: declared.irreplaceable,
            unnamed: declared.unnamed,
            name_outlives_delete: declared.name_outlives_delete,
            versioned_id: declared.versioned_id,
        };
        Ok(Resource {
            description: declared.description.trim().into(),
            deprecation_message: None,
            aliases: declared
                .incumbent
                .iter()
                .chain(&declared.older_incumbents)
                .map(|token| Alias { token: token.clone() })
                .collect(),
            input_properties: inputs.properties,
            required_inputs: inputs.required,
            state_inputs: Some(ObjectType { properties: outputs.properties.clone(), required: Vec::new() }),
            properties: outputs.properties,
            required: outputs.required,
            list_inputs: declared.list.as_ref().map(|query| self.object(token, query)).transpose()?,
            language: Language { steady: manual },
        })
    }

    pub fn function(&self, token: &str, declared: &FunctionDecl) -> Result<Function> {
        let inputs = self.object(token, &declared.inputs)?;
        Ok(Function {
            description: declared.description.trim().into(),
            deprecation_message: None,
            outputs: with_inputs(&inputs, self.object(token, &declared.outputs)?),
            inputs,
            language: Language {
                steady: Manual {
                    example: declared.example.clone(),
                    offline: declared.offline,
                    permissions: declared.permissions.clone(),
                    ..Manual::default()
                },
            },
        })
    }

    pub fn named_object(&self, token: &str, declared: &TypeDecl) -> Result<NamedType> {
        let ObjectType { properties, required } = self.object(token, &declared.properties)?;
        let description = declared.description.trim().into();
        Ok(NamedType { kind: "object".into(), description, properties, required, values: Vec::new() })
    }

    pub fn named_enum(&self, _token: &str, declared: &EnumDecl) -> Result<NamedType> {
        let member = |value: &String| EnumValue {
            name: Some(member_name(value)),
            value: value.as_str().into(),
            description: String::new(),
        };
        Ok(NamedType {
            kind: "string".into(),
            description: declared.description.trim().into(),
            values: declared.values.iter().map(member).collect(),
            ..NamedType::default()
        })
    }

    pub fn object(&self, owner: &str, members: &Members) -> Result<ObjectType> {
        let mut declared = IndexMap::new();
        for group in &members.include {
            let cloud = self.module.split('/').next().unwrap_or_default();
            let found =
                self.files(self.module).chain(self.files(cloud)).find_map(|file| file.groups.get(group));
            declared.extend(
                found.ok_or_else(|| SchemaError::new(owner, format!("there is no group `{group}`")))?,
            );
        }
        declared.extend(&members.own);

        let mut object = ObjectType::default();
        for (name, declaration) in declared {
            let property = self.property(declaration);
            let property =
                property.map_err(|problem| SchemaError::new(format!("{owner}.{name}"), problem))?;
            object.properties.insert(name.clone(), property);
            object.required.extend(declaration.required.then(|| name.clone()));
        }
        Ok(object)
    }

    fn property(&self, declared: &PropertyDecl) -> std::result::Result<Property, String> {
        let rules = declared.rules().map_err(|error| error.to_string())?;
        if declared.description.trim().is_empty() {
            return Err("the description is empty".into());
        }
        Ok(Property {
            ty: self.parse_type(&declared.ty)?,
            description: declared.description.trim().into(),
            deprecation_message: None,
            default: declared.default.clone(),
            default_info: None,
            secret: declared.secret,
            plain: false,
            replace_on_changes: false,
            will_replace_on_changes: rules.change.replaces(),
            language: Language { steady: rules },
        })
    }

    fn parse_type(&self, text: &str) -> std::result::Result<Type, String> {
        let inside = |wrapper: &str| text.strip_prefix(wrapper)?.strip_prefix('<')?.strip_suffix('>');
        if let Some(item) = inside("list") {
            return Ok(Type::List(Box::new(self.parse_type(item)?)));
        }
        if let Some(item) = inside("map") {
            return Ok(Type::Map(Box::new(self.parse_type(item)?)));
        }
        match text {
            "string" => Ok(Type::String),
            "document" => Ok(Type::document()),
            "integer" => Ok(Type::Integer),
            "number" => Ok(Type::Number),
            "boolean" => Ok(Type::Boolean),
            name => self.find_type(name).ok_or(format!("there is no type `{name}`")),
        }
    }

    /// Looks in this module, then in the ones that enclose it.
    fn find_type(&self, name: &str) -> Option<Type> {
        let mut enclosing =
            std::iter::successors(Some(self.module), |module| Some(module.rsplit_once('/')?.0));
        enclosing.find_map(|module| {
            let named = Type::Named(format!("{}:{module}:{name}", self.package));
            if self.files(module).any(|file| file.enums.contains_key(name)) {
                // Programs written for the established providers pass plain strings.
                return Some(Type::Union(vec![Type::String, named]));
            }
            self.files(module).any(|file| file.types.contains_key(name)).then_some(named)
        })
    }

    fn files(&self, module: &str) -> impl Iterator<Item = &File> {
        self.modules.get(module).into_iter().flatten()
    }
}

/// `PKCS1_2048_SHA256` gives `Pkcs1_2048Sha256`: two numbers keep their separator.
fn member_name(value: &str) -> String {
    let words = value.split(|c: char| !c.is_alphanumeric()).map(|word| word.to_upper_camel_case());
    words.fold(String::new(), |name, word| {
        let numbers_meet = name.ends_with(char::is_numeric) && word.starts_with(char::is_numeric);
        name + if numbers_meet { "_" } else { "" } + &word
    })
}

/// Every input is an output too, and is always there if anything supplies a value for it.
fn with_inputs(inputs: &ObjectType, own: ObjectType) -> ObjectType {
    let mut outputs = ObjectType::default();
    for (name, input) in inputs.properties.iter().filter(|(name, _)| !own.properties.contains_key(*name)) {
        let rules = input.rules();
        let supplied = input.default.is_some()
            || rules.auto_name.is_some()
            || rules.setting.is_some()
            || rules.unset == Unset::Keep;
        outputs.required.extend((supplied || inputs.required.contains(name)).then(|| name.clone()));
        let ty = if input.ty.is_document() { Type::String } else { input.ty.clone() };
        let output = Property { ty, default: None, will_replace_on_changes: false, ..input.clone() };
        outputs.properties.insert(name.clone(), output);
    }
    outputs.properties.extend(own.properties);
    outputs.required.extend(own.required);
    outputs
}
