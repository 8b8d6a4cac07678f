//! Finds the members of an OVA while it streams past. Nothing is unpacked: a member stays a range
//! of the archive.

use std::collections::BTreeMap;
use std::io;
use std::sync::atomic::{AtomicU64, Ordering};

use futures_util::{StreamExt, TryStreamExt};
use steady_core::error::{Error, Result, quote};
use tokio_util::io::{ReaderStream, StreamReader};

use super::blob::{Blob, PIECE, hash};
use super::intake::Intake;
use super::path::PackagePath;
use crate::checksum::{Algorithm, Checksum};

pub const BLOCK: usize = 512;

const MOST_MEMBERS: usize = 10_000;

/// The tar library keeps a member's long name and extended header in memory, whatever their size.
const LONGEST_HEADERS: u64 = 1 << 20;

pub struct Member {
    pub blob: Blob,
    /// Taken in passing with the usual algorithm, because the manifest may come last.
    pub checksum: Checksum,
}

/// Whether a file's first block is that of an archive. The oldest format has no signature, but its
/// header has a size in octal.
pub fn begins_with(head: &[u8]) -> bool {
    let is_octal = |size: &[u8]| size.iter().all(|digit| (b'0'..=b'7').contains(digit));
    head.get(257..262) == Some(b"ustar") || (head.get(124..135).is_some_and(is_octal) && head.contains(&0))
}

pub async fn members(mut intake: Intake<'_>) -> Result<BTreeMap<PackagePath, Member>> {
    let found = scan(&mut intake).await?;
    let archive = intake.finish().await?;
    let member = |(path, (offset, length, checksum)): (PackagePath, (u64, u64, _))| match offset
        .checked_add(length)
        .is_some_and(|end| end <= archive.length)
    {
        true => Ok((path, Member { blob: archive.part(offset, length), checksum })),
        false => Err(Error::permanent(format!("the archive is cut short, in {path}"))),
    };
    found.into_iter().map(member).collect()
}

async fn scan(intake: &mut Intake<'_>) -> Result<BTreeMap<PackagePath, (u64, u64, Checksum)>> {
    let (member_end, mut read) = (AtomicU64::new(0), 0u64);
    let chunks = intake.chunks().map(|chunk| {
        if read.saturating_sub(member_end.load(Ordering::Relaxed)) > LONGEST_HEADERS {
            return Err(io::Error::other("a header is too long"));
        }
        chunk.inspect(|chunk| read += chunk.len() as u64).map_err(io::Error::other)
    });
    let mut archive = tokio_tar::Archive::new(StreamReader::new(chunks));
    let (mut entries, mut found) = (archive.entries().map_err(damaged)?, BTreeMap::new());
    while let Some(entry) = entries.try_next().await.map_err(damaged)? {
        let path = PackagePath::new(&String::from_utf8_lossy(&entry.path_bytes().map_err(damaged)?))?;
        let (offset, length) = (entry.raw_file_position(), entry.effective_size());
        member_end.store(offset.saturating_add(length), Ordering::Relaxed);
        let kind = entry.header().entry_type();
        // macOS adds a `._` file beside each, for its attributes.
        if !(kind.is_file() || kind.is_contiguous()) || path.name().starts_with("._") {
            continue;
        }
        let content = ReaderStream::with_capacity(entry, PIECE / 4).map_err(damaged);
        if found.insert(path.clone(), (offset, length, hash(content, Algorithm::Sha256).await?)).is_some() {
            return Err(Error::permanent(format!("the archive holds {path} twice")));
        }
        if found.len() > MOST_MEMBERS {
            return Err(Error::permanent(format!("the archive has more than {MOST_MEMBERS} members")));
        }
    }
    Ok(found)
}

/// Gives a failure of the download back as it was.
fn damaged(error: io::Error) -> Error {
    error.downcast().unwrap_or_else(|error| {
        Error::permanent(format!("the archive is damaged or cut short: {}", quote(&error.to_string())))
    })
}
