//! Checks properties and follows their types' references.

use serde_json::Value;
use steady_schema::{Accepts, NamedType, Package, Properties, Property, SchemaError, Type};

use super::{Field, Name, Ty};
use crate::Result;

/// Reads one table of properties.
pub struct Fields<'a> {
    package: &'a Package,
    origin: String,
}

impl<'a> Fields<'a> {
    pub fn new(package: &'a Package, origin: &str) -> Self {
        Self { package, origin: origin.into() }
    }

    pub fn outputs(&self, properties: &Properties, required: &[String]) -> Result<Vec<Field>> {
        if let Some(name) = required.iter().find(|name| !properties.contains_key(*name)) {
            return Err(SchemaError::new(&self.origin, format!("`{name}` is required but not declared")));
        }
        properties
            .iter()
            .map(|(name, property)| self.field(name, property, required.contains(name)))
            .collect()
    }

    pub fn inputs(&self, properties: &Properties, required: &[String]) -> Result<Vec<Field>> {
        let mut fields = self.outputs(properties, required)?;
        for field in &mut fields {
            field.required &= field.default.is_none() && field.environment.is_empty();
            if let Some(accepts) = &field.rules.accepts {
                let either = Ty::Union(vec![Ty::String, Ty::Resource(accepts.output.clone())]);
                field.ty = match &field.ty {
                    Ty::String => either,
                    Ty::List(item) if **item == Ty::String => Ty::List(Box::new(either)),
                    _ => {
                        return Err(SchemaError::new(
                            &field.origin,
                            "`accepts` needs a string or a list of them",
                        ));
                    }
                };
                field.accepts = Some(self.with_aliases(accepts, &field.origin)?);
            }
        }
        Ok(fields)
    }

    fn field(&self, name: &str, property: &Property, required: bool) -> Result<Field> {
        let origin = format!("{}.{name}", self.origin);
        if !is_identifier(name) || name == "pulumi" {
            return Err(SchemaError::new(origin, format!("`{name}` cannot name a property")));
        }
        let ty = self.resolve(&property.ty, &origin)?;
        let environment = property.default_info.clone().unwrap_or_default().environment;
        if (property.default.is_some() || !environment.is_empty()) && ty.primitive().is_none() {
            return Err(SchemaError::new(origin, "only a string, a number or a boolean can have a default"));
        }
        if property.default.as_ref().is_some_and(|default| !fits(default, &ty)) {
            return Err(SchemaError::new(origin, "the default is not of the property's type"));
        }
        Ok(Field {
            name: name.into(),
            origin,
            ty,
            description: property.description.clone(),
            deprecation: property.deprecation_message.clone(),
            required,
            secret: property.secret,
            plain: property.plain,
            replace_on_changes: property.replace_on_changes,
            default: property.default.clone(),
            environment,
            accepts: None,
            rules: property.rules().clone(),
        })
    }

    fn resolve(&self, ty: &Type, origin: &str) -> Result<Ty> {
        Ok(match ty {
            Type::String => Ty::String,
            Type::Integer => Ty::Integer,
            Type::Number => Ty::Number,
            Type::Boolean => Ty::Boolean,
            Type::Any | Type::Json => Ty::Any,
            Type::Asset => Ty::Asset,
            Type::Archive => Ty::Archive,
            Type::List(item) => Ty::List(Box::new(self.resolve(item, origin)?)),
            Type::Map(item) => Ty::Map(Box::new(self.resolve(item, origin)?)),
            Type::Union(members) => {
                Ty::Union(members.iter().map(|member| self.resolve(member, origin)).collect::<Result<_>>()?)
            }
            Type::Named(token) => {
                let named = self.package.types.get(token);
                let named =
                    named.ok_or_else(|| SchemaError::new(origin, format!("there is no type `{token}`")))?;
                let declared_at = format!("types.{token}");
                let name = parse_token(self.package, token, &declared_at)?;
                match named.values.is_empty() {
                    true => Ty::Object(name),
                    false => Ty::Enum(name, Box::new(enum_base(named, &declared_at)?)),
                }
            }
        })
    }

    fn with_aliases(&self, accepts: &Accepts, origin: &str) -> Result<Accepts> {
        let Accepts { resources, output } = accepts;
        if resources.is_empty() || !is_identifier(output) {
            return Err(SchemaError::new(origin, "`accepts` needs resources and the name of an output"));
        }
        let mut tokens = resources.clone();
        for token in resources.iter().filter(|token| token.split(':').next() == Some(&self.package.name)) {
            let resource = self.package.resources.get(token);
            let resource = resource.filter(|found| output == "id" || found.required.contains(output));
            let problem = format!("there is no resource `{token}` that always has the output `{output}`");
            let resource = resource.ok_or(SchemaError::new(origin, problem))?;
            tokens.extend(resource.aliases.iter().map(|alias| alias.token.clone()));
        }
        Ok(Accepts { resources: tokens, output: output.clone() })
    }
}

pub fn parse_token(package: &Package, token: &str, origin: &str) -> Result<Name> {
    let (module, name) = match token.split(':').collect::<Vec<_>>()[..] {
        [owner, module, name] if owner == package.name => (module, name),
        _ => return Err(SchemaError::new(origin, format!("a token must be `{}:MODULE:NAME`", package.name))),
    };
    let module: Vec<_> = if module == "index" { Vec::new() } else { module.split('/').collect() };
    let unusable = |part: &&&str| !is_identifier(part) || ["index", "pulumi"].contains(part);
    match module.iter().chain([&name]).find(unusable) {
        Some(part) => Err(SchemaError::new(origin, format!("`{part}` cannot name a module or its member"))),
        None => Ok(Name { module: module.iter().map(ToString::to_string).collect(), name: name.into() }),
    }
}

pub fn enum_base(declared: &NamedType, origin: &str) -> Result<Ty> {
    match declared.kind.as_str() {
        "string" => Ok(Ty::String),
        "integer" => Ok(Ty::Integer),
        "number" => Ok(Ty::Number),
        other => Err(SchemaError::new(origin, format!("an enum of `{other}` is not supported"))),
    }
}

pub fn fits(value: &Value, ty: &Ty) -> bool {
    match ty.primitive() {
        Some(Ty::String) => value.is_string(),
        Some(Ty::Integer) => value.is_i64(),
        Some(Ty::Number) => value.is_number(),
        Some(Ty::Boolean) => value.is_boolean(),
        _ => false,
    }
}

/// Names that start with an underscore are left to the generated code.
pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
