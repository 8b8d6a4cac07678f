//! The reference pages: one for each resource and function, one for the settings, and an index.

mod example;
mod markdown;

use minijinja::value::Serde;
use minijinja::{Value, context};

use self::example::Example;
use crate::model::{Field, Member, Module, Sdk};
use crate::render::{Renderer, path_in, templates};
use crate::{Files, Result};

const TEMPLATES: &[(&str, &str)] =
    templates!("docs": "README.md", "function.md", "parts.md", "resource.md", "settings.md");

pub fn generate(sdk: &Sdk) -> Result<Files> {
    let mut pages = Pages { sdk, out: Renderer::new(sdk, TEMPLATES)? };
    markdown::install(&mut pages.out.engine);
    pages.out.add("README.md".into(), "the index", "README.md", context! {})?;
    let used = pages.types(&sdk.settings, &[]);
    pages.out.add("settings.md".into(), "config", "settings.md", context! { used })?;
    for module in &sdk.modules {
        for it in module.resources.iter().filter(|resource| !resource.is_provider) {
            let code =
                Example::new(sdk, module, &it.member, &it.inputs, &it.manual)?.map(Example::of_resource);
            let own = context! { item => Serde(it), code => Serde(code) };
            pages.add("resource.md", module, &it.member, &it.inputs, &it.outputs, own)?;
        }
        for it in &module.functions {
            let example = Example::new(sdk, module, &it.member, &it.inputs, &it.manual)?;
            let own = context! { item => Serde(it), code => Serde(example.map(Example::of_function)) };
            pages.add("function.md", module, &it.member, &it.inputs, &it.outputs, own)?;
        }
    }
    Ok(pages.out.finish())
}

struct Pages<'a> {
    sdk: &'a Sdk,
    out: Renderer,
}

impl Pages<'_> {
    fn add(
        &mut self,
        template: &str,
        module: &Module,
        member: &Member,
        inputs: &[Field],
        outputs: &[Field],
        own: Value,
    ) -> Result<()> {
        let repeats = |output: &Field| {
            inputs.iter().any(|input| input.name == output.name && input.description == output.description)
        };
        let used = self.types(inputs, outputs);
        let outputs: Vec<_> = outputs.iter().filter(|output| !repeats(output)).collect();
        let context = context! { module => Serde(module), outputs => Serde(outputs), used, ..own };
        self.out.add(path_in(&module.path, &format!("{}.md", member.name)), &member.origin, template, context)
    }

    /// The enums and objects of a page, the latter with whether an input there can hold them.
    fn types(&self, inputs: &[Field], outputs: &[Field]) -> Value {
        let of_inputs = self.sdk.reachable(inputs);
        let all = self.sdk.reachable(inputs.iter().chain(outputs));
        let objects = all.iter().filter_map(|name| Some((self.sdk.object(name)?, of_inputs.contains(name))));
        let enums = all.iter().filter_map(|name| self.sdk.enumeration(name));
        context! { objects => Serde(objects.collect::<Vec<_>>()), enums => Serde(enums.collect::<Vec<_>>()) }
    }
}
