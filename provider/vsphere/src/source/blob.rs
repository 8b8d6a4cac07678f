//! Large data on disk. It is read, written and hashed a piece at a time on other threads, so that
//! this overlaps with the network and holds up no other resource.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::pin::pin;
use std::sync::{Arc, Mutex};

use async_stream::try_stream;
use bytes::Bytes;
use futures_util::{Stream, TryStreamExt};
use steady_core::error::{Error, Result};
use steady_core::machine::files;
use steady_core::sync::lock;
use tokio::task::{JoinHandle, spawn_blocking};

use crate::checksum::{Algorithm, Checksum, Hasher};

/// Large enough to make a change of thread cheap. A few are in memory at a time.
pub const PIECE: usize = 1 << 20;

/// Far above any descriptor or manifest.
const LONGEST_TEXT: u64 = 16 << 20;

/// A range of an open file.
#[derive(Clone)]
pub struct Blob {
    file: Arc<Mutex<File>>,
    start: u64,
    pub length: u64,
}

impl Blob {
    pub fn new(file: File, length: u64) -> Self {
        Self { file: Arc::new(Mutex::new(file)), start: 0, length }
    }

    pub fn part(&self, offset: u64, length: u64) -> Self {
        Self { file: self.file.clone(), start: self.start + offset, length }
    }

    pub fn chunks(&self) -> impl Stream<Item = Result<Bytes>> + Send + use<> {
        let blob = self.clone();
        try_stream! {
            let mut reads = (0..blob.length).step_by(PIECE).map(|offset| blob.read(offset));
            let mut ahead = reads.next();
            while let Some(read) = ahead {
                let chunk = joined(read).await.map_err(|error| Error::permanent(error).during("cannot read the file"))?;
                ahead = reads.next();
                yield chunk;
            }
        }
    }

    /// UTF-8, or what a byte order mark announces.
    pub async fn text(&self) -> Result<String> {
        if self.length > LONGEST_TEXT {
            return Err(Error::permanent(format!("it is over {} MiB", LONGEST_TEXT >> 20)));
        }
        let bytes = self.chunks().try_collect::<Vec<_>>().await?.concat();
        Ok(files::decode(&bytes))
    }

    fn read(&self, offset: u64) -> JoinHandle<io::Result<Bytes>> {
        let (file, position, size) =
            (self.file.clone(), self.start + offset, (self.length - offset).min(PIECE as u64));
        let mut piece = Vec::with_capacity(size as usize);
        spawn_blocking(move || {
            let mut file = lock(&file);
            file.seek(SeekFrom::Start(position))?;
            match (&mut *file).take(size).read_to_end(&mut piece)? as u64 == size {
                true => Ok(piece.into()),
                false => Err(io::Error::other("it has become shorter")),
            }
        })
    }
}

pub async fn hash(chunks: impl Stream<Item = Result<Bytes>>, algorithm: Algorithm) -> Result<Checksum> {
    let (mut chunks, mut hasher) = (pin!(chunks), WriteBehind::new(Hasher::new(algorithm)));
    while let Some(chunk) = chunks.try_next().await? {
        hasher.write(chunk).await.map_err(Error::permanent)?;
    }
    Ok(hasher.finish().await.map_err(Error::permanent)?.finish())
}

/// Writes one batch while the caller gathers the next.
pub struct WriteBehind<W> {
    writing: JoinHandle<io::Result<W>>,
    batch: Vec<Bytes>,
    batched: usize,
}

impl<W: Write + Send + 'static> WriteBehind<W> {
    pub fn new(writer: W) -> Self {
        Self { writing: tokio::spawn(async { Ok(writer) }), batch: Vec::new(), batched: 0 }
    }

    /// After an error, the writer is spent.
    pub async fn write(&mut self, chunk: Bytes) -> io::Result<()> {
        self.batched += chunk.len();
        self.batch.push(chunk);
        if self.batched >= PIECE { self.hand_over().await } else { Ok(()) }
    }

    pub async fn finish(mut self) -> io::Result<W> {
        self.hand_over().await?;
        joined(self.writing).await
    }

    async fn hand_over(&mut self) -> io::Result<()> {
        let (mut writer, batch) = ((&mut self.writing).await??, std::mem::take(&mut self.batch));
        self.batched = 0;
        self.writing = spawn_blocking(move || {
            batch.iter().try_for_each(|chunk| writer.write_all(chunk)).map(|()| writer)
        });
        Ok(())
    }
}

async fn joined<T>(task: JoinHandle<io::Result<T>>) -> io::Result<T> {
    task.await?
}
