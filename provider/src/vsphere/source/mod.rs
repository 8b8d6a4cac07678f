//! Turns a `fileUrl` into verified files on this machine, reading each byte of the source once.

mod archive;
mod blob;
mod checksum;
mod intake;
mod ovf;
mod path;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use percent_encoding::percent_decode_str;
use url::Url;

use self::archive::Member;
use self::blob::Blob;
pub use self::checksum::Checksum;
use self::intake::{Intake, Spool, compare, watched};
use self::ovf::Manifest;
pub use self::path::{PackagePath, has_extension};
use super::formats::{FileSource, ItemType, Place};
use crate::context::Context;
use crate::error::{Error, OrGone, Result};
use crate::files;
use crate::net::{FORBIDDEN, Network, public_url};
use crate::platform::Environment;
use crate::run::Run;

const TAR_BLOCK: usize = 512;
const GIVEN: &str = "`checksum`";
const LISTED: &str = "the manifest";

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

pub struct Fetcher<'a> {
    cx: &'a Context,
    network: Arc<Network>,
    environment: &'a Environment,
    place: &'a Place,
    /// The source without its credentials.
    shown: String,
}

impl<'a> Fetcher<'a> {
    pub fn new(cx: &'a Context, run: &'a Run, source: &'a FileSource) -> Result<Self> {
        let is_secret = cx.report.redact(source) != source.to_string();
        let shown = match &source.place {
            Place::Local(path) => path.clone(),
            Place::Web(url) | Place::Datastore(url) => {
                cx.report.conceal(url.query().into_iter().chain(url.password()));
                cx.report.conceal(is_secret.then(|| url.path()));
                public_url(url)
            }
        };
        cx.report.conceal(is_secret.then_some(&shown));
        Ok(Self {
            cx,
            network: run.service()?,
            environment: &run.platform.environment,
            place: &source.place,
            shown,
        })
    }

    pub async fn file(&self, name: String, checksum: Option<&Checksum>) -> Result<File> {
        let fetch = async {
            let blob = self.open().await?.verified(checksum, GIVEN).finish().await?;
            if blob.length == 0 { Err(Error::permanent("it is empty")) } else { Ok(blob) }
        };
        Ok(File { blob: fetch.await.map_err(|error| self.failed(error))?, name, checksum: checksum.cloned() })
    }

    /// The descriptor and then the files that it refers to, from an OVA or from beside it. The
    /// content decides which, because a URL's ending says little.
    pub async fn package(&self, name: String, checksum: Option<&Checksum>) -> Result<Vec<File>> {
        let fetch = async {
            let mut intake = self.open().await?.verified(checksum, GIVEN);
            let head = intake.peek(TAR_BLOCK).await?;
            if head.get(257..262) == Some(b"ustar") || is_old_tar(&head) {
                self.archived(archive::members(intake).await?).await
            } else if encoding_rs::UTF_8.decode(&head).0.trim_start().starts_with('<') {
                self.loose(name, intake.finish().await?).await
            } else {
                Err(Error::permanent(
                    "it is neither an OVA (an uncompressed tar archive) nor an OVF descriptor",
                )
                .advise("For another kind of file, set `type` to `iso` or `file`."))
            }
        };
        fetch.await.map_err(|error| self.failed(error))
    }

    async fn archived(&self, members: BTreeMap<PackagePath, Member>) -> Result<Vec<File>> {
        let descriptors: Vec<_> =
            members.iter().filter(|(path, _)| has_extension(path.name(), "ovf")).collect();
        let [(descriptor, content)] = descriptors[..] else {
            return Err(Error::permanent(format!(
                "the archive has {} `.ovf` files, not one",
                descriptors.len()
            )));
        };
        let hrefs = references(&content.blob).await.map_err(|error| error.during(descriptor))?;
        let namesake = descriptor.sibling(&descriptor.manifest());
        let any = || members.iter().find(|(path, _)| has_extension(path.name(), "mf"));
        let manifest = match members.get_key_value(&namesake).or_else(any) {
            Some((path, member)) => {
                Some(ovf::manifest(&member.blob.text().await?).map_err(|e| e.during(path))?)
            }
            None => None,
        };

        let mut files = Vec::new();
        for name in [descriptor.name().to_owned()].into_iter().chain(hrefs) {
            // Tools differ on whether they escape an href.
            let spellings = [PackagePath::new(&name)?, PackagePath::from_href(&name)?];
            let member = spellings.iter().find_map(|path| members.get(&descriptor.sibling(path)));
            let Member { blob, checksum: taken } = member.ok_or_else(|| lacking(&name))?;
            let checksum = self.listed(manifest.as_ref(), &spellings);
            if let Some(expected) = &checksum {
                let actual = match taken.algorithm == expected.algorithm {
                    true => taken.clone(),
                    false => self.hash(blob, &name, expected).await?,
                };
                compare(&actual, expected, LISTED).map_err(|error| error.during(&name))?;
            }
            files.push(File { name, blob: blob.clone(), checksum });
        }
        Ok(files)
    }

