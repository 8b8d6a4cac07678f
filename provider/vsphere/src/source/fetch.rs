//! Opens a source, and the files beside it, wherever they are.

use std::path::Path;
use std::sync::Arc;

use indexmap::IndexSet;
use steady_core::context::Context;
use steady_core::error::{Error, OrGone, Result};
use steady_core::machine::{Environment, files};
use steady_core::net::{Network, credentials_in, public_url};
use steady_core::run::Run;
use url::Url;

use super::intake::{Intake, Spool};
use super::{Checksum, File, PackagePath};
use crate::formats::{FileSource, Place};

pub const GIVEN: &str = "`checksum`";

pub struct Fetcher<'a> {
    pub(super) cx: &'a Context,
    network: Arc<Network>,
    environment: &'a Environment,
    pub(super) place: &'a Place,
    /// The source without its credentials.
    shown: String,
}

impl<'a> Fetcher<'a> {
    pub fn new(cx: &'a Context, run: &'a Run, source: &'a FileSource) -> Result<Self> {
        let is_secret = cx.report.redact(source) != source.to_string();
        let shown = match &source.place {
            Place::Local(path) => path.clone(),
            Place::Web(url) | Place::Datastore(url) => {
                cx.report.conceal(credentials_in(url).chain(is_secret.then(|| url.path())));
                public_url(url)
            }
        };
        cx.report.conceal((is_secret && matches!(source.place, Place::Local(_))).then_some(&shown));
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

    pub(super) async fn open(&self) -> Result<Intake<'_>> {
        match self.place {
            Place::Web(url) => self.download(url, &self.shown).await,
            Place::Local(path) => self.read(&files::expand(path, self.environment), &self.shown),
            Place::Datastore(_) => {
                Err(Error::permanent("only vCenter can read a datastore").advise("Set `pull`."))
            }
        }
    }

    pub(super) async fn open_beside(&self, path: &PackagePath) -> Result<Option<Intake<'_>>> {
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

    /// The names that a manifest may have in any case, its own first.
    pub(super) fn manifest_names(&self, manifest: &PackagePath) -> IndexSet<PackagePath> {
        let mut names = IndexSet::from_iter(manifest.manifest_spellings());
        if let Place::Local(descriptor) = self.place {
            let folder = files::expand(descriptor, self.environment).with_file_name(".");
            let entries = folder.read_dir().into_iter().flatten().flatten();
            let found = entries.filter_map(|entry| PackagePath::new(entry.file_name().to_str()?).ok());
            names.extend(found.filter(|name| name.is_like(manifest)));
        }
        names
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

    pub(super) fn failed(&self, error: Error) -> Error {
        Error::permanent(error).during(format!("cannot import {}", self.shown))
    }
}
