//! The provider's own Rust types: one Rust module for each module of the schema.
//!
//! The module that includes the result supplies a type for every `format` that the core lacks.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::path::Path;

use heck::{ToShoutySnakeCase, ToSnakeCase, ToUpperCamelCase};
use proc_macro2::{Ident, TokenStream};
use quote::quote;
use steady_schema::{NamedType, Package, Properties, Property, SchemaError, Shape, Type, assemble_cloud};

type Result<T> = std::result::Result<T, SchemaError>;

/// For the build script of a cloud's crate, which then runs again only when that cloud's declarations change.
pub fn build(declarations: &str, cloud: &str) -> std::result::Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={declarations}/package.toml");
    println!("cargo::rerun-if-changed={declarations}/{cloud}");
    let types = generate(&assemble_cloud(Path::new(declarations), cloud)?)?;
    Ok(std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join("types.rs"), types)?)
}

fn generate(package: &Package) -> Result<String> {
    let mut generator = Generator { package, formats: BTreeSet::new() };
    let mut modules: BTreeMap<String, TokenStream> = BTreeMap::new();
    let mut add = |token: &str, code: TokenStream| {
        modules.entry(split(token).0).or_default().extend(code);
    };

    for (token, resource) in &package.resources {
        let name = split(token).1;
        let (inputs, outputs) = (format!("{name}Inputs"), format!("{name}Outputs"));
        add(token, generator.structure(&inputs, &resource.input_properties, &resource.required_inputs)?);
        // The lifecycle layer, not the resource, repeats local inputs among the outputs.
        let mut observed = resource.properties.clone();
        observed.retain(|_, property| !property.rules().local);
        add(token, generator.structure(&outputs, &observed, &resource.required)?);
        add(token, declare(token, &inputs, &outputs)?);
        if let Some(query) = &resource.list_inputs {
            add(token, generator.structure(&format!("{name}Query"), &query.properties, &query.required)?);
        }
    }
    for (token, function) in &package.functions {
        let name = split(token).1;
        let (args, result) = (format!("{name}Args"), format!("{name}Result"));
        add(token, generator.structure(&args, &function.inputs.properties, &function.inputs.required)?);
        add(token, generator.structure(&result, &function.outputs.properties, &function.outputs.required)?);
        add(token, declare(token, &args, &result)?);
    }
    for (token, named) in &package.types {
        let name = split(token).1;
        let code = match named.values.is_empty() {
            true => generator.structure(&name, &named.properties, &named.required)?,
            false => enumeration(&name, named)?,
        };
        add(token, code);
    }

    let settings = generator.structure("Settings", &package.config.variables, &package.config.required)?;
    let modules = modules.into_iter().map(|(name, code)| {
        let name = ident(&name)?;
        Ok(quote! { pub mod #name { #[allow(unused_imports)] use super::*; #code } })
    });
    let modules = modules.collect::<Result<TokenStream>>()?;
    let formats = generator.formats.iter().map(|name| {
        let ty = ident(name)?;
        Ok(quote! { (#name, Format::of::<#ty>()) })
    });
    let formats = formats.collect::<Result<Vec<_>>>()?;
    let file = quote! {
        use steady_core::{format::*, resource::Declared, value::Field};
        pub const FORMATS: &[(&str, Format)] = &[#(#formats),*];
        #settings
        #modules
    };
    let file = syn::parse2(file).map_err(|error| SchemaError::new(&package.name, error))?;
    Ok(prettyplease::unparse(&file))
}

struct Generator<'a> {
    package: &'a Package,
    formats: BTreeSet<String>,
}

impl Generator<'_> {
    /// A struct, with a typed key for each field. It has no `Debug`, which would print secrets.
    fn structure(&mut self, name: &str, properties: &Properties, required: &[String]) -> Result<TokenStream> {
        let (mut fields, mut keys) = (TokenStream::new(), TokenStream::new());
        for (wire, property) in properties {
            let (field, key) = (ident(&wire.to_snake_case())?, ident(&wire.to_shouty_snake_case())?);
            let ty = self.rust_type(&property.ty, property)?;
            let always =
                required.contains(wire) || property.default.is_some() || property.rules().setting.is_some();
            let collection =
                matches!(property.ty, Type::List(_) | Type::Map(_)) && !property.rules().empty_matters;
            fields.extend(match (always, collection) {
                (true, false) => quote! { #[serde(rename = #wire)] pub #field: #ty, },
                (true, true) => quote! { #[serde(rename = #wire, default)] pub #field: #ty, },
                (false, true) => {
                    let empty = if matches!(property.ty, Type::List(_)) { "Vec" } else { "std::collections::BTreeMap" };
                    let empty = format!("{empty}::is_empty");
                    quote! { #[serde(rename = #wire, default, skip_serializing_if = #empty)] pub #field: #ty, }
                }
                (false, false) => quote! {
                    #[serde(rename = #wire, skip_serializing_if = "Option::is_none")] pub #field: Option<#ty>,
                },
            });
            keys.extend(quote! { pub const #key: Field<#ty> = Field::new(#wire); });
        }
        let name = ident(name)?;
        Ok(quote! {
            #[derive(Clone, serde::Serialize, serde::Deserialize)]
            pub struct #name { #fields }
            impl #name { #keys }
        })
    }

    fn rust_type(&mut self, ty: &Type, property: &Property) -> Result<TokenStream> {
        Ok(match self.package.shape(ty) {
            Shape::String => match &property.rules().format {
                Some(format) => {
                    self.formats.insert(format.clone());
                    let format = ident(format)?;
                    quote! { #format }
                }
                None => quote! { String },
            },
            Shape::Integer => quote! { i64 },
            Shape::Number => quote! { f64 },
            Shape::Boolean => quote! { bool },
            Shape::List(item) => {
                let item = self.rust_type(item, property)?;
                quote! { Vec<#item> }
            }
            Shape::Map(item) => {
                let item = self.rust_type(item, property)?;
                quote! { std::collections::BTreeMap<String, #item> }
            }
            Shape::Object(token, _) | Shape::Enum(token, _) => {
                let (module, name) = split(token);
                let (module, name) = (ident(&module)?, ident(&name)?);
                quote! { #module::#name }
            }
            Shape::Opaque => quote! { serde_json::Value },
        })
    }
}

/// Ties a resource's or function's token and outputs to its inputs.
fn declare(token: &str, inputs: &str, outputs: &str) -> Result<TokenStream> {
    let (inputs, outputs) = (ident(inputs)?, ident(outputs)?);
    Ok(quote! {
        impl Declared for #inputs {
            const TOKEN: &'static str = #token;
            type Outputs = #outputs;
        }
    })
}

fn enumeration(name: &str, named: &NamedType) -> Result<TokenStream> {
    let (mut variants, mut arms, mut readings) = (TokenStream::new(), TokenStream::new(), TokenStream::new());
    for member in &named.values {
        let value =
            member.value.as_str().ok_or(SchemaError::new(name, "only string enums have a Rust form"))?;
        let variant = ident(&member.name.as_deref().unwrap_or(value).to_upper_camel_case())?;
        variants.extend(quote! { #variant, });
        readings.extend(quote! { _ if text.eq_ignore_ascii_case(#value) => Self::#variant, });
        arms.extend(quote! { Self::#variant => #value, });
    }
    let name = ident(name)?;
    Ok(quote! {
        #[derive(Debug, Clone, PartialEq, Eq)]
        pub enum #name {
            #variants
            /// A value that the cloud knows and the schema does not.
            Unlisted(String),
        }
        /// Reads a value in any case.
        impl From<&str> for #name {
            fn from(text: &str) -> Self {
                match text { #readings _ => Self::Unlisted(text.into()) }
            }
        }
        impl std::str::FromStr for #name {
            type Err = std::convert::Infallible;
            fn from_str(text: &str) -> Result<Self, Self::Err> {
                Ok(text.into())
            }
        }
        serde_as_text!(#name);
        impl std::fmt::Display for #name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(match self { #arms Self::Unlisted(value) => value })
            }
        }
    })
}

/// `steady:gcp/kms:getKeyRings` gives `gcp_kms` and `GetKeyRings`.
fn split(token: &str) -> (String, String) {
    let mut parts = token.split(':').skip(1);
    let module = parts.next().unwrap_or_default().to_snake_case();
    (module, parts.next().unwrap_or_default().to_upper_camel_case())
}

fn ident(name: &str) -> Result<Ident> {
    syn::parse_str(name)
        .or_else(|_| syn::parse_str::<Ident>(&format!("r#{name}")))
        .map_err(|_| SchemaError::new(name, "cannot be a Rust name"))
}
