//! Names inside a package, which can never lead out of it.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use steady_core::error::{Error, Result, quote};
use steady_core::net::public_url;
use url::Url;

/// A relative path with `/` between its parts, none of which is empty, `.` or `..`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PackagePath(String);

impl PackagePath {
    pub fn new(text: &str) -> Result<Self> {
        let parts: Vec<_> = text.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        let absolute = text.starts_with('/') || text.contains(":/") || text.get(1..2) == Some(":");
        if absolute || parts.contains(&"..") || text.contains(|c: char| c == '\\' || c.is_control()) {
            return Err(outside(text));
        }
        Ok(Self(parts.join("/")))
    }

    /// A reference in a descriptor is a URI.
    pub fn from_href(href: &str) -> Result<Self> {
        let path = Self::new(&percent_decode_str(href).decode_utf8_lossy())?;
        // That would be the folder itself.
        if path.0.is_empty() { Err(outside(href)) } else { Ok(path) }
    }

    pub fn name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    pub fn sibling(&self, path: &Self) -> Self {
        Self(format!("{}{path}", self.0.strip_suffix(self.name()).unwrap_or_default()))
    }

    /// The manifest that goes with this descriptor, relative to it.
    pub fn manifest(&self) -> Self {
        Self(format!("{}.mf", self.name().rsplit_once('.').map_or(self.name(), |(stem, _)| stem)))
    }

    /// The likeliest spellings of a manifest's name, for a server that cannot be searched.
    pub fn manifest_spellings(&self) -> Vec<Self> {
        let stem = self.0.rsplit_once('.').map_or(self.0.as_str(), |(stem, _)| stem);
        let endings = ["mf", "MF", "Mf", "mF"].map(|extension| format!("{stem}.{extension}"));
        endings
            .into_iter()
            .chain([self.0.to_ascii_lowercase(), self.0.to_ascii_uppercase()])
            .map(Self)
            .collect()
    }

    pub fn is_like(&self, other: &Self) -> bool {
        self.0.to_lowercase() == other.0.to_lowercase()
    }

    /// Keeps the query, which may be a token for the whole folder.
    pub fn beside(&self, descriptor: &Url) -> Url {
        let mut url = descriptor.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop().extend(self.0.split('/'));
        }
        url
    }

    /// `None` if there is no such file. A link must stay inside the folder too.
    pub fn within(&self, folder: &Path) -> Result<Option<PathBuf>> {
        let folder = Path::new(".").join(folder).canonicalize().map_err(Error::permanent)?;
        match folder.join(&self.0).canonicalize() {
            Ok(path) if path.starts_with(&folder) => Ok(Some(path)),
            Ok(_) => Err(Error::permanent("it is a link that leads out of the descriptor's folder")),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(Error::permanent(error)),
        }
    }
}

fn outside(text: &str) -> Error {
    // An address may have a login in front and a signature behind.
    let text =
        Url::parse(text).ok().filter(Url::has_host).map_or_else(|| quote(text), |url| public_url(&url));
    Error::permanent(format!("`{text}` is not a path inside the package"))
}

impl Display for PackagePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

pub fn has_extension(name: &str, extension: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, last)| last.eq_ignore_ascii_case(extension))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn no_href_leaves_the_folder_of_its_descriptor(href in r"(\.|/|\\|%2e|%2F|%25|%5c|a|:|\?|#|@| ){0,10}") {
            let descriptor = Url::parse("https://images.example/apps/app.ovf?token").unwrap();
            if let Ok(path) = PackagePath::from_href(&href) {
                let url = path.beside(&descriptor);
                prop_assert!(url.as_str().starts_with("https://images.example/apps/"), "{url}");
                prop_assert_eq!(url.query(), Some("token"));
            }
        }
    }
}
