//! A file that holds a credential.

use std::path::PathBuf;

use steady_core::error::{Error, Result};
use steady_core::machine::{Environment, files};

/// Errors name the setting and not the path, in whose place a user may have put the credential.
pub struct File {
    path: PathBuf,
    setting: &'static str,
}

impl File {
    pub fn named(path: Option<&str>, setting: &'static str, environment: &Environment) -> Option<Self> {
        Some(Self { path: files::expand(path?, environment), setting })
    }

    pub fn bytes(&self) -> Result<Vec<u8>> {
        match files::read(&self.path) {
            Ok(bytes) if files::decode(&bytes).trim().is_empty() => {
                Err(Error::permanent(format!("the file in `{}` is empty", self.setting)))
            }
            Ok(bytes) => Ok(bytes),
            Err(error) => {
                Err(Error::permanent(format!("cannot read the file in `{}`: {error}", self.setting)))
            }
        }
    }

    /// The one value that it holds.
    pub fn value(&self) -> Result<String> {
        Ok(files::decode(&self.bytes()?).trim().into())
    }
}
