//! Generated files, and how they reach a folder without harming what else is in it.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

/// Lists the files that the generator wrote into a folder: the only ones that it may replace.
const MANIFEST: &str = ".generated";

/// Contents by path, with `/` between folders.
#[derive(Debug, Default, PartialEq)]
pub struct Files(pub BTreeMap<String, String>);

#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error("{0} was not written by this generator; move it away or choose another place")]
    Foreign(PathBuf),
    #[error("{0}: {1}")]
    Io(PathBuf, io::Error),
}

fn at(path: &Path) -> impl FnOnce(io::Error) -> WriteError {
    move |error| WriteError::Io(path.into(), error)
}

impl Files {
    /// The paths in `folder` that [`Files::write`] would add, change or remove.
    pub fn stale(&self, folder: &Path) -> Result<Vec<String>, WriteError> {
        let ours = written_before(folder)?;
        let mut stale: Vec<_> = ours.iter().filter(|name| !self.0.contains_key(*name)).cloned().collect();
        for (name, text) in &self.0 {
            let path = folder.join(name);
            match fs::read(&path) {
                Ok(_) if !ours.contains(name) => return Err(WriteError::Foreign(path)),
                Ok(found) if found == text.as_bytes() => {}
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(at(&path)(error)),
                _ => stale.push(name.clone()),
            }
        }
        Ok(stale)
    }

    /// Brings `folder` up to date. Nothing in it changes until every new file is on the disk.
    pub fn write(&self, folder: &Path) -> Result<(), WriteError> {
        let stale = self.stale(folder)?;
        let parent = folder.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
        fs::create_dir_all(parent).map_err(at(parent))?;
        let staging = tempfile::tempdir_in(parent).map_err(at(parent))?;
        let manifest: String = self.0.keys().map(|name| format!("{name}\n")).collect();
        let changed = self.0.iter().filter(|(name, _)| stale.contains(name));
        let staged: Vec<_> = [(MANIFEST, &manifest)]
            .into_iter()
            .chain(changed.map(|(name, text)| (&name[..], text)))
            .collect();
        for (name, text) in &staged {
            put(&staging.path().join(name), |path| fs::write(path, text))?;
        }

        for name in stale.iter().filter(|name| !self.0.contains_key(*name)) {
            remove(folder, name)?;
        }
        for (name, _) in &staged {
            put(&folder.join(name), |path| fs::rename(staging.path().join(name), path))?;
        }
        Ok(())
    }
}

fn written_before(folder: &Path) -> Result<Vec<String>, WriteError> {
    let manifest = folder.join(MANIFEST);
    match fs::read_to_string(&manifest) {
        Ok(text) => {
            let inside = |name| Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
            let names = text.lines().filter(|name| !name.is_empty());
            let names = names.map(|name| inside(name).then(|| name.to_owned()));
            names.collect::<Option<_>>().ok_or(WriteError::Foreign(manifest))
        }
        Err(error) if error.kind() != ErrorKind::NotFound => Err(at(folder)(error)),
        Err(_) if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) => {
            Err(WriteError::Foreign(folder.into()))
        }
        Err(_) => Ok(Vec::new()),
    }
}

fn put(path: &Path, make: impl FnOnce(&Path) -> io::Result<()>) -> Result<(), WriteError> {
    path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| make(path)).map_err(at(path))
}

/// Removes a file, and the folders that this leaves empty.
fn remove(folder: &Path, name: &str) -> Result<(), WriteError> {
    let path = folder.join(name);
    match fs::remove_file(&path) {
        Err(error) if error.kind() != ErrorKind::NotFound => return Err(at(&path)(error)),
        _ => {}
    }
    for parent in path.ancestors().skip(1).take_while(|parent| *parent != folder) {
        if fs::remove_dir(parent).is_err() {
            break;
        }
    }
    Ok(())
}
