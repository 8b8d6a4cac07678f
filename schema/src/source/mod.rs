//! Assembles the TOML declarations into one package.

mod declarations;
mod scope;

use std::fs;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use self::declarations::{File, Members};
use self::scope::Scope;
use crate::{Config, Package, Resource, SchemaError};

/// Reads `package.toml` in `root` and every TOML file in the folders below it. A file's folder
/// is the module of what it declares.
pub fn assemble(root: &Path) -> Result<Package, SchemaError> {
    assemble_folders(root, None)
}

/// The same for `package.toml` and one cloud's folder.
pub fn assemble_cloud(root: &Path, cloud: &str) -> Result<Package, SchemaError> {
    assemble_folders(root, Some(cloud))
}

fn assemble_folders(root: &Path, only: Option<&str>) -> Result<Package, SchemaError> {
    let mut modules = IndexMap::new();
    read_modules(root, "index", only, &mut modules)?;
    let about = modules.values().flatten().find_map(|file| file.package.clone());
    let about = about.ok_or(SchemaError::new(root.display(), "no file has a [package] table"))?;

    let mut package = Package {
        name: about.name.clone(),
        version: Some(env!("CARGO_PKG_VERSION").into()),
        description: about.description,
        keywords: about.keywords,
        language: about.language,
        ..Package::default()
    };
    let mut settings = IndexMap::new();
    for (module, files) in &modules {
        let scope = Scope { package: &about.name, module, modules: &modules };
        for file in files {
            let config = Members { include: Vec::new(), own: file.config.clone() };
            extend(&mut settings, scope.object("config", &config)?.properties.into_iter().map(Ok))?;
            extend(&mut package.resources, scope.each(&file.resources, Scope::resource))?;
            extend(&mut package.functions, scope.each(&file.functions, Scope::function))?;
            extend(&mut package.types, scope.each(&file.types, Scope::named_object))?;
            extend(&mut package.types, scope.each(&file.enums, Scope::named_enum))?;
        }
    }
    package.resources.sort_keys();
    package.functions.sort_keys();
    package.types.sort_keys();
    package.provider =
        Resource { description: about.provider, input_properties: settings.clone(), ..Resource::default() };
    package.config = Config { variables: settings, required: Vec::new() };
    Ok(package)
}

fn extend<T>(
    into: &mut IndexMap<String, T>,
    entries: impl Iterator<Item = Result<(String, T), SchemaError>>,
) -> Result<(), SchemaError> {
    for entry in entries {
        let (name, value) = entry?;
        if into.insert(name.clone(), value).is_some() {
            return Err(SchemaError::new(name, "declared twice"));
        }
    }
    Ok(())
}

fn read_modules(
    folder: &Path,
    module: &str,
    only: Option<&str>,
    modules: &mut IndexMap<String, Vec<File>>,
) -> Result<(), SchemaError> {
    let listing = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = listing.map_err(|error| SchemaError::new(folder.display(), error))?;
    paths.retain(|path| !path.is_dir() || only.is_none_or(|name| path.ends_with(name)));
    paths.sort_by_key(|path| (path.is_dir(), path.clone()));
    for path in paths {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if path.is_dir() {
            let inner = if module == "index" { name.into_owned() } else { format!("{module}/{name}") };
            read_modules(&path, &inner, None, modules)?;
        } else if name.ends_with(".toml") && name != "Cargo.toml" {
            let text = fs::read_to_string(&path).map_err(|error| SchemaError::new(path.display(), error))?;
            let file = toml::from_str(&text).map_err(|error| SchemaError::new(path.display(), error))?;
            modules.entry(module.into()).or_default().push(file);
        }
    }
    Ok(())
}
