//! The inputs that only the established provider has.

use steady_schema::SchemaError;

use super::{Field, Name, Sdk, Ty};
use crate::Result;

impl Sdk {
    /// Gives each reason for a nested input to the object that lacks it.
    pub(super) fn note_unsupported(&mut self) -> Result<()> {
        let mut nested = Vec::new();
        for module in &self.modules {
            let resources = module.resources.iter().map(|it| (&it.member, &it.inputs, &it.manual));
            let functions = module.functions.iter().map(|it| (&it.member, &it.inputs, &it.manual));
            for (member, inputs, manual) in resources.chain(functions) {
                for (path, reason) in &manual.unsupported {
                    let Some((blocks, name)) = path.rsplit_once('.') else { continue };
                    let object = self.block_at(inputs, blocks).ok_or_else(|| {
                        let origin = format!("{}.language.steady.unsupported", member.origin);
                        SchemaError::new(origin, format!("`{blocks}` is not a block or a list of them"))
                    })?;
                    nested.push((object.clone(), name.to_owned(), reason.clone()));
                }
            }
        }
        for (owner, name, reason) in nested {
            let modules = self.modules.iter_mut().filter(|module| module.path == owner.module);
            if let Some(object) =
                modules.flat_map(|it| &mut it.objects).find(|it| it.member.name == owner.name)
            {
                object.unsupported.insert(name, reason);
            }
        }
        Ok(())
    }

    fn block_at<'a>(&'a self, fields: &'a [Field], path: &str) -> Option<&'a Name> {
        let (first, rest) = path.split_once('.').map_or((path, None), |(first, rest)| (first, Some(rest)));
        let mut ty = &fields.iter().find(|field| field.name == first)?.ty;
        while let Ty::List(item) = ty {
            ty = item;
        }
        let Ty::Object(name) = ty else { return None };
        match rest {
            Some(rest) => self.block_at(&self.object(name)?.fields, rest),
            None => Some(name),
        }
    }
}