    async fn loose(&self, name: String, blob: Blob) -> Result<Vec<File>> {
        let hrefs = references(&blob).await?;
        let own = PackagePath::new(&last_part(self.place))?;
        let manifest =
            self.manifest_beside(&own.manifest()).await.map_err(|error| error.during(own.manifest()))?;
        let checksum = self.listed(manifest.as_ref(), &[own]);
        if let Some(expected) = &checksum {
            compare(&self.hash(&blob, &name, expected).await?, expected, LISTED)?;
        }

        let name = if has_extension(&name, "ovf") { name } else { name + ".ovf" };
        let mut files = vec![File { name, blob, checksum }];
        for name in hrefs {
            let path = PackagePath::from_href(&name)?;
            let checksum = self.listed(manifest.as_ref(), &[PackagePath::new(&name)?, path.clone()]);
            let intake = self.open_beside(&path).await.map_err(|error| error.during(&path))?;
            let intake = intake.ok_or_else(|| lacking(&name))?.verified(checksum.as_ref(), LISTED);
            files.push(File {
                blob: intake.finish().await.map_err(|error| error.during(&path))?,
                name,
                checksum,
            });
        }
        Ok(files)
    }

    async fn manifest_beside(&self, path: &PackagePath) -> Result<Option<Manifest>> {
        let text = match self.open_beside(path).await {
            Ok(Some(intake)) => intake.finish().await?.text().await?,
            Ok(None) => return Ok(None),
            Err(error) if error.has_code(FORBIDDEN) => {
                self.cx.report.warn(format!("the files are not checked against a manifest. {path}: {error}"));
                return Ok(None);
            }
            Err(error) => return Err(error),
        };
        // Some servers answer any unknown path with a page, or with the descriptor again.
        if text.trim_start().starts_with('<') { Ok(None) } else { ovf::manifest(&text).map(Some) }
    }

    fn listed(&self, manifest: Option<&Manifest>, spellings: &[PackagePath]) -> Option<Checksum> {
        let manifest = manifest?;
        let checksum = spellings.iter().find_map(|path| manifest.get(path));
        if checksum.is_none() {
            self.cx.report.warn(format!(
                "{} is not in the package's manifest, so it is not verified",
                spellings.first()?
            ));
        }
        checksum.cloned()
    }

    async fn hash(&self, blob: &Blob, name: &str, like: &Checksum) -> Result<Checksum> {
        blob::hash(watched(self.cx, blob, format!("verifying {name}")), like.algorithm).await
    }

    async fn open(&self) -> Result<Intake<'_>> {
        match self.place {
            Place::Web(url) => self.download(url, &self.shown).await,
            Place::Local(path) => self.read(&files::expand(path, self.environment), &self.shown),
            Place::Datastore(_) => {
                Err(Error::permanent("only vCenter can read a datastore").advise("Set `pull`."))
            }
        }
    }

    async fn open_beside(&self, path: &PackagePath) -> Result<Option<Intake<'_>>> {
        match self.place {
            Place::Web(url) | Place::Datastore(url) => {
                self.download(&path.beside(url), path.name()).await.or_gone()
            }
            Place::Local(descriptor) => {
                let descriptor = files::expand(descriptor, self.environment);
                let found = path.within(descriptor.parent().unwrap_or(Path::new("")))?;
                found.map(|file| self.read(&file, path.name())).transpose()
            }
        }
    }

    fn read(&self, path: &Path, shown: &str) -> Result<Intake<'_>> {
        Intake::local(self.cx, path, format!("verifying {shown}"))
    }

    async fn download(&self, url: &Url, shown: &str) -> Result<Intake<'_>> {
        let spool =
            Spool::in_folder(self.environment.get("TMPDIR").map_or_else(std::env::temp_dir, Into::into))?;
        Intake::remote(
            self.cx,
            self.network.download(self.cx, url).await?,
            spool,
            format!("downloading {shown}"),
        )
    }

    fn failed(&self, error: Error) -> Error {
        Error::permanent(error).during(format!("cannot import {}", self.shown))
    }
}

/// Checks every reference before any is followed.
async fn references(descriptor: &Blob) -> Result<Vec<String>> {
    let hrefs = ovf::references(&descriptor.text().await?)?;
    hrefs.iter().try_for_each(|href| PackagePath::from_href(href).map(drop))?;
    Ok(hrefs.into_iter().collect())
}

/// The oldest tar format has no signature, but its header has a size in octal.
fn is_old_tar(head: &[u8]) -> bool {
    head.get(124..135).is_some_and(|size| size.iter().all(|digit| (b'0'..=b'7').contains(digit)))
        && head.contains(&0)
}

fn lacking(name: &str) -> Error {
    Error::permanent(format!("the descriptor refers to {name}, which the package does not have as a file"))
}
