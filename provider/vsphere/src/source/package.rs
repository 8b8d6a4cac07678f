//! The files of an OVF package, checked against its manifest.

use std::collections::BTreeMap;

use steady_core::error::{Error, Result};
use steady_core::machine::files;
use steady_core::net::FORBIDDEN;

use super::archive::{self, Member};
use super::blob::{self, Blob};
use super::fetch::GIVEN;
use super::intake::{compare, watched};
use super::ovf::{self, Manifest};
use super::{Checksum, Fetcher, File, PackagePath, has_extension, last_part};

const LISTED: &str = "the manifest";

impl Fetcher<'_> {
    /// The descriptor and then the files that it refers to, from an OVA or from beside it. The
    /// content decides which, because a URL's ending says little.
    pub async fn package(&self, name: String, checksum: Option<&Checksum>) -> Result<Vec<File>> {
        let fetch = async {
            let mut intake = self.open().await?.verified(checksum, GIVEN);
            let head = intake.peek(archive::BLOCK).await?;
            if archive::begins_with(&head) {
                self.archived(archive::members(intake).await?).await
            } else if files::decode(&head).trim_start().starts_with('<') {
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
        let alike = || members.iter().find(|(path, _)| path.is_like(&namesake));
        let any = || members.iter().find(|(path, _)| has_extension(path.name(), "mf"));
        let manifest = match members.get_key_value(&namesake).or_else(alike).or_else(any) {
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
        let manifest = self.manifest_beside(&own.manifest()).await?;
        let checksum = self.listed(manifest.as_ref(), &[own]);
        if let Some(expected) = &checksum {
            compare(&self.hash(&blob, &name, expected).await?, expected, LISTED)?;
        }

        let name =
            if has_extension(&name, "ovf") { name } else { format!("{}.ovf", name.trim_end_matches(".ova")) };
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

    async fn manifest_beside(&self, name: &PackagePath) -> Result<Option<Manifest>> {
        let mut refusal = None;
        for path in self.manifest_names(name) {
            match self.manifest_at(&path).await.map_err(|error| error.during(&path)) {
                Ok(None) => {}
                Err(error) if error.has_code(FORBIDDEN) => refusal = refusal.or(Some(error)),
                found => return found,
            }
        }
        if let Some(refusal) = refusal {
            self.cx.report.warn(format!("the files are not checked against a manifest. {refusal}"));
        }
        Ok(None)
    }

    async fn manifest_at(&self, path: &PackagePath) -> Result<Option<Manifest>> {
        let Some(intake) = self.open_beside(path).await? else { return Ok(None) };
        let text = intake.finish().await?.text().await?;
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
}

/// Checks every reference before any is followed.
async fn references(descriptor: &Blob) -> Result<Vec<String>> {
    let hrefs = ovf::references(&descriptor.text().await?)?;
    hrefs.iter().try_for_each(|href| PackagePath::from_href(href).map(drop))?;
    Ok(hrefs.into_iter().collect())
}

fn lacking(name: &str) -> Error {
    Error::permanent(format!("the descriptor refers to {name}, which the package does not have as a file"))
}
