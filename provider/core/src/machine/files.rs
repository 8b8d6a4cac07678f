//! Small files that settings name.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::Environment;

/// Far above any credentials file or CA bundle.
const LARGEST_FILE: u64 = 8 << 20;

pub fn home(environment: &Environment) -> Option<PathBuf> {
    environment.get(if cfg!(windows) { "USERPROFILE" } else { "HOME" }).map(PathBuf::from)
}

/// No shell expands the `~` of a path in a stack's configuration.
pub fn expand(path: &str, environment: &Environment) -> PathBuf {
    let path = Path::new(path.trim());
    let below_home = path.strip_prefix("~").ok().zip(home(environment));
    below_home.map_or_else(|| path.to_owned(), |(rest, home)| home.join(rest))
}

pub fn read_text(path: &Path) -> io::Result<String> {
    read(path).map(|bytes| decode(&bytes))
}

/// Reads UTF-8, or what a byte order mark announces, as Windows' tools write it.
pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if File::open(path)?.take(LARGEST_FILE).read_to_end(&mut bytes)? as u64 == LARGEST_FILE {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    Ok(bytes)
}
