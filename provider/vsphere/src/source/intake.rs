//! One source file as it comes in. A download is kept in a temporary file that has no name, so the
//! system removes it however the process ends.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use async_stream::try_stream;
use bytes::Bytes;
use futures_util::stream::{self, BoxStream, Stream, StreamExt, TryStreamExt};
use steady_core::context::{Context, Meter, in_units};
use steady_core::error::{Error, Result};
use steady_core::net::Download;

use super::blob::{Blob, WriteBehind};
use crate::checksum::{Checksum, Hasher};

pub struct Intake<'a> {
    /// Can be read once the chunks have ended.
    blob: Blob,
    chunks: BoxStream<'a, Result<Bytes>>,
    /// Whether the blob is whole, and needs no check, without the chunks being read.
    ready: bool,
    seen: u64,
}

impl<'a> Intake<'a> {
    pub fn local(cx: &'a Context, path: &Path, activity: String) -> Result<Self> {
        // Asked first, because opening a pipe would wait for its writer.
        if !path.metadata().map_err(Error::permanent)?.is_file() {
            return Err(Error::permanent("it is not a file"));
        }
        let file = File::open(path).map_err(Error::permanent)?;
        let length = file.metadata().map_err(Error::permanent)?.len();
        let blob = Blob::new(file, length);
        Ok(Self { chunks: watched(cx, &blob, activity).boxed(), blob, ready: true, seen: 0 })
    }

    pub fn remote(cx: &'a Context, download: Download<'a>, spool: Spool, activity: String) -> Result<Self> {
        let Download { length, mut chunks } = download;
        let blob = Blob::new(spool.file.try_clone().map_err(Error::permanent)?, 0);
        let chunks = try_stream! {
            let failed = |error| storage_error(&spool.folder, &error, length);
            let (mut meter, mut writer) = (Meter::start(&cx.report, activity, length), WriteBehind::new(spool.file));
            while let Some(chunk) = chunks.try_next().await? {
                meter.advance(chunk.len());
                writer.write(chunk.clone()).await.map_err(failed)?;
                yield chunk;
            }
            writer.finish().await.map_err(failed)?;
        };
        Ok(Self { blob, chunks: chunks.boxed(), ready: false, seen: 0 })
    }

    /// Makes the last chunk an error unless the file has this checksum.
    pub fn verified(self, expected: Option<&Checksum>, authority: &'static str) -> Self {
        let Some(expected) = expected.cloned() else { return self };
        let mut chunks = self.chunks;
        let chunks = try_stream! {
            let mut hasher = WriteBehind::new(Hasher::new(expected.algorithm));
            while let Some(chunk) = chunks.try_next().await? {
                hasher.write(chunk.clone()).await.map_err(Error::permanent)?;
                yield chunk;
            }
            compare(&hasher.finish().await.map_err(Error::permanent)?.finish(), &expected, authority)?;
        };
        Self { chunks: chunks.boxed(), ready: false, ..self }
    }

    /// At least the first `length` bytes, unless the file is shorter. They will come again.
    pub async fn peek(&mut self, length: usize) -> Result<Bytes> {
        let (mut rest, mut head) =
            (std::mem::replace(&mut self.chunks, stream::empty().boxed()).fuse(), Vec::new());
        while head.len() < length
            && let Some(chunk) = rest.try_next().await?
        {
            head.extend(chunk);
        }
        let head = Bytes::from(head);
        self.chunks = stream::iter([Ok(head.clone())]).chain(rest).boxed();
        Ok(head)
    }

    pub fn chunks(&mut self) -> BoxStream<'_, Result<Bytes>> {
        let seen = &mut self.seen;
        self.chunks.by_ref().inspect_ok(move |chunk| *seen += chunk.len() as u64).boxed()
    }

    pub async fn finish(mut self) -> Result<Blob> {
        if self.ready {
            return Ok(self.blob);
        }
        while let Some(chunk) = self.chunks.try_next().await? {
            self.seen += chunk.len() as u64;
        }
        Ok(self.blob.part(0, self.seen))
    }
}

/// A blob's chunks, shown on the status line and ended by Cancel.
pub fn watched<'a>(
    cx: &'a Context,
    blob: &Blob,
    activity: String,
) -> impl Stream<Item = Result<Bytes>> + Send + use<'a> {
    let (length, mut meter) = (blob.length, None);
    blob.chunks().map(move |chunk| {
        let chunk = cx.ensure_running().and(chunk)?;
        meter
            .get_or_insert_with(|| Meter::start(&cx.report, activity.clone(), Some(length)))
            .advance(chunk.len());
        Ok(chunk)
    })
}

pub fn compare(actual: &Checksum, expected: &Checksum, authority: &str) -> Result<()> {
    match actual == expected {
        true => Ok(()),
        false => Err(Error::permanent(format!("its checksum is {actual}, but {authority} says {expected}"))
            .advise("The file is damaged, or is another than expected.")),
    }
}

/// Where a download is kept.
pub struct Spool {
    file: File,
    folder: PathBuf,
}

impl Spool {
    pub fn in_folder(folder: PathBuf) -> Result<Self> {
        let file = tempfile::tempfile_in(&folder).map_err(|error| storage_error(&folder, &error, None))?;
        Ok(Self { file, folder })
    }
}

fn storage_error(folder: &Path, error: &io::Error, length: Option<u64>) -> Error {
    let need = length.map(|length| format!(", which needs {}", in_units(length))).unwrap_or_default();
    let problem = match error.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => {
            format!("{} has no room for the download{need}", folder.display())
        }
        _ => format!("the download cannot be kept in {}: {error}", folder.display()),
    };
    Error::permanent(problem).advise("Set TMPDIR to a folder that has room for the whole file.")
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::time::Duration;

    use steady_core::context::Reporter;

    use super::*;

    #[tokio::test]
    async fn a_full_disk_is_named_with_the_way_out() {
        let cx = Context::new(Duration::MAX, Default::default(), Reporter::new().0);
        let spool =
            Spool { file: File::options().write(true).open("/dev/full").unwrap(), folder: "/spool".into() };
        let download =
            Download { length: Some(2048), chunks: stream::iter([Ok(vec![0; 2048].into())]).boxed() };
        let error =
            Intake::remote(&cx, download, spool, String::new()).unwrap().finish().await.err().unwrap();
        assert_eq!(
            error.message,
            "/spool has no room for the download, which needs 2.0 KiB. Set TMPDIR to a folder that has room for the whole file."
        );
    }
}
