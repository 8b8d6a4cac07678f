//! Turns a `fileUrl` into verified files on this machine, reading each byte of the source once.

mod archive;
mod blob;
mod fetch;
mod intake;
mod ovf;
mod package;
mod path;

use std::path::Path;

use percent_encoding::percent_decode_str;

use self::blob::Blob;
pub use self::fetch::Fetcher;
pub use self::path::{PackagePath, has_extension};
use super::formats::{ItemType, Place};
use crate::checksum::Checksum;

/// A file to upload.
pub struct File {
    pub name: String,
    pub blob: Blob,
    pub checksum: Option<Checksum>,
}

/// The last part of a URL's path or of a local one.
fn last_part(place: &Place) -> String {
    match place {
        Place::Local(path) => Path::new(path).file_name().unwrap_or_default().to_string_lossy().into_owned(),
        Place::Web(url) | Place::Datastore(url) => {
            let last = url.path().rsplit('/').next().unwrap_or_default();
            percent_decode_str(last)
                .decode_utf8_lossy()
                .replace(|c: char| "/\\".contains(c) || c.is_control(), "_")
        }
    }
}

/// What vCenter is to call the source. It goes by the extension, which a URL need not have.
pub fn file_name(place: &Place, kind: &ItemType, item: &str) -> String {
    let name = Some(last_part(place))
        .filter(|name| !name.is_empty())
        .unwrap_or_else(|| item.replace(['/', '\\'], "_"));
    match kind {
        ItemType::Iso if !has_extension(&name, "iso") => name + ".iso",
        ItemType::Ovf if !has_extension(&name, "ovf") && !has_extension(&name, "ova") => name + ".ova",
        _ => name,
    }
}
