//! Finds the members of an OVA while it streams past. Nothing is unpacked: a member stays a range
//! of the archive.

use std::collections::BTreeMap;
use std::io;

use futures_util::TryStreamExt;
use tokio_util::io::{ReaderStream, StreamReader};

use super::blob::{Blob, PIECE, hash};
use super::checksum::{Algorithm, Checksum};
use super::intake::Intake;
use super::path::PackagePath;
use crate::error::{Error, Result};

const MOST_MEMBERS: usize = 10_000;

pub struct Member {
    pub blob: Blob,
    /// Taken in passing with the usual algorithm, because the manifest may come last.
    pub checksum: Checksum,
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
    let mut archive = tokio_tar::Archive::new(StreamReader::new(intake.chunks().map_err(io::Error::other)));
    let (mut entries, mut found) = (archive.entries().map_err(damaged)?, BTreeMap::new());
    while let Some(entry) = entries.try_next().await.map_err(damaged)? {
        let path = PackagePath::new(&String::from_utf8_lossy(&entry.path_bytes().map_err(damaged)?))?;
        let kind = entry.header().entry_type();
        // macOS adds a `._` file beside each, for its attributes.
        if !(kind.is_file() || kind.is_contiguous()) || path.name().starts_with("._") {
            continue;
        }
        let (offset, length) = (entry.raw_file_position(), entry.effective_size());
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
        let cause = error.to_string().replace(char::is_control, " ");
        Error::permanent(format!("the archive is damaged or cut short: {cause}"))
    })
}
